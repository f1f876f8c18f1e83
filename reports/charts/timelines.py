"""Small charts of what sar, vmstat and the VM saw during one run of each side."""

import math
import statistics
from dataclasses import dataclass

from markupsafe import Markup

from ...bisect.store.result import Diagnosis, Timeline
from ..text.units import Unit, unit_for
from . import marks, svg

_BUCKETS = 40


@dataclass(frozen=True)
class TimelineChart:
    name: str
    unit: str
    machine_wide: bool
    picture: Markup


@dataclass(frozen=True)
class Timelines:
    charts: list[TimelineChart]
    """Those that differ most come first."""
    zero: list[str]
    left_out: int


def timelines(diagnosis: Diagnosis, key: str, limit: int) -> Timelines:
    good, bad = diagnosis.good.timelines, diagnosis.bad.timelines
    both = {name: line for name, line in (good | bad).items() if _points(line)}

    def values(name: str) -> list[list[float]]:
        return [[value for _, value in _points(side.get(name))] for side in (good, bad)]

    def gap(name: str) -> float:
        before, after = values(name)
        peak = max(map(abs, before + after), default=0)
        if not (before and after and peak):
            return 0
        return abs(statistics.median(after) - statistics.median(before)) / peak

    zero = [name for name in both if all(values(name)) and not any(map(any, values(name)))]
    ranked = sorted((name for name in both if name not in zero), key=gap, reverse=True)
    charts = []
    with svg.drawing():
        for name in ranked[:limit]:
            peaks = [max(map(abs, side), default=0) for side in values(name)]
            unit = unit_for([max(peaks)], both[name].unit)
            chart = _draw(good.get(name), bad.get(name), unit)
            picture = chart.inline(f"{key} {name}", f"{name} over time")
            charts.append(TimelineChart(name, unit.name, both[name].machine_wide, picture))
    return Timelines(charts, zero, len(ranked) - len(charts))


def _points(line: Timeline | None) -> list[tuple[float, float]]:
    pairs = zip(line.seconds, line.values, strict=False) if line else ()
    return [pair for pair in pairs if all(map(math.isfinite, pair))]


def _envelope(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The lowest and highest point of each stretch, so that no spike is lost."""
    size = math.ceil(len(points) / _BUCKETS)
    buckets = [points[start : start + size] for start in range(0, len(points), size)]
    picks = {pick(bucket, key=lambda point: point[1]) for bucket in buckets for pick in (min, max)}
    return sorted(picks)


def _draw(good: Timeline | None, bad: Timeline | None, unit: Unit) -> svg.Chart:
    chart = svg.Chart(290, 140, (46, 14, 8, 22))
    axes = chart.axes
    for line, colour, dashes in ((good, svg.GOOD, "--"), (bad, svg.BAD, "-")):
        if points := [(at, value / unit.size) for at, value in _points(line)]:
            marker = "o" if len(points) < 12 else ""
            seconds, values = zip(*_envelope(points), strict=True)
            axes.plot(seconds, values, color=colour, ls=dashes, marker=marker, ms=5, clip_on=False)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=min(axes.dataLim.ymin, 0))
    marks.number_axis(axes.yaxis, 3)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(lambda seconds, _: f"{seconds:g} s")
    axes.tick_params(labelsize=11)
    return chart
