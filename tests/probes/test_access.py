"""Who may run which tracer, and that none outlives us. These tests need root, to give it up."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from otp_bisect.builds.toolchain.images import probe_image
from otp_bisect.host.engine import Engine, open_engine
from otp_bisect.host.errors import Failure
from otp_bisect.host.leftovers import clear_leftovers
from otp_bisect.host.process import run
from otp_bisect.probes.readings import Readings
from otp_bisect.probes.registry import open_probes
from otp_bisect.probes.system import perf, strace
from otp_bisect.probes.system.access import UNPRIVILEGED, Privilege, kernel_setting
from support import watched
from support.real import SETTINGS
from support.watched import assert_true_counts, eventually, share

DRIVER = Path(watched.__file__).with_name("probe_driver.py")
TRACERS = "bpftrace,perf,strace"
TOOLS = ("sar", "vmstat", "bpftrace", "perf", "strace")


def in_private_mounts(script):
    """The machine keeps its own mounts, and so its own sudoers."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def with_sudo_for(*tools):
    rule = f"nobody ALL=(root) NOPASSWD: {', '.join(map(shutil.which, tools))}"
    return in_private_mounts(
        "mount -t tmpfs -o mode=755 none /etc/sudoers.d; "
        f"echo '{rule}' > /etc/sudoers.d/test; chmod 440 /etc/sudoers.d/test"
    )


@pytest.fixture
def folder():
    """Unlike tmp_path, other users can reach it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def side_container():
    image = probe_image(open_engine("docker"), SETTINGS)
    return ["--access=container", "--engine=docker", f"--image={image}"]


def drive(folder, probes, *options, under=()):
    answer = json.loads(run([*under, sys.executable, DRIVER, folder, probes, *options]).text)
    return answer["statuses"], Readings(**answer["readings"])


def assert_all_was_seen(statuses, readings):
    assert [status for status in statuses.values() if status["state"] != "ok"] == []
    assert readings.failures == []
    assert_true_counts(readings, "bpftrace")
    assert_true_counts(readings, "strace")
    assert share(readings.stacks["perf.cpu"], "main;long_errand;spin") > 0.3
    assert share(readings.stacks["perf.syscall"], "discard_pages") > 0.9


@pytest.mark.real
def test_an_unprivileged_user_gets_what_the_kernel_allows_and_is_told_the_rest(folder):
    statuses, readings = drive(folder, ",".join(TOOLS), "--user=nobody")
    assert statuses["bpftrace"]["state"] == "missing"
    assert "--probe-access sudo" in statuses["bpftrace"]["remedy"]
    assert readings.counter("bpftrace.madvise.calls") is None
    assert readings.counters["sar.faults"].value >= 1000
    assert "vmstat.interrupts" in readings.counters
    if kernel_setting("kernel.yama.ptrace_scope"):
        assert "ptrace_scope" in statuses["strace"]["reason"]
    else:
        assert_true_counts(readings, "strace")
    if kernel_setting("kernel.perf_event_paranoid") > 2:
        assert "perf_event_paranoid" in statuses["perf"]["reason"]
    else:
        assert share(readings.stacks["perf.cpu"], "main;long_errand;spin") > 0.3
        assert [(f.name, f.state) for f in readings.failures] == [("perf.syscall", "missing")]


@pytest.mark.real
def test_sudo_for_the_tracers_alone_gives_everything(folder):
    # Under Yama strace needs sudo too, and so does the shell that stops it.
    yama = ["strace", "sh"] if kernel_setting("kernel.yama.ptrace_scope") else []
    under = with_sudo_for("bpftrace", "perf", *yama)
    assert_all_was_seen(*drive(folder, TRACERS, "--user=nobody", "--access=sudo", under=under))


@pytest.mark.real
def test_under_yama_strace_goes_through_sudo(folder):
    options = ("--user=nobody", "--access=sudo", "--yama")
    _, readings = drive(folder, "strace", *options, under=with_sudo_for("strace", "sh"))
    assert_true_counts(readings, "strace")


@pytest.mark.real
def test_sudo_that_wants_a_password_is_reported(folder):
    statuses, _ = drive(folder, "bpftrace", "--user=nobody", "--access=sudo")
    assert "without a password" in statuses["bpftrace"]["reason"]
    assert "NOPASSWD" in statuses["bpftrace"]["remedy"]


@pytest.mark.real
@pytest.mark.slow
def test_a_side_container_gives_everything(folder, side_container):
    assert_all_was_seen(*drive(folder, TRACERS, "--user=nobody", *side_container))


@pytest.mark.real
@pytest.mark.slow
def test_from_a_pid_namespace_of_our_own(folder):
    assert_all_was_seen(
        *drive(folder, TRACERS, under=["unshare", "--pid", "--fork", "--mount-proc"])
    )


@pytest.mark.real
def test_a_missing_tracefs_is_reported_and_not_mounted(folder):
    under = in_private_mounts("umount --all --lazy --types tracefs,debugfs")
    statuses, _ = drive(folder, "bpftrace", under=under)
    assert statuses["bpftrace"]["reason"] == "tracefs is not mounted"
    assert "mount -t tracefs" in statuses["bpftrace"]["remedy"]


@pytest.mark.real
@pytest.mark.parametrize("access", ["sudo", pytest.param("container", marks=pytest.mark.slow)])
def test_no_tracer_outlives_a_sigkill(folder, access, request):
    if access == "sudo":
        under = with_sudo_for("bpftrace", "perf", "strace", "sh")
        options = ["--access=sudo", "--yama"]
    else:
        under, options = [], request.getfixturevalue("side_container")

    def tracers():
        return {
            process.info["name"]
            for process in psutil.process_iter(["name", "cwd"])
            if (process.info["cwd"] or "").startswith(str(folder)) and process.pid != driver.pid
        }

    argv = [*under, sys.executable, DRIVER, folder, ",".join(TOOLS), "--user=nobody", "--die"]
    with subprocess.Popen(
        [*argv, *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as driver:
        driver.stdout.readline()
        assert tracers() >= {"sadc", "bpftrace", "perf", "strace"}
    assert driver.returncode == -9
    eventually(lambda: not tracers())
    clear_leftovers(Engine())


def test_a_machine_with_no_tools_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    statuses = [probe.status() for probe in open_probes(TOOLS, "direct", Engine(), None)]
    assert {status.state for status in statuses} == {"missing"}
    packages = [status.remedy.split()[-1] for status in statuses]
    assert packages == ["sysstat", "procps", "bpftrace", "linux-perf", "strace"]


def test_sudo_is_never_called_unasked(tmp_path, monkeypatch):
    for tool in ("sudo", "bpftrace", "perf", "strace"):
        (tmp_path / tool).write_text(f"#!/bin/sh\necho {tool} >> {tmp_path}/calls; exit 1\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for probe in open_probes(TRACERS.split(","), "direct", Engine(), None):
        assert probe.status().state == "missing"
    assert set((tmp_path / "calls").read_text().split()) == {"perf", "strace"}


def test_a_side_container_needs_an_engine():
    (probe,) = open_probes(["perf"], "container", Engine(), None)
    assert "needs Docker or Podman" in probe.status().reason


def test_a_refusal_names_the_kernel_setting_behind_it(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    refusal = Failure("could not attach")
    assert "ptrace_scope=0" in strace.explain_refusal(refusal, 1, UNPRIVILEGED).hint
    assert "next boot" in strace.explain_refusal(refusal, 3, Privilege("sudo", Engine())).message
    assert strace.explain_refusal(refusal, 0, UNPRIVILEGED).message == "could not attach"
    assert "paranoid=2" in perf.explain_refusal(refusal, 4, UNPRIVILEGED).hint
    assert perf.explain_refusal(refusal, 2, UNPRIVILEGED).message == "could not attach"
