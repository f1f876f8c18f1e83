"""From the user's options to a workload. All that can be checked without a runtime is, here."""

import re
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ...builds.cache.keys import cache_key
from ...builds.runtime import ALWAYS, Needs
from ...host.engine import Mount
from ...host.errors import UsageError
from ...host.folders import scratch
from ...host.sizes import format_size
from ...probes.registry import probe_of
from ..metrics.patterns import COMPILE_TIME
from ..metrics.scoring import Scoring
from ..prepare import applications, modules, projects
from ..prepare.files import WorkloadFiles, copy_workload
from ..prepare.recipe import Recipe
from ..prepare.snapshot import MOST_BYTES, digest, file_digest
from ..run.call import CallRunner, Mode
from ..run.command import CommandRunner
from ..run.runner import Runner
from ..run.service import ServiceRunner
from ..workload import Workload, WorkloadSpec, check_parameters
from .definition import Definition, Work
from .options import WorkloadOptions
from .suggestions import entry_points

_CALL = re.compile(r"(?:'([^' ]+)'|:?([\w@.]+))[:.]'?([\w@?!]+)'?(?:/[01]|\(\))?")


def load_workload(options: WorkloadOptions) -> Workload:
    _check_options(options)
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(scratch("workload"))
        found = copy_workload(options, folder / "source")
        definition = _with_options(found.definition, options)
        used = applications.used_in(found.copy) if found.copy else frozenset()
        runner, recipe = _runner(options, found, definition)
        if isinstance(runner, CallRunner):
            definition = definition.model_copy(update={"work": Work(unit="call")})
        stdin = _copy_of_input(options.stdin, folder)
        source_key = cache_key(
            found.copy and digest(found.copy),
            recipe.build,
            recipe.env,
            [tool.digest for tool in recipe.tools],
            definition.container.model_dump(),
            mounts := _mounts(definition, found.origin),
        )
        needs = _needs(options, definition, recipe, used, is_opaque=found.is_opaque(options))
        at_once = _at_once(options, runner)
        spec = WorkloadSpec(
            definition,
            recipe,
            found.copy,
            mounts,
            stdin,
            compile_once=options.compile_once,
            at_once=at_once,
            needs=needs,
            needs_erl=isinstance(runner, CallRunner) or bool(recipe.tools),
            erl_flags=options.erl_flags,
            reads_unseen_files=options.command is not None or bool(mounts),
            source_key=source_key,
            fingerprint=_fingerprint(options, definition, source_key, stdin, at_once),
            description=_description(options, definition, recipe, runner, needs, at_once),
        )
        return Workload(spec, runner, Scoring(definition, options), cleanup.pop_all())


def _check_options(options: WorkloadOptions) -> None:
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


def _with_options(definition: Definition, options: WorkloadOptions) -> Definition:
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


def _runner(
    options: WorkloadOptions, found: WorkloadFiles, definition: Definition
) -> tuple[Runner, Recipe]:
    recipe = found.recipe
    if options.metric == COMPILE_TIME:
        if recipe.kind in ("module", "escript"):
            return _call_runner(options, found, modules.timing_the_compiler(recipe))
        if recipe.build is None:
            raise UsageError(
                f"{definition.name} has nothing to compile",
                hint="compile-time needs a module, a project, or a workload TOML with `build`",
            )
        return CommandRunner(recipe.build, on_host=False), replace(recipe, build=None)
    if options.call is None and options.eval is None:
        if definition.command:
            on_host = definition.container.image is None
            if recipe.entry and found.copy:
                recipe = _with_timer(recipe, found.copy)
            return CommandRunner(definition.command, on_host, bool(options.pattern)), recipe
        if definition.service and definition.load:
            if options.stdin:
                raise UsageError("a service reads no --stdin", hint="feed its load command")
            return ServiceRunner(definition.service, definition.load), recipe
    if options.call is not None:
        recipe = replace(recipe, entry=_parse_call(options.call, recipe))
    return _call_runner(options, found, recipe)


def _call_runner(
    options: WorkloadOptions, found: WorkloadFiles, recipe: Recipe
) -> tuple[Runner, Recipe]:
    assert found.copy is not None
    recipe = _with_timer(recipe, found.copy)
    if options.eval is not None and options.metric != COMPILE_TIME:
        if recipe.kind == "Mix project":
            projects.add_elixir_expression(found.copy, options.eval)
            build = projects.BUILD_ELIXIR_EVAL
        else:
            modules.add_expression(found.copy / recipe.folder, options.eval)
            build = modules.BUILD_EVAL
        entry = (modules.EVAL_MODULE, "run")
        recipe = replace(recipe, build=f"{recipe.build} && {build}", entry=entry)
    module, *functions = recipe.entry or _parse_call(_only_entry_point(found), recipe)
    # Input can be read only once.
    mode: Mode = "once" if options.stdin and options.metric != COMPILE_TIME else "choose"
    return CallRunner(recipe.launcher, module, tuple(functions), recipe.started, mode), recipe


def _with_timer(recipe: Recipe, copy: Path) -> Recipe:
    modules.add_timer(copy / recipe.folder)
    own = f" && (\n{recipe.build}\n)" if recipe.build else ""
    return replace(recipe, build=modules.BUILD_TIMER + own)


def _parse_call(call: str, recipe: Recipe) -> tuple[str, ...]:
    if recipe.entry and re.fullmatch(r"\w+", call.strip()):
        return recipe.entry[0], call.strip()
    found = _CALL.fullmatch(call.strip())
    if found is None:
        raise UsageError(
            f"--call {call!r} does not name a function",
            hint="write module:function or Module.function; for arguments, use --eval",
        )
    module = found[1] or found[2]
    is_alias = not found[1] and module[0].isupper() and not module.startswith("Elixir.")
    return f"Elixir.{module}" if is_alias else module, found[3]


def _only_entry_point(found: WorkloadFiles) -> str:
    candidates = entry_points(found.origin)
    if len(candidates) == 1:
        return candidates[0]
    example = f"--call {candidates[0]}" if candidates else "--call module:function"
    others = f" (or {', '.join(candidates[1:6])})" if candidates else ""
    raise UsageError(
        f"say what to run in {found.origin}",
        hint=f"add {example}{others}, --eval or --command, or write a workload TOML for a service",
    )


def _copy_of_input(path: Path | None, folder: Path) -> Path | None:
    if path is None:
        return None
    try:
        with path.expanduser().open("rb") as given, (folder / "input").open("wb") as copy:
            while piece := given.read(1 << 20):  # It may be a pipe, which has no size.
                copy.write(piece)
                if copy.tell() > MOST_BYTES:
                    raise UsageError(f"--stdin {path} is larger than {format_size(MOST_BYTES)}")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"cannot read --stdin {path}: {error.strerror}") from error
    return folder / "input"


def _mounts(definition: Definition, origin: Path) -> tuple[Mount, ...]:
    mounts = []
    for mount in definition.container.mounts:
        source = (origin / Path(mount.source).expanduser()).resolve()
        if not source.exists():
            raise UsageError(f"container.mounts of {definition.name}: {source} does not exist")
        mounts.append(Mount(source, Path(mount.target) if mount.target else None, mount.writable))
    return tuple(mounts)


def _needs(
    options: WorkloadOptions,
    definition: Definition,
    recipe: Recipe,
    used: frozenset[str],
    *,
    is_opaque: bool,
) -> Needs:
    listed = definition.applications
    if (listed is None and is_opaque) or "all" in (listed or ()):
        return Needs(None, recipe.c_compiler)
    if listed is None:
        used |= applications.used_by(" ".join([options.eval or "", f"{options.call}("]))
    else:
        applications.check_names(listed)
    wanted = ALWAYS | recipe.applications | (used if listed is None else set(listed))
    if options.metric == COMPILE_TIME:
        wanted |= {"compiler"}
    return Needs(frozenset(wanted), recipe.c_compiler)


def _at_once(options: WorkloadOptions, runner: Runner) -> int:
    # A probe that counts the metric may watch the whole machine, or be unable to pause.
    if options.interleave and isinstance(runner, ServiceRunner) and not probe_of(options.metric):
        return runner.load.interleave
    return 1


def _fingerprint(
    options: WorkloadOptions,
    definition: Definition,
    source_key: str,
    stdin: Path | None,
    at_once: int,
) -> str:
    # A higher time limit is what a user tries next, and it spoils no sample.
    defined = definition.model_dump(exclude={"description", "name", "time_limit"})
    switches = (options.call, options.pattern, options.compile_once, options.metric == COMPILE_TIME)
    flags = sorted(options.erl_flags.items())
    return cache_key(source_key, defined, switches, flags, stdin and file_digest(stdin), at_once)


def _description(
    options: WorkloadOptions,
    definition: Definition,
    recipe: Recipe,
    runner: Runner,
    needs: Needs,
    at_once: int,
) -> dict[str, str]:
    is_call = isinstance(runner, CallRunner) and options.eval is None
    overridden = definition.container.env
    facts = {
        "name": definition.name,
        "kind": recipe.kind,
        "description": definition.description,
        "command": definition.command,
        "expression": options.eval,
        "call": options.call or (":".join(recipe.entry[:1]) if is_call else None),
        "pattern": options.pattern,
        "input": options.stdin and options.stdin.name,
        "parameters": " ".join(f"{k}={v}" for k, v in definition.parameters.items()),
        "VM flags": shlex.join((*recipe.vm_flags, *definition.vm_flags)),
        **{name: flags for name, flags in options.erl_flags.items() if name not in overridden},
        "compiled": "once, by the good runtime" if options.compile_once else None,
        "interleaved": f"up to {at_once} runs" if at_once > 1 else None,
        "applications": " ".join(sorted(needs.applications or ["all"])),
        "image": definition.container.image,
        **{tool.name: tool.version for tool in recipe.tools},
    }
    return {name: text for name, text in facts.items() if text}
