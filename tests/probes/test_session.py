import errno

import pytest

from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import Failure, UsageError
from otp_bisect.probes.probe import Launch, Probe, ProbeTarget, Watch
from otp_bisect.probes.readings import Counter, Readings
from otp_bisect.probes.registry import NAMES, open_probes
from otp_bisect.probes.session import Session


class Scripted(Probe, Watch):
    def __init__(self, name, log, *, disturbs=False, fails_in=None, error=None):
        self.name, self.disturbs = name, disturbs
        self.launch = Launch(vm_flags=(f"+{name}",))
        self._log, self._fails_in, self._error = log, fails_in, error

    def _step(self, step):
        self._log.append(f"{step} {self.name}")
        if step == self._fails_in:
            raise self._error

    def watch(self, target):
        self._step("watch")
        return self

    def start(self, pid):
        self._step("start")

    def stop(self):
        self._step("stop")

    def finish(self):
        self._step("finish")
        return Readings(counters={f"{self.name}.count": Counter(value=1)})

    def close(self):
        self._step("close")


def through(probes, folder):
    with Session(probes, ProbeTarget(folder, folder, None)) as session:
        session.start(1)
        return session.finish()


@pytest.mark.parametrize("step", ["watch", "start", "stop", "finish"])
@pytest.mark.parametrize("error", [Failure("broke"), OSError(errno.ENOSPC, "broke")])
def test_a_failing_probe_costs_only_its_own_readings(step, error, tmp_path):
    log = []
    readings = through(
        [Scripted("a", log, fails_in=step, error=error), Scripted("b", log)], tmp_path
    )
    assert list(readings.counters) == ["b.count"]
    assert [(f.name, f.state, "broke" in f.reason) for f in readings.failures] == [
        ("a", "failed", True)
    ]
    assert ("close a" in log) == (step != "watch")


@pytest.mark.parametrize("step", ["watch", "start", "stop", "finish"])
def test_an_interruption_closes_the_others(step, tmp_path):
    log = []
    probes = [Scripted("a", log), Scripted("b", log, fails_in=step, error=KeyboardInterrupt())]
    with pytest.raises(KeyboardInterrupt):
        through(probes, tmp_path)
    assert "close a" in log


def test_quiet_probes_do_not_record_a_tracer_at_work(tmp_path):
    log = []
    through([Scripted("quiet", log), Scripted("tracer", log, disturbs=True)], tmp_path)
    assert log[2:7] == ["start tracer", "start quiet", "stop quiet", "stop tracer", "finish quiet"]


def test_launches_add_up(tmp_path):
    with Session(
        [Scripted("a", []), Scripted("b", [])], ProbeTarget(tmp_path, tmp_path, None)
    ) as both:
        assert both.launch.vm_flags == ("+a", "+b")


def test_every_probe_is_registered_under_its_own_name():
    assert tuple(probe.name for probe in open_probes(None, "direct", Engine(), None)) == NAMES
    assert {"sar", "vmstat", "bpftrace", "perf", "strace"} <= set(NAMES)
    assert open_probes([], "direct", Engine(), None) == []


def test_an_unknown_probe_gets_the_nearest_name():
    with pytest.raises(UsageError) as refusal:
        open_probes(["bpftrac"], "direct", Engine(), None)
    assert "did you mean bpftrace?" in refusal.value.hint
