"""Numbers as findings write them."""

from ...host.sizes import format_size
from .changes import CounterMove


def amount(value: float, unit: str = "") -> str:
    if unit == "bytes":
        return format_size(value)
    if unit == "%":
        return f"{value:.0f}%" if abs(value) >= 10 else f"{value:.1f}%"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {unit}" if unit == "s" else number


def from_to(change: CounterMove) -> str:
    return f"from {amount(change.good, change.unit)} to {amount(change.bad, change.unit)}"


def line(label: str, change: CounterMove | None) -> list[str]:
    """One of a finding's numbers, or nothing when it was not measured."""
    if change is None:
        return []
    scope = " (whole machine)" if change.machine_wide else ""
    good, bad = amount(change.good, change.unit), amount(change.bad, change.unit)
    return [f"{label}{scope}: {good} to {bad}"]


def per_work(label: str, change: CounterMove, work_unit: str) -> list[str]:
    if change.good_per_work is None or change.bad_per_work in (None, change.bad):
        return []
    good, bad = (amount(rate or 0) for rate in (change.good_per_work, change.bad_per_work))
    return [f"{label} per {work_unit}: {good} to {bad}"]
