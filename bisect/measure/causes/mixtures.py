"""Run the bad side with something of the good side's in it, and see how much of the loss goes.

Such a mixture is no side of the experiment. Its runs judge nothing, and it may well not work.
"""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from scipy.special import stdtrit

from ....builds.cache.keys import cache_key
from ....host.errors import BudgetSpent, Failure
from ....probes.beam.overlay import Overlay
from ....probes.findings import Loss
from ....probes.findings.lead import FLOOR
from ....workloads.workload import Prepared
from ...store.journal import Journal
from ..budget import Step
from ..building.builds import Builds
from ..context import Context
from ..running.executor import Executor, Start
from ..running.probe_choice import Probes
from ..sides import Side

_FEWEST_BLOCKS, _MOST_BLOCKS = 2, 8
_FEWEST_DISTURBED = 4  # Two slow runs in a row are common enough on a busy machine.
_CONFIDENCE = 0.975  # Of each end of an interval.
_LEAST_NOISE = 0.005
_PLAIN = "as it is"


@dataclass(frozen=True)
class Mixture:
    label: str  # Follows "BAD with", and tells it from all others.
    vm_flags: tuple[str, ...] = ()
    # Gives beams that go before the runtime's own. Called only if there are runs to make.
    beams: Callable[[], Mapping[str, bytes]] = field(default=dict, compare=False)
    built: Path | None = None  # The workload as another runtime compiled it.
    may_clear: bool = False  # A loss that stays with it is a conclusion too, and worth more runs.


@dataclass(frozen=True)
class Recovered:
    """The share of the loss that a mixture wins back."""

    share: float
    low: float
    high: float

    @property
    def is_most(self) -> bool:
        return self.low >= 0.5

    @property
    def is_some(self) -> bool:
        return self.low > FLOOR / 2 and self.share >= FLOOR

    @property
    def is_none(self) -> bool:
        """Nor is it much slower, which might hide what it wins."""
        return self.high < 0.5 and abs(self.share) < 0.35

    def __str__(self) -> str:
        return f"won back: at least {math.floor(100 * min(self.low, 1))}% of the loss"

    @property
    def is_settled(self) -> bool:
        return self.is_most or self.high < 0.5 or (self.is_some and self.high - self.low < 0.3)


@dataclass(frozen=True)
class Mixer:
    context: Context
    builds: Builds
    executor: Executor
    probes: Probes
    journal: Journal

    def can_resolve(self, loss: Loss) -> bool:
        """Whether a few runs could tell a loss that is gone from one that stays."""
        if not math.isfinite(loss.factor):
            return False
        return _margin(*_noise(loss), _MOST_BLOCKS) < math.log(loss.factor) / 2

    def measure(self, bad: Side, loss: Loss, mixtures: Sequence[Mixture]) -> list[Recovered | None]:
        """None for a mixture that does not work. The journal keeps the runs, for a resume.

        The mixtures are rivals: once one has won nearly all back, the others get no more runs.
        """
        runtime, labels = self.builds.runtimes[bad], [mixture.label for mixture in mixtures]
        name = f"mixtures {cache_key(bad.id, runtime.checksum, loss.metric.name, labels)[:16]}"
        # For each mixture in turn, and then for the bad side as it is: a value for each block.
        values: list[list[float | None]] = self.journal.facts.get(name) or [
            [] for _ in range(len(mixtures) + 1)
        ]
        every = [*mixtures, Mixture(_PLAIN)]
        every = [replace(mixture, beams=cache(mixture.beams)) for mixture in every]

        def found() -> list[Recovered | None]:
            return [_recovered(loss, own, values[-1]) for own in values[:-1]]

        def run_block(wanted: list[int]) -> None:
            self.context.chance.shuffle(order := [*wanted, len(mixtures)])
            with self.executor.machine():
                block = {place: self._run(bad, loss, every[place]) for place in order}
            for place, value in block.items():
                values[place].append(value)
            self.journal.record_fact(name, values)

        def next_block() -> Step | None:
            known, blocks = found(), len(values[-1])
            wanted = [
                place
                for place, own in enumerate(values[:-1])
                if len(own) == blocks and None not in own
                if not _is_enough(mixtures[place], known[place], blocks)
            ]
            is_won = any(one and one.is_most and one.share >= 0.85 for one in known)
            is_over = is_won or not wanted or None in values[-1] or blocks >= _MOST_BLOCKS
            return None if is_over else partial(run_block, wanted)

        if not self.context.budget.until(next_block):
            raise BudgetSpent("the budget ran out during the diagnosis")
        return found()

    def _run(self, bad: Side, loss: Loss, mixture: Mixture) -> float | None:
        label = bad.label if mixture.label == _PLAIN else f"{bad.label} with {mixture.label}"
        prepared = self.builds.prepare(bad)
        try:
            beams = mixture.beams()
        except Failure:
            return None
        prepared = replace(prepared, built=mixture.built or prepared.built)
        side = replace(bad, vm_flags=(*mixture.vm_flags, *bad.vm_flags))
        return self.run(label, prepared, side, beams, loss.metric.name) or None

    def run(
        self, label: str, prepared: Prepared, side: Side, beams: Mapping[str, bytes], metric: str
    ) -> float | None:
        """Once, started as `side` is. None if it does not work. The machine has to be held."""
        counting = [p for p in self.probes.working if p.name == self.probes.metric_probe]
        start = Start(side, "diagnosis", [Overlay(beams), *counting])
        return self.executor.run_mixture(label, start, prepared, metric)


def _is_enough(mixture: Mixture, known: Recovered | None, blocks: int) -> bool:
    if known is None:
        return False
    is_futile = blocks > _FEWEST_BLOCKS and known.share < FLOOR and not mixture.may_clear
    return known.is_settled or is_futile


def _recovered(
    loss: Loss, mixed: Sequence[float | None], plain: Sequence[float | None]
) -> Recovered | None:
    shifts = [
        math.log(one / other) for one, other in zip(mixed, plain, strict=False) if one and other
    ]
    if None in mixed or len(shifts) < _FEWEST_BLOCKS:
        return None
    (variance, freedom), blocks = _noise(loss), len(shifts)
    own = statistics.variance(shifts) / 2
    pooled = (variance * freedom + own * (blocks - 1)) / (freedom + blocks - 1)
    margin = _margin(max(pooled, variance), freedom + blocks - 1, blocks)
    # On a machine that has changed since the judged runs, their noise says nothing of these.
    if own > 9 * variance or _has_slowed(loss, plain[:blocks]):
        alone = _margin(own, blocks - 1, blocks) if blocks >= _FEWEST_DISTURBED else math.inf
        margin = max(margin, alone)
    shift = statistics.fmean(shifts) * (-1 if loss.metric.higher_is_better else 1)
    share, low, high = (
        (1 - math.exp(shift + off)) / (1 - 1 / loss.factor) for off in (0, margin, -margin)
    )
    return Recovered(share, low, high)


def _has_slowed(loss: Loss, plain: Sequence[float | None]) -> bool:
    """Whether the bad side was worse than usual in some run, by enough to pass for a recovery."""
    judged = [value for run in loss.contrast.bad if (value := run.metrics.get(loss.metric.name))]
    if not judged:
        return False
    usual, sign = statistics.median(judged), -1 if loss.metric.higher_is_better else 1
    return any(sign * math.log(one / usual) > math.log(loss.factor) / 2 for one in plain if one)


def _noise(loss: Loss) -> tuple[float, int]:
    """The variance of a judged run's logarithm, and its degrees of freedom."""
    squares, freedom = 0.0, 0
    for side in (loss.contrast.good, loss.contrast.bad):
        values = (run.metrics.get(loss.metric.name, 0) for run in side)
        if len(logs := [math.log(value) for value in values if value > 0]) > 1:
            squares += statistics.variance(logs) * (len(logs) - 1)
            freedom += len(logs) - 1
    return (max(squares / freedom, _LEAST_NOISE**2), freedom) if freedom else (math.inf, 1)


def _margin(variance: float, freedom: int, blocks: int) -> float:
    return float(stdtrit(freedom, _CONFIDENCE)) * math.sqrt(2 * variance / blocks)
