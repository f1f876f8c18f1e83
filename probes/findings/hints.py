"""What the difference between two ends suggests: where to look, and what to trace."""

from collections import Counter
from collections.abc import Sequence

from .changes import ProbedRun
from .contrast import Contrast
from .frames import source_name
from .rules import ranked_leads
from .shares import grown_syscalls

MOST_TERMS = 8
_CALLERS = 2


def source_terms(good: Sequence[ProbedRun], bad: Sequence[ProbedRun]) -> list[str]:
    """Names that the culprit's diff is likely to touch, the most telling first."""
    contrast = Contrast(good, bad)
    terms = [
        *(term for lead in ranked_leads(contrast) for term in lead.finding.source_terms),
        *_callers(contrast),
        *_allocators(contrast),
    ]
    return list(dict.fromkeys(terms))[:MOST_TERMS]


def grown_syscall(good: Sequence[ProbedRun], bad: Sequence[ProbedRun]) -> str | None:
    """The syscall whose stacks are most worth recording."""
    return next(iter(grown_syscalls(Contrast(good, bad))), None)


def _callers(contrast: Contrast) -> list[str]:
    """The innermost functions on the commonest way to a syscall that grew."""
    titles = {f"{syscall} calls" for syscall in grown_syscalls(contrast)}
    ways: Counter[str] = Counter()
    for run in contrast.bad:
        if (stacks := run.readings.stacks.get("perf.syscall")) and stacks.title in titles:
            ways.update(stacks.folded)
    # The outermost frame is the kind of thread.
    frames = [frame for way, _ in ways.most_common(1) for frame in way.split(";")[:0:-1]]
    names = [name for frame in frames if (name := source_name(frame))]
    return [name for name in names if name not in contrast.syscalls][:_CALLERS]


def _allocators(contrast: Contrast) -> list[str]:
    """Allocators that work much harder than they did, though no rule has a name for it."""
    terms = []
    for counter, names in (("pool_fetches", ["cpool"]), ("carriers_created", [])):
        for allocator, change in contrast.between("beam", counter).items():
            if change.grew_by(4) and change.added >= 100:
                terms += [*names, allocator]
    return terms
