"""`init`: a first otp-bisect.toml for a project."""

import json
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from ...host import tool_versions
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

_SUITE = """\
# What `check` and `nightly` run. A metric may get worse by its threshold; a test only has to pass.
# Options for all of them must stay above this line.
"""
_SURVEY = """\
# No benchmark was found. The survey times OTP's own functions, which takes some minutes. To add it:
# [[suite]]
# workload = "survey"
"""


@command(
    "init",
    [
        click.Argument(
            ["folder"], type=Location(folder=True, exists=True), default=".", metavar="[DIR]"
        ),
        Option("--force", "Replace an existing otp-bisect.toml.", is_flag=True, in_file=False),
        Option(
            "--metric",
            "Judge the time to compile, in place of running anything.",
            type=click.Choice(["compile-time"]),
            in_file=False,
        ),
    ],
    ("In a rebar3 or Mix project, or beside a module", "init"),
)
def init(options: Options) -> int:
    """Write an otp-bisect.toml for a project.

    Looks in DIR for a service, Benchee scripts, a function to call and tests, and writes a suite of
    them for `check`. Takes the OTP in use from .tool-versions or mise.toml.
    """
    from ...host.folders import write_atomically
    from ...workloads.load.suggestions import suggest
    from ..options.configuration import FILE_NAME
    from ..output.terminal import near, say

    folder: Path = options["folder"].absolute()
    target = folder / FILE_NAME
    if target.exists() and not options["force"]:
        raise UsageError(f"{near(target)} exists already", hint="--force replaces it")
    suggestion = suggest(folder, compile_time=options["metric"] is not None)
    good = otp_in_use(folder)
    for name, content in suggestion.files.items():
        if not (folder / name).exists():
            write_atomically(folder / name, content)
            say(f"Wrote {near(folder / name)}.")
    workload = _workload(suggestion.settings, suggestion.alternatives, suggestion.note)
    tables = [f"[[suite]]\n{_lines(settings)}" for settings in suggestion.suite]
    suite = [_SUITE + tables[0], *tables[1:]] if tables else []
    suite += [] if suggestion.has_benchmark else [_SURVEY]
    write_atomically(target, "\n".join([_OPENING, _good(good), workload, _CLOSING, *suite]))
    say(f"Wrote {near(target)}. {suggestion.note}".strip())
    say("\nNext" + ("" if folder == Path.cwd() else f", in {near(folder)}") + ":", "bold")
    if any("wrk " in text for text in suggestion.files.values()) and not shutil.which("wrk"):
        say("  sudo apt-get install wrk    # the service's load")
    major = re.fullmatch(r"(?:OTP-)?(\d+)(?:\.\d+|\.x)*", good or "")
    ends = f"{good} {int(major[1]) + 1}.x" if major else "26.x 27.x"
    say(f"  otp-bisect check {ends} --prebuilt    # may we upgrade?")
    say(f"  otp-bisect run {ends}    # if not, which commit is the cause?")
    if not suggestion.has_benchmark:
        say(f"  otp-bisect check {ends} --prebuilt --workload survey    # is OTP itself slower?")
    if not major:
        say("Put the OTP that you run today in place of 26.x: no release of it is pinned here.")
    return 0


def otp_in_use(folder: Path) -> str | None:
    version = tool_versions.pinned("erlang", folder)
    if version is None or version in ("system", "latest"):
        return None
    return version.removeprefix("ref:").removeprefix("path:")


def _good(version: str | None) -> str:
    comment = "# The OTP that you run today. With it set, `otp-bisect run BAD` will do.\n"
    return comment + (_lines({"good": version}) if version else '# good = "OTP-26"\n')


def _workload(
    settings: Mapping[str, str], alternatives: Sequence[Mapping[str, str]], note: str
) -> str:
    purpose = "What `run`, `compare` and `sweep` measure. `check` runs it too, beside any suite."
    text = _commented(f"{purpose} {note}") + _lines({"workload": "router", **settings})
    for other in alternatives or [{"command": "./bench.sh"}]:
        text += "# Or instead:\n" + "".join(f"# {_lines({k: v})}" for k, v in other.items())
    return text


def _commented(words: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(one_line(words), 98))


def _lines(settings: Mapping[str, str | list[str]]) -> str:
    # JSON's strings and lists are TOML's too.
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items())
