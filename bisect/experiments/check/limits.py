"""From the metrics that the user named, and those that a workload gives, to its cells."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....host.errors import UsageError
from ....host.spelling import did_you_mean
from ....workloads.metrics.directions import counts_harm, counts_success
from ...measure.plan import NamedMetric
from ...measure.running.metric_choice import MEMORY, Metrics, check_threshold
from ...search.cells import Limit, Row
from ...search.terms import Watched
from ...store.result import Metric
from .suite import Entry


def known_metrics(metrics: Metrics) -> dict[str, Metric]:
    return {metrics.main.name: metrics.main, **metrics.others}


def row_of(entry: Entry, metrics: Metrics) -> Row:
    """A workload that lacks one of the suite's metrics is also judged as `run` would judge it.

    Else `--metric throughput --metric peak_rss` would leave a timed workload's speed unguarded.
    """
    plan, known = entry.plan, known_metrics(metrics)
    if plan.workload.is_test:
        return Row()
    named = list(plan.named_metrics or ())
    if not entry.shares_metrics:
        _check_names([metric.name for metric in named], list(known), entry.name)
    given = [metric for metric in named if metric.name in known]
    by_default = not named or len(given) < len(named)
    if by_default and metrics.main.name not in [metric.name for metric in given]:
        given.insert(0, NamedMetric(metrics.main.name))
    limits = tuple(_limit(metric, known[metric.name], metrics, plan.min_change) for metric in given)
    watched = tuple(
        replace(metric, decides=metric.decides and (by_default or _always_decides(metric)))
        for metric in metrics.watched
        if metric.name not in [limit.metric for limit in limits]
    )
    return Row(limits, watched, plan.min_change)


def check_shared_names(given: Iterable[tuple[Entry, Iterable[str]]]) -> None:
    """A metric that was named for all workloads must be among those that one of them gives."""
    sharing = [(entry, names) for entry, names in given if entry.shares_metrics]
    named = [metric.name for entry, _ in sharing for metric in entry.plan.named_metrics or ()]
    known = dict.fromkeys(name for _, names in sharing for name in names)
    _check_names(named, list(known), "the workloads")


def _check_names(named: Sequence[str], known: Sequence[str], who: str) -> None:
    for name in named:
        if name not in known:
            question = did_you_mean(name, known)
            raise UsageError(
                f"{who} gave no metric {name!r}" + (question and f"; {question}"),
                hint=f"the trial runs gave {', '.join(known)}",
            )


def _always_decides(metric: Watched) -> bool:
    """Naming some metrics excuses no errors, no work left undone, and no great rise in memory."""
    name = metric.name
    return name == MEMORY or counts_harm(name) or counts_success(name) or not metric.better


def _limit(named: NamedMetric, metric: Metric, metrics: Metrics, min_change: float) -> Limit:
    if not (better := named.better or metric.better):
        raise UsageError(
            f"cannot tell from its name whether more of {named.name!r} is better",
            hint=f"write {named.name}:higher or {named.name}:lower, with any threshold after it",
        )
    check_threshold(named.name, better, named.threshold or min_change)
    is_count = metrics.is_count if metric == metrics.main else counts_harm(named.name)
    return Limit(named.name, named.threshold or min_change, better, is_rounded=not is_count)
