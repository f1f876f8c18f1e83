"""The changes for the worse, each with the nodes that it may lie among."""

from dataclasses import dataclass

import numpy as np

from ..changes import Kind
from ..evidence import Evidence
from ..statistics.arrays import Floats, Indices
from ..statistics.levels import LevelContrast
from .belief import Shift

SLIDING = 0.8
BELIEVED = 0.9
"""How probable a further change must be before builds are spent on it."""


@dataclass(frozen=True)
class Drop:
    shift: Shift
    weights: Floats
    """Over the graph's nodes: the probability of being the culprit, or the share of a slide."""
    existence: float
    gradual: bool


@dataclass(frozen=True)
class Bracket:
    """Where a drop lies, at the confidence asked for."""

    nodes: Indices
    probability: float
    before: int
    after: int
    """The places of the measured nodes closest around it."""
    confirmation: LevelContrast | None
    confirmed: bool


def find_drops(evidence: Evidence) -> list[Drop]:
    """Largest first. Slides, and steps too small to count alone, make one gradual drop."""
    if not evidence.graph.candidates.any():
        return []
    changes, shifts = evidence.changes, evidence.belief.shifts
    total = evidence.overall.difference
    drops: list[Drop] = []
    parts: list[tuple[Shift, float]] = []
    for shift in shifts:
        kind = changes.kinds[shift.best]
        # That the ends differ is settled already, so the main change needs no proof of its own.
        main = shift is shifts[0] and not inherited(evidence)
        existence = 1.0 if main else shift.existence
        if shift.size <= 0 or kind == Kind.OUTSIDE or existence < BELIEVED:
            continue
        sliding = shift.posterior[changes.kinds == Kind.SLIDE].sum() > SLIDING
        if not sliding and shift.size >= min(evidence.min_change, 0.75 * total):
            weights = changes.over_nodes(shift.posterior @ changes.spread)
            drops.append(Drop(shift, weights, existence, gradual=False))
        else:
            parts.append((shift, existence))

    size = sum(shift.size for shift, _ in parts)
    if parts and size >= (max(evidence.min_change, total / 4) if drops else total / 2):
        spread = sum(shift.size * shift.posterior for shift, _ in parts) @ changes.spread
        weights = changes.over_nodes(spread / size)
        drops.append(Drop(parts[0][0], weights, parts[0][1], gradual=True))
    return drops


def inherited(evidence: Evidence) -> Shift | None:
    """A loss that BAD has from before the range, when GOOD is not its ancestor."""
    changes = evidence.changes
    for shift in evidence.belief.shifts:
        outside = changes.kinds[shift.best] == Kind.OUTSIDE and changes.reach[shift.best, 1] > 0
        if outside and shift.size >= 0.75 * evidence.min_change:
            return shift
    return None


def credible(weights: Floats, risk: float) -> Indices:
    """The fewest nodes that hold all but `risk`. Equally probable ones are never parted."""
    ordered = np.sort(weights[weights > 0])[::-1]
    sums = ordered.cumsum()
    last = min(int(np.searchsorted(sums, sums[-1] * (1 - risk))), len(ordered) - 1)
    return np.flatnonzero(weights >= ordered[last] * (1 - 1e-9))


def bracket(evidence: Evidence, drop: Drop, risk: float) -> Bracket:
    # The doubt whether there is such a drop in the range at all uses up some of the risk.
    held = float(drop.weights.sum()) * drop.existence
    nodes = credible(drop.weights, 1 - (1 - risk) / held if held > 1 - risk else risk)
    return bracket_of(evidence, drop, nodes, *evidence.around(nodes))


def bracket_of(evidence: Evidence, drop: Drop, nodes: Indices, before: int, after: int) -> Bracket:
    fresh = evidence.confirmation(after, before)
    confirmed = evidence.shows_loss(fresh) and evidence.shows_loss(
        evidence.fit.contrast(after, before)
    )
    probability = float(drop.weights[nodes].sum()) * drop.existence
    return Bracket(nodes, probability, before, after, fresh, confirmed)


def shown_bracket(evidence: Evidence, drop: Drop, where: Bracket) -> Bracket:
    """The narrowest around `where` whose two nodes are clearly apart. The ends always are."""
    if evidence.shows_loss(evidence.fit.contrast(where.after, where.before)):
        return where
    ancestors = [evidence.record.ancestors(node)[where.nodes] for node in evidence.nodes]
    depth = evidence.changes.depth
    pairs = [
        (before, after)
        for before, lacks in enumerate(ancestors)
        for after, has in enumerate(ancestors)
        if has.all() and not lacks.any()
        if evidence.shows_loss(evidence.fit.contrast(after, before))
    ]
    before, after = min(pairs, key=lambda pair: depth[pair[1]] - depth[pair[0]], default=(0, 1))
    return bracket_of(evidence, drop, evidence.between(before, after), before, after)
