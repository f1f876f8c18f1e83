"""Measure pairs of sides until it is known how they differ, by the rule that a hunt uses."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...host.errors import MachineBusy
from ..experiments.metric_changes import as_ratio, as_trouble
from ..search.comparison import Comparison
from ..search.terms import Target
from ..store.result import Change, Judgement, Purpose, Ratio
from .context import Lab
from .sides import Side

FEWEST_BLOCKS = 5
_MOST_BLOCKS = 400  # Beyond this the differences between binaries outweigh what runs can add.


@dataclass(frozen=True)
class Pair:
    before: Side
    after: Side
    comparison: Comparison

    @property
    def cause(self) -> Target | None:
        """The way in which `after` is worse."""
        return self.comparison.any_cause

    @property
    def judgement(self) -> Judgement:
        """`same`: no loss that counts, and no gain that was shown."""
        if self.cause:
            return "worse"
        if self.comparison.is_better:
            return "better"
        return "same" if self.comparison.is_clear else "undecided"

    @property
    def ratio(self) -> Ratio:
        """Of the metric that is worse, or else of the main one."""
        return as_ratio(self.comparison.overall(self.cause))

    @property
    def change(self) -> Change:
        cause = self.cause or Target()
        trouble = as_trouble(self.comparison.trouble(cause)) if cause.trouble else None
        return Change(metric=cause.metric, trouble=trouble, **self.ratio.model_dump())

    @property
    def gain(self) -> float:
        """The logarithm of `ratio`, with the sign that makes a loss negative."""
        evidence = self.comparison.evidence(self.cause or Target())
        return -evidence.overall.difference if evidence.has_ends else 0.0

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Lowest for the worst: a loss in the main metric, then any other, the largest first."""
        cause = self.cause
        return cause is None, bool(cause and (cause.metric or cause.trouble)), self.gain


def compare_pair(lab: Lab, before: Side, after: Side, purposes: Collection[Purpose] = ()) -> Pair:
    blocks = lab.notebook.shared_blocks(before, after, purposes)
    return Pair(before, after, lab.compared(before, after, blocks))


def settle(lab: Lab, pairs: Sequence[tuple[Side, Side]], spare: float = 0) -> None:
    """Each pair is a reference and a side. Ends when all are decided, or `spare` seconds remain."""
    while lab.seconds_left > spare:
        if not (undecided := [pair for pair in pairs if _needs_runs(lab, *pair)]):
            return
        with suppress(MachineBusy):  # The budget is then spent.
            lab.measure(list(dict.fromkeys(side for pair in undecided for side in pair)))


def bounds(measured: Ratio) -> tuple[float, float]:
    low, high = measured.interval or (0.0, None)
    return low, math.inf if high is None else high


def _needs_runs(lab: Lab, before: Side, after: Side) -> bool:
    if before == after or not (lab.works(before) and lab.works(after)):
        return False
    blocks = len(lab.notebook.shared_blocks(before, after, ["comparison"]))
    if not FEWEST_BLOCKS <= blocks < _MOST_BLOCKS:
        return blocks < FEWEST_BLOCKS
    found = compare_pair(lab, before, after).comparison
    # Of a side that is no worse, the user also wants to know whether it is better.
    return found.is_open or (found.is_clear and not (found.is_better or found.is_same))
