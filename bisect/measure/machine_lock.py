"""A measurement has the machine to itself, and waits for that no longer than the budget."""

from contextlib import AbstractContextManager

from ...host import locks
from ..progress import Progress


class MachineLock:
    def __init__(self, deadline: float, progress: Progress) -> None:
        self._deadline, self._progress = deadline, progress
        self._has_waited = False

    def held(self) -> AbstractContextManager[None]:
        return locks.machine(alone=True, on_wait=self._tell_of_waiting, deadline=self._deadline)

    def _tell_of_waiting(self) -> None:
        if not self._has_waited:
            self._has_waited = True
            self._progress.note(
                "Waiting for another otp-bisect to finish a build or a measurement."
            )
