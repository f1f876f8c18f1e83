"""The survey's losses in a check: which matter most to the project, and why the first are worse."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....host import locks
from ....host.errors import Failure
from ....workloads.define import survey
from ....workloads.inspection.code import Code
from ....workloads.prepare import projects
from ...measure.context import open_context
from ...store.decisions import Cell
from .alone import AloneRuns, is_of_memory
from .grid import Grid
from .inspection import Inspection, inspection
from .workload import WorkloadCheck

_DIAGNOSING_SECONDS = 100.0
_BUILDING_SECONDS = 300.0  # For a project that no workload of the suite builds.


class SurveyLosses:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._alone = grid, AloneRuns(_DIAGNOSING_SECONDS)

    def explain(self, label: str) -> None:
        worse = [(w, c) for w, c in self._grid.worse(label) if _is_benchmark(w, c.metric)]
        worse.sort(key=lambda pair: _rank(self._uses(pair[1].metric), pair[1].ratio.ratio))
        for workload, cell in sorted(worse, key=lambda pair: is_of_memory(pair[1].metric)):
            if cell.metric and cell.threshold and not cell.is_sporadic:
                sides = workload.current, workload.sides[label]
                self._alone.explain(workload.context, cell.metric, cell.threshold, *sides)

    def completed(self, cells: Sequence[Cell], label: str) -> list[Cell]:
        """The survey's come after the others, and among them the losses that matter most first."""
        own = [self._completed(cell, label) for cell in cells]
        losses = [cell for cell in own if cell.benchmark and cell.status == "worse"]
        unsure = [cell for cell in own if cell.benchmark and cell.status == "undecided"]
        return [
            *(cell for cell in own if not cell.benchmark),
            *sorted(losses, key=lambda cell: _rank(cell.uses, cell.ratio)),
            *sorted(unsure, key=lambda cell: -cell.bounds[1]),
            *(cell for cell in own if cell.benchmark and cell.status == "within"),
        ]

    def _completed(self, cell: Cell, label: str) -> Cell:
        workload = self._grid.workloads[cell.row]
        if not (cell.metric and _is_benchmark(workload, cell.metric)):
            return cell
        benchmark, _ = survey.split_metric(cell.metric)
        fields: dict[str, object] = {"benchmark": benchmark.workload}
        if cell.status == "worse":
            fields |= {"description": benchmark.description, "uses": self._uses(cell.metric)}
        if alone := self._alone.found(workload.context, label, cell.metric):
            fields |= {"alone": alone.ratio, "findings": alone.findings}
        return cell.model_copy(update=fields)

    def _uses(self, metric: str | None) -> int | None:
        functions = survey.split_metric(metric or "")[0].functions
        return sum(self._calls[name] for name in functions) if functions and self._calls else None

    @cached_property
    def _calls(self) -> Counter[str]:
        """The places in the project and its dependencies that call each function."""
        places = set()
        try:
            for code in _project_code(self._grid.workloads):
                shipped = code.shipped_functions()
                places |= {(name, call) for name, _, call in code.calls() if name in shipped}
        except Failure as failure:
            why = f"the project's calls could not be listed: {failure.message}"
            self._grid.workloads[0].context.notes.add(f"Losses are ranked by size, as {why}.")
            return Counter()
        return Counter(f"{call.callee.module}:{call.callee.function}" for _, call in places)


def _is_benchmark(workload: WorkloadCheck, metric: str | None) -> bool:
    return bool(workload.context.workload.survey and survey.of_metric(metric))


def _rank(uses: int | None, ratio: float | None) -> tuple[float, float]:
    """No list of calls shows syntax, such as an append. Any project is taken to use it a little."""
    return -(0.5 if uses is None else uses), -(ratio or 0)


def _project_code(workloads: Sequence[WorkloadCheck]) -> Iterator[Code]:
    """That of the suite's workloads, or else of the project in which the check was started."""
    own = [workload for workload in workloads if workload.context.workload.has_own_code]
    yield from (inspection(workload).code for workload in own)
    if own:
        return
    if not projects.kind_of(here := Path.cwd()):
        if any(here.glob("src/*.erl")):
            raise Failure("neither rebar3 nor Mix builds it")
        return
    first = next(workload for workload in workloads if workload.context.workload.survey)
    context, runtime = first.context, first.measurement.builds.runtimes[first.current]
    context.progress.phase("listing the project's calls")
    options = replace(context.plan.workload, workload=".", command="true", is_test=True)
    seconds = min(context.budget.seconds_left / 2, _BUILDING_SECONDS)
    with open_context(
        replace(context.plan, workload=options, budget=seconds), context.progress
    ) as project:
        project.elixirs.use_one_for([runtime.version])
        deadline = project.budget.deadline
        with locks.machine(alone=False, deadline=deadline):
            built = project.workload.inspect(runtime, project.engine, None, deadline)
        yield Inspection(*built).code
