"""otp-bisect.toml. Its keys are the long options; a table such as [nightly] is for one command.

The command line wins over the environment, that over a command's table, and that over the rest.
"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...host.errors import UsageError
from ...host.spelling import closest
from ...host.toml import read_toml
from .option import Option, is_chosen, is_typed
from .values import Location, at_home

FILE_NAME = "otp-bisect.toml"

# Keys whose value is a path if there is such a file, and otherwise a name or a URL.
_MAYBE_PATHS = {"repo", "workload", "rebar3", "elixir", "good", "bad"}
_TABLES = {"param", "env"}
_LISTS = {"probes", "applications"}

WORKLOAD_KINDS = {"workload", "command", "eval"}
SOURCE_ONLY = {
    "builder", "build_command", "build_key", "configure_option", "cflags", "patch", "cluster",
}  # fmt: skip

# Typing one of the left sets aside what the file says of the right.
_OVERRULES = [
    ({"higher_is_better", "lower_is_better", "metric"}, {"higher_is_better", "lower_is_better"}),
    ({"prebuilt"}, SOURCE_ONLY),
    (SOURCE_ONLY | {"repo"}, {"prebuilt"}),
    ({"install"}, {"prebuilt", "build_command", "build_key"}),
    ({"builder", "build_command"}, {"builder", "build_command", "build_key"}),
]
_OF_ONE_WORKLOAD = WORKLOAD_KINDS | {
    "call", "stdin", "pattern", "param", "applications", "metric", "higher_is_better",
    "lower_is_better",
}  # fmt: skip


def apply_configuration(ctx: click.Context) -> None:
    """Fill in the options that the user has not given from the file."""
    settings = configured(ctx)
    for name in settings.keys() - _set_aside(ctx, settings):
        if not is_chosen(ctx, name):
            ctx.params[name] = settings[name]
            ctx.set_parameter_source(name, ParameterSource.DEFAULT_MAP)
        elif name in _TABLES:
            ctx.params[name] = tuple(dict([*settings[name], *ctx.params[name]]).items())


def configured(ctx: click.Context) -> dict[str, Any]:
    """What the file says to this command. It is read once, since it may be a pipe."""
    if FILE_NAME not in ctx.meta:
        path = ctx.params["config"] or Path(FILE_NAME)
        group = ctx.find_root().command
        assert isinstance(group, click.Group) and ctx.command.name
        wanted = not ctx.params["no_config"] and path.exists()
        ctx.meta[FILE_NAME] = read_configuration(path, group)[ctx.command.name] if wanted else {}
    return dict(ctx.meta[FILE_NAME])


def read_configuration(path: Path, group: click.Group) -> dict[str, dict[str, Any]]:
    """The settings of each command. A mistake is an error whichever command it concerns."""
    keys = {name: keys_of(command) for name, command in group.commands.items()}
    keys = {name: own for name, own in keys.items() if own}
    document = read_toml(path)
    sections = {name: document.pop(name) for name in keys if isinstance(document.get(name), dict)}
    every_key = {key: param for own in keys.values() for key, param in own.items()}
    shared = _settings(document, every_key, path, "", list(keys))
    return {
        name: {
            **{p.name: shared[p.name] for p in own.values() if p.name and p.name in shared},
            **_settings(sections.get(name, {}), own, path, f"{name}.", []),
        }
        for name, own in keys.items()
    }


def keys_of(command: click.Command) -> dict[str, click.Parameter]:
    if not any(param.name == "config" for param in command.params):
        return {}
    options = {o.key: o for o in command.params if isinstance(o, Option) and o.in_file}
    return {**{p.name: p for p in command.params if p.name in ("good", "bad")}, **options}


def _set_aside(ctx: click.Context, settings: dict[str, Any]) -> set[str]:
    typed = {name for name, value in ctx.params.items() if value and is_typed(ctx, name)}
    if ctx.params.get("metric") == settings.get("metric"):
        typed.discard("metric")
    aside = {name for causes, names in _OVERRULES if causes & typed for name in names}
    other = any(not _same(ctx.params[kind], settings.get(kind)) for kind in WORKLOAD_KINDS & typed)
    return aside | _OF_ONE_WORKLOAD if other and WORKLOAD_KINDS & settings.keys() else aside


def _same(typed: str, written: str | None) -> bool:
    return written is not None and Path(typed).absolute() == Path(written).absolute()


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
    if isinstance(value, dict) and key in _TABLES:
        value = [f"{name}={_text(item, flags=True)}" for name, item in value.items()]
    elif isinstance(value, list) and key in _LISTS:
        value = ",".join(map(_text, value)) or "none"
    elif isinstance(value, list) and key == "vm-flags":
        value = " ".join(map(_text, value))
    elif isinstance(value, float) and param.type.name == "revision":
        raise ValueError("a version needs quotes, or 26.10 would be read as 26.1")
    if not param.multiple:
        return _one(key, _text(value), param, folder)
    items = value if isinstance(value, list) else [value]
    return tuple(_one(key, _text(item), param, folder) for item in items)


def _one(key: str, text: str, param: click.Parameter, folder: Path) -> object:
    beside = folder / at_home(text)
    if text and isinstance(param.type, Location):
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
