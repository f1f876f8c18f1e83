"""What a rule is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..readings import Finding
from .changes import CounterMove, ProbedRun, compare_counters

Harm = Literal["time", "latency", "memory"]
MIB = 2**20


@dataclass(frozen=True)
class Contrast:
    good: Sequence[ProbedRun]
    bad: Sequence[ProbedRun]
    work_unit: str = "unit of work"

    @cached_property
    def changes(self) -> dict[str, CounterMove]:
        return {change.name: change for change in compare_counters(self.good, self.bad)}

    def get(self, name: str) -> CounterMove | None:
        return self.changes.get(name)

    def between(self, prefix: str, suffix: str) -> dict[str, CounterMove]:
        """The counters named PREFIX.word.SUFFIX, by that word."""
        found = {}
        for name, change in self.changes.items():
            if name.startswith(f"{prefix}.") and name.endswith(f".{suffix}"):
                word = name[len(prefix) + 1 : -len(suffix) - 1]
                if word and "." not in word:
                    found[word] = change
        return found

    @cached_property
    def syscalls(self) -> dict[str, CounterMove]:
        """Calls by syscall, from the first tracer that watched both sides."""
        for tracer in ("bpftrace", "strace"):
            calls = self.between(tracer, "calls")
            if calls.pop("syscalls", None):  # Their total.
                return calls
        return {}

    def grown(self, name: str, *, factor: float, by: float) -> CounterMove | None:
        """The counter, if it grew beyond noise by this factor and, in a run, by this amount."""
        change = self.get(name)
        if change and change.grew_by(factor) and change.added >= by:
            return change
        return None

    def share_of(self, whole: str, part: float) -> float:
        """A part of one of the bad side's counters; a half where that was not measured."""
        change = self.get(whole)
        return min(1.0, part / change.bad) if change and change.bad > 0 else 0.5


def rows(runs: Sequence[ProbedRun], table: str) -> list[list[str | float]]:
    """A table from the last run that has it."""
    tables = (run.readings.tables.get(table) for run in reversed(runs))
    return next((found.rows for found in tables if found), [])


@dataclass(frozen=True)
class Lead:
    """A finding, with what is needed to rank it among the others."""

    finding: Finding
    harms: tuple[Harm, ...]  # What it can account for, the likeliest first.
    strength: float  # From 0 to 1: roughly the share of the VM's time or memory that it covers.
    symptoms: tuple[str, ...] = ()  # Other findings that follow from this one, by id or topic.
    topic: str | None = None  # Set by the general rules: "gc", "mmap", "kernel", "waiting".


Rule = Callable[[Contrast], Iterator[Lead]]
