"""otp-bisect.log: all that the progress told, and the output of what failed, without secrets."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ...host.errors import Failure
from ..progress import Progress

LOG = "otp-bisect.log"


class LoggedProgress(Progress):
    """Passes everything on. Lines wait in memory until the folder for them is ours."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown
        self._lock = threading.Lock()
        self._waiting: list[str] = []
        self._target: tuple[Path, Callable[[str], str]] | None = None

    def open(self, folder: Path, redact: Callable[[str], str]) -> None:
        self._target = folder / LOG, redact
        self._write("Writing this log.")

    def failed(self, label: str, failure: Failure) -> None:
        self._write("\n".join(filter(None, [f"{label}: {failure}", failure.output, failure.hint])))

    def note(self, text: str) -> None:
        self._shown.note(text)
        self._write(text)

    def warn(self, text: str, hint: str = "") -> None:
        self._shown.warn(text, hint)
        self._write(f"warning: {text}\n{hint}")

    def phase(self, name: str) -> None:
        self._shown.phase(name)
        self._write(name)

    def build_started(self, label: str) -> None:
        self._shown.build_started(label)
        self._write(f"building {label}")

    def build_ended(self, label: str, outcome: str) -> None:
        self._shown.build_ended(label, outcome)
        self._write(f"{label}: {outcome}")

    def run_started(self, label: str) -> None:
        self._shown.run_started(label)

    def run_ended(self, label: str, outcome: str) -> None:
        self._shown.run_ended(label, outcome)
        self._write(f"ran {label}: {outcome}")

    def remaining(self, commits: int | None, seconds: float | None) -> None:
        self._shown.remaining(commits, seconds)

    def _write(self, text: str) -> None:
        with self._lock:
            self._waiting.append(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}  {text.strip()}")
            if self._target:
                path, redact = self._target
                lines, self._waiting = self._waiting, []
                with path.open("a", encoding="utf-8") as file:
                    file.writelines(redact(line).replace("\n", "\n    ") + "\n" for line in lines)
