"""The command that locates a cell's loss."""

import shlex
from collections.abc import Sequence

from ....builds.series import version_number
from ....builds.sources.releases import name_in_git
from ....workloads.define import survey
from ...measure.command_line import CommandOptions
from ...measure.context import Context
from ...measure.plan import Plan
from ...measure.running.standard import missing_metric
from ...measure.sides import Side
from ...search.cells import Judged, Limit
from .targets import SuiteSide
from .workload import WorkloadCheck


def locating_command(
    workload: WorkloadCheck, cell: Judged | None, current: SuiteSide, target: SuiteSide
) -> str:
    """With no `cell`, for a changed answer.

    Empty if `run` cannot take the workload, or the two differ in more than their revision.
    """
    plan, ends = workload.entry.plan, [current, target]
    if workload.pairing or any(end.typed.label != end.typed.runtime for end in ends):
        return ""
    # Two suppliers' releases have only their source in common.
    suppliers = {getattr(end.sides[0].origin, "supplier", "") for end in ends}
    is_prebuilt = all(end.sides[0].prebuilt for end in ends) and len(suppliers) == 1
    names = [end.typed.runtime for end in ends]
    if is_prebuilt and (commits := _commits_of_neighbours(workload, ends, *suppliers)):
        names, is_prebuilt = commits, False
    names = [_end(name, end.sides[workload.place]) for name, end in zip(names, ends, strict=True)]
    if names[0] == names[1]:
        return ""
    is_older = version_number(target.version) and target.number < current.number
    if cell is None:
        options: CommandOptions = {"find": ["change"], **_search_options(plan)}
        return plan.suggest("run", names[:: -1 if is_older else 1], options, prebuilt=is_prebuilt)
    missing = _missing_metric(workload, cell, target)
    find = "regression" if cell.metric and not missing else "failure"
    if is_older:
        names, find = names[::-1], "fix"
    own: dict[str, bool | Sequence[str]] = {"find": [find] * (find != "regression")}
    if missing:
        own["metric"] = [missing]
    elif is_of_whole_survey(workload.context, cell.metric):
        return ""
    elif limit := _limit_of(workload, cell):
        own |= limit_options(workload.context, limit)
    return plan.suggest("run", names, own | _search_options(plan), prebuilt=is_prebuilt)


def is_of_whole_survey(context: Context, metric: str | None) -> bool:
    """No hunt can follow such a metric: a commit that lets one more benchmark run would move it."""
    return bool(metric and context.workload.survey and not survey.of_metric(metric))


def limit_options(context: Context, limit: Limit) -> CommandOptions:
    """With which `run` judges that metric alone, as its cell does."""
    own: CommandOptions = {
        "metric": [limit.metric],
        "min-change": [f"{limit.threshold * 100:.10g}%"],
    }
    if context.workload.survey:
        benchmark, kind = survey.split_metric(limit.metric)
        return {**own, "workload": [benchmark.workload], "metric": [kind]}
    is_turned = limit.better != context.workload.metric(limit.metric).better
    return {**own, f"{limit.better}-is-better": True} if is_turned else own


def _limit_of(workload: WorkloadCheck, cell: Judged) -> Limit | None:
    if not (cell.metric and cell.threshold and (better := workload.metrics[cell.metric].better)):
        return None
    return Limit(cell.metric, cell.threshold, better)


def _missing_metric(workload: WorkloadCheck, cell: Judged, target: SuiteSide) -> str:
    """The one that the target's runs fail to give, if that is what is wrong."""
    if cell.metric:
        return cell.metric if cell.trouble and cell.trouble.worse == "crashed" else ""
    failure = workload.failure(target.label)
    return missing_metric(failure.message) if failure else ""


def _commits_of_neighbours(
    workload: WorkloadCheck, ends: list[SuiteSide], supplier: str
) -> list[str]:
    """The ends as git names them, if no release lies between them for a hunt to try."""
    first, last = (end.revision or "" for end in ends)
    between = workload.context.runtimes.releases_from(supplier).between
    if first == last or between(first, last) or between(last, first):
        return []
    return [name_in_git(first), name_in_git(last)]


def _end(runtime: str, side: Side) -> str:
    return shlex.join([runtime, side.elixir.as_typed]) if side.elixir else runtime


def _search_options(plan: Plan) -> dict[str, bool | list[str]]:
    switches = {"steering": plan.steer, "revert-test": plan.revert_test, "remedies": plan.remedies}
    switches["fix-search"] = plan.fix_search
    hints = {"suspect": list(plan.suspects), "path": list(plan.paths)}
    return {**hints, **{name: False for name, is_on in switches.items() if not is_on}}
