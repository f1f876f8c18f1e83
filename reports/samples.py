"""The runs of a result, sorted by subject."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from ..bisect.store.result import Culprit, Result, Run, SideResult


@dataclass(frozen=True)
class SideValues:
    """One subject's judged values of one metric."""

    finished: list[float] = field(default_factory=list)
    timed_out: list[float] = field(default_factory=list)
    """Bounds: the true values are worse."""

    @property
    def values(self) -> list[float]:
        return self.finished + self.timed_out

    @property
    def median(self) -> float | None:
        return statistics.median(self.values) if self.values else None


def _value(run: Run, metric: str) -> float | None:
    value = run.metrics.get(metric, run.counters.get(metric))
    return value if value is not None and math.isfinite(value) else None


def samples_by_subject(result: Result, metric: str) -> dict[str, SideValues]:
    found: dict[str, SideValues] = defaultdict(SideValues)
    for run in result.runs:
        if run.judged and (value := _value(run, metric)) is not None:
            samples = found[run.subject]
            (samples.timed_out if run.timed_out else samples.finished).append(value)
    return found


def with_role(result: Result, role: str) -> SideResult | None:
    return next((subject for subject in result.subjects if subject.role == role), None)


def reference(result: Result) -> SideResult | None:
    """What every ratio is over: GOOD, or the first side."""
    return with_role(result, "good") or next(iter(along_history(result) or result.subjects), None)


def along_history(result: Result) -> list[SideResult]:
    placed = [subject for subject in result.subjects if subject.position is not None]
    return sorted(placed, key=lambda subject: subject.position or 0)


def measured_pair(result: Result, culprit: Culprit) -> tuple[SideResult | None, SideResult | None]:
    """What was run for its last good and its first bad revision, as far as the result shows.

    Commits that give the same runtime share one build, so either may be another commit. The runs
    that confirmed the culprit tell which.
    """
    along = along_history(result)
    named = {subject.revision: subject for subject in along}
    before, after = named.get(culprit.last_good), named.get(culprit.first_bad)
    if culprit.confirmation is None or (before and after):
        return before, after
    blocks: dict[int, set[str]] = defaultdict(set)
    for run in result.runs:
        if run.purpose == "confirmation":
            blocks[run.block].add(run.subject)
    for block in reversed(blocks.values()):
        pair = [subject for subject in along if subject.id in block]
        if len(pair) == 2 and (before or after or len(result.culprits) == 1):
            for first, second in (pair, pair[::-1]):
                if before in (None, first) and after in (None, second):
                    return first, second
    return before, after


def thinned(values: list[float], limit: int) -> list[float]:
    """At most `limit` of them, evenly spaced by rank, so that the spread and extremes stay."""
    if len(values) <= limit:
        return values
    ranked = sorted(values)
    return [ranked[round(step * (len(ranked) - 1) / (limit - 1))] for step in range(limit)]
