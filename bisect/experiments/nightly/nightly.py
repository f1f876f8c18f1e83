"""Has this branch got worse? The head against the last accepted commit, in the same run.

The baseline moves only to a head that is clearly better, or that the user accepts. So small losses
add up against it until they show, and a gain cannot hide a later loss.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ...measure.context import Lab, open_lab
from ...measure.pairs import bounds, compare_pair, settle
from ...measure.plan import Plan
from ...progress import Progress
from ...store.result import Culprit, End, Night, Ratio, Result, save_result
from ..hunt.hunt import hunt_in
from ..pair_results import overall_fields, turn_to_worst, verdict_fields
from ..results import RESULT, conclude
from .baseline import carried_over, experiment_digest, with_baseline
from .mending import may_be_mended
from .state import Known, Pending, RecordedNight, State, held_state, save_state

_Name = Literal[
    "baseline", "unchanged", "no-regression", "regression", "known", "recovered", "accepted",
    "unfinished",
]  # fmt: skip
_ACCEPT = "once it is to stay, --accept takes it as the new normal"


@dataclass(frozen=True)
class NightlyOptions:
    ref: str
    state: Path
    baseline: str | None = None  # For the first night.
    accept: bool = False


@dataclass(frozen=True)
class _Outcome:
    name: _Name
    result: Result
    state: State
    ratio: Ratio  # The head over the baseline.


def nightly(plan: Plan, watch: NightlyOptions, progress: Progress) -> Result:
    with held_state(watch.state) as earlier:
        # A night that was interrupted resumes; any other starts with no samples.
        previous = earlier.nights[-1].date.isoformat() if earlier and earlier.nights else ""
        series = f"{datetime.now(UTC):%Y-%m-%d} after {previous}"
        with open_lab(replace(plan, fetch=True, series=series), progress) as lab:
            head = lab.history.resolve(watch.ref)
            state = carried_over(lab, earlier, head) if earlier else _first(lab, watch, head)
            if watch.accept:
                state = _accept(lab, state, head)
            tonight = _night(lab, state, head, first=earlier is None)
            if watch.accept and not tonight.result.regression and tonight.name != "unfinished":
                settled = with_baseline(lab, tonight.state, head.revision)
                tonight = replace(tonight, name="accepted", state=settled)
            return _record(lab, tonight, state.baseline, head, watch.state)


def _first(lab: Lab, watch: NightlyOptions, head: End) -> State:
    baseline = lab.history.resolve(watch.baseline) if watch.baseline else head
    if baseline.revision != head.revision:
        lab.history.ends(baseline.name, head.name)
    state = State(ref=watch.ref, baseline=baseline.revision, experiment=experiment_digest(lab))
    return with_baseline(lab, state, baseline.revision)


def _accept(lab: Lab, state: State, head: End) -> State:
    """Only what the user has been shown is accepted: a loss since then still counts."""
    seen = state.pending.head if state.pending else state.known.level if state.known else None
    if seen and lab.history.is_ancestor(seen, head.revision):
        lab.note(f"Accepting the level of {seen[:10]}.")
        return with_baseline(lab, state, seen)
    return with_baseline(lab, state, head.revision)


def _night(lab: Lab, state: State, head: End, *, first: bool) -> _Outcome:
    baseline = _remembered(lab, state.baseline)
    if _same_runtime(lab, baseline, head):
        name: _Name = "recovered" if state.known or state.pending else "unchanged"
        cleared = state.model_copy(update={"known": None, "pending": None, "passed": head.revision})
        name = "baseline" if first and baseline.revision == head.revision else name
        return _Outcome(name, _try_alone(lab, baseline, head), cleared, Ratio())
    if state.known:
        return _follow_up(lab, state, state.known, baseline, head)
    result = _hunt(lab, state, baseline, head)
    if result.verdict != "no-regression":
        return _after_hunt(state, result, head, result.overall)
    name = "recovered" if state.pending else "no-regression"
    return _Outcome(name, result, _passed(lab, state, head, result.overall), result.overall)


def _try_alone(lab: Lab, baseline: End, head: End) -> Result:
    """There is nothing to compare, but a mistake in the workload should show tonight."""
    side = lab.at(head, "good", 0)
    lab.check_versions([head])
    lab.progress.phase("trying the workload")
    lab.require([side])
    return conclude(
        lab,
        side,
        kind="nightly",
        verdict="no-regression",
        good=baseline,
        bad=head,
        overall=Ratio(ratio=1.0, interval=(1.0, 1.0)),
        largest_unexcluded_loss=0.0,
    )


def _hunt(lab: Lab, state: State, good: End, head: End) -> Result:
    commits = lab.history.between(good, head)
    within = [c for c in state.pending.remaining if c in commits] if state.pending else []
    if within:
        lab.note(f"Carrying on with the {len(within):,} commits that the last hunt left.")
    elif state.passed and state.passed not in (good.revision, head.revision):
        within = list(lab.history.between(_remembered(lab, state.passed), head))
    return hunt_in(lab, good, head, kind="nightly", within=within)


def _after_hunt(state: State, result: Result, head: End, ratio: Ratio) -> _Outcome:
    """Of a hunt that found a regression, or ran out of time."""
    if result.remaining or not result.regression:
        pending = state.pending
        if result.regression:
            pending = Pending(head=head.revision, remaining=_narrower(pending, result.remaining))
        return _Outcome("unfinished", result, state.model_copy(update={"pending": pending}), ratio)
    known = Known(
        level=head.revision,
        culprits=[*(state.known.culprits if state.known else []), *_standing(result)],
        findings=result.findings,
    )
    state = state.model_copy(update={"known": known, "pending": None, "passed": None})
    result = result.model_copy(update={"hint": result.hint or _ACCEPT})
    return _Outcome("regression", result, state, ratio)


def _standing(result: Result) -> list[Culprit]:
    """Each with its metric, since a later night's result may be about another."""
    named = {"metric": result.metric}
    return [culprit.model_copy(update=named) for culprit in result.culprits if not culprit.mended]


def _narrower(pending: Pending | None, remaining: list[str]) -> list[str]:
    """A short night must not widen what a longer one had narrowed, unless it contradicts it."""
    earlier = pending.remaining if pending else []
    if not remaining:
        return earlier
    still = set(remaining)
    return [commit for commit in earlier if commit in still] or remaining


def _follow_up(lab: Lab, state: State, known: Known, baseline: End, head: End) -> _Outcome:
    """With a regression known, the head may have recovered, stayed, or got worse still."""
    level = _remembered(lab, known.level)
    first, last = lab.at(baseline, "good", 0), lab.at(head, "bad", 2)
    middle = last if _same_runtime(lab, level, head) else lab.at(level, "candidate", 1)
    lab.check_versions([baseline, head])
    lab.progress.phase("checking on the known regression")
    lab.require(list(dict.fromkeys([first, middle, last])))
    first, middle, last = lab.built_alike([first, middle, last])
    settle(lab, [(first, last), (middle, last)])
    overall = compare_pair(lab, first, last)
    further = compare_pair(lab, middle, last) if middle != last else None

    if overall.cause and further and may_be_mended(lab, known, overall, further):
        lab.note("The known culprit may have been mended, so the loss is hunted afresh.")
        afresh = state.model_copy(update={"known": None, "pending": None, "passed": None})
        result = _hunt(lab, afresh, baseline, head)
        if result.verdict != "no-regression":
            return _after_hunt(afresh, result, head, result.overall)
    elif overall.cause and further and further.cause:
        lab.add(replace(first, role="side", position=None))
        result = _hunt(lab, state, level, head)
        if result.verdict != "no-regression":
            return _after_hunt(state, result, head, overall.ratio)
    for side in (first, middle, last):
        lab.add(side)

    turn_to_worst(lab, [overall])
    fields = verdict_fields(lab, [overall], [])
    name: _Name = "unfinished" if fields["verdict"] == "inconclusive" else "recovered"
    if overall.judgement == "worse":
        name = "known"
        culprits = sorted(known.culprits, key=lambda culprit: -_size(culprit))
        fields = verdict_fields(lab, [overall, *filter(None, [further])], culprits)
        fields |= {"findings": known.findings, "hint": fields.get("hint", _ACCEPT)}
        if culprits:
            lab.notes.append("The culprit's own figures are from the night on which it was found.")
        else:
            reason = "The hunt for this regression could blame no commit."
            fields |= {"verdict": "inconclusive", "regression": True, "reason": reason}
        if further and further.judgement == "better":
            lab.note("Part of the loss has come back.")
            known = known.model_copy(update={"level": head.revision})
        if not further or further.judgement in ("same", "better"):
            update = {"known": known, "pending": None, "passed": head.revision}
            state = state.model_copy(update=update)
    elif name == "recovered":
        state = _passed(lab, state, head, overall.ratio)
    result = conclude(
        lab,
        first,
        kind="nightly",
        good=baseline,
        bad=head,
        commits=len(lab.history.between(baseline, head)),
        **overall_fields(lab, overall, [overall]),
        **fields,
    )
    return _Outcome(name, result, state, overall.ratio)


def _passed(lab: Lab, state: State, head: End, overall: Ratio) -> State:
    low, high = bounds(overall)
    rose, fell = low > 1, high < 1
    clearly_better, clearly_worse = (rose, fell) if lab.metric.better == "higher" else (fell, rose)
    if clearly_better and _size(overall) >= lab.plan.min_change:
        lab.progress.note(f"{head.label} is clearly better, and is the baseline from now on.")
        return with_baseline(lab, state, head.revision)
    # A loss too small to count tonight is part of the one that a later night will hunt.
    passed = state.passed if clearly_worse else head.revision
    return state.model_copy(update={"known": None, "pending": None, "passed": passed})


def _record(lab: Lab, tonight: _Outcome, baseline: str, head: End, folder: Path) -> Result:
    night = RecordedNight(
        date=datetime.now(UTC),
        head=head.revision,
        baseline=baseline,
        culprits=[culprit.first_bad for culprit in tonight.result.culprits if not culprit.mended],
        metric=lab.metric.name,
        outcome=tonight.name,
        **tonight.ratio.model_dump(),
    )
    night = lab.redactor.model(night)
    nights = [*tonight.state.nights, night]
    # A ratio of another metric has no place on this one's trend.
    shown = [
        Night(**n.model_dump(exclude=None if n.metric == night.metric else {"ratio", "interval"}))
        for n in nights
    ]
    result = lab.redactor.model(tonight.result.model_copy(update={"nights": shown}))
    save_result(result, lab.plan.out / RESULT)
    save_state(lab.redactor.model(tonight.state.model_copy(update={"nights": nights})), folder)
    return result


def _remembered(lab: Lab, commit: str) -> End:
    end = lab.history.resolve(commit)
    return end.model_copy(update={"name": end.label})


def _same_runtime(lab: Lab, one: End, other: End) -> bool:
    return len(set(lab.history.identities([one.revision, other.revision]).values())) == 1


def _size(measured: Ratio) -> float:
    return float("inf") if measured.ratio is None else abs(measured.ratio - 1)
