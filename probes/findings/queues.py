"""Work that waits: in a mailbox, or behind a scheduler that is held up."""

from collections.abc import Iterator

from ..readings import Finding
from .contrast import Contrast, Lead, rows
from .numbers import from_to, line

_STALLS = {
    "long_schedule": (
        "Schedulers are held up by code that does not yield",
        "Cut the call's input into pieces, or move it to a dirty scheduler if it is a NIF.",
    ),
    "long_gc": (
        "Garbage collections hold processes up",
        "Keep large data out of these heaps: in ETS, persistent_term or binaries.",
    ),
}
_LEAST_SECONDS = 0.1
_LONGEST_HARMLESS_SECONDS = 0.025


def mailbox_backlog(contrast: Contrast) -> Iterator[Lead]:
    peak = contrast.grown("beam-deep.mailbox.peak", factor=4, by=1000)
    if not peak:
        return
    owners = rows(contrast.bad, "beam-deep.longest_mailbox")
    finding = Finding(
        id="mailbox-backlog",
        summary=(
            f"Messages reach {owners[0][0] if owners else 'one process'} faster than it handles "
            f"them: the longest mailbox rose {from_to(peak)} messages."
        ),
        numbers=[
            *line("longest mailbox", peak),
            *line("messages still waiting at the end", contrast.get("beam-deep.mailbox.waiting")),
            *line("longest run queue", contrast.get("beam-deep.run_queue.peak")),
            *line("most process memory", contrast.get("beam-deep.memory.processes.peak")),
        ],
        counters=[peak.name],
        remedy=(
            "Let it handle messages in batches, or shed load before it. "
            "+hmqd off_heap spares its collections the queue."
        ),
        vm_flags=["+hmqd off_heap"],
        source_terms=["sig_qs", "message_queue"],
    )
    symptoms = ("gc", "single-block-carriers", "fragmentation", "heap-spike")
    yield Lead(finding, ("latency", "time", "memory"), 1 - 500 / peak.added, symptoms)


def scheduler_stalls(contrast: Contrast) -> Iterator[Lead]:
    # The VM times these by the wall clock, so a busy machine makes them too.
    wait = contrast.get("beam-deep.cpu_wait.seconds")
    preempted = max(0.0, wait.added) if wait else 0.0
    for event, (what, remedy) in _STALLS.items():
        total = contrast.grown(f"beam-deep.{event}.seconds", factor=3, by=_LEAST_SECONDS)
        longest = contrast.grown(
            f"beam-deep.{event}.longest", factor=2, by=_LONGEST_HARMLESS_SECONDS
        )
        if not (total and longest) or total.added - preempted < _LEAST_SECONDS / 2:
            continue
        places = [row[0] for row in rows(contrast.bad, "beam-deep.stalls") if row[1] == event]
        finding = Finding(
            id="scheduler-stalls",
            summary=(
                f"{what}{f', mostly in {places[0]}' if places else ''}: "
                f"the longest stall rose {from_to(longest)}."
            ),
            numbers=[
                *line(f"{event} events", contrast.get(f"beam-deep.{event}.count")),
                *line("time in them", total),
                *line("longest run queue", contrast.get("beam-deep.run_queue.peak")),
                *line("time that threads waited for a CPU", wait),
            ],
            counters=[total.name, longest.name],
            remedy=remedy,
        )
        # A long collection on a normal scheduler is a long schedule too, and says more.
        weight = 0.45 if event == "long_gc" else 0.3
        yield Lead(finding, ("latency", "time"), weight * total.added / total.bad)
