"""Releases as relx, Mix and erlang.mk make them. Each runtime under test makes its own."""

import os
import re
import shlex
from pathlib import Path

from ..define.definition import Definition
from .projects import kind_of

_PATH = re.compile(r"_build/([\w+-]+)/rel/([\w-]+)|(?<![\w-])_rel/")
_MAKING = re.compile(
    r"\brebar3\s[^;&|\n]*\b(?:release|tar)(?![\w/.-])|\bmix\s[^;&|\n]*\brelease(?![\w/.-])"
    r"|\bg?make\s[^;&|\n]*\brel(?:ease)?(?![\w/.-])"
)


def commands_of(definition: Definition, command: str | None = None) -> str:
    """All that a workload runs on the runtime under test, after its build."""
    start = definition.service.start if definition.service else None
    return command or definition.command or start or ""


def is_made_by(commands: str) -> bool:
    return _MAKING.search(commands) is not None


def is_used_by(commands: str) -> bool:
    return is_made_by(commands) or _PATH.search(commands) is not None


def is_release(folder: Path) -> bool:
    """Whether it holds a release, with parts of whichever OTP made it."""
    return (folder / "lib").is_dir() and any(folder.glob("releases/*/*.boot"))


def holds_release(folder: Path) -> bool:
    walk = os.walk(folder)
    return any("releases" in names and is_release(Path(parent)) for parent, names, _ in walk)


def build_for(commands: str, project: Path) -> str | None:
    """The command that makes the release which `commands` run and do not make themselves."""
    if is_made_by(commands) or not (found := _PATH.search(commands)):
        return None
    profile, name = found.groups()
    if profile is None:
        return "make rel" if (project / "erlang.mk").is_file() else None
    if kind_of(project) == "mix":
        # Mix knows a release by its name only if mix.exs lists it.
        text = (project / "mix.exs").read_text(encoding="utf-8", errors="replace")
        is_listed = re.search(rf"\breleases\b.*\b{name}:\s*(?:\[|fn\b|&|\w+\()", text, re.DOTALL)
        return f"MIX_ENV={profile} mix release" + (f" {name}" if is_listed else "")
    if not any(project.glob("rebar.config*")):
        return None
    profiles = [] if profile == "default" else ["as", profile.replace("+", ",")]
    return shlex.join(["rebar3", *profiles, "release", "-n", name])
