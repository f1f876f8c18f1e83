"""Words for runs that crashed, timed out or collapsed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .numbers import percent_up
from .strings import listed

if TYPE_CHECKING:
    from ...bisect.store.result import RunCounts, Trouble

_VERBS = {"crashed": "crashed", "timed_out": "timed out", "collapsed": "collapsed"}


def trouble_verb(trouble: Trouble) -> str:
    return _VERBS[trouble.worse or "crashed"]


def trouble_change(trouble: Trouble) -> str:
    """9 of 60 runs timed out, against 0 of 60"""
    kind, good, bad = trouble.worse or "crashed", trouble.good, trouble.bad
    many, few = (f"{getattr(side, kind):,} of {side.runs:,}" for side in (bad, good))
    return f"{many} runs {_VERBS[kind]}, against {few}"


def struck(counts: RunCounts) -> str:
    return f"{sum(getattr(counts, kind) for kind in _VERBS):,} of {counts.runs:,}"


def rests_on(trouble: Trouble) -> str:
    """The runs behind an all-clear, and what they leave open."""
    good, bad = trouble.good, trouble.bad
    runs = f"{bad.runs:,}" if good.runs == bad.runs else f"{good.runs:,} and {bad.runs:,}"
    seen = [
        f"{getattr(good, kind):,} and {getattr(bad, kind):,} {verb}"
        for kind, verb in _VERBS.items()
        if getattr(good, kind) or getattr(bad, kind)
    ]
    ended = listed(seen) if seen else "none crashed, timed out or collapsed"
    text = f"This rests on {runs} runs of each side, of which {ended}."
    if rate := trouble.largest_unexcluded_rate:
        text += f" Such trouble in up to {percent_up(rate)} more of the runs is not ruled out."
    return text
