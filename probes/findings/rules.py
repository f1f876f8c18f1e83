"""Apply every rule, and keep the few findings that tell most."""

import re
from collections.abc import Sequence

from ..readings import Finding
from .carriers import fragmentation, single_block_carriers
from .changes import ProbedRun
from .contrast import Contrast, Harm, Lead, Rule
from .held_memory import binary_leak, heap_spike, idle_process_garbage, per_process_growth
from .madvise_storm import madvise_storm
from .queues import mailbox_backlog, scheduler_stalls
from .shares import function_moved, state_moved, syscall_moved

RULES: tuple[Rule, ...] = (
    madvise_storm,
    single_block_carriers,
    fragmentation,
    binary_leak,
    idle_process_garbage,
    per_process_growth,
    heap_spike,
    mailbox_backlog,
    scheduler_stalls,
    syscall_moved,
    state_moved,
    function_moved,
)
MOST_FINDINGS = 3

_MEMORY = re.compile(r"mem|rss|byte|heap|binar|alloc|garbage|\.live")
_LATENCY = re.compile(r"latency|delay|pause|longest|(?<![a-z])p\d")


def explain(
    good: Sequence[ProbedRun],
    bad: Sequence[ProbedRun],
    *,
    metric: str | None = None,
    work_unit: str = "unit of work",
) -> list[Finding]:
    """What is worse on the bad side, the most telling first. Empty when nothing explains it."""
    leads = ranked_leads(Contrast(good, bad, work_unit), metric)
    findings: dict[str, Finding] = {}
    for lead in leads:
        finding = lead.finding
        if finding.id in findings or any(_follows(lead, cause, metric) for cause in leads):
            continue
        if _bears_on(lead, metric):
            findings[finding.id] = finding
        elif lead.topic is None:
            summary = f"Aside from {metric}, {finding.summary[0].lower()}{finding.summary[1:]}"
            findings[finding.id] = finding.model_copy(update={"summary": summary, "vm_flags": []})
    return list(findings.values())[:MOST_FINDINGS]


def ranked_leads(contrast: Contrast, metric: str | None = None) -> list[Lead]:
    """Those that bear on the metric first; then a named fault before a share that moved."""
    return sorted(
        (lead for rule in RULES for lead in rule(contrast)),
        key=lambda lead: (
            metric not in lead.finding.counters,
            not _bears_on(lead, metric),
            lead.topic is not None,
            -lead.strength,
        ),
    )


def _follows(lead: Lead, cause: Lead, metric: str | None) -> bool:
    is_symptom = (
        lead.finding.id in cause.symptoms
        or lead.topic in cause.symptoms
        or lead.topic == "waiting" != cause.topic  # Some thread waits more after any slowdown.
    )
    return is_symptom and _bears_on(cause, metric)


def _bears_on(lead: Lead, metric: str | None) -> bool:
    return metric is None or metric in lead.finding.counters or _harm(metric) in lead.harms


def _harm(metric: str) -> Harm:
    name = metric.lower()
    if _MEMORY.search(name) and not re.search(r"per.?s(ec(ond)?)?$|/s$", name):
        return "memory"
    return "latency" if _LATENCY.search(name) else "time"
