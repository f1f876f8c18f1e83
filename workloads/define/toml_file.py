"""Read a workload TOML. Errors name the file, the key and the nearest valid one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from ...host.errors import UsageError
from ...host.spelling import unknown_name_hint
from ...host.toml import read_toml
from .definition import Definition, Section


def read_definition(path: Path) -> Definition:
    try:
        return Definition.model_validate(read_toml(path))
    except ValidationError as error:
        # A misspelt key also leaves a required one missing, and is the better thing to report.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = [str(part) for part in problem["loc"] if part != "[key]"]
        key = ".".join(place)
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"{path}: unknown key {key}", hint=_nearest_key(place)) from error
        reason = problem["msg"].removeprefix("Value error, ")
        raise UsageError(": ".join(filter(None, [str(path), key, reason]))) from error


def _nearest_key(place: Sequence[str]) -> str:
    section: type[Section] = Definition
    for name in place[:-1]:
        if name in section.model_fields:
            section = _section_in(section.model_fields[name].annotation) or section
    # In TOML, a key written below a table's heading belongs to that table.
    if section is not Definition and place[-1] in Definition.model_fields:
        return f"move {place[-1]} above the first [table]"
    for table, field in Definition.model_fields.items():
        inner = _section_in(field.annotation)
        if inner and place[-1] in inner.model_fields:
            return f"{place[-1]} belongs under [{table}]"
    return unknown_name_hint(place[-1], list(section.model_fields))


def _section_in(annotation: Any) -> type[Section] | None:
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, Section):
            return candidate
    return None
