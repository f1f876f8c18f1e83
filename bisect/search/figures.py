"""The figures that the search works out and result.json stores as they are."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict

TroubleKind = Literal["crashed", "timed_out", "collapsed"]


class _Figure(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Ratio(_Figure):
    ratio: float | None = None
    """Bad over good. Null when good is zero."""
    interval: tuple[float, float | None] | None = None
    """At the result's confidence. A null upper end is unbounded."""

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.interval or (0.0, None)
        return low, math.inf if high is None else high


NO_CHANGE = Ratio(ratio=1.0, interval=(1.0, 1.0))


class RunCounts(_Figure):
    runs: int = 0
    crashed: int = 0
    """Or left their work undone."""
    timed_out: int = 0
    collapsed: int = 0
    """Completed, but far worse than is usual."""


class Trouble(_Figure):
    """How the runs of two subjects ended."""

    good: RunCounts
    bad: RunCounts
    worse: TroubleKind | None = None
    """The kind of which the bad side has clearly more. That is a regression."""
    largest_unexcluded_rate: float | None = None
    """How far the bad side's share of all such runs may exceed the good side's."""
