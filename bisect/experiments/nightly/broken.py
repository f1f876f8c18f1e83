"""The survey's benchmarks that run on the baseline, and call a function that the head lacks.

A check leaves such a benchmark out and stays undecided. On a branch it is a regression like any
other failure, with a commit to find: a NIF that no longer loads raises `undef` too.
"""

from collections.abc import Iterator

from ....workloads.define import survey
from ...measure.command_line import CommandOptions
from ...search.figures import RunCounts, Trouble
from ...store.decisions import Cell
from ..check.survey import limits_of, runnable
from ..check.targets import SuiteSide
from ..check.workload import WorkloadCheck

_TRIALS = Trouble(good=RunCounts(runs=1), bad=RunCounts(runs=1, crashed=1), worse="crashed")


def broken_cells(workload: WorkloadCheck, baseline: SuiteSide, head: SuiteSide) -> Iterator[Cell]:
    """The `time` cell of each, as that of any metric that the head's runs fail to give."""
    measurement, plan = workload.measurement, workload.entry.plan
    side = workload.sides.get(head.label)
    if not (workload.context.workload.survey and side and measurement.builds.works(side)):
        return
    before = runnable(measurement, survey.group(plan.workload.workload), [workload.current])
    still = runnable(measurement, before, [side])
    ends = [baseline.typed.runtime, head.typed.runtime]
    for benchmark in (one for one in before if one not in still):
        time, _memory = limits_of(benchmark, plan)
        options: CommandOptions = {"workload": [benchmark.workload], "find": ["failure"]}
        yield Cell(
            row=workload.place,
            metric=time.metric,
            threshold=time.threshold,
            status="worse",
            trouble=_TRIALS,
            failure=f"{benchmark.workload} crashed, since a function that it calls is undefined",
            command=plan.suggest("run", ends, options, prebuilt=plan.prebuilt),
            benchmark=benchmark.workload,
            description=benchmark.description,
        )
