"""Measure sides against each other until it is known how they differ."""

import math
from collections.abc import Sequence
from typing import Literal

from ..result import Purpose, Ratio
from .lab import Lab
from .sides import Side

Judgement = Literal["worse", "better", "same", "undecided"]

FEWEST_BLOCKS = 5
_MOST_BLOCKS = 400  # Beyond this the differences between binaries outweigh what runs can add.


def settle(
    lab: Lab, pairs: Sequence[tuple[Side, Side]], purpose: Purpose = "comparison", spare: float = 0
) -> None:
    """Each pair is a reference and a side. Ends when all are decided, or `spare` seconds remain."""
    while lab.seconds_left > spare:
        if not (undecided := [pair for pair in pairs if _needs_runs(lab, pair, purpose)]):
            return
        lab.measure(list(dict.fromkeys(side for pair in undecided for side in pair)), purpose)


def judge(lab: Lab, reference: Side, side: Side) -> Judgement:
    """`same`: any difference is smaller than the smallest change that counts."""
    measured = lab.ratio(reference, side)
    if measured.interval is None:
        levels = {lab.notebook.median(one, lab.metric) for one in (reference, side)}
        enough = min(len(lab.notebook.runs(one)) for one in (reference, side)) >= FEWEST_BLOCKS
        return "same" if enough and levels == {0} else "undecided"
    low, high = bounds(measured)
    if 1 - lab.plan.min_change < low and high < 1 + lab.plan.min_change:
        return "same"
    if low <= 1 <= high:
        return "undecided"
    return "better" if (low > 1) == (lab.metric.better == "higher") else "worse"


def bounds(measured: Ratio) -> tuple[float, float]:
    low, high = measured.interval or (0.0, None)
    return low, math.inf if high is None else high


def _needs_runs(lab: Lab, pair: tuple[Side, Side], purpose: Purpose) -> bool:
    if pair[0] == pair[1] or not all(map(lab.works, pair)):
        return False
    blocks = lab.notebook.blocks_of(pair, [purpose])
    return blocks < FEWEST_BLOCKS or (blocks < _MOST_BLOCKS and judge(lab, *pair) == "undecided")
