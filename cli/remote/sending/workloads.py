"""The files that a workload or a command needs."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from ....host.errors import UsageError
from ....host.toml import read_toml
from ....workloads.define import catalog, survey
from ....workloads.define.definition import Definition
from ....workloads.define.toml_file import read_definition
from ....workloads.prepare import projects, releases, stale
from ....workloads.reproducers.calls import parse_call
from ....workloads.reproducers.selection import needed_by
from ...options.option import Settings
from ...options.values import at_home
from .parcel import Parcel, is_catch_all

_WORD = re.compile(r"""[^\s;&|<>()'"=`]+""")
_LONGEST_SCRIPT = 1 << 20


def add_workload(parcel: Parcel, settings: Settings) -> list[Path]:
    """Gives the folders in which it is built."""
    name, command = settings.get("workload"), settings.get("command")
    typed = settings.get("eval") or settings.get("call") or ""
    words = _words({**settings, "workload": None})
    if name:
        path = None if catalog.is_bundled(name) else existing(name)
        return _add_path(parcel, path, typed, words) if path else []
    if command:
        _add_working_folder(parcel, command, words)
        return [Path.cwd()]
    if settings.get("call"):
        if projects.kind_of(Path.cwd()):
            return _add_path(parcel, Path.cwd(), typed, words)
        call = parse_call(typed)
        if module := existing(f"{call.module}.erl"):
            return _add_path(parcel, module, typed, words)
        typed = call.expression
    return _add_reproducer(parcel, None, typed, words) if typed else []


def add_surveyed_project(parcel: Parcel, workloads: Sequence[str | None]) -> list[Path]:
    """The working folder's project ranks the survey's losses, unless a workload has own code."""
    here = Path.cwd()
    are_bundled = all(catalog.is_bundled(name) for name in workloads if name)
    is_needed = are_bundled and any(map(survey.group, workloads))
    if not is_needed or not projects.kind_of(here) or is_catch_all(here):
        return []
    _add_source(parcel, here, Definition.model_construct(), set())
    return [here]


def existing(name: str) -> Path | None:
    path = Path(at_home(name))
    return path.resolve() if os.path.exists(path) else None  # noqa: PTH110 (never raises)


def _add_working_folder(parcel: Parcel, command: str, words: set[str]) -> None:
    """Nothing tells what a command reads there. Of a home folder, it gets what it names."""
    if is_catch_all(Path.cwd()):
        add_named(parcel, command)
    elif build := releases.build_for(command, Path.cwd()):
        _add_source(parcel, Path.cwd(), Definition.model_construct(build=build), words)
    else:
        parcel.add_folder(Path.cwd(), named=_named(words, Path.cwd()))
        add_named(parcel, command, outside=True)


def add_named(parcel: Parcel, command: str, *, outside: bool = False) -> None:
    """What a command names by a relative path, and what the scripts among that name."""
    for word in sorted(_with_scripts(_words(command), Path())):
        if _is_local(word) and (word.startswith("../") or not outside):
            if (path := Path(word)).is_file():
                parcel.add_file(path)
            elif path.is_dir() and not is_catch_all(path):
                parcel.add_folder(path)


def _words(value: object) -> set[str]:
    """Of all the strings in it, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {word for item in value for word in _words(item)}
    return set(_WORD.findall(value)) if isinstance(value, str) else set()


def _with_scripts(words: set[str], folder: Path) -> set[str]:
    """And the words of the scripts that they name, and so on."""
    unread, words = list(words), set(words)
    while unread:
        word = unread.pop()
        if not word.startswith("/") and os.path.isfile(folder / word):  # noqa: PTH113 (never raises)
            new = _words(_script(folder / word)) - words
            words |= new
            unread += new
    return words


def _named(words: set[str], root: Path) -> list[Path]:
    """The paths that the words name in a workload's folder, and that Mix's settings import."""
    root = root.resolve()
    found = (
        name
        for word in _with_scripts(words, root)
        if any(map(str.isalnum, word))  # A lone `*` or `.` asks for no file in particular.
        for name in glob.glob(word.removeprefix("$PWD/"), root_dir=root)  # noqa: PTH207 (takes any word)
    )
    settings = b"".join(path.read_bytes() for path in root.glob("config/*.exs"))
    imported = re.findall(r'(?m)^\s*import_config[ (]+"(.+?)"', os.fsdecode(settings))
    return [
        *(Path(os.path.normpath(root / name)) for name in found),
        *(root / "config" / re.sub(r"#\{.*\}", "prod", name) for name in imported),
    ]


def _add_path(parcel: Parcel, path: Path, typed: str, words: set[str]) -> list[Path]:
    if (path / "workload.toml").is_file():
        path /= "workload.toml"
    if path.name in ("rebar.config", "mix.exs"):
        path = path.parent
    if path.is_dir():
        _add_source(parcel, path, Definition.model_construct(), words)
        return [path]
    if path.suffix.lower() == ".toml":
        return _add_definition(parcel, path, words)
    parcel.add_file(path)
    return _add_reproducer(parcel, path, typed, words)


def _add_reproducer(parcel: Parcel, path: Path | None, typed: str, words: set[str]) -> list[Path]:
    try:
        needed = needed_by(path, typed)
    except UsageError:  # It is no text, and so names no other file.
        return []
    for each in needed:
        if each.is_dir():
            _add_source(parcel, each, Definition.model_construct(), words)
        else:
            parcel.add_file(each)
    if path and path.suffix.lower() in (".ex", ".exs"):
        needed.append(path.parent)  # For the Elixir that is pinned there.
    return list(filter(Path.is_dir, needed))


def _is_local(word: str) -> bool:
    """Hidden files are not sent for a mere mention, nor are `.` and `..`."""
    parts = [part for part in Path(word).parts if part != ".."]
    is_plain = parts and parts[0] != "/" and not any(part.startswith(".") for part in parts)
    return bool(is_plain) and os.path.exists(word)  # noqa: PTH110 (never raises)


def _script(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(_LONGEST_SCRIPT)
    if b"\0" in content or not (content.startswith(b"#!") or path.suffix == ".sh"):
        return ""
    return re.sub(r"(?m)(^|\s)#.*", "", os.fsdecode(content))


def _add_definition(parcel: Parcel, path: Path, words: set[str]) -> list[Path]:
    definition = read_definition(path)
    parcel.add_file(path)
    source = path.parent / Path(definition.source).expanduser()
    for mount in definition.container.mounts:
        mounted = path.parent / mount.source
        if not mount.source.startswith(("/", "~")) and mounted.exists():
            parcel.add(mounted)
    if not source.is_dir():
        return []
    if definition.source.startswith(("/", "~")):
        moved = {**read_toml(path), "source": os.path.relpath(source, path.parent)}
        parcel.add_text(path, tomli_w.dumps(moved))
    _add_source(
        parcel,
        source,
        definition,
        words | _words(definition.model_dump(exclude={"name", "description", "source", "exclude"})),
    )
    return [source]


def _add_source(parcel: Parcel, source: Path, definition: Definition, words: set[str]) -> None:
    root = source.resolve()
    is_built = definition.build is not None or projects.kind_of(root) is not None
    parcel.add_folder(
        source,
        definition.exclude,
        lambda path: is_built and stale.is_stale(path, root),
        _named(words, root),
    )
