"""The place of one run or one build: its folders, its environment, and starting programs there."""

import errno
import os
import secrets
import shlex
import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...builds.runtime import Runtime
from ...host.engine import Engine, Job, Mount
from ...host.errors import EnvironmentFault, Failure, OutputFlood
from ...host.process import Argv, Process
from ...probes.probe import Launch
from ..metrics.sample import WorkloadFailed, WorkloadTimedOut
from .interleaving import Seat

PROGRAMS = Path(__file__).resolve().parent / "programs"


@dataclass(frozen=True)
class Stage:
    runtime: Runtime
    engine: Engine
    image: str | None
    folder: Path  # Ours, and removed afterwards.
    cwd: Path
    env: Mapping[str, str]  # For every program.
    time_limit: float
    vm_env: Mapping[str, str] = field(default_factory=dict)  # For the VM under test alone.
    vm_flags: tuple[str, ...] = ()
    path: tuple[Path, ...] = ()  # After the runtime's bin.
    mounts: tuple[Mount, ...] = ()
    network: str = "none"
    stdin: Path | None = None
    probe_names: tuple[str, ...] = ()
    seat: Seat = field(default_factory=Seat)

    @property
    def start_limit(self) -> float:
        """For a step before the first turn, when all runs of a rota share the machine."""
        return self.time_limit * (1 + self.seat.company)

    def start_vm(
        self,
        argv: Argv,
        launch: Launch | None = None,
        *,
        env: Mapping[str, str] | None = None,
        cpus: str | None = None,
        as_user: bool = False,
    ) -> Process:
        """Start a program with the runtime first on PATH.

        It runs in the engine with a home of its own, or `as_user` on the host.
        """
        launch = launch or Launch()
        own = {} if as_user else {"HOME": str(self._home()), "LC_ALL": "C.UTF-8"}
        merged = {**own, **self.env, **self.vm_env, **launch.env, **(env or {})}
        # A probe's -eval must precede one that never returns. Of two emulator flags the last wins.
        for name, flags in (("ERL_AFLAGS", launch.vm_flags), ("ERL_ZFLAGS", self.vm_flags)):
            if flags:
                merged[name] = f"{merged.get(name, '')} {shlex.join(flags)}".strip()
        job = Job(
            argv,
            self.cwd,
            merged,
            path=(self.runtime.bin, *self.path),
            stdin=self.stdin,
            cpus=cpus,
            image=self.image,
            mounts=self._mounts(self.runtime.mount, *launch.mounts),
            network=self.network,
            engine_options=launch.engine_options,
        )
        return (Engine() if as_user else self.engine).start(job, self.folder / "vm.log")

    def start_beside(
        self,
        name: str,
        argv: Argv,
        *,
        env: Mapping[str, str] | None = None,
        cpus: str | None = None,
        image: str | None = None,
    ) -> Process:
        """Start a program that is not under test: on the host, unless an image is named."""
        job = Job(
            argv,
            self.cwd,
            {**self.env, **(env or {})},
            cpus=cpus,
            image=image,
            mounts=self._mounts(),
            network=self.network,
        )
        return (self.engine if image else Engine()).start(job, self.folder / f"{name}.log")

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def _home(self) -> Path:
        """It has a cookie: of nodes that race to write one, some read it half made and crash."""
        home = self.subfolder("home")
        cookie = home / ".erlang.cookie"
        cookie.touch(mode=0o600)
        cookie.write_text(secrets.token_hex(), encoding="ascii")
        return home

    def _mounts(self, *more: Mount) -> tuple[Mount, ...]:
        writable = [Mount(self.folder, writable=True), Mount(self.cwd, writable=True)]
        mounts = [Mount(PROGRAMS), *more, *self.mounts, *writable]
        return tuple({mount.target or mount.source: mount for mount in mounts}.values())


def shell(command: str) -> Argv:
    return ["/bin/sh", "-c", command]


def wait_until(
    done: Callable[[], object],
    process: Process,
    what: str,
    limit: float,
    *,
    hint: str = "if it needs longer, raise --time-limit",
    spent: float = 0.0,
    sleep: Callable[[float], object] = time.sleep,
) -> None:
    """Look often at first, and then seldom enough not to disturb the measurement."""
    began = time.monotonic() - spent
    try:
        while not done():
            waited = time.monotonic() - began
            if waited > limit:
                raise WorkloadTimedOut(f"{what} after {limit:g} s", hint, process.tail())
            sleep(min(0.001 + waited / 10, 0.025))
    except OutputFlood as flood:
        raise WorkloadFailed(
            flood.message, hint="make it quieter, or send its output to /dev/null"
        ) from flood


def wait_for_end(
    process: Process, what: str, limit: float, look: Callable[[], None] = lambda: None
) -> None:
    """Wait for a program to succeed, calling `look` meanwhile."""

    def has_ended() -> bool:
        ended = process.poll() is not None
        look()
        return ended

    wait_until(has_ended, process, f"{what} was still running", limit)
    if status := process.poll():
        raise failed(what, status, process)


def failed(what: str, status: int, process: Process) -> Failure:
    output = process.tail()
    if os.strerror(errno.ENOSPC) in output or "enospc" in output:
        return EnvironmentFault(
            f"{what} ran out of disk space",
            hint="free some, for instance with `otp-bisect cache prune`",
            output=output,
        )
    number = -status if status < 0 else status - 128  # A shell adds 128 to a signal's number.
    if number in set(signal.Signals):
        hint = "it may have run out of memory" if number == signal.SIGKILL else ""
        return WorkloadFailed(f"{what} was ended by {signal.Signals(number).name}", hint, output)
    hint = "a program that it calls is not installed where it runs" if status == 127 else ""
    return WorkloadFailed(f"{what} exited with status {status}", hint, output)


@dataclass(frozen=True)
class Timed:
    """A shell command, timed where it runs."""

    command: str
    record: Path

    argv = ("/bin/sh", str(PROGRAMS / "timed.sh"))

    @property
    def env(self) -> dict[str, str]:
        return {"OTP_BISECT_COMMAND": self.command, "OTP_BISECT_RECORD": str(self.record)}

    def seconds(self, what: str, process: Process) -> float:
        began, ended = self.span(what, process)
        return ended - began

    def span(self, what: str, process: Process) -> tuple[float, float]:
        """The times of day at which it began and ended. Raises unless it succeeded."""
        status, began, ended = map(int, self.record.read_text(encoding="utf-8").split())
        if status:
            raise failed(what, status, process)
        return began / 1e9, ended / 1e9
