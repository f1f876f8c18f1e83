"""How much of a loss a side wins back: BAD with a commit reverted, or with a remedy."""

import math
from collections.abc import Mapping, Sequence

from ...measure.context import Lab
from ...measure.pairs import FEWEST_BLOCKS, bounds
from ...measure.sides import Side
from ...store.result import Purpose, Ratio

_MOST_BLOCKS = 30
_TESTS: tuple[Purpose, ...] = ("revert", "remedy")

Company = Sequence[tuple[Side, Ratio]]  # Sides to be tested later, each against its own loss.


def measure_against_loss(
    lab: Lab,
    ends: tuple[Side, Side],
    side: Side,
    loss: Ratio,
    noise: float | None,
    company: Company = (),
) -> bool:
    """Enough blocks to tell how much of `loss` a side wins back. False if too few were made.

    There are two looks at most, after numbers of blocks that are fixed beforehand. That allows
    narrower intervals than looking as the blocks come. The sides in `company` join these blocks
    as far as their own looks go, and so need fewer runs of the ends for themselves.
    """
    good, blocks = ends[0], _blocks_of_first_look(loss, noise)
    if not _measure_blocks(lab, ends, side, blocks, {other: blocks for other, _ in company}):
        return False
    if _is_undecided(lab, good, side, loss):
        joining = {
            other: 2 * own
            for other, its_loss in company
            if (own := _blocks_of_first_look(its_loss, noise)) <= blocks
            and _is_undecided(lab, good, other, its_loss)
        }
        _measure_blocks(lab, ends, side, 2 * blocks, joining)
    return True


def tested_ratio(lab: Lab, reference: Side, side: Side) -> Ratio:
    """From the blocks of `measure_against_loss`, with the interval that its two looks allow."""
    others = [other for other in lab.sides.values() if other not in (reference, side)]
    return lab.notebook.ratio(
        reference, side, lab.metric, purposes=_TESTS, sequential=False, beside=others
    )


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


def _blocks_of_first_look(loss: Ratio, noise: float | None) -> int:
    size = abs(math.log(loss.ratio)) if loss.ratio else math.inf
    # Three standard errors of a difference are to be half of the loss.
    wanted = 2 * (6 * (noise or 0.0) / max(size, 1e-9)) ** 2
    return min(max(math.ceil(wanted), FEWEST_BLOCKS), _MOST_BLOCKS)


def _is_undecided(lab: Lab, good: Side, side: Side, loss: Ratio) -> bool:
    """Whether it may be nearer to either end."""
    if not (loss.ratio and lab.works(side)):
        return False
    low, high = bounds(tested_ratio(lab, good, side))
    return low <= math.sqrt(loss.ratio) <= high


def _measure_blocks(
    lab: Lab, ends: tuple[Side, Side], side: Side, blocks: int, joining: Mapping[Side, int]
) -> bool:
    """`joining` gives other sides, and the number of blocks up to which each takes part."""
    sides = [*ends, side]
    while (made := lab.notebook.blocks_of(sides, _TESTS)) < blocks:
        if lab.out_of_time() or not all(map(lab.works, sides)):
            return False
        others = [lab.add(other) for other, wanted in joining.items() if made < wanted]
        lab.measure([*sides, *others], "revert" if side.role == "revert" else "remedy")
    return True
