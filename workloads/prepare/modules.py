"""Workloads of a few lines: a module or an escript, and the files beside it that it needs."""

import os
import re
import shlex
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...host.errors import UsageError
from ...host.sizes import format_size
from ..define.names import OWN_FOLDER, PROGRAMS
from .recipe import CALL, ERL, Recipe
from .snapshot import MOST_BYTES

EVAL_MODULE = "otp_bisect_eval"
LARGEST_SOURCE = 64 << 20

_ERLC = f'"$OTP_PREFIX/bin/erlc" -pa {OWN_FOLDER} -o {OWN_FOLDER}'
_CATCHING_HALT = "'+{parse_transform,otp_bisect_call}'"
_PARTS = ("call", "examine", "left_work", "load", "pasted", "result", "term", "turns")
_TIMER = tuple(f"otp_bisect_{name}" for name in _PARTS)
# With debug_info, scouting can compile a module again with another commit's compiler.
_COMPILE = f"{_ERLC} +debug_info -I . -I include -I ../include {_CATCHING_HALT}"
BUILD_TIMER = f"{_ERLC} {' '.join(f'{OWN_FOLDER}/{name}.erl' for name in _TIMER)}"
BUILD_EVAL = f"{_COMPILE} {OWN_FOLDER}/pasted/*.erl"

_MODULE = re.compile(rb"(?m)^\s*-\s*module\s*\(\s*'?([^'/\s)]+)'?\s*\)")


def add_timer(folder: Path) -> None:
    (folder / OWN_FOLDER).mkdir(exist_ok=True)
    for name in _TIMER:
        shutil.copyfile(PROGRAMS / f"{name}.erl", folder / OWN_FOLDER / f"{name}.erl")


def add_pasted(folder: Path, module: str, source: str) -> None:
    """BUILD_EVAL compiles it."""
    (folder / OWN_FOLDER / "pasted").mkdir(parents=True, exist_ok=True)
    (folder / OWN_FOLDER / f"pasted/{module}.erl").write_text(source, "utf-8", "surrogateescape")


def is_archive(path: Path) -> bool:
    """An escript of compiled code, such as `rebar3 escriptize` makes."""
    with path.open("rb") as file:
        head = file.read(1024)
    is_escript = path.suffix.lower() == ".escript" or re.match(rb"#!.*escript", head)
    return bool(is_escript) and (zipfile.is_zipfile(path) or b"\nFOR1" in head)


def copy_module(path: Path, copy: Path, *, is_script: bool, as_test: bool = False) -> Recipe:
    """Copy it with the modules, headers and data files beside it that it mentions."""
    source = clean_source(path)
    flags = re.search(rb"\A(?:.*\n){1,2}?%%!(.*)", source) if is_script else None
    if is_script:
        source = as_module(source)
    module = name_of(source)
    assert module is not None
    # A saved copy is often not named after its module, as the compiler demands.
    files = {**_companions(path, source), path.with_name(f"{module}.erl"): source}
    folder, build = _copy(files, path.parent, copy, " -DTEST" if as_test else "")
    return Recipe(
        "escript" if is_script else "module",
        build=build,
        folder=folder,
        vm_flags=tuple(flags[1].decode(errors="replace").split()) if flags else (),
        # escript:script_name/0 reads the first plain argument.
        launcher=f"{ERL} {CALL}" + (f" -extra {shlex.quote(path.name)}" if is_script else ""),
        entry=(module, "main") if is_script else (module, "run", "main"),
    )


def companions(path: Path, text: str) -> list[Path]:
    """The files that would be copied with this text, if it stood at `path`."""
    return list(_companions(path, text.encode(errors="surrogateescape")))


def copy_mentioned(path: Path, source: str, compiled: Sequence[str], copy: Path) -> Recipe:
    """Copy the files that pasted lines mention, or compile with c(...), beside their own module."""
    named = "".join(f'"{name}.erl"' for name in compiled)
    text = (named + re.sub(r"(?m)^-file\(.*", "", source)).encode(errors="surrogateescape")
    folder, build = _copy(_companions(path, text), path.parent, copy)
    return Recipe("expression", build=build, folder=folder)


def name_of(source: bytes) -> str | None:
    found = _MODULE.search(source)
    return found[1].decode(errors="replace") if found else None


def timing_the_compiler(recipe: Recipe) -> Recipe:
    """In one VM, since starting `erlc` takes far longer than compiling a module."""
    return replace(recipe, entry=("otp_bisect_call", "compile_sources"))


def clean_source(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_SOURCE:
        raise UsageError(f"{path} is larger than {format_size(LARGEST_SOURCE)}")
    source = path.read_bytes()
    if b"\0" in source:
        raise UsageError(f"{path} is not UTF-8 text", hint="save it as UTF-8")
    return source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def as_module(script: bytes) -> bytes:
    """What an escript may leave out goes in place of its first line, to keep line numbers."""
    first, _, rest = script.partition(b"\n")
    body = b"\n" + rest if first.startswith(b"#!") else script
    name = _MODULE.search(body)
    head = b"-module(%s). -export([main/1]). " % (name[1] if name else b"script")
    declaration = re.compile(_MODULE.pattern.replace(rb"^\s*", rb"^[ \t]*") + rb"\s*\.")
    return head + declaration.sub(b"", body, count=1)


def _copy(
    files: dict[Path, bytes | None], origin: Path, copy: Path, options: str = ""
) -> tuple[Path, str | None]:
    """Gives the place of `origin` in the copy, and the command that compiles the modules."""
    root = Path(os.path.commonpath([origin, *(each.parent for each in files)]))
    (copy / origin.relative_to(root)).mkdir(parents=True, exist_ok=True)
    for each, text in files.items():
        target = copy / each.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            shutil.copy(each, target)
        else:
            target.write_bytes(text)
    sources = sorted(f"./{os.path.relpath(f, origin)}" for f in files if f.suffix == ".erl")
    build = f"{_COMPILE}{options} {shlex.join(sources)}" if sources else None
    return origin.relative_to(root), build


def _declaring(path: Path, source: bytes) -> bytes:
    """Reports often show functions without their module, and call them by the file's name."""
    if path.suffix != ".erl" or re.search(rb"-\s*module\s*\(", source):
        return source
    head = b"-module('%s'). -compile([export_all, nowarn_export_all]). "
    return head % os.fsencode(path.stem) + source


def _companions(path: Path, source: bytes) -> dict[Path, bytes | None]:
    """Each file that it needs, with its text, which is None for data."""
    files: dict[Path, bytes | None] = {path: source}
    unread = [(path, source)]
    while unread:
        file, text = unread.pop()
        quoted = re.findall(rb'"([^"\n/][^"\n]{0,200})"', text)
        modules = re.findall(rb"\b([a-z]\w{0,200})'?\s*:\s*[a-zA-Z']", text)
        # As in timer:tc(fib, run, [30]) and spawn(worker, start, []).
        modules += re.findall(rb"\b([a-z]\w{0,200})\s*,\s*[a-z]\w{0,200}\s*,\s*\[", text)
        modules += re.findall(rb"\b(?:c|compile:file)\(\s*[\"']?([a-z]\w{0,200})", text)
        modules += re.findall(rb"\b(?:c\s*,\s*c|compile\s*,\s*file)\s*,\s*\[\W?(\w{1,200})", text)
        names = {*map(os.fsdecode, quoted), *(f"{name.decode()}.erl" for name in modules)}
        places = (file.parent, path.parent, path.parent / "include", path.parent / "../include")
        beside = {p / n for n in names for p in places}
        # A test or a benchmark lies in a folder of its own, next to the code that it calls.
        sources = {path.parent / "../src" / n for n in names if n.endswith(".erl")}
        sources = {each for each in sources if not os.path.exists(path.parent / each.name)}  # noqa: PTH110
        for found in sorted({Path(os.path.normpath(each)) for each in beside | sources}):
            if found in files or not os.path.isfile(found):  # noqa: PTH113 (never raises)
                continue
            if found.stat().st_size > MOST_BYTES:
                raise UsageError(f"{found} is too large to copy", hint="feed it through --stdin")
            files[found] = None
            if found.suffix in (".erl", ".hrl"):
                files[found] = text_found = _declaring(found, clean_source(found))
                unread.append((found, text_found))
    del files[path]
    return files
