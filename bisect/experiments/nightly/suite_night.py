"""A night with a suite: `check` the head against the baseline, and hunt each cell that is worse."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

from ....builds.cache.keys import cache_key
from ...history.git import GitHistory
from ...history.refs import release_number
from ...measure.plan import Plan
from ...measure.sides import TypedSide
from ...progress import Progress
from ...store.decisions import Cell
from ...store.journal import JOURNAL
from ...store.log import LOG
from ...store.result import End, NightOutcome, Ratio, Result
from ..check.check import check_in
from ..check.grid import open_grid
from ..check.inspection import some_of
from ..check.sources import changes_needed
from ..check.suite import Entry, Suite, open_suite
from ..check.targets import read_sides
from .baseline import Baselines, CommitBaselines, experiment_digest
from .cell_hunts import HUNTS, CellHunts, cell_name, direction
from .nightly import NightlyOptions, end_night, for_tonight, starting_state
from .state import CellHunt, Pending, State, held_state
from .survey_cells import left_out_cells
from .tonight import ACCEPT_HINT, Tonight


def suite_night(
    plan: Plan, entries: Sequence[Entry], options: NightlyOptions, progress: Progress
) -> Result:
    with (
        held_state(options.state) as earlier,
        open_suite(for_tonight(plan, earlier), entries, progress) as suite,
    ):
        _clear_old_hunts(plan)
        history, notes = suite.shared.open_history(), suite.shared.notes
        baselines = (
            CommitBaselines(history, notes, _digest(suite))
            if isinstance(history, GitHistory)
            else Baselines(history, notes, _digest(suite))
        )
        head = history.resolve(options.ref)
        state = starting_state(baselines, earlier, options, head)
        baseline = baselines.end(state.baseline)
        between = history.between(baseline, head) if state.gains else {}
        gains = {name: commit for name, commit in state.gains.items() if commit in between}
        state = before = state.model_copy(update={"gains": gains})
        is_same = baselines.same_runtime(baseline, head) and not gains
        result = _check(suite, state, [baseline] if is_same else [baseline, head])
        result = result.model_copy(update={"kind": "nightly", "good": baseline, "bad": head})
        has_slipped = False
        if result.targets:
            hunts = CellHunts(suite, baselines, state, result)
            (result, state), has_slipped = hunts.run(), hunts.has_slipped
        items = (item for target in result.targets for item in target.checklist)
        if result.decision == "no-go" or any(item.awaits_acceptance for item in items):
            tonight = _after_loss(suite, before, state, result, head)
        elif result.decision == "undecided":
            tonight = Tonight("unfinished", result, state, Ratio())
        else:
            tonight = _after_go(state, result, head, is_first=earlier is None)
            if options.accept:
                accepted = baselines.moved(tonight.state, head.revision)
                tonight = replace(tonight, outcome="accepted", state=accepted)
            elif not has_slipped:
                tonight = _with_gain_kept(baselines, tonight, head)
        return end_night(suite.shared, tonight, baseline.revision, head, options.state)


def _check(suite: Suite, state: State, ends: Sequence[End]) -> Result:
    """Once there is something to hunt, it leaves half of the time that remains for that."""
    budget, (current, *targets) = suite.shared.budget, read_sides(suite, [*map(_as_typed, ends)])
    with open_grid(suite, current) as grid:
        for target in targets:
            suite.shared.progress.phase(f"looking for a loss in {target.label}")
        for workload in grid.workloads:
            workload.admit(targets, changes_needed)
        added = [
            cell
            for workload in grid.workloads
            for target in targets
            for cell in left_out_cells(suite, workload, current, target, state.gains)
        ]
        if not (is_due := state.hunts_wait or any(cell.blocks for cell in added)):
            grid.settle(targets, until_lost_with=math.inf)
            is_due = any(grid.decision(one.label) == "no-go" for one in targets)
        with budget.keeping(budget.seconds_left / 2 if is_due else 0):
            result = check_in(suite, grid, current, targets)
    checked = [one.model_copy(update={"cells": [*one.cells, *added]}) for one in result.targets]
    return result.model_copy(update={"targets": checked})


def _clear_old_hunts(plan: Plan) -> None:
    """An earlier night's answer must not pass for tonight's. The journals stay, to resume."""
    for path in plan.out.glob(f"{HUNTS}/*/*"):
        if path.is_file() and not path.name.startswith((JOURNAL, LOG, ".")):
            path.unlink()


def _digest(suite: Suite) -> str:
    return cache_key(
        [experiment_digest(c.plan, c.workload.fingerprint) for c in suite.contexts],
        [[asdict(metric) for metric in e.plan.named_metrics or ()] for e in suite.entries],
    )


def _as_typed(end: End) -> TypedSide:
    """A branch may move before someone runs the command that locates a loss."""
    name = end.label if release_number(end.label) else end.revision
    return TypedSide(name, name)


def _after_go(state: State, result: Result, head: End, *, is_first: bool) -> Tonight:
    outcome: NightOutcome = "no-regression" if result.targets else "unchanged"
    if state.pending:
        outcome = "recovered"
    elif is_first and state.baseline == head.revision:
        outcome = "baseline"
    state = state.model_copy(update={"pending": None, "worse_cells": {}, "passed": head.revision})
    return Tonight(outcome, result, state, Ratio())


def _with_gain_kept(baselines: Baselines, tonight: Tonight, head: End) -> Tonight:
    result = tonight.result
    cells = [cell for target in result.targets for cell in target.cells]
    # A loss within its threshold must stay behind the baseline, or such losses would never add up.
    if not any(cell.is_better for cell in cells) or any(_lost(result, cell) for cell in cells):
        return tonight
    note = f"{head.label} is clearly better, and is the baseline from now on."
    baselines.notes.add(note)
    result = result.model_copy(update={"notes": [*result.notes, note]})
    return replace(tonight, result=result, state=baselines.moved(tonight.state, head.revision))


def _lost(result: Result, cell: Cell) -> bool:
    low, high = cell.bounds
    return high < 1 if direction(result, cell) == "higher" else low > 1


def _after_loss(suite: Suite, earlier: State, state: State, result: Result, head: End) -> Tonight:
    """`earlier` is the state before tonight's hunts."""
    target, before = result.targets[0], earlier.worse_cells if earlier.pending else {}
    cells = {cell_name(suite, cell): cell for cell in target.cells}
    worse = {name: cell.culprits for name, cell in cells.items() if cell.blocks}
    worse |= {item.summary: [] for item in target.checklist if item.blocks}
    # With its checksum in its name, a further change of the same answer is news again.
    worse |= {
        item.answer.acceptance: []
        for item in target.checklist
        if item.answer and item.awaits_acceptance
    }

    def was_seen(commit: str) -> bool:
        history, seen = suite.shared.open_history(), earlier.pending
        return bool(seen and history.exists(seen.head) and history.is_ancestor(commit, seen.head))

    def is_known(name: str) -> bool:
        culprits = earlier.hunts.get(name, CellHunt()).culprits
        blamed = {before.get(name, ""), *(one.first_bad for one in culprits)} - {""}
        found = {one.first_bad for one in worse[name]}
        # With no culprit so far, any may be the known one, unless the last night's head lacked it.
        return name in before and (found <= blamed if blamed else all(map(was_seen, found)))

    outcome: NightOutcome = "known" if all(map(is_known, worse)) else "regression"
    unsettled = (name for name in before if name in cells and cells[name].status == "undecided")
    kept = {name: before[name] for name in unsettled} | {
        name: culprits[0].first_bad if culprits else before.get(name, "")
        for name, culprits in worse.items()
    }
    pending = Pending(head=head.revision, remaining=[])
    state = state.model_copy(update={"pending": pending, "worse_cells": kept})
    hint = ACCEPT_HINT
    if undecided := [name for name, cell in cells.items() if cell.status == "undecided"]:
        hint += f", along with any loss in what is still undecided: {some_of(undecided)}"
    result = result.model_copy(update={"hint": hint, "regression": True})
    return Tonight(outcome, result, state, Ratio())
