"""Whether what a journal holds still describes the experiment that is starting."""

import math
import os
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...builds.cache.keys import cache_key
from ...host.folders import write_atomically
from ...workloads.workload import Workload
from ..search.comparison import Comparison
from ..search.statistics.levels import COLLAPSE
from ..search.terms import Target
from ..store.journal import Journal, JournalRun

FINISHED = "finished"  # A fact of the journal.

_COMPILER_VARIABLES = ("CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "LDFLAGS")
_SIGMAS = 4  # A false alarm costs all runs so far, and a real edit seldom moves a ratio by little.
_FEWEST_RUNS = 3


class HuntId:
    """Names the runtimes that a --build-command makes, from a hunt's start to its answer."""

    def __init__(self, out: Path, series: str) -> None:
        self._path = out / ".hunt"
        self._own = self._path.read_bytes().hex() if self._path.is_file() else ""
        self._text = uuid.uuid4().hex
        flags = [os.environ.get(name) for name in _COMPILER_VARIABLES]
        self.value = cache_key(self._own or self._text.encode().hex(), series, flags)

    def keep(self) -> None:
        """Once the ends work. Until then, the user may well be mending the build."""
        if not self._own:
            write_atomically(self._path, self._text)

    def drop(self) -> None:
        self._path.unlink(missing_ok=True)


def why_stale(journal: Journal, workload: Workload) -> str:
    """Empty if its samples may be used, as far as that shows without a run."""
    if workload.reads_unseen_files and journal.facts.get(FINISHED):
        return "what the command reads may have changed since the last answer"
    if any(_had_less_time(entry, workload) for entry in journal.entries.values()):
        return "runs in the journal timed out under a shorter time limit"
    return ""


def has_enough_runs(old: Comparison, fresh: Comparison) -> bool:
    """For `agree`: what the journal's runs show must show again, if need be in twice as many."""
    if fresh.runs_of_each < _FEWEST_RUNS:
        return False
    return (
        not old.cause or fresh.cause == old.cause or fresh.runs_of_each > 2 * old.runs_of_each + 5
    )


def agree(old: Comparison, fresh: Comparison) -> bool:
    if old.cause and fresh.cause != old.cause:
        return False
    then, now = (found.evidence(old.cause or Target()) for found in (old, fresh))
    if not (then.has_ends and now.has_ends):
        return then.has_ends == now.has_ends
    noise = max(evidence.noise or 0.0 for evidence in (then, now))
    spread = noise * math.sqrt(1 / then.overall.information + 1 / now.overall.information)
    if abs(then.overall.difference - now.overall.difference) > _SIGMAS * spread + 1e-4:
        return False
    # A machine that is noisy within a block also drifts between starts.
    drift = min(10 * noise + 1e-4, COLLAPSE + _SIGMAS * noise)
    before, after = (_median(evidence.values_of(0)) for evidence in (then, now))
    return before == after or (min(before, after) > 0 and abs(math.log(after / before)) <= drift)


def has_metric(blocks: Iterable[Sequence[JournalRun]], name: str) -> bool:
    return all(name in e.run.metrics for block in blocks for e in block if e.is_complete)


def _median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return float(ordered[len(ordered) // 2])


def _had_less_time(entry: JournalRun, workload: Workload) -> bool:
    if not entry.run.timed_out or (entry.given_up and not workload.has_own_time_limit):
        return False
    return (entry.time_limit or entry.run.seconds) < workload.time_limit
