"""One workload of a check: its runs on each target, and what they show."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ....builds.runtime import Runtime
from ....host.errors import BudgetSpent
from ....workloads.paired import WRITE
from ...measure.budget import Step
from ...measure.comparing.changes import compare_answers
from ...measure.comparing.pairs import MOST_BLOCKS
from ...measure.measurement import Measurement
from ...measure.sides import Side
from ...search.cells import Judged, JudgedRow, judge_row, next_blocks
from ...search.comparison import BAD, GOOD
from ...search.figures import Ending, RunCounts, Trouble
from ...search.terms import Options, SearchRun
from ...store.checklist import Item
from ...store.journal import JournalRun
from .acceptance import workload_item
from .leak_cell import LeakCell
from .limits import known_metrics, row_of
from .suite import Entry, naming_workload
from .targets import SuiteSide
from .tests import FEWEST_RUNS, SuiteJudge, has_passed_enough


@dataclass
class Changes:
    """What a target's compiler and the search for calls have found."""

    items: list[Item] = field(default_factory=list)
    gap: str = ""  # Why that may not be all. Then there is no go.
    is_unfetched: bool = False  # So a failure says nothing of the user's code.


class WorkloadCheck:
    """Targets are known by their labels, since a side may be replaced by another build of it."""

    def __init__(self, place: int, entry: Entry, measurement: Measurement, current: Side) -> None:
        self.entry, self.context, self.measurement = entry, measurement.context, measurement
        self.place, self.current, self.pairing = place, current, entry.plan.workload.pairing
        self.row = row_of(entry, measurement.statistics.metrics)
        self.metrics = known_metrics(measurement.statistics.metrics)
        for limit in self.row.limits:
            metric = self.metrics[limit.metric]
            self.metrics[limit.metric] = metric.model_copy(update={"better": limit.better})
        self.leaks = LeakCell(measurement, place)
        if not measurement.leaks.why_unchecked:
            self.metrics[measurement.leaks.metric.name] = measurement.leaks.metric
        self.sides: dict[str, Side] = {}
        self.changed_answers: dict[str, Item] = {}
        self.seconds = 0.0  # Spent on its blocks, in this start.
        self._samples = measurement.samples
        self._judged: dict[Side, tuple[int, JudgedRow]] = {}
        self._changes = defaultdict[str, Changes](Changes)
        is_suite = entry.plan.workload.is_test and measurement.standard.baseline
        self.suite = SuiteJudge(measurement) if is_suite else None
        """Where a framework tells of each test."""

    def demands(self) -> list[str]:
        return [f"{one.metric} within {one.threshold * 100:g}%" for one in self.row.limits]

    def admit(self, targets: Sequence[SuiteSide], ask: Callable[[Self, str], Changes]) -> None:
        """Build them, try the workload on each, and `ask` what each needs changed."""
        new = [target.sides[self.place] for target in targets if target.label not in self.sides]
        self.sides |= {target.label: target for target in new}
        works = self.measurement.builds.works
        with naming_workload(self.entry):
            try:
                self._try(new)
                for label in (side.label for side in new if self.runtime(side.label)):
                    self._changes[label] = ask(self, label)
                    self._compare_answers(label)
            except BudgetSpent as spent:
                self.context.notes.add(f"{spent.message[0].upper()}{spent.message[1:]}.")
                for side in filter(works, new):  # Their earlier runs have not been checked.
                    del self.sides[side.label]

    def _compare_answers(self, label: str) -> None:
        side, name = self.sides[label], self.entry.name
        if self.suite or self.pairing or not self.measurement.builds.works(side):
            return
        if (change := compare_answers(self.measurement, self.current, side)) and change.found:
            item = workload_item(name, change.found, self.context.plan.accepted)
            self.changed_answers[label] = item
            self._changes[label].items.append(item)

    def _try(self, new: Sequence[Side]) -> None:
        if not new:
            return
        trials, works = self.measurement.trials, self.measurement.builds.works
        (trials.prepare if self.suite else trials.admit)(new)
        self.current, *others = trials.built_alike(
            [self.current, *filter(works, self.sides.values())]
        )
        self.sides |= {side.label: side for side in others}
        for side in (self.sides[target.label] for target in new):
            if works(side) and self._is_stale(side):
                self._samples.set_aside(self._samples.started(side))

    def runtime(self, label: str) -> Runtime | None:
        side = self.current if label == self.current.label else self.sides[label]
        return self.measurement.builds.runtimes.get(side)

    def failure(self, label: str) -> Ending | None:
        """Why it cannot be measured, or else how its first failed run ended."""
        side, measurement = self.sides[label], self.measurement
        if not (failure := measurement.builds.failures.get(side)):
            return self._samples.first_crash(side)
        ending = measurement.executor.ending_of(failure)
        return (
            ending if self.runtime(label) else ending.model_copy(update={"output": failure.output})
        )

    def items(self, label: str) -> list[Item]:
        return self._changes[label].items

    def fails_to_write(self, label: str) -> bool:
        endings = (entry.ending for entry in self._runs(self.sides[label]))
        return any(ending and ending.message.startswith(WRITE) for ending in endings)

    def decides(self, label: str) -> bool:
        """False for a rollback in which only the reading has failed."""
        if not (self.pairing and self.pairing.is_rollback and label in self.sides):
            return True
        return not self._has_failed(self.sides[label]) or self.fails_to_write(label)

    def obstacles(self, label: str) -> set[str]:
        if not self.decides(label):
            return set()
        found = {item.summary for item in self.items(label) if item.blocks}
        waiting = (item for item in self.items(label) if item.awaits_acceptance)
        found.update(item.answer.acceptance for item in waiting if item.answer)
        if self._changes[label].gap:
            found.add(self._changes[label].gap.replace(label, ""))
        side = self.sides.get(label)
        is_broken = side and self.runtime(label) and not self.measurement.builds.works(side)
        if is_broken and (ending := self.failure(label)):
            found.update(ending.symptoms)
        for one in self.suite.suspects(self.current, side) if self.suite and side else ():
            if one.status == "worse" and one.is_steady and one.problems[0].case:
                found.add(" ".join(one.problems[0].key))
        return found

    def tests(self, label: str) -> int | None:
        """How many ran, where their framework told."""
        runs = self.suite.runs(self.sides[label]) if self.suite else []
        first = self.measurement.standard.first_run(self.sides[label])
        tests = runs[0].tests if runs else first.report.tests if first and first.report else None
        return None if tests is None else sum(case.outcome != "skipped" for case in tests)

    def judge(self, label: str, cells: int) -> JudgedRow:
        changes = self._changes[label]
        if changes.is_unfetched:
            return JudgedRow(self._unmeasured(Judged(None, "undecided", reason=changes.gap)))
        row = self._judge_runs(label, cells)
        passes, *rest = row.cells
        if changes.gap and passes.status == "within":
            passes = replace(passes, status="undecided", reason=changes.gap)
        if self.pairing and passes.status == "within":
            failing = [s.label for s in (self.current, self.sides[label]) if self._has_failed(s)]
            if failing:
                reason = f"some runs failed on {' and '.join(failing)}, and none may"
                passes = replace(passes, status="undecided", reason=reason)
        return replace(row, cells=[passes, *rest, *self.leaks.cells(self.sides.get(label))])

    def _judge_runs(self, label: str, cells: int) -> JudgedRow:
        side, builds = self.sides.get(label), self.measurement.builds
        if side is None or side not in builds.runtimes:
            return JudgedRow(self._unmeasured(Judged(None, "undecided")))
        if not builds.works(side):
            return JudgedRow(self._unmeasured(self._failed(side)))
        if self.suite:
            return JudgedRow([self.suite.judge(self.current, side)])
        if self._only_passed(side):
            return JudgedRow([self._passed(side)])
        runs = len(self._samples.started(side))
        if self._judged.get(side, (None,))[0] != runs:
            self._judged[side] = runs, self._compare(side, cells)
        return self._judged[side][1]

    def blocks(self, label: str) -> int:
        return len(self._judged_runs(self.sides[label])) if label in self.sides else 0

    def needs_runs(self, label: str, cells: int, *, up_to: int = MOST_BLOCKS) -> bool:
        """Undecided cells get no more than `up_to` blocks."""
        if up_to and self.leaks.is_due(self.sides.get(label)):
            return True
        if 0 < up_to < MOST_BLOCKS and self._is_only_flaky(label):
            up_to = FEWEST_RUNS  # The target is lost already.
        return self.judge(label, cells).needs_runs(self.blocks(label) < up_to)

    def measure(self, labels: Sequence[str], cells: int, spare: float, before_block: Step) -> None:
        """Until the next look at the one with the fewest blocks, or `spare` seconds remain."""
        sides, began = [self.sides[label] for label in labels], time.monotonic()
        if self.suite:
            self._run_suite(self.suite, min(sides, key=lambda side: self.blocks(side.label)))
            self.seconds += time.monotonic() - began
            return
        with naming_workload(self.entry):
            if self.leaks.look(self.current, sides):
                return
        # While a test passes, the current runtime has nothing to add.
        alone = all(map(self._only_passed, sides))
        repeats = iter([1] if alone else self._next_blocks(labels, cells))

        def next_block() -> list[Side]:
            before_block()
            working = list(filter(self.measurement.builds.works, sides)) * next(repeats, 0)
            return working if alone or not working else [self.current, *working]

        with naming_workload(self.entry):
            self.measurement.blocks.until(next_block, "comparison", spare)
        self.seconds += time.monotonic() - began

    def _next_blocks(self, labels: Sequence[str], cells: int) -> list[int]:
        room = (self.measurement.executor.turn_taking.at_once() - 1) // len(labels)
        rows = [self.judge(label, cells) for label in labels]
        return next_blocks(min(map(self.blocks, labels)), rows, room)

    def _run_suite(self, suite: SuiteJudge, side: Side) -> None:
        """No side is given up for failing, since each test is judged on its own."""
        trials = self.measurement.trials
        trials.expects_failures = True
        try:
            with naming_workload(self.entry):
                suite.measure(self.current, side)
        finally:
            trials.expects_failures = False

    def _is_only_flaky(self, label: str) -> bool:
        side = self.sides.get(label)
        suspects = self.suite.suspects(self.current, side) if self.suite and side else []
        return bool(suspects) and not any(one.is_steady for one in suspects)

    def _is_stale(self, side: Side) -> bool:
        """A test that passes runs alone, and so leaves no pairs to check by: it is run again."""
        if self.suite:
            return True
        if self.entry.plan.workload.is_test:
            return self.context.workload.reads_unseen_files and bool(self._judged_runs(side))
        return not self.measurement.journal_holds(self.current, [side])

    def _runs(self, side: Side) -> list[JournalRun]:
        """Without those of earlier starts that do not count."""
        runs = self._samples.started(side).values()
        return [e for e in runs if e.run.judged or e.run.started > self.context.started]

    def _compare(self, side: Side, cells: int) -> JudgedRow:
        return judge_row(self.row, *paired_blocks(self.measurement, self.current, side), cells)

    def _judged_runs(self, side: Side) -> list[JournalRun]:
        return [entry for entry in self._samples.started(side).values() if entry.run.judged]

    def _has_failed(self, side: Side) -> bool:
        return not all(entry.is_complete for entry in self._runs(side))

    def _only_passed(self, side: Side) -> bool:
        return self.entry.plan.workload.is_test and not self._has_failed(side)

    def _passed(self, side: Side) -> Judged:
        trouble = Trouble(good=self._counts(self.current), bad=self._counts(side))
        if has_passed_enough([entry.run.seconds for entry in self._judged_runs(side)]):
            return Judged(None, "within", trouble=trouble)
        return Judged(None, "undecided", trouble=trouble, is_open=True)

    def _failed(self, side: Side) -> Judged:
        """The workload does not compile, or failed too often in a row while the control ran."""
        trouble = Trouble(good=self._counts(self.current), bad=self._counts(side), worse="crashed")
        return Judged(None, "worse", trouble=trouble, is_sporadic=True)

    def _counts(self, side: Side) -> RunCounts:
        runs = self._runs(side)
        return RunCounts(
            runs=len(runs),
            crashed=sum(entry.failed for entry in runs),
            timed_out=sum(entry.run.timed_out for entry in runs),
        )

    def _unmeasured(self, passes: Judged) -> list[Judged]:
        rest = (Judged(limit.metric, "undecided", limit.threshold) for limit in self.row.limits)
        return [passes, *rest]


def paired_blocks(
    measurement: Measurement, before: Side, after: Side
) -> tuple[list[list[SearchRun]], Options]:
    """With the options by which to compare them."""
    statistics, runtimes = measurement.statistics, measurement.builds.runtimes
    names = {before.id: GOOD, after.id: BAD}
    blocks = [
        [statistics.search_run(entry, names[entry.run.subject]) for entry in block]
        for block in measurement.samples.shared_blocks(before, after)
    ]
    same_binary = runtimes[before].key == runtimes[after].key
    return blocks, replace(statistics.search_options, same_binary=same_binary)
