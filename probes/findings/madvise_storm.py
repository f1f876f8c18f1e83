"""The allocators hand free pages back to the kernel, and fault them in again, all the time."""

from collections.abc import Iterator

from ..readings import Finding
from .contrast import Contrast, Lead
from .numbers import from_to, line, per_work

_FEWEST_CALLS = 500
_FACTOR = 5


def madvise_storm(contrast: Contrast) -> Iterator[Lead]:
    calls = contrast.syscalls.get("madvise")
    if calls is None or calls.added < _FEWEST_CALLS or not calls.grew_by(_FACTOR):
        return
    stem = calls.name.removesuffix(".calls")
    by_advice = contrast.between(stem, "calls")
    advice = max(by_advice, key=lambda a: by_advice[a].added, default=None)
    constant = advice and f"MADV_{advice.removeprefix('MADV_')}"
    finding = Finding(
        id="madvise-storm",
        summary=(
            "The VM keeps handing free memory back to the kernel and touching it again: "
            f"madvise calls{f' with {constant}' if constant else ''} "
            f"rose {from_to(by_advice[advice] if advice else calls)} a run."
        ),
        numbers=[
            *line("madvise calls a run", calls),
            *per_work("madvise calls", calls, contrast.work_unit),
            *line("memory advised", contrast.get(f"{stem}.bytes")),
            *line("time in madvise", contrast.get(f"{stem}.seconds")),
            *line("page faults a run", contrast.get("sar.faults")),
            *line("system CPU", contrast.get("sar.cpu.system")),
        ],
        counters=[
            calls.name,
            *([by_advice[advice].name] if advice else []),
            *(c.name for end in ("bytes", "seconds") if (c := contrast.get(f"{stem}.{end}"))),
        ],
        remedy=(
            "Turn carrier migration off with +Muacul 0: only free blocks in pooled carriers are "
            "handed back. The VM may then hold more memory."
        ),
        vm_flags=["+Muacul 0"],
        source_terms=["madvise", *([constant] if constant else [])],
    )
    # The time goes to page faults too, and those land in whichever state touches the memory.
    symptoms = ("madvise", "kernel", "state-moved")
    yield Lead(finding, ("time", "latency"), strength=1.0, symptoms=symptoms)
