"""What a workload's runs show so far, for the progress of a check."""

from ....probes.growth import LEAKED
from ...search.cells import USUAL_BLOCKS, Judged
from .workload import WorkloadCheck

_MOST_METRICS = 3


def standing(workload: WorkloadCheck, label: str, cells: int) -> str:
    """27.3.4 so far: time +2.1% (-0.8% to +5.1%), 13 runs (a go needs about 33)"""
    passes, *metrics = workload.judge(label, cells).cells
    metrics.sort(key=lambda cell: (cell.status != "worse", not cell.is_open))
    parts = [*filter(None, map(_estimate, metrics))][:_MOST_METRICS]
    runs = workload.blocks(label)
    is_lost = any(cell.status == "worse" for cell in (passes, *metrics))
    is_short = runs < USUAL_BLOCKS and not (is_lost or workload.entry.plan.workload.is_test)
    parts.append(
        f"{runs} run{'s' * (runs != 1)}" + f" (a go needs about {USUAL_BLOCKS})" * is_short
    )
    if passes.trouble and (failed := passes.trouble.bad.crashed + passes.trouble.bad.timed_out):
        parts.append(f"{failed} failed")
    return f"{label} so far: {', '.join(parts)}"


def _estimate(cell: Judged) -> str:
    if cell.ratio.ratio is None or cell.metric == LEAKED:
        return ""
    low, high = cell.ratio.interval or (0, None)
    interval = "" if high is None else f" ({low - 1:+z.1%} to {high - 1:+z.1%})"
    return f"{cell.metric} {cell.ratio.ratio - 1:+z.1%}{interval}"
