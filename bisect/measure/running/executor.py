"""Start the workload on a side, and write down how that ends. The caller holds the machine."""

import math
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from statistics import median

from ....host import locks
from ....host.errors import BudgetSpent, EnvironmentFault, Failure, OutputFlood
from ....host.escapes import without_escapes
from ....host.folders import cache_folder
from ....host.numbers import number
from ....probes.probe import Probe
from ....probes.readings import Readings
from ....workloads.answers.reading import ASKED, RunAnswer
from ....workloads.answers.stalling import stalling
from ....workloads.metrics.patterns import FAILED_REPEATS
from ....workloads.metrics.sample import Sample, WorkloadFailed, WorkloadTimedOut
from ....workloads.run.interleaving import Ended, Slot, interleave
from ....workloads.run.suite_commands import ONLY
from ....workloads.workload import Prepared
from ...search.failures.symptoms import excerpt, symptoms
from ...store.journal import JournalRun
from ...store.result import Ending, Purpose, Run
from ..answers import Answers
from ..building.builds import Builds
from ..context import Context
from ..sides import Side
from .metric_choice import ProbeLost
from .samples import Samples
from .standard import Standard
from .turn_taking import TurnTaking

CRASHES = (WorkloadFailed, OutputFlood)
_LOW_DISK = 16 << 20
_OUTPUT_READ = 400_000  # Characters, from the end.
_GRACE = 10.0  # Seconds that a run may go on for once the budget is spent.
# Without a time limit of the workload's own, since locating a hang takes dozens of them.
_LEAST_WAIT, _TIMES_THE_SLOWEST = 30.0, 20
_LEAST_WAIT_FOR_A_MIXTURE = 15.0
# For a run under probes: time for them to start and report, and for their usual overhead.
_PROBES_OWN_SECONDS, _TIMES_UNWATCHED = 20.0, 5
_NO_MIX = "skipped: this mix of two versions does not run"


@dataclass(frozen=True)
class Recorded:
    entry: JournalRun
    failure: Failure | None = None
    sample: Sample | None = None


@dataclass(frozen=True)
class Start:
    """How the workload is started."""

    side: Side
    purpose: Purpose
    probes: Sequence[Probe] = ()
    is_checked: bool = True  # For its metrics. A first trial has none yet.
    syscall: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)  # Beside that of the side.
    probe_deadline: float = math.inf  # By `time.monotonic`.


class Executor:
    """A crash or a timeout is recorded and returned. A fault of the machine is raised."""

    def __init__(
        self, context: Context, builds: Builds, samples: Samples, standard: Standard
    ) -> None:
        self._context, self._builds, self._samples = context, builds, samples
        self._standard, self._progress = standard, context.progress
        self._block = max((entry.run.block for entry in samples.all), default=0)
        self._has_waited = False
        self.answers = Answers()
        self.turn_taking = TurnTaking(context, samples)

    def machine(self) -> AbstractContextManager[None]:
        """To itself. It waits for that no longer than the budget."""
        deadline = self._context.budget.deadline
        return locks.machine(alone=True, on_wait=self._tell_of_waiting, deadline=deadline)

    def next_block(self) -> int:
        self._block += 1
        return self._block

    def run(self, starts: Sequence[Start], block: int) -> list[Recorded]:
        """Several are up together, and take turns."""
        self._progress.run_started(", ".join(dict.fromkeys(one.side.label for one in starts)))
        starts = [replace(one, env=self.answers.asking(one.side)) for one in starts]
        begun = [_begun(start, block) for start in starts]
        limit = self._time_limit if starts[0].is_checked else self._context.workload.time_limit
        jobs = [partial(self._sample, s, self._builds.prepare(s.side), limit) for s in starts]
        ended = self._carry_out(jobs, is_trial=starts[0].purpose == "trial")
        recorded = [self._record(*each, limit) for each in zip(starts, begun, ended, strict=True)]
        return _raising_faults(recorded)

    def watch(self, start: Start) -> Recorded | None:
        """None if its probes made it too slow. That is their fault, so the run is only counted."""
        side, names = start.side, [probe.name for probe in start.probes]
        runs = (entry.run for entry in self._samples.started(side).values() if entry.is_complete)
        most = self._context.workload.time_limit
        usual = median([run.seconds for run in runs if run.purpose != "diagnosis"] or [most])
        slowed = min(_TIMES_UNWATCHED * usual, most)
        limit, prepared = _PROBES_OWN_SECONDS + slowed, self._builds.prepare(side)
        self._progress.run_started(side.label)
        start = replace(start, probe_deadline=time.monotonic() + limit)
        begun = _begun(start, self.next_block())
        (ended,) = self._carry_out([partial(self._sample, start, prepared, limit)])
        if ended.seconds < limit or _is_whole(ended.outcome):
            return _raising_faults([self._record(start, begun, ended, limit)])[0]
        self._samples.count_unrecorded()
        self._samples.too_slow.update(names)
        self._progress.run_ended(side.label, f"too slow under {', '.join(names)}")
        self._context.notes.add(
            f"The workload is too slow under {' and '.join(names)}, so no finding comes from "
            f"{'those probes' if names[1:] else 'that probe'}: a run that usually takes "
            f"{number(usual, digits=2)} s was stopped after {ended.seconds:.0f} s. "
            "That counts against no runtime."
        )
        return None

    def did_not_compile(self, start: Start, block: int, ended: Ended) -> Recorded:
        """Where failures are looked for, compiling the workload is part of a run."""
        return self._record(start, _begun(start, block), ended, None)

    def run_mixture(
        self, label: str, start: Start, prepared: Prepared, metric: str, if_failed: str = _NO_MIX
    ) -> float | None:
        """Of a side with other code mixed in. It is only counted, and None if it does not work."""
        self._progress.run_started(label)
        limit = min(self._time_limit, max(self._time_limit / 4, _LEAST_WAIT_FOR_A_MIXTURE))
        self._samples.count_unrecorded()
        try:
            sample = self._sample(start, prepared, limit, Slot())
            self._standard.check_work(sample)
            value = self._standard.checked_metrics(sample, start.side).get(metric)
        except (*CRASHES, ProbeLost) as failure:
            self._progress.failed(label, failure)
            self._progress.run_ended(label, if_failed)
            return None
        self._progress.run_ended(label, self._shown(metric, value or 0))
        return value if value is None or value >= 0 else None

    def answer_of(self, side: Side, *, is_stalled: bool = False) -> RunAnswer | None:
        """From a run that is only counted. It takes the machine, and raises if the run fails."""
        prepared, outcome = self._builds.prepare(side), "failed"
        with self.machine(), stalling() if is_stalled else nullcontext({ASKED: "1"}) as env:
            self._progress.run_started(side.label)
            self._samples.count_unrecorded()
            start = Start(side, "diagnosis", env=env)
            try:
                sample = self._sample(start, prepared, self._time_limit, Slot())
                outcome = "answered"
            finally:
                self._progress.run_ended(side.label, outcome)
        return sample.answer

    def ending_of(self, failure: Failure, output: str = "", *, compiled: bool = True) -> Ending:
        whole = failure.whole_output if isinstance(failure, WorkloadFailed) else ""
        late = isinstance(failure, WorkloadTimedOut)
        ending = Ending(
            stage="compile" if not compiled else "timeout" if late else "run",
            message=self._context.redactor.text(failure.message),
        )
        ending = self._with_output(ending, whole or failure.output or output)
        if isinstance(failure, WorkloadFailed) and failure.symptoms:
            found = tuple(map(self._context.redactor.text, failure.symptoms))
            return ending.model_copy(update={"symptoms": found})
        return ending

    def _carry_out(
        self, jobs: Sequence[Callable[[Slot], Sample]], *, is_trial: bool = False
    ) -> list[Ended]:
        if len(jobs) > 1:
            ended = interleave(jobs, self._context.chance, on_one_core=self.turn_taking.on_one_core)
        else:
            began = time.monotonic()
            outcome: Sample | Failure
            try:
                outcome = jobs[0](Slot(is_trial=is_trial and self._context.workload.at_once > 1))
            except Failure as failure:
                outcome = failure
            ended = [Ended(outcome, time.monotonic() - began)]
        for end in ended:
            if isinstance(end.outcome, BudgetSpent):
                raise end.outcome
        return ended

    def _sample(self, start: Start, prepared: Prepared, limit: float, slot: Slot) -> Sample:
        side, left = start.side, self._context.budget.seconds_left + _GRACE
        if start.purpose == "trial" and not self._samples.started(side):
            left = max(left, _GRACE)  # So that a mistake shows, however long the builds took.
        focus = self._standard.focus
        try:
            if left > 0:
                return prepared.run(
                    probes=start.probes,
                    vm_flags=side.vm_flags,
                    env={**side.env, **start.env, **({ONLY: focus.arguments} if focus else {})},
                    parameters=side.parameters,
                    syscall=start.syscall,
                    slot=slot,
                    time_limit=min(limit, left),
                    probe_deadline=start.probe_deadline,
                )
        except WorkloadTimedOut:
            if limit <= left:
                raise
        self._progress.run_ended(side.label, "stopped by the budget")
        raise BudgetSpent(
            f"the budget ran out during a run on {side.label}",
            hint="see that the workload ends by itself, or raise --budget",
        )

    def _record(self, start: Start, run: Run, ended: Ended, limit: float | None) -> Recorded:
        """Without a `limit`, the workload was never started."""
        side, standard, sample = start.side, self._standard, ended.outcome
        entry = JournalRun(
            run=run.model_copy(update={"seconds": ended.seconds}),
            probes=[probe.name for probe in start.probes],
        )
        try:
            if start.purpose != "diagnosis":
                sample = standard.judged(sample, side, run.block, ended.seconds)
            elif isinstance(sample, Failure):
                raise sample
            metrics = standard.checked_metrics(sample, side) if start.is_checked else sample.metrics
            if start.env:
                self.answers.take(side, sample.answer)
        except Failure as failure:
            output = sample.output if isinstance(sample, Sample) else ""
            return self._record_failure(side, entry, failure, output, limit)
        readings, passed = sample.readings, Ending(stage="passed")
        measured = {
            "metrics": metrics,
            "counters": {name: counter.value for name, counter in readings.counters.items()},
            "work": sample.work,
        }
        is_trial = start.purpose == "trial" and not start.is_checked
        is_first = not standard.metrics and not standard.first_run(side)
        entry = entry.model_copy(
            update={
                "run": entry.run.model_copy(update=measured),
                "work_seconds": sample.seconds,
                "answer": sample.answer.checksum if sample.answer else "",
                "probe_failures": readings.failures,
                "report": sample.report if is_first or is_trial else None,
                # What passing runs print too is no part of a failure.
                "ending": passed if standard.metrics else self._with_output(passed, sample.output),
            }
        )
        self._samples.add(entry, readings)
        if start.purpose == "diagnosis":
            outcome = f"watched by {', '.join(entry.probes)}"
        elif start.is_checked and standard.metrics:
            outcome = self._shown(name := standard.metrics.main.name, metrics[name])
        else:
            outcome = "passed" if start.is_checked else "it works"
        self._progress.run_ended(side.label, outcome)
        return Recorded(entry, sample=sample)

    def _record_failure(
        self, side: Side, entry: JournalRun, failure: Failure, output: str, limit: float | None
    ) -> Recorded:
        if is_own := isinstance(failure, CRASHES):
            check_disk()
        ending = self.ending_of(failure, output, compiled=limit is not None)
        late = ending.stage == "timeout"
        run = {"timed_out": late, "judged": entry.run.judged and is_own}
        entry = entry.model_copy(
            update={
                "run": entry.run.model_copy(update=run),
                "failed": not late,
                "ending": ending,
                "time_limit": limit if late else None,
                "given_up": late and (limit or 0) < self._context.workload.time_limit,
            }
        )
        self._samples.add(entry, Readings())
        self._progress.failed(side.label, failure)
        self._progress.run_ended(side.label, "timed out" if late else "failed")
        return Recorded(entry, failure)

    def _with_output(self, ending: Ending, output: str) -> Ending:
        # Secrets go first, since a symptom may hold one in a form that the redactor would miss.
        text = self._context.redactor.text(without_escapes(output[-_OUTPUT_READ:]))
        found = tuple(symptoms(text, self._otp_modules)) if text else ()
        return ending.model_copy(update={"output": excerpt(text), "symptoms": found})

    def _shown(self, metric: str, value: float) -> str:
        main = self._standard.metrics and self._standard.metrics.main
        unit = (
            main if main and main.name == metric else self._context.workload.metric(metric)
        ).unit
        return f"{number(value)} {unit or f'({metric})'}"

    @property
    def _time_limit(self) -> float:
        workload = self._context.workload
        completed = [entry.run.seconds for entry in self._samples.all if entry.is_complete]
        if workload.has_own_time_limit or not completed:
            return workload.time_limit
        return min(max(_TIMES_THE_SLOWEST * max(completed), _LEAST_WAIT), workload.time_limit)

    @cached_property
    def _otp_modules(self) -> set[str]:
        ends = list(self._builds.runtimes.values())[:2]
        return {path.stem for runtime in ends for path in runtime.prefix.rglob("*.beam")}

    def _tell_of_waiting(self) -> None:
        if not self._has_waited:
            self._has_waited = True
            self._progress.note(
                "Waiting for another otp-bisect to finish a build or a measurement."
            )


def _raising_faults(recorded: list[Recorded]) -> list[Recorded]:
    for one in recorded:
        if one.failure and not isinstance(one.failure, CRASHES):
            raise one.failure
    return recorded


def _is_whole(outcome: Sample | Failure) -> bool:
    """A run still gives a sample if time ran out in a later call, or in a probe's report."""
    if isinstance(outcome, Failure):
        return False
    return not (outcome.readings.failures or FAILED_REPEATS in outcome.metrics)


def _begun(start: Start, block: int) -> Run:
    return Run(
        subject=start.side.id,
        purpose=start.purpose,
        block=block,
        started=datetime.now(UTC),
        seconds=0,
        judged=start.is_checked and start.purpose != "trial",
        load=os.getloadavg()[0],
    )


def check_disk() -> None:
    """Programs fail in many ways on a full disk, and none of them is the runtime's fault."""
    folder = cache_folder()
    if shutil.disk_usage(folder).free < _LOW_DISK:
        raise EnvironmentFault(
            f"the disk that holds {folder} is full",
            hint="make room (`otp-bisect cache prune` helps); the same command then carries on",
        )
