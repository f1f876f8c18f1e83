"""Measure pairs of sides until it is known how they differ, by the rule that a hunt uses."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...host.errors import MachineBusy
from ..search.comparison import Comparison
from ..search.terms import Target
from ..store.result import Judgement, Metric, Purpose, Ratio
from .blocks import BlockRunner
from .budget import Budget
from .sides import Side
from .statistics import Statistics

FEWEST_BLOCKS = 5
MOST_BLOCKS = 400  # Beyond this the differences between binaries outweigh what runs can add.


@dataclass(frozen=True)
class Pair:
    before: Side
    after: Side
    comparison: Comparison
    metric: Metric  # The one that is worse, or else the main one.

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
        return self.comparison.overall(self.cause)

    @property
    def is_sporadic(self) -> bool:
        return self.cause is not None and self.cause.is_sporadic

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


@dataclass(frozen=True)
class Pairs:
    blocks: BlockRunner
    statistics: Statistics
    budget: Budget

    def compare(self, before: Side, after: Side, purposes: Collection[Purpose] = ()) -> Pair:
        """From the runs so far."""
        shared = self.statistics.samples.shared_blocks(before, after, purposes)
        found = self.statistics.compare(before, after, shared)
        return Pair(before, after, found, self.statistics.metrics.of(found.any_cause))

    def settle(self, pairs: Sequence[tuple[Side, Side]], spare: float = 0) -> None:
        """Each is a reference and a side. Ends when all are decided, or `spare` seconds remain."""
        while self.budget.seconds_left > spare:
            if not (undecided := [pair for pair in pairs if self._needs_runs(*pair)]):
                return
            sides = list(dict.fromkeys(side for pair in undecided for side in pair))
            with suppress(MachineBusy):  # The budget is then spent.
                self.blocks.run_shuffled(sides, "comparison")

    def _needs_runs(self, before: Side, after: Side) -> bool:
        if before == after or not (self.blocks.works(before) and self.blocks.works(after)):
            return False
        blocks = len(self.statistics.samples.shared_blocks(before, after, ["comparison"]))
        if not FEWEST_BLOCKS <= blocks < MOST_BLOCKS:
            return blocks < FEWEST_BLOCKS
        found = self.compare(before, after).comparison
        # Of a side that is no worse, the user also wants to know whether it is better.
        return found.is_open or (found.is_clear and not (found.is_better or found.is_same))
