"""Whether a known culprit may have been mended since the last night, while the head is as bad."""

import math
from dataclasses import replace

from ...measure.context import Lab
from ...measure.pairs import FEWEST_BLOCKS, Pair, compare_pair, settle
from ...measure.sides import Side
from ...search.terms import Target
from ...store.result import End
from ..hunt.revert import revert_test
from .state import Known

_STRETCHES = 8


def may_be_mended(lab: Lab, known: Known, overall: Pair, further: Pair) -> bool:
    """`further` is the head against the commit at which the loss was last seen."""
    level, head = further.before, further.after
    if further.judgement == "better" and len(known.culprits) > 1:
        return True
    exact = [culprit for culprit in known.culprits if len(culprit.candidates) == 1]
    found = [lab.history.undoing(c.first_bad, head.revision or "", known.level) for c in exact]
    suspects = [commit for undoing in found for commit in undoing.reverts]
    if lab.plan.revert_test and overall.cause and not suspects and not further.cause:
        ends, noise = (overall.before, head), lab.noise()
        lab.turn_to(overall.cause.metric)
        tests = [revert_test(lab, ends, culprit, overall.cause, noise) for culprit in exact]
        if any(test.wins_back is False for test in tests):
            return True
        if len(tests) < len(known.culprits) or not all(test.wins_back for test in tests):
            suspects = [commit for undoing in found for commit in undoing.reworks]
            return _level_moves(lab, overall, level, [*suspects, *_even_steps(lab, level, head)])
    # A new loss may have come just before the revert, so that only the revert's parent shows it.
    parents = [lab.history.resolve(f"{commit}^").revision for commit in suspects]
    return _level_moves(lab, overall, level, [*suspects, *parents])


def _level_moves(lab: Lab, overall: Pair, level: Side, commits: list[str]) -> bool:
    """Whether one of these commits is clearly better or worse than `level`."""
    known = [side.revision or "" for side in (level, overall.after)]
    identities = lab.history.identities([*known, *commits])
    distinct = {identities[commit]: commit for commit in commits}
    for revision in known:
        distinct.pop(identities[revision], None)
    for commit in distinct.values():
        if lab.out_of_time():
            lab.note(
                "The budget ran out before it was checked that the known culprit still stands."
            )
            break
        lab.progress.phase(f"checking that the known loss lasts at {commit[:10]}")
        for side in lab.admit([lab.at(End(name=commit, revision=commit, label=commit[:10]))]):
            if lab.runtime(side).method == lab.runtime(level).method and _differs(
                lab, overall, level, side
            ):
                return True
    return False


def _differs(lab: Lab, overall: Pair, level: Side, side: Side) -> bool:
    """By a third of the known loss, which takes far fewer runs to tell than the smallest change."""
    target = overall.cause or Target()
    if target.trouble:
        settle(lab, [(side, level)])
        return compare_pair(lab, side, level).cause is not None
    while lab.works(side) and not lab.out_of_time():
        lab.measure([level, side])
        found = compare_pair(lab, level, side).comparison
        if found.runs_of_each >= FEWEST_BLOCKS and (levels := found.evidence(target)).has_ends:
            rule = replace(levels.rule, min_change=-overall.gain / 3)
            ways = (levels.overall, levels.gain)
            if any(map(rule.is_worse, ways)) or all(map(rule.is_no_worse, ways)):
                return any(map(rule.is_worse, ways))
    return False


def _even_steps(lab: Lab, level: Side, head: Side) -> list[str]:
    first, last = (lab.history.resolve(side.revision or "") for side in (level, head))
    commits = list(lab.history.between(first, last))
    identities = lab.history.identities(commits)
    runtimes = list({identities[commit]: commit for commit in commits}.values())
    step = math.ceil(len(runtimes) / _STRETCHES) or 1
    return runtimes[step - 1 :: step]
