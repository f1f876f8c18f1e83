"""rebar3 and Mix projects: copied, rid of what an earlier compiler left, and built offline."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from ...host.errors import UsageError
from ..define.names import OWN_FOLDER
from .dependencies import fetch_for_mix, needs_hex
from .recipe import Recipe
from .strictness import allow_older_elixir
from .tools import find_elixir, find_hex, find_rebar3

Kind = Literal["rebar3", "mix"]

_MIX_RUN = "mix run --no-compile --no-deps-check --no-archives-check --no-elixir-version-check"

_LOCKED = re.compile(r'\{\s*<<"(\w+)">>\s*,\s*\{\s*(\w+)\s*,')  # A name, and its kind of source.
_SOURCES = (
    "mix.exs", "erlang.mk", "Emakefile", "*/mix.exs", "*.erl", "*/*.erl", "src/*/*.erl",
    "*/src/*.erl", "*/*/src/*.erl", "*.ex", "lib/*.ex",
)  # fmt: skip


def kind_of(folder: Path) -> Kind | None:
    if (folder / "mix.exs").is_file() and not _only_publishes_with_mix(folder):
        return "mix"
    if (folder / "erlang.mk").is_file():  # It writes a rebar.config for the sake of its dependants.
        return None
    signs = ("rebar.config", "rebar.config.script", "src/*.app.src", "apps/*/src/*.app.src")
    return "rebar3" if any(any(folder.glob(sign)) for sign in signs) else None


def _only_publishes_with_mix(folder: Path) -> bool:
    """Many rebar3 libraries have a mix.exs for Elixir's users, and no Elixir code."""
    others = (path for path in folder.glob("[!_.]*/**/*.ex*") if path.suffix in (".ex", ".exs"))
    return (folder / "rebar.config").is_file() and not any(others)


def holds_sources(folder: Path) -> bool:
    """Whether a command that runs there may compile something, and leave it for the next."""
    is_common = folder in (Path.home(), Path(tempfile.gettempdir()), Path("/"))
    if is_common and not any(folder.glob("*[Mm]akefile")) and kind_of(folder) is None:
        return False  # What lies there has nothing to do with the command.
    return kind_of(folder) is not None or any(any(folder.glob(sign)) for sign in _SOURCES)


def shared_folder(folder: Path) -> UsageError:
    return UsageError(
        f"the command works in {folder} itself, where one runtime would run what another compiled",
        hint="start otp-bisect in that folder, and name its scripts by relative paths",
    )


def needs_toolchain(copy: Path) -> bool:
    """For a NIF, or for git, which rebar3 and Mix ask about the dependencies that came by it."""
    for _, folders, files in os.walk(copy):
        if ".git" in folders or any(name.endswith((".c", ".cc", ".cpp")) for name in files):
            return True
    return False


def settle_dependencies(project: Path, copy: Path) -> None:
    """rebar3 looks up even a fetched package in Hex's index, but takes a checkout as it is."""
    if re.search(r"\b(base|deps|checkouts)_dir\b", _text_of(copy / "rebar.config")):
        return
    fetched, checkouts = copy / "_build/default", copy / "_checkouts"
    packages = []
    for name, kind in _LOCKED.findall(_text_of(copy / "rebar.lock")):
        if (fetched / "lib" / name).is_dir():
            packages += [fetched / "lib" / name] if kind == "pkg" else []
        elif not any(any(copy.glob(f"{place}/{name}")) for place in ("*", "_build/*/lib")):
            raise UsageError(
                f"{name}, which {project / 'rebar.lock'} names, has not been fetched",
                hint="run `rebar3 get-deps` there; otp-bisect builds offline",
            )
    plugins = [src.parent for src in fetched.glob("plugins/*/src") if not src.is_symlink()]
    # The packages of other profiles, such as test, are in no lock file.
    others = (path.parent for path in sorted(copy.glob("_build/*/*/*/hex_metadata.config")))
    packages += [path for path in others if path.parents[1] != fetched and not path.is_symlink()]
    for folder in (*packages, *plugins):
        if not os.path.lexists(checkouts / folder.name):
            checkouts.mkdir(exist_ok=True)
            folder.rename(checkouts / folder.name)


def rebar3_recipe(project: Path, copy: Path, chosen: Path | None, fetch: str | None) -> Recipe:
    tool = find_rebar3(chosen, project)
    if tool.is_on_host:  # Its copy is ours to name and to mount, whatever the original's mode.
        (copy / OWN_FOLDER / "bin").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tool.path, copy / OWN_FOLDER / "bin/rebar3")
        (copy / OWN_FOLDER / "bin/rebar3").chmod(0o755)
    sources = [*copy.glob("src/*.app.src"), *copy.glob("apps/*/src/*.app.src")]
    return Recipe(
        "rebar3 project",
        build="rebar3 compile",
        fetch=fetch,
        env={"REBAR_OFFLINE": "1", "REBAR_COLOR": "none", "REBAR_PROFILE": "default"},
        libraries=("_build/default/lib", "_build/default/checkouts"),
        tools=(tool,),
        applications=frozenset({"crypto", "inets", "sasl", "ssl", "syntax_tools", "tools"}),
        c_compiler=needs_toolchain(copy) or any(b"git" in path.read_bytes() for path in sources),
        started=tuple(sorted(path.name.removesuffix(".app.src") for path in sources)),
    )


def mix_recipe(project: Path, copy: Path, elixir: Path | str | None, rebar3: Path | None) -> Recipe:
    tools = [find_elixir(elixir, project)]
    applications = {"crypto", "parsetools", "syntax_tools"}
    env = {"MIX_ENV": "prod", "HEX_OFFLINE": "1", "MIX_OS_CONCURRENCY_LOCK": "0"}
    paths = {"MIX_HOME": f"{OWN_FOLDER}/mix", "MIX_ARCHIVES": f"{OWN_FOLDER}/mix/archives"}
    if (copy / "deps").is_dir():
        applications |= {"inets", "ssl"}
    # Mix needs Hex even to read packages that are already fetched.
    if needs_hex(copy) and (archive := find_hex(tools[0])):
        shutil.copytree(archive.path, copy / paths["MIX_ARCHIVES"] / archive.path.name)
        tools.append(archive)
    helper = None
    managers, fetch = _managers(copy), fetch_for_mix(copy)
    if "rebar3" in managers or fetch:
        helper = rebar3_recipe(project, copy, rebar3, None)
        if helper.tools[0].is_on_host:
            paths["MIX_REBAR3"] = f"{OWN_FOLDER}/bin/rebar3"
        else:
            env["MIX_REBAR3"] = "/usr/local/bin/rebar3"  # As in Docker's erlang images.
    main = f'Code.prepend_path("{OWN_FOLDER}"); :otp_bisect_call.main()'
    return Recipe(
        "Mix project",
        build="mix compile" + ("" if allow_older_elixir(copy) else " --no-elixir-version-check"),
        fetch=fetch,
        env={**(helper.env if helper else {}), **env},
        paths=paths,
        libraries=("_build/prod/lib",),
        tools=(*tools, *(helper.tools if helper else ())),
        applications=frozenset(applications).union(helper.applications if helper else ()),
        c_compiler="make" in managers or needs_toolchain(copy),
        launcher=f"exec {_MIX_RUN} -e '{main}'",
    )


def _managers(project: Path) -> set[str]:
    """The tools with which Mix builds the dependencies that have no mix.exs."""
    lock, managers = _text_of(project / "mix.lock"), set()
    for folder in project.glob("deps/*"):
        if (folder / "mix.exs").is_file():
            continue
        is_listed = re.search(rf'"{re.escape(folder.name)}": [^[\n]*\[[^]]*:rebar', lock)
        if is_listed or any(folder.glob("rebar.config*")):
            managers.add("rebar3")
        elif (folder / "Makefile").is_file():
            managers.add("make")
    return managers


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
