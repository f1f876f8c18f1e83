"""Cells for the survey's benchmarks that a check leaves out, since one side lacks their functions.

A benchmark that the head has lost is a regression like any other failure, with a commit to find:
a NIF that no longer loads raises `undef` too. One that the baseline lacks is watched as a gain is,
or it would go unmeasured for as long as the baseline stays.
"""

from collections.abc import Iterator, Mapping

from ....workloads.define import survey
from ....workloads.define.survey import Benchmark
from ...measure.command_line import CommandOptions
from ...search.figures import RunCounts, Trouble
from ...store.decisions import Cell
from ..check.suite import Suite
from ..check.survey import lacking_on, limits_of
from ..check.targets import SuiteSide
from ..check.workload import WorkloadCheck
from .cell_hunts import cell_name

_TRIALS = Trouble(good=RunCounts(runs=1), bad=RunCounts(runs=1, crashed=1), worse="crashed")
_WATCHED = "A benchmark that the baseline lacks is compared with an earlier head that has it."


def left_out_cells(
    suite: Suite,
    workload: WorkloadCheck,
    baseline: SuiteSide,
    head: SuiteSide,
    gains: Mapping[str, str],
) -> Iterator[Cell]:
    side = workload.sides.get(head.label)
    if not (workload.context.workload.survey and side and workload.measurement.builds.works(side)):
        return
    benchmarks = survey.group(workload.entry.plan.workload.workload)
    baseline_lacks = lacking_on(workload.measurement, benchmarks, workload.current)
    head_lacks = lacking_on(workload.measurement, benchmarks, side)
    for benchmark in benchmarks:
        cells = _unmeasured(workload, benchmark)
        was_on_baseline = benchmark not in baseline_lacks
        if benchmark in head_lacks:
            if was_on_baseline:
                yield _broken(workload, benchmark, baseline.typed.runtime, head)
            elif gain := gains.get(cell_name(suite, cells[0])):
                yield _broken(workload, benchmark, gain, head).model_copy(update={"against": gain})
        elif not was_on_baseline:
            suite.shared.notes.add(_WATCHED)
            for cell in cells:
                against = gains.get(cell_name(suite, cell), head.revision)
                yield cell.model_copy(update={"against": against})


def _unmeasured(workload: WorkloadCheck, benchmark: Benchmark) -> list[Cell]:
    return [
        Cell(
            row=workload.place,
            metric=limit.metric,
            threshold=limit.threshold,
            status="within",
            benchmark=benchmark.workload,
        )
        for limit in limits_of(benchmark, workload.entry.plan)
    ]


def _broken(workload: WorkloadCheck, benchmark: Benchmark, good: str, head: SuiteSide) -> Cell:
    """Its `time`, in the form of any metric that the head's runs fail to give."""
    plan, ends = workload.entry.plan, [good, head.typed.runtime]
    options: CommandOptions = {"workload": [benchmark.workload], "find": ["failure"]}
    fields = {
        "status": "worse",
        "trouble": _TRIALS,
        "failure": f"{benchmark.workload} crashed, since a function that it calls is undefined",
        "command": plan.suggest("run", ends, options, prebuilt=plan.prebuilt),
        "description": benchmark.description,
    }
    return _unmeasured(workload, benchmark)[0].model_copy(update=fields)
