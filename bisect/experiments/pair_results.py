"""What measured pairs of sides amount to, for `compare`, `sweep` and `nightly` alike."""

from collections.abc import Sequence
from typing import Any

from ..measure.context import Lab
from ..measure.pairs import Pair
from ..search.verdicts import FINER
from ..store.result import Culprit, Verdict
from .metric_changes import as_change, as_ratio, as_trouble, other_metrics


def worse_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted((pair for pair in pairs if pair.cause), key=lambda pair: pair.rank)


def turn_to_worst(lab: Lab, pairs: Sequence[Pair]) -> None:
    """If only a watched metric is worse, the result is about that one."""
    worst = next((pair.cause for pair in worse_pairs(pairs)), None)
    lab.turn_to(worst.metric if worst else None)


def change_fields(lab: Lab, pair: Pair) -> dict[str, Any]:
    """Of a culprit or a step."""
    change = pair.change
    metric = change.metric or lab.metrics.main.name
    return dict(change) | {"metric": None if metric == lab.metric.name else metric}


def culprit_of(lab: Lab, pair: Pair, **place: Any) -> Culprit:
    assert pair.cause
    probability = pair.comparison.probability(pair.cause)
    return Culprit(probability=probability, **change_fields(lab, pair), **place)


def overall_fields(lab: Lab, pair: Pair, against_first: Sequence[Pair]) -> dict[str, Any]:
    """The fields of a result that describe its overall pair, and what else moved."""
    found, main = pair.comparison, lab.metrics.main
    turned = lab.metric != main
    is_its_own = (pair.change.metric or main.name) == lab.metric.name
    changed = {
        one.after.id if len(against_first) > 1 else None: one.comparison.changed(beside=one.cause)
        for one in against_first
    }
    return {
        "overall": pair.ratio if is_its_own else lab.ratio(pair.before, pair.after),
        "trouble": as_trouble(found.trouble(pair.cause)) if found.runs_of_each else None,
        "main_metric": as_change(main.name, found.overall(None)) if turned else None,
        "judged": {one.after.id: _subject_fields(lab, one) for one in against_first},
        **other_metrics(lab.metrics, changed),
    }


def verdict_fields(lab: Lab, pairs: Sequence[Pair], culprits: list[Culprit]) -> dict[str, Any]:
    """The fields of a result that say how it stands."""
    undecided = [pair for pair in pairs if pair.judgement == "undecided"]
    fields: dict[str, Any] = {"culprits": culprits, "regression": bool(culprits)}
    verdict: Verdict
    if culprits:
        verdict = "culprit" if len(culprits[0].candidates) == 1 else "range"
    else:
        verdict = "inconclusive" if undecided else "no-regression"
        losses = [pair.comparison.largest_unexcluded_loss for pair in pairs]
        known = [loss for loss in losses if loss is not None]
        fields["largest_unexcluded_loss"] = max(known) if len(known) == len(losses) else None
    if undecided:
        names = ", ".join(f"{pair.after.label} against {pair.before.label}" for pair in undecided)
        doubt = next(filter(None, (pair.comparison.doubt for pair in undecided)), "")
        detail = f"{names}: {doubt}" if doubt else names
        if any(pair.comparison.blind_spot for pair in undecided):
            fields |= {"reason": f"Nothing can be told of {detail}.", "hint": FINER}
        elif lab.out_of_time():
            fields["reason"] = f"The budget ran out before this was settled: {detail}."
            fields["hint"] = "the same command carries on; a larger --min-change needs fewer runs"
        else:
            fields["reason"] = f"The runs vary too much to settle this: {detail}."
            fields["hint"] = "lengthen the workload, or raise --min-change"
    return fields | {"verdict": verdict}


def _subject_fields(lab: Lab, pair: Pair) -> dict[str, Any]:
    found = pair.comparison
    if not found.runs_of_each:
        return {"judgement": pair.judgement}
    fields = {"judgement": pair.judgement, "trouble": as_trouble(found.trouble(pair.cause))}
    if (pair.change.metric or lab.metrics.main.name) == lab.metric.name:
        return fields | {"against_good": as_ratio(found.overall(pair.cause))}
    return fields
