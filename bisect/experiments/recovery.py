"""How much of a loss a side wins back: BAD with a commit reverted, or with a remedy."""

import math
from collections.abc import Sequence

from ..result import Purpose, Ratio
from .comparison import FEWEST_BLOCKS, bounds
from .lab import Lab
from .sides import Side

_MOST_BLOCKS = 30
_TESTS: tuple[Purpose, ...] = ("revert", "remedy")


def measure_against_loss(
    lab: Lab,
    ends: tuple[Side, Side],
    side: Side,
    loss: Ratio,
    noise: float | None,
    company: Sequence[Side] = (),
) -> bool:
    """Enough blocks to tell how much of `loss` a side wins back. False if too few were made.

    There are two looks at most, after numbers of blocks that are fixed beforehand. That allows
    narrower intervals than looking as the blocks come. The sides in `company` join the blocks of
    the first look, and so need no runs of the ends for their own.
    """
    size = abs(math.log(loss.ratio)) if loss.ratio else math.inf
    # Three standard errors of a difference are to be half of the loss.
    wanted = 2 * (6 * (noise or 0.0) / max(size, 1e-9)) ** 2
    blocks = min(max(math.ceil(wanted), FEWEST_BLOCKS), _MOST_BLOCKS)
    if not _measure_blocks(lab, ends, side, blocks, company):
        return False
    low, high = bounds(tested_ratio(lab, ends[0], side))
    if loss.ratio and low <= math.sqrt(loss.ratio) <= high:  # It may be nearer to either end.
        _measure_blocks(lab, ends, side, 2 * blocks, ())
    return True


def tested_ratio(lab: Lab, reference: Side, side: Side) -> Ratio:
    """From the blocks of `measure_against_loss`, with the interval that its two looks allow."""
    return lab.notebook.ratio(reference, side, lab.metric, purposes=_TESTS, sequential=False)


def share_recovered(lab: Lab, good: Side, bad: Side, side: Side) -> float | None:
    """How much of the way from BAD back to GOOD `side` is."""
    levels = [tested_ratio(lab, good, one).ratio for one in (bad, side)]
    goal: float | None = 1.0
    if None in levels:  # GOOD is zero.
        goal, *levels = (lab.notebook.median(one, lab.metric, _TESTS) for one in (good, bad, side))
    start, reached = levels
    if goal is None or start is None or reached is None or goal == start:
        return None
    return (reached - start) / (goal - start)


def _measure_blocks(
    lab: Lab, ends: tuple[Side, Side], side: Side, blocks: int, company: Sequence[Side]
) -> bool:
    sides = [*ends, side]
    while lab.notebook.blocks_of(sides, _TESTS) < blocks:
        if lab.out_of_time() or not all(map(lab.works, sides)):
            return False
        lab.measure(
            [*sides, *map(lab.add, company)], "revert" if side.role == "revert" else "remedy"
        )
    return True
