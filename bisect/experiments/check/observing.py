"""One more run of a workload on the current runtime, which is not judged.

It tells which of the project's functions are called, and records calls to OTP's pure functions.
"""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from ....host import locks
from ....host.engine import Mount
from ....host.errors import BudgetSpent
from ....host.folders import scratch
from ....workloads.inspection.code import Name
from ....workloads.inspection.diagnostics import rows
from ....workloads.inspection.inspector import FOLDER_VARIABLE
from ....workloads.inspection.recorded_calls import (
    RECORDERS,
    Recording,
    prepare_recording,
    read_recording,
)
from ....workloads.metrics.sample import WorkloadFailed, WorkloadTimedOut
from ....workloads.metrics.tests import Tests
from .inspection import inspection, with_programs
from .workload import WorkloadCheck

_SLOWER = 2  # So many times its time limit may a run take while it is observed.


@dataclass(frozen=True)
class Observed:
    called: set[Name] | None  # None if it is not known.
    recording: Recording
    fault: str = ""  # Why the recording may lack calls that the workload makes.


_KNOWN = WeakKeyDictionary[WorkloadCheck, Observed]()


def observed(workload: WorkloadCheck) -> Observed:
    """Raises BudgetSpent, or WorkloadFailed if its code cannot be read."""
    if workload not in _KNOWN:
        first = _observe(workload, traces=True)
        # The fault may be chance, or a test may mind being traced.
        second = _observe(workload, traces=False) if first.fault else first
        _KNOWN[workload] = replace(second, called=first.called)
    return _KNOWN[workload]


def _observe(workload: WorkloadCheck, *, traces: bool) -> Observed:
    budget, side, current = workload.context.budget, workload.current, inspection(workload)
    if budget.is_spent:
        raise BudgetSpent("the budget ran out before the calls were recorded")
    if traces:
        workload.context.progress.phase(f"recording the calls of {workload.entry.name}")
    inspector, prepared = current.inspector, workload.measurement.builds.prepare(side)
    recorder, code = with_programs(workload, inspector.runtime, RECORDERS), current.code
    with scratch("run") as folder, locks.machine(alone=False, deadline=budget.deadline):
        prepare_recording(recorder, folder, list(code.modules))
        own = {name.module for name in code.own_functions()}
        (folder / "modules").write_text("\n".join(own), "utf-8")
        coverage = [inspector.programs / f"otp_bisect_{name}" for name in ("compiler", "coverage")]
        flags = _starting(*coverage) if traces else []
        flags += _starting(recorder.programs / "otp_bisect_calls")
        variable = inspector.flags_variable
        env = {
            **side.env,
            variable: f"{shlex.join(flags)} {side.env.get(variable, '')}",
            FOLDER_VARIABLE: str(folder),
        }
        mounts = (Mount(inspector.programs), Mount(recorder.programs), Mount(folder, writable=True))
        spec = replace(prepared.spec, mounts=(*prepared.spec.mounts, *mounts))
        limit = min(spec.definition.time_limit * _SLOWER, budget.seconds_left)
        failure, has_vm = None, True
        try:
            sample = replace(prepared, spec=spec).run(
                vm_flags=side.vm_flags, env=env, parameters=side.parameters, time_limit=limit
            )
            has_vm = "peak_rss" in sample.metrics
        except WorkloadFailed as failed:
            if budget.is_spent:
                raise BudgetSpent("the budget ran out while the calls were recorded") from None
            failure = failed
        is_known = not isinstance(failure, WorkloadTimedOut) and (
            not failure or (folder / "called").exists()
        )
        called = {Name(module, name, int(arity)) for module, name, arity in rows(folder / "called")}
        recording = read_recording(folder)
    fault = _fault(workload, recording, failure, has_vm=has_vm)
    return Observed(called if is_known else None, recording, fault)


def _starting(*modules: Path) -> list[str]:
    """Flags that load them, and call the last one. A release loads nothing on demand."""
    loads = (f"code:load_abs({[ord(c) for c in str(path)]})" for path in modules)
    return [
        "-eval",
        f"catch(begin {','.join(loads).replace(' ', '')},{modules[-1].name}:watch() end)",
    ]


def _fault(
    workload: WorkloadCheck, recording: Recording, failure: WorkloadFailed | None, *, has_vm: bool
) -> str:
    if failure and not _fails_as_ever(workload, failure):
        return f"in that run, {failure.message}"
    if not recording.is_whole:
        return "the recorder failed"
    if has_vm and not recording.has_watched:
        return "its VM did not get the environment that loads the recorder"
    return ""


def _fails_as_ever(workload: WorkloadCheck, failure: WorkloadFailed) -> bool:
    """Tests that fail today do no harm, as long as as many pass as without the recorder."""
    if isinstance(failure, WorkloadTimedOut) or not workload.suite:
        return False
    usual = min(_passed(run.tests) for run in workload.suite.runs(workload.current))
    return bool(workload.suite.baseline.failing) and usual <= _passed(failure.tests)


def _passed(tests: Tests) -> int:
    return sum(case.outcome == "passed" for case in tests or ())
