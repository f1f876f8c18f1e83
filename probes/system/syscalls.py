"""The names of syscalls and of madvise's advice."""

from functools import cache

import system_calls

MEMORY_SYSCALLS = ("madvise", "mmap", "munmap", "mremap", "brk")
DISCARDING_ADVICE = ("MADV_DONTNEED", "MADV_FREE")

# From the kernel's mman-common.h: the same on x86-64 and arm64.
ADVICE = {
    number: f"MADV_{name}"
    for number, name in {
        0: "NORMAL", 1: "RANDOM", 2: "SEQUENTIAL", 3: "WILLNEED", 4: "DONTNEED", 8: "FREE",
        9: "REMOVE", 10: "DONTFORK", 11: "DOFORK", 12: "MERGEABLE", 13: "UNMERGEABLE",
        14: "HUGEPAGE", 15: "NOHUGEPAGE", 16: "DONTDUMP", 17: "DODUMP", 18: "WIPEONFORK",
        19: "KEEPONFORK", 20: "COLD", 21: "PAGEOUT", 22: "POPULATE_READ", 23: "POPULATE_WRITE",
        24: "DONTNEED_LOCKED", 25: "COLLAPSE",
    }.items()
}  # fmt: skip


@cache
def syscall_numbers() -> dict[str, int]:
    """Those of this machine's architecture."""
    table = system_calls.syscalls()
    numbers = {}
    for name in table.names():
        try:
            numbers[name] = table.get(name)
        except system_calls.NotSupportedSystemCall:
            continue
    return numbers


def watched_unit(tracer: str, name: str) -> str | None:
    """The unit of a counter such as `futex.calls`, if the tracer would have reported any."""
    subject, _, unit = name.rpartition(".")
    if tracer == "bpftrace" and unit == "calls" and subject.startswith("madvise."):
        return unit if subject.removeprefix("madvise.") in ADVICE.values() else None
    if subject not in syscall_numbers():
        return None
    if unit == "seconds" and tracer == "strace":
        return "s"
    return unit if unit == "calls" else None
