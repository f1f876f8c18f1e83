"""The runs of an experiment, by side. Each is written to the journal as it is added."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ....probes.findings import ProbedRun
from ....probes.readings import Readings
from ...search.failures.signatures import Signature
from ...store.journal import Journal, JournalRun
from ...store.result import Ending, Outcomes, Purpose, Run
from ..sides import Side

_RUNS_PROBED = 20  # Of a side, the latest. Their readings are large, and more add little.
_UNRECORDED = "runs of mixtures"  # A fact of the journal.


class Samples:
    """It starts with what earlier starts left in the journal. Runs are known by their number."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.too_slow: set[str] = set()
        """The probes under which a run was stopped in this start. Their readings are not used."""
        self._runs: dict[int, JournalRun] = {}
        self._numbers: dict[str, list[int]] = defaultdict(list)
        for number, entry in journal.entries.items():
            self._keep(number, entry)

    def add(self, entry: JournalRun, readings: Readings) -> None:
        self._keep(self._journal.record_run(entry, readings), entry)

    def fact(self, name: str) -> object:
        return self._journal.facts.get(name)

    def record_fact(self, name: str, value: bool) -> None:
        self._journal.record_fact(name, value)

    def count_unrecorded(self) -> None:
        self._journal.record_fact(_UNRECORDED, self.unrecorded + 1)

    @property
    def unrecorded(self) -> int:
        """How many runs were of stand-ins and other mixtures, or were stopped under a probe."""
        return int(self._journal.facts.get(_UNRECORDED, 0))

    def set_aside(self, numbers: Iterable[int]) -> None:
        """These runs turned out to say nothing of their side, and are no longer judged."""
        changed = {}
        for number in numbers:
            run = self._runs[number].run.model_copy(update={"judged": False})
            changed[number] = self._runs[number].model_copy(update={"run": run})
        self._journal.replace_runs(changed)
        self._runs |= changed

    def clear(self) -> None:
        self._runs.clear()
        self._numbers.clear()

    @property
    def all(self) -> Collection[JournalRun]:
        return self._runs.values()

    def started(self, side: Side) -> dict[int, JournalRun]:
        """Every start of the workload."""
        return {number: self._runs[number] for number in self._numbers[side.id]}

    def not_crashed(self, side: Side) -> dict[int, JournalRun]:
        return {number: entry for number, entry in self.started(side).items() if not entry.failed}

    def judged(self, side: Side, purposes: Collection[Purpose] = ()) -> list[Run]:
        """Without the crashes."""
        runs = (entry.run for entry in self.not_crashed(side).values())
        return [run for run in runs if run.judged and (not purposes or run.purpose in purposes)]

    def first_crash(self, side: Side) -> Ending | None:
        """One that is judged, if any is."""
        failed = [entry for entry in self.started(side).values() if entry.failed]
        return min(failed, key=lambda entry: not entry.run.judged).ending if failed else None

    def outcomes(self, side: Side, signature: Signature | None) -> Outcomes:
        endings = [e.ending for e in self.started(side).values() if e.ending and e.run.judged]
        failed = [ending for ending in endings if ending.has_failed]
        others = [ending for ending in failed if not (signature and signature.matches(ending))]
        return Outcomes(
            runs=len(endings),
            failed=len(failed) - len(others),
            failed_otherwise=len(others),
            other_failure=next(iter(others), None),
        )

    def has_completed(self, side: Side) -> bool:
        return any(entry.is_complete for entry in self.started(side).values())

    def shared_blocks(
        self, reference: Side, side: Side, purposes: Collection[Purpose] = ()
    ) -> list[list[JournalRun]]:
        """The judged runs of the two, crashes too, in each block that had both."""
        blocks: dict[int, list[JournalRun]] = defaultdict(list)
        for _, entry in sorted((self.started(reference) | self.started(side)).items()):
            if entry.run.judged and (not purposes or entry.run.purpose in purposes):
                blocks[entry.run.block].append(entry)
        return [block for block in blocks.values() if len({e.run.subject for e in block}) == 2]

    def blocks_of(self, sides: Sequence[Side], purposes: Collection[Purpose]) -> int:
        """In how many blocks all of these sides gave a sample."""
        numbers = [{run.block for run in self.judged(side, purposes)} for side in sides]
        return len(set.intersection(*numbers))

    def readings(self, number: int) -> Readings:
        """They are too large to keep in memory for every run."""
        return self._journal.readings(number)

    def probed(self, side: Side) -> list[ProbedRun]:
        """Oldest first. A trial may meet cold caches, so it counts only for want of others."""
        completed = {n: entry.run for n, entry in self.started(side).items() if entry.is_complete}
        usual = [number for number, run in completed.items() if run.judged]
        usual = ([number for number in usual if self._runs[number].probes] or usual)[-_RUNS_PROBED:]
        usual = usual or [number for number, run in completed.items() if run.purpose == "trial"]
        special = [number for number, run in completed.items() if run.purpose == "diagnosis"]
        special = [n for n in special if self.too_slow.isdisjoint(self._runs[n].probes)]
        return [
            ProbedRun(
                self.readings(number),
                completed[number].work,
                completed[number].metrics if number in usual else {},
                self._runs[number].work_seconds if number in usual else None,
            )
            for number in [*usual, *special]
        ]

    def _keep(self, number: int, entry: JournalRun) -> None:
        self._runs[number] = entry
        self._numbers[entry.run.subject].append(number)
