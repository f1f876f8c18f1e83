"""Flame graphs, laid out in shares of the page's width so that their text never shrinks."""

from __future__ import annotations

import heapq
import zlib
from collections import Counter
from dataclasses import dataclass, field

from ...bisect.store.result import Diagnosis, Stacks
from ..text.numbers import percent
from ..text.strings import one_line

MOST_DEPTH = 48
_NARROWEST = 0.002
_NAME = 100


@dataclass
class _Node:
    samples: int = 0
    children: dict[str, _Node] = field(default_factory=dict)


@dataclass(frozen=True)
class Frame:
    name: str
    title: str
    depth: int
    left: float
    width: float
    shade: str
    """A CSS class."""


@dataclass(frozen=True)
class FlameGraph:
    frames: list[Frame]
    samples: int

    @property
    def depth(self) -> int:
        return max(frame.depth for frame in self.frames) + 1


@dataclass(frozen=True)
class ShareChange:
    """A function's share of the samples in which it was the innermost frame."""

    name: str
    good: float
    bad: float


@dataclass(frozen=True)
class Flames:
    title: str
    good: FlameGraph | None
    bad: FlameGraph | None
    difference: FlameGraph | None
    shifts: list[ShareChange]


def stack_kinds(diagnosis: Diagnosis) -> list[str]:
    sides = (diagnosis.bad.stacks, diagnosis.good.stacks)
    kinds = (kind for side in sides for kind, stacks in side.items() if any(stacks.folded.values()))
    return list(dict.fromkeys(kinds))


def flames(diagnosis: Diagnosis, kind: str, most_frames: int) -> Flames:
    good, bad = diagnosis.good.stacks.get(kind), diagnosis.bad.stacks.get(kind)
    before, after = _tree(good), _tree(bad)
    both = before.samples and after.samples
    return Flames(
        title=(diagnosis.good.stacks | diagnosis.bad.stacks)[kind].title,
        good=_graph(before, None, most_frames),
        bad=_graph(after, None, most_frames),
        difference=_graph(after, before, most_frames) if both else None,
        shifts=_shifts(good, bad) if good and bad and both else [],
    )


def _tree(stacks: Stacks | None) -> _Node:
    root = _Node()
    for stack, samples in stacks.folded.items() if stacks else ():
        if samples <= 0:
            continue
        names = stack.split(";")
        if len(names) > MOST_DEPTH:
            # The innermost frames did the work, so it is the middle that goes.
            names[MOST_DEPTH // 3 : 1 - MOST_DEPTH * 2 // 3] = ["[frames left out]"]
        node = root
        node.samples += samples
        for name in names:
            node = node.children.setdefault(name, _Node())
            node.samples += samples
    return root


def _graph(root: _Node, other: _Node | None, most_frames: int) -> FlameGraph | None:
    """The widest frames first, until there are enough. With `other`, shaded by the change."""
    if not root.samples:
        return None
    frames: list[Frame] = []
    waiting = [(-root.samples, 0, 0, "all", root, other or _Node())]
    while waiting and len(frames) < most_frames:
        _, depth, start, name, node, twin = heapq.heappop(waiting)
        name, share = one_line(name, _NAME), node.samples / root.samples
        if other is None:
            title = f"{name}: {percent(share)} ({node.samples:,})"
            shade = f"h{zlib.crc32(name.encode()) % 4}"
        else:
            earlier = twin.samples / other.samples
            title = f"{name}: {percent(earlier)} → {percent(share)}"
            shade = _shade(earlier, share)
        frames.append(Frame(name, title, depth, start / root.samples, share, shade))
        for child_name, child in sorted(node.children.items()):
            if child.samples >= root.samples * _NARROWEST:
                child_twin = twin.children.get(child_name) or _Node()
                entry = (-child.samples, depth + 1, start, child_name, child, child_twin)
                heapq.heappush(waiting, entry)
            start += child.samples
    return FlameGraph(frames, root.samples)


def _shade(before: float, after: float) -> str:
    points = abs(after - before)
    strength = sum(points >= step for step in (0.01, 0.04, 0.12))
    return f"{'up' if after > before else 'down'}{strength}" if strength else "same"


def _shifts(good: Stacks, bad: Stacks) -> list[ShareChange]:
    before, after = _innermost(good), _innermost(bad)
    shifts = [
        ShareChange(
            one_line(name, _NAME), before[name] / before.total(), after[name] / after.total()
        )
        for name in before | after
    ]
    largest = heapq.nlargest(8, shifts, key=lambda shift: abs(shift.bad - shift.good))
    return [shift for shift in largest if abs(shift.bad - shift.good) >= 0.01]


def _innermost(stacks: Stacks) -> Counter[str]:
    found: Counter[str] = Counter()
    for stack, samples in stacks.folded.items():
        found[stack.rpartition(";")[2]] += max(samples, 0)
    return found
