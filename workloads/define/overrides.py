"""Check the user's options, and lay them over what the workload's TOML says."""

import re
from collections.abc import Mapping

from ...host.errors import UsageError
from ...host.spelling import unknown_name_hint
from ..metrics.patterns import COMPILE_TIME
from .definition import Definition
from .options import WorkloadOptions


def check_options(options: WorkloadOptions) -> None:
    ways = {"--command": options.command, "--eval": options.eval, "--call": options.call}
    given = {option: text for option, text in ways.items() if text is not None}
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} each say what to run", hint="give one of them")
    for option, text in given.items():
        if not text.strip():
            raise UsageError(f"{option} is empty")
    if options.compile_once and options.metric == COMPILE_TIME:
        raise UsageError("--compile-once leaves no compile time to compare", hint="drop it")
    try:
        re.compile(options.pattern or "")
    except re.error as error:
        raise UsageError(f"--pattern is not a regular expression: {error}") from error


def apply_options(definition: Definition, options: WorkloadOptions) -> Definition:
    if definition.parameters or options.command is None:  # A command may read any.
        check_parameters(options.parameters, definition)
    changes: dict[str, object] = {
        "parameters": {**definition.parameters, **options.parameters},
        "vm_flags": (*definition.vm_flags, *options.vm_flags),
        "command": options.command or definition.command,
    }
    if options.time_limit:
        changes["time_limit"] = options.time_limit
    if options.applications is not None:
        changes["applications"] = tuple(re.findall(r"[^\s,]+", " ".join(options.applications)))
    container = definition.container
    changes["container"] = container.model_copy(
        update={"image": options.image or container.image, "env": {**container.env, **options.env}}
    )
    return definition.model_copy(update=changes)


def check_parameters(parameters: Mapping[str, str], definition: Definition) -> None:
    for name in parameters:
        if name not in definition.parameters:
            raise UsageError(
                f"the workload {definition.name} has no parameter {name!r}",
                hint=unknown_name_hint(name, list(definition.parameters)),
            )
