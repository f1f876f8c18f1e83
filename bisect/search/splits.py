"""Which nodes to build: those whose ancestors hold about half of the probability.

Summing over every node's ancestors would take quadratic time. Instead the probability is dealt
out as a fixed number of equal tokens, one bit each, which one pass carries down the graph.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from .graph import Graph
from .statistics.arrays import Flags, Floats, Indices

TOKENS = 512
SHORTLIST = 96
FAILURES_OF_A_STRETCH = 6
"""After so many failed builds among the suspects, what lies between two of them is not tried."""


@dataclass(frozen=True)
class Prices:
    """Seconds to get a node and to learn on which side it lies."""

    fresh: float
    cached: float
    is_cached: Callable[[int], bool]


def choose_builds(
    graph: Graph,
    weights: Floats,
    tried: Collection[int],
    unusable: Collection[int],
    prices: Prices,
    count: int,
    least_bits: float,
) -> list[int]:
    """Up to `count` nodes that together tell most per second, each at least `least_bits`."""
    weights = weights / weights.sum()
    masks = _deal(graph, weights)
    held = np.fromiter(map(int.bit_count, masks), np.intp, len(masks))
    splitting = (held > 0) & (held < TOKENS)
    failed = [node for node in unusable if splitting[node]]
    splitting[list(tried)] = False
    if len(failed) >= FAILURES_OF_A_STRETCH:
        splitting &= ~_between(graph, failed)
    nodes = np.flatnonzero(splitting)
    if not len(nodes):
        return []

    # The culprit and its parents have to be built in the end, so building them now saves a build.
    needed = (weights + graph.sum_over_children(weights))[nodes]
    cached = np.fromiter(map(prices.is_cached, nodes.tolist()), np.bool_, len(nodes))
    worth = 1 / np.where(cached, prices.cached, prices.fresh)
    bits = _bits(held[nodes], TOKENS) / TOKENS
    if count == 1 and not failed:
        scores = np.where(bits >= least_bits, (bits + needed) * worth, 0)
        return [int(nodes[scores.argmax()])] if scores.any() else []

    short = _shortlist(held[nodes], (bits + needed) * worth, SHORTLIST + 8 * count)
    nodes, needed, worth = nodes[short], needed[short], worth[short]
    tokens = _unpack([masks[node] for node in nodes])
    if failed:
        # Broken commits come in stretches: the nearer to a failure, the likelier another.
        broken = _unpack([masks[node] for node in failed])
        apart = (tokens @ (1 - broken).T + (1 - tokens) @ broken.T).min(axis=1) / TOKENS
        worth = worth * np.minimum(1, 0.02 + 4 * apart)
    return [int(nodes[place]) for place in _refine(tokens, needed, worth, count, least_bits)]


def _deal(graph: Graph, weights: Floats) -> list[int]:
    """For each node, the tokens that it and its ancestors hold."""
    owners = np.searchsorted(weights.cumsum(), (np.arange(TOKENS) + 0.5) / TOKENS).tolist()
    masks = [0] * graph.size
    for token, owner in enumerate(owners):
        masks[owner] |= 1 << token
    parents = graph.parents
    for node in range(owners[0] + 1, graph.size):
        mask = masks[node]
        for parent in parents[node]:
            mask |= masks[parent]
        masks[node] = mask
    return masks


def _refine(
    tokens: Floats, needed: Floats, worth: Floats, count: int, least_bits: float
) -> list[int]:
    """Pick nodes that cut the tokens into cells of even size: greedily, then by exchange."""

    def best_beside(others: list[int]) -> int | None:
        cell = np.zeros(TOKENS, dtype=np.intp)
        for other in others:
            cell = np.unique(2 * cell + tokens[other], return_inverse=True)[1]
        cells = np.eye(cell.max() + 1)[cell]
        bits = _bits(tokens @ cells, cells.sum(axis=0)).sum(axis=1) / TOKENS
        enough = bits >= (min(least_bits, 0.25 / count) if others else least_bits)
        scores = np.where(enough, (bits + needed) * worth, 0)
        return int(scores.argmax()) if scores.any() else None

    chosen: list[int] = []
    while len(chosen) < count and (best := best_beside(chosen)) is not None:
        chosen.append(best)
    for _ in range(len(chosen) if 1 < len(chosen) <= 16 else 0):
        best = best_beside(chosen[1:])
        chosen = [*chosen[1:], chosen[0] if best is None else best]
    return chosen


def _bits(part: Floats | Indices, whole: Floats | int) -> Floats:
    """The entropy of splitting `whole` tokens so, times their number."""
    share = part / whole
    return np.asarray(whole * (entr(share) + entr(1 - share)) / np.log(2))


def _shortlist(held: Indices, scores: Floats, length: int) -> Indices:
    """The best nodes, and others from all along the range."""
    order = np.argsort(held, kind="stable")
    along = order[np.linspace(0, len(order) - 1, length).astype(np.intp)]
    shares = np.searchsorted(held[order], np.linspace(0, held.max(), length))
    best = np.argsort(-scores, kind="stable")[: length // 2]
    return np.unique(np.concatenate([along, order[shares], best]))


def _unpack(masks: list[int]) -> Floats:
    packed = np.frombuffer(b"".join(mask.to_bytes(TOKENS // 8) for mask in masks), dtype=np.uint8)
    return np.unpackbits(packed).reshape(len(masks), TOKENS).astype(np.float64)


def _between(graph: Graph, nodes: list[int]) -> Flags:
    """What is both a descendant of one of the nodes and an ancestor of one."""
    after, before = set(nodes), set(nodes)
    span = range(min(nodes), max(nodes) + 1)
    for node in span:
        if not after.isdisjoint(graph.parents[node]):
            after.add(node)
    for node in reversed(span):
        if node in before:
            before.update(graph.parents[node])
    flags = np.zeros(graph.size, dtype=np.bool_)
    flags[list(after & before)] = True
    return flags
