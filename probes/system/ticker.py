"""Sample often enough for a run of one second, and seldom enough for one of an hour."""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import pairwise

from ...host.errors import Failure
from ..readings import Timeline

_EVEN_TICKS = 20  # After this many the gaps grow with the run: an hour has about 160 ticks.


class Ticker:
    def __init__(self, tick: Callable[[], None], gap: float) -> None:
        self._stopped = threading.Event()
        self._ticking = threading.Lock()
        self._paused = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(tick, gap), daemon=True)
        self._thread.start()

    def pause(self) -> None:
        """Waits for a tick that has begun."""
        with self._ticking:
            self._paused = True

    def resume(self) -> None:
        self._paused = False

    def cancel(self) -> None:
        self._stopped.set()
        self._thread.join()

    def stop(self) -> None:
        """Raises what a tick raised."""
        self.cancel()
        if self._error:
            raise self._error

    def _run(self, tick: Callable[[], None], gap: float) -> None:
        began = time.monotonic()
        try:
            while not self._stopped.wait(max(gap, (time.monotonic() - began) / _EVEN_TICKS)):
                with self._ticking:
                    if not self._paused:
                        tick()
        except (Failure, OSError, KeyboardInterrupt) as error:
            self._error = error


def spans(seconds: Sequence[float], shortest: float) -> list[tuple[int, int]]:
    """Pairs of samples that cover the run, none so close that their ratio would be noise."""
    kept = [0]
    for index, second in enumerate(seconds):
        if min(second - seconds[kept[-1]], seconds[-1] - second) >= shortest:
            kept.append(index)
    return list(pairwise([*kept, len(seconds) - 1])) if seconds[-1] > seconds[0] else []


def machine_timeline(unit: str, points: Sequence[tuple[float, float]]) -> Timeline:
    return Timeline(
        unit=unit,
        seconds=[round(second, 2) for second, _ in points],
        values=[round(value, 1) for _, value in points],
        machine_wide=True,
    )
