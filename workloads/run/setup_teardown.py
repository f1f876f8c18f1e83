"""A workload's set-up and tear-down, which frame all its runs."""

import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from ...host.folders import scratch
from ...host.process import Process, clear_interruption
from ..define.definition import Definition
from ..prepare.snapshot import duplicate
from .environment import shell
from .waiting import wait_for_end


class SetupTeardown:
    def __init__(self, definition: Definition, source: Path | None) -> None:
        self._definition = definition
        self._source = source
        self._folder: Path | None = None
        self._is_set_up = False
        self._cleanup = ExitStack()
        self._lock = threading.Lock()

    def set_up(self) -> None:
        """Once, however many runs start at the same time."""
        with self._lock:
            if self._is_set_up or not (self._definition.setup or self._definition.teardown):
                return
            self.tear_down()  # Of an attempt that failed.
            self._folder = self._cleanup.enter_context(scratch("setup"))
            if self._source:
                duplicate(self._source, self._folder / "copy")
            self._run("setup", self._definition.setup, self._folder)
            self._is_set_up = True

    def tear_down(self) -> None:
        folder, self._folder = self._folder, None
        self._is_set_up = False
        with self._cleanup:
            if folder and self._definition.teardown:
                clear_interruption()  # It is needed after Ctrl-C too.
                self._run("teardown", self._definition.teardown, folder)

    def _run(self, name: str, command: str | None, folder: Path) -> None:
        if command is None:
            return
        process = Process(
            shell(command),
            folder / f"{name}.log",
            cwd=folder / "copy" if self._source else None,
            env={"OTP_BISECT_PYTHON": sys.executable, **self._definition.container.env},
        )
        self._cleanup.enter_context(process)
        wait_for_end(process, f"the {name} command", self._definition.time_limit)
