"""Turn good-against-bad readings into findings, and into hints for the search."""

from .changes import CounterMove, ProbedRun, compare_counters
from .hints import grown_syscall, source_terms
from .rules import explain

__all__ = [
    "CounterMove",
    "ProbedRun",
    "compare_counters",
    "explain",
    "grown_syscall",
    "source_terms",
]
