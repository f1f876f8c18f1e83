"""Why one side is worse than another: runs under the probes that disturb, and what they show."""

from collections.abc import Sequence
from dataclasses import asdict

from ...probes.findings import ProbedRun, compare_counters, explain, grown_syscall
from ...probes.probe import Probe
from ...probes.readings import merged
from ..store.result import CounterChange, Diagnosis, SideReadings
from .context import Lab
from .sides import Side


def diagnose(lab: Lab, good: Side, bad: Side, *, in_depth: bool = True) -> Diagnosis:
    """Unless `in_depth`, it only lays the readings at hand side by side, and explains nothing."""
    if not (lab.notebook.runs(good) and lab.notebook.runs(bad)):  # Trials alone show nothing.
        return Diagnosis(good=SideReadings(subject=good.id), bad=SideReadings(subject=bad.id))
    if in_depth:
        examine(lab, good, bad)
    seen = lab.notebook.observed(good), lab.notebook.observed(bad)
    findings = []
    if in_depth and all(seen):
        findings = explain(*seen, metric=lab.metric.name, work_unit=lab.workload.work_unit)
    return Diagnosis(
        good=_evidence(good, seen[0]),
        bad=_evidence(bad, seen[1]),
        counters=counter_changes(lab, *seen),
        findings=findings,
    )


def examine(lab: Lab, good: Side, bad: Side) -> None:
    """One run of each side for each probe that cannot watch a judged run."""
    for probes in lab.instruments.for_runs_of_their_own():
        syscall = None
        if probes[0].name == "perf":
            seen = lab.notebook.observed(good), lab.notebook.observed(bad)
            syscall = grown_syscall(*seen) if all(seen) else None
        for side in (good, bad):
            watch_once(lab, side, probes, syscall)


def watch_once(lab: Lab, side: Side, probes: Sequence[Probe], syscall: str | None = None) -> None:
    names = {probe.name for probe in probes}
    failures = [
        entry.probe_failures
        for entry in lab.notebook.entries(side).values()
        if entry.run.purpose != "trial" and names <= set(entry.probes)
    ]
    # A probe that died gets a second chance, and no third.
    if not all(failures) or len(failures) > 1 or not lab.notebook.has_completed(side):
        return
    if lab.out_of_time():
        lab.note("The budget ran out before the diagnosis was complete.")
    else:
        lab.watch(side, probes, syscall)


def counter_changes(
    lab: Lab, good: Sequence[ProbedRun], bad: Sequence[ProbedRun]
) -> list[CounterChange]:
    changes = compare_counters(good, bad, lab.plan.confidence)
    return [CounterChange(**asdict(change)) for change in changes]


def _evidence(side: Side, runs: Sequence[ProbedRun]) -> SideReadings:
    """The latest of each kind."""
    seen = merged(run.readings for run in runs)
    return SideReadings(
        subject=side.id, timelines=seen.timelines, stacks=seen.stacks, tables=seen.tables
    )
