"""From `perf script` to folded stacks whose frames have the same names in every runtime."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

SCRIPT_FIELDS = "comm,pid,period,ip,sym,dso"
RARE = "[rare]"
_SIZE_LIMIT = 120_000  # Characters. Stacks go into the journal, result.json and the report.

_SAMPLE = re.compile(r"\s*(.*?) +(-?\d+) +(\d+) *$")
_FRAME = re.compile(r"\t *([0-9a-f]+) (.*?) \((/.*|\[.*\]|[^()]*)\)$")
_COMPILER_SUFFIX = re.compile(r"(\.(isra|constprop|part|cold|lto_priv|llvm|localalias)(\.\d+)?)+$")
_KERNEL_ADDRESSES = 0xFF00 << 48
_END_OF_STACK = 2**64 - 1

# OTP has renamed its threads, and Linux cuts their names to 15 characters.
_THREADS = {
    r"\d+_scheduler|erts_sched_\d+": "scheduler",
    r"\d+_dirty_cpu.*|erts_dcpus_\d+": "dirty_cpu_scheduler",
    r"\d+_dirty_io.*|erts_dios_\d+": "dirty_io_scheduler",
    r"\d+_poller|erts_poll_\d+": "poller",
    r"(\d+_)?aux|erts_aux_\d+": "aux",
    r"(erts_)?async_\d+": "async",
}


class JitMap:
    """The names of compiled Erlang functions, from the map that `+JPperf map` has the VM write."""

    def __init__(self, text: str = "") -> None:
        lines = re.findall(r"^(?:0x)?([0-9a-f]+) ([0-9a-f]+) \$?(.+)$", text, re.MULTILINE)
        self._ranges: list[tuple[int, int, str]] = sorted(
            (int(start, 16), int(size, 16), name) for start, size, name in lines
        )

    def name(self, address: int) -> str | None:
        index = bisect_right(self._ranges, address, key=lambda entry: entry[0]) - 1
        if index < 0 or address >= self._ranges[index][0] + self._ranges[index][1]:
            return None
        return self._ranges[index][2].removesuffix("-CodeInfoPrologue")


def fold(script: str, pid: int, jit: JitMap, *, by_period: bool = False) -> dict[str, int]:
    """One process's stacks. With `by_period`, a sample counts for all the events it stands for."""
    folded: Counter[str] = Counter()
    for thread, sampled_pid, period, lines in _samples(script):
        if sampled_pid != pid:
            continue
        frames = [_thread_kind(thread)]
        for line in reversed(lines):
            name = _frame_name(line, jit)
            if name and not (name == frames[-1] and name.startswith("[")):
                frames.append(name)
        folded[";".join(frame.replace(";", ",") for frame in frames)] += period if by_period else 1
    return bounded(folded)


def bounded(folded: dict[str, int], limit: int = _SIZE_LIMIT) -> dict[str, int]:
    """Rare stacks lose their middle, and the rarest their end too. The total stays."""
    kept: Counter[str] = Counter()
    size = 0
    for stack, count in sorted(folded.items(), key=lambda item: (-item[1], item[0])):
        thread, leaf = stack.partition(";")[0], stack.rpartition(";")[2]
        if size + len(stack) > limit * 0.75:
            stack = f"{thread};{RARE};{leaf}"
        if stack not in kept and size + len(stack) > limit:
            stack = RARE
        size += 0 if stack in kept else len(stack)
        kept[stack] += count
    return dict(kept)


def _samples(script: str) -> Iterator[tuple[str, int, int, list[str]]]:
    samples: list[tuple[re.Match[str], list[str]]] = []
    for line in script.split("\n"):
        if line.startswith("\t"):
            if samples:
                samples[-1][1].append(line)
        elif heading := _SAMPLE.match(line):
            samples.append((heading, []))
    return ((head[1], int(head[2]), int(head[3]), lines) for head, lines in samples)


def _thread_kind(thread: str) -> str:
    for pattern, kind in _THREADS.items():
        if re.fullmatch(pattern, thread):
            return kind
    return re.sub(r"^\d+_|_\d+$", "", thread) or "thread"


def _frame_name(line: str, jit: JitMap) -> str | None:
    if not (frame := _FRAME.match(line)):
        return None
    address, symbol, file = int(frame[1], 16), frame[2], PurePath(frame[3]).name
    known = symbol not in ("", "[unknown]")
    symbol = _COMPILER_SUFFIX.sub("", symbol.partition("@")[0])
    if address == _END_OF_STACK:
        return None
    if address >= _KERNEL_ADDRESSES:
        return f"{symbol if known else '[kernel]'}_[k]"
    if file == "[unknown]" or re.fullmatch(r"perf-\d+\.map|anon", file):
        # Anything else there is what an unwinder made of a register that held no frame pointer.
        return jit.name(address)
    # Libraries differ in version between runtimes: libc.so.6, libc-2.31.so.
    library = re.sub(r"(-[\d.]+)?\.so[\d.]*$", "", file.strip("[]"))
    return symbol if known else f"[{library}]"
