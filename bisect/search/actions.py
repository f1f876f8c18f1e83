"""What every policy does in the same way: blocks of runs, and the builds that split a range."""

from collections.abc import Callable, Sequence

import numpy as np

from .record import Record
from .splits import Prices, choose_builds
from .statistics.arrays import Floats
from .statistics.ratios import shuffled
from .terms import BuildAction, MeasureAction, Purpose

LEADER = 0.9
"""A candidate this probable is tested against its parents."""
GOOD_SPLIT, ANY_SPLIT = 0.4, 0.03
"""Bits that a build tells: a split of 8 to 92, and one of 3 to 997."""
FEW_HINTS = 6
LARGEST_BLOCK = 16
"""Runs. In a longer block, the machine drifts."""


class Actions:
    def __init__(self, record: Record, is_cached: Callable[[int], bool]) -> None:
        self._record, self._graph, self._is_cached = record, record.graph, is_cached
        self.jobs = record.options.jobs

    def build_ends(self) -> BuildAction | None:
        ends = [end for end in (self._graph.good, self._graph.bad) if not self._record.tried(end)]
        return self.build([*ends, *self._head_start(ends)]) if ends else None

    def measure_ends(self, runs_of_each: int) -> MeasureAction:
        """Blocks grow with the runs so far, since each is worth less beside them."""
        repeats = min(max(runs_of_each // 3, 2), LARGEST_BLOCK // 4) if runs_of_each else 3
        return self.block([self._graph.good, self._graph.bad], repeats)

    def build_witnesses(self, suspect: int) -> BuildAction | None:
        """What has to be measured before a node is blamed, as far as it is not built."""
        parents = self._graph.parents[suspect]
        nodes = [suspect, *parents]
        if len(parents) > 1:
            # An old branch that started out faster can hide a drop that only shows in its merge.
            old = [p for p in parents if not self._record.ancestors(p)[self._graph.good]]
            nodes += [self._graph.fork(parent) for parent in old]
        return self.build(nodes)

    def split(self, weights: Floats, runs_to_place: float, least_bits: float) -> BuildAction | None:
        record = self._record
        runs = runs_to_place * record.run_seconds
        prices = Prices(record.build_seconds + runs, record.cached_seconds + runs, self._is_cached)
        tried = [*record.built, *record.unusable]
        # Among a few hinted commits, the next build is mostly wasted unless it waits for the last.
        favourites = np.sort(weights[record.hinted])[-FEW_HINTS:]
        jobs = 1 if favourites.sum() > weights.sum() / 2 else self.jobs
        return self.build(
            choose_builds(self._graph, weights, tried, record.unusable, prices, jobs, least_bits)
        )

    def block(
        self, nodes: Sequence[int], repeats: int, purpose: Purpose = "search"
    ) -> MeasureAction:
        seed = self._record.options.seed * 1_000_003 + self._record.blocks
        names = [self._record.built[node] for node in nodes]
        return MeasureAction(shuffled(names, repeats, seed), purpose)

    def build(self, nodes: Sequence[int]) -> BuildAction | None:
        """The first of them that have not been tried, one for each job."""
        new = [node for node in dict.fromkeys(nodes) if not self._record.tried(node)]
        return BuildAction(tuple(map(self._graph.name, new[: self.jobs]))) if new else None

    def _head_start(self, ends: Sequence[int]) -> list[int]:
        """Workers that would idle while the ends build split a long range meanwhile."""
        record, spare = self._record, self.jobs - len(ends)
        long = np.count_nonzero(self._graph.candidates) > (self.jobs + 1) ** 3
        if spare < 3 or not long or record.hinted.any():
            return []
        prices = Prices(1.0, 0.1, self._is_cached)
        tried = [*ends, *record.built, *record.unusable]
        return choose_builds(self._graph, record.prior, tried, (), prices, spare, GOOD_SPLIT)
