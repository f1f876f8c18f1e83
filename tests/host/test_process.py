import subprocess
import sys
import time

import psutil
import pytest

from otp_bisect.host import locks, process
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import (
    CommandFailed,
    EnvironmentFault,
    MachineBusy,
    OutputFlood,
    TimedOut,
)
from otp_bisect.host.folders import cache_folder
from otp_bisect.host.leftovers import clear_leftovers
from otp_bisect.host.process import Process, run


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_failure_carries_the_tools_words():
    with pytest.raises(CommandFailed) as raised:
        run(["sh", "-c", "echo oops >&2; exit 3"])
    assert raised.value.output == "oops"
    with pytest.raises(EnvironmentFault, match="cannot start no-such-tool"):
        run(["no-such-tool"])


def test_the_users_erlang_settings_are_not_inherited(monkeypatch):
    monkeypatch.setenv("ERL_LIBS", "/theirs")
    assert run(["sh", "-c", "echo $ERL_LIBS"]).text == "\n"


def test_a_child_that_left_its_process_group_is_stopped_too(tmp_path):
    script = "setsid sh -c 'echo $$; exec sleep 300' & sleep 300"
    with Process(["sh", "-c", script], tmp_path / "log") as parent:
        while not parent.output():
            time.sleep(0.01)
        with pytest.raises(TimedOut):
            parent.wait(0.01)
        assert is_alive(int(parent.output()))
    assert not is_alive(int(parent.output()))


def test_a_flood_is_cut_off(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "OUTPUT_LIMIT", 1000)
    with Process(["yes"], tmp_path / "log") as flood, pytest.raises(OutputFlood):
        flood.wait()
    assert flood.log.stat().st_size == 1000


def test_only_a_dead_owners_leftovers_are_cleared(empty_cache):
    program = """
from otp_bisect.host import folders, process
child = process.Process(["sleep", "300"], folders.own_scratch() / "log")
print(child.pid, flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as owner:
        child = int(owner.stdout.readline())
        clear_leftovers(Engine())
        assert is_alive(child)
        assert list(empty_cache.glob("scratch/*/log"))
        owner.kill()
    clear_leftovers(Engine())
    assert not is_alive(child)
    assert not list(empty_cache.glob("scratch/*/log"))


@pytest.mark.parametrize(("first", "second"), [(True, True), (True, False), (False, True)])
def test_a_measurement_shares_the_machine_with_nothing(empty_cache, first, second):
    def refuse():
        raise InterruptedError

    with locks.machine(alone=False), locks.machine(alone=False, on_wait=refuse):
        pass
    with (
        locks.machine(alone=first),
        pytest.raises(InterruptedError),
        locks.machine(alone=second, on_wait=refuse),
    ):
        pass


@pytest.mark.parametrize("held", ["gate", "machine"])
def test_waiting_for_the_machine_ends_at_the_deadline(empty_cache, held):
    deadline = time.monotonic() + 1.2
    with (
        locks.lock(cache_folder("locks") / held),
        pytest.raises(MachineBusy),
        locks.machine(alone=True, deadline=deadline),
    ):
        pass
    assert time.monotonic() >= deadline
    with locks.machine(alone=True, deadline=deadline):  # A free machine is taken even then.
        pass


def test_quoted_output_has_no_colour_codes():
    colours = r"\033[1;31m\033[Kerror:\033(B\033[m [a] \033]8;;file:///a\007é\033]8;;\033\\"
    with pytest.raises(CommandFailed) as raised:
        run(["sh", "-c", 'printf "$0"; exit 1', colours])
    assert raised.value.output == "error: [a] é"
    assert process.last_lines("\x1b[31mx" * 200) == "x" * 200
