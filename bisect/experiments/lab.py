"""What every experiment does with sides: name them, build them, and measure them in blocks."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ...builds.installed import find_installed
from ...builds.keys import cache_key
from ...builds.runtime import Request, Runtime
from ...builds.source import read_patch
from ...host import locks
from ...host.engine import open_engine
from ...host.errors import EnvironmentFault, Failure, OutputFlood, UsageError
from ...host.leftovers import clear_leftovers
from ...host.machine import machine_fingerprint
from ...probes.findings import Observed
from ...probes.probe import Probe
from ...workloads.choose import load_workload
from ...workloads.sample import WorkloadFailed, WorkloadTimedOut
from ..history import History
from ..journal import Journal
from ..progress import Progress
from ..redaction import Redactor
from ..refs import check_name
from ..result import End, Metric, Purpose, Ratio, Run
from .bench import Bench, check_disk
from .instruments import Instruments
from .judging import Judge, ProbeLost, choose_metric
from .notebook import Notebook
from .plan import Plan
from .sides import Role, Side, dealt
from .supply import Supply

JOURNAL = "journal.sqlite"
_TRIES = 3  # Crashes in a row before a side is given up.
_CRASHES = (WorkloadFailed, OutputFlood)


@contextmanager
def open_lab(plan: Plan, progress: Progress) -> Iterator["Lab"]:
    with ExitStack() as cleanup:
        yield Lab(plan, progress, cleanup)


class Lab:
    """Name the sides first: the journal is opened, and --out taken, when work on them starts."""

    metric: Metric  # Known once a side has been tried.

    def __init__(self, plan: Plan, progress: Progress, cleanup: ExitStack) -> None:
        self.plan = plan
        self.progress = progress
        self.notes: list[str] = []
        self.sides: dict[str, Side] = {}
        self.started = datetime.now(UTC)
        self.random = random.Random(plan.seed)
        self._clock = time.monotonic()
        self._cleanup = cleanup
        self._has_waited = self._has_crashed = False
        self._required: list[Side] = []

        self.workload = cleanup.enter_context(load_workload(plan.workload))
        self.engine = open_engine(plan.engine)
        settings = replace(plan.build, needs=self.workload.needs)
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
        self._required += sides
        self.bench.build(sides)
        for side in sides:
            if side in self.bench.failures:
                raise _naming(side, self.bench.failures[side])
        self._try(sides)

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
            except _CRASHES as failure:
                with self._machine():
                    self._give_up(side, failure)
        self.journal.record_fact("seconds", self.seconds_spent)
        return [side for side in sides if self.works(side)]

    def works(self, side: Side) -> bool:
        return side not in self.bench.failures

    def runtime(self, side: Side) -> Runtime:
        return self.bench.runtimes[side]

    # Measuring

    def measure(self, sides: Sequence[Side], purpose: Purpose = "comparison") -> list[Run]:
        """One block, in shuffled order."""
        return self.run_block(self.random.sample(list(sides), len(sides)), purpose)

    def run_block(self, sides: Sequence[Side], purpose: Purpose) -> list[Run]:
        """One block, in this order. A side that keeps crashing drops out, unless it is required.

        If an interleaved run crashes, a second block follows, in which each run is alone.
        """
        working = self.build(sides)
        probes = self.instruments.for_judged_runs()
        with self._machine():
            runs = []
            if self.workload.at_once > 1:
                runs = self._interleaved_block(working, purpose, probes)
            if len(runs) < len(working):
                runs += self._plain_block(working, purpose, probes)
        return runs

    def watch(self, side: Side, probes: Sequence[Probe], syscall: str | None = None) -> None:
        """One run under probes that disturb it. If it fails, only their readings are lost."""
        if self.build([side]):
            try:
                with self._machine():
                    self.bench.run(
                        side, "diagnosis", self.bench.next_block(), probes, syscall=syscall
                    )
            except _CRASHES as failure:
                names = " and ".join(probe.name for probe in probes)
                self.note(f"{side.label} gave no readings under {names}: {failure.message}.")

    def ratio(self, reference: Side, side: Side, metric: str | None = None) -> Ratio:
        judged = metric in (None, self.metric.name)
        chosen = self.metric if judged else Metric(name=metric or "")
        return self.notebook.ratio(reference, side, chosen)

    def noise(self) -> float | None:
        return self.notebook.noise(list(self.sides.values()), self.metric)

    def note(self, text: str) -> None:
        """For the terminal and the result."""
        if text not in self.notes:
            self.notes.append(text)
            self.progress.note(text)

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
        return Bench(
            self.supply, self.workload, self.engine, self.journal, self.progress, self.redactor
        )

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
        return locks.machine(alone=True, on_wait=self._tell_of_waiting)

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
            if self.build([side]) and not self._was_tried(side):
                with self._machine():
                    try:
                        self.bench.run(side, "trial", self.bench.next_block(), probes)
                    except _CRASHES as failure:
                        if not (isinstance(failure, WorkloadTimedOut) and self._witness()):
                            self._give_up(side, failure)
        if not hasattr(self, "metric") and any(map(self.notebook.has_completed, sides)):
            self.metric = choose_metric(self.plan.workload, self.workload, self._trials(sides))

    def _trials(self, sides: Sequence[Side]) -> list[Observed]:
        return [
            Observed(self.journal.readings(number), entry.run.work, entry.run.metrics)
            for side in sides
            for number, entry in self.notebook.entries(side).items()
            if entry.run.purpose == "trial"
        ]

    def _was_tried(self, side: Side) -> bool:
        """A trial in which the metric's probe died does not show whether there is such a metric."""
        return any(
            entry.run.purpose == "trial"
            and (not entry.run.timed_out or self._witness() is not None)
            and self.instruments.metric_probe not in [lost.name for lost in entry.probe_failures]
            for entry in self.notebook.entries(side).values()
        )

    def _interleaved_block(
        self, sides: Sequence[Side], purpose: Purpose, probes: Sequence[Probe]
    ) -> list[Run]:
        block, runs = self.bench.next_block(), []
        for group in dealt(sides, self.workload.at_once):
            made = self.bench.run_interleaved(
                group, purpose, block, probes, self._judge, self.random
            )
            for side, run in zip(group, made, strict=True):
                if isinstance(run, Run):
                    runs.append(run)
                elif isinstance(run, WorkloadTimedOut):
                    runs.append(self.notebook.runs(side)[-1])
                elif isinstance(run, _CRASHES):
                    self._tell_of_crash(side, run)
                else:
                    raise run
        return runs

    def _plain_block(
        self, sides: Sequence[Side], purpose: Purpose, probes: Sequence[Probe]
    ) -> list[Run]:
        block = self.bench.next_block()
        runs = [self._judged_run(s, purpose, block, probes) for s in sides if self.works(s)]
        return [run for run in runs if run]

    def _judged_run(
        self, side: Side, purpose: Purpose, block: int, probes: Sequence[Probe]
    ) -> Run | None:
        for tries_left in reversed(range(_TRIES)):
            try:
                return self.bench.run(side, purpose, block, probes, judge=self._judge)
            except WorkloadTimedOut:
                return self.notebook.runs(side)[-1]
            except ProbeLost:
                if not tries_left:
                    raise
            except _CRASHES as failure:
                if not tries_left:
                    self._give_up(side, failure)
        return None

    @property
    def _judge(self) -> Judge:
        return Judge(self.metric, self.instruments.metric_probe)

    def _witness(self) -> Side | None:
        """The first side on which the workload is known to work."""
        order = self._required[:1] or list(self.sides.values())
        return next(filter(self.notebook.has_completed, filter(self.works, order)), None)

    def _give_up(self, side: Side, failure: Failure) -> None:
        """Hold a failure against a side only if the workload still runs elsewhere."""
        check_disk()
        if side in self._required:
            raise _naming(side, failure)
        if (witness := self._witness()) and witness != side and witness in self.bench.runtimes:
            try:
                self.bench.run(witness, "trial", self.bench.next_block(), ())
            except _CRASHES as again:
                raise EnvironmentFault(
                    f"the workload now fails on {witness.label} too: {again.message}",
                    hint="see what changed on this machine; the same command then carries on",
                    output=again.output,
                ) from again
        self.bench.reject(side, failure)
        self.progress.note(f"  {side.label}: {failure.message}")


def _naming(side: Side, failure: Failure) -> Failure:
    if side.label in failure.message:
        return failure
    return type(failure)(f"on {side.label}: {failure.message}", failure.hint, failure.output)
