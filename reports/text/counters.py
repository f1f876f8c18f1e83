"""A counter on two sides, as the cells of a table."""

from dataclasses import dataclass

from ...bisect.store.result import CounterChange
from . import headlines

_SCALES = {
    "B": ((1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")),
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
}


def amount(value: float, unit: str) -> str:
    """With its unit, and bytes and seconds scaled to be read: 1.5 MiB, 12 ms."""
    unit = "B" if unit == "bytes" else unit
    for size, name in _SCALES.get(unit, ()):
        if abs(value) >= size:
            return f"{headlines.number(value / size)} {name}"
    return f"{headlines.number(value)}{'' if unit == '%' else ' '}{unit}".strip()


@dataclass(frozen=True)
class Cell:
    median: str
    spread: str
    per_work: str


@dataclass(frozen=True)
class Row:
    name: str
    machine_wide: bool
    good: Cell
    bad: Cell
    change: str
    interval: str


def row(counter: CounterChange, work_unit: str) -> Row:
    def cell(median: float, spread: float | None, per_work: float | None) -> Cell:
        if not spread:
            scatter = ""
        elif counter.unit == "%":
            scatter = f"±{headlines.number(spread)}"
        elif spread > abs(median):
            scatter = f"±{amount(spread, counter.unit)}"
        else:
            scatter = f"±{headlines.percent(spread / abs(median))}"
        each = f"{amount(per_work, counter.unit)} per {work_unit}" if per_work else ""
        return Cell(amount(median, counter.unit), scatter, "" if per_work == median else each)

    if counter.ratio is not None:
        change = headlines.signed_beside(counter.ratio, counter)
    elif counter.good == 0:
        change = "from zero" if counter.bad else "both zero"
    else:
        change = "no ratio"
    return Row(
        headlines.one_line(counter.name, 100),
        counter.machine_wide,
        cell(counter.good, counter.good_spread, counter.good_per_work),
        cell(counter.bad, counter.bad_spread, counter.bad_per_work),
        change,
        headlines.change_interval(counter) if counter.ratio is not None else "",
    )
