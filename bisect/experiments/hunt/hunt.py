"""Which commit made it worse, and why?"""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from ....builds.runtime import Request
from ....host.errors import Failure
from ...measure.context import Lab, open_lab
from ...measure.plan import Plan
from ...progress import Progress
from ...store.result import Culprit, End, Ratio, Remedy, Result
from ..metric_changes import as_change, as_ratio, as_trouble, other_metrics
from ..results import conclude
from .culprits import Suspects
from .remedies import try_remedies
from .search_loop import Pursuit


def hunt(plan: Plan, good: str, bad: str, progress: Progress) -> Result:
    with open_lab(plan, progress) as lab:
        return hunt_in(lab, *lab.history.ends(good, bad))


def hunt_in(
    lab: Lab,
    good: End,
    bad: End,
    *,
    kind: Literal["run", "nightly"] = "run",
    within: Sequence[str] = (),
) -> Result:
    """`within` is where an earlier hunt, cut short, had narrowed the range to."""
    pursuit = Pursuit(lab, good, bad, within)
    _announce(lab, pursuit, good, bad)
    commits = len(pursuit.parents)
    common: dict[str, Any] = {"kind": kind, "good": good, "bad": bad, "commits": commits}
    lab.progress.phase("building and trying the ends")
    lab.require(pursuit.ends)
    if pursuit.ends_are_alike:
        return conclude(
            lab,
            pursuit.ends[0],
            verdict="no-regression",
            overall=Ratio(ratio=1.0, interval=(1.0, 1.0)),
            largest_unexcluded_loss=0.0,
            reason="the ends differ only in files that are not built, and so give the same runtime",
            **common,
        )

    suspects = Suspects(lab, pursuit)
    remedies: list[Remedy] = []

    def answer(*notes: str) -> Result:
        fields = _outcome_fields(lab, pursuit, suspects)
        hint = _hint(lab, pursuit, suspects, fields.pop("hint"), good, bad, resumes=kind == "run")
        return conclude(
            lab, pursuit.ends[0], remedies=remedies, hint=hint, notes=notes, **fields, **common
        )

    def step(what: str, action: Callable[[], object]) -> object:
        """Once there is an answer, what fails is a note in it."""
        try:
            return action()
        except (Failure, OSError) as error:
            lab.fail(f"{what} failed: {error}. The same command tries it again.")
            return True

    lab.progress.remaining(None, None)
    if suspects.outcome.regression:
        answer("This is the answer as first found. Its checks and its diagnosis did not finish.")
    settled = False
    while not settled:
        step("The diagnosis", suspects.diagnose)
        settled = not suspects.culprits or bool(step("Checking the culprit", suspects.check_first))
    lab.progress.remaining(None, None)
    for culprit in suspects.culprits:
        step("Reading the culprit's history", partial(suspects.describe, culprit))
        step("The revert test", partial(suspects.test_revert, culprit))
    if lab.plan.remedies:
        outcome, findings = suspects.outcome, suspects.findings
        tried = try_remedies(lab, *pursuit.ends, findings, as_ratio(outcome.overall), outcome.noise)
        step("Trying remedies", lambda: remedies.extend(tried))
    return answer()


def _outcome_fields(lab: Lab, pursuit: Pursuit, suspects: Suspects) -> dict[str, Any]:
    outcome, culprits = suspects.outcome, suspects.culprits
    verdict, reason, hint = outcome.verdict, outcome.reason, outcome.hint
    if culprits and culprits[0].mended:
        verdict, reason = "inconclusive", _all_mended(culprits[0], pursuit.ends[1].label)
        hint, culprits = f"hunt from {culprits[0].first_bad[:10]} on, or sweep that range", []
    elif culprits:
        first = culprits[0]
        is_exact = len(first.candidates) == 1 and first.confirmed and not first.gradual
        verdict = "culprit" if is_exact else "range"
        if first.confirmed and not suspects.is_checked:
            reason = f"it has not been checked that {pursuit.ends[1].label} still has this loss"
    main = outcome.main and as_change(lab.metrics.main.name, outcome.main)
    levels = pursuit.search.levels()
    return {
        "levels": {pursuit.side(name).id: as_ratio(level) for name, level in levels.items()},
        "verdict": verdict,
        "regression": outcome.regression,
        "overall": as_ratio(outcome.overall),
        "trouble": as_trouble(outcome.trouble),
        "main_metric": main,
        "culprits": culprits,
        "findings": suspects.findings,
        "diagnoses": suspects.diagnoses,
        "remaining": list(outcome.remaining),
        "largest_unexcluded_loss": outcome.largest_unexcluded_loss,
        "noise": outcome.noise,
        "reason": reason,
        "hint": hint,
        **other_metrics(lab.metrics, {None: outcome.changed}),
    }


def _all_mended(culprit: Culprit, bad: str) -> str:
    return (
        f"{culprit.first_bad[:10]} brought a loss, but reverting it on {bad} wins nothing back, "
        "and no later commit was found that explains the loss there"
    )


def _announce(lab: Lab, pursuit: Pursuit, good: End, bad: End) -> None:
    """What the names mean, how much lies between them, and how long that may take."""
    noun, count = lab.history.noun, len(pursuit.parents)
    for word, end in (("Good", good), ("Bad", bad)):
        pursuit.plain_side(end.revision)
        short = end.revision if lab.plan.prebuilt else end.revision[:10]
        tag = f"{end.label}, " if end.label not in (end.name, short) else ""
        named = f"{end.name} is " if end.name != short else ""
        lab.progress.note(f"{word}: {named}{tag}{noun} {short}.")
    lab.check_versions([good, bad])
    builder = lab.supply.builder
    builds = pursuit.expected_builds()
    builds -= sum(builder.is_cached(Request(end.revision)) for end in (good, bad))
    minutes = max(1, round(builds * builder.expected_seconds / 60))
    runtimes = len({pursuit.identities[revision] for revision in pursuit.parents})
    distinct = f", with {runtimes:,} distinct runtimes" if runtimes != count else ""
    work = "download" if lab.plan.prebuilt else "build"
    cost = f"about {builds} {work}{'s' * (builds != 1)} ({minutes} min)" if builds else f"no {work}"
    lab.progress.note(
        f"{count:,} {noun}{'s' * (count != 1)} to search{distinct}. "
        f"Expect {cost}, and some {10 * pursuit.expected_builds()} runs. Engine: {lab.engine.name}."
    )
    if builds * builder.expected_seconds > lab.plan.budget:
        lab.progress.warn(
            f"the {work}s alone may take longer than --budget allows",
            "raise it; a hunt that runs out of time says what is known, and can be carried on",
        )


def _hint(
    lab: Lab, pursuit: Pursuit, suspects: Suspects, hint: str, good: End, bad: End, *, resumes: bool
) -> str:
    hints, outcome = [hint], suspects.outcome
    if resumes and "--budget" in hint and "carries on" not in hint:
        hints.append("the same command carries on from the runs made so far")
    if outcome.verdict == "no-regression" and len(pursuit.parents) > 1:
        sweep = ["otp-bisect", "sweep", good.label, bad.label, *["--prebuilt"] * lab.plan.prebuilt]
        hints.append(
            "a regression can come and go inside a range: "
            f"`{shlex.join([*sweep, *lab.plan.options])}` shows what lies between"
        )
    elif outcome.verdict == "culprit" and lab.plan.prebuilt:
        first = suspects.culprits[0]
        run = ["otp-bisect", "run", f"OTP-{first.last_good}", f"OTP-{first.first_bad}"]
        hints.append(
            f"`{shlex.join([*run, *lab.plan.options])}` builds from source and names the commit"
        )
    return "; ".join(filter(None, hints))
