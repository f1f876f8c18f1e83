"""otp-bisect.toml. Its keys are the long options; a table such as [nightly] is for one command.

The command line wins over the environment, that over a command's table, and that over the rest.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ...host.errors import UsageError
from ...host.spelling import closest
from ...host.toml import read_toml
from .names import by_name
from .option import Option, Options, Settings
from .precedence import BY_NAME, laid_over, set_aside
from .shared import TEXT
from .suite import (
    Suite,
    check_table,
    left_out,
    refuse_many_benchmarks,
    with_settings,
    with_workloads,
)
from .values import Location, at_home

FILE_NAME = "otp-bisect.toml"

# Keys whose value is a path if there is such a file, and otherwise a name or a URL.
_MAYBE_PATHS = {"repo", "workload", "rebar3", "elixir", "good", "bad", "send"}
_LISTS = {"probes", "applications"}
# What a [[suite]] table takes beside the options of a workload.
_SUITE_KEYS = {
    key: Option(f"--{key}", "", type=TEXT) for key in ("name", "test", "write", "read", "node")
}

Layers = tuple[Settings, Settings]  # A command's own table, and the rest of the file.


def configured(options: Options, program: click.Group) -> Options:
    """With what the file says, where the command line and the environment leave it open."""
    path = options["config"] or Path(FILE_NAME)
    is_read = not options["no_config"] and path.exists()
    commands, tables = read_configuration(path, program) if is_read else ({}, {})
    layers = commands.get(str(options.command.name), ({}, {}))
    settings, typed = _settings_of(layers), options.as_typed
    if (typed.get("prebuilt_from") or typed.get("to_commit")) and "prebuilt" not in typed:
        options = options.with_values({"prebuilt": True}, typed=True)
    if "good" in typed and "bad" not in typed and "good" in settings:
        options = options.without(["good"]).with_values({"bad": typed["good"]}, typed=True)
    if "run" in commands and _settings_of(commands["run"]).get("prebuilt"):
        options = replace(options, run_is_prebuilt=True)
    if "workload" not in options:
        return with_settings(options, settings)
    options = with_workloads(options, settings, tables)
    refuse_many_benchmarks(options)
    if options.suite and (unused := dict.fromkeys(left_out(options, layers, tables))):
        from ..output.terminal import complain

        hint = f"the command line, or a table for this command, overrides the rest of {path.name}"
        what = {"sweep": "sweep", "nightly": "night"}.get(str(options.command.name), "check")
        complain("warning", f"left out of this {what}: {', '.join(unused)}", hint)
    return options


def read_configuration(path: Path, group: click.Group) -> tuple[dict[str, Layers], Suite]:
    """The settings of each command, and the suite. A mistake is an error for every command."""
    keys = {name: own for name, command in group.commands.items() if (own := keys_of(command))}
    document = read_toml(path)
    sections = {name: document.pop(name) for name in keys if isinstance(document.get(name), dict)}
    every_key = {key: param for own in keys.values() for key, param in own.items()}
    tables = document.pop("suite", [])
    _lift_acceptances(tables, document)
    suite = _suite(tables, keys["check"], path)
    shared = _settings(document, every_key, path, "", list(keys))
    return {
        name: (
            _settings(sections.get(name, {}), own, path, f"{name}.", []),
            {p.name: shared[p.name] for p in own.values() if p.name and p.name in shared},
        )
        for name, own in keys.items()
    }, suite


def _lift_acceptances(tables: object, document: dict[str, Any]) -> None:
    """A line that is pasted at the end of the file belongs to its last [[suite]] table."""
    for table in tables if isinstance(tables, list) else ():
        if isinstance(table, dict) and "accept" in table:
            both = (document.get("accept", []), table.pop("accept"))
            document["accept"] = [
                e for one in both for e in (one if isinstance(one, list) else [one])
            ]


def _settings_of(layers: Layers) -> Settings:
    return laid_over(*layers, set_aside(*layers))


def _suite(tables: object, keys: dict[str, click.Parameter], path: Path) -> Suite:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{path}: each workload of the suite is a table, written [[suite]]")
    own = {key: one for key, one in keys.items() if getattr(one, "section", "") == "Workload"}
    own |= {k: keys[k] for k in ("metric", "min-change", "higher-is-better", "lower-is-better")}
    own |= {"metrics": keys["metric"], **_SUITE_KEYS}
    read = [{**_settings(one, own, path, "suite.", []), "folder": path.parent} for one in tables]
    for table in read:
        check_table(table)
    return by_name(read)


def keys_of(command: click.Command) -> dict[str, click.Parameter]:
    if not any(param.name == "config" for param in command.params):
        return {}
    options = {o.file_key: o for o in command.params if isinstance(o, Option) and o.in_file}
    return {**{p.name: p for p in command.params if p.name in ("good", "bad")}, **options}


def _settings(
    table: dict[str, Any],
    keys: dict[str, click.Parameter],
    path: Path,
    prefix: str,
    more: list[str],
) -> dict[str, Any]:
    settings = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key not in keys:
            raise UsageError(
                f"{path}: unknown key {prefix + written!r}; "
                f"the nearest valid one is {closest(key, [*keys, *more])!r}"
                if key not in more
                else f"{path}: {written!r} must be a table, written [{written}]"
            )
        if (name := str(keys[key].name)) in settings:
            raise UsageError(f"{path}: the key {prefix + key!r} is given twice")
        # In TOML, a key written below a table's heading belongs to that table.
        if key == "env" and isinstance(value, dict) and (strays := sorted(value.keys() & keys)):
            raise UsageError(
                f"{path}: {strays[0]!r} stands below [env], where it would be a variable",
                hint=f'move it above the first [table]; or write env = ["{strays[0]}=…"]',
            )
        try:
            settings[name] = _converted(key, value, keys[key], path.parent)
        except (ValueError, click.BadParameter) as error:
            raise UsageError(f"{path}: bad value for {prefix + written!r}: {error}") from error
    return settings


def _converted(key: str, value: object, param: click.Parameter, folder: Path) -> object:
    if getattr(param, "is_flag", False):
        if not isinstance(value, bool):
            raise ValueError("it must be true or false, without quotes")
        return value
    if isinstance(value, dict) and key in BY_NAME:
        value = [f"{name}={_text(item, flags=True)}" for name, item in value.items()]
    elif isinstance(value, list) and key in _LISTS:
        value = ",".join(map(_text, value)) or "none"
    elif isinstance(value, list) and key == "vm-flags":
        value = " ".join(map(_text, value))
    elif isinstance(value, float) and param.type.name == "revision":
        raise ValueError("a version needs quotes, or 26.10 would be read as 26.1")
    if not param.multiple:
        return _one(key, _text(value), param, folder)
    items = value if isinstance(value, list) and key != "workload" else [value]
    return tuple(_one(key, _text(item), param, folder) for item in items)


def _one(key: str, text: str, param: click.Parameter, folder: Path) -> object:
    beside = folder / at_home(text)
    if (text and isinstance(param.type, Location)) or (
        text and param.type.name == "address" and "://" not in text
    ):
        text = str(beside)
    elif key in _MAYBE_PATHS and _is_path(key, text, beside):
        text = str(beside) if beside.is_absolute() or str(beside)[0] == "." else f"./{beside}"
    return param.type.convert(text, None, None)


def _is_path(key: str, text: str, beside: Path) -> bool:
    if text.startswith(("./", "../", "~/")):
        return True
    # A folder that happens to have a tag's name is no runtime.
    return bool(text) and (beside / "bin/erl" if key in ("good", "bad") else beside).exists()


def _text(value: object, *, flags: bool = False) -> str:
    if isinstance(value, bool) and flags:
        return str(value).lower()
    if isinstance(value, bool | dict | list):
        kind = {bool: "true or false", dict: "a table", list: "a list"}[type(value)]
        raise ValueError(f"it must be text or a number, not {kind}")
    if "\0" in str(value):
        raise ValueError("it holds a NUL character")
    return str(value)
