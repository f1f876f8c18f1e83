"""Functions that take more CPU time, by perf's samples: C functions, and with the JIT any."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ..readings import Finding
from .calls import CALLERS
from .changes import ProbedRun
from .frames import enclosing, is_erlang, is_kernel, is_named, module_of, source_names
from .lead import Lead
from .loss import Loss
from .numbers import from_to, line, listed
from .profiles import Profile, Slower, gained, leading, slower_functions

_STANDARD_ERRORS = 4  # Hundreds of functions are compared at once.
_INTERPRETER = "process_main"
# What a scheduler does while it has no work follows from any slowdown.
_WAITING = ("scheduler_wait", "ethr_event_", "wait__", "sched_yield", "erts_tse_", "sched_spin")


def function_moved(loss: Loss) -> Iterator[Lead]:
    contrast, total = loss.contrast, loss.cpu or loss.wall
    stacks = [_stacks(side) for side in (contrast.good, contrast.bad)]
    if not (total and all(stacks) and loss.seconds):
        return
    with_jit = all(any(is_erlang(s[-1]) for run in side for s in run) for side in stacks)
    good, bad = ([_own(run, with_jit) for run in side] for side in stacks)
    # A profile has only shares. The undisturbed runs say of how much time.
    profiles = [
        [_timed(own, seconds) for own in side]
        for side, seconds in ((good, total.good), (bad, total.bad))
    ]
    each = [
        seconds / sum(own.total() for own in side)
        for side, seconds in ((good, total.good), (bad, total.bad))
    ]
    slower = [
        found
        for found in slower_functions(contrast, *profiles)
        if is_named(found.name)
        and found.gain
        > _STANDARD_ERRORS * math.sqrt(found.time.good * each[0] + found.time.bad * each[1])
    ]
    if not (top := leading(slower, total)):
        return
    names = [found.name for found in top]
    caller = _caller(stacks[1], names[0])
    erlang = [name for name in names if is_erlang(name)]
    others = f" It also rose in {listed(names[1:])}." if names[1:] else ""
    finding = Finding(
        id="function-moved",
        summary=(
            f"CPU time in {_named(top[0])}{f', called from {caller},' if caller else ''} "
            f"rose {from_to(top[0].time)}.{others}"
        ),
        numbers=[
            *(text for found in slower[:6] for text in line(_named(found), found.time)),
            *line("all the VM's CPU time", loss.cpu),
        ],
        remedy="In report.html, the flame graphs show what calls it.",
        source_terms=source_names(names),
        modules=list(dict.fromkeys(map(module_of, erlang))),
        functions=erlang,
        c_functions=[name for name in names if name not in erlang],
    )
    yield Lead(finding, loss.of_cpu(gained(top)), probes=("perf",))


_Stacks = dict[tuple[str, ...], int]


def _stacks(runs: Sequence[ProbedRun]) -> list[_Stacks]:
    sampled = (run.readings.stacks.get("perf.cpu") for run in runs)
    return [
        {tuple(stack.split(";")): count for stack, count in stacks.folded.items()}
        for stacks in sampled
        if stacks and stacks.folded
    ]


def _own(stacks: _Stacks, with_jit: bool) -> Counter[str]:
    """Samples by the function that was running. Names in brackets are never blamed."""
    samples: Counter[str] = Counter()
    for frames, count in stacks.items():
        name = enclosing(frames[-1])
        if is_kernel(name):
            name = "[kernel]"
        elif name == "erts_schedule" or any(frame.startswith(_WAITING) for frame in frames[-3:]):
            name = "[waiting]"
        elif not with_jit and (is_erlang(name) or name.startswith((_INTERPRETER, "global::"))):
            name = "[Erlang code]"
        samples[name] += count
    return samples


def _timed(samples: Counter[str], seconds: float) -> Profile:
    total = samples.total()
    apart = ("[kernel]", "[waiting]")
    return {name: seconds * count / total for name, count in samples.items() if name not in apart}


def _caller(runs: Sequence[_Stacks], function: str) -> str | None:
    """The Erlang function from which most of its samples come."""
    callers: Counter[str | None] = Counter()
    for frames, count in (item for run in runs for item in run.items()):
        if enclosing(frames[-1]) == function:
            above = (enclosing(frame) for frame in reversed(frames) if is_erlang(frame))
            own = (name for name in above if name != function and module_of(name) not in CALLERS)
            callers[next(own, None)] += count
    return next((name for name, n in callers.most_common(1) if 2 * n > callers.total()), None)


def _named(slower: Slower) -> str:
    return (
        f"{slower.name} (formerly {listed([*slower.formerly])})" if slower.formerly else slower.name
    )
