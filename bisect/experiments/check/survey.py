"""The survey in a check: two cells for each benchmark, and runs of only those that are open."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Self

from ....workloads.define import survey
from ....workloads.define.survey import Benchmark
from ....workloads.run.survey import Focus
from ...measure.budget import Step
from ...measure.comparing.pairs import MOST_BLOCKS
from ...measure.measurement import Measurement
from ...measure.plan import Plan
from ...measure.running.metric_choice import MEMORY
from ...measure.sides import Side
from ...search.cells import Judged, JudgedRow, Limit, Row, judge_row, next_look
from ...search.terms import SearchRun
from ...store.result import Metric
from .inspection import some_of
from .suite import Entry, naming_workload
from .targets import SuiteSide
from .workload import Changes, WorkloadCheck, paired_blocks

_MEMORY_THRESHOLD = 0.25  # As for the memory of any workload.


class SurveyCheck(WorkloadCheck):
    def __init__(self, place: int, entry: Entry, measurement: Measurement, current: Side) -> None:
        super().__init__(place, entry, measurement, current)
        self._benchmarks = survey.group(entry.plan.workload.workload)
        self._limits = {one: limits_of(one, entry.plan) for one in self._benchmarks}
        self._of_whole_runs = peak_alone(self.row)
        each = (limit for limits in self._limits.values() for limit in limits)
        self.row = replace(self._of_whole_runs, limits=(*each, *self._of_whole_runs.limits))
        self.metrics |= {kind: Metric(name=kind, better="lower") for kind in survey.UNITS}
        self.metrics |= {
            one.metric: self.context.workload.metric(one.metric) for one in self.row.limits
        }
        self._cells: dict[Side, dict[Benchmark, tuple[int, list[Judged]]]] = {}
        """With the number of blocks that they rest on."""
        self._wanted: dict[str, dict[Benchmark, int]] = {}

    def demands(self) -> list[str]:
        limits = zip(survey.UNITS, self.row.limits, strict=False)
        return [f"each benchmark's {kind} within {one.threshold * 100:g}%" for kind, one in limits]

    def admit(self, targets: Sequence[SuiteSide], ask: Callable[[Self, str], Changes]) -> None:
        """A benchmark that only the target lacks has not been checked, so there is no go."""
        super().admit(targets, ask)
        present = runnable(self.measurement, self._benchmarks, [self.current])
        for label, side in self.sides.items():
            if lost := lacking_on(self.measurement, present, side):
                names = some_of([str(benchmark) for benchmark in lost])
                self._changes[label].gap = f"{label} lacks the functions of {names}"

    def needs_runs(self, label: str, cells: int, *, up_to: int = MOST_BLOCKS) -> bool:
        """Each benchmark counts its own blocks. `measure` then runs those that were found open."""
        row, side = self.judge(label, cells), self.sides.get(label)
        if side is None or not self.measurement.builds.works(side):
            return False
        own = self._cells.get(side, {})
        wanted = {
            benchmark: blocks
            for benchmark, (blocks, judged) in own.items()
            if JudgedRow(judged).needs_runs(blocks < up_to)
        }
        # What another target has lost is the likeliest to decide this one, and is quick to run.
        if suspects := wanted.keys() & set(self._worse(but_on=side)):
            wanted = {benchmark: wanted[benchmark] for benchmark in suspects}
        # Any benchmark may be the one that fails, or that raises the peak.
        is_open = any(cell.is_open for cell in row.cells if cell.metric in (None, MEMORY))
        if is_open and self.blocks(label) < up_to and (self._has_failed(side) or not wanted):
            wanted = dict.fromkeys(own, self.blocks(label))
        self._wanted[label] = wanted
        return bool(wanted)

    def measure(self, labels: Sequence[str], cells: int, spare: float, before_block: Step) -> None:
        began, builds = time.monotonic(), self.measurement.builds
        focus: dict[Benchmark, set[str]] = {}
        for label in labels:
            keys = {builds.runtimes[side].key for side in (self.current, self.sides[label])}
            for benchmark in self._wanted[label]:
                focus.setdefault(benchmark, set()).update(keys)
        made = min(blocks for label in labels for blocks in self._wanted[label].values())
        sides = [self.current, *(self.sides[label] for label in labels)]
        with naming_workload(self.entry):
            run_blocks(self.measurement, sides, focus, next_look(made) - made, spare)
        self.seconds += time.monotonic() - began

    def _compare(self, side: Side, cells: int) -> JudgedRow:
        blocks, options = paired_blocks(self.measurement, self.current, side)
        benchmarks = runnable(self.measurement, self._benchmarks, [self.current, side])
        known = self._cells.get(side, {})
        self._cells[side] = found = {}
        if not benchmarks:
            reason = "none of its benchmarks runs on both"
            return JudgedRow([Judged(None, "undecided", reason=reason)])
        for benchmark in benchmarks:
            own = having(blocks, benchmark.metric("time"))
            if benchmark in known and known[benchmark][0] == len(own):
                found[benchmark] = known[benchmark]
            else:
                row = Row(self._limits[benchmark])
                found[benchmark] = len(own), judge_row(row, own, options, cells).cells[1:]
        # A run that passes says nothing of the benchmarks that it left out.
        held = [one for one in found if not _is_worse(found[one][1])] or benchmarks
        rarest = min(held, key=lambda benchmark: found[benchmark][0]).metric("time")
        telling = [
            block
            for block in blocks
            if having([block], rarest) or any(run.value is None for run in block)
        ]
        whole = judge_row(self._of_whole_runs, telling, options, cells)
        each = (cell for _, judged in found.values() for cell in judged)
        return replace(whole, cells=[*whole.cells, *each])

    def _unmeasured(self, passes: Judged) -> list[Judged]:
        return [passes]

    def _worse(self, but_on: Side) -> Iterable[Benchmark]:
        for side, own in self._cells.items():
            for benchmark, (_, judged) in own.items() if side != but_on else ():
                if _is_worse(judged):
                    yield benchmark


def _is_worse(cells: Iterable[Judged]) -> bool:
    return any(cell.status == "worse" for cell in cells)


def peak_alone(row: Row) -> Row:
    """The VM's peak has what no benchmark counts, such as the memory of NIFs and allocators."""
    return Row(
        tuple(limit for limit in row.limits if limit.metric == MEMORY),
        tuple(metric for metric in row.watched if metric.name == MEMORY),
        row.min_change,
    )


def limits_of(benchmark: Benchmark, plan: Plan) -> tuple[Limit, ...]:
    """`--metric time:5%` is about the time of every benchmark."""
    named = {metric.name: metric.threshold for metric in plan.named_metrics or ()}
    usual = {"time": plan.min_change, "memory": max(plan.min_change, _MEMORY_THRESHOLD)}
    return tuple(
        Limit(benchmark.metric(kind), named.get(kind) or usual[kind], "lower", is_rounded=False)
        for kind in survey.UNITS
    )


def runnable(
    measurement: Measurement, benchmarks: Sequence[Benchmark], sides: Sequence[Side]
) -> list[Benchmark]:
    """Those that ran in the trial of each side. A note names the others."""
    found = list(benchmarks)
    for side in sides:
        if lacking := lacking_on(measurement, found, side):
            found = [one for one in found if one not in lacking]
            names = ", ".join(map(str, lacking))
            measurement.context.notes.add(
                f"Left out, as {side.label} lacks their functions: {names}."
            )
    return found


def lacking_on(
    measurement: Measurement, benchmarks: Sequence[Benchmark], side: Side
) -> list[Benchmark]:
    trial = measurement.standard.first_run(side)
    return [one for one in benchmarks if trial and one.metric("time") not in trial.run.metrics]


def having(blocks: Iterable[list[SearchRun]], metric: str) -> list[list[SearchRun]]:
    return [block for block in blocks if all(metric in run.others for run in block)]


def run_blocks(
    measurement: Measurement, sides: Sequence[Side], focus: Focus, blocks: int, spare: float
) -> None:
    """In the survey, each has another order, so that what a benchmark leaves behind is noise."""
    context, left = measurement.context, iter(range(blocks))

    def run_block(working: Sequence[Side]) -> None:
        runner, order = context.workload.survey, context.chance.sample(list(focus), len(focus))
        with runner.focused({one: focus[one] for one in order}) if runner else nullcontext():
            measurement.blocks.run_shuffled(working, "comparison")

    def next_block() -> Step | None:
        working = list(filter(measurement.builds.works, sides))
        is_due = len(working) > 1 and next(left, None) is not None
        return partial(run_block, working) if is_due else None

    context.budget.until(next_block, spare)
