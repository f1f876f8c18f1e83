"""Numbers, ratios and names as text, rounded so that they claim no more than was measured."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...bisect.store.result import Ratio

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def printable(text: str) -> str:
    """Without an address's password, or characters that drive a terminal or break XML."""
    return _UNPRINTABLE.sub("\ufffd", _CREDENTIALS.sub("***@", text.replace("\r\n", "\n")))


def one_line(text: str, limit: int = 2000) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def is_commit_id(revision: str) -> bool:
    return _COMMIT_ID.fullmatch(revision) is not None


def short(revision: str) -> str:
    """A commit id cut to ten digits. A version or a tag stays whole."""
    return revision[:10] if is_commit_id(revision) else revision


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def number(value: float) -> str:
    """Three significant digits, or the whole part if that is longer: 0.0123, 12.3, 88,012."""
    if not math.isfinite(value):
        return "n/a"
    if 99.95 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.3g}"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def percent(share: float) -> str:
    """A share, never rounded to none or to all: 2.1%, 48%, 99.9%."""
    size = abs(share) * 100
    if size == 0:
        return "0%"
    if size < 0.05:
        digits = f"{size:.1g}" if size >= 0.001 else "0.001"
    elif 99.5 <= size < 100:
        digits = f"{min(size, 99.9):.1f}"
    else:
        digits = f"{size:.1f}".removesuffix(".0") if size < 9.95 else f"{size:,.0f}"
    return f"{'-' if share < 0 else ''}{digits}%"


def percent_up(share: float) -> str:
    """For a bound that must not look tighter than it is."""
    steps = 1000 if share < 0.1 else 100
    return percent(math.ceil(round(share * steps, 6)) / steps) if math.isfinite(share) else "n/a"


def probability(chance: float) -> str:
    """Rounded down, and never 100%."""
    if chance > 0.999:
        return "over 99.9%"
    return f"{math.floor(round(chance * 1000, 6)) / 10:g}%"


def factor(ratio: float) -> str:
    return f"{ratio:.2f}" if 0.01 <= ratio < 10 else number(ratio)


def signed(ratio: float) -> str:
    """A ratio as a change: -48%, +6%, and from ten times on, 88,000x."""
    if ratio >= 10:
        return f"{number(ratio)}x"
    return f"{'+' if ratio > 1 else ''}{percent(ratio - 1)}"


def signed_beside(ratio: float, measured: Ratio) -> str:
    """One figure of a measured change. All are factors if any is: 8.22x (1.38x to 48.9x)."""
    figures = [measured.ratio, *(measured.interval or ())]
    return f"{number(ratio)}x" if max(figure or 0 for figure in figures) >= 10 else signed(ratio)


def ratio(measured: Ratio | None) -> str:
    """0.98 (0.95 to 1.01)"""
    if measured is None or measured.ratio is None:
        return "no ratio"
    return factor(measured.ratio) + _ratio_interval(measured)


def share_of(measured: Ratio | None, reference: str) -> str:
    """0.98 of good (0.95 to 1.01)"""
    if measured is None or measured.ratio is None:
        return f"no ratio to {reference}"
    word = "of" if measured.ratio < 1.005 else "times"
    return f"{factor(measured.ratio)} {word} {reference}{_ratio_interval(measured)}"


def _ratio_interval(measured: Ratio) -> str:
    if measured.interval is None:
        return ""
    low, high = measured.interval
    return f" (at least {factor(low)})" if high is None else f" ({factor(low)} to {factor(high)})"


def change(measured: Ratio | None) -> str:
    """-48% (-51% to -45%)"""
    if measured is None or measured.ratio is None:
        return "no ratio"
    bounds = change_interval(measured)
    return signed_beside(measured.ratio, measured) + (f" ({bounds})" if bounds else "")


def change_interval(measured: Ratio) -> str:
    if measured.interval is None:
        return ""
    low, high = measured.interval
    if high is None:
        return f"{signed_beside(low, measured)} or more" if low > 0 else "unbounded"
    return f"{signed_beside(low, measured)} to {signed_beside(high, measured)}"


def direction(measured: Ratio | None) -> int:
    """1 or -1 when the whole interval lies above or below no change, else 0."""
    if measured is None or measured.interval is None:
        return 0
    low, high = measured.interval
    return 1 if low > 1 else -1 if high is not None and high < 1 else 0


def judgement(measured: Ratio | None, better: str | None) -> str:
    """`better` or `worse` when the interval says so, else nothing."""
    moved = direction(measured)
    if not moved or better is None:
        return ""
    return "better" if (moved > 0) == (better == "higher") else "worse"


def moved(measured: Ratio) -> str:
    """fell by 48% (45% to 51%)"""
    if measured.ratio is None:
        return "rose from zero"
    if measured.ratio == 0:
        return "fell to zero"
    if measured.ratio == 1 and measured.interval in (None, (1, 1)):
        return "did not change"
    if measured.interval is not None and not direction(measured):
        return f"changed by an estimated {change(measured)}"
    if measured.ratio >= 3:
        return f"rose to {share_of(measured, 'what it was')}"
    verb = "rose" if measured.ratio > 1 else "fell"
    size = f"{verb} by {percent(abs(measured.ratio - 1))}"
    if measured.interval is None:
        return size
    low, high = measured.interval
    if high is None:
        return f"{size} (at least {percent(low - 1)})"
    least, most = sorted([abs(low - 1), abs(high - 1)])
    return size if least == most else f"{size} ({percent(least)} to {percent(most)})"
