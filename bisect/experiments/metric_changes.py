"""What the search and its comparisons found, as parts of a result."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..measure.metric_choice import Metrics
from ..search import terms
from ..store.result import MetricChange, Ratio, Trouble


def as_ratio(estimate: terms.Estimate) -> Ratio:
    return Ratio(ratio=estimate.ratio, interval=estimate.interval)


def as_trouble(trouble: terms.Trouble | None) -> Trouble | None:
    return Trouble.model_validate(asdict(trouble)) if trouble else None


def as_change(metric: str, estimate: terms.Estimate, subject: str | None = None) -> MetricChange:
    return MetricChange(metric=metric, subject=subject, **as_ratio(estimate).model_dump())


def other_metrics(
    metrics: Metrics, changed: Mapping[str | None, Mapping[str, terms.Estimate]]
) -> dict[str, Any]:
    """The fields of a result that name them, from what moved on each subject."""
    changes = [
        as_change(name, estimate, subject)
        for subject, moved in changed.items()
        for name, estimate in moved.items()
    ]
    return {
        "also_worse": [one for one in changes if metrics.others[one.metric].better],
        "also_changed": [one for one in changes if not metrics.others[one.metric].better],
    }
