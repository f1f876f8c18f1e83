"""When to stop waiting for a run, and when to stop trying a side that keeps crashing."""

import math
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ..store.journal import JournalRun

_LEAST_SECONDS, _TIMES_THE_SLOWEST = 30.0, 20
_FEWEST_TRIES, _MOST_TRIES = 3, 40
_RISK_OF_A_NEW_SIDE, _RISK_OF_A_KNOWN_SIDE = 1e-3, 1e-6
"""Of giving up a side that only crashes now and then. A known side has many chances to."""


def seconds_to_wait(entries: Iterable[JournalRun], time_limit: float) -> float:
    """For a workload without a time limit of its own. Locating a hang takes dozens of them."""
    completed = (entry.run.seconds for entry in entries if entry.is_complete)
    slowest = max(completed, default=math.inf)
    return min(max(_TIMES_THE_SLOWEST * slowest, _LEAST_SECONDS), time_limit)


def crashes_in_a_row(entries: Sequence[JournalRun]) -> int:
    return sum(1 for _ in takewhile(lambda entry: entry.failed, reversed(entries)))


def is_hopeless(own: Sequence[JournalRun], ends: Iterable[Sequence[JournalRun]]) -> bool:
    """Whether a side's latest crashes are too many for the rate at which an end crashes."""
    streak = crashes_in_a_row(own)
    risk = _RISK_OF_A_NEW_SIDE if streak == len(own) else _RISK_OF_A_KNOWN_SIDE
    return streak >= _FEWEST_TRIES and streak >= tries(ends, risk)


def tries(ends: Iterable[Sequence[JournalRun]], risk: float = _RISK_OF_A_KNOWN_SIDE) -> int:
    rate = max(map(_crash_rate, ends), default=0.5)
    return min(max(math.ceil(math.log(risk) / math.log(rate)), _FEWEST_TRIES), _MOST_TRIES)


def _crash_rate(entries: Sequence[JournalRun]) -> float:
    """Before the present streak, by Laplace's rule."""
    earlier = entries[: len(entries) - crashes_in_a_row(entries)]
    return (sum(entry.failed for entry in earlier) + 1) / (len(earlier) + 2)
