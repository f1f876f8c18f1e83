"""Give orders to programs/otp_bisect_call.erl, and read how they went."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...host.process import Process
from ...probes.probe import Launch
from ...probes.readings import Readings
from ...probes.session import Session
from ..metrics.errors import returned_error
from ..metrics.patterns import finite
from ..metrics.run_output import Calls, RunOutput
from ..metrics.sample import WorkloadFailed
from .environment import RunEnvironment, shell
from .examined import Examined
from .short_turns import ShortTurns
from .vm import Vm, VmFinder, verify
from .waiting import failed, wait_until

UNLIMITED = 10**12
_LATER_SECONDS = 0.2
_MOST_GROWTH = 256 << 20  # Later calls stop once they have added this much memory.


@dataclass(frozen=True)
class Limits:
    """Calls end at the first limit that they reach."""

    calls: int = UNLIMITED
    seconds: float = _LATER_SECONDS
    growth: int = _MOST_GROWTH  # With 0, no limit of the VM's is watched.

    def __str__(self) -> str:
        return f"{self.calls} {round(self.seconds * 1e9)} {self.growth}"


@dataclass
class Orders:
    control: Path
    process: Process
    vm: Vm
    made: int = 0  # The calls of the last order, with those that failed.
    is_full: bool = False  # They ended early, since the VM was near a limit.
    _given: int = 0

    def call(self, limits: Limits, time_limit: float, session: Session | None = None) -> RunOutput:
        if session:
            session.start(self.vm.pid)
        return self._outcome(self._carry_out(f"call {limits}", time_limit), session)

    def call_in_turns(self, turns: ShortTurns, time_limit: float) -> RunOutput:
        """The time limit counts only the VM's own turns."""
        with turns.serving(self.control):
            done = self._give(f"turns {turns.on_one_core:d} {Limits()}")
            _await(done, self.process, time_limit, turns.is_asked)
            while turns.is_asked():
                spent = turns.give()
                _await(done, self.process, time_limit, turns.is_asked, spent)
        timed = self._outcome(done, None)
        own = 1 - turns.stolen / timed.seconds if self.made == timed.calls > 0 else 1
        parts = [own * part for part in timed.timed_seconds]
        return replace(timed, seconds=own * timed.seconds, timed_seconds=parts)

    def examine(self, time_limit: float) -> Examined:
        """With half as many calls as the last order, which needs no watch on the VM's limits."""
        limits = Limits(self.made // 2 + 1, _LATER_SECONDS / 2, growth=0)
        done = self._carry_out(f"examine {limits}", time_limit)
        return Examined(*map(int, done.read_bytes().split()))

    def settle(self, time_limit: float) -> str:
        """After the first call. Gives what that returned, if it was asked for."""
        self._carry_out("settle", time_limit)
        answer = self.control / "answer"
        return answer.read_text("utf-8", "replace") if answer.exists() else ""

    def _carry_out(self, order: str, time_limit: float) -> Path:
        _await(done := self._give(order), self.process, time_limit)
        return done

    def _give(self, order: str) -> Path:
        """Gives the file in which the outcome will come."""
        self._given += 1
        (draft := self.control / "order").write_text(order)
        draft.rename(self.control / f"{self._given}.go")
        return self.control / f"{self._given}.done"

    def _outcome(self, done: Path, session: Session | None) -> RunOutput:
        peak_rss = self.vm.peak_rss()
        readings = session.finish() if session else Readings()
        text = done.read_text("utf-8", "replace")
        head, error, result, *lines = text.removesuffix("\n").split("\n")
        shape, *timed = result.split()
        made, calls, nanoseconds, loading, failures, left_work, is_full = head.split()
        self.made, self.is_full = int(made), is_full == "true"
        if calls == "0" != made:
            raise WorkloadFailed("it crashed or returned an error")
        pairs = (line.split(" ", 1) for line in lines)
        return RunOutput(
            self.process.output(),
            int(nanoseconds) / 1e9,
            peak_rss,
            readings if made == calls else Readings(),
            int(calls),
            finite({name: float(value) for value, name in pairs}),
            returned_error(error, float(failures) / int(calls)) if float(failures) else None,
            shape=shape,
            timed_seconds=[int(part) / 1e9 for part in timed],
            of_calls=Calls(
                int(nanoseconds) / 1e9, int(loading) / 1e9, leaves_work=left_work == "endless"
            ),
        )


@contextmanager
def started(
    environment: RunEnvironment, launcher: str, launch: Launch | None, env: dict[str, str]
) -> Iterator[Orders]:
    """A VM that has done the setup, and is known to be the runtime under test."""
    control = environment.subfolder("control")
    env = {"OTP_BISECT_CONTROL": str(control), **env}
    vm_finder, began = VmFinder(), time.time()
    with environment.start_vm(shell(launcher), launch, env=env) as process:
        _await(control / "0.done", process, environment.start_limit)
        vms = vm_finder.new_vms(process)
        if not vms:
            raise WorkloadFailed("the VM under test cannot be found", output=process.tail())
        verify(vms[0], environment, began)  # Any later one is the workload's own child.
        yield Orders(control, process, vms[0])


def _await(
    sign: Path,
    process: Process,
    time_limit: float,
    is_asked: Callable[[float], bool] | None = None,
    spent: float = 0,
) -> None:
    """Or until the VM asks for a turn."""
    reason = sign.with_name("failed")

    def has_come() -> bool:
        status = process.poll()
        if reason.exists():
            message, _, details = reason.read_text("utf-8", "replace").partition(": ")
            raise WorkloadFailed(message, output=details or process.tail())
        if status:
            raise failed("the VM", status, process)
        if status == 0:
            raise WorkloadFailed(
                "the VM halted before the function returned",
                hint="return from it, or time the whole program with --command",
                output=process.tail(),
            )
        return sign.exists() or bool(is_asked and is_asked(0))

    what, sleep = "the function had not returned", is_asked or time.sleep
    wait_until(has_come, process, what, time_limit, spent=spent, sleep=sleep)
