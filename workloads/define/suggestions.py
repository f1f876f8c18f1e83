"""Look at a folder, and say which workload settings will work for it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...host.errors import UsageError
from ..metrics.patterns import COMPILE_TIME
from ..prepare import projects
from .toml_file import read_definition

Kind = Literal["toml", "rebar3", "mix", "make", "module", "escript"]

_ERLANG_ENTRY = re.compile(r"-export\s*\(\s*\[[^\]]*?\b(run/0|bench/0|main/[01])")
_ELIXIR_ENTRY = re.compile(r"(?m)^defmodule\s+([\w.]+)|^  def\s+(run|bench|main)(?:\(\))?(?:,| do)")

_MAKE_WORKLOAD = """\
# How otp-bisect builds and runs this project. See docs/workloads.md and docs/services.md.
build = "make"
{command}
# For a service, replace `command` with:
# [service]
# start = 'erl -noinput -pa ebin deps/*/ebin -s my_app -my_app port "$OTP_BISECT_PORT"'
# [load]
# command = 'wrk -d2s "http://127.0.0.1:$OTP_BISECT_PORT/"'
# [metrics.throughput]
# pattern = 'Requests/sec:\\s+(\\S+)'
"""


@dataclass(frozen=True)
class Suggestion:
    kind: Kind | None
    settings: dict[str, str] = field(default_factory=dict)  # By long option; paths are relative.
    alternatives: list[dict[str, str]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # To be written for the settings to work.
    note: str = ""


def suggest(folder: Path) -> Suggestion:
    if found := [path for path in _ending_in(".toml", folder) if _is_workload(path)]:
        first, *others = ({"workload": path.name} for path in found)
        return Suggestion("toml", first, others)
    if kind := projects.kind_of(folder):
        return _for_project(kind, entry_points(folder))
    if (folder / "Makefile").is_file() and any(folder.glob("src/*.erl")):
        return _for_make(entry_points(folder))
    runnable = [path for path in _ending_in(".erl", folder) if _erlang_entry(path)]
    if found := [*runnable, *_ending_in(".escript", folder)]:
        first, *others = ({"workload": path.name} for path in found)
        return Suggestion("module" if runnable else "escript", first, others)
    return Suggestion(None, note="No Erlang or Elixir project is here, so the router will be run.")


def entry_points(project: Path) -> list[str]:
    """The functions that look made to be run, as `--call` takes them, benchmarks first."""
    found = []
    for part in ("", "apps/*/"):
        found += [_erlang_entry(path) for path in sorted(project.glob(f"{part}src/**/*.erl"))]
        found += [_elixir_entry(path) for path in sorted(project.glob(f"{part}lib/**/*.ex"))]
    return sorted(filter(None, found), key=lambda name: "bench" not in name.lower())


def _ending_in(suffix: str, folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix.lower() == suffix)


def _for_project(kind: Kind, calls: list[str]) -> Suggestion:
    compiling = {"workload": ".", "metric": COMPILE_TIME}
    first, *others = [*({"workload": ".", "call": call} for call in calls), compiling]
    return Suggestion(kind, first, others, note="" if calls else _nothing_to_call("`call`"))


def _for_make(calls: list[str]) -> Suggestion:
    settings = {"workload": "workload.toml"}
    expression = f"{calls[0]}({'[]' if calls[0].endswith(':main') else ''})" if calls else "ok"
    command = f"command = \"erl -noshell -pa ebin deps/*/ebin -eval '{expression}, halt().'\""
    return Suggestion(
        "make",
        settings if calls else {**settings, "metric": COMPILE_TIME},
        files={"workload.toml": _MAKE_WORKLOAD.format(command=command)},
        note="" if calls else _nothing_to_call("`command` in workload.toml"),
    )


def _nothing_to_call(key: str) -> str:
    return (
        "No run/0, bench/0 or main function was found, so the time to compile is judged. "
        f"To judge your code, drop `metric` and set {key}."
    )


def _is_workload(path: Path) -> bool:
    try:
        read_definition(path)
    except UsageError:
        return path.name == "workload.toml"
    return True


def _erlang_entry(path: Path) -> str | None:
    found = _ERLANG_ENTRY.search(path.read_text(encoding="utf-8", errors="replace"))
    return f"{path.stem}:{found[1].partition('/')[0]}" if found else None


def _elixir_entry(path: Path) -> str | None:
    module = None
    for name, function in _ELIXIR_ENTRY.findall(path.read_text("utf-8-sig", "replace")):
        if function and module:
            return f"{module}.{function}"
        module = name or module
    return None
