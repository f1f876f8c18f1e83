"""The survey's benchmarks, as the Erlang files in bundled/survey/ define them.

A file is an area. A benchmark is a paragraph in it: a comment, `-spec NAME() -> work().` and the
function, which does the set-up and returns the work as a fun.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...host.errors import UsageError
from ...host.spelling import did_you_mean
from .names import BUNDLED, survey_parts

SURVEY = "survey"
FOLDER = BUNDLED / SURVEY
UNITS = {"time": "s", "memory": "B"}  # What each benchmark is judged for.
MIN_CHANGE = 0.1  # Unless the user gives another. To rule out 3% in all would take hours.
# With more schedulers, where a process happens to land decides more than the release does.
VM_FLAGS = ("+S", "1")
# The least heap of a benchmark's process. A heap that may shrink settles at a size that a few words
# more or less decide, and that alone can double the time of a call.
HEAP_WORDS = 121_536

_BENCHMARK = re.compile(r"(?m)^((?:%%.*\n)*)-spec (\w+)\(\) -> work\(\)\.$")


@dataclass(frozen=True)
class Benchmark:
    area: str
    name: str
    description: str

    def __str__(self) -> str:
        return f"{self.area}/{self.name}"

    @property
    def workload(self) -> str:
        return f"{SURVEY}/{self}"

    @property
    def path(self) -> Path:
        return FOLDER / f"{SURVEY}_{self.area}.erl"

    @property
    def functions(self) -> set[str]:
        """Those that it is about, as its description names them: `ets:lookup`."""
        return set(re.findall(r"\b(\w+:\w+)/\d", self.description))

    def metric(self, kind: str) -> str:
        """Its name in a run of several benchmarks. `kind` is one of UNITS."""
        return f"{self}.{kind}"


@cache
def benchmarks() -> tuple[Benchmark, ...]:
    return tuple(
        Benchmark(path.stem.partition("_")[2], name, " ".join(comment.replace("%%", "").split()))
        for path in sorted(FOLDER.glob("*.erl"))
        for comment, name in _BENCHMARK.findall(path.read_text("utf-8"))
    )


def areas() -> dict[str, str]:
    """The workload of each, and the comment that opens its file."""
    paths = {f"{SURVEY}/{one.area}": one.path for one in benchmarks()}
    return {name: path.read_text("utf-8").partition("\n")[0][3:] for name, path in paths.items()}


def names() -> list[str]:
    return [SURVEY, *areas(), *(one.workload for one in benchmarks())]


def group(workload: str | None) -> tuple[Benchmark, ...]:
    """Those of `survey` or `survey/AREA`. Any other workload has none."""
    named = (workload or "").removesuffix("/")
    return tuple(one for one in benchmarks() if named in (SURVEY, f"{SURVEY}/{one.area}"))


def single(workload: str | None) -> Benchmark | None:
    return next((one for one in benchmarks() if one.workload == workload), None)


def of_metric(metric: str | None) -> Benchmark | None:
    return single(f"{SURVEY}/{survey_parts(metric or '')[0]}")


def split_metric(metric: str) -> tuple[Benchmark, str]:
    """Into the benchmark, and the metric that it has when it runs alone."""
    benchmark = of_metric(metric)
    assert benchmark
    return benchmark, survey_parts(metric)[1]


def is_named(workload: str | None) -> bool:
    return bool(group(workload) or single(workload))


def check_name(workload: str) -> None:
    """Of a workload that is no file."""
    if workload.startswith(f"{SURVEY}/") and not is_named(workload):
        last = workload.rpartition("/")[2]
        elsewhere = [one.workload for one in benchmarks() if one.name == last]
        guess = f"did you mean {elsewhere[0]}?" if elsewhere else did_you_mean(workload, names())
        raise UsageError(
            f"the survey has no {workload.removeprefix(f'{SURVEY}/')!r}",
            hint=guess or f"`otp-bisect workloads {SURVEY}` lists what it has",
        )
