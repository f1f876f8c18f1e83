"""A step that a search found, be it a loss, a failure or a fix, in the words that fit it."""

from dataclasses import dataclass

from ....bisect.store.result import CommitDetails, Culprit, Fix, Result
from ..labels import is_elixir, revision_noun, short
from ..numbers import count, probability
from .culprits import located, unproven


@dataclass(frozen=True)
class Found:
    change: Culprit | Fix
    before: str
    after: str
    commit: CommitDetails | None
    """Of `after`, unless the step may be at another."""
    was: str
    """What revisions are before it: good, or bad."""
    became: str

    @property
    def culprit(self) -> Culprit | None:
        return self.change if isinstance(self.change, Culprit) else None

    @property
    def is_mended(self) -> bool:
        return bool(self.culprit and self.culprit.mended)


def is_single(change: Culprit | Fix) -> bool:
    return len(change.candidates) <= 1 and not change.gradual


def steps(result: Result) -> list[Found]:
    if result.find == "fix":
        return [
            Found(f, f.last_bad, f.first_fixed, f.commit if is_single(f) else None, "bad", "fixed")
            for f in result.fixes
        ]
    was, became = ("unchanged", "changed") if result.find == "change" else ("good", "bad")
    return [
        Found(c, c.last_good, c.first_bad, c.details if is_single(c) else None, was, became)
        for c in located(result)
    ]


def status(result: Result) -> tuple[str, str]:
    """As `verdicts.status` gives it."""
    how = {"culprit": "found", "range": "in a range"}.get(result.verdict)
    if result.find == "fix":
        if how:
            return f"Fix {how}", "better"
        return ("Inconclusive" if result.verdict == "inconclusive" else "No fix found"), "unsure"
    if result.find == "change" and result.changed_answer:
        return (f"Change {how}" if how else "Change, not located"), "worse"
    if result.regression:
        return (f"Failure {how}" if how else "Failure, not located"), "worse"
    if result.verdict == "inconclusive":
        return "Inconclusive", "unsure"
    if result.find == "change":
        return "No change found", "fine"
    if result.changed_answer:
        return "No new failure, but another answer", "mixed"
    return ("No new failure", "mixed") if result.failure else ("No failure found", "fine")


def place(result: Result, step: Found) -> str:
    """at release 27.0"""
    noun = "Elixir" if is_elixir(step.after) else revision_noun(result)
    before, after = (short(name).removeprefix("elixir:") for name in (step.before, step.after))
    if not is_single(step.change):
        return f"after {noun} {before}, by {after} at the latest"
    return f"{'' if step.change.confirmed else 'probably '}at {noun} {after}"


def doubts(result: Result, step: Found) -> list[str]:
    """What the headline has to add to `place`."""
    change = step.change
    among = count(len(change.candidates), revision_noun(result))
    extent = f"It came gradually, over {among}." if change.gradual else f"It is one of {among}."
    return [
        "" if is_single(change) else extent,
        "" if change.confirmed else "Fresh runs have not confirmed this.",
        unproven(result, step.culprit),
    ]


def likelihood(result: Result, change: Culprit | Fix) -> str:
    if change.probability is None:
        return ""
    noun = revision_noun(result)
    where = f"at this {noun}" if is_single(change) else f"among these {noun}s"
    return f"The probability that the change lies {where} is {probability(change.probability)}."


def heading(result: Result, step: Found) -> str:
    noun, change = revision_noun(result), step.change
    if step.is_mended:
        return "An earlier loss, since fixed"
    if not is_single(change):
        extent = "A gradual change over" if change.gradual else "One of"
        return f"{extent} {count(len(change.candidates), noun)}"
    words = f"{'First' if change.confirmed else 'Probably the first'} {step.became} {noun}"
    is_further = step.culprit and step.change != steps(result)[0].change
    return f"{words} of a further change" if is_further else words
