"""Make a side ready, run the workload on it, and write down whatever comes of that."""

import random
import shutil
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import cast

from ...builds.runtime import Runtime, Unbuildable
from ...host import locks
from ...host.engine import Engine
from ...host.errors import EnvironmentFault, Failure, OutputFlood
from ...host.folders import cache_folder
from ...probes.probe import Probe
from ...probes.readings import Readings
from ...workloads.metrics.sample import Report, Sample, WorkloadFailed, WorkloadTimedOut
from ...workloads.run.interleaving import Ended, Slot, interleave
from ...workloads.workload import Prepared, Workload
from ..progress import Progress
from ..store.journal import Journal, JournalBuild, JournalRun
from ..store.result import BuildInfo, Purpose, Run
from ..store.secrets.redaction import Redactor
from .judging import Judge, check_work
from .runtimes import Built, Supply
from .sides import Side

_LOW_DISK = 16 << 20
_SUSPICIOUS_FAILURES = 4  # Of builds, in a row. The number doubles with each false alarm.
CRASHES = (WorkloadFailed, OutputFlood)


@dataclass(frozen=True)
class Recorded:
    entry: JournalRun
    failure: Failure | None = None
    sample: Sample | None = None


class Bench:
    def __init__(
        self,
        supply: Supply,
        workload: Workload,
        engine: Engine,
        journal: Journal,
        progress: Progress,
        redactor: Redactor,
    ) -> None:
        self.runtimes: dict[Side, Runtime] = {}
        self.failures: dict[Side, Failure] = {}
        self.reference: Side | None = None  # Its first trial shows what a sound run is like.
        self.trials_since = datetime.min.replace(tzinfo=UTC)  # Earlier ones may be out of date.
        self.rebuilt: set[Side] = set()  # Their earlier samples were of other binaries.
        self._failed_builds, self._suspicious = 0, _SUSPICIOUS_FAILURES
        self._supply = supply
        self._workload = workload
        self._engine = engine
        self._journal = journal
        self._progress = progress
        self._redactor = redactor
        self._prepared: dict[str, Prepared] = {}
        self._block = max((entry.run.block for entry in journal.entries.values()), default=0)

    def next_block(self) -> int:
        self._block += 1
        return self._block

    def build(self, sides: Sequence[Side]) -> None:
        wanted = [s for s in dict.fromkeys(sides) if s not in self.runtimes | self.failures]
        building = cast(Generator[tuple[Side, Built]], self._supply.build(wanted))
        with closing(building):
            for side, built in building:
                if isinstance(built, Runtime):
                    self._accept(side, built)
                    self._failed_builds = 0
                else:
                    self.reject(side, built)
                    self._failed_builds += isinstance(built, Unbuildable)
        if self._failed_builds >= self._suspicious:
            self._suspicious *= 2
            self.check_builder()

    def check_builder(self) -> None:
        if self.reference in self.runtimes:
            self._supply.check_builder(self.reference)

    def start_afresh(self) -> None:
        """In an empty series of the journal, with the runtimes that are at hand."""
        self._journal.start_afresh()
        self.failures.clear()
        self.rebuilt.clear()
        for side, runtime in self.runtimes.items():
            self._accept(side, runtime)

    def prepare(self, side: Side) -> None:
        """Compile the workload. Raises WorkloadFailed."""
        runtime = self.runtimes[side]
        if runtime.key not in self._prepared:
            with locks.machine(alone=False, deadline=self._supply.settings.deadline):
                self._prepared[runtime.key] = self._workload.prepare(runtime, self._engine)

    def reject(self, side: Side, failure: Failure) -> None:
        """Record that this side cannot be measured."""
        self.failures[side] = failure
        self._progress.failed(side.label, failure)
        words = "\n".join(filter(None, [failure.message, failure.output, failure.hint]))
        update = {
            "state": "crashes" if side in self.runtimes else "unbuildable",
            "failure": words,
        }
        built = self._journal.attempts[side.id] if side in self.runtimes else None
        attempt = built or JournalBuild(subject=side.id, revision=side.revision)
        self._journal.record_attempt(attempt.model_copy(update=update))

    def run(
        self,
        side: Side,
        purpose: Purpose,
        block: int,
        probes: Sequence[Probe],
        *,
        judge: Judge | None = None,
        syscall: str | None = None,
    ) -> Recorded:
        """One start of the workload; with a `judge`, a judged one. The caller holds the machine.

        A crash or a timeout is recorded and returned. A fault of the machine is raised.
        """
        self._progress.run_started(side.label)
        run = _begun(side, purpose, block, judged=judge is not None)
        began = time.monotonic()
        outcome: Sample | Failure
        try:
            outcome = self._sample(side, probes, judge, Slot(), syscall)
        except Failure as failure:
            outcome = failure
        ended = Ended(outcome, time.monotonic() - began)
        return _unless_fault(self._record(side, run, ended, probes, judge))

    def run_interleaved(
        self,
        sides: Sequence[Side],
        purpose: Purpose,
        block: int,
        probes: Sequence[Probe],
        judge: Judge,
        chance: random.Random,
    ) -> list[Recorded]:
        """Like `run` for each, but they take turns."""
        self._progress.run_started(", ".join(dict.fromkeys(side.label for side in sides)))
        begun = [_begun(side, purpose, block, judged=True) for side in sides]
        ended = interleave([partial(self._sample, side, probes, judge) for side in sides], chance)
        recorded = [
            self._record(side, run, end, probes, judge)
            for side, run, end in zip(sides, begun, ended, strict=True)
        ]
        return [_unless_fault(one) for one in recorded]

    def first_trial(self, side: Side) -> Report | None:
        entries = self._journal.entries.values()
        own = (e for e in entries if e.run.subject == side.id and e.run.started > self.trials_since)
        return next((entry.report for entry in own if entry.report), None)

    def _sample(
        self,
        side: Side,
        probes: Sequence[Probe],
        judge: Judge | None,
        slot: Slot,
        syscall: str | None = None,
    ) -> Sample:
        return self._prepared[self.runtimes[side].key].run(
            probes=probes,
            vm_flags=side.vm_flags,
            env=side.env,
            parameters=side.parameters,
            syscall=syscall,
            slot=slot,
            time_limit=judge.time_limit if judge else None,
        )

    def _record(
        self, side: Side, run: Run, ended: Ended, probes: Sequence[Probe], judge: Judge | None
    ) -> Recorded:
        entry = JournalRun(
            run=run.model_copy(update={"seconds": ended.seconds}),
            probes=[probe.name for probe in probes],
        )
        try:
            if isinstance(sample := ended.outcome, Failure):
                raise sample
            metrics = judge.metrics(sample) if judge else sample.metrics
            if run.purpose == "trial" and self.reference:
                usual = self.first_trial(self.reference) or sample.report
                check_work(sample.report.errors, usual.errors)
        except Failure as failure:
            return self._record_failure(side, entry, failure, judge)
        readings = self._redactor.model(sample.readings)
        measured = {
            "metrics": metrics,
            "counters": {name: counter.value for name, counter in readings.counters.items()},
            "work": sample.work,
        }
        entry = entry.model_copy(
            update={
                "run": entry.run.model_copy(update=measured),
                "probe_failures": readings.failures,
                "report": sample.report if run.purpose == "trial" and not judge else None,
            }
        )
        self._journal.record_run(entry, readings)
        watched = f"watched by {', '.join(entry.probes)}"
        plainly = watched if run.purpose == "diagnosis" else "it works"
        self._progress.run_ended(side.label, judge.shown(entry.run) if judge else plainly)
        return Recorded(entry, sample=sample)

    def _record_failure(
        self, side: Side, entry: JournalRun, failure: Failure, judge: Judge | None
    ) -> Recorded:
        late = isinstance(failure, WorkloadTimedOut)
        self._progress.run_ended(side.label, "timed out" if late else "failed")
        self._progress.failed(side.label, failure)
        if is_own := isinstance(failure, CRASHES):
            check_disk()
        run = entry.run.model_copy(
            update={"timed_out": late, "judged": entry.run.judged and is_own}
        )
        entry = entry.model_copy(update={"run": run, "failed": not late})
        if late:
            limit = judge.time_limit if judge else self._workload.time_limit
            given_up = limit < self._workload.time_limit
            entry = entry.model_copy(update={"time_limit": limit, "given_up": given_up})
        self._journal.record_run(entry, Readings())
        return Recorded(entry, failure)

    def _accept(self, side: Side, runtime: Runtime) -> None:
        self.runtimes[side] = runtime
        earlier = self._journal.attempts.get(side.id)
        # A resumed experiment finds its own builds in the cache, but it did pay for them.
        cached = runtime.cached and (not earlier or not earlier.build or earlier.build.cached)
        build = BuildInfo(
            method=runtime.method,
            seconds=runtime.seconds,
            cached=cached,
            version=runtime.version,
            notes=list(runtime.notes),
        )
        attempt = JournalBuild(
            subject=side.id,
            revision=side.revision,
            runtime=runtime.key,
            checksum=runtime.checksum,
            build=build,
        )
        if earlier and earlier.runtime and not _is_same_runtime(earlier, attempt):
            entries = self._journal.entries.items()
            self._journal.set_aside([n for n, entry in entries if entry.run.subject == side.id])
            self.rebuilt.add(side)
        self._journal.record_attempt(attempt)


def _is_same_runtime(earlier: JournalBuild, later: JournalBuild) -> bool:
    return earlier.runtime == later.runtime and earlier.checksum in ("", later.checksum)


def _unless_fault(recorded: Recorded) -> Recorded:
    if recorded.failure and not isinstance(recorded.failure, CRASHES):
        raise recorded.failure
    return recorded


def _begun(side: Side, purpose: Purpose, block: int, *, judged: bool) -> Run:
    now = datetime.now(UTC)
    judged = judged and purpose != "trial"
    return Run(subject=side.id, purpose=purpose, block=block, started=now, seconds=0, judged=judged)


def check_disk() -> None:
    """Programs fail in many ways on a full disk, and none of them is the runtime's fault."""
    folder = cache_folder()
    if shutil.disk_usage(folder).free < _LOW_DISK:
        raise EnvironmentFault(
            f"the disk that holds {folder} is full",
            hint="make room (`otp-bisect cache prune` helps); the same command then carries on",
        )
