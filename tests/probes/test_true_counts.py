"""Each probe on a program whose counts are known, on the host and in a container."""

import os
import signal
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from otp_bisect.host.engine import Engine, Mount, open_engine
from otp_bisect.probes.probe import ProbeTarget
from otp_bisect.probes.registry import open_probes
from otp_bisect.probes.session import Session
from otp_bisect.probes.system.symbols import knows_jit_flags
from support.real import BASE_IMAGE, released
from support.watched import (
    CALLS,
    FAULTS,
    PAGE,
    SPIN,
    assert_true_counts,
    compile_known_calls,
    eventually,
    share,
    started,
    watch,
)

pytestmark = pytest.mark.real


def probes(*names):
    return open_probes(names, "direct", Engine(), None)


@pytest.fixture(scope="module")
def known_calls(tmp_path_factory):
    return compile_known_calls(tmp_path_factory.mktemp("program"))


@pytest.fixture(params=["native", "docker"])
def program(request, known_calls, tmp_path):
    with started([known_calls], open_engine(request.param), tmp_path, image=BASE_IMAGE) as program:
        yield program


def test_bpftrace_counts_threads_but_not_children(program, tmp_path):
    readings = watch(probes("bpftrace"), program, CALLS, tmp_path / "run")
    assert_true_counts(readings, "bpftrace")
    expected = {
        "madvise.MADV_DONTNEED.calls": 1000,
        "madvise.MADV_FREE.calls": 300,
        "madvise.MADV_COLD.calls": 0,
        "madvise.bytes": 1300 * 2 * PAGE,
        "mmap.bytes": 20 * 3 * PAGE,
        "mremap.bytes": 20 * 5 * PAGE,
        "munmap.bytes": 20 * 5 * PAGE,
        "brk.bytes": 14 * PAGE,
        "mkdirat.calls": 0,
    }
    assert {name: readings.counter(f"bpftrace.{name}").value for name in expected} == expected
    assert readings.counters["bpftrace.madvise.seconds"].value > 0


def test_strace_counts_threads_but_not_children(program, tmp_path):
    assert_true_counts(watch(probes("strace"), program, CALLS, tmp_path / "run"), "strace")
    program.do(CALLS)  # It has been let go of unharmed.


def test_sar_and_vmstat_give_true_totals_for_a_short_run(program, tmp_path):
    def machine():
        with open("/proc/vmstat") as file:  # noqa: PTH123
            faults = int(dict(map(str.split, file))["pgfault"])
        return faults, psutil.cpu_stats().ctx_switches

    before = machine()
    readings = watch(probes("sar", "vmstat"), program, FAULTS, tmp_path / "run")
    faults, switches = (after - first for after, first in zip(machine(), before, strict=True))
    assert 50_000 <= readings.counters["sar.faults"].value <= faults
    for tool in ("sar", "vmstat"):
        assert 0 < readings.counters[f"{tool}.context_switches"].value <= switches
    assert readings.counters["sar.cpu.system"].value > 0
    assert all(
        item.machine_wide for item in (*readings.counters.values(), *readings.timelines.values())
    )
    assert readings.timelines["sar.cpu.user"].values
    assert readings.timelines["vmstat.memory.used"].values


def test_sar_waits_for_a_record_that_is_half_written(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    data = tmp_path / "run" / "sar.data"
    sar = probes("sar")[0].watch(ProbeTarget(data.parent, tmp_path, None))
    with closing(sar):
        sar.start(os.getpid())
        sar.stop()
        whole = data.read_bytes()
        data.write_bytes(whole[:-10])
        clock = SimpleNamespace(sleep=lambda _: data.write_bytes(whole))
        monkeypatch.setattr("otp_bisect.probes.system.sar.time", clock)
        assert "sar.faults" in sar.finish().counters


def test_perf_unwinds_a_program_without_frame_pointers(program, tmp_path):
    stacks = watch(probes("perf"), program, SPIN, tmp_path / "run").stacks["perf.cpu"]
    assert share(stacks, "main;long_errand;spin") > share(stacks, "main;short_errand;spin") > 0.05
    assert share(stacks, "_errand;spin") > 0.9


def test_perf_keeps_what_it_has_at_its_size_limit(known_calls, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "otp_bisect.probes.system.perf._UNWOUND", ("--call-graph=dwarf", "--max-size=1M")
    )
    (tmp_path / "run").mkdir()
    with (
        started([known_calls], Engine(), tmp_path) as program,
        Session(probes("perf"), ProbeTarget(tmp_path / "run", tmp_path, None)) as session,
    ):
        session.start(program.pid)
        eventually(
            lambda: program.do(SPIN) or "limit" in (tmp_path / "run/perf.cpu.log").read_text()
        )
        stacks = session.finish().stacks["perf.cpu"]
    assert stacks.title == "CPU in the first part of the run"
    assert share(stacks, "_errand;spin") > 0.9


def test_perf_finds_the_stacks_of_a_syscall(program, tmp_path):
    readings = watch(probes("perf"), program, FAULTS, tmp_path / "run", syscall="madvise")
    stacks = readings.stacks["perf.syscall"]
    assert stacks.title == "madvise calls"
    assert share(stacks, "main;discard_pages") > 0.9


@pytest.mark.parametrize("version", ["21.3", "27.3.4"])
def test_perf_names_functions_in_a_real_vm(version, tmp_path):
    engine, runtime = open_engine("docker"), released(version, "docker")
    jit = version != "21.3"
    assert knows_jit_flags(engine, runtime.prefix, runtime.image) == jit
    loop = """
        List = [rand:uniform() || _ <- lists:seq(1, 200000)],
        (fun Loop() ->
            io:format("ready~n"), io:get_line(""),
            [lists:sort(List) || _ <- lists:seq(1, 8)], Loop()
        end)()."""
    (tmp_path / "run").mkdir()
    target = ProbeTarget(tmp_path / "run", runtime.prefix, runtime.image)
    with Session(open_probes(["perf"], "direct", engine, None), target) as session:
        argv = [runtime.bin / "erl", *session.launch.vm_flags, "-noshell", "-eval", loop]
        where = {"image": runtime.image, "mounts": (Mount(runtime.prefix),)}
        with started(argv, engine, tmp_path, name="beam.smp", **where) as vm:
            session.start(vm.pid)
            vm.do("")
            stacks = session.finish().stacks["perf.cpu"]
    assert share(stacks, "scheduler") > 0.9
    assert share(stacks, ";lists:" if jit else "sched_thread_func;process_main") > 0.1


def test_a_vm_that_halts_by_itself_still_has_readings(program, tmp_path):
    (tmp_path / "run").mkdir()
    target = ProbeTarget(tmp_path / "run", tmp_path, None)
    with Session(probes("sar", "bpftrace", "perf", "strace"), target) as session:
        session.start(program.pid)
        program.do(CALLS)
        program.do(SPIN)
        psutil.Process(program.pid).kill()
        program.process.wait()
        readings = session.finish()
    assert readings.failures == []
    assert_true_counts(readings, "bpftrace")
    assert_true_counts(readings, "strace")
    assert share(readings.stacks["perf.cpu"], "main;long_errand;spin") > 0.3


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_probes_that_die_in_mid_run_give_no_numbers(blow, known_calls, tmp_path):
    def tools():
        return [
            process
            for process in psutil.process_iter(["name", "cwd"])
            if process.info["cwd"] == str(tmp_path / "run")
        ]

    def tracers():
        return [p for p in tools() if p.info["name"] in ("sadc", "bpftrace", "perf", "strace")]

    (tmp_path / "run").mkdir()
    chosen = probes("sar", "vmstat", "bpftrace", "perf", "strace")
    with (
        started([known_calls], Engine(), tmp_path) as program,
        Session(chosen, ProbeTarget(tmp_path / "run", tmp_path, None)) as session,
    ):
        session.start(program.pid)
        program.do(CALLS)
        for tracer in tracers():
            tracer.send_signal(blow)
        eventually(lambda: not tracers())
        program.do(CALLS)
        readings = session.finish()
    assert {failure.name for failure in readings.failures} == {"sar", "bpftrace", "perf", "strace"}
    assert {name.partition(".")[0] for name in readings.counters} == {"vmstat"}
    assert not readings.stacks
    eventually(lambda: not tools())
