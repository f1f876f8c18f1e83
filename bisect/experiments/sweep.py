"""How a metric moved across releases or commits: the curve, and each step up or down."""

import shlex
from collections.abc import Sequence
from itertools import pairwise

from ...host.errors import UsageError
from ..measure.context import Lab, open_lab
from ..measure.diagnosis import diagnose
from ..measure.pairs import Pair, compare_pair, settle
from ..measure.plan import Plan
from ..measure.sides import Side
from ..progress import Progress
from ..store.result import Culprit, End, Result, Step
from .pair_results import (
    change_fields,
    culprit_of,
    overall_fields,
    turn_to_worst,
    verdict_fields,
    worse_pairs,
)
from .results import conclude

STOP_LIMIT = 200


def sweep(plan: Plan, first: str, last: str, every: int | None, progress: Progress) -> Result:
    with open_lab(plan, progress) as lab:
        good, bad = lab.history.ends(first, last)
        stops = _stops(lab, good, bad, every)
        sides = _working(lab, stops)
        ends = {stop.revision: stop for stop in stops}

        progress.phase(f"measuring {lab.metric.name}")
        # Each stop is set against the first too, or a slide in small steps would go unseen.
        neighbours, from_first = list(pairwise(sides)), [(sides[0], side) for side in sides[1:]]
        settle(lab, list(dict.fromkeys([*neighbours, *from_first])))
        pairs = [compare_pair(lab, *pair) for pair in neighbours]
        against_first = [compare_pair(lab, *pair) for pair in from_first]
        overall = against_first[-1]

        drops = worse_pairs(pairs)
        slides = [] if drops else worse_pairs(against_first)[:1]
        drops = drops or slides
        turn_to_worst(lab, drops)
        explicable = [drop for drop in drops[:1] if drop.cause and not drop.cause.is_sporadic]
        if explicable and lab.instruments.for_runs_of_their_own():
            progress.phase("looking for the cause of the largest drop")
        diagnoses = [diagnose(lab, drop.before, drop.after) for drop in explicable]
        steps = [pair for pair in pairs if pair.judgement in ("worse", "better")]
        culprits = [_culprit(lab, drop, ends, gradual=bool(slides)) for drop in drops]
        fields = verdict_fields(lab, [*pairs, *against_first[1:]], culprits)
        if slides:
            command = _hunt_command(lab, slides[0])
            fields["hint"] = f"no one step shows the loss; `{command}` looks closer"
        return conclude(
            lab,
            sides[0],
            kind="sweep",
            good=good,
            bad=bad,
            commits=len(lab.history.between(good, bad)),
            steps=[_step(lab, pair) for pair in steps],
            diagnoses=diagnoses,
            findings=[finding for diagnosis in diagnoses for finding in diagnosis.findings],
            **overall_fields(lab, overall, against_first),
            **fields,
        )


def _stops(lab: Lab, good: End, bad: End, every: int | None) -> list[End]:
    stops = lab.history.stops(good, bad, every)
    if len(stops) > STOP_LIMIT:
        wider = (every or 1) * -(-len(stops) // (STOP_LIMIT - 2))
        raise UsageError(
            f"this sweep has {len(stops):,} stops, and the limit is {STOP_LIMIT}",
            hint=f"use --every {wider}" if every else "choose closer ends",
        )
    labels = ", ".join(stop.label for stop in stops) if len(stops) <= 12 else "both ends included"
    lab.progress.note(f"From {good.label} to {bad.label} there are {len(stops)} stops: {labels}.")
    if len(stops) == 2 and not every and not lab.plan.prebuilt:
        lab.note("No release lies between the ends; --every N measures every Nth commit.")
    return stops


def _working(lab: Lab, stops: Sequence[End]) -> list[Side]:
    """The ends have to work. A stop between them that does not is stepped over."""
    first = lab.at(stops[0], "good", 0)
    inner = [lab.at(stop, "candidate", place) for place, stop in enumerate(stops[1:-1], 1)]
    last = lab.at(stops[-1], "bad", len(stops) - 1)
    lab.check_versions([stops[0], stops[-1]])
    lab.progress.phase("trying the ends")
    lab.require([first, last])
    working: list[Side] = []
    if inner:
        lab.progress.phase("trying the stops between them")
    batch = max(lab.supply.jobs, 2)
    for start in range(0, len(inner), batch):
        # Building them all would be of no use with no time left to measure them.
        if lab.seconds_left < lab.plan.budget / 5:
            lab.note(f"The budget left no time for the stops from {inner[start].label} on.")
            break
        working += lab.admit(inner[start : start + batch])
    return lab.built_alike([first, *working, last])


def _culprit(lab: Lab, drop: Pair, ends: dict[str, End], *, gradual: bool) -> Culprit:
    before, after = (ends[side.revision or ""] for side in (drop.before, drop.after))
    return culprit_of(
        lab,
        drop,
        first_bad=after.revision,
        last_good=before.revision,
        candidates=list(lab.history.between(before, after)) or [after.revision],
        gradual=gradual,
    )


def _step(lab: Lab, pair: Pair) -> Step:
    worse = pair.judgement == "worse"
    return Step(
        before=pair.before.id,
        after=pair.after.id,
        worse=worse,
        command=_hunt_command(lab, pair) if worse else "",
        **change_fields(lab, pair),
    )


def _hunt_command(lab: Lab, drop: Pair) -> str:
    """On commits, since between two neighbouring releases there is no other."""
    sides = (drop.before, drop.after)
    names = [f"OTP-{side.label}" if lab.plan.prebuilt else side.label for side in sides]
    return shlex.join(["otp-bisect", "run", *names, *lab.plan.options])
