"""Each side's level of a metric, as every table, tile and chart gives it."""

from dataclasses import dataclass

from ..bisect.store.result import Ratio, Result, SideResult
from .samples import SideValues, reference, samples_by_subject
from .text.units import Unit, unit_for


@dataclass(frozen=True)
class Estimates:
    """A level is the reference's median times the side's change.

    The side's own median would tell of another change than the one beside it: changes come from
    interleaved runs, while medians mix runs from times when the machine was faster or slower.
    """

    unit: Unit
    samples: dict[str, SideValues]
    changes: dict[str, Ratio | None]
    levels: dict[str, float | None]

    def shown(self, side: SideResult) -> str:
        """Empty if it was not measured."""
        level = self.levels[side.id]
        return "" if level is None else self.unit.show(level)


def estimates(result: Result, metric: str, measured_in: str) -> Estimates:
    samples, first = samples_by_subject(result, metric), reference(result)
    base = samples[first.id].median if first else None
    changes, levels = {}, {}
    for side in result.subjects:
        change = side.against_good if metric == result.metric else side.metrics.get(metric)
        changes[side.id] = change = None if side is first else change
        levels[side.id] = samples[side.id].median
        if base and change and change.ratio is not None:
            levels[side.id] = base * change.ratio
    return Estimates(unit_for(levels.values(), measured_in), samples, changes, levels)


def main_estimates(result: Result) -> Estimates:
    return estimates(result, result.metric, result.unit)
