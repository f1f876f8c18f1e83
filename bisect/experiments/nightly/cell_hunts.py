"""The hunts of a night with a suite: for each cell that is worse, or that may be.

A suite has one baseline, which cannot move while any cell has lost. So a cell that got better is
measured against the commit that showed its gain, or the loss of that gain would go unseen.
"""

from dataclasses import replace
from typing import Any

from ....host.errors import Failure
from ....probes.growth import LEAKED
from ....workloads.define.names import Direction
from ...measure.plan import Plan
from ...measure.sides import TypedSide
from ...search.cells import Limit, decide
from ...store.decisions import Cell, Located
from ...store.nights import located
from ...store.result import End, Result
from ..check.locating import is_of_whole_survey, limit_options
from ..check.suite import Suite, folder_name
from ..run import run
from .baseline import Baselines
from .state import CellHunt, State
from .tonight import is_gain, is_slip, narrower

HUNTS = "hunts"  # In --out, with a folder for each cell.


def cell_name(suite: Suite, cell: Cell) -> str:
    return f"{suite.entries[cell.row].name} {cell.metric or 'runs'}"


def direction(result: Result, cell: Cell) -> Direction:
    metrics = result.workloads[cell.row].metrics
    return next((one.better for one in metrics if one.name == cell.metric), None) or "lower"


class CellHunts:
    """`check` is tonight's check of the head against the baseline."""

    def __init__(self, suite: Suite, baselines: Baselines, state: State, check: Result) -> None:
        assert check.good and check.bad
        self._suite, self._baselines, self._state, self._check = suite, baselines, state, check
        self._baseline, self._head, self._budget = check.good, check.bad, suite.shared.budget
        self._cells = {cell_name(suite, cell): cell for cell in check.targets[0].cells}
        self._gains, self._notes, self._is_cut_short = dict(state.gains), list[str](), False
        self._hunts = {name: state.hunts[name] for name in state.hunts if self._is_due(name)}
        self.has_slipped = False
        """A cell has lost part of its gain, though less than its threshold."""

    def run(self) -> tuple[Result, State]:
        """Whichever has waited longest goes first, so that no hunt takes every night's budget."""
        new = [name for name in self._cells if self._is_due(name) and name not in self._hunts]
        new.sort(key=lambda name: not _is_lost(self._cells[name]))
        for name in [*new, *self._hunts]:
            self._cells[name] = self._hunted(name, self._cells[name])
        better = (name for name, cell in self._cells.items() if cell.is_better or cell.against)
        gains = dict.fromkeys(better, self._head.revision) | self._gains
        fields = {"gains": gains, "hunts": self._hunts, "hunts_wait": self._is_cut_short}
        return self._result(), self._state.model_copy(update=fields)

    def _is_due(self, name: str) -> bool:
        cell = self._cells.get(name)
        if not cell or is_of_whole_survey(self._suite.contexts[cell.row], cell.metric):
            return False
        if _is_lost(cell):
            return True
        if name in self._gains:
            return not self._baselines.same_runtime(self._good(name), self._head)
        # A check that had to leave time for the hunts may not show last night's loss again.
        was_worse = self._state.pending is not None and name in self._state.worse_cells
        return was_worse and cell.status == "undecided" and cell.threshold is not None

    def _good(self, name: str) -> End:
        return self._baselines.end(self._gains[name]) if name in self._gains else self._baseline

    def _hunted(self, name: str, cell: Cell) -> Cell:
        context, earlier = self._suite.shared, self._hunts.get(name, CellHunt())
        history, head = context.open_history(), self._head.revision
        between = history.between(self._good(name), self._head)
        if _is_lost(cell) and not between:
            return cell
        if _is_lost(cell) and len(between) == 1 and name not in self._gains:
            details = history.details(head, head)
            title, url = (details.subject, details.url) if details else ("", None)
            only = Located(first_bad=head, last_good=self._baseline.revision, title=title, url=url)
            self._hunts[name] = CellHunt(head=head, culprits=[only])
            return _blaming(cell, self._hunts[name], earlier)
        if _is_lost(cell) and earlier.head == head and earlier.culprits:
            return _blaming(cell, earlier, earlier)
        shown = cell.metric if cell.benchmark else name
        if self._budget.is_spent:
            self._is_cut_short = True
            return self._unsettled(cell, f"The budget ran out before {shown} was hunted.")
        context.progress.phase(f"{'hunting' if _is_lost(cell) else 'checking on'} {shown}")
        # A known culprit is only the first suspect, since it may have been mended since.
        blamed = [one.first_bad for hunt in self._hunts.values() for one in hunt.culprits]
        suspects = [c for c in (*blamed, *self._state.worse_cells.values()) if c in between]
        plan = self._plan(cell, suspects, earlier)
        ends = (TypedSide(end.revision, end.revision) for end in (self._good(name), self._head))
        self._hunts[name] = self._hunts.pop(name, earlier)
        try:
            found = run(plan, next(ends), next(ends), context.progress)
        except Failure as failure:
            self._is_cut_short |= self._budget.is_spent
            return self._unsettled(cell, f"The hunt for {shown} failed: {failure.message}.")
        is_worse = found.regression and (_is_lost(cell) or found.metric == cell.own_metric)
        if not is_worse and not _is_lost(cell) and found.verdict == "no-regression":
            self._passed(name, found)
            return cell.model_copy(update=found.overall.model_dump()) if cell.against else cell
        if is_worse and not _is_lost(cell):
            cell = self._worse(name, cell, plan, found)
        standing = (one for one in found.culprits if one.confirmed and not one.mended)
        if is_worse and (culprits := [*map(located, standing)]):
            whole_for = "" if self._budget.is_spent else head
            self._hunts[name] = CellHunt(head=whole_for, culprits=culprits)
            return _blaming(cell, self._hunts[name], earlier)
        remaining = narrower(earlier.remaining, found.remaining)
        self._hunts[name] = CellHunt(culprits=earlier.culprits, remaining=remaining)
        if self._budget.is_spent:
            self._is_cut_short = True
            return self._unsettled(cell, f"The budget ran out before {shown} was located.")
        return self._unsettled(cell, f"The hunt for {shown} confirmed no culprit; see {HUNTS}/.")

    def _passed(self, name: str, found: Result) -> None:
        self._hunts[name] = CellHunt()
        if name in self._gains and is_gain(found):
            self._gains[name] = self._head.revision
        self.has_slipped |= is_slip(found)

    def _worse(self, name: str, cell: Cell, plan: Plan, found: Result) -> Cell:
        """The hunt has shown a loss that the check did not."""
        ends = [self._good(name).revision, self._head.revision]
        fields = found.overall.model_dump() | {
            "status": "worse",
            "is_better": False,
            "reason": "",
            "against": self._gains.get(name, ""),
            "trouble": found.trouble,
            "findings": found.findings,
            "command": plan.suggest("run", ends, prebuilt=plan.prebuilt),
        }
        return cell.model_copy(update=fields)

    def _unsettled(self, cell: Cell, note: str) -> Cell:
        if cell.status != "within" or _is_lost(cell):
            self._notes.append(note)
            return cell
        reason = f"it is not known whether its earlier gain holds. {note.removesuffix('.')}"
        return cell.model_copy(update={"status": "undecided", "is_better": False, "reason": reason})

    def _plan(self, cell: Cell, suspects: list[str], earlier: CellHunt) -> Plan:
        suite, entry = self._suite, self._suite.entries[cell.row]
        own, options = entry.plan, dict(entry.plan.options)
        workload, min_change = own.workload, cell.threshold or own.min_change
        if cell.metric and not cell.answer:
            limit = Limit(cell.metric, min_change, direction(self._check, cell))
            workload = replace(workload, metric=cell.own_metric, better=limit.better)
            options |= limit_options(suite.contexts[cell.row], limit)
        if cell.benchmark:
            workload = replace(workload, workload=cell.benchmark)
        is_loss = cell.metric and not (cell.trouble and cell.trouble.worse == "crashed")
        return replace(
            own,
            out=suite.plan.out / HUNTS / folder_name(entry, cell.metric or "runs"),
            workload=workload,
            options=options,
            find="change" if cell.answer else "regression" if is_loss else "failure",
            named_metrics=None,
            min_change=min_change,
            leak_time=own.leak_time if cell.metric == LEAKED else 0,  # Leaks have their own cell.
            budget=self._budget.seconds_left,
            suspects=tuple(dict.fromkeys([*own.suspects, *suspects])),
            within=tuple(earlier.remaining),
            remedies=False,
            fetch=False,
            to_commit=False,
            series=suite.plan.series,
            command=cell.command,
        )

    def _result(self) -> Result:
        check, target = self._check, self._check.targets[0]
        cells = [cell for cell in self._cells.values() if not _has_nothing_to_compare(cell)]
        came = {c.answer.acceptance: c.located for c in cells if c.answer and c.located}
        items = [
            item.model_copy(update={"since": found.first_bad}) if found and found.is_exact else item
            for item in target.checklist
            for found in [came.get(item.answer.acceptance) if item.answer else None]
        ]
        fields: dict[str, Any] = {"notes": [*check.notes, *self._notes]}
        decision = decide(cell.status for cell in cells if cell.decides)
        if target.decision != "no-go" and decision not in ("go", target.decision):
            verdict = "range" if decision == "no-go" else "inconclusive"
            fields |= {"decision": decision, "verdict": verdict, "recommended": None}
            target = target.model_copy(update={"decision": decision})
        target = target.model_copy(update={"cells": cells, "checklist": items})
        return check.model_copy(update=fields | {"targets": [target]})


def _is_lost(cell: Cell) -> bool:
    return cell.blocks or cell.awaits_acceptance


def _has_nothing_to_compare(cell: Cell) -> bool:
    """A benchmark that the baseline lacks, while the head is the first runtime to have it."""
    return bool(cell.against) and cell.status == "within" and cell.ratio is None


def _blaming(cell: Cell, hunt: CellHunt, earlier: CellHunt) -> Cell:
    """A culprit that is new comes first."""
    known = {one.first_bad for one in earlier.culprits}
    first, *others = sorted(hunt.culprits, key=lambda one: one.first_bad in known)
    return cell.model_copy(update={"located": first, "also_located": others})
