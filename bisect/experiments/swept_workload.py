"""One workload in a sweep of a suite: its curves, and the runs that their steps still need."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...workloads.define import survey
from ...workloads.define.survey import Benchmark
from ...workloads.metrics.directions import counts_harm
from ..measure.comparing.pairs import MOST_BLOCKS
from ..measure.measurement import Measurement
from ..measure.running.metric_choice import MEMORY
from ..measure.sides import Side
from ..search.cells import (
    USUAL_BLOCKS,
    Blocks,
    Judged,
    Limit,
    Row,
    compare_strictly,
    for_limit,
    judge_row,
    next_look,
)
from ..search.comparison import MAIN_WITH_OUTLIERS, Comparison, compare_blocks
from ..search.terms import Options, SearchRun
from ..store.result import Judgement, Ratio
from .check.inspection import some_of
from .check.limits import known_metrics, row_of
from .check.suite import Entry, naming_workload
from .check.survey import having, limits_of, peak_alone, run_blocks, runnable
from .check.workload import paired_blocks

_FEWEST_BLOCKS = 8  # Fewer show hardly any step, since so many share the risk.
# Once a loss is known there can be no all-clear, and the survey's other steps get only so many.
_QUICK_BLOCKS = 13


@dataclass(frozen=True)
class Line:
    """What a curve is drawn from."""

    limit: Limit
    sides: tuple[Side, ...]
    benchmark: Benchmark | None = None

    @property
    def pairs(self) -> list[tuple[Side, Side]]:
        return _pairs(self.sides)


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    judgement: Judgement
    blocks: int

    @property
    def ratio(self) -> Ratio:
        cause = self.comparison.any_cause if self.judgement == "worse" else None
        return self.comparison.overall(None if cause and cause.trouble else cause)

    @property
    def is_steady_loss(self) -> bool:
        cause = self.comparison.any_cause
        return self.judgement == "worse" and cause is not None and not cause.is_sporadic

    @property
    def loss(self) -> float:
        """As estimated, and as a logarithm. A gain is negative."""
        main = self.comparison.evidence(MAIN_WITH_OUTLIERS)
        return main.overall.difference if main.has_ends else 0.0

    @property
    def in_thresholds(self) -> float:
        return self.loss / self.comparison.evidence(MAIN_WITH_OUTLIERS).min_change


class SweptWorkload:
    def __init__(self, entry: Entry, measurement: Measurement, sides: Sequence[Side]) -> None:
        self.entry, self.measurement, self.sides = entry, measurement, sides
        self._benchmarks = survey.group(entry.plan.workload.workload)
        metrics = measurement.statistics.metrics
        self._row = Row() if self._benchmarks else row_of(entry, metrics)
        self.metric_names = survey.UNITS if self._benchmarks else known_metrics(metrics)
        self._present = {side: runnable(measurement, self._benchmarks, [side]) for side in sides}
        self._own_lines = list(self._lines())
        self._watched: list[Judged] | None = None
        self.seconds = 0.0  # Spent on its blocks, in this start.
        self.steps_in_all = 1  # Of the whole suite, which share the risk of a false step.
        self._blocks: dict[tuple[Side, Side], tuple[list[list[SearchRun]], Options]] = {}
        self._compared: dict[tuple[Line, Side, Side], Compared] = {}

    @property
    def size(self) -> int:
        """How many steps share the risk. As in a check, all watched metrics count as one."""
        watched = _pairs(self.sides) * any(metric.decides for metric in self._row.watched)
        return sum(len(line.pairs) for line in self._own_lines) + len(watched)

    @property
    def lines(self) -> list[Line]:
        """A watched metric has one only while it stands in the way of an all-clear."""
        thresholds = {cell.metric: cell.threshold for cell in self._watched_cells()}
        limits = (
            Limit(metric.name, threshold, metric.better, is_rounded=not counts_harm(metric.name))
            for metric in self._row.watched
            if metric.better and (threshold := thresholds.get(metric.name))
        )
        return [*self._own_lines, *(Line(limit, tuple(self.sides)) for limit in limits)]

    @property
    def doubt(self) -> str:
        """What stands in the way of an all-clear, though no curve shows it."""
        if self._benchmarks:
            return self._gone() or self._peak_doubt()
        # A watched metric has moved, and nobody has said which way is better.
        unclear = {metric.name for metric in self._row.watched if not metric.better}
        cells = (cell for cell in self._watched_cells() if cell.metric in unclear)
        return next((f"{cell.metric}: {cell.reason or 'it may have moved'}" for cell in cells), "")

    def _gone(self) -> str:
        *earlier, last = self._present.values()
        gone = [str(one) for had in earlier for one in had if one not in last]
        label = self.sides[-1].label
        return f"cannot run {some_of(gone)} on {label}, which lacks their functions" if gone else ""

    def _peak_doubt(self) -> str:
        """Only the blocks in which both stops ran all their common benchmarks compare the peak."""
        row = peak_alone(row_of(self.entry, self.measurement.statistics.metrics))
        for before, after in _pairs(self.sides):
            blocks, options = self._paired(before, after)
            for benchmark in {*self._present[before]} & {*self._present[after]}:
                blocks = having(blocks, benchmark.metric("time"))
            if judge_row(row, blocks, options, self.steps_in_all).cells[1:]:
                ends = f"from {before.label} to {after.label}"
                return f"may have grown in {MEMORY} {ends}, which a `check` of the two would judge"
        return ""

    def _watched_cells(self) -> list[Judged]:
        """Those that a check of any step would have."""
        if self._watched is None:
            row = Row((), self._row.watched, self._row.min_change)
            self._watched = [
                cell
                for pair in (_pairs(self.sides) if row.watched else ())
                for cell in judge_row(row, *self._paired(*pair), self.steps_in_all).cells[1:]
            ]
        return self._watched

    def _paired(self, before: Side, after: Side) -> tuple[list[list[SearchRun]], Options]:
        if (before, after) not in self._blocks:
            self._blocks[before, after] = paired_blocks(self.measurement, before, after)
        return self._blocks[before, after]

    def _lines(self) -> Iterator[Line]:
        plan = self.entry.plan
        yield from (Line(limit, tuple(self.sides)) for limit in self._row.limits)
        for benchmark in self._benchmarks:
            sides = tuple(side for side in self.sides if benchmark in self._present[side])
            if len(sides) > 1:
                yield from (Line(limit, sides, benchmark) for limit in limits_of(benchmark, plan))

    def steps(self) -> Iterator[tuple[Line, Side, Side, Compared]]:
        for line in self.lines:
            yield from ((line, *pair, self.compare(line, *pair)) for pair in line.pairs)

    def compare(self, line: Line, before: Side, after: Side) -> Compared:
        blocks, options = self._paired(before, after)
        blocks = having(blocks, line.limit.metric) if line.benchmark else blocks
        known = self._compared.get(key := (line, before, after))
        if known is None or known.blocks != len(blocks):
            self._compared[key] = _compared(line.limit, blocks, options, self.steps_in_all)
        return self._compared[key]

    def open_steps(self, *, is_lost: bool) -> list[tuple[Line, Side, Side, Compared]]:
        return [
            (line, before, after, found)
            for line, before, after, found in self.steps()
            if self.measurement.blocks.works(before, after)
            and found.blocks < _blocks_wanted(line, found, is_lost=is_lost)
        ]

    def measure(self, steps: Sequence[tuple[Line, Side, Side, Compared]]) -> None:
        """Until the next look at the one with the fewest blocks."""
        began, measurement = time.monotonic(), self.measurement
        made = min(found.blocks for *_, found in steps)
        blocks = max(next_look(made), _FEWEST_BLOCKS) - made
        sides = list(dict.fromkeys(side for _, *pair, _ in steps for side in pair))
        focus = defaultdict[Benchmark, set[str]](set)
        for line, *pair, _ in steps:
            if line.benchmark:
                focus[line.benchmark].update(measurement.builds.runtimes[one].key for one in pair)
        try:
            with naming_workload(self.entry):
                run_blocks(measurement, sides, focus, blocks, 0)
        finally:
            self._blocks.clear()
            self._watched = None
        self.seconds += time.monotonic() - began


def _pairs(sides: Sequence[Side]) -> list[tuple[Side, Side]]:
    """The ends are one too, or a slide in small steps would go unseen."""
    return [*pairwise(sides), *([(sides[0], sides[-1])] if sides[2:] else [])]


def _blocks_wanted(line: Line, found: Compared, *, is_lost: bool) -> int:
    if found.judgement == "worse":
        return _FEWEST_BLOCKS
    if not is_lost:
        is_open = found.comparison.is_open or found.comparison.any_cause
        return MOST_BLOCKS if is_open else _FEWEST_BLOCKS
    may_be_better = found.judgement == "same" and found.in_thresholds <= -1
    if found.judgement != "undecided" and not may_be_better:
        return _FEWEST_BLOCKS
    return _QUICK_BLOCKS if line.benchmark and found.in_thresholds < 1 else USUAL_BLOCKS


def _compared(limit: Limit, blocks: Blocks, usual: Options, steps_in_all: int) -> Compared:
    """As for the cells of a check, only the risk of a false step is shared."""
    runs, options = for_limit(limit, blocks, usual)
    found = compare_blocks(runs, options)
    judgement = _judgement(found)
    is_step = judgement in ("worse", "better")
    if is_step and _judgement(compare_strictly(runs, options, steps_in_all)) != judgement:
        judgement = "same" if judgement == "better" else "undecided"
    return Compared(found, judgement, len(blocks))


def _judgement(found: Comparison) -> Judgement:
    if not found.runs_of_each:
        return "undecided"
    if found.any_cause:
        return "worse"
    main = found.evidence(MAIN_WITH_OUTLIERS)
    if not main.has_ends or found.dead_end:
        return "undecided"
    if main.rule.is_worse(main.gain):
        return "better"
    return "same" if main.rule.is_no_worse(main.overall) else "undecided"
