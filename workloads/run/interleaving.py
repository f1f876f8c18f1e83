"""Runs that are up together and work in short turns, so that all meet the same machine."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

from ...host import process
from ...host.errors import Failure
from ..metrics.sample import Sample

_POLL_SECONDS = 0.5


class Seat:
    """One run's place in a rota. This one is alone, and never waits."""

    company = 0  # How many other runs there are.

    def wait_for_turn(self) -> None:
        """On return, no other run does anything until this one waits again or ends."""

    def wait_for_the_rest(self) -> None:
        """This run is measured. Return once all are, since stopping it would disturb them."""


@dataclass(frozen=True)
class Ended:
    outcome: Sample | Failure
    seconds: float  # Its share of the time that all took.


def interleave(runs: Sequence[Callable[[Seat], Sample]], chance: random.Random) -> list[Ended]:
    """All start at once. Then each round gives every run one turn, in shuffled order."""
    rota = _Rota(chance)
    seats = [_SharedSeat(rota, len(runs) - 1) for _ in runs]
    began = time.monotonic()
    with process.thread_pool(len(runs)) as pool:
        futures = [pool.submit(seat.take, run) for seat, run in zip(seats, runs, strict=True)]
        for future in as_completed(futures):
            future.result()
    scale = (time.monotonic() - began) / sum(seat.active_seconds for seat in seats)
    return [
        Ended(future.result(), seat.active_seconds * scale)
        for future, seat in zip(futures, seats, strict=True)
    ]


class _SharedSeat(Seat):
    def __init__(self, rota: "_Rota", company: int) -> None:
        self.company = company
        self.active_seconds = 0.0
        self.called = threading.Event()
        self._rota = rota
        rota.join(self)

    def take(self, run: Callable[[Seat], Sample]) -> Sample | Failure:
        self._since = time.monotonic()
        try:
            return run(self)
        except Failure as failure:
            return failure
        finally:
            self.active_seconds += time.monotonic() - self._since
            self._rota.leave(self)

    def wait_for_turn(self) -> None:
        self._wait(wants_turn=True)

    def wait_for_the_rest(self) -> None:
        self._wait(wants_turn=False)

    def _wait(self, *, wants_turn: bool) -> None:
        self.active_seconds += time.monotonic() - self._since
        self.called.clear()
        self._rota.stand_by(self, wants_turn=wants_turn)
        while not self.called.wait(_POLL_SECONDS):
            process.raise_if_interrupted()
        self._since = time.monotonic()


class _Rota:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._lock = threading.Lock()
        self._seats: list[_SharedSeat] = []
        self._waiting: dict[_SharedSeat, bool] = {}  # With whether it wants a turn.
        self._round: list[_SharedSeat] = []

    def join(self, seat: _SharedSeat) -> None:
        self._seats.append(seat)

    def stand_by(self, seat: _SharedSeat, *, wants_turn: bool) -> None:
        with self._lock:
            self._waiting[seat] = wants_turn
            self._call_next()

    def leave(self, seat: _SharedSeat) -> None:
        with self._lock:
            self._seats.remove(seat)
            self._waiting.pop(seat, None)
            self._round = [other for other in self._round if other is not seat]
            self._call_next()

    def _call_next(self) -> None:
        if len(self._waiting) < len(self._seats):
            return
        if not self._round:
            self._round = [seat for seat in self._seats if self._waiting[seat]]
            self._chance.shuffle(self._round)
        for seat in [self._round.pop()] if self._round else self._seats:
            del self._waiting[seat]
            seat.called.set()
