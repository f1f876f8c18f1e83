"""Durations as people type them."""

import re

_SPELLINGS = {
    1e-9: "ns nsec nanosecond",
    1e-6: "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond",
    1e-3: "ms msec millisecond",
    1.0: "s sec second",
    60.0: "m min minute",
    3600.0: "h hr hour",
    86400.0: "d day",
}
SECONDS_IN = {
    word: seconds
    for seconds, names in _SPELLINGS.items()
    for name in names.split()
    for word in ([name, f"{name}s"] if name[-1] != "s" and len(name) > 1 else [name])
}
# Three digits after a comma may be thousands or a fraction, so they are refused.
_NUMBER = r"\d+(?:\.\d*|,\d{1,2})?|\.\d+"
_TERM = re.compile(rf"({_NUMBER})\s*([^\W\d_]+)(?:,?\s+(?:and\s+)?)?")


def parse_duration(text: str) -> float:
    """Seconds in "90", "1.5h", "1h30m" or "2 minutes". Raises ValueError."""
    typed = text.strip().lower()
    terms = _TERM.findall(typed)
    if re.fullmatch(_NUMBER, typed):
        terms = [(typed, "s")]
    elif not terms or _TERM.sub("", typed) or any(unit not in SECONDS_IN for _, unit in terms):
        raise ValueError(f"{text!r} is not a duration such as 90s, 45m or 1h30m")
    return sum(float(number.replace(",", ".")) * SECONDS_IN[unit] for number, unit in terms)
