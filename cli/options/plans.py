"""From options to the plan of an experiment."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

import click

from ...bisect.measure.plan import Plan
from ...builds.settings import DEFAULT_BASE_IMAGE, DEFAULT_REPOSITORY, BuildSettings
from ...host.errors import UsageError
from ...host.process import inherited_vm_flags
from ...host.spelling import closest
from ...probes.registry import NAMES
from ...workloads.define.options import WorkloadOptions
from ...workloads.metrics.sample import Direction
from .command import Options
from .configuration import SOURCE_ONLY
from .invocation import default_out, reproduction, shared_options
from .option import is_chosen
from .values import at_home, words


def plan_of(options: Options) -> Plan:
    """Commands that do not search have no options for it, and get the defaults."""
    ctx = click.get_current_context()
    workload = _workload(options)
    return Plan(
        out=(options["out"] or default_out(ctx)).absolute(),
        repo=repository(options),
        fetch=options.get("fetch", True),
        prebuilt=options.get("prebuilt", False),
        build=build_settings(options),
        engine=options["engine"],
        jobs=options["jobs"],
        workload=workload,
        probes=chosen_probes(options),
        probe_access=options["probe_access"],
        min_change=options["min_change"],
        confidence=options["confidence"],
        budget=options["budget"],
        suspects=options.get("suspect", ()),
        paths=options.get("path", ()),
        steer=options.get("steering", True),
        revert_test=options.get("revert_test", True),
        remedies=options.get("remedies", True),
        seed=options["seed"],
        command=" ".join([*_assignments(workload.erl_flags), reproduction(ctx)]),
        options=shared_options(ctx),
    )


def repository(options: Options) -> str:
    return at_home(options["repo"] or DEFAULT_REPOSITORY)


def build_settings(options: Options) -> BuildSettings:
    ctx = click.get_current_context()
    given = sorted(f"--{name.replace('_', '-')}" for name in SOURCE_ONLY if is_chosen(ctx, name))
    if options.get("prebuilt") and given:
        raise UsageError(
            f"{given[0]} has no effect with --prebuilt, which builds nothing",
            hint="leave out one of the two",
        )
    if options["build_command"] and is_chosen(ctx, "builder"):
        raise UsageError("--builder and --build-command both say how to build: choose one")
    if options["build_key"] and not options["build_command"]:
        raise UsageError(
            "--build-key has no effect without --build-command", hint="other builds need no key"
        )
    return BuildSettings(
        builder=options["builder"],
        build_command=options["build_command"],
        build_key=options["build_key"],
        configure_options=(*_kerl_options(), *options["configure_option"]),
        cflags=options["cflags"],
        patches=tuple(path.absolute() for path in options["patch"]),
        base_image=options["base_image"] or DEFAULT_BASE_IMAGE,
        toolchain_image=options["toolchain_image"],
        cluster=options["cluster"],
    )


def chosen_probes(options: Options) -> tuple[str, ...] | None:
    """None stands for all that work."""
    match names := tuple(name.lower() for name in options["probes"] or ["all"]):
        case ("all",):
            return None
        case ("none",):
            return ()
    for name in names:
        if name in ("all", "none"):
            raise UsageError(f"--probes {name} cannot stand in a list with others")
        if name not in NAMES:
            raise UsageError(
                f"there is no probe named {name!r}; "
                f"the nearest is {closest(name, [*NAMES, 'all', 'none'])!r}",
                hint=f"--probes takes all, none, or some of {', '.join(NAMES)}",
            )
    return names


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in variables.items()]


def _kerl_options() -> tuple[str, ...]:
    try:
        return words(os.environ.get("KERL_CONFIGURE_OPTIONS", ""))
    except ValueError as error:
        raise UsageError(f"KERL_CONFIGURE_OPTIONS: {error}") from error


def _better(options: Options) -> Direction | None:
    if options["higher_is_better"] and options["lower_is_better"]:
        raise UsageError("--higher-is-better and --lower-is-better cannot both hold")
    if options["higher_is_better"]:
        return "higher"
    return "lower" if options["lower_is_better"] else None


def _workload(options: Options) -> WorkloadOptions:
    def path(name: str) -> Path | None:
        return Path(at_home(str(options[name]))).absolute() if options[name] else None

    return WorkloadOptions(
        workload=options["workload"] and at_home(options["workload"]),
        command=options["command"],
        eval=options["eval"],
        call=options["call"],
        stdin=path("stdin"),
        pattern=options["pattern"],
        metric=options["metric"],
        better=_better(options),
        compile_once=options["compile_once"],
        interleave=options["interleave"],
        rebar3=path("rebar3"),
        elixir=path("elixir"),
        applications=options["applications"],
        parameters=dict(options["param"]),
        env=dict(options["env"]),
        vm_flags=options["vm_flags"] or (),
        erl_flags={name: flags for name, flags in inherited_vm_flags().items() if flags.strip()},
        time_limit=options["time_limit"],
        image=options["image"],
    )
