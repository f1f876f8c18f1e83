"""The command as the other machine gets it: with no need of otp-bisect.toml, and with its files.

What is sent for an option follows from its type and its metavar, so a new one needs no code here:

    a `Location` of a file     the file
    a `Location` of a folder   the folder, which also comes back
    text for a PATH or a FILE  what is there, if this machine has it; else it is the other's path
    text for a DIR             nothing: it is the other machine's folder
    text for a CMD             the files that it names
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from ....host.errors import UsageError
from ....host.process import inherited_vm_flags
from ....workloads.define import catalog
from ...options.elixir import elixir_name, take_elixir
from ...options.invocation import as_typed
from ...options.option import Option, Options
from ...options.suite import options_of
from ...options.values import Location, at_home
from .parcel import Parcel, spelled
from .repository import add_repository
from .suite import written_suite
from .tools import Tools, add_elixir, add_usual_tools
from .workloads import add_named, add_surveyed_project, add_workload, existing

# These are dealt with on this machine.
_LOCAL = {"out", "config", "no_config", "json", "quiet", "since"}
# These commands rank the survey's losses by the project's calls.
_RANKING = ("check", "nightly")
_BUILD_VARIABLES = ("KERL_CONFIGURE_OPTIONS",)


@dataclass(frozen=True)
class CommandLine:
    name: str
    options: list[str]
    arguments: list[str]
    of_the_file: dict[str, Any]  # What otp-bisect.toml adds, and no words can say.
    variables: dict[str, str]
    tools: Tools

    def to_invoke(self, more_options: Sequence[str] = ()) -> dict[str, Any]:
        arguments = [*self.options, *more_options, "--", *self.arguments]
        return {"name": self.name, "arguments": arguments, **self.of_the_file}


def returning_folders(options: Options, out: Path | None) -> dict[str, Path]:
    """By the name of their option."""
    folders = {
        str(option.name): value.resolve()
        for option in options.command.params
        if _is_folder(option) and (value := options[str(option.name)])
    }
    return {**folders, "out": out.resolve()} if out else folders


def command_line(options: Options, parcel: Parcel) -> CommandLine:
    tools, words, arguments = Tools(), ["--no-config"], []
    of_workloads = [
        str(param.name)
        for param in options.command.params
        if isinstance(param, Option) and param.section == "Workload"
    ]
    workloads, has_project = list[str | None](), False
    for one in [options_of(table, options) for table in options.suite.values()] or [options]:
        elixir = elixir_name(one["elixir"]) if one.get("elixir") else None
        settings = {name: one[name] for name in of_workloads if name in one}
        settings["workload"] = one.first("workload") if "workload" in one else None
        workloads.append(settings["workload"])
        for project in add_workload(parcel, settings):
            add_usual_tools(parcel, tools, project, elixir)
            has_project = True
    if options.command.name in _RANKING and not has_project:
        for project in add_surveyed_project(parcel, workloads):
            add_usual_tools(parcel, tools, project, elixir)
    for param in options.command.params:
        if isinstance(param, click.Argument):
            arguments += [_argument(item, parcel) for item in options.each(param)]
        elif isinstance(param, Option) and param.name in options.chosen.keys() - _LOCAL:
            words += _option(options, param, parcel)
    variables = {name: os.environ[name] for name in _BUILD_VARIABLES if name in os.environ}
    of_the_file = {
        # From the file or the environment. Such options give way to others.
        "untyped": sorted(options.chosen.keys() - options.typed),
        "suite": written_suite(options, partial(sent_value, parcel=parcel)),
        # Only for the report, whose command may need the file.
        "config": options["config"] and str(options["config"]),
        "needs_file": options.needs_file,
        "run_is_prebuilt": options.run_is_prebuilt,
    }
    variables |= inherited_vm_flags()
    return CommandLine(str(options.command.name), words, arguments, of_the_file, variables, tools)


def sent_value(option: Option, value: Any, parcel: Parcel) -> str:
    """One value of an option as it would be typed there. Adds the files that it names."""
    if isinstance(value, Path):
        return _location(option, value, parcel)
    if not isinstance(value, str):
        return as_typed(option, value)
    kinds = re.findall(r"[A-Z]+", option.metavar or "")
    if "CMD" in kinds and option.section != "Workload":
        add_named(parcel, value)
    if "DIR" in kinds and "://" not in value and not value.startswith(("/", "~")):
        raise UsageError(
            f"with --on, {option.opts[-1]} {value} would be a folder of the other machine",
            hint="give its whole path there",
        )
    if option.name == "elixir":
        return _elixir(value, parcel)
    if option.name == "send" and not existing(value):
        raise UsageError(f"--send {value}: there is no such file or folder")
    is_bundled = option.name == "workload" and catalog.is_bundled(value)
    if is_bundled or not {"PATH", "FILE"} & {*kinds} or not (path := existing(value)):
        return value
    if option.name == "repo":
        add_repository(parcel, path)
    elif option.name != "workload":
        parcel.add(path)
    return spelled(value, path)


def _option(options: Options, option: Option, parcel: Parcel) -> Iterator[str]:
    if option.is_flag:
        yield from [f"--{option.key}"] if options[str(option.name)] else option.secondary_opts
    else:
        for value in options.each(option):
            yield f"--{option.key}={sent_value(option, value, parcel)}"


def _location(option: click.Parameter, path: Path, parcel: Parcel) -> str:
    if _is_folder(option):
        return spelled(str(path), path.resolve())
    if not path.is_file() or path.parts[:2] == ("/", "dev"):
        return str(parcel.add_stream(path))
    parcel.add_file(path)
    return spelled(str(path), path)


def _argument(text: str, parcel: Parcel) -> str:
    """A revision, a runtime or a side of `compare`."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    for word in (text, *words[:1]):
        if not word.startswith(("/", "~")) and existing(f"{word}/bin/erl"):
            raise UsageError(
                f"{word} is an installation on this machine, and --on sends no runtime",
                hint="name a version, or the whole path of an installation on the other machine",
            )
    sent = [_patch(word, parcel) if word.startswith("patch:") else word for word in words]
    others, elixir = take_elixir(sent, text)
    if isinstance(elixir, Path):
        sent = [*others, f"elixir:{_elixir(str(elixir), parcel)}"]
    return text if sent == words else shlex.join(sent)


def _elixir(typed: str, parcel: Parcel) -> str:
    if isinstance(named := elixir_name(typed), Path):
        return spelled(typed, add_elixir(parcel, named))
    return typed


def _patch(word: str, parcel: Parcel) -> str:
    typed = word.removeprefix("patch:")
    parcel.add_file(path := Path(at_home(typed)))
    return f"patch:{spelled(typed, path)}"


def _is_folder(option: click.Parameter) -> bool:
    return isinstance(option.type, Location) and option.type.dir_okay
