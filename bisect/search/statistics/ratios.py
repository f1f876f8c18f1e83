"""Ratios with intervals that stay valid however often one looks at them."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.special import stdtrit

from ..figures import Ratio
from .arrays import Floats
from .levels import LevelContrast, fit_levels, logarithms

T = TypeVar("T")
Spending = tuple[tuple[float, float], ...]
"""Pairs of (effect / noise)² at which a bound is tight, and the share of the risk spent there."""

ANY_EFFECT: Spending = ((0.1, 0.3), (4.0, 0.6), (200.0, 0.1))
SMALL_EFFECT: Spending = ((0.1, 0.97), (4.0, 0.02), (200.0, 0.01))


def margin(contrast: LevelContrast, risk: float, spending: Spending = ANY_EFFECT) -> float:
    """How far the truth may lie from the difference, either way, at any time of looking.

    Give the standardised effect a normal prior of variance g, and let r = g * information. With
    f degrees of freedom, the Bayes factor of a t statistic against the true effect is

        (1 + r)^(-1/2) * ((1 + t²/f) / (1 + t²/(f (1 + r))))^((f + 1)/2)

    That is a martingale of mean 1, so the chance that it ever reaches 1/risk is at most risk
    (Ville's inequality). Solving for t gives the bound.
    """
    if contrast.freedom < 1:
        return math.inf
    square = math.inf
    for variance, share in spending:
        growth = 1 + variance * contrast.information
        k = (math.sqrt(growth) / (risk * share)) ** (2 / (contrast.freedom + 1))
        if k < growth:
            square = min(square, contrast.freedom * (k - 1) / (1 - k / growth))
    return math.sqrt(square) * contrast.error


def estimate(difference: float, reach: float, subject: Floats, reference: Floats) -> Ratio:
    """Turn a difference of logarithms into a ratio.

    Where most of a side's values are zero or infinite, its logarithm was a stand-in, and the
    interval is left open toward the truth.
    """
    zero, zero_reference = _mostly(subject, 0), _mostly(reference, 0)
    if zero_reference and zero and not (subject.any() or reference.any()):
        return Ratio()
    value = None if zero_reference else 0.0 if zero else _exp(difference)
    if reach > 50:
        return Ratio(ratio=value)
    low = 0.0 if zero or _mostly(reference, math.inf) else _exp(difference - reach)
    high = None if zero_reference or _mostly(subject, math.inf) else _exp(difference + reach)
    return Ratio(ratio=value, interval=(low, high))


def ratio(
    blocks: Iterable[Sequence[Sequence[float]]],
    confidence: float = 0.99,
    *,
    sequential: bool = True,
) -> Ratio:
    """B over A, from the values of (A, B) in each shuffled block.

    Further sides of a block, always in the same places, only help to tell how large the noise is.
    A block that lacks A or B says nothing and is left out. `sequential=False` gives the narrower
    interval that is right when the number of runs was fixed beforehand. Negative values have no
    ratio.
    """
    rows = [
        (value, side, number)
        for number, block in enumerate(one for one in blocks if len(one[0]) and len(one[1]))
        for side, runs in enumerate(block)
        for value in runs
    ]
    if not rows or not all(row[0] >= 0 for row in rows):
        return Ratio()
    table = np.array(rows, dtype=np.float64)
    values, numbers = table[:, 0], table[:, 2].astype(np.intp)
    sides = np.unique(table[:, 1], return_inverse=True)[1]
    own = sides < 2
    contrast = fit_levels(logarithms(values[own]), sides[own], numbers[own]).contrast(1, 0)
    if not own.all():
        whole = fit_levels(logarithms(values), sides, numbers)
        contrast = replace(contrast, noise=max(contrast.noise, whole.noise), freedom=whole.freedom)
    risk = 1 - confidence
    if sequential or contrast.freedom < 1:
        reach = margin(contrast, risk)
    else:
        reach = float(stdtrit(contrast.freedom, 1 - risk / 2)) * contrast.error
    return estimate(contrast.difference, reach, values[sides == 1], values[sides == 0])


def shuffled(items: Iterable[T], repeats: int, seed: int) -> tuple[T, ...]:
    """The order of one block."""
    order = list(items) * repeats
    random.Random(seed).shuffle(order)
    return tuple(order)


def _mostly(values: Floats, value: float) -> bool:
    return 2 * int(np.count_nonzero(values == value)) > len(values)


def _exp(power: float) -> float:
    return math.exp(min(power, 700.0))
