"""Faults in how the allocators use their carriers."""

import math
from collections.abc import Iterator

from ...host.sizes import format_size
from ..readings import Finding
from .contrast import MIB, Contrast, Lead
from .numbers import amount, from_to, line, per_work

# The S of erl's +M<S> flags, for the allocators that can be tuned.
_LETTERS = {
    "binary_alloc": "B",
    "driver_alloc": "R",
    "eheap_alloc": "H",
    "ets_alloc": "E",
    "fix_alloc": "F",
    "ll_alloc": "L",
    "sl_alloc": "S",
    "std_alloc": "D",
    "temp_alloc": "T",
}
_LEAST_THRESHOLD_MIB = 10


def single_block_carriers(contrast: Contrast) -> Iterator[Lead]:
    for allocator, letter in _LETTERS.items():
        created = contrast.grown(f"beam.{allocator}.carriers_created", factor=4, by=100)
        peak = contrast.grown(f"beam.{allocator}.sbc_peak", factor=1.5, by=MIB / 2)
        count = contrast.get(f"beam.{allocator}.sbc_peak_count")
        # Carriers that are created once and kept are memory that grew, not churn.
        if not (created and peak and count) or created.bad < 3 * count.bad:
            continue
        block = peak.bad / max(1, count.bad)
        threshold = 1024 * max(_LEAST_THRESHOLD_MIB, math.ceil(3 * block / MIB))
        flags = (
            f"+M{letter}sbct {threshold} +M{letter}asbcst {8 * threshold} "
            f"+M{letter}lmbcs {10 * threshold}"
        )
        blocks = "Process heaps" if allocator == "eheap_alloc" else "Blocks"
        finding = Finding(
            id="single-block-carriers",
            summary=(
                f"{blocks} of about {format_size(block)} pass {allocator}'s single-block "
                "threshold, so each gets a carrier of its own: "
                f"carriers created rose {from_to(created)} a run."
            ),
            numbers=[
                *line("carriers created a run", created),
                *per_work("carriers created", created, contrast.work_unit),
                *line("most held in single-block carriers", peak),
                *line("mmap calls a run", contrast.syscalls.get("mmap")),
                *line("long collections", contrast.get("beam-deep.long_gc.count")),
            ],
            counters=[created.name, peak.name],
            remedy=(
                f"Raise the threshold so that they share carriers, with {flags}. "
                "The VM will hold more memory."
            ),
            vm_flags=[flags],
            source_terms=[allocator, "sbc_threshold"],
        )
        symptoms = ("mmap", "munmap", "mremap", "kernel", "gc", "scheduler-stalls", "heap-spike")
        yield Lead(finding, ("latency", "time"), 1 - 100 / (100 + created.added), symptoms)


def fragmentation(contrast: Contrast) -> Iterator[Lead]:
    # Free space that was never touched, or was handed back, costs nothing.
    rss, total = contrast.get("beam.memory.rss"), contrast.get("beam.memory.total")
    if rss and total and rss.added - total.added < 4 * MIB:
        return
    for allocator, letter in _LETTERS.items():
        allocated = contrast.get(f"beam.{allocator}.mbc_allocated")
        used = contrast.get(f"beam.{allocator}.mbc_used")
        unused = contrast.grown(f"beam.{allocator}.mbc_unused", factor=1.5, by=8 * MIB)
        if not (allocated and used and unused) or unused.bad < used.bad:
            continue
        shares = [
            amount(100 * part / max(1, whole), "%")
            for part, whole in ((used.good, allocated.good), (used.bad, allocated.bad))
        ]
        flags = f"+M{letter}as aobf +M{letter}lmbcs 512"
        finding = Finding(
            id="fragmentation",
            summary=(
                f"A few live blocks pin {allocator}'s carriers, which are only {shares[1]} used: "
                f"the free space in them rose {from_to(unused)}."
            ),
            numbers=[
                f"share of carriers in use: {shares[0]} to {shares[1]}",
                *line("carriers allocated", allocated),
                *line("blocks in them", used),
                *line("RSS", rss),
                *line("erlang:memory(total)", total),
            ],
            counters=[unused.name, allocated.name],
            remedy=(
                f"Fill low addresses first and use smaller carriers, with {flags}; "
                "or stop keeping a few blocks out of each burst."
            ),
            vm_flags=[flags],
            source_terms=[allocator],
        )
        yield Lead(finding, ("memory",), contrast.share_of("beam.memory.rss", unused.added))
