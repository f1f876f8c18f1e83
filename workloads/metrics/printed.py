"""The metrics that a program prints as JSON, on one line or on many."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .directions import could_mean_both, direction_of
from .patterns import finite, without_colours

_C_NOT_FINITE = re.compile(r"(?i)(:\s*)[-+]?(nan|inf|infinity)(?=\s*[,}])")
_OPENING = re.compile(r'\{\s*"|\[\s*\{\s*"')
_LONGEST_VALUE = 100_000
_MOST_MISSES = 2000  # Of text that only starts like JSON, each of which costs a copy.
_LABELS = ("name", "scenario", "benchmark", "bench", "test", "case")
_FAILED = ("error", "fail", "failed", "failure", "timeout")
_NO_ERROR: tuple[object, ...] = (None, False, "", "none", "null", "ok", "undefined", [], {})
_OF_A_LOG = {"level", "severity", "msg", "message"}


@dataclass(frozen=True)
class Printed:
    metrics: dict[str, float]
    source: str = ""  # Where in the output they stand.
    complaint: str = ""  # A field that says that the work failed, such as "status": "error".


@dataclass(frozen=True)
class _Found:
    fields: dict[str, Any]
    line: int
    text: str

    @property
    def label(self) -> str:
        labels = (self.fields.get(key) for key in _LABELS)
        return next((label for label in labels if isinstance(label, str)), "")

    @property
    def rank(self) -> int:
        """How much it looks like a result, and not like a setting or a line of a log."""
        numbers = self.numbers
        if self.is_plain:
            return 3 if any(map(_is_metric, numbers)) else 2
        if not _OF_A_LOG.isdisjoint(self.fields):
            return int(any(direction_of(name) == "higher" for name in numbers))
        return 3 if any(map(_is_metric, numbers)) else int(bool(numbers and self.label))

    @property
    def complaint(self) -> str:
        for name, value in self.fields.items():
            said = value.lower() if isinstance(value, str) else value
            if (
                (name in ("status", "result", "outcome") and said in _FAILED)
                or (name in ("ok", "success") and said is False)
                or (name == "error" and not isinstance(said, float) and said not in _NO_ERROR)
            ):
                return f'"{name}": {json.dumps(value)[:200]}'
        return ""

    @property
    def is_plain(self) -> bool:
        return all(value is None or isinstance(value, float) for value in self.fields.values())

    @property
    def numbers(self) -> dict[str, float]:
        found = {}
        for name, value in self.fields.items():
            if isinstance(value, float):
                found[name] = value
            elif value is None and (self.is_plain or _is_metric(name)) and name != "error":
                found[name] = math.nan  # As JavaScript and jq write it.
            elif isinstance(value, str) and _is_metric(name):
                with suppress(ValueError):
                    found[name] = float(value)
        return found


def printed_metrics(output: str, wanted: str | None = None) -> Printed:
    """The numbers of the last JSON object that holds `wanted`, or else looks most like a result.

    Objects that differ in their name are scenarios, and each gives metrics of its own.
    """
    found = list(_objects(without_colours(output)))
    ranked = [(wanted in one.numbers, one.rank, place) for place, one in enumerate(found)]
    holds_wanted, rank, place = max(ranked, default=(False, 0, 0))
    if not (holds_wanted or rank):
        return Printed({})
    last = found[place]
    names = last.numbers.keys()
    alike = {one.label: one for one in found if one.label and one.numbers.keys() == names}
    if not last.label or len(alike) == 1:
        times = sum(one.numbers.keys() == names for one in found)
        where = f"the last of {times} such objects, on line" if times > 1 else "line"
        source = f"{where} {last.line}: {last.text}"
        return Printed(finite(last.numbers, last.text), source, last.complaint)
    metrics = {
        f"{label}_{name}": value
        for label, one in alike.items()
        for name, value in finite(one.numbers, one.text).items()
    }
    source = f"{len(alike)} objects, the last on line {last.line}: {last.text}"
    return Printed(metrics, source, "".join(one.complaint for one in alike.values()))


def _objects(output: str) -> Iterator[_Found]:
    text = _C_NOT_FINITE.sub(
        lambda m: m[1] + ("NaN" if m[2].lower() == "nan" else "Infinity"), output
    )
    decoder = json.JSONDecoder(parse_int=float)
    at, line, misses = 0, 1, 0
    while opening := _OPENING.search(text, at):
        start = opening.start()
        line, at = line + text.count("\n", at, start), start + 1
        piece = text[start : start + 500]
        value, length = _decoded(decoder, piece)
        if not length and misses < _MOST_MISSES:
            value, length = _decoded(decoder, piece := text[start : start + _LONGEST_VALUE])
            misses += not length
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and item:
                shown = " ".join(piece[: min(length, 400)].split())[:200]
                yield from (_Found(fields, line, shown) for fields in _results(item))
        if length:
            line, at = line + piece.count("\n", 0, length), start + length


def _decoded(decoder: json.JSONDecoder, text: str) -> tuple[object, int]:
    try:
        return decoder.raw_decode(text)
    except (ValueError, RecursionError):
        return None, 0


def _results(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The object, and those that it lists, as in {"results": [{"name": ...}]}."""
    yield _flat(item)
    for value in item.values():
        if isinstance(value, list):
            yield from (_flat(inner) for inner in value if isinstance(inner, dict) and inner)


def _flat(fields: Mapping[str, Any], prefix: str = "", depth: int = 3) -> dict[str, Any]:
    """{"latency": {"p99": 3}} gives latency_p99."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, dict) and value and depth:
            flat |= _flat(value, f"{prefix}{name}_", depth - 1)
        else:
            flat[prefix + name] = value
    return flat


def _is_metric(name: str) -> bool:
    return direction_of(name) is not None or could_mean_both(name)
