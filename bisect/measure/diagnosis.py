"""Why one side is worse than another: runs under the probes that disturb, and what they show."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ...probes.findings import ProbedRun, compare_counters, explain, grown_syscall
from ...probes.probe import Probe
from ...probes.readings import merged
from ..store.result import CounterChange, Diagnosis, Metric, SideReadings
from .blocks import BlockRunner
from .budget import Budget
from .notes import Notes
from .probe_choice import Probes
from .sides import Side
from .statistics import Statistics


@dataclass(frozen=True)
class Diagnoser:
    blocks: BlockRunner
    statistics: Statistics
    probes: Probes
    budget: Budget
    notes: Notes
    work_unit: str

    def diagnose(self, good: Side, bad: Side, loss_in: Metric | None) -> Diagnosis:
        """With no metric to explain, it only lays the readings at hand side by side."""
        samples = self.statistics.samples
        if not (samples.judged(good) and samples.judged(bad)):  # Trials alone show nothing.
            return Diagnosis(good=SideReadings(subject=good.id), bad=SideReadings(subject=bad.id))
        seen = self.examine(good, bad) if loss_in else (samples.probed(good), samples.probed(bad))
        findings = []
        if loss_in and all(seen):
            findings = explain(*seen, metric=loss_in.name, work_unit=self.work_unit)
        return Diagnosis(
            good=_latest_readings(good, seen[0]),
            bad=_latest_readings(bad, seen[1]),
            counters=self._counter_changes(*seen),
            findings=findings,
        )

    def examine(self, good: Side, bad: Side) -> tuple[list[ProbedRun], list[ProbedRun]]:
        """One run of each for each probe that cannot watch a judged run. Gives all they saw."""
        probed = self.statistics.samples.probed
        for probes in self.probes.for_runs_of_their_own:
            syscall = None
            if probes[0].name == "perf" and all(seen := (probed(good), probed(bad))):
                syscall = grown_syscall(*seen)
            for side in (good, bad):
                self.probe_once(side, probes, syscall)
        return probed(good), probed(bad)

    def probe_once(self, side: Side, probes: Sequence[Probe], syscall: str | None = None) -> None:
        samples, names = self.statistics.samples, [probe.name for probe in probes]
        failures = [
            entry.probe_failures
            for entry in samples.not_crashed(side).values()
            if entry.run.purpose != "trial" and set(names) <= set(entry.probes)
        ]
        # A probe that died gets a second chance, and no third.
        if not all(failures) or len(failures) > 1 or not samples.has_completed(side):
            return
        if self.budget.is_spent:
            self.notes.add("The budget ran out before the diagnosis was complete.")
        elif failure := self.blocks.run_probed(side, probes, syscall):
            under = " and ".join(names)
            self.notes.add(f"{side.label} gave no readings under {under}: {failure.message}.")

    def counter_changes(self, good: Side, bad: Side) -> list[CounterChange]:
        return self._counter_changes(*map(self.statistics.samples.probed, (good, bad)))

    def _counter_changes(
        self, good: Sequence[ProbedRun], bad: Sequence[ProbedRun]
    ) -> list[CounterChange]:
        changes = compare_counters(good, bad, self.statistics.confidence)
        return [CounterChange(**asdict(change)) for change in changes]


def _latest_readings(side: Side, runs: Sequence[ProbedRun]) -> SideReadings:
    seen = merged(run.readings for run in runs)
    return SideReadings(
        subject=side.id, timelines=seen.timelines, stacks=seen.stacks, tables=seen.tables
    )
