"""What the page, the summary and the test report all say below the headline."""

from ...bisect.store.result import (
    Culprit,
    Diagnosis,
    Finding,
    Night,
    Remedy,
    Result,
    SideResult,
    Trouble,
)
from ..samples import along_history, measured_pair
from . import headlines
from .trouble import struck

_NIGHTS = {
    "baseline": ("First baseline", "neutral"),
    "unchanged": ("Unchanged", "neutral"),
    "no-regression": ("No regression", "fine"),
    "regression": ("Regression", "worse"),
    "known": ("Known regression", "worse"),
    "recovered": ("Recovered", "better"),
    "accepted": ("Accepted as baseline", "neutral"),
    "unfinished": ("Unfinished", "unsure"),
}
_REMEDIES = {
    "cured": ("Cured it", "better"),
    "helped": ("Helped", "better"),
    "no-help": ("Not shown to help", "neutral"),
    "failed": ("Could not run", "unsure"),
}
_UNTESTED_REVERT = {
    "does-not-apply": "The revert does not apply cleanly to {}, so it was not tested.",
    "unbuildable": "With the culprit reverted, {} could not be built or run.",
    "not-run": "The revert was not tested on {}.",
}


def status(result: Result) -> tuple[str, str]:
    """The verdict in a few words, and its tone: worse, better, fine, unsure or neutral."""
    if result.kind == "nightly" and result.nights:
        return night_status(result.nights[-1])
    if result.kind in ("compare", "sweep"):
        if result.regression or any(step.worse for step in result.steps):
            return ("A side is worse" if result.kind == "compare" else "Regression"), "worse"
    elif result.verdict == "culprit":
        several = sum(not culprit.mended for culprit in result.culprits) > 1
        return ("Culprits found" if several else "Culprit found"), "worse"
    elif result.verdict == "range":
        return "Regression in a range", "worse"
    elif result.regression:
        return "Regression, not located", "worse"
    if result.verdict == "inconclusive":
        return "Inconclusive", "unsure"
    if result.also_worse:
        return f"No regression in {headlines.one_line(result.metric, 40)}", "fine"
    if headlines.counted(result, result.overall) == "better":
        return "Improvement", "better"
    return "No regression found", "fine"


def night_status(night: Night) -> tuple[str, str]:
    return _NIGHTS[night.outcome]


def remedy_status(remedy: Remedy) -> tuple[str, str]:
    return _REMEDIES[remedy.outcome]


def title(result: Result) -> str:
    if result.kind == "compare":
        return headlines.one_line(" vs ".join(side.label for side in result.subjects), 120)
    return "{} to {}".format(*headlines.ends(result))


def sentence(text: str) -> str:
    """A message as the terminal shows it, made to stand alone."""
    text = text.strip()
    first = text.partition(" ")[0].rstrip(",:")
    if first.isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    return text if not text or text[-1] in ".!?" else text + "."


def culprit_heading(result: Result, culprit: Culprit) -> str:
    noun = headlines.revision_noun(result)
    if culprit.mended:
        return "An earlier loss, since mended"
    if culprit.gradual:
        return f"A slide over {headlines.count(len(culprit.candidates), noun)}"
    if len(culprit.candidates) > 1:
        return f"One of {headlines.count(len(culprit.candidates), noun)}"
    return f"First bad {noun}" if culprit.confirmed else f"Suspected {noun}"


def confirmation(result: Result, culprit: Culprit) -> str:
    after, before = headlines.short(culprit.first_bad), headlines.short(culprit.last_good)
    if not culprit.confirmed:
        return f"Time ran out before fresh runs set {after} apart from {before}."
    if culprit.trouble:
        return f"On fresh runs alone, clearly more of them went wrong on {after} than on {before}."
    if culprit.confirmation is None:
        return f"{after} was not measured against {before} on fresh runs."
    metric, moved = culprit.metric or result.metric, headlines.moved(culprit.confirmation)
    before, after = measured_names(result, culprit)
    return f"On fresh runs alone, {metric} {moved} from {before} to {after}."


def standing(result: Result, culprit: Culprit) -> str:
    """Why the loss is taken to last up to BAD, where no revert shows it."""
    bad, noun = headlines.ends(result)[1], headlines.revision_noun(result)
    if culprit.standing == "finding":
        return f"{bad} shows the same finding as this {noun}"
    if culprit.standing == "later-revisions":
        return f"the later {noun}s that were measured, at even steps up to {bad}, all have the loss"
    return ""


def trouble_without(result: Result, trouble: Trouble) -> str:
    """Of a revert test."""
    bad, without, with_it = headlines.ends(result)[1], struck(trouble.good), struck(trouble.bad)
    return f"without it, {without} runs of {bad} went wrong, against {with_it}"


def measured_names(result: Result, culprit: Culprit) -> list[str]:
    """The last good and the first bad, each with the commit that was run in its place, if any."""
    names = (culprit.last_good, culprit.first_bad)
    return [
        f"{headlines.short(name)} (measured as {headlines.short(subject.label)}, the same runtime)"
        if subject and subject.revision != name
        else headlines.short(name)
        for name, subject in zip(names, measured_pair(result, culprit), strict=True)
    ]


def revert(result: Result, culprit: Culprit) -> str:
    """Empty where no revert could be tried: for a release, or a range."""
    test = culprit.revert
    if test is None:
        return ""
    good, bad = headlines.ends(result)
    if test.outcome == "unchanged":
        return f"Reverting the culprit leaves the runtime of {bad} as it is: nothing to test."
    if test.outcome != "measured":
        # What git or the compiler printed follows the first line, and is shown with the runtime.
        why = "" if test.outcome == "does-not-apply" else test.note.partition("\n")[0]
        return f"{_UNTESTED_REVERT[test.outcome].format(bad)} {sentence(why)}".strip()
    if test.trouble:
        return sentence(trouble_without(result, test.trouble))
    text = (
        f"With the culprit reverted, {bad} measured {headlines.share_of(test.against_good, good)}"
    )
    if test.recovered is not None:
        share = headlines.percent(test.recovered)
        share = "none" if test.recovered <= 0 else "all" if test.recovered >= 1 else share
        text += f": by that estimate, {share} of the loss came back"
    return f"{text}. {sentence(test.note)}".strip()


def cut_short(result: Result) -> list[str]:
    """The notes on what the budget left undone."""
    return [note for note in result.notes if note.startswith("The budget ")]


def unexplained(result: Result) -> str:
    """What stands in place of findings. Empty when there is no loss to explain."""
    if result.findings or any(diagnosis.findings for diagnosis in result.diagnoses):
        return ""
    if not (result.regression or result.culprits):
        return ""
    if any("diagnosis" in note for note in cut_short(result)):
        return "No cause has been found yet: the budget ran out before every probe had its turn."
    if any(culprit.trouble for culprit in result.culprits[:1]):
        return "No cause was sought: the probes watch single runs, and only some runs go wrong."
    if not any(diagnosis.counters for diagnosis in result.diagnoses):
        return "No probe readings were compared, so this report cannot say why it changed."
    text = "Nothing that the probes measured explains the change."
    if absent := [probe.name for probe in result.probes if probe.state != "ok"]:
        text += f" Readings are missing from {headlines.listed(absent)}."
    return text


def pair(result: Result, diagnosis: Diagnosis) -> tuple[str, str]:
    """The labels of its good and its bad side."""
    good, bad = diagnosis.good.subject, diagnosis.bad.subject
    return headlines.label_of(result, good), headlines.label_of(result, bad)


def choice(result: Result) -> str:
    """For a sweep: what to move to, and what to pass over."""
    stops = along_history(result) if result.kind == "sweep" else []
    if result.verdict == "inconclusive":
        return ""
    levels = [(stop, stop.against_good) for stop in stops[1:]]
    known = [(stop, level) for stop, level in levels if level and level.ratio and level.interval]
    if not known:
        return ""
    first = headlines.short(stops[0].label)
    worse = [stop for stop, _ in known if headlines.judged(result, stop) == "worse"]
    fit = [(s, level) for s, level in known if s not in worse and s.judgement != "undecided"]
    if len(worse) == len(known):
        return f"Each one that was measured after {first} is worse than it."
    text = f"None was shown to be as good as {first}."
    for newest, level in fit[-1:]:
        shown = "shown to be no worse" if newest.judgement else "not shown to be worse"
        text = f"The newest that was {shown} than {first} is "
        text += f"{headlines.short(newest.label)}, at {headlines.change(level)}."
    names = [headlines.short(stop.label) for stop in worse[:8]]
    names += [f"{len(worse) - 8} more"] if len(worse) > 8 else []
    return f"{text} Worse than {first}: {headlines.listed(names)}." if worse else text


def scope(result: Result, finding: Finding) -> str:
    """Which two it is about, where that is not simply the ends."""
    found = [diagnosis for diagnosis in result.diagnoses if finding in diagnosis.findings]
    if not found or result.kind not in ("compare", "sweep"):
        return ""
    return "{1} against {0}".format(*pair(result, found[0]))


def located(result: Result) -> list[Culprit]:
    """What a search found. The culprits of a comparison or a sweep are its sides and steps."""
    return result.culprits if result.kind in ("run", "nightly") else []


def state(subject: SideResult) -> str:
    """Why it has no samples, if that is its own fault."""
    if subject.state == "unbuildable" and " does not apply " in subject.failure.partition("\n")[0]:
        return "Does not apply"
    return {"unbuildable": "Does not build", "crashes": "The workload crashes"}.get(
        subject.state, ""
    )


def cost(result: Result) -> str:
    spent = result.cost
    runtimes, runs = headlines.count(spent.builds, "runtime"), headlines.count(spent.runs, "run")
    return f"{runtimes} and {runs} in {headlines.duration(spent.seconds)}"


def method(result: Result) -> str:
    text = f"Ranges in brackets are {result.setup.confidence * 100:g}% intervals."
    if result.noise is not None:
        text += f" Single runs vary by {headlines.percent(result.noise)} (standard deviation)."
    return (
        f"{text} The smallest change that counts is {headlines.percent(result.setup.min_change)}."
    )


def runtimes(result: Result) -> dict[str, str]:
    """Where they came from and how they were built."""
    setup = result.setup
    facts = {"repository": setup.repository or "", "engine": setup.engine}
    for role, end in (("from", result.good), ("to", result.bad)):
        if end:
            resolved = dict.fromkeys([end.name, end.label, headlines.short(end.revision)])
            facts[role] = " = ".join(resolved)
    if result.commits:
        facts["range"] = headlines.count(result.commits, headlines.revision_noun(result))
    return {name: value for name, value in (facts | setup.toolchain).items() if value}


def provenance(result: Result, subject: SideResult) -> str:
    parts: list[str] = [] if subject.role in ("candidate", "side") else [subject.role]
    if subject.role == "candidate" and subject.position is not None and result.kind != "sweep":
        parts.append(f"position {subject.position:,}")
    if subject.vm_flags not in subject.label:
        parts.append(subject.vm_flags)
    if build := subject.build:
        spent = "from the cache" if build.cached else headlines.duration(build.seconds)
        parts.append(f"{build.method}, {spent}")
        parts += [note for note in build.notes if note not in result.notes]
    return headlines.one_line(" · ".join(parts), 300)
