"""Sizes and times in a readable unit, which is the same for values that are compared."""

from collections.abc import Iterable
from dataclasses import dataclass

from .numbers import number

# rich.filesize counts in thousands and picks a unit for each value, so it cannot serve a column.
_SCALES = {
    "B": ((1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")),
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
}


@dataclass(frozen=True)
class Unit:
    name: str
    size: float = 1
    """In the unit that was measured: 1,024 for KiB."""

    def show(self, value: float) -> str:
        return f"{number(value / self.size)}{'' if self.name == '%' else ' '}{self.name}".strip()


def unit_for(values: Iterable[float | None], measured_in: str) -> Unit:
    """The largest unit in which no value but zero is below one."""
    measured_in = "B" if measured_in == "bytes" else measured_in
    least = min((abs(value) for value in values if value), default=0)
    fitting = (Unit(name, size) for size, name in _SCALES.get(measured_in, ()) if least >= size)
    return next(fitting, Unit(measured_in))


def amount(value: float, measured_in: str) -> str:
    """A value that stands alone: 1.5 MiB, 12 ms."""
    return unit_for([value], measured_in).show(value)
