"""Which commit made it worse, and why?"""

import shlex
from collections.abc import Sequence
from typing import Any, Literal

from ...builds.runtime import Request
from ..progress import Progress
from ..result import Culprit, Diagnosis, End, Finding, Ratio, Result
from ..search import terms
from .diagnosis import diagnose
from .lab import Lab, open_lab
from .outcome import conclude
from .plan import Plan
from .pursuit import Pursuit
from .recovery import Company
from .remedies import first_to_try, try_remedies
from .revert import revert_test

_CANDIDATES_DESCRIBED = 200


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

    outcome = pursuit.run()
    lab.progress.remaining(None, None)
    culprits = [_describe(lab, pursuit, culprit, bad) for culprit in outcome.culprits]
    if outcome.regression and lab.instruments.working:
        lab.progress.phase("diagnosing")
    diagnoses = _diagnoses(lab, pursuit, outcome)
    findings = _findings(diagnoses)
    loss = _ratio(outcome.overall)
    treated = first_to_try(pursuit.ends[1], findings) if lab.plan.remedies else []
    company = [(side, loss) for side in treated]
    culprits = [
        _with_revert(lab, pursuit, culprit, outcome.noise, [] if place else company)
        for place, culprit in enumerate(culprits)
    ]
    remedies = []
    if lab.plan.remedies:
        remedies = try_remedies(lab, *pursuit.ends, findings, loss, outcome.noise)
    levels = {
        pursuit.side(name).id: _ratio(level) for name, level in pursuit.search.levels().items()
    }
    return conclude(
        lab,
        pursuit.ends[0],
        levels=levels,
        verdict=outcome.verdict,
        regression=outcome.regression,
        overall=loss,
        culprits=culprits,
        findings=findings,
        diagnoses=diagnoses,
        remedies=remedies,
        remaining=list(outcome.remaining),
        largest_unexcluded_loss=outcome.largest_unexcluded_loss,
        noise=outcome.noise,
        reason=outcome.reason,
        hint=_hint(lab, pursuit, outcome, good, bad, resumes=kind == "run"),
        **common,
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


def _describe(lab: Lab, pursuit: Pursuit, culprit: terms.Culprit, bad: End) -> Culprit:
    exact = len(culprit.candidates) == 1
    listed = () if exact else culprit.candidates[:_CANDIDATES_DESCRIBED]
    commits = lab.history.commits(listed)
    for name in (culprit.last_good, culprit.first_bad):
        if (built := pursuit.built_side(name)) and built.revision != name:
            lab.note(f"{name[:10]} was measured as {built.label}, which has the same runtime.")
    return Culprit(
        first_bad=culprit.first_bad,
        last_good=culprit.last_good,
        candidates=list(culprit.candidates),
        probability=culprit.probability,
        ratio=culprit.effect.ratio,
        interval=culprit.effect.interval,
        gradual=culprit.gradual,
        confirmation=_ratio(culprit.confirmation) if culprit.confirmation else None,
        details=lab.history.details(culprit.first_bad, bad.revision) if exact else None,
        candidate_commits=[commits[name] for name in listed if name in commits],
    )


def _with_revert(
    lab: Lab, pursuit: Pursuit, culprit: Culprit, noise: float | None, company: Company
) -> Culprit:
    if lab.plan.prebuilt or not lab.plan.revert_test or len(culprit.candidates) > 1:
        return culprit
    tested = revert_test(lab, pursuit.ends, culprit.first_bad, culprit, noise, company)
    return culprit.model_copy(update={"revert": tested})


def _diagnoses(lab: Lab, pursuit: Pursuit, outcome: terms.Outcome) -> list[Diagnosis]:
    """Of the ends, and of the largest culprit against its parent, where nothing else differs."""
    if not lab.instruments.working:
        return []
    diagnoses = [diagnose(lab, *pursuit.ends, in_depth=outcome.regression)]
    for culprit in outcome.culprits[:1]:
        before, after = map(pursuit.built_side, (culprit.last_good, culprit.first_bad))
        if before and after and (before, after) != pursuit.ends:
            diagnoses.append(diagnose(lab, before, after))
    return diagnoses


def _findings(diagnoses: Sequence[Diagnosis]) -> list[Finding]:
    """The culprit's own come first; the ends add the kinds that it does not show."""
    findings: list[Finding] = []
    for diagnosis in reversed(diagnoses):
        known = {finding.id for finding in findings}
        findings += [finding for finding in diagnosis.findings if finding.id not in known]
    return findings


def _hint(
    lab: Lab, pursuit: Pursuit, outcome: terms.Outcome, good: End, bad: End, *, resumes: bool
) -> str:
    hints = [outcome.hint]
    if resumes and "--budget" in outcome.hint and "carries on" not in outcome.hint:
        hints.append("the same command carries on from the runs made so far")
    if outcome.verdict == "no-regression" and len(pursuit.parents) > 1:
        sweep = ["otp-bisect", "sweep", good.label, bad.label, *["--prebuilt"] * lab.plan.prebuilt]
        hints.append(
            "a regression can come and go inside a range: "
            f"`{shlex.join([*sweep, *lab.plan.options])}` shows what lies between"
        )
    elif outcome.verdict == "culprit" and lab.plan.prebuilt:
        first = outcome.culprits[0]
        run = ["otp-bisect", "run", f"OTP-{first.last_good}", f"OTP-{first.first_bad}"]
        hints.append(
            f"`{shlex.join([*run, *lab.plan.options])}` builds from source and names the commit"
        )
    return "; ".join(filter(None, hints))


def _ratio(estimate: terms.Estimate) -> Ratio:
    return Ratio(ratio=estimate.ratio, interval=estimate.interval)
