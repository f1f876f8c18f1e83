"""Suggest the name that a user may have meant."""

import difflib
from collections.abc import Iterable, Sequence


def close_matches(typed: str, known: Iterable[str], *, however_far: bool = False) -> list[str]:
    """Up to three of the known names, the closest first."""
    return difflib.get_close_matches(typed, list(known), cutoff=0 if however_far else 0.6)


def closest(typed: str, known: Iterable[str]) -> str:
    """The closest of some lower-case names, however far it is."""
    return close_matches(typed.lower(), known, however_far=True)[0]


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """The question "did you mean NAME?", or "" if no known name is close."""
    matches = close_matches(typed, known)
    return f"did you mean {matches[0]}?" if matches else ""


def unknown_name_hint(typed: str, known: Sequence[str]) -> str:
    """Asks "did you mean", or else lists the known names."""
    if not known:
        return "there are none"
    return did_you_mean(typed, known) or f"choose from {', '.join(known)}"
