"""Each night's head against that night's baseline."""

import math
from collections.abc import Sequence

from markupsafe import Markup
from matplotlib.ticker import FuncFormatter

from ...bisect.store.result import Night, Result
from ..text import changes, labels, strings
from . import marks, svg

MOST_NIGHTS = 180
_COLOURS = {
    "regression": svg.BAD,
    "known": svg.BAD,
    "recovered": svg.BETTER,
    "unfinished": svg.MUTED,
}


def trend(result: Result) -> marks.Picture | None:
    nights = result.nights[-MOST_NIGHTS:]
    if all(night.ratio is None for night in nights):
        return None
    return marks.in_both_widths(
        lambda width: _draw(result, nights, width), thinned=len(nights) < len(result.nights)
    )


def _draw(result: Result, nights: Sequence[Night], width: int) -> Markup:
    chart = svg.Chart(width, 280, (50, 22, 28, 26))
    axes = chart.axes
    ratios = [1.0, *(night.ratio for night in nights if night.ratio is not None)]
    reach = max(max(ratios) - min(ratios), 0.2) * 0.3
    low, high = max(min(ratios) - reach, -0.02), max(ratios) + reach
    axes.set(xlim=(-0.5, len(nights) - 0.5), ylim=(low, high))
    marks.number_axis(axes.yaxis)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda at, _: changes.signed(round(at, 9))))
    axes.axhline(1, color=svg.MUTED, lw=1, ls=(0, (4, 4)))
    title = f"{strings.one_line(result.metric, 30)}, {result.better} is better"
    axes.annotate(
        title, (0, 1), (-50, 14), "axes fraction", textcoords="offset points", color=svg.MUTED
    )
    size = min(8.0, max(3.0, width / len(nights) * 0.6))
    for at, night in enumerate(nights):
        if at and night.baseline != nights[at - 1].baseline:
            axes.axvline(at - 0.5, color=svg.MUTED, lw=1, ls=":")
        if night.ratio is None:
            continue
        colour = _COLOURS.get(night.outcome, svg.GOOD)
        if night.interval:
            bottom, top = night.interval
            axes.plot([at, at], [bottom, high if top is None else top], color=colour, lw=size / 5)
        (mark,) = axes.plot(at, night.ratio, marker="o", ms=size, color=colour)
        head = labels.short(night.head)
        chart.hover(mark, f"{night.date:%Y-%m-%d}, {head}: {changes.change(night)}")
    named = range(len(nights) - 1, -1, -math.ceil(len(nights) * 75 / width))
    axes.set_xticks(named, [f"{nights[at].date:%m-%d}" for at in named])
    return chart.inline(f"trend {width}", f"{title}, night by night against the baseline")
