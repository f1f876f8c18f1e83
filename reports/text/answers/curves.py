"""The answer of a sweep of a suite, and each of its steps in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ....bisect.store.curves import Curve, Move
from ....bisect.store.result import Result
from ..changes import alone, change, moved_briefly, signed_beside
from ..labels import ends, short
from ..numbers import count, percent
from ..rows import TextRow
from ..strings import one_line
from ..trouble import trouble_change
from .statement import Statement, span


@dataclass(frozen=True)
class CurveStep:
    curve: Curve
    move: Move
    after: str

    @property
    def place(self) -> str:
        return f"{short(self.move.before)} to {short(self.after)}"


def name(result: Result, curve: Curve) -> str:
    """ets/lookup.time, or router throughput"""
    whose = "" if curve.benchmark else result.workloads[curve.row].name
    return one_line(f"{whose} {curve.metric}", 100)


def steps_of(curve: Curve) -> list[CurveStep]:
    """Those that are worse or better. A loss that no one step shows is one from end to end."""
    moves = [CurveStep(curve, point.step, point.stop) for point in curve.points if point.step]
    is_slide = not any(step.move.judgement == "worse" for step in moves)
    if is_slide and curve.overall and curve.overall.judgement == "worse":
        moves.append(CurveStep(curve, curve.overall, curve.points[-1].stop))
    return [step for step in moves if step.move.judgement in ("worse", "better")]


def losses(result: Result) -> list[CurveStep]:
    """First those that still stand, and among them the largest."""
    steps = (step for curve in result.curves for step in steps_of(curve))
    worse = (step for step in steps if step.move.judgement == "worse")
    return sorted(worse, key=lambda step: (not step.move.stands, -size(step.move)))


def size(move: Move) -> float:
    return abs(math.log(move.ratio)) if move.ratio else math.inf


def figure(move: Move) -> str:
    if move.trouble:
        return "in some runs"
    if move.ratio is None:
        return ""
    return "0%" if abs(move.ratio - 1) < 0.005 else signed_beside(move.ratio, move)


def effect(move: Move) -> str:
    """+21% (+18% to +24%)"""
    return trouble_change(move.trouble) if move.trouble else change(move)


def standing(result: Result, move: Move) -> str:
    if move.stands is None:
        return ""
    return f"{'still in' if move.stands else 'gone by'} {ends(result)[1]}"


def rows(step: CurveStep) -> Iterator[TextRow]:
    """What is known of a loss beside its size."""
    if step.move.alone and step.move.alone.ratio:
        yield TextRow("alone", alone(step.move.alone))
    yield from (TextRow("finding", finding.summary) for finding in step.move.findings[:2])


def _remaining(left: int, total: int) -> str:
    if total == 1:
        return f"{'still' if left else 'no longer'} has that loss"
    if not left:
        return "has none of those losses"
    return f"still has {'all' if left == total else f'{left:,}'} of those losses"


def curves_statement(result: Result) -> Statement:
    moves = [point.step for curve in result.curves for point in curve.points if point.step]
    kinds = [move.judgement for move in moves]
    tally = (
        f"Of {count(len(moves), 'step')} in {count(len(result.curves), 'metric')}: "
        f"{kinds.count('worse'):,} worse, {kinds.count('better'):,} better, "
        f"{kinds.count('same'):,} within the threshold, and {kinds.count('undecided'):,} undecided."
    )
    if worse := losses(result):
        first, left = worse[0], sum(bool(step.move.stands) for step in worse)
        answer = (
            f"{count(len(worse), 'step')} {'is' if len(worse) == 1 else 'are'} worse {span(result)}"
        )
        answer += f", and {ends(result)[1]} {_remaining(left, len(worse))}."
        how = "got worse in some runs" if first.move.trouble else moved_briefly(first.move)
        largest = f"The largest{' that stands' * bool(left)}: {name(result, first.curve)} {how}"
        if slow := len(worse) - kinds.count("worse"):
            tally += f" For {count(slow, 'metric')}, a loss shows only over the whole range."
        return Statement(answer, (), [f"{largest} from {first.place}.", tally])
    if result.verdict == "inconclusive":
        return Statement(f"Inconclusive: no step {span(result)} is shown to be worse.", (), [tally])
    least = percent(result.setup.min_change)
    return Statement(
        f"No step {span(result)} is worse by its threshold of {least} or more.", (), [tally]
    )
