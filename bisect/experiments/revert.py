"""Build BAD without the culprit, and see how much of the loss comes back."""

from dataclasses import replace

from ...builds.runtime import PatchDoesNotApply, Request
from ..result import Ratio, RevertTest
from .lab import Lab
from .recovery import Company, measure_against_loss, share_recovered, tested_ratio
from .sides import Side

_OUT_OF_TIME = RevertTest(outcome="not-run", note="The budget ran out.")


def revert_test(
    lab: Lab,
    ends: tuple[Side, Side],
    culprit: str,
    loss: Ratio,
    noise: float | None,
    company: Company,
) -> RevertTest:
    good, bad = ends
    if lab.out_of_time():
        return _OUT_OF_TIME
    lab.progress.phase(f"reverting {culprit[:10]} on {bad.label}")
    runtime = lab.runtime(bad)
    request = Request(bad.revision or "", revert=culprit, documented=runtime.method == "documented")
    reverted = lab.add(
        replace(
            bad,
            id=f"{bad.id}-{culprit[:10]}",
            label=f"{bad.label} without {culprit[:10]}",
            origin=request,
            role="revert",
            position=None,
        )
    )
    if lab.build([reverted]) and lab.runtime(reverted).key == runtime.key:
        return RevertTest(outcome="unchanged", note="The revert left the runtime as it was.")
    if measure_against_loss(lab, ends, reverted, loss, noise, company):
        return RevertTest(
            outcome="measured",
            against_good=tested_ratio(lab, good, reverted),
            recovered=share_recovered(lab, good, bad, reverted),
        )
    if failure := lab.bench.failures.get(reverted):
        conflicts = isinstance(failure, PatchDoesNotApply)
        return RevertTest(
            outcome="does-not-apply" if conflicts else "unbuildable",
            note="\n".join(filter(None, [failure.message, failure.output])),
        )
    return _OUT_OF_TIME
