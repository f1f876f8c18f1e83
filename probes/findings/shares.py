"""The general rules: any syscall, VM state or function whose share grew."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ..readings import Finding
from .changes import CounterMove, ProbedRun
from .contrast import Contrast, Harm, Lead
from .frames import is_kernel, is_named, shown, source_name
from .numbers import amount, from_to, line, per_work

_TIME: tuple[Harm, ...] = ("time", "latency")
# Threads make these when they have nothing to do, so they follow from any slowdown.
_WAITING = frozenset({
    "clock_gettime", "clock_nanosleep", "epoll_pwait", "epoll_wait", "futex", "nanosleep", "poll",
    "ppoll", "pselect6", "restart_syscall", "sched_yield", "select", "timerfd_settime",
})  # fmt: skip
_FEWEST_CALLS = 500
_LEAST_SHARE = 0.05
_LEAST_STATE_POINTS = 10
_STANDARD_ERRORS = 4  # Hundreds of functions are compared at once.
_STATES = {
    "aux": ("on auxiliary work, such as delayed frees,", ""),
    "check_io": ("polling for I/O", "The +IO flags set how the VM polls."),
    "emulator": ("running Erlang code", ""),
    "gc": ("collecting garbage", "A larger min_heap_size (+hms) makes collections rarer."),
    "other": ("scheduling and busy waiting", "+sbwt none turns busy waiting off."),
    "port": ("running port code", "Fewer, larger reads and writes cost less."),
}
_COSTLY_COLLECTIONS = (
    "Each collection takes longer, so it has more to copy: see what the processes keep alive, "
    "and move large data to ETS, persistent_term or binaries."
)


def grown_syscalls(contrast: Contrast) -> dict[str, CounterMove]:
    """The most telling first."""
    working = sum(c.bad for name, c in contrast.syscalls.items() if name not in _WAITING)
    everything = sum(change.bad for change in contrast.syscalls.values())
    grown = [
        (name, change)
        for name, change in contrast.syscalls.items()
        if change.grew_by(4 if name in _WAITING else 1.5)
        and change.added >= _FEWEST_CALLS
        and change.added >= _LEAST_SHARE * (everything if name in _WAITING else working)
    ]
    return dict(sorted(grown, key=lambda pair: (pair[0] in _WAITING, -pair[1].added)))


def syscall_moved(contrast: Contrast) -> Iterator[Lead]:
    everything = sum(change.bad for change in contrast.syscalls.values())
    for name, calls in grown_syscalls(contrast).items():
        finding = Finding(
            id="syscall-moved",
            summary=f"Calls of {name} rose {from_to(calls)} a run.",
            numbers=[
                *line(f"{name} calls a run", calls),
                *per_work(f"{name} calls", calls, contrast.work_unit),
                *line("time in them", contrast.get(f"{calls.name.removesuffix('calls')}seconds")),
            ],
            counters=[calls.name],
            remedy=f"See what makes them in perf's stacks that lead to {name}.",
            source_terms=[] if name in _WAITING else [name],
        )
        share = calls.added / everything
        if name in _WAITING:
            yield Lead(finding, _TIME, share / 20, topic="waiting")
        else:
            yield Lead(finding, _TIME, (1 + share) / 4, ("kernel",), topic=name)


def state_moved(contrast: Contrast) -> Iterator[Lead]:
    for state, share in contrast.between("beam.state", "share").items():
        # A share also grows when something else gets cheaper.
        seconds = contrast.grown(f"beam.state.{state}.seconds", factor=1.1, by=0.02)
        if not (seconds and share.moved and share.added >= _LEAST_STATE_POINTS):
            continue
        activity, remedy = _STATES.get(state, (f"in the state {state}", ""))
        collections = contrast.get("beam.gc.count") if state == "gc" else None
        # Their time is their number times the cost of each; the remedy is for the larger factor.
        if collections and not collections.grew_by(math.sqrt(seconds.ratio or 1)):
            remedy = _COSTLY_COLLECTIONS
        finding = Finding(
            id="state-moved",
            summary=f"The share of the VM's waking time spent {activity} rose {from_to(share)}.",
            numbers=[
                *line(f"time in the state {state}", seconds),
                *line("collections", collections),
            ],
            counters=[seconds.name, share.name],
            remedy=remedy or "The difference of the flame graphs shows the functions behind it.",
            source_terms=["garbage_collect"] if state == "gc" else [],
        )
        if state == "other":
            yield Lead(finding, _TIME, share.added / 1000, topic="waiting")
        else:
            yield Lead(finding, _TIME, share.added / 200, topic=state)


def function_moved(contrast: Contrast) -> Iterator[Lead]:
    good, bad = _own_samples(contrast.good), _own_samples(contrast.bad)
    good_total, bad_total = good.total(), bad.total()
    if not (good_total and bad_total):
        return
    grown = []
    for function in filter(is_named, bad):
        before, after = good[function] / good_total, bad[function] / bad_total
        both = (good[function] + bad[function]) / (good_total + bad_total)
        error = math.sqrt(both * (1 - both) * (1 / good_total + 1 / bad_total))
        if after - before > max(_LEAST_SHARE, _STANDARD_ERRORS * error):
            grown.append((function, before, after))
    grown.sort(key=lambda item: item[1] - item[2])
    for in_kernel in (False, True):
        top = [item for item in grown if is_kernel(item[0]) == in_kernel][:3]
        if not top:
            continue
        function, before, after = top[0]
        finding = Finding(
            id="function-moved",
            summary=(
                f"The share of CPU time in {'the kernel function ' if in_kernel else ''}"
                f"{shown(function)} rose from {_percent(before)} to {_percent(after)}."
            ),
            numbers=[
                *(f"{shown(f)}: {_percent(b)} to {_percent(a)}" for f, b, a in top),
                f"CPU samples: {good_total:,} and {bad_total:,}",
            ],
            remedy="The difference of the flame graphs shows what calls it.",
            source_terms=[name for f, _, _ in top if (name := source_name(f))],
        )
        if in_kernel:
            yield Lead(finding, _TIME, (after - before) / 2, topic="kernel")
        else:
            yield Lead(finding, _TIME, (after - before) / 2, topic="function")


def _own_samples(runs: Sequence[ProbedRun]) -> Counter[str]:
    """CPU samples by the function that was running, over all runs."""
    samples: Counter[str] = Counter()
    for run in runs:
        if stacks := run.readings.stacks.get("perf.cpu"):
            for stack, count in stacks.folded.items():
                samples[stack.rpartition(";")[2]] += count
    return samples


def _percent(share: float) -> str:
    return amount(100 * share, "%")
