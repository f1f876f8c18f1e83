"""Copy the survey's benchmarks: several for one VM, or one as a module that runs by itself."""

import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ...host.errors import UsageError
from ..define import survey
from ..define.definition import Definition, MetricDefinition
from ..define.names import BYTES_A_CALL, COMPILE_TIME, OWN_FOLDER, PROGRAMS
from ..define.options import WorkloadOptions
from ..define.survey import Benchmark
from ..prepare import modules
from ..prepare.files import WorkloadFiles
from ..prepare.recipe import ERL, Recipe
from ..run.call import MAKER

_MEASURE = PROGRAMS / "otp_bisect_measure.erl"
_TIMER = PROGRAMS / "otp_bisect_survey.erl"
_TIMING = """\
%% Prints the microseconds of a call.
-spec main() -> ok.
main() ->
    Work = set_up(),
    Repeat = fun Repeat(Calls, Until) ->
        Work(),
        await_idle(),
        case erlang:monotonic_time(millisecond) < Until of
            true -> Repeat(Calls + 1, Until);
            false -> Calls
        end
    end,
    {Time, Calls} = timer:tc(Repeat, [1, erlang:monotonic_time(millisecond) + 500]),
    io:format("~.2f~n", [Time / Calls])."""
_WEIGHING = """\
%% Prints the bytes.
-spec main() -> ok.
main() ->
    io:format("~b~n", [memory_of(set_up())])."""
_SET_UP = """\
%% A first call may start applications and load modules.
-spec set_up() -> work().
set_up() ->
    process_flag(min_heap_size, {heap}),
    Work = {name}(),
    Work(),
    Work."""


def copy_survey(options: WorkloadOptions, copy: Path) -> WorkloadFiles:
    for name in ("command", "eval", "call", "setup", "stdin", "pattern"):
        if getattr(options, name):
            raise UsageError(
                f"--{name} has no effect on {options.workload}, which is complete as it is",
                hint="describe each workload in a [[suite]] table of otp-bisect.toml",
            )
    copy.mkdir()
    if benchmark := survey.single(options.workload):
        definition, recipe = _copy_one(benchmark, options.metric, copy)
    else:
        definition, recipe = _copy_group(options, copy)
    return WorkloadFiles(definition, replace(recipe, vm_flags=survey.VM_FLAGS), copy, survey.FOLDER)


def standalone(benchmark: Benchmark, metric: str | None) -> str:
    """Its module with only the functions that it needs, and a `main` that measures it."""
    head, *paragraphs = _paragraphs(benchmark.path)
    others = {one.name for one in survey.benchmarks() if one.area == benchmark.area}
    functions = _by_name(paragraphs)
    helpers = {name: text for name, text in functions.items() if name not in others}
    main = _WEIGHING if metric == "memory" else _TIMING
    set_up = _SET_UP.format(name=benchmark.name, heap=survey.HEAP_WORDS)
    work = _with_callees(functions[benchmark.name], helpers)
    _, *measuring = _with_callees(main, _by_name(_paragraphs(_MEASURE)[1:]))
    module, flags = benchmark.path.stem, " ".join(survey.VM_FLAGS)
    usage = f"%% erlc {module}.erl && erl {flags} -noshell -s {module} main -s init stop\n"
    return "\n\n".join([usage + head.partition("\n")[2], main, set_up, *work, *measuring]) + "\n"


def _paragraphs(path: Path) -> list[str]:
    return re.split(r"\n\n+(?=\S)", path.read_text("utf-8").strip())


def _by_name(functions: Iterable[str]) -> dict[str, str]:
    return {re.findall(r"(?m)^-spec (\w+)", text)[0]: text for text in functions}


def _with_callees(function: str, among: Mapping[str, str]) -> list[str]:
    kept, left = [function], dict(among)
    for text in kept:  # It grows meanwhile. A module that names itself has callbacks.
        used = [name for name in left if "?MODULE" in text or re.search(rf"\b{name}[(/]", text)]
        kept += [left.pop(name) for name in used]
    return kept


def _copy_one(benchmark: Benchmark, metric: str | None, copy: Path) -> tuple[Definition, Recipe]:
    module, path = benchmark.path.stem, copy.with_name(benchmark.path.name)
    path.write_text(standalone(benchmark, metric), "utf-8")
    recipe = modules.copy_module(path, copy, is_script=False)
    call = f"Work(), {module}:await_idle()"  # What the work returns is no metric.
    if metric == "memory":
        call = f"#{{memory => {module}:memory_of(Work)}}"
    maker = f"{MAKER}() -> Work = {module}:set_up(), fun() -> {call} end."
    head = f"-module({modules.EVAL_MODULE}). -export([{MAKER}/0])."
    modules.add_pasted(copy, modules.EVAL_MODULE, f"{head}\n{maker}\n")
    definition = Definition.model_construct(
        name=benchmark.workload,
        description=benchmark.description,
        metrics={"memory": MetricDefinition(unit=BYTES_A_CALL, better="lower")},
    )
    build = f"{recipe.build} && {modules.BUILD_EVAL}"
    return definition, replace(recipe, build=build, entry=(modules.EVAL_MODULE, MAKER))


def _copy_group(options: WorkloadOptions, copy: Path) -> tuple[Definition, Recipe]:
    name, group = str(options.workload).removesuffix("/"), survey.group(options.workload)
    if options.metric == COMPILE_TIME:
        raise UsageError(
            f"{name} has no {COMPILE_TIME}", f"give --workload {survey.SURVEY}/compiler"
        )
    for path in {_MEASURE, _TIMER, *(benchmark.path for benchmark in group)}:
        shutil.copy(path, copy)
    definition = Definition.model_construct(
        name=name,
        description=f"{len(group)} benchmarks of OTP itself",
        default_metric="time",
        metrics={
            benchmark.metric(kind): MetricDefinition(unit=unit, better="lower")
            for benchmark in group
            for kind, unit in survey.UNITS.items()
        },
    )
    build = f'mkdir -p {OWN_FOLDER} && "$OTP_PREFIX/bin/erlc" -o {OWN_FOLDER} *.erl'
    return definition, Recipe(survey.SURVEY, build, launcher=f"{ERL} -s {_TIMER.stem} main")
