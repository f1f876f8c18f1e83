"""Whether a command still measures what it did, which only fresh runs can tell."""

import math
from collections.abc import Sequence

import numpy as np

from ...host.errors import Failure
from ..search.comparison import MAIN, Comparison
from ..search.statistics.levels import COLLAPSE
from ..store.journal import JournalRun
from .blocks import BlockRunner
from .budget import Budget
from .sides import Side
from .statistics import Statistics

_SIGMAS = 4  # A false alarm costs all runs so far, and a real edit seldom moves a ratio by little.
_FEWEST_RUNS = 3
_ROUNDING = 1e-4


def journal_holds(
    blocks: BlockRunner, statistics: Statistics, budget: Budget, sides: Sequence[Side]
) -> bool:
    """Each side is set against the first, then and now. The fresh runs are not judged."""
    first, *others = sides
    samples = statistics.samples
    if not any(samples.blocks_of([first, side], ()) for side in others):
        # No pair of runs has ended, so there is nothing to check, and nothing to rely on.
        samples.set_aside(number for side in sides for number in samples.started(side))
        return True
    earlier = {side: samples.shared_blocks(first, side) for side in others}
    name = statistics.metrics.main.name
    runs = [entry for shared in earlier.values() for block in shared for entry in block]
    if any(entry.is_complete and name not in entry.run.metrics for entry in runs):
        return False
    for side in (side for side in others if earlier[side]):
        old = statistics.compare(first, side, earlier[side])
        fresh: list[Sequence[JournalRun]] = []
        while not _is_enough(old, new := statistics.compare(first, side, fresh)):
            if budget.is_spent:
                raise Failure(
                    "the budget ran out before the journal was checked against fresh runs",
                    hint="raise --budget; the journal is as it was",
                )
            fresh.append(blocks.run_shuffled([first, side], "trial"))
        if not _agree(old, new):
            return False
    return True


def _is_enough(old: Comparison, new: Comparison) -> bool:
    """What the old runs show must show again, if need be in twice as many."""
    if new.runs_of_each < _FEWEST_RUNS:
        return False
    return not old.cause or new.cause == old.cause or new.runs_of_each > 2 * old.runs_of_each + 5


def _agree(old: Comparison, new: Comparison) -> bool:
    if old.cause and new.cause != old.cause:
        return False
    then, now = (found.evidence(old.cause or MAIN) for found in (old, new))
    if not (then.has_ends and now.has_ends):
        return then.has_ends == now.has_ends
    noise = max(evidence.noise or 0.0 for evidence in (then, now))
    spread = noise * math.sqrt(1 / then.overall.information + 1 / now.overall.information)
    if abs(then.overall.difference - now.overall.difference) > _SIGMAS * spread + _ROUNDING:
        return False
    # A machine that is noisy within a block also drifts between starts.
    drift = min(10 * noise + _ROUNDING, COLLAPSE + _SIGMAS * noise)
    before, after = (float(np.median(evidence.values_of(0))) for evidence in (then, now))
    return before == after or (min(before, after) > 0 and abs(math.log(after / before)) <= drift)
