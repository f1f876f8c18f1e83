"""Workloads of a few lines: a module, an escript, an expression."""

import os
import re
import shlex
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

from ...host.errors import UsageError
from ...host.sizes import format_size
from ..run.call import OWN_FOLDER
from ..run.environment import PROGRAMS
from .recipe import CALL, ERL, Recipe
from .snapshot import MOST_BYTES

EVAL_MODULE = "otp_bisect_eval"
LARGEST_SOURCE = 64 << 20

_ERLC = f'"$OTP_PREFIX/bin/erlc" -pa {OWN_FOLDER} -o {OWN_FOLDER}'
_CATCHING_HALT = "'+{parse_transform,otp_bisect_call}'"
BUILD_TIMER = f"{_ERLC} {OWN_FOLDER}/otp_bisect_call.erl"
BUILD_EVAL = f"{_ERLC} {_CATCHING_HALT} {OWN_FOLDER}/{EVAL_MODULE}.erl"

_MODULE = re.compile(rb"(?m)^\s*-\s*module\s*\(\s*'?([^'/\s)]+)'?\s*\)")
_STRICTNESS = re.compile(rb"(-\s*compile\s*\([^.]*?)\bwarnings_as_errors\b")


def add_timer(folder: Path) -> None:
    (folder / OWN_FOLDER).mkdir(exist_ok=True)
    shutil.copyfile(PROGRAMS / "otp_bisect_call.erl", folder / OWN_FOLDER / "otp_bisect_call.erl")


def add_expression(folder: Path, expression: str) -> None:
    """It is compiled, as real code is. `erl -eval` would time the interpreter."""
    body = expression.strip().removesuffix(".")
    # A syntax error is to be the only complaint, and on the user's own line: hence no -export,
    # and a full stop that gets a line to itself only where a comment might swallow it.
    stop = "\n." if "%" in body.rpartition("\n")[2] else " ."
    source = (
        f"-module({EVAL_MODULE}).\n-compile([export_all, nowarn_export_all]).\n"
        f'-file("--eval", 0).\nrun() -> {body}{stop}\n'
    )
    (folder / OWN_FOLDER / f"{EVAL_MODULE}.erl").write_text(source, "utf-8", "surrogateescape")


def is_archive(path: Path) -> bool:
    """An escript of compiled code, such as `rebar3 escriptize` makes."""
    with path.open("rb") as file:
        return zipfile.is_zipfile(path) or b"\nFOR1" in file.read(1024)


def copy_module(path: Path, copy: Path) -> Recipe:
    """Copy it with the modules, headers and data files beside it that it mentions."""
    is_script = path.suffix.lower() != ".erl"
    source = _clean_source(path)
    flags = re.search(rb"\A(?:.*\n){1,2}?%%!(.*)", source) if is_script else None
    if is_script:
        source = _as_module(source)
    name = _MODULE.search(source)
    if name is None:
        raise UsageError(f"{path} has no -module(...) line", hint="add one, or use --eval")
    module = name[1].decode(errors="replace")

    files = _with_companions(path, source)
    root = Path(os.path.commonpath([each.parent for each in files]))
    for each, text in files.items():
        # A saved copy is often not named after its module, as the compiler demands.
        target = copy / (each.with_name(f"{module}.erl") if each == path else each).relative_to(
            root
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            shutil.copy(each, target)
        else:
            target.write_bytes(text)

    includes = "-I . -I include -I ../include"
    return Recipe(
        "escript" if is_script else "module",
        build=f"{_ERLC} {includes} {_CATCHING_HALT} ./*.erl",
        folder=path.parent.relative_to(root),
        vm_flags=tuple(flags[1].decode(errors="replace").split()) if flags else (),
        # escript:script_name/0 reads the first plain argument.
        launcher=f"{ERL} {CALL}" + (f" -extra {shlex.quote(path.name)}" if is_script else ""),
        entry=(module, "main") if is_script else (module, "run", "main"),
    )


def timing_the_compiler(recipe: Recipe) -> Recipe:
    """In one VM, since starting `erlc` takes far longer than compiling a module."""
    return replace(recipe, entry=("otp_bisect_call", "compile_sources"))


def without_strictness(source: bytes) -> bytes:
    return _STRICTNESS.sub(rb"\1report_warnings", source)


def _clean_source(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_SOURCE:
        raise UsageError(f"{path} is larger than {format_size(LARGEST_SOURCE)}")
    source = path.read_bytes()
    if b"\0" in source:
        raise UsageError(f"{path} is not UTF-8 text", hint="save it as UTF-8")
    return without_strictness(source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))


def _as_module(script: bytes) -> bytes:
    """What an escript may leave out goes in place of its first line, to keep line numbers."""
    first, _, rest = script.partition(b"\n")
    body = b"\n" + rest if first.startswith(b"#!") else script
    name = _MODULE.search(body)
    head = b"-module(%s). -export([main/1]). " % (name[1] if name else b"script")
    declaration = re.compile(_MODULE.pattern.replace(rb"^\s*", rb"^[ \t]*") + rb"\s*\.")
    return head + declaration.sub(b"", body, count=1)


def _with_companions(path: Path, source: bytes) -> dict[Path, bytes | None]:
    """Each file with its text, which is None for data."""
    files: dict[Path, bytes | None] = {path: source}
    unread = [(path, source)]
    while unread:
        file, text = unread.pop()
        quoted = re.findall(rb'"([^"\n/][^"\n]{0,200})"', text)
        modules = re.findall(rb"\b([a-z]\w{0,200})\s*:\s*[a-zA-Z']", text)
        names = {*map(os.fsdecode, quoted), *(f"{name.decode()}.erl" for name in modules)}
        places = (file.parent, path.parent, path.parent / "include", path.parent / "../include")
        for found in sorted({Path(os.path.normpath(p / n)) for n in names for p in places}):
            if found in files or not os.path.isfile(found):  # noqa: PTH113 (never raises)
                continue
            if found.stat().st_size > MOST_BYTES:
                raise UsageError(f"{found} is too large to copy", hint="feed it through --stdin")
            files[found] = None
            if found.suffix in (".erl", ".hrl"):
                files[found] = text_found = _clean_source(found)
                unread.append((found, text_found))
    return files
