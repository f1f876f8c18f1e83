"""Build BAD without the culprit, and see how much of the loss comes back."""

import math
from dataclasses import replace

from ....builds.runtime import PatchDoesNotApply, Request
from ...measure.context import Lab
from ...measure.pairs import bounds, compare_pair
from ...measure.sides import Side
from ...search.terms import Target
from ...store.result import Culprit, RevertTest
from ..metric_changes import as_ratio, as_trouble
from .recovery import Company, measure_against_loss, share_recovered, tested_ratio

_OUT_OF_TIME = RevertTest(outcome="not-run", note="The budget ran out.")
_MOST_BLOCKS = 400


def revert_test(
    lab: Lab,
    ends: tuple[Side, Side],
    culprit: Culprit,
    target: Target,
    noise: float | None,
    company: Company = (),
) -> RevertTest:
    bad, commit = ends[1], culprit.first_bad
    if lab.out_of_time():
        return _OUT_OF_TIME
    lab.progress.phase(f"reverting {commit[:10]} on {bad.label}")
    runtime = lab.runtime(bad)
    request = Request(bad.revision or "", revert=commit, documented=runtime.method == "documented")
    reverted = lab.add(
        replace(
            bad,
            id=f"{bad.id}-{commit[:10]}",
            label=f"{bad.label} without {commit[:10]}",
            origin=request,
            role="revert",
            position=None,
        )
    )
    if lab.build([reverted]) and lab.runtime(reverted).key == runtime.key:
        note = "The revert left the runtime as it was."
        return RevertTest(outcome="unchanged", note=note, wins_back=False)
    if lab.works(reverted) and lab.runtime(reverted).method != runtime.method:
        note = f"It needed OTP's documented build, and so cannot be set against {bad.label}."
        return RevertTest(outcome="not-run", note=note)
    if target.is_sporadic:
        tested = _test_sporadic_loss(lab, ends, reverted, target)
    else:
        tested = _test_steady_loss(lab, ends, reverted, culprit, noise, company)
    if tested is None and (failure := lab.bench.failures.get(reverted)):
        conflicts = isinstance(failure, PatchDoesNotApply)
        return RevertTest(
            outcome="does-not-apply" if conflicts else "unbuildable",
            note="\n".join(filter(None, [failure.message, failure.output])),
        )
    return tested or _OUT_OF_TIME


def _test_steady_loss(
    lab: Lab,
    ends: tuple[Side, Side],
    reverted: Side,
    culprit: Culprit,
    noise: float | None,
    company: Company,
) -> RevertTest | None:
    good, bad = ends
    if not measure_against_loss(lab, ends, reverted, culprit, noise, company):
        return None
    recovered = share_recovered(lab, good, bad, reverted)
    wins_back = True if recovered is not None and recovered >= 0.5 else None
    if culprit.ratio:
        # In shares of the culprit's own loss: 0 is BAD, and 1 is BAD with all of that won back.
        limits = bounds(tested_ratio(lab, bad, reverted))
        least, most = sorted(-math.log(max(x, 1e-300)) / math.log(culprit.ratio) for x in limits)
        wins_back = True if least > 0 and least + most >= 1 else False if most < 0.25 else None
    against_good = tested_ratio(lab, good, reverted)
    return RevertTest(
        outcome="measured", against_good=against_good, recovered=recovered, wins_back=wins_back
    )


def _test_sporadic_loss(
    lab: Lab, ends: tuple[Side, Side], reverted: Side, target: Target
) -> RevertTest | None:
    """Until BAD is clearly worse than BAD without the culprit, or that is worse than GOOD."""
    good, bad = ends
    while lab.works(reverted) and not lab.out_of_time():
        without, left = (
            compare_pair(lab, *pair, ["revert"]) for pair in ((reverted, bad), (good, reverted))
        )
        if without.cause or left.cause or without.comparison.runs_of_each >= _MOST_BLOCKS:
            return RevertTest(
                outcome="measured",
                against_good=as_ratio(left.comparison.overall(target)),
                wins_back=True if without.cause else None,
                trouble=as_trouble(without.comparison.trouble(None)) if target.trouble else None,
            )
        lab.measure([good, bad, reverted], "revert")
    return None
