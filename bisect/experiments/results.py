"""Make the result of an experiment from its answer and from all that it measured."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from ...host.machine import describe_machine
from ..measure.context import Context
from ..measure.measurement import Measurement
from ..measure.running.metric_choice import FAILURES, Metrics
from ..measure.sides import Side
from ..store.journal import JournalRun
from ..store.result import (
    Cost,
    Metric,
    MetricChange,
    ProbeStatus,
    Ratio,
    Result,
    Setup,
    SideResult,
)

SideFields = Mapping[str, Mapping[str, Any]]  # By the id of a side.


def give(
    measurement: Measurement, reference: Side, metric: Metric | None = None, **fields: Any
) -> Result:
    """Make it the command's answer."""
    found, context = make_result(measurement, reference, metric, **fields), measurement.context
    return context.answer.give(found, context.plan.out)


def make_result(
    measurement: Measurement,
    reference: Side,
    metric: Metric | None = None,
    *,
    sides: SideFields | None = None,
    **fields: Any,
) -> Result:
    """`fields` are those of the result that the experiment knows. `sides` has its sides'."""
    context, builds, statistics = measurement.context, measurement.builds, measurement.statistics
    main = statistics.metrics.main
    entries = [entry for entry in measurement.samples.all if entry.run.subject in builds.sides]
    if only_endings := main == FAILURES:
        failures = ({main.name: float(not entry.is_complete)} for entry in entries)
        runs = [
            e.run.model_copy(update={"metrics": m}) for e, m in zip(entries, failures, strict=True)
        ]
    else:
        runs = [entry.run for entry in entries if not entry.failed]
    metric = metric or main
    known = {main.name: main, **statistics.metrics.others, metric.name: metric}
    names = dict.fromkeys([metric.name, *(name for run in runs for name in run.metrics)])
    metrics = [known.get(name) or context.workload.metric(name) for name in names]
    subjects = _side_results(measurement, reference, [] if only_endings else metrics, sides or {})
    build_notes = [note for s in subjects if s.build for note in s.build.notes]
    shared_notes = [note for note, times in Counter(build_notes).items() if times == len(subjects)]
    searched = (s.id for s in subjects if s.role not in ("revert", "remedy"))
    common: dict[str, Any] = {
        "find": context.plan.find,
        "metric": metric.name,
        "unit": metric.unit,
        "better": metric.better,
        "metrics": metrics,
        "started": min([context.started, *(run.started for run in runs[:1])]),
        "cost": Cost(
            builds=len({builds.records[name].runtime or name for name in searched}),
            scouted=sum(scout.stand_ins for scout in fields.get("scouting", ())),
            runs=len(entries) + measurement.samples.unrecorded,
            seconds=round(measurement.seconds, 3),
        ),
        "noise": None if only_endings else statistics.noise(builds.sides.values(), metric),
        "subjects": subjects,
        "runs": runs,
        "probes": _probe_statuses(measurement.probes.statuses, entries),
        "setup": _setup(context, measurement.toolchain, subjects),
    }
    if not fields.get("culprits"):  # Only a bug report needs the user's code.
        common["setup"].workload.pop("source", None)
    clashes = measurement.executor.turn_taking.clashes
    own = [entry for entry in entries if entry not in clashes]
    trouble = (
        [] if only_endings or context.plan.workload.is_test else _trouble_notes(measurement, own)
    )
    if waits := [entry.time_limit for entry in own if entry.given_up and entry.time_limit]:
        trouble.append(
            f"A run was given up after {min(waits):.0f} s, far longer than any that completed. "
            "--time-limit sets how long to wait."
        )
    notes = [*context.notes.texts, *shared_notes, *trouble, *fields.pop("notes", [])]
    return Result(**common | fields, notes=list(dict.fromkeys(notes)))


def metric_change(metric: str, ratio: Ratio, side: str | None = None) -> MetricChange:
    return MetricChange(metric=metric, subject=side, **ratio.model_dump())


def other_metrics(
    metrics: Metrics, changed: Mapping[str | None, Mapping[str, Ratio]]
) -> dict[str, Any]:
    """The fields of a result that name them, from what moved on each side."""
    changes = [
        metric_change(name, ratio, side)
        for side, moved in changed.items()
        for name, ratio in moved.items()
    ]
    return {
        "also_worse": [one for one in changes if metrics.others[one.metric].better],
        "also_changed": [one for one in changes if not metrics.others[one.metric].better],
    }


def _side_results(
    measurement: Measurement, reference: Side, metrics: Sequence[Metric], given: SideFields
) -> list[SideResult]:
    """Each side that was tried, with its build."""
    context, builds, statistics = measurement.context, measurement.builds, measurement.statistics

    def measured(side: Side) -> dict[str, Any]:
        fields = dict(given.get(side.id, {}))
        if not metrics:
            return fields
        judged = metrics[0].name
        if side == reference:
            ratios = {metric.name: Ratio(ratio=1.0) for metric in metrics}
        else:
            ratios = {metric.name: statistics.ratio(reference, side, metric) for metric in metrics}
            ratios[judged] = fields.get("against_good", ratios[judged])
        ratios = {name: ratio for name, ratio in ratios.items() if ratio != Ratio()}
        return fields | {"metrics": ratios, "against_good": ratios.get(judged)}

    records = builds.records
    sides = [side for side in builds.sides.values() if side.id in records]
    in_git = {side.revision for side in sides if side.revision and not side.prebuilt}
    commits = context.open_history().commits(in_git) if in_git else {}
    return [
        SideResult(
            id=side.id,
            label=side.label,
            role=side.role,
            revision=side.revision,
            commit=commits.get(side.revision or ""),
            position=side.position,
            vm_flags=shlex.join(side.vm_flags),
            elixir=context.elixirs.version_on(side),
            state=records[side.id].state,
            failure=records[side.id].failure,
            build=records[side.id].build,
            **measured(side),
        )
        for side in sides
    ]


def _probe_statuses(tried: Sequence[ProbeStatus], entries: list[JournalRun]) -> list[ProbeStatus]:
    """A probe that died in a run is shown as failed, with how often."""
    statuses = {status.name: status for status in tried}
    failures = [failure for entry in entries for failure in entry.probe_failures]
    times = Counter(failure.name for failure in failures)
    watched = Counter(name for entry in entries for name in entry.probes)
    for failure in failures:
        reason = f"in {times[failure.name]} of {watched[failure.name]} runs: {failure.reason}"
        statuses[failure.name] = failure.model_copy(update={"reason": reason})
    return list(statuses.values())


def _trouble_notes(measurement: Measurement, entries: list[JournalRun]) -> list[str]:
    builds, notes = measurement.builds, []
    for name, times in Counter(entry.run.subject for entry in entries if entry.failed).items():
        side = builds.sides[name]
        if side.role != "candidate" and builds.records[name].state == "measured":
            first = measurement.samples.first_crash(side)
            example = f" One of them: {first.message}." if first else ""
            notes.append(
                f"Runs that failed on {side.label}, and are not among its samples: {times}."
                + example
            )
    if late := [entry for entry in entries if entry.run.timed_out and entry.run.judged]:
        notes.append(
            f"Runs that timed out: {len(late)}. Each counts as worse than any that completed, so a "
            "ratio that rests on them gives the direction of a change and not its size."
        )
    return notes


def _setup(context: Context, toolchain: dict[str, str], subjects: list[SideResult]) -> Setup:
    elixirs = ", ".join(dict.fromkeys(side.elixir for side in subjects if side.elixir))
    source = context.runtimes.source
    return Setup(
        command=context.plan.command,
        tool_version=version("otp-bisect"),
        repository=source.location if source else None,
        engine=context.engine.name,
        machine=describe_machine(),
        toolchain=toolchain,
        workload=context.workload.describe() | ({"elixir": elixirs} if elixirs else {}),
        work_unit=context.workload.work_unit,
        confidence=context.plan.confidence,
        min_change=context.plan.min_change,
    )
