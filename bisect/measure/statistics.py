"""What has been measured so far, and what follows from it. Runs nothing."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence

from ...probes.findings import ProbedRun
from ..search.statistics.ratios import ratio
from ..store.journal import Journal, JournalRun
from ..store.result import Metric, Purpose, Ratio, Run
from .sides import Side

_RUNS_OBSERVED = 20  # Of a side, the latest. Their readings are large, and more add little.


class Notebook:
    def __init__(self, journal: Journal, confidence: float) -> None:
        self.journal = journal
        self._confidence = confidence
        self._numbers: dict[str, list[int]] = defaultdict(list)
        self._entries, self._indexed = journal.entries, 0

    def started(self, side: Side) -> dict[int, JournalRun]:
        """Every start of the workload, by its number in the journal."""
        entries = self.journal.entries
        if entries is not self._entries:  # The journal has started afresh.
            self._entries, self._indexed = entries, 0
            self._numbers.clear()
        if self._indexed < len(entries):
            for number in list(entries)[self._indexed :]:
                self._numbers[entries[number].run.subject].append(number)
            self._indexed = len(entries)
        return {number: entries[number] for number in self._numbers[side.id]}

    def entries(self, side: Side) -> dict[int, JournalRun]:
        """Crashed runs are left out."""
        return {number: entry for number, entry in self.started(side).items() if not entry.failed}

    def shared_blocks(
        self, reference: Side, side: Side, purposes: Collection[Purpose] = ()
    ) -> list[list[JournalRun]]:
        """The judged runs of the two, crashes too, in each block that had both."""
        blocks: dict[int, list[JournalRun]] = defaultdict(list)
        for _, entry in sorted((self.started(reference) | self.started(side)).items()):
            if entry.run.judged and (not purposes or entry.run.purpose in purposes):
                blocks[entry.run.block].append(entry)
        return [block for block in blocks.values() if len({e.run.subject for e in block}) == 2]

    def runs(self, side: Side, purposes: Collection[Purpose] = ()) -> list[Run]:
        """The judged ones."""
        runs = (entry.run for entry in self.entries(side).values())
        return [run for run in runs if run.judged and (not purposes or run.purpose in purposes)]

    def has_completed(self, side: Side) -> bool:
        return any(entry.is_complete for entry in self.started(side).values())

    def blocks_of(self, sides: Sequence[Side], purposes: Collection[Purpose]) -> int:
        """How many blocks had all of these sides."""
        numbers = [{run.block for run in self.runs(side, purposes)} for side in sides]
        return len(set.intersection(*numbers))

    def observed(self, side: Side) -> list[ProbedRun]:
        """Oldest first. A trial may meet cold caches, so it counts only for want of others."""
        completed = {n: e.run for n, e in self.entries(side).items() if not e.run.timed_out}
        usual = [number for number, run in completed.items() if run.judged][-_RUNS_OBSERVED:]
        usual = usual or [number for number, run in completed.items() if run.purpose == "trial"]
        special = [number for number, run in completed.items() if run.purpose == "diagnosis"]
        return [
            ProbedRun(
                self.journal.readings(number),
                completed[number].work,
                completed[number].metrics if number in usual else {},
            )
            for number in [*usual, *special]
        ]

    def ratio(
        self,
        reference: Side,
        side: Side,
        metric: Metric,
        *,
        purposes: Collection[Purpose] = (),
        sequential: bool = True,
        beside: Sequence[Side] = (),
    ) -> Ratio:
        """`side` over `reference`, from the blocks that had both.

        Unless `sequential`, the interval holds for two looks, each with half of the risk. What the
        sides `beside` completed in those blocks helps to tell the noise.
        """
        pair = [self.runs(reference, purposes), self.runs(side, purposes)]
        columns = [_values(runs, pair[1 - place], metric) for place, runs in enumerate(pair)]
        for other in beside:
            measured = [(run, run.metrics.get(metric.name)) for run in self.runs(other, purposes)]
            columns.append([(run, value) for run, value in measured if value])
        blocks: dict[int, list[list[float]]] = defaultdict(lambda: [[] for _ in columns])
        for place, column in enumerate(columns):
            for run, value in column:
                blocks[run.block][place].append(value)
        shared = [block for block in blocks.values() if block[0] and block[1]]
        if not shared:
            return Ratio()
        confidence = self._confidence if sequential else (1 + self._confidence) / 2
        estimate = ratio(shared, confidence, sequential=sequential)
        return Ratio(ratio=estimate.ratio, interval=estimate.interval)

    def median(
        self, side: Side, metric: Metric, purposes: Collection[Purpose] = ()
    ) -> float | None:
        values = [value for _, value in _values(self.runs(side, purposes), [], metric)]
        return statistics.median(values) if values else None

    def noise(self, sides: Sequence[Side], metric: Metric) -> float | None:
        """The relative standard deviation of a run, pooled over the sides."""
        variance, freedom = 0.0, 0
        for side in sides:
            values = [
                run.metrics[metric.name] for run in self.runs(side) if metric.name in run.metrics
            ]
            if len(values) > 1 and (mean := statistics.fmean(values)):
                variance += statistics.variance(values) / mean**2 * (len(values) - 1)
                freedom += len(values) - 1
        return (variance / freedom) ** 0.5 if freedom else None


def _values(runs: Sequence[Run], others: Sequence[Run], metric: Metric) -> list[tuple[Run, float]]:
    """A run that timed out was worse than a completed one by at least the time that it took."""
    completed = [run for run in runs if metric.name in run.metrics]
    values = [(run, run.metrics[metric.name]) for run in completed]
    usual = completed or [run for run in others if metric.name in run.metrics]
    if usual and metric.better and (late := [run for run in runs if run.timed_out]):
        level = statistics.median(run.metrics[metric.name] for run in usual)
        seconds = statistics.median(run.seconds for run in usual)
        power = -1 if metric.better == "higher" else 1
        values += [(run, level * max(1, run.seconds / seconds) ** power) for run in late]
    return values
