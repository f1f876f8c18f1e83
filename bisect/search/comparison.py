"""Is BAD worse than GOOD in any way? Every command asks this of its pairs.

BAD is worse if the main metric is, if more of its runs end in trouble, or if a watched metric
is. It is cleared only when none of these is shown or near to being shown.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from .evidence import Evidence
from .graph import Graph
from .record import Record
from .statistics.ratios import ANY_EFFECT, SMALL_EFFECT, margin
from .statistics.resolution import blind_spot
from .statistics.rule import MOST_SURE
from .statistics.runs import Runs
from .statistics.trouble import KINDS, count_trouble, largest_excess, log_evidence
from .terms import Estimate, Options, SearchRun, Target, Trouble, TroubleKind

GOOD, BAD = "good", "bad"
MAIN, MAIN_WITH_OUTLIERS = Target(), Target(with_outliers=True)

TOLERATED_RATE = 0.15
"""An all-clear rules out trouble in this share of runs. With none seen, that takes 33 runs."""
TOLERATED_WHEN_SEEN = 0.05
"""The same, once BAD has had trouble that GOOD has not."""
SEEN, UNDER_WAY = math.log(1.5), math.log(20)
"""Evidence of trouble. One run against none gives the first, and five the second."""
MAIN_GOES_FIRST = 30
"""Runs of each end that the main metric gets to itself. Then a watched one may be hunted."""


def compare_blocks(blocks: Iterable[Sequence[SearchRun]], options: Options) -> "Comparison":
    """Of two sides alone, whose runs have the revisions GOOD and BAD."""
    record = Record(Graph({BAD: (GOOD,)}, GOOD, BAD), options, None)
    for block in blocks:
        record.observe(block, "search")
    return Comparison(record, record.runs)


class Comparison:
    """`hunted` is what a search is under way for, and does not give up at every wobble."""

    def __init__(self, record: Record, runs: Runs, hunted: Target | None = None) -> None:
        self.record, self.runs, self._hunted = record, runs, hunted
        self._risk = 1 - record.options.confidence
        self._good, self._bad = runs.nodes == record.graph.good, runs.nodes == record.graph.bad
        self.runs_of_each = int(min(self._good.sum(), self._bad.sum()))
        self._evidence: dict[Target, Evidence] = {}

    def evidence(self, target: Target) -> Evidence:
        """For trouble, that of the main metric."""
        target = MAIN if target.trouble else target
        if target not in self._evidence:
            self._evidence[target] = Evidence(self.record, self.runs, target)
        return self._evidence[target]

    @cached_property
    def cause(self) -> Target | None:
        """The way in which BAD is worse, as far as it is time to hunt it."""
        if self._hunted and self._still_holds(self._hunted):
            return self._hunted
        if self.evidence(MAIN).is_worse:
            return MAIN
        if self._worse_trouble:
            return Target(trouble=self._worse_trouble)
        main = self.evidence(MAIN_WITH_OUTLIERS)
        # Trouble that is not yet told from the noise would be hunted as a poor sort of level.
        if main.is_worse and not self._trouble_seen:
            return MAIN_WITH_OUTLIERS
        waited = self.runs_of_each >= MAIN_GOES_FIRST and not main.leans_worse
        return self._worse_metric if self._main_holds or waited or self.blind_spot else None

    @property
    def any_cause(self) -> Target | None:
        """When no more runs will come."""
        with_outliers = MAIN_WITH_OUTLIERS if self.evidence(MAIN_WITH_OUTLIERS).is_worse else None
        return self.cause or with_outliers or self._worse_metric

    @cached_property
    def is_clear(self) -> bool:
        return self._is_quiet and self._main_holds and not self.blind_spot

    @property
    def is_open(self) -> bool:
        """Whether more runs of the ends are wanted."""
        return not (self.cause or self.is_clear or (self.blind_spot and self._is_quiet))

    @property
    def is_better(self) -> bool:
        main = self.evidence(MAIN_WITH_OUTLIERS)
        return self.is_clear and main.rule.is_worse(main.gain)

    @property
    def is_same(self) -> bool:
        main = self.evidence(MAIN_WITH_OUTLIERS)
        return self.is_clear and main.rule.is_no_worse(main.gain)

    @cached_property
    def blind_spot(self) -> str:
        main = self.evidence(MAIN)
        return blind_spot(main.values_of(0), main.values_of(1), self.record.options)

    @property
    def doubt(self) -> str:
        """What stands in the way of an all-clear, if the main metric does not."""
        if self.blind_spot or not self._main_holds:
            return self.blind_spot
        if self._leaning_metrics:
            return f"{self._leaning_metrics[0]} may be worse, and needs more runs"
        if self._trouble_seen:
            return f"more runs {self._trouble_seen[0].replace('_', ' ')} on the newer side"
        return f"{self.runs_of_each} runs of each are too few to rule out crashes and collapses"

    def overall(self, target: Target | None) -> Estimate:
        """Without a target, the main metric with the interval that an all-clear rests on."""
        if target:
            return self.evidence(target).estimate(1, 0)
        main = self.evidence(MAIN_WITH_OUTLIERS)
        if not main.has_ends or self.blind_spot:
            return Estimate()
        return main.as_ratio(main.overall, 1, 0, SMALL_EFFECT if self._main_holds else ANY_EFFECT)

    @property
    def largest_unexcluded_loss(self) -> float | None:
        main = self.evidence(MAIN_WITH_OUTLIERS)
        if not main.has_ends or self.blind_spot:
            return None
        spending = SMALL_EFFECT if self._main_holds else ANY_EFFECT
        bound = main.overall.difference + margin(main.overall, self._risk, spending)
        return main.as_share(bound) if math.isfinite(bound) else None

    def probability(self, target: Target) -> float:
        """That BAD is worse in this way."""
        if target.trouble:
            return min(1 / (1 + math.exp(-self._trouble_evidence[target.trouble])), MOST_SURE)
        evidence = self.evidence(target)
        return evidence.rule.probability(evidence.overall)

    def trouble(self, target: Target | None) -> Trouble:
        worse = (target and target.trouble) or self._worse_trouble
        return count_trouble(self.runs, self._good, self._bad, self._risk, worse)

    def changed(self, beside: Target | None) -> dict[str, Estimate]:
        """The watched metrics that are worse or, if they have no direction, have moved."""
        found = {}
        for metric in self.record.options.watched:
            if beside and metric.name == beside.metric:
                continue
            for with_outliers in (False, True):
                evidence = self.evidence(Target(metric.name, with_outliers))
                fell = not metric.better and evidence.has_ends
                if evidence.is_worse or (fell and evidence.rule.is_worse(evidence.gain)):
                    found[metric.name] = evidence.estimate(1, 0)
                    break
        return found

    def _still_holds(self, target: Target) -> bool:
        if target.trouble:
            return self._trouble_evidence[target.trouble] > UNDER_WAY
        return self.evidence(target).is_worse or self.evidence(target).leans_worse

    @cached_property
    def _main_holds(self) -> bool:
        main = self.evidence(MAIN_WITH_OUTLIERS)
        return main.has_ends and main.rule.is_no_worse(main.overall)

    @cached_property
    def _is_quiet(self) -> bool:
        """Neither trouble nor a watched metric speaks against BAD."""
        if self.cause or not (self._main_holds or self.blind_spot):
            return False
        excess = largest_excess(self.runs.troubled, self._good, self._bad, self._risk)
        return excess < TOLERATED_RATE and not self._trouble_seen and not self._leaning_metrics

    @cached_property
    def _trouble_evidence(self) -> dict[TroubleKind, float]:
        runs, pair = self.runs, (self._good, self._bad)
        return {kind: log_evidence(runs, runs.ended(kind), *pair) for kind in KINDS}

    @property
    def _worse_trouble(self) -> TroubleKind | None:
        kind = max(KINDS, key=self._trouble_evidence.__getitem__)
        return kind if self._trouble_evidence[kind] >= math.log(len(KINDS) / self._risk) else None

    @cached_property
    def _trouble_seen(self) -> list[TroubleKind]:
        return [
            kind
            for kind in KINDS
            if self._trouble_evidence[kind] > SEEN
            and largest_excess(self.runs.ended(kind), self._good, self._bad, self._risk)
            >= TOLERATED_WHEN_SEEN
        ]

    @cached_property
    def _deciding(self) -> list[Evidence]:
        """Of the watched metrics, with outliers, since a loss may lie in some of the runs."""
        watched = self.record.options.watched
        return [self.evidence(Target(m.name, True)) for m in watched if m.decides and m.better]

    @cached_property
    def _leaning_metrics(self) -> list[str]:
        return [
            str(evidence.target.metric)
            for evidence in self._deciding
            if evidence.leans_worse and not evidence.rule.is_no_worse(evidence.overall)
        ]

    @cached_property
    def _worse_metric(self) -> Target | None:
        """The one in which the loss stands out most from the noise."""
        if not (worse := [evidence for evidence in self._deciding if evidence.is_worse]):
            return None
        clearest = max(worse, key=lambda one: one.overall.difference / one.overall.error).target
        usual = Target(clearest.metric)
        return usual if self.evidence(usual).is_worse else clearest
