"""How runtimes, flags, parameters or patches differ: each side against the first."""

import filecmp
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...builds.runtime import Request
from ...builds.sources.git_builder import GitBuilder
from ...host.errors import UsageError
from ..measure.context import Lab, open_lab
from ..measure.diagnosis import diagnose
from ..measure.pairs import Pair, compare_pair, settle
from ..measure.plan import Plan
from ..measure.sides import Side
from ..progress import Progress
from ..store.result import Culprit, Diagnosis, Result
from .pair_results import culprit_of, overall_fields, turn_to_worst, verdict_fields, worse_pairs
from .results import conclude


@dataclass(frozen=True)
class Variant:
    """A side as the user describes it."""

    runtime: str
    label: str
    vm_flags: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    patches: tuple[Path, ...] = ()


def compare(plan: Plan, variants: Sequence[Variant], progress: Progress) -> Result:
    with open_lab(plan, progress) as lab:
        sides = _sides(lab, variants)
        lab.workload.check_versions([v for side in sides if (v := _version(lab, side))])
        progress.phase("trying each side")
        lab.require(sides)
        for side in sides:
            _warn_of_idle_patch(lab, side)
        first, *others = lab.built_alike(sides)
        _measure(lab, first, others)
        pairs = [compare_pair(lab, first, side) for side in others]
        turn_to_worst(lab, pairs)
        diagnoses = [_diagnose(lab, pair) for pair in pairs]
        worst = min(pairs, key=lambda pair: pair.rank)
        culprits = [_culprit(lab, pair) for pair in worse_pairs(pairs)]
        findings = {
            finding.id: finding
            for diagnosis in reversed(diagnoses)
            for finding in diagnosis.findings
        }
        return conclude(
            lab,
            first,
            kind="compare",
            diagnoses=diagnoses,
            findings=list(findings.values()),
            **overall_fields(lab, worst, pairs),
            **verdict_fields(lab, pairs, culprits),
        )


def _measure(lab: Lab, first: Side, others: Sequence[Side]) -> None:
    """Sides that hardly differ can use up any budget, so half is kept for the diagnosis."""
    comparing, pairs = f"comparing {lab.metric.name}", [(first, side) for side in others]
    lab.progress.phase(comparing)
    settle(lab, pairs, spare=lab.seconds_left / 2)
    so_far = [compare_pair(lab, *pair) for pair in pairs]
    if lab.instruments.for_runs_of_their_own():
        lab.progress.phase("looking for the cause")
        for pair in so_far:
            _diagnose(lab, pair)
        if any(pair.judgement == "undecided" for pair in so_far):
            lab.progress.phase(comparing)
    settle(lab, pairs)


def _sides(lab: Lab, variants: Sequence[Variant]) -> list[Side]:
    sides: list[Side] = []
    for variant in variants:
        if unknown := sorted(variant.parameters.keys() - lab.workload.parameters.keys()):
            known = ", ".join(lab.workload.parameters) or "none"
            raise UsageError(
                f"the workload {lab.workload.name} has no parameter {unknown[0]!r}",
                hint=f"it has {known}; for an environment variable, write env:{unknown[0]}=VALUE",
            )
        side = lab.side(
            variant.runtime,
            label=variant.label,
            vm_flags=variant.vm_flags,
            env=variant.env,
            parameters=variant.parameters,
            patches=variant.patches,
        )
        if side in sides:
            # A side against itself shows what this machine's noise looks like.
            lab.add(sides[sides.index(side)])
            place = len(sides) + 1
            side = lab.add(replace(side, id=f"{side.id}#{place}", label=f"{side.label} #{place}"))
        sides.append(side)
    return sides


def _version(lab: Lab, side: Side) -> str | None:
    if not isinstance(side.origin, Request):
        return side.origin.version
    return side.revision if side.prebuilt else lab.history.version(side.origin.revision)


def _culprit(lab: Lab, pair: Pair) -> Culprit:
    before, after = pair.before.id, pair.after.id
    return culprit_of(lab, pair, first_bad=after, last_good=before, candidates=[after])


def _diagnose(lab: Lab, pair: Pair) -> Diagnosis:
    is_sporadic = pair.cause is not None and pair.cause.is_sporadic
    return diagnose(lab, *_better_first(pair), in_depth=not is_sporadic)


def _better_first(pair: Pair) -> tuple[Side, Side]:
    """Findings describe what ails the worse of the two, which may be the first side."""
    ahead = pair.judgement == "better" or (pair.judgement == "undecided" and pair.gain > 0)
    return (pair.after, pair.before) if ahead else (pair.before, pair.after)


def _warn_of_idle_patch(lab: Lab, side: Side) -> None:
    if not isinstance(side.origin, Request) or not side.origin.patches:
        return
    plain = Request(side.origin.revision)
    builder = lab.supply.builder
    if isinstance(builder, GitBuilder) and builder.key(plain) == builder.key(side.origin):
        cause = "it touches no file that this runtime is built from"
    elif builder.is_cached(plain) and _same_code(
        builder.build(plain).prefix, lab.runtime(side).prefix
    ):
        cause = "the code that was built is the same, byte for byte"
    else:
        return
    warning = f"The patch in '{side.label}' left the runtime unchanged: {cause}."
    lab.notes.append(warning)
    lab.progress.warn(warning, "any difference that shows is noise; check the patch")


def _same_code(one: Path, other: Path) -> bool:
    names = _code(one)
    if not names or names != _code(other):
        return False
    return all(filecmp.cmp(one / name, other / name, shallow=False) for name in names)


def _code(prefix: Path) -> set[Path]:
    """Start-up scripts hold the prefix, and so always differ."""
    files = {path.relative_to(prefix) for path in prefix.rglob("*") if path.is_file()}
    compiled = {
        path for path in files if path.suffix in (".beam", ".so") or path.name.startswith("beam.")
    }
    return compiled or files
