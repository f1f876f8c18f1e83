"""Try the VM flags that findings suggest, and see whether they do what they are meant to."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from ....builds.cache.keys import cache_key
from ...measure.context import Lab
from ...measure.diagnosis import counter_changes, watch_once
from ...measure.pairs import bounds
from ...measure.sides import Side
from ...store.result import CounterChange, Finding, Ratio, Remedy
from .recovery import measure_against_loss, share_recovered, tested_ratio

_MOST_TRIED = 3
_CURE = 0.75  # The share of the loss that has to come back, at the least.
_MEMORY = "peak_rss"


def try_remedies(
    lab: Lab, good: Side, bad: Side, findings: Sequence[Finding], loss: Ratio, noise: float | None
) -> Iterator[Remedy]:
    """In the findings' order, until one cures."""
    for flags, finding in _suggestions(findings):
        lab.progress.phase(f"trying {flags} on {bad.label}")
        treated = lab.add(_treated(bad, flags))
        if measure_against_loss(lab, (good, bad), treated, loss, noise):
            remedy = _assess(lab, good, bad, treated, finding, flags)
        elif not lab.works(treated):
            summary = f"with {flags}: {lab.bench.failures[treated].message}"
            remedy = Remedy(finding=finding.id, vm_flags=flags, outcome="failed", summary=summary)
        else:
            lab.note(f"The budget ran out before {flags} was tested.")
            break
        lab.progress.note(f"  {remedy.summary}")
        yield remedy
        if remedy.outcome == "cured":
            break


def first_to_try(bad: Side, findings: Sequence[Finding]) -> list[Side]:
    """The one side, if any, that `try_remedies` is sure to measure."""
    return [_treated(bad, flags) for flags, _ in _suggestions(findings)[:1]]


def _suggestions(findings: Sequence[Finding]) -> list[tuple[str, Finding]]:
    suggested: dict[str, Finding] = {}
    for finding in findings:
        for flags in finding.vm_flags:
            suggested.setdefault(flags, finding)
    return list(suggested.items())[:_MOST_TRIED]


def _treated(bad: Side, flags: str) -> Side:
    return replace(
        bad,
        id=f"{bad.id}+{cache_key(flags)[:8]}",
        label=f"{bad.label} {flags}",
        role="remedy",
        position=None,
        vm_flags=(*bad.vm_flags, *shlex.split(flags)),
    )


def _assess(lab: Lab, good: Side, bad: Side, treated: Side, finding: Finding, flags: str) -> Remedy:
    against_good, against_bad = (tested_ratio(lab, side, treated) for side in (good, bad))
    changes = _changes(lab, bad, treated, finding)
    target = next((change for change in changes if change.name in finding.counters[:1]), None)
    on_target = target is not None and _moved_toward_good(lab, good, bad, target)

    low, high = bounds(against_bad)
    helps = low > 1 if lab.metric.better == "higher" else high < 1
    recovered = share_recovered(lab, good, bad, treated) or 0.0
    low, high = bounds(against_good)
    slack = lab.plan.min_change
    still_worse = high < 1 - slack if lab.metric.better == "higher" else low > 1 + slack
    outcome: Literal["cured", "helped", "no-help"] = "helped" if helps else "no-help"
    if helps and on_target and recovered >= _CURE and not still_worse:
        outcome = "cured"

    parts = [_level(against_good)]
    if target:
        name = target.name.partition(".")[2].replace(".", " ")
        parts.append(f"{name} {_number(target.good)} to {_number(target.bad)}")
    if (memory := lab.ratio(bad, treated, _MEMORY).ratio) and lab.metric.name != _MEMORY:
        parts.append(f"RSS {memory - 1:+.0%}")
    summary = f"with {flags}: {', '.join(parts)}"
    if not helps:
        summary += "; it was not shown to help"
    elif not on_target:
        summary += "; it helped, but was not seen to act on the cause that was found"
    return Remedy(
        finding=finding.id,
        vm_flags=flags,
        outcome=outcome,
        summary=summary,
        against_good=against_good,
        against_bad=against_bad,
        counters=[change for change in changes if change.moved or change.name in finding.counters],
    )


def _changes(lab: Lab, bad: Side, treated: Side, finding: Finding) -> list[CounterChange]:
    """From BAD to the remedy, with a run under the probe that counts what it has to move."""
    counted_by = {
        name
        for entry in lab.notebook.entries(bad).values()
        if any(counter in entry.run.counters for counter in finding.counters[:1])
        for name in entry.probes
    }
    for probes in lab.instruments.for_runs_of_their_own():
        if probes[0].name in counted_by:
            watch_once(lab, treated, probes)
    return counter_changes(lab, lab.notebook.observed(bad), lab.notebook.observed(treated))


def _moved_toward_good(lab: Lab, good: Side, bad: Side, change: CounterChange) -> bool:
    harms = counter_changes(lab, lab.notebook.observed(good), lab.notebook.observed(bad))
    harm = next((harm for harm in harms if harm.name == change.name), None)
    return change.moved and harm is not None and _rose(harm) != _rose(change)


def _rose(change: CounterChange) -> bool:
    return change.bad > change.good if change.ratio is None else change.ratio > 1


def _level(measured: Ratio) -> str:
    if measured.ratio is None:
        return "no ratio to good, which is zero"
    low, high = measured.interval or (None, None)
    spread = f" ({low:.2f} to {high:.2f})" if low is not None and high is not None else ""
    return f"{measured.ratio:.2f} of good{spread}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
