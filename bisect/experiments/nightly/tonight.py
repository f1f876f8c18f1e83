"""What a night found, and the state that follows from that."""

from dataclasses import dataclass

from ...store.result import Culprit, End, NightOutcome, Ratio, Result
from .baseline import Baselines
from .state import Known, Pending, State

ACCEPT_HINT = "if you decide to live with this regression, --accept takes it as the new normal"


@dataclass(frozen=True)
class Tonight:
    outcome: NightOutcome
    result: Result
    state: State
    ratio: Ratio  # The head over the baseline.


def after_hunt(state: State, result: Result, head: End, ratio: Ratio) -> Tonight:
    """Of a hunt that found a regression, or ran out of time."""
    if result.remaining or not result.regression:
        pending = state.pending
        if result.regression:
            remaining = narrower(pending.remaining if pending else [], result.remaining)
            pending = Pending(head=head.revision, remaining=remaining)
        return Tonight("unfinished", result, state.model_copy(update={"pending": pending}), ratio)
    known = Known(
        level=head.revision,
        culprits=[*(state.known.culprits if state.known else []), *_standing(result)],
        findings=result.findings,
    )
    result = result.model_copy(update={"hint": result.hint or ACCEPT_HINT})
    return Tonight("regression", result, state.cleared(known=known), ratio)


def after_pass(baselines: Baselines, state: State, head: End, result: Result) -> State:
    """Of a head that is no worse than the baseline."""
    if is_gain(result):
        baselines.notes.add(f"{head.label} is clearly better, and is the baseline from now on.")
        return baselines.moved(state, head.revision)
    # A loss too small to count tonight is part of the one that a later night will hunt.
    return state.cleared(passed=state.passed if is_slip(result) else head.revision)


def is_gain(result: Result) -> bool:
    low, high = result.overall.bounds
    is_clear = low > 1 if result.better == "higher" else high < 1
    return is_clear and size(result.overall) >= result.setup.min_change


def is_slip(result: Result) -> bool:
    """Clearly worse, by however little."""
    low, high = result.overall.bounds
    return high < 1 if result.better == "higher" else low > 1


def size(measured: Ratio) -> float:
    return float("inf") if measured.ratio is None else abs(measured.ratio - 1)


def _standing(result: Result) -> list[Culprit]:
    """Each with its metric, since a later night's result may be about another."""
    named = {"metric": result.metric}
    return [culprit.model_copy(update=named) for culprit in result.culprits if not culprit.mended]


def narrower(earlier: list[str], remaining: list[str]) -> list[str]:
    """A short night must not widen what a longer one had narrowed, unless it contradicts it."""
    if not remaining:
        return earlier
    still = set(remaining)
    return [commit for commit in earlier if commit in still] or remaining
