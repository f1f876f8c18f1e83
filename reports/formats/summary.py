"""summary.md: short enough for a ticket, a job summary or an upstream bug report."""

from collections.abc import Iterator, Sized

from ...bisect.store.result import Commit, CommitDetails, Culprit, Result
from .. import samples
from ..text import counters, explanations, headlines
from ..text.explanations import sentence
from .markup import block, bullets, code, linked, prose, table, text


def summary(result: Result) -> str:
    sections = (_lead, _culprits, _measurements, _steps, _nights, _findings, _counters, _setup)
    return "\n\n".join(part for section in sections for part in section(result) if part) + "\n"


def _more(items: Sized, shown: int) -> str:
    return f"{len(items) - shown:,} more in result.json." if len(items) > shown else ""


def _lead(result: Result) -> Iterator[str]:
    yield f"## {explanations.status(result)[0]}: {text(explanations.title(result))}"
    yield text(headlines.headline(result), 2000)
    yield from map(text, headlines.basis(result))
    yield text(explanations.choice(result))
    yield from (prose(sentence(line)) for line in (result.reason, result.hint))
    yield bullets(prose(sentence(note)) for note in result.notes[:8])
    yield _more(result.notes, 8)


def _commit(commit: Commit) -> str:
    return f"{linked(headlines.short(commit.id), commit.url)} {text(commit.subject, 120)}".strip()


def _culprits(result: Result) -> Iterator[str]:
    for culprit in explanations.located(result)[:3]:
        yield f"### {explanations.culprit_heading(result, culprit)}"
        yield bullets(_culprit(result, culprit))
        if len(culprit.candidates) > 1:
            described = [_commit(commit) for commit in culprit.candidate_commits[:10]]
            named = described or [code(headlines.short(name)) for name in culprit.candidates[:10]]
            yield from ("Candidates:", bullets(named), _more(culprit.candidates, len(named)))
    yield _more(explanations.located(result), 3)


def _culprit(result: Result, culprit: Culprit) -> Iterator[str]:
    details = culprit.details if len(culprit.candidates) <= 1 else None
    if details:
        yield f"{linked(culprit.first_bad, details.url)} {text(details.subject, 200)}"
        yield from _details(details)
    elif len(culprit.candidates) <= 1:
        yield f"{'First bad' if culprit.confirmed else 'Suspect'}: {code(culprit.first_bad)}"
    else:
        yield f"Known bad: {code(culprit.first_bad)}"
    yield f"Last good: {code(culprit.last_good)}"
    yield f"Effect: {text(headlines.effect(result, culprit))}"
    yield f"Probability: {headlines.probability(culprit.probability)}"
    yield text(explanations.confirmation(result, culprit))
    if culprit.revert:
        yield prose(explanations.revert(result, culprit))
    if lasts := explanations.standing(result, culprit):
        yield text(sentence(lasts))


def _details(details: CommitDetails) -> Iterator[str]:
    if details.author:
        date = f", {details.date:%Y-%m-%d}" if details.date else ""
        yield f"Author: {text(details.author, 200)}{date}"
    if details.pull_request:
        yield f"Pull request: {linked(f'#{details.pull_request}', details.pull_request_url)}"
    if details.tickets:
        yield f"Ticket: {text(', '.join(details.tickets), 200)}"
    if details.first_release:
        yield f"First release: {text(details.first_release)}"
    if details.merges:
        yield f"Merged by: {_commit(details.merges[0])}"
    for fix in details.possible_fixes[:3]:
        reason = "reverts it" if fix.reason == "reverts" else "reworks the same lines"
        release = f"; first in {text(fix.first_release)}" if fix.first_release else ""
        yield f"Possible fix, not tested: {_commit(fix)} ({reason}{release})"


def _measurements(result: Result) -> Iterator[str]:
    first = samples.reference(result)
    if first is None:
        return
    subjects = result.subjects
    if result.kind == "sweep":
        subjects = samples.along_history(result) or subjects
    elif result.kind != "compare":
        subjects = [subject for subject in subjects if subject.role != "candidate"]
    by_subject = samples.samples_by_subject(result, result.metric)
    rows = []
    for subject in subjects[:50]:
        values = by_subject[subject.id]
        median = "" if values.median is None else counters.amount(values.median, result.unit)
        change = "reference" if subject is first else headlines.change(subject.against_good)
        if not (values.values or subject.against_good):
            change = "not measured"
        name = text(headlines.short(subject.label), 120)
        rows.append(
            [name, str(len(values.values)), text(median), explanations.state(subject) or change]
        )
    yield f"### Measurements of {text(result.metric)} ({result.better} is better)"
    yield table(["Runtime", "Runs", "Median", "Change"], rows)
    yield _more(subjects, 50)
    if result.kind == "compare" and len(result.metrics) > 1:
        sides = [side for side in subjects if side is not first][:6]
        heads = ["Metric", *(text(side.label, 80) for side in sides)]
        changes = [
            [
                text(metric.name),
                *(headlines.change(side.metrics.get(metric.name)) for side in sides),
            ]
            for metric in result.metrics[:20]
        ]
        yield table(heads, changes)


def _steps(result: Result) -> Iterator[str]:
    if result.steps:
        yield "### Steps"
    for step in result.steps[:20]:
        before, after = (headlines.label_of(result, name) for name in (step.before, step.after))
        verdict = "Worse" if step.worse else "Better"
        yield text(f"{verdict} from {before} to {after}: {headlines.effect(result, step)}.")
        yield block(step.command[:1000], "sh") if step.command else ""
    yield _more(result.steps, 20)


def _nights(result: Result) -> Iterator[str]:
    rows = [
        [
            f"{night.date:%Y-%m-%d}",
            code(headlines.short(night.head)),
            explanations.night_status(night)[0],
            "" if night.ratio is None else headlines.change(night),
        ]
        for night in reversed(result.nights[-7:])
    ]
    if rows:
        yield "### The latest nights"
        yield table(["Night", "Head", "Outcome", "Against its baseline"], rows, words=3)


def _findings(result: Result) -> Iterator[str]:
    if result.findings or result.remedies or explanations.unexplained(result):
        yield "### Findings"
    yield text(explanations.unexplained(result))
    for finding in result.findings[:6]:
        scope = text(explanations.scope(result, finding))
        yield f"{code(finding.id)}{scope and f' ({scope})'}: {prose(sentence(finding.summary))}"
        yield bullets(prose(line) for line in finding.numbers[:6] if line.strip())
        yield f"What to try: {prose(sentence(finding.remedy))}" if finding.remedy else ""
    if result.remedies:
        yield "Remedies that were tested:"
    yield bullets(
        f"{explanations.remedy_status(remedy)[0]}: {prose(remedy.summary or remedy.vm_flags)}"
        for remedy in result.remedies[:6]
    )


def _counters(result: Result) -> Iterator[str]:
    for diagnosis in result.diagnoses[:1]:
        moved = [counter for counter in diagnosis.counters if counter.moved]
        if not moved:
            return
        rows = [counters.row(counter, result.setup.work_unit) for counter in moved[:10]]
        yield "### Counters that moved"
        unit = result.setup.work_unit
        yield text(f"Medians of a run. The change in a total is that per {unit}.")
        yield table(
            [
                "Counter",
                *(text(label, 80) for label in explanations.pair(result, diagnosis)),
                "Change",
            ],
            (
                [
                    code(row.name) + (" (machine-wide)" if row.machine_wide else ""),
                    *(text(_cell(cell)) for cell in (row.good, row.bad)),
                    row.change,
                ]
                for row in rows
            ),
        )
        yield _more(moved, 10)


def _cell(cell: counters.Cell) -> str:
    return " ".join(
        filter(None, [cell.median, cell.spread, cell.per_work and f"({cell.per_work})"])
    )


def _setup(result: Result) -> Iterator[str]:
    setup = result.setup
    yield "### How it was measured"
    yield block(setup.command[:5000], "sh") if setup.command else ""
    yield f"{explanations.method(result)} It took {explanations.cost(result)}."
    groups = {
        "Workload": setup.workload,
        "Machine": setup.machine,
        "Runtimes": explanations.runtimes(result),
    }
    lines = [
        text(f"{title}. " + "; ".join(f"{name}: {value}" for name, value in facts.items()))
        for title, facts in groups.items()
        if facts
    ]
    for probe in [probe for probe in result.probes if probe.state != "ok"][:10]:
        remedy = f" Remedy: {prose(probe.remedy)}" if probe.remedy else ""
        lines.append(
            f"Probe {code(probe.name)} {probe.state}. {prose(sentence(probe.reason))}{remedy}"
        )
    yield bullets(lines)
