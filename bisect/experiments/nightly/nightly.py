"""Has this branch got worse? The head against the last accepted commit, in the same run.

The baseline moves only to a head that is clearly better, or that the user accepts. So small losses
add up against it until they show, and a gain cannot hide a later loss.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from ...history.git import GitHistory
from ...measure.context import Context, open_context
from ...measure.measurement import open_measurement
from ...measure.plan import Plan
from ...measure.sides import side_at
from ...progress import Progress
from ...search.figures import NO_CHANGE
from ...store.nights import append_night
from ...store.result import End, Night, NightOutcome, Ratio, Result
from ..hunt.hunt import Hunt, open_revisions
from ..results import give
from .baseline import Baselines, CommitBaselines, experiment_digest
from .follow_up import follow_up
from .record import night_record
from .state import RecordedNight, State, held_state, save_state
from .tonight import Tonight, after_hunt, after_pass


@dataclass(frozen=True)
class NightlyOptions:
    ref: str
    state: Path
    baseline: str | None = None  # For the first night.
    accept: bool = False


def nightly(plan: Plan, options: NightlyOptions, progress: Progress) -> Result:
    with (
        held_state(options.state) as earlier,
        open_context(for_tonight(plan, earlier), progress) as context,
    ):
        history = context.open_history()
        assert isinstance(history, GitHistory)
        digest = experiment_digest(plan, context.workload.fingerprint)
        baselines = CommitBaselines(history, context.notes, digest)
        head = history.resolve(options.ref)
        state = starting_state(baselines, earlier, options, head)
        tonight = _night(context, baselines, state, head, is_first=earlier is None)
        if options.accept and not tonight.result.regression and tonight.outcome != "unfinished":
            settled = baselines.moved(tonight.state, head.revision)
            tonight = replace(tonight, outcome="accepted", state=settled)
        return end_night(context, tonight, state.baseline, head, options.state)


def starting_state(
    baselines: Baselines, earlier: State | None, options: NightlyOptions, head: End
) -> State:
    if earlier and options.accept:
        # A changed workload would clear the record of the head at which the loss was seen.
        earlier = earlier.model_copy(update={"experiment": baselines.experiment})
    if earlier:
        state = baselines.carried_over(earlier, head)
    else:
        state = baselines.first(options.baseline, head)
    return baselines.accepted(state, head) if options.accept else state


def for_tonight(plan: Plan, earlier: State | None) -> Plan:
    """A night that was interrupted resumes; any other starts with no samples."""
    previous = earlier.nights[-1].date.isoformat() if earlier and earlier.nights else ""
    return replace(plan, fetch=True, series=f"{datetime.now(UTC):%Y-%m-%d} after {previous}")


def _night(
    context: Context, baselines: CommitBaselines, state: State, head: End, *, is_first: bool
) -> Tonight:
    baseline = baselines.end(state.baseline)
    outcome: NightOutcome
    if baselines.same_runtime(baseline, head):
        outcome = "recovered" if state.known or state.pending else "unchanged"
        outcome = "baseline" if is_first and baseline.revision == head.revision else outcome
        cleared = state.cleared(passed=head.revision)
        return Tonight(outcome, _try_alone(context, baseline, head), cleared, Ratio())
    if state.known:
        return follow_up(context, baselines, state, state.known, head)
    within = baselines.suspects(state, baseline, head)
    commits = open_revisions(context, baseline, head)
    with open_measurement(context, commits.ends) as measurement:
        result = Hunt(measurement, commits, "nightly", within).run()
    if result.verdict != "no-regression":
        return after_hunt(state, result, head, result.overall)
    outcome = "recovered" if state.pending else "no-regression"
    return Tonight(outcome, result, after_pass(baselines, state, head, result), result.overall)


def _try_alone(context: Context, baseline: End, head: End) -> Result:
    """There is nothing to compare, but a mistake in the workload should show tonight."""
    side = side_at(head, "good", 0, prebuilt=False)
    context.check_versions(head.revision)
    context.progress.phase("trying the workload")
    with open_measurement(context, [side]) as measurement:
        return give(
            measurement,
            side,
            kind="nightly",
            verdict="no-regression",
            good=baseline,
            bad=head,
            overall=NO_CHANGE,
            largest_unexcluded_loss=0.0,
        )


def end_night(context: Context, tonight: Tonight, baseline: str, head: End, folder: Path) -> Result:
    """Gives the answer, and keeps the state and the night's record in `folder`."""
    night = RecordedNight(
        date=datetime.now(UTC),
        head=head.revision,
        baseline=baseline,
        culprits=[culprit.first_bad for culprit in tonight.result.culprits if not culprit.mended],
        metric=tonight.result.metric,
        outcome=tonight.outcome,
        **tonight.ratio.model_dump(),
    )
    nights = [*tonight.state.nights, night]
    # A ratio of another metric has no place on this one's trend.
    shown = [
        Night(**n.model_dump(exclude=None if n.metric == night.metric else {"ratio", "interval"}))
        for n in nights
    ]
    result = context.answer.give(tonight.result.model_copy(update={"nights": shown}))
    known = tonight.state.known
    culprits = [context.redactor.model(one) for one in known.culprits] if known else result.culprits
    append_night(night_record(result, tonight.state.ref, culprits), folder)
    save_state(context.redactor.model(tonight.state.model_copy(update={"nights": nights})), folder)
    return result
