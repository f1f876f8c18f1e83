"""All workloads of a check together: runs go to the cells that are still open."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from ...measure.budget import Budget, Step
from ...measure.comparing.pairs import MOST_BLOCKS
from ...measure.measurement import open_measurement
from ...search.cells import Judged, decide
from ...search.figures import Decision
from ...store.checklist import Item
from .limits import check_shared_names
from .merging import merged
from .sources import changes_needed
from .standing import standing
from .suite import Suite, naming_workload
from .survey import SurveyCheck
from .targets import SuiteSide
from .workload import WorkloadCheck

BLOCKS_ONCE_LOST = 60
"""Further cells cannot change a no-go. They get so many blocks to show what else is worse."""
_STANDING_SECONDS = 5  # Between looks, judging only serves the progress, and takes time.


class Grid:
    def __init__(self, workloads: Sequence[WorkloadCheck], budget: Budget) -> None:
        self.workloads = workloads
        self.size = sum(workload.row.size for workload in workloads)
        self._budget = budget
        self._told = 0.0

    def cells(self, label: str) -> list[tuple[WorkloadCheck, Judged]]:
        return [(w, cell) for w in self.workloads for cell in w.judge(label, self.size).cells]

    def worse(self, label: str) -> list[tuple[WorkloadCheck, Judged]]:
        return [(w, cell) for w, cell in self._deciding(label) if cell.status == "worse"]

    def _deciding(self, label: str) -> list[tuple[WorkloadCheck, Judged]]:
        return [(w, c) for w, c in self.cells(label) if c.status != "worse" or w.decides(label)]

    def decision(self, label: str) -> Decision:
        if any(item.blocks for workload in self.workloads for item in workload.items(label)):
            return "no-go"
        decision = decide(cell.status for _, cell in self._deciding(label))
        is_waiting = any(item.awaits_acceptance for item in self.checklist(label))
        return "undecided" if decision == "go" and is_waiting else decision

    def checklist(self, label: str) -> list[Item]:
        return merged(item for workload in self.workloads for item in workload.items(label))

    def troubled(self, label: str) -> list[WorkloadCheck]:
        """The workloads that make it a no-go."""
        worse = [workload for workload, _ in self.worse(label)]
        return [w for w in self.workloads if w in worse or any(i.blocks for i in w.items(label))]

    def obstacles(self, label: str) -> set[str]:
        """The reasons for a no-go that owe nothing to chance, in words that releases share."""
        return {words for workload in self.workloads for words in workload.obstacles(label)}

    def is_open(self, label: str) -> bool:
        up_to = BLOCKS_ONCE_LOST if self.decision(label) == "no-go" else MOST_BLOCKS
        return any(w.needs_runs(label, self.size, up_to=up_to) for w in self.workloads)

    def settle(self, targets: Sequence[SuiteSide], *, until_lost_with: float = 0) -> None:
        """Measure until no cell is open.

        Once a target is a no-go, it stops when `until_lost_with` seconds remain.
        """
        for workload in self.workloads:
            workload.admit(targets, changes_needed)
        labels = [target.label for target in targets]
        self._settle(self.workloads, labels, BLOCKS_ONCE_LOST, until_lost_with)

    def try_quickly(self, target: SuiteSide, first: Sequence[WorkloadCheck]) -> None:
        """Stops at a no-go. The workloads in `first` are the likeliest to give one."""
        for workloads in (first, self.workloads):
            if self._budget.is_spent or self._is_lost(target.label):
                return
            for workload in workloads:
                workload.admit([target], changes_needed)
            self._settle(workloads, [target.label], 0, 0)

    def _is_lost(self, label: str) -> bool:
        """Flags are tried for what they do to the cells, whatever else blocks their target."""
        sides = [w.sides[label] for w in self.workloads if label in w.sides]
        if any(side.role == "remedy" for side in sides):
            return bool(self.worse(label))
        return self.decision(label) == "no-go"

    def _settle(
        self, workloads: Sequence[WorkloadCheck], labels: Sequence[str], once_lost: int, keep: float
    ) -> None:
        def next_step() -> Step | None:
            lost = [label for label in labels if self._is_lost(label)]
            most = dict.fromkeys(labels, MOST_BLOCKS) | dict.fromkeys(lost, once_lost)
            wanted = {
                w: [label for label in labels if w.needs_runs(label, self.size, up_to=most[label])]
                for w in workloads
            }
            waiting, spare = [w for w in workloads if wanted[w]], keep if lost else 0
            if not waiting or self._budget.seconds_left <= spare:
                return None
            workload = min(waiting, key=lambda one: one.seconds)
            tell = partial(self._tell, workload, wanted[workload], len(waiting))
            self._told = 0.0
            tell()
            return partial(workload.measure, wanted[workload], self.size, spare, tell)

        self._budget.until(next_step)

    def _tell(self, workload: WorkloadCheck, labels: Sequence[str], unsettled: int) -> None:
        if time.monotonic() < self._told + _STANDING_SECONDS:
            return
        measured = filter(workload.blocks, labels)
        text = "; ".join(standing(workload, label, self.size) for label in measured)
        if text and (total := len(self.workloads)) > 1:
            text = f"{workload.entry.name} on {text}; {unsettled} of {total} workloads to settle"
        workload.context.progress.standing(text)
        self._told = time.monotonic()


@contextmanager
def open_grid(suite: Suite, current: SuiteSide) -> Iterator[Grid]:
    """Raises unless every workload works on the current runtime, and has its metrics."""
    with ExitStack() as cleanup:
        workloads = []
        for place, (entry, context) in enumerate(zip(suite.entries, suite.contexts, strict=True)):
            side = current.sides[place]
            context.progress.phase(f"trying {entry.name}")
            with naming_workload(entry):
                measurement = cleanup.enter_context(open_measurement(context, [side]))
                kind = SurveyCheck if context.workload.survey else WorkloadCheck
                workload = kind(place, entry, measurement, side)
            workloads.append(workload)
            limits = workload.demands()
            context.progress.note(f"  It must {'keep ' + ', '.join(limits) if limits else 'pass'}.")
        check_shared_names((one.entry, one.metrics) for one in workloads)
        yield Grid(workloads, suite.shared.budget)
