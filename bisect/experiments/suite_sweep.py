"""A sweep of a suite: a curve for each metric of each workload, with its steps up and down."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

from ..measure.budget import Budget, Step
from ..measure.measurement import open_measurement
from ..measure.plan import Plan
from ..measure.sides import Side, side_at
from ..progress import Progress
from ..store.curves import Curve, Move, Point
from ..store.result import CheckedWorkload, Cost, End, Finding, Ratio, Result
from .check.alone import AloneRuns, is_of_memory
from .check.answer import joined_notes
from .check.limits import check_shared_names
from .check.locating import limit_options
from .check.suite import Entry, Suite, naming_workload, open_suite
from .results import make_result
from .sweep import Spacing, hunt_command, stops_between, working_stops
from .swept_workload import Line, SweptWorkload

_DIAGNOSING_SECONDS = 120.0
_MOST_DIAGNOSES = 3


def sweep_suite(
    plan: Plan,
    entries: Sequence[Entry],
    first: str,
    last: str,
    spacing: Spacing,
    progress: Progress,
) -> Result:
    with open_suite(plan, entries, progress) as suite, ExitStack() as cleanup:
        shared = suite.shared
        stops = stops_between(shared, *shared.open_history().ends(first, last), spacing)
        workloads = [_opened(suite, row, stops, cleanup) for row in range(len(entries))]
        check_shared_names((one.entry, one.metric_names) for one in workloads)
        steps_in_all = max(sum(workload.size for workload in workloads), 1)
        for workload in workloads:
            workload.steps_in_all = steps_in_all
        steps = sum(len(line.sides) - 1 for workload in workloads for line in workload.lines)
        shared.progress.phase(f"measuring {steps:,} steps")
        _settle(workloads, shared.budget)
        drawing = _Drawing(suite, workloads, stops)
        shared.answer.give(drawing.result())  # An interruption must not lose the curves.
        drawing.explain()
        return shared.answer.give(drawing.result())


def _opened(suite: Suite, row: int, stops: Sequence[End], cleanup: ExitStack) -> SweptWorkload:
    entry, context, prebuilt = suite.entries[row], suite.contexts[row], suite.plan.prebuilt
    start = side_at(stops[0], "good", 0, prebuilt=prebuilt)
    end = side_at(stops[-1], "bad", len(stops) - 1, prebuilt=prebuilt)
    context.progress.phase(f"trying {entry.name}")
    with naming_workload(entry):
        context.check_versions(stops[0].revision, stops[-1].revision)
        measurement = cleanup.enter_context(open_measurement(context, [start, end]))
        inner = working_stops(context, measurement.trials, stops[1:-1])
        return SweptWorkload(
            entry, measurement, measurement.trials.built_alike([start, *inner, end])
        )


def _settle(workloads: Sequence[SweptWorkload], budget: Budget) -> None:
    def next_step() -> Step | None:
        is_lost = any(found.judgement == "worse" for w in workloads for *_, found in w.steps())
        wanted = {w: steps for w in workloads if (steps := w.open_steps(is_lost=is_lost))}
        workload = min(wanted, key=lambda one: one.seconds, default=None)
        return partial(workload.measure, wanted[workload]) if workload else None

    budget.until(next_step)


class _Drawing:
    """The result, from the runs so far."""

    def __init__(
        self, suite: Suite, workloads: Sequence[SweptWorkload], stops: Sequence[End]
    ) -> None:
        self._suite, self._workloads, self._stops = suite, workloads, stops
        self._explained: dict[tuple[SweptWorkload, Line, Side, Side], dict[str, Any]] = {}

    def explain(self) -> None:
        """The largest steady losses between neighbours: first those that stand, and of speed."""
        ranks = {
            (workload, line, before, after): (
                _stands(workload, line, before),
                not is_of_memory(line.limit.metric),
                found.loss,
            )
            for workload in self._workloads
            for line, before, after, found in workload.steps()
            if found.is_steady_loss and (before, after) in pairwise(line.sides)
        }
        alone, budget = AloneRuns(_DIAGNOSING_SECONDS), Budget(_DIAGNOSING_SECONDS)
        for loss in sorted(ranks, key=ranks.__getitem__, reverse=True):
            if budget.is_spent or len(self._explained) >= _MOST_DIAGNOSES:
                return
            if fields := _explained(*loss, alone):
                self._explained[loss] = fields

    def result(self) -> Result:
        parts = [
            make_result(
                w.measurement, w.sides[0], kind="compare", verdict="inconclusive", overall=Ratio()
            )
            for w in self._workloads
        ]
        curves = [
            self._curve(row, workload, line)
            for row, workload in enumerate(self._workloads)
            for line in workload.lines
        ]
        shared, names = self._suite.shared, [entry.name for entry in self._suite.entries]
        least = min((curve.threshold for curve in curves), default=shared.plan.min_change)
        return Result(
            kind="sweep",
            metric=parts[0].metric,
            unit=parts[0].unit,
            better=parts[0].better,
            overall=Ratio(),
            good=self._stops[0],
            bad=self._stops[-1],
            commits=len(shared.open_history().between(self._stops[0], self._stops[-1])),
            stops=[stop.label for stop in self._stops],
            curves=curves,
            workloads=[_workload(name, part) for name, part in zip(names, parts, strict=True)],
            cost=Cost(
                builds=max(part.cost.builds for part in parts),
                runs=sum(part.cost.runs for part in parts),
                seconds=max(part.cost.seconds for part in parts),
            ),
            started=parts[0].started,
            notes=joined_notes(names, [_with_skipped(part) for part in parts]),
            setup=parts[0].setup.model_copy(update={"workload": {}, "min_change": least}),
            **self._verdict(),
        )

    def _verdict(self) -> dict[str, Any]:
        steps = [found for workload in self._workloads for *_, found in workload.steps()]
        is_spent = self._suite.shared.budget.is_spent
        hint = "the same command carries on; a larger --min-change needs fewer runs" * is_spent
        if any(found.judgement == "worse" for found in steps):
            return {"verdict": "range", "regression": True, "hint": hint}
        runs = (entry for w in self._workloads for entry in w.measurement.samples.all)
        if not steps:
            reason = "No benchmark runs on two of the stops."
        elif any(entry.run.judged and not entry.is_complete for entry in runs):
            reason = "Some runs failed."
        elif unclear := [f"{w.entry.name} {doubt}" for w in self._workloads if (doubt := w.doubt)]:
            reason = f"{unclear[0]}."
        elif all(found.comparison.runs_of_each and found.comparison.is_clear for found in steps):
            return {"verdict": "no-regression"}
        else:
            why = "The budget ran out before all steps were" if is_spent else "Not all steps can be"
            reason = f"{why} settled."
        return {"verdict": "inconclusive", "reason": reason, "hint": hint}

    def _curve(self, row: int, workload: SweptWorkload, line: Line) -> Curve:
        statistics, first = workload.measurement.statistics, line.sides[0]
        known = {statistics.metrics.main.name: statistics.metrics.main, **statistics.metrics.others}
        metric = known[line.limit.metric]
        base, points = statistics.median(first, metric, ()), []
        for before, side in zip((None, *line.sides), line.sides, strict=False):
            level = statistics.ratio(first, side, metric) if before else Ratio(ratio=1.0)
            own = statistics.median(side, metric, ())
            value = base * level.ratio if base and level.ratio else own
            if value is not None:
                step = self._move(workload, line, before, side) if before else None
                points.append(Point(stop=side.label, value=value, against_first=level, step=step))
        return Curve(
            row=row,
            metric=metric.name,
            benchmark=line.benchmark.workload if line.benchmark else "",
            description=line.benchmark.description if line.benchmark else "",
            unit=metric.unit,
            better=line.limit.better,
            threshold=line.limit.threshold,
            points=points,
            overall=self._move(workload, line, first, line.sides[-1]) if line.pairs else None,
        )

    def _move(self, workload: SweptWorkload, line: Line, before: Side, after: Side) -> Move:
        found, fields = workload.compare(line, before, after), dict[str, Any]()
        if found.judgement == "worse" and (cause := found.comparison.any_cause):
            context = workload.measurement.context
            fields = {
                "trouble": found.comparison.trouble(cause) if cause.trouble else None,
                "stands": _stands(workload, line, before),
                "command": hunt_command(context, before, after, limit_options(context, line.limit)),
                **self._explained.get((workload, line, before, after), {}),
            }
        ratio = found.ratio if found.comparison.runs_of_each else Ratio()
        return Move(before=before.label, judgement=found.judgement, **ratio.model_dump(), **fields)


def _stands(workload: SweptWorkload, line: Line, before: Side) -> bool:
    found = workload.compare(line, before, line.sides[-1])
    return found.judgement == "worse" or found.in_thresholds >= 1


def _explained(
    workload: SweptWorkload, line: Line, before: Side, after: Side, alone: AloneRuns
) -> dict[str, Any]:
    measurement, limit = workload.measurement, line.limit
    findings: list[Finding] = []
    if line.benchmark:
        alone.explain(measurement.context, limit.metric, limit.threshold, before, after)
        if not (found := alone.found(measurement.context, after.label, limit.metric)):
            return {}
        return {"alone": found.ratio, "findings": found.findings}
    if measurement.probes.working:
        measurement.context.progress.phase(f"diagnosing {limit.metric} of {workload.entry.name}")
        metric = measurement.context.workload.metric(limit.metric)
        metric = metric.model_copy(update={"better": limit.better})
        findings = measurement.diagnoser.diagnose(before, after, metric).findings
    return {"findings": findings}


def _workload(name: str, part: Result) -> CheckedWorkload:
    return CheckedWorkload(
        name=name,
        workload=part.setup.workload,
        work_unit=part.setup.work_unit,
        metrics=part.metrics,
        subjects=part.subjects,
        runs=part.runs,
        probes=part.probes,
    )


def _with_skipped(part: Result) -> Result:
    skipped = [
        f"{side.label} was stepped over: {' '.join(side.failure.split())[:200]}"
        for side in part.subjects
        if side.state != "measured"
    ]
    return part.model_copy(update={"notes": [*skipped, *part.notes]})
