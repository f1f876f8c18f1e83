"""Time one run with hyperfine. Repeating is left to the caller, who interleaves runtimes."""

import json
import shlex
from pathlib import Path

from ...host.errors import EnvironmentFault
from ...host.process import last_lines
from ..define.durations import SECONDS_IN


def wrapped(command: str, export: Path) -> str:
    """A shell command. The timed one keeps our input and output, which hyperfine would drop."""
    timed = shlex.join(["/bin/sh", "-c", f"{command} <&4 >&3 2>&3 3>&- 4<&-"])
    options = ["--runs=1", "--shell=none", "--style=none", f"--export-json={export}"]
    log = shlex.quote(str(export.with_suffix(".log")))
    return f"exec {shlex.join(['hyperfine', *options, timed])} 3>&1 4<&0 >{log} 2>&1"


def seconds(export: str) -> float:
    """The time of the only run, from the JSON of hyperfine 1.x or 2."""
    try:
        result = json.loads(export)["results"][0]
        if "measurements" not in result:
            return float(result["times"][0])
        clock = result["measurements"][0]["time_wall_clock"]
        return float(clock["value"]) * SECONDS_IN[clock.get("unit", "s")]
    except (ValueError, LookupError, TypeError) as error:
        raise EnvironmentFault(
            "hyperfine gave no time that can be read",
            hint="install hyperfine 1.13 or later, or take it off PATH",
            output=last_lines(export),
        ) from error
