"""Memory that processes hold: garbage that a collection would free, and live data."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...host.sizes import format_size
from ..readings import Finding
from .changes import CounterMove, ProbedRun
from .contrast import MIB, Contrast, Harm, Lead, rows
from .numbers import amount, from_to, line

_MEMORY: tuple[Harm, ...] = ("memory",)
_LEAST = 4 * MIB
_FULL_SWEEPS = "-env ERL_FULLSWEEP_AFTER 0"


class _Kind(NamedTuple):
    """A row of the table of kinds of process."""

    name: str
    processes: float
    memory: float
    live: float
    binaries: float
    live_binaries: float

    def __str__(self) -> str:
        if self.processes == 1:
            return f"the process {self.name}"
        return f"{amount(self.processes)} processes of {self.name}"


def binary_leak(contrast: Contrast) -> Iterator[Lead]:
    garbage = contrast.grown("beam-deep.binaries.garbage", factor=2, by=_LEAST)
    live = contrast.grown("beam-deep.binaries.live", factor=2, by=2 * _LEAST)
    if garbage and (not live or garbage.added >= live.added):
        change = garbage
        holder = _most(contrast.bad, lambda kind: kind.binaries - kind.live_binaries)
        summary = (
            "Processes still refer to binaries that they no longer use: what a whole-node GC "
            f"frees of them rose {from_to(garbage)}"
        )
        remedy = (
            "Hibernate or collect the processes that pass binaries on; "
            "a lower fullsweep_after helps those that stay busy."
        )
    elif live and not _has_backlog(contrast):
        change = live
        holder = _most(contrast.bad, lambda kind: kind.live_binaries)
        summary = f"Binaries that survive a whole-node GC rose {from_to(live)}"
        remedy = "Keep fewer, and binary:copy/1 any small part that is kept of a large binary."
    else:
        return
    finding = Finding(
        id="binary-leak",
        summary=f"{summary}{f', with most held by {holder}' if holder else ''}.",
        numbers=[
            *line("binary memory", contrast.get("beam.memory.binary")),
            *line("freed by a whole-node GC", contrast.get("beam-deep.binaries.garbage")),
            *line("left after it", contrast.get("beam-deep.binaries.live")),
        ],
        counters=[change.name],
        remedy=remedy,
        vm_flags=[_FULL_SWEEPS] if change is garbage else [],
        source_terms=["bin_vheap", "off_heap"],
    )
    # Where most binaries are garbage, it is they that pin half-empty carriers.
    pins = change is garbage and contrast.share_of("beam.memory.binary", change.bad) > 0.5
    yield Lead(finding, _MEMORY, _share(contrast, change), ("fragmentation",) if pins else ())


def idle_process_garbage(contrast: Contrast) -> Iterator[Lead]:
    garbage = contrast.grown("beam-deep.processes.garbage", factor=2, by=_LEAST)
    if not garbage or contrast.share_of("beam-deep.processes.memory", garbage.added) < 0.25:
        return
    holder = _most(contrast.bad, lambda kind: kind.memory - kind.live)
    finding = Finding(
        id="idle-process-garbage",
        summary=(
            "Idle processes keep heaps full of garbage: what a whole-node GC frees of them "
            f"rose {from_to(garbage)}{f', most of it in {holder}' if holder else ''}."
        ),
        numbers=[
            *line("process memory", contrast.get("beam-deep.processes.memory")),
            *line("left after a whole-node GC", contrast.get("beam-deep.processes.live")),
            *(
                [
                    f"{holder}, each: {format_size(holder.memory / holder.processes)} before it, "
                    f"{format_size(holder.live / holder.processes)} after"
                ]
                if holder
                else []
            ),
        ],
        counters=[garbage.name],
        remedy=(
            "Hibernate them when they fall idle (hibernate_after), lower their fullsweep_after, "
            "or do the heavy work in short-lived processes."
        ),
        vm_flags=[_FULL_SWEEPS],
        source_terms=["fullsweep", "hibernate", "shrink_new_heap"],
    )
    yield Lead(finding, _MEMORY, _share(contrast, garbage))


def per_process_growth(contrast: Contrast) -> Iterator[Lead]:
    each = contrast.grown("beam-deep.processes.live_each", factor=1.3, by=0)
    live = contrast.grown("beam-deep.processes.live", factor=1.3, by=_LEAST)
    if not (each and live) or _has_backlog(contrast):
        return
    before = {kind.name: kind for kind in _kinds(contrast.good)}
    holder = _most(
        contrast.bad, lambda k: k.live - (before[k.name].live if k.name in before else 0)
    )
    summary = f"Each process keeps more live data: the mean after a GC rose {from_to(each)}."
    if holder:
        was = before.get(holder.name)
        summary = (
            f"Live data grew in {holder}: {format_size(holder.live / holder.processes)}"
            f"{' each' if holder.processes > 1 else ''} after a GC"
            f"{f', against {format_size(was.live / was.processes)}' if was else ''}."
        )
    finding = Finding(
        id="per-process-growth",
        summary=summary,
        numbers=[
            *line("process memory after a whole-node GC", live),
            *line("mean of a process", each),
            *line("processes", contrast.get("beam-deep.processes")),
        ],
        counters=[each.name, live.name],
        remedy=(
            "Look for a large term of which each has a copy, and share it through ETS or "
            "persistent_term. With ssl, pass cacertfile in place of cacerts."
        ),
    )
    # Heaps grow with their live data, and have room for a few times as much.
    is_slack = contrast.share_of("beam-deep.processes.garbage", live.added) > 1 / 3
    symptoms = ("idle-process-garbage",) if is_slack else ()
    yield Lead(finding, _MEMORY, _share(contrast, live), symptoms)


def heap_spike(contrast: Contrast) -> Iterator[Lead]:
    """The other rules read the end of the run, when such a heap is gone."""
    peak = contrast.grown("beam.eheap_alloc.sbc_peak", factor=4, by=16 * _LEAST)
    left = contrast.get("beam.eheap_alloc.sbc_allocated")
    if not (peak and left) or left.bad > peak.bad / 2 or _has_backlog(contrast):
        return
    collecting = contrast.grown("beam.state.gc.seconds", factor=2, by=0.02)
    finding = Finding(
        id="heap-spike",
        summary=(
            "Process heaps grow much larger for a while: the most held in large heaps "
            f"rose {from_to(peak)}."
        ),
        numbers=[
            *line("most process memory", contrast.get("beam-deep.memory.processes.peak")),
            *line("RSS at the end", contrast.get("beam.memory.rss")),
            *line("time collecting garbage", collecting),
            *line("longest collection", contrast.get("beam-deep.long_gc.longest")),
        ],
        counters=[peak.name],
        remedy=(
            "Look for a term that now stays alive for longer, such as an accumulator or an "
            "argument. --compile-once tells whether the compiler or the VM keeps it."
        ),
    )
    harms: tuple[Harm, ...] = ("memory", "time", "latency") if collecting else _MEMORY
    yield Lead(finding, harms, _share(contrast, peak) / 2)


def _has_backlog(contrast: Contrast) -> bool:
    """Messages that wait are live data, but they are the mailbox's story."""
    return bool(contrast.grown("beam-deep.mailbox.waiting", factor=4, by=1000))


def _share(contrast: Contrast, change: CounterMove) -> float:
    return contrast.share_of("beam-deep.memory.total.peak", change.added)


def _kinds(runs: Sequence[ProbedRun]) -> list[_Kind]:
    return [_Kind(str(name), *map(float, sums)) for name, *sums in rows(runs, "beam-deep.by_kind")]


def _most(runs: Sequence[ProbedRun], held: Callable[[_Kind], float]) -> _Kind | None:
    """The kind of process that holds most, unless it is too little to be the cause."""
    kind = max(_kinds(runs), key=held, default=None)
    return kind if kind and held(kind) >= _LEAST / 4 else None
