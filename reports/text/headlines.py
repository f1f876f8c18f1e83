"""The answer in one sentence, and the phrases that every format and the terminal share.

Nothing heavy is imported here, not even the result model.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .numbers import (
    change,
    change_interval,
    count,
    direction,
    duration,
    factor,
    is_commit_id,
    judgement,
    listed,
    moved,
    number,
    one_line,
    percent,
    percent_up,
    printable,
    probability,
    ratio,
    share_of,
    short,
    signed,
    signed_beside,
)
from .trouble import rests_on, trouble_change

if TYPE_CHECKING:
    from ...bisect.store.result import (
        Change,
        Culprit,
        MetricChange,
        Ratio,
        Remedy,
        Result,
        SideResult,
    )

__all__ = [
    "basis",
    "best_remedy",
    "change",
    "change_interval",
    "count",
    "counted",
    "direction",
    "duration",
    "effect",
    "ends",
    "factor",
    "headline",
    "judged",
    "judgement",
    "label_of",
    "listed",
    "moved",
    "number",
    "one_line",
    "percent",
    "percent_up",
    "place",
    "printable",
    "probability",
    "ratio",
    "revision_noun",
    "share_of",
    "short",
    "signed",
    "signed_beside",
]  # fmt: skip

_NAMED_IN_HEADLINE, _METRICS_IN_HEADLINE = 3, 6
_USUAL_MIN_CHANGE = 0.03


def counted(result: Result, measured: Ratio | None) -> str:
    """`better` or `worse` for a change that is both clear and large enough to count."""
    if measured and measured.ratio is not None:
        large = abs(measured.ratio - 1) >= result.setup.min_change
        return judgement(measured, result.better) if large else ""
    return ""


def judged(result: Result, subject: SideResult) -> str:
    """`better`, `worse` or nothing, against the first side."""
    if subject.judgement is None:
        return counted(result, subject.against_good)
    return subject.judgement if subject.judgement in ("better", "worse") else ""


def effect(result: Result, measured: Change) -> str:
    """throughput fell by 48% (45% to 51%), or: 9 of 60 runs crashed, against 0 of 60"""
    if measured.trouble:
        return trouble_change(measured.trouble)
    return f"{measured.metric or result.metric} {moved(measured)}"


def basis(result: Result) -> list[str]:
    """What belongs right under the headline."""
    lines = []
    if main := result.main_metric:
        lines.append(
            f"No loss was shown in {main.metric}, at {change(main)}, "
            f"but {result.metric} is clearly worse, so this result is about {result.metric}."
        )
    if result.also_changed:
        moves = _metric_changes(result, result.also_changed)
        lines.append(f"Changed too, for better or worse: {moves}.")
    if result.verdict == "no-regression" and result.trouble:
        lines.append(rests_on(result.trouble))
    return [one_line(line) for line in lines]


def revision_noun(result: Result) -> str:
    """What the history is made of: `commit`, or `release` for prebuilt runtimes."""
    revisions = [end.revision for end in (result.good, result.bad) if end]
    revisions += [culprit.first_bad for culprit in result.culprits]
    released = revisions and not any(map(is_commit_id, revisions))
    return "release" if released else "commit"


def ends(result: Result) -> tuple[str, str]:
    return (
        short(result.good.label) if result.good else "good",
        short(result.bad.label) if result.bad else "bad",
    )


def place(culprit: Culprit, noun: str = "commit") -> str:
    """at commit 1d549eddbe “Its subject”"""
    stretch = f"after {short(culprit.last_good)}, up to {short(culprit.first_bad)}"
    amount = count(len(culprit.candidates), noun)
    if culprit.gradual:
        return f"gradually over the {amount} {stretch}"
    if len(culprit.candidates) > 1:
        return f"at one of the {amount} {stretch}"
    probably = "" if culprit.confirmed else "probably "
    if noun == "release":
        return f"{probably}between releases {culprit.last_good} and {culprit.first_bad}"
    subject = one_line(culprit.details.subject, 90) if culprit.details else ""
    return f"{probably}at commit {short(culprit.first_bad)}" + (f" “{subject}”" if subject else "")


def best_remedy(result: Result) -> Remedy | None:
    """Of the remedies that helped, the one that left the least loss."""

    def rank(remedy: Remedy) -> tuple[bool, float]:
        level = remedy.against_good.ratio if remedy.against_good else None
        if level is None:
            return remedy.outcome != "cured", math.inf
        return remedy.outcome != "cured", -level if result.better == "higher" else level

    helpful = [remedy for remedy in result.remedies if remedy.outcome in ("cured", "helped")]
    return min(helpful, key=rank, default=None)


def headline(result: Result) -> str:
    """What changed, by how much, where, how surely, and the remedy that was tested."""
    said = {"compare": _comparison, "sweep": _sweep, "nightly": _night}.get(result.kind, _hunt)
    return one_line(f"{said(result)}.{_raised_threshold(result)}{_also_worse(result)}")


def _raised_threshold(result: Result) -> str:
    least = result.setup.min_change
    if result.verdict != "no-regression" or least <= _USUAL_MIN_CHANGE:
        return ""
    return f" Only a loss of {percent(least)} or more counts (--min-change)."


def _also_worse(result: Result) -> str:
    parts = [_metric_changes(result, result.also_worse)] if result.also_worse else []
    is_said = any(culprit.trouble for culprit in result.culprits) or _is_about_trouble(result)
    if result.trouble and result.trouble.worse and not is_said:
        parts.append(trouble_change(result.trouble))
    opening = "Also worse" if result.regression else "But clearly worse"
    return f" {opening}: {'; '.join(parts)}." if parts else ""


def _metric_changes(result: Result, changes: list[MetricChange]) -> str:
    def one(item: MetricChange) -> str:
        size = "from zero" if item.ratio is None else signed(item.ratio)
        where = f" with {label_of(result, item.subject)}" if item.subject else ""
        return f"{item.metric} ({size}{where})"

    more = len(changes) - _METRICS_IN_HEADLINE
    return listed([*map(one, changes[:_METRICS_IN_HEADLINE]), *[f"{more} more"] * (more > 0)])


def _is_about_trouble(result: Result) -> bool:
    """Of a regression that has no culprit to say so."""
    if not (result.trouble and result.trouble.worse and result.regression):
        return False
    return not result.culprits and counted(result, result.overall) != "worse"


def _opening(sentence: str) -> str:
    # A name such as `bpftrace.madvise.calls` or `rss` is typed as it stands, so it keeps its case.
    is_word = sentence.partition(" ")[0] in ("throughput", "time", "latency", "memory")
    return sentence[0].upper() + sentence[1:] if is_word else sentence


def _span(result: Result) -> str:
    return "from {} to {}".format(*ends(result))


def _hunt(result: Result) -> str:
    if result.culprits:
        first, *others = result.culprits
        where = place(first, revision_noun(result))
        if first.trouble:
            sentence = f"More runs go wrong {where}: {effect(result, first)} before"
            sentence += f". It lies there with a probability of {probability(first.probability)}"
        else:
            sentence = f"{_opening(effect(result, first))} {where}"
            sentence += f", with a probability of {probability(first.probability)}"
        if standing := sum(not other.mended for other in others):
            sentence += f", and got worse in {count(standing, 'more place')}"
        return sentence + _tested_remedy(result)
    if result.regression:
        located = f"but the {revision_noun(result)} that caused it has not been found"
        if result.trouble and _is_about_trouble(result):
            good, bad = ends(result)
            return f"On {bad}, {trouble_change(result.trouble)} on {good}, {located}"
        loss = _opening(f"{result.metric} {moved(result.overall)}")
        return f"{loss} {_span(result)}, {located}{_tested_remedy(result)}"
    if result.verdict == "inconclusive":
        return f"Inconclusive: {_difference(result)}{_unexcluded(result)}"
    if counted(result, result.overall) == "better":
        improved = f"{result.metric} {moved(result.overall)} {_span(result)}"
        opening = f"No regression in {result.metric}" if result.also_worse else "No regression"
        return f"{opening}: {improved}, which is an improvement"
    return f"No regression found: {_difference(result)}{_unexcluded(result)}"


def _difference(result: Result) -> str:
    overall = result.overall
    if overall.ratio is not None and overall.interval is None and result.verdict == "inconclusive":
        guess = f"seems to have changed by {signed(overall.ratio)}"
        return f"{result.metric} {guess} {_span(result)}, on too few runs to tell"
    if overall.ratio is not None:
        return f"{result.metric} {moved(overall)} {_span(result)}"
    good, bad = ends(result)
    values = [run.metrics.get(result.metric) for run in result.runs if run.judged]
    if any(value is not None for value in values) and not any(values):
        return f"{result.metric} is zero on both {good} and {bad}"
    if len(_measured(result)) < 2:
        return f"{result.metric} has not been measured yet {_span(result)}"
    return f"{result.metric} tells nothing of the change {_span(result)}"


def _measured(result: Result) -> set[str]:
    """The subjects that have more than a trial."""
    return {run.subject for run in result.runs if run.judged}


def _unexcluded(result: Result) -> str:
    loss = result.largest_unexcluded_loss
    if loss is None or loss <= 0:
        return ""
    noun = "drop" if result.better == "higher" else "rise"
    return f"; a {noun} of up to {percent_up(loss)} is not ruled out"


def _tested_remedy(result: Result) -> str:
    remedy = best_remedy(result)
    if remedy is None:
        tried = [item.vm_flags for item in result.remedies if item.outcome == "no-help"]
        if len(tried) > 1:
            return f"; {len(tried)} remedies were tested, and none was shown to help"
        return f"; {tried[0]} was tested, and not shown to help" if tried else ""
    good, bad = ends(result)
    if remedy.against_good is None or remedy.against_good.ratio is None:
        return f"; {remedy.vm_flags} helped on {bad}"
    effect = "is back at" if remedy.outcome == "cured" else "improves to"
    return f"; tested with {remedy.vm_flags}, {bad} {effect} {share_of(remedy.against_good, good)}"


def _comparison(result: Result) -> str:
    if len(result.subjects) < 2:
        return "Nothing was compared"
    first, *sides = result.subjects
    if result.verdict == "inconclusive" and not _measured(result):
        return f"Inconclusive: {result.metric} has not been measured yet on any side"
    if len(sides) > _NAMED_IN_HEADLINE:
        sides.sort(key=lambda side: judged(result, side) != "worse")
    parts = []
    for side in sides[:_NAMED_IN_HEADLINE]:
        measured = side.against_good
        if blamed := next((item for item in result.culprits if item.first_bad == side.id), None):
            if blamed.trouble or blamed.metric:
                other = effect(result, blamed)
                parts.append(f"showed no loss with {side.label}, but {other}, which is worse")
            else:
                parts.append(f"{moved(blamed)} with {side.label}, which is worse")
        elif side.state != "measured":
            parts.append(f"could not be measured with {side.label}")
        elif measured is None or measured.ratio is None:
            lack = "has no ratio" if side.id in _measured(result) else "has not been measured yet"
            parts.append(f"{lack} with {side.label}")
        elif verdict := judged(result, side):
            parts.append(f"{moved(measured)} with {side.label}, which is {verdict}")
        elif direction(measured) and abs(measured.ratio - 1) < result.setup.min_change:
            least = percent(result.setup.min_change)
            parts.append(f"{moved(measured)} with {side.label}, under the {least} that counts")
        else:
            parts.append(f"showed no clear change with {side.label}, at {change(measured)}")
    if len(sides) > _NAMED_IN_HEADLINE:
        parts.append(f"was also measured on {count(len(sides) - _NAMED_IN_HEADLINE, 'more side')}")
    opening = "Inconclusive: against" if result.verdict == "inconclusive" else "Against"
    return f"{opening} {first.label}, {result.metric} " + "; it ".join(parts)


def label_of(result: Result, name: str) -> str:
    """What to call a subject, given its id or its revision."""
    by_id = (subject for subject in result.subjects if subject.id == name)
    by_revision = (subject for subject in result.subjects if subject.revision == name)
    subject = next(by_id, None) or next(by_revision, None)
    return short(subject.label if subject else name)


def _sweep(result: Result) -> str:
    opening = "From {} to {}, ".format(*ends(result)) + result.metric
    if result.verdict == "inconclusive" and not _measured(result):
        return f"{opening} has not been measured yet"
    if result.verdict == "inconclusive":
        opening = f"Inconclusive: f{opening[1:]}"
    if not result.steps:
        if slide := next(iter(result.culprits), None):
            stretch = (
                f"from {label_of(result, slide.last_good)} to {label_of(result, slide.first_bad)}"
            )
            return f"{_opening(effect(result, slide))} {stretch}, with no single step that counts"
        overall = "" if result.overall.ratio is None else f" {moved(result.overall)}, and"
        return f"{opening}{overall} showed no single step that counts"

    def size(measured: Ratio) -> float:
        return abs(math.log(measured.ratio)) if measured.ratio else math.inf

    largest = sorted(result.steps, key=lambda step: (not step.trouble, -size(step)))
    largest = largest[:_NAMED_IN_HEADLINE]
    named = [step for step in result.steps if step in largest]
    parts = [
        f"showed no loss at {label_of(result, step.after)}, where {effect(result, step)}"
        if step.trouble or step.metric
        else f"{moved(step)} at {label_of(result, step.after)}"
        for step in named
    ]
    if unnamed := len(result.steps) - len(named):
        parts.append(f"took {count(unnamed, 'smaller step')}")
    if len(result.steps) == 1 or result.overall.ratio is None:
        return f"{opening} {listed(parts)}"
    return f"{opening} {listed(parts)}; end to end it {moved(result.overall)}"


def _night(result: Result) -> str:
    if not result.nights:
        return _hunt(result)
    night = result.nights[-1]
    head, baseline = short(night.head), short(night.baseline)
    match night.outcome:
        case "baseline":
            return f"{head} is the first baseline: later nights are measured against it"
        case "unchanged" if night.head == night.baseline:
            return f"Nothing to measure: the head has not moved from the baseline {baseline}"
        case "unchanged":
            return f"Nothing to measure: {head} gives the same runtime as the baseline {baseline}"
        case "accepted":
            return f"{head} is accepted as the new baseline"
        case "recovered" if night.ratio is not None:
            level = share_of(night, f"the baseline {baseline}")
            return f"Recovered: {result.metric} at {head} is {level}"
        case "recovered":
            return f"Recovered: the known regression of {result.metric} is gone at {head}"
        case "known" if result.trouble and result.trouble.worse:
            found = f"; that began {place(result.culprits[0])}" if result.culprits else ""
            still = f"{trouble_change(result.trouble)} on the baseline {baseline}"
            return f"Known regression: at {head}, {still}{found}"
        case "known" if night.ratio is not None:
            level = share_of(night, f"the baseline {baseline}")
            found = f"; it got worse {place(result.culprits[0])}" if result.culprits else ""
            return f"Known regression: {result.metric} at {head} is still {level}{found}"
        case "unfinished":
            return f"{_hunt(result)}; the next night carries on"
    return _hunt(result)
