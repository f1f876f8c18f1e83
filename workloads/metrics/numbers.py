"""Numbers as benchmark tools print them: "1,234.5", "12.3k", "635.91us", "1.2 MB"."""

import re
from dataclasses import dataclass

from ..define.durations import SECONDS_IN

_NARROW_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_DIGITS = rf"\d+(?:[.,]\d+|[_'{_NARROW_SPACES}]\d{{3}})*|\.\d+"
_NUMBER = re.compile(
    rf"(?P<digits>[-+]?(?:{_DIGITS})(?:[eE][-+]?\d+)?)(?:[ \t]?(?P<suffix>[^\W\d_]+))?"
)
_PER_SECOND = re.compile(r"[ \t]?[^\W\d_]*(?:/| per )s(?:ec(?:ond)?)?\b")
_NEXT_LABEL = re.compile(r"[ \t]+min\b[ \t:=]*\d")  # As in "rate 500 min 400 max 600".

# erlperf writes Ki and Mi for thousands and millions; wrk and Benchee write KB for 1024 bytes.
_COUNTS = {"k": 1e3, "K": 1e3, "Ki": 1e3, "M": 1e6, "Mi": 1e6, "G": 1e9, "Gi": 1e9}
BYTES_IN = {"B": 1.0, "bytes": 1.0, "kB": 1024.0} | {
    prefix + ending: 1024.0**power
    for power, prefix in enumerate("KMGT", 1)
    for ending in ("B", "iB")
}


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: str = ""  # "s", "B", "B/s", "/s", a time's unit as it was printed, or nothing.
    is_scaled: bool = True  # To seconds or bytes. If not, it is the number as it was printed.

    def in_unit(self, unit: str) -> float:
        if not self.is_scaled:
            return self.value
        scales = {"s": SECONDS_IN, "B": BYTES_IN}.get(self.unit.removesuffix("/s"), {})
        return self.value / scales.get(unit.removesuffix("/s"), 1.0)


def read_quantity(text: str, following: str = "") -> Quantity | None:
    """The first number in `text`. `following` may hold the rest of it, and its suffix."""
    text = re.sub(r"(?<=\d) (?=\d{3}(?!\d))", "", text)
    found = _NUMBER.search(text + ("" if _NEXT_LABEL.match(following) else following))
    if found is None or found.start() >= len(text):
        return None
    try:
        value = float(_plain(found["digits"]))
    except ValueError:
        return None
    rests = (found.string[end:] for end in (found.end("digits"), found.end()))
    rate = "/s" if any(map(_PER_SECOND.match, rests)) else ""
    for scales, unit in ((_COUNTS, rate), (SECONDS_IN, "s"), (BYTES_IN, f"B{rate}")):
        if found["suffix"] in scales:
            return Quantity(value * scales[found["suffix"]], unit)
    return Quantity(value, rate)


def unit_of(following: str) -> str:
    """The time's unit or the rate with which this text, which follows a number, begins."""
    word = re.match(r"[ \t]?([^\W\d_]+)", following)
    if word and word[1] in SECONDS_IN and not _NEXT_LABEL.match(following):
        return word[1]
    return "/s" if _PER_SECOND.match(following) else ""


def _plain(digits: str) -> str:
    digits = re.sub(f"[_'{_NARROW_SPACES}]", "", digits)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", digits):
        return digits.replace(",", "")
    if re.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+,\d+|[-+]?\d{1,3}(\.\d{3}){2,}", digits):
        digits = digits.replace(".", "")
    return digits.replace(",", ".")
