"""The errors that a workload returns or prints, although it ends normally."""

import hashlib
import re
from functools import cache

from ...host.numbers import number
from .directions import counts_harm
from .patterns import without_colours
from .sample import Errors, WorkloadFailed

_CRASH = re.compile(
    r"(?:Error in process <[\d.]+> .*|Process #PID<[\d.]+> raised an exception"
    r"|=CRASH REPORT=(?s:.{0,400}?)exception)\s*(.*)"
)
_PRINTED = re.compile(
    r"""(?mx)
    # An error term, alone, after a label, or in the result of timer:tc.
      ^ (?:[^\n{|%]{0,80}[:=>]\ *)? (?:\{\d+,\ ?)? \[? \{(?::?error|'EXIT'|:?badrpc), .* (?<!->)$
    # An exception that was caught and shown, or a process that OTP reports as dead.
    | ^ (?:\*\*\ (?:exception|\([\w.]+\)|Generic\ server|State\ machine)|escript:\ exception) .*
    | ^ =ERROR\ REPORT=.*\n.* | ^ (?:[\d:.]+\ )? \[error\]\ .*
    | ^ Traceback\ \(most\ recent\ call\ last\) .*
    # A program's complaint, but not a figure such as "error: 0.3%".
    | ^ (?:\S{1,40}:\ )? (?i:error|fatal):\ +(?!(?i:none|null|nil|false|no)\s*$) [^\W\d] .*
    | ^ .{0,200} (?::\ (?:[Nn]o\ such\ file\ or\ directory|[Pp]ermission\ denied
                         |(?:command\ )?not\ found|:?enoent|:?eacces|:?econnrefused)) \.?$
    """
)
_COUNT = re.compile(
    r"""(?x) \b (?P<name>[A-Za-z]\w{1,40}) ["']? \ * (?: : | =>? ) \ *
             (?: (?P<count>\d[\d,]*\d|\d) (?![.\w]*\w) | \[ (?P<listed>[^\]\n]{0,10000}) )
           | \b (?P<before>\d{1,15}) \ (?P<after>errors|failures|failed) \b"""
)
_FAILED_TESTS = re.compile(
    r"""(?mx) ^ \ * not\ ok\ \d+ (?!.*\#\ *(?i:todo|skip)) .*
            | ^ \W* FAIL(?:ED)? \b (?!\W*0\b) .*
            | ^ .{0,80} (?: \b[1-9]\d*\ (?:failures?|failed)\b | \bFailed:\ [1-9] ) .*"""
)
UNFINISHED = Errors(
    share=1,
    kind="unfinished",
    message="processes that the function spawned or woke were still busy 3 s after it returned "
    "(wait for them, or start them in --setup if they are background load)",
)


def returned_error(term: str, share: float) -> Errors:
    if share == 1 and term.startswith("{'EXIT',{undef,"):
        raise WorkloadFailed(
            "the workload caught a call of a function that does not exist, and so did no work",
            hint="put that function's module beside it",
            output=term,
        )
    often = "" if share == 1 else f" in {number(100 * share)}% of its results"
    return Errors(share=share, kind=kind_of(term), message=f"the function returned {term}{often}")


def printed_error(output: str) -> Errors | None:
    """The first one. A crashed process ends the wait for it early, which looks like a gain."""
    text = without_colours(output)
    if crash := _CRASH.search(text):
        message = f"a process that the workload spawned crashed: {crash[1][:200]}"
        return Errors(share=1, kind=kind_of(crash[1].partition("[")[0]), message=message)
    found = _PRINTED.search(text)
    return complaint(found[0].strip()[:200]) if found else None


def printed_counts(output: str) -> dict[str, float]:
    """Counts of errors that are not zero, in JSON, in a term or in plain text."""
    counts, is_harm = dict[str, float](), cache(counts_harm)
    for found in _COUNT.finditer(without_colours(output)):
        if is_harm(name := found["name"] or found["after"]):
            listed = (found["listed"] or "").strip()
            digits = (found["count"] or found["before"] or "0").replace(",", "")[:15]
            if count := listed.count(",") + 1 if listed else int(digits):
                counts[name] = float(max(count, counts.get(name, 0)))
    return counts


def printed_failure(output: str) -> Errors | None:
    """Of a test whose framework we do not know, and that may still exit with 0."""
    found = _FAILED_TESTS.search(without_colours(output))
    return complaint(found[0].strip()[:200]) if found else None


def complaint(printed: str) -> Errors:
    return Errors(share=1, kind=kind_of(printed), message=f"the workload printed {printed}")


def kind_of(error: str) -> str:
    """Without what differs from run to run: numbers, and the folders of a path.

    It is a checksum, since what is left of a secret would no longer be recognised as one.
    """
    steady = re.sub(r"/\S*/|\b[\da-f]*\d[\da-f]*\b|\d+", "", error)
    return hashlib.sha256(steady.encode(errors="replace")).hexdigest()[:8]
