"""Measure a loss of the survey again with its benchmark alone, where probes can explain it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from ....builds.cache.keys import cache_key
from ....host.errors import Failure
from ....workloads.define import survey
from ...measure.context import Context, open_context
from ...measure.measurement import open_measurement
from ...measure.sides import Side
from ...store.result import Finding, Ratio

_FOLDER = "alone"  # In the survey's, with a journal for each loss.
_MOST_LOSSES = 3
_LEAST_SECONDS = 30.0  # A diagnosis that is cut short names no cause.
_MOST_MEASURING = 20.0


@dataclass(frozen=True)
class Alone:
    ratio: Ratio
    findings: list[Finding]


class AloneRuns:
    """For the first few losses that it is asked about, within so many seconds for all."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._found: dict[tuple[Path, str, str], Alone | None] = {}
        """By the workload's folder, the label of the side that is worse, and the metric."""

    def found(self, context: Context, label: str, metric: str) -> Alone | None:
        return self._found.get((context.plan.out, label, metric))

    def explain(
        self, context: Context, metric: str, threshold: float, before: Side, after: Side
    ) -> None:
        seconds = min(self._seconds, context.budget.seconds_left)
        key = context.plan.out, after.label, metric
        # The losses of one area often have one cause.
        areas = [(side, survey.split_metric(name)[0].area) for _, side, name in [key, *self._found]]
        is_enough = len(self._found) >= _MOST_LOSSES or self._seconds < _LEAST_SECONDS
        if areas[0] in areas[1:] or is_enough:
            return
        if seconds < _LEAST_SECONDS:
            self._found[key] = None
            context.notes.add(f"The budget left no time to diagnose {metric} on {after.label}.")
            return
        context.progress.phase(f"diagnosing {metric} on {after.label}")
        began = time.monotonic()
        try:
            self._found[key] = _alone(context, metric, threshold, before, after, seconds)
        except Failure as failure:
            self._found[key] = None
            context.notes.add(f"{metric} was not measured alone: {failure.message}.")
        self._seconds -= time.monotonic() - began


def is_of_memory(metric: str | None) -> bool:
    """Probes say less about what a call allocates than about its time, so such losses wait."""
    return bool(survey.of_metric(metric)) and survey.split_metric(metric or "")[1] == "memory"


def _alone(
    context: Context, metric: str, threshold: float, before: Side, after: Side, seconds: float
) -> Alone:
    benchmark, kind = survey.split_metric(metric)
    plan = replace(
        context.plan,
        out=context.plan.out / _FOLDER / f"{metric.replace('/', '-')}-{cache_key(after.label)[:6]}",
        workload=replace(context.plan.workload, workload=benchmark.workload, metric=kind),
        named_metrics=None,
        min_change=threshold,
        budget=seconds,
    )
    passed = [values for side in (before, after) for values in (side.env, side.parameters)]
    with (
        open_context(plan, context.progress, *passed) as own,
        open_measurement(replace(own, runtimes=context.runtimes), [before, after]) as measurement,
    ):
        spare = max(own.budget.seconds_left - _MOST_MEASURING, 0)
        measurement.pairs.settle([(before, after)], spare)
        pair = measurement.pairs.compare(before, after)
        is_steady = pair.cause and not pair.is_sporadic and pair.metric.name == kind
        ratio = pair.comparison.overall(pair.cause if is_steady else None)
        if not (is_steady and measurement.probes.working):
            return Alone(ratio, [])
        return Alone(ratio, measurement.diagnoser.diagnose(before, after, pair.metric).findings)
