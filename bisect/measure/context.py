"""What every experiment does with sides: name them, build them, and measure them in blocks."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ...builds.cache.keys import cache_key
from ...builds.repository.source import read_patch
from ...builds.runtime import Request, Runtime
from ...builds.sources.installed import find_installed
from ...host import locks
from ...host.engine import open_engine
from ...host.errors import EnvironmentFault, Failure, UsageError
from ...host.leftovers import clear_leftovers
from ...host.machine import machine_fingerprint
from ...probes.probe import Probe
from ...workloads.define.loading import load_workload
from ...workloads.metrics.sample import Sample, WorkloadFailed, WorkloadTimedOut
from ..history.git import History
from ..history.refs import check_name
from ..progress import Progress
from ..search.comparison import BAD, GOOD, Comparison, compare_blocks
from ..search.terms import Options, SearchRun
from ..store.journal import Journal, JournalRun
from ..store.log import LoggedProgress
from ..store.result import End, Metric, Purpose, Ratio
from ..store.secrets.redaction import Redactor
from . import resuming, retries
from .judging import Judge, ProbeLost, check_reference
from .metric_choice import Metrics, Trial, choose_metrics
from .plan import Plan
from .probe_choice import Instruments
from .recorder import CRASHES, Bench, Recorded, check_disk
from .runtimes import Supply
from .sides import Role, Side, dealt
from .statistics import Notebook

JOURNAL = "journal.sqlite"
_PROBE_TRIES = 3


@contextmanager
def open_lab(plan: Plan, progress: Progress) -> Iterator["Lab"]:
    with ExitStack() as cleanup:
        yield (lab := Lab(plan, progress, cleanup))
        lab.finish()


class Lab:
    """Name the sides first: the journal is opened, and --out taken, when work on them starts."""

    # These are known once a side has been tried.
    metrics: Metrics
    metric: Metric  # What the result is about: the main one, unless only another got worse.

    def __init__(self, plan: Plan, progress: Progress, cleanup: ExitStack) -> None:
        self.plan = plan
        self.progress = progress = LoggedProgress(progress)
        self.notes: list[str] = []
        self.sides: dict[str, Side] = {}
        self.started = datetime.now(UTC)
        self.random = random.Random(plan.seed)
        self._clock = time.monotonic()
        self._cleanup = cleanup
        self._has_waited = self._has_crashed = False
        self.first_crashes: dict[Side, Failure] = {}
        self.is_unfinished = False  # Whether the same command should carry on.
        self._required: list[Side] = []

        self.workload = cleanup.enter_context(load_workload(plan.workload))
        self.engine = open_engine(plan.engine)
        if self.workload.definition.service:
            self.engine.check_host_network()
        self._hunt_id = resuming.HuntId(plan.out, plan.series)
        self._deadline = self._clock + plan.budget
        settings = replace(
            plan.build,
            needs=self.workload.needs,
            hunt_id=self._hunt_id.value,
            deadline=self._deadline,
        )
        self.supply = Supply(plan, settings, self.engine, progress)
        self.instruments = Instruments(
            plan, settings, self.engine, progress, all_disturb=self.workload.probes_disturb
        )

    @property
    def history(self) -> History:
        return self.supply.history

    @property
    def seconds_left(self) -> float:
        return self.plan.budget - (time.monotonic() - self._clock)

    def out_of_time(self) -> bool:
        return self.seconds_left <= 0

    @property
    def seconds_spent(self) -> float:
        """By this start and the earlier ones."""
        return self._spent_before + time.monotonic() - self._clock

    # Naming sides

    def add(self, side: Side) -> Side:
        self.sides[side.id] = side
        return side

    def at(self, end: End, role: Role = "candidate", position: int | None = None) -> Side:
        request = Request(end.revision)
        return self.add(Side(end.revision, end.label, request, self.plan.prebuilt, role, position))

    def side(
        self,
        name: str,
        *,
        label: str | None = None,
        vm_flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        parameters: Mapping[str, str] | None = None,
        patches: Sequence[Path] = (),
    ) -> Side:
        """`name` is a revision, `conda:VERSION`, `kerl:NAME`, `asdf:VERSION` or a path."""
        check_name(name)
        origin: Request | Runtime
        prebuilt = name.startswith("conda:")
        if prebuilt:
            origin = Request(self.supply.releases.resolve(name))
        elif installed := find_installed(name, self.supply.settings, self.engine):
            origin = installed
        else:
            origin = Request(self.history.resolve(name).revision, tuple(patches))
            prebuilt = self.plan.prebuilt
        if patches and (prebuilt or isinstance(origin, Runtime)):
            raise UsageError(f"{name} is built already, so it cannot be patched", "name a commit")
        start = (tuple(vm_flags), dict(env or {}), dict(parameters or {}))
        parts = [origin.revision if isinstance(origin, Request) else origin.key]
        if patches or any(start):
            parts.append(cache_key(start, [read_patch(path).hex() for path in patches])[:8])
        return self.add(
            Side("+".join(parts), label or name, origin, prebuilt, "side", None, *start)
        )

    # Getting them ready

    def check_versions(self, ends: Sequence[End]) -> None:
        """Refuse, before any build, an OTP that the workload's rebar3 or Elixir cannot use."""
        versions = [self.history.version(end.revision) for end in ends]
        self.workload.check_versions([version for version in versions if version])

    def require(self, sides: Sequence[Side]) -> None:
        """Build and try them, or raise. The first must complete the workload."""
        is_first = not self._required
        self._required += sides
        self.bench.reference = self._required[0]
        self.bench.build(sides)
        for side in sides:
            if side in self.bench.failures:
                raise _naming(side, self.bench.failures[side])
        if is_first and self.bench.rebuilt:
            self._start_afresh("the journal's samples are of other builds")
        self._try(sides)
        if is_first and self.workload.reads_unseen_files and not self._journal_holds(sides):
            self._start_afresh("fresh runs do not agree with the journal's")
            self._try(sides)
        self._hunt_id.keep()
        first, *others = (self.bench.first_trial(side) for side in sides)
        try:
            for other in filter(None, others):
                check_reference(first.errors if first else None, other.errors)
        except WorkloadFailed as failure:
            raise _naming(sides[0], failure) from failure
        if first and first.errors and len(sides) > 1:
            self.note(f"On {sides[0].label} too, {first.errors.message}; that counts as usual.")

    def built_alike(self, sides: Sequence[Side]) -> list[Side]:
        """The same, but if one needed OTP's documented build, none is left a fast build."""
        slow = [side for side in sides if self.runtime(side).method == "documented"]
        twins = {}
        for side in sides if slow else ():
            if self.runtime(side).method == "fast" and isinstance(side.origin, Request):
                request = replace(side.origin, documented=True)
                twins[side] = replace(side, id=f"{side.id}+documented", origin=request)
        if twins:
            self.note(f"{slow[0].label} needed OTP's documented build, so all are built that way.")
            self.sides = {(one := twins.get(s, s)).id: one for s in self.sides.values()}
            required = [twins.get(side, side) for side in self._required]
            self._required = []
            self.require(required)
            self.admit([twin for twin in twins.values() if twin not in required])
        return list(filter(self.works, (twins.get(side, side) for side in sides)))

    def admit(self, sides: Sequence[Side]) -> list[Side]:
        """Build and try them, and give those that work."""
        self._try(self.build(sides))
        return [side for side in sides if self.works(side)]

    def build(self, sides: Sequence[Side]) -> list[Side]:
        """Build them and compile the workload, and give those that got that far."""
        self.bench.build(sides)
        for side in filter(self.works, sides):
            try:
                self.bench.prepare(side)
            except CRASHES as failure:
                with self._machine():
                    self._give_up(side, failure)
        self.journal.record_fact("seconds", self.seconds_spent)
        return [side for side in sides if self.works(side)]

    def works(self, side: Side) -> bool:
        return side not in self.bench.failures

    def runtime(self, side: Side) -> Runtime:
        return self.bench.runtimes[side]

    # Measuring

    def measure(self, sides: Sequence[Side], purpose: Purpose = "comparison") -> list[JournalRun]:
        """One block, in shuffled order."""
        return self.run_block(self.random.sample(list(sides), len(sides)), purpose)

    def run_block(self, sides: Sequence[Side], purpose: Purpose) -> list[JournalRun]:
        """One block, in this order. A side that keeps crashing drops out, unless it is required.

        If an interleaved run crashes, a second block follows, in which each run is alone.
        """
        working = self.build(sides)
        probes = self.instruments.for_judged_runs()
        with self._machine():
            entries = []
            if self.workload.at_once > 1:
                entries = self._interleaved_block(working, purpose, probes)
            if not entries or any(entry.failed for entry in entries):
                entries += self._plain_block(working, purpose, probes)
        return entries

    def watch(self, side: Side, probes: Sequence[Probe], syscall: str | None = None) -> None:
        """One run under probes that disturb it. If it fails, only their readings are lost."""
        if self.build([side]):
            with self._machine():
                block = self.bench.next_block()
                failure = self.bench.run(side, "diagnosis", block, probes, syscall=syscall).failure
            if failure:
                names = " and ".join(probe.name for probe in probes)
                self.note(f"{side.label} gave no readings under {names}: {failure.message}.")

    def ratio(self, reference: Side, side: Side, metric: str | None = None) -> Ratio:
        judged = metric in (None, self.metric.name)
        chosen = self.metric if judged else Metric(name=metric or "")
        return self.notebook.ratio(reference, side, chosen)

    def search_options(self) -> Options:
        return Options(
            better=self.metrics.main.better or "higher",
            is_rounded=not self.metrics.is_count,
            watched=self.metrics.watched,
            min_change=self.plan.min_change,
            confidence=self.plan.confidence,
        )

    def observation(self, entry: JournalRun, revision: str) -> SearchRun:
        run = entry.run
        value = run.metrics[self.metrics.main.name] if entry.is_complete else None
        return SearchRun(revision, value, run.seconds, entry.failed, run.metrics)

    def compared(
        self, before: Side, after: Side, blocks: Sequence[Sequence[JournalRun]]
    ) -> Comparison:
        names = {before.id: GOOD, after.id: BAD}
        runs = [[self.observation(e, names[e.run.subject]) for e in block] for block in blocks]
        runtimes = {self.journal.attempts[side.id].runtime for side in (before, after)}
        return compare_blocks(runs, replace(self.search_options(), same_binary=len(runtimes) == 1))

    def turn_to(self, name: str | None) -> None:
        """Make the result about this watched metric, or about the main one."""
        self.metric = self.metrics.others[name] if name else self.metrics.main

    def noise(self) -> float | None:
        return self.notebook.noise(list(self.sides.values()), self.metric)

    def note(self, text: str) -> None:
        """For the terminal and the result."""
        if text not in self.notes:
            self.notes.append(text)
            self.progress.note(text)

    def fail(self, text: str) -> None:
        """Of a step that the answer can do without."""
        self.is_unfinished = True
        if text not in self.notes:
            self.notes.append(text)
            self.progress.warn(text)

    def finish(self) -> None:
        if not (self.is_unfinished or self.out_of_time()) and self._required:
            self.journal.record_fact(resuming.FINISHED, True)
            self._hunt_id.drop()

    # Opened when first used

    @cached_property
    def toolchain(self) -> dict[str, str]:
        return self.supply.describe(list(self.sides.values()))

    @cached_property
    def redactor(self) -> Redactor:
        given = [part for side in self.sides.values() for part in (side.env, side.parameters)]
        commands = [self.plan.repo, self.plan.command, self.plan.build.build_command or ""]
        return Redactor.for_workload(self.workload.definition, *given, commands=commands)

    @cached_property
    def journal(self) -> Journal:
        self._take_out_folder()
        clear_leftovers(self.engine)
        settings = self.supply.settings
        conditions = {
            "workload": self.workload.fingerprint,
            "metric": self.plan.workload.metric,
            "build": [self.toolchain, settings.base_image, settings.toolchain_image],
            "engine": self.engine.name,
            "probes": [self.plan.probes and sorted(self.plan.probes), self.plan.probe_access],
            "machine": machine_fingerprint(),
            "series": self.plan.series,
        }
        journal = Journal(self.plan.out / JOURNAL, conditions, self.redactor)
        self._cleanup.callback(journal.close)
        self.progress.open(self.plan.out, self.redactor.text)
        if stale := resuming.why_stale(journal, self.workload):
            journal.start_afresh()
            self.progress.note(f"Measuring afresh: {stale}.")
        self._spent_before: float = journal.facts.get("seconds", 0.0)
        if journal.entries:
            self.progress.note(f"Resuming, with the {len(journal.entries):,} runs in the journal.")
        elif changed := [name for name in journal.changed_conditions if name != "series"]:
            self.note(f"Measuring afresh: the journal's samples differ in {' and '.join(changed)}.")
        return journal

    @cached_property
    def notebook(self) -> Notebook:
        return Notebook(self.journal, self.plan.confidence)

    @cached_property
    def bench(self) -> Bench:
        bench = Bench(
            self.supply, self.workload, self.engine, self.journal, self.progress, self.redactor
        )
        if self.workload.reads_unseen_files:
            bench.trials_since = self.started
        return bench

    def _start_afresh(self, reason: str) -> None:
        self.progress.note(f"Measuring afresh: {reason}.")
        self.bench.start_afresh()
        self._spent_before = 0.0

    def _journal_holds(self, sides: Sequence[Side]) -> bool:
        """Whether fresh runs of these sides agree with those of earlier starts, if any."""
        if not any(entry.run.judged for entry in self.journal.entries.values()):
            return True
        first, *others = sides
        old = {side: self.notebook.shared_blocks(first, side) for side in others}
        if not any(old.values()):
            return False
        self.progress.note("Checking with fresh runs that the command measures what it did.")
        for side, blocks in old.items():
            if not resuming.has_metric(blocks, self.metrics.main.name):
                return False
            then, fresh = self.compared(first, side, blocks), list[Sequence[JournalRun]]()
            while blocks and not resuming.has_enough_runs(then, self.compared(first, side, fresh)):
                if self.out_of_time():
                    raise Failure(
                        "the budget ran out before the journal was checked against fresh runs",
                        hint="raise --budget; the journal is as it was",
                    )
                fresh.append(self.measure([first, side], "trial"))
            if blocks and not resuming.agree(then, self.compared(first, side, fresh)):
                return False
        return True

    def _take_out_folder(self) -> None:
        out = self.plan.out
        try:
            out.mkdir(parents=True, exist_ok=True)
            held = locks.try_lock(out / ".lock")
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise UsageError(f"cannot use {out} as --out: {error.strerror}") from error
        if held is None:
            raise UsageError(f"another otp-bisect is using {out}", hint="choose another --out")
        self._cleanup.enter_context(held)

    def _machine(self) -> AbstractContextManager[None]:
        return locks.machine(alone=True, on_wait=self._tell_of_waiting, deadline=self._deadline)

    def _tell_of_waiting(self) -> None:
        if not self._has_waited:
            self._has_waited = True
            self.progress.note("Waiting for another otp-bisect to finish a build or a measurement.")

    def _tell_of_crash(self, side: Side, failure: Failure) -> None:
        if not self._has_crashed:
            self._has_crashed = True
            what = f"an interleaved run of {side.label} failed: {failure.message}"
            self.progress.warn(
                "\n  ".join([what, *failure.output.splitlines()]),
                "such blocks are made again, one run at a time; if copies of the workload get in "
                "each other's way, pass --no-interleave",
            )

    def _try(self, sides: Sequence[Side]) -> None:
        """Run the workload once on each, which shows its mistakes at once, and its metrics."""
        probes = self.instruments.for_judged_runs()
        for side in sides:
            while self.build([side]) and not self._was_tried(side):
                with self._machine():
                    trial = self.bench.run(side, "trial", self.bench.next_block(), probes)
                    # With no sign yet that the workload can work, a failure is its own mistake.
                    if trial.failure and (not self._witness() or self._is_hopeless(side)):
                        self._give_up(side, trial.failure)
                if trial.sample and side == self._required[0]:
                    self._tell_what_was_read(side, trial.sample)
                if not trial.entry.failed:
                    break
            # As soon as one has worked, so that a question about the metric comes early.
            if self.bench.first_trial(side) and side in self._required:
                tried = self._trials(self._required)
                self.metrics = choose_metrics(self.plan.workload, self.workload, tried)
                self.turn_to(None)

    def _tell_what_was_read(self, side: Side, sample: Sample) -> None:
        by_source: dict[str, list[str]] = {}
        for name, source in sample.sources.items():
            by_source.setdefault(source, []).append(f"{name} = {sample.metrics[name]:.10g}")
        for source, values in by_source.items():
            self.progress.note(f"  On {side.label}, read {', '.join(values)} from {source}")
        if not by_source and not self.plan.workload.metric:
            self.progress.note(f"  On {side.label}, no metric was printed, so the time is judged.")

    def _trials(self, sides: Sequence[Side]) -> list[Trial]:
        return [
            Trial(entry.run.metrics, entry.report, self.journal.readings(number))
            for side in sides
            for number, entry in self.notebook.entries(side).items()
            if entry.report and entry.run.started > self.bench.trials_since
        ]

    def _was_tried(self, side: Side) -> bool:
        """A trial in which the metric's probe died does not show whether there is such a metric."""
        return any(
            entry.run.purpose == "trial"
            and entry.run.started > self.bench.trials_since
            and (entry.report or (entry.run.timed_out and self._witness() not in (None, side)))
            and self.instruments.metric_probe not in [lost.name for lost in entry.probe_failures]
            for entry in self.notebook.entries(side).values()
        )

    def _interleaved_block(
        self, sides: Sequence[Side], purpose: Purpose, probes: Sequence[Probe]
    ) -> list[JournalRun]:
        block, entries = self.bench.next_block(), []
        for group in dealt(sides, self.workload.at_once):
            judge = self._judge()
            made = self.bench.run_interleaved(group, purpose, block, probes, judge, self.random)
            for side, recorded in zip(group, made, strict=True):
                entries.append(recorded.entry)
                if recorded.failure and recorded.entry.failed:
                    self._tell_of_crash(side, recorded.failure)
        return entries

    def _plain_block(
        self, sides: Sequence[Side], purpose: Purpose, probes: Sequence[Probe]
    ) -> list[JournalRun]:
        """A crash is a sample like any other. Only a side that has never worked is tried again."""
        block, entries = self.bench.next_block(), []
        for side in sides:
            while self.works(side):
                recorded = self._judged_run(side, purpose, block, probes)
                entries.append(recorded.entry)
                if not (recorded.failure and recorded.entry.failed):
                    break
                self.first_crashes.setdefault(side, recorded.failure)
                if self._is_hopeless(side):
                    self._give_up(side, recorded.failure)
                if self.notebook.entries(side):
                    break
        return entries

    def _judged_run(
        self, side: Side, purpose: Purpose, block: int, probes: Sequence[Probe]
    ) -> Recorded:
        for _ in range(_PROBE_TRIES - 1):
            with suppress(ProbeLost):
                return self.bench.run(side, purpose, block, probes, judge=self._judge())
        return self.bench.run(side, purpose, block, probes, judge=self._judge())

    def _judge(self) -> Judge:
        limit = self.workload.time_limit
        if not self.workload.has_own_time_limit:
            limit = retries.seconds_to_wait(self.journal.entries.values(), limit)
        usual = self.bench.first_trial(self._required[0])
        errors = usual.errors if usual else None
        return Judge(self.metrics.main, self.instruments.metric_probe, errors, limit)

    def _witness(self) -> Side | None:
        """The first side on which the workload is known to work."""
        order = self._required[:1] or list(self.sides.values())
        return next((s for s in order if self.works(s) and self.bench.first_trial(s)), None)

    def _history_of(self, side: Side) -> list[JournalRun]:
        """Without the crashes of earlier starts that were not judged, which may have passed."""
        entries = self.notebook.started(side).values()
        return [e for e in entries if not e.failed or e.run.judged or e.run.started > self.started]

    def _is_hopeless(self, side: Side) -> bool:
        return retries.is_hopeless(self._history_of(side), map(self._history_of, self._required))

    def _give_up(self, side: Side, failure: Failure) -> None:
        """Hold a failure against a side only if the workload still runs elsewhere."""
        check_disk()
        if (witness := self._witness()) and witness in self.bench.runtimes:
            self._check_that_it_works(witness)
        if side in self._required:
            streak = retries.crashes_in_a_row(self._history_of(side))
            self._set_aside_latest_crashes([side])
            often = f" ({streak} runs in a row)" if streak > 1 else ""
            raise _naming(
                side, type(failure)(failure.message + often, failure.hint, failure.output)
            )
        self.bench.reject(side, failure)
        self.progress.note(f"  {side.label}: {failure.message}")

    def _check_that_it_works(self, witness: Side) -> None:
        for _ in range(retries.tries([self._history_of(witness)])):
            if not (
                failure := self.bench.run(witness, "trial", self.bench.next_block(), ()).failure
            ):
                return
            if isinstance(failure, WorkloadTimedOut):
                break
        self._set_aside_latest_crashes(list(self.sides.values()))
        assert failure
        raise EnvironmentFault(
            f"the workload now fails on {witness.label} too: {failure.message}",
            hint="see what changed on this machine; the same command then carries on",
            output=failure.output,
        )

    def _set_aside_latest_crashes(self, sides: Sequence[Side]) -> None:
        """So that they are held against nobody once the cause has been mended."""
        for side in sides:
            started = self.notebook.started(side)
            streak = retries.crashes_in_a_row(list(started.values()))
            self.journal.set_aside(list(started)[len(started) - streak :])


def _naming(side: Side, failure: Failure) -> Failure:
    if side.label in failure.message:
        return failure
    return type(failure)(f"on {side.label}: {failure.message}", failure.hint, failure.output)
