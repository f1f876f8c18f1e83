"""The parts of a result that every kind of experiment has."""

import shlex
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from ...host.machine import describe_machine
from ..measure.context import Lab
from ..measure.sides import Side
from ..store.journal import JournalRun
from ..store.result import Cost, Metric, ProbeStatus, Ratio, Result, Setup, SideResult, save_result
from .hunt.recovery import tested_ratio

RESULT = "result.json"


def conclude(
    lab: Lab,
    reference: Side,
    *,
    levels: Mapping[str, Ratio] | None = None,
    judged: Mapping[str, Mapping[str, Any]] | None = None,
    **fields: Any,
) -> Result:
    """Complete `fields` to a result without secrets, and save it.

    `levels` are ratios over the reference by subject, where better ones are known than the blocks
    that a subject shared with it give. `judged` has further fields of subjects.
    """
    entries = [entry for entry in lab.journal.entries.values() if entry.run.subject in lab.sides]
    runs = [entry.run for entry in entries if not entry.failed]
    names = dict.fromkeys([lab.metric.name, *(name for run in runs for name in run.metrics)])
    known = {lab.metrics.main.name: lab.metrics.main, **lab.metrics.others}
    metrics = [known.get(name) or lab.workload.metric(name) for name in names]
    subjects = [
        subject.model_copy(update=(judged or {}).get(subject.id))
        for subject in _subjects(lab, reference, metrics, levels or {})
    ]
    searched = [s.id for s in subjects if s.role not in ("revert", "remedy")]
    build_notes = [note for s in subjects if s.build for note in s.build.notes]
    shared_notes = [note for note, times in Counter(build_notes).items() if times == len(subjects)]
    common: dict[str, Any] = {
        "metric": lab.metric.name,
        "unit": lab.metric.unit,
        "better": lab.metric.better,
        "metrics": metrics,
        "started": min([lab.started, *(run.started for run in runs[:1])]),
        "cost": Cost(
            builds=len({lab.journal.attempts[name].runtime or name for name in searched}),
            runs=len(entries),
            seconds=round(lab.seconds_spent, 3),
        ),
        "noise": lab.noise(),
        "subjects": subjects,
        "runs": runs,
        "probes": _probes(lab, entries),
        "setup": _setup(lab),
    }
    notes = [*lab.notes, *shared_notes, *_crash_notes(lab, entries), *fields.pop("notes", [])]
    result = lab.redactor.model(Result(**common | fields, notes=list(dict.fromkeys(notes))))
    lab.journal.record_fact("seconds", lab.seconds_spent)
    save_result(result, lab.plan.out / RESULT)
    return result


def _subjects(
    lab: Lab, reference: Side, metrics: list[Metric], levels: Mapping[str, Ratio]
) -> list[SideResult]:
    sides = [side for side in lab.sides.values() if side.id in lab.journal.attempts]
    in_git = [side.revision for side in sides if side.revision and not side.prebuilt]
    commits = lab.history.commits(set(in_git)) if in_git else {}
    subjects = []
    for side in sides:
        attempt = lab.journal.attempts[side.id]
        if side == reference:
            ratios = {metric.name: Ratio(ratio=1.0) for metric in metrics}
        else:
            ratios = {metric.name: lab.ratio(reference, side, metric.name) for metric in metrics}
            ratios[lab.metric.name] = levels.get(side.id, ratios[lab.metric.name])
        if side.role in ("remedy", "revert"):
            ratios[lab.metric.name] = tested_ratio(lab, reference, side)
        ratios = {name: ratio for name, ratio in ratios.items() if ratio != Ratio()}
        subjects.append(
            SideResult(
                id=side.id,
                label=side.label,
                role=side.role,
                revision=side.revision,
                commit=commits.get(side.revision or ""),
                position=side.position,
                vm_flags=shlex.join(side.vm_flags),
                state=attempt.state,
                failure=attempt.failure,
                build=attempt.build,
                against_good=ratios.get(lab.metric.name),
                metrics=ratios,
            )
        )
    return subjects


def _probes(lab: Lab, entries: list[JournalRun]) -> list[ProbeStatus]:
    """A probe that died in a run is shown as failed, with how often."""
    statuses = {status.name: status for status in lab.instruments.statuses}
    failures = [failure for entry in entries for failure in entry.probe_failures]
    times = Counter(failure.name for failure in failures)
    watched = Counter(name for entry in entries for name in entry.probes)
    for failure in failures:
        reason = f"in {times[failure.name]} of {watched[failure.name]} runs: {failure.reason}"
        statuses[failure.name] = failure.model_copy(update={"reason": reason})
    return list(statuses.values())


def _crash_notes(lab: Lab, entries: list[JournalRun]) -> list[str]:
    failed = Counter(entry.run.subject for entry in entries if entry.failed)
    notes = [
        f"Runs that failed on {lab.sides[subject].label}, and are not among its samples: {times}."
        + (
            f" One of them: {one.message}."
            if (one := lab.first_crashes.get(lab.sides[subject]))
            else ""
        )
        for subject, times in failed.items()
        if lab.sides[subject].role != "candidate"
        and lab.journal.attempts[subject].state == "measured"
    ]
    late = [entry for entry in entries if entry.run.timed_out and entry.run.judged]
    if late:
        notes.append(
            f"Runs that timed out: {len(late)}. Each counts as worse than any that completed, so a "
            "ratio that rests on them gives the direction of a change and not its size."
        )
    if waits := [entry.time_limit for entry in late if entry.given_up and entry.time_limit]:
        notes.append(
            f"A run was given up after {min(waits):.0f} s, far longer than any that completed. "
            "--time-limit sets how long to wait."
        )
    return notes


def _setup(lab: Lab) -> Setup:
    return Setup(
        command=lab.plan.command,
        tool_version=version("otp-bisect"),
        repository=lab.supply.source.location if lab.supply.source else None,
        engine=lab.engine.name,
        machine=describe_machine(),
        toolchain=lab.toolchain,
        workload=lab.workload.describe(),
        work_unit=lab.workload.work_unit,
        confidence=lab.plan.confidence,
        min_change=lab.plan.min_change,
    )
