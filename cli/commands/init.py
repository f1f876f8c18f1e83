"""`init`: a first otp-bisect.toml for a project."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from ...host.errors import UsageError
from ...reports.text.strings import one_line
from ..options.command import Options, command
from ..options.option import Option
from ..options.values import Location

_OPENING = """\
# Options for otp-bisect. Each key is a long option of `otp-bisect run --help`, and the command
# line wins. Paths are relative to this file. A table such as [nightly] is for that command alone.
"""
_CLOSING = """\
# Search released binaries instead of commits: no clone and no compiler, but a coarser answer.
# prebuilt = true

# A local clone of OTP saves cloning it from GitHub.
# repo = "~/src/otp"

# The smallest change that matters, and when to stop and say what is known.
# min-change = "3%"
# budget = "4h"

# Match production.
# vm-flags = "+S 4"
# configure-option = ["--disable-jit"]
"""


@command(
    "init",
    [
        click.Argument(
            ["folder"], type=Location(folder=True, exists=True), default=".", metavar="[DIR]"
        ),
        Option("--force", "Replace an existing otp-bisect.toml.", is_flag=True, in_file=False),
    ],
    ("In a rebar3 or Mix project, or beside a module", "init"),
)
def init(options: Options) -> int:
    """Write an otp-bisect.toml for a project.

    Looks for something to measure in DIR, and takes the OTP in use from .tool-versions.
    """
    from ...host.folders import write_atomically
    from ...workloads.define.suggestions import suggest
    from ..options.configuration import FILE_NAME
    from ..output.terminal import near, say

    folder: Path = options["folder"].absolute()
    target = folder / FILE_NAME
    if target.exists() and not options["force"]:
        raise UsageError(f"{near(target)} exists already", hint="--force replaces it")
    suggestion, good = suggest(folder), otp_in_use(folder)
    for name, content in suggestion.files.items():
        if not (folder / name).exists():
            write_atomically(folder / name, content)
            say(f"Wrote {near(folder / name)}.")
    workload = _workload(suggestion.settings, suggestion.alternatives, suggestion.note)
    write_atomically(target, "\n".join([_OPENING, _good(good), workload, _CLOSING]))
    say(f"Wrote {near(target)}. {suggestion.note}".strip())
    say("\nNext" + ("" if folder == Path.cwd() else f", in {near(folder)}") + ":", "bold")
    say("  otp-bisect doctor")
    if good:
        say(f"  otp-bisect run NEWER    # from {good} to the version that you want to move to")
    else:
        say("  otp-bisect run OTP-26 OTP-27 --prebuilt")
    return 0


def otp_in_use(folder: Path) -> str | None:
    """As asdf and mise find it: the first version in the nearest file that names erlang."""
    for place in (folder, *folder.parents):
        if not (path := place / ".tool-versions").is_file():
            continue
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if found := re.search(r"(?m)^[ \t]*erlang[ \t]+([^\s#]+)", text):
            version = found[1]
            if version.startswith(("ref:", "path:")):
                return version.partition(":")[2]
            return None if version in ("system", "latest") else version
    return None


def _good(version: str | None) -> str:
    comment = "# The OTP that you run today. With it set, `otp-bisect run BAD` will do.\n"
    return comment + (_lines({"good": version}) if version else '# good = "OTP-26"\n')


def _workload(
    settings: Mapping[str, str], alternatives: Sequence[Mapping[str, str]], note: str
) -> str:
    text = _commented(f"What to measure. {note}") + _lines(settings or {"workload": "router"})
    for other in alternatives or [{"command": "./bench.sh"}]:
        text += "# Or instead:\n" + "".join(f"# {_lines({k: v})}" for k, v in other.items())
    return text


def _commented(words: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(one_line(words), 98))


def _lines(settings: Mapping[str, str]) -> str:
    # A JSON string is a TOML string too.
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items())
