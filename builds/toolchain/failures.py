"""Tell a revision that does not build from a machine that could not build it."""

import os
import re
import shutil
from pathlib import Path

from ...host.errors import EnvironmentFault, Failure
from ...host.escapes import without_escapes
from ...host.process import last_lines
from ..runtime import Unbuildable

_LOW_DISK = 64 << 20
_FAULTS = {
    "the disk is full": r"No space left on device|Disk quota exceeded|\benospc\b",
    "it was killed, probably for memory": (
        r"Killed signal terminated|\bKilled$|\] (Killed|Error 137)|[Cc]annot allocate"
        r"|[Oo]ut of memory|memory exhausted"
    ),
    "the machine is at a limit": r"Too many open files|fork: .*(retry|unavailable)|Cannot fork",
    "the disk failed": r"Input/output error|Read-only file system",
    "a tool is missing": r"^otp-bisect: missing tool: .*",
    "configure was disturbed": r"^otp-bisect: the compiler could not run a test",
}
_TELLING = re.compile(
    r"\berror\b[: ]|undefined reference|: \*\*\* |^\S+\.[ehxy]rl:\d+(:\d+)?: (?!Warning)|\bERROR\b"
    r"|: Permission denied$"
)
_KILLED = (-9, 137, -15, 143)


def build_failure(what: str, status: int, log: Path) -> Failure:
    text = without_escapes(log.read_text(encoding="utf-8", errors="replace"))
    hint = f"the whole log is {log}"
    for cause, pattern in _FAULTS.items():
        if found := re.search(pattern, text[-100_000:], re.MULTILINE):
            return EnvironmentFault(f"could not build {what}: {cause}", hint, found[0])
    if shutil.disk_usage(log.parent).free < _LOW_DISK:
        return EnvironmentFault(f"could not build {what}: the disk is full", hint)
    if os.statvfs(log.parent).f_flag & os.ST_NOEXEC:
        return EnvironmentFault(
            f"could not build {what}: the cache's file system is mounted noexec",
            "set OTP_BISECT_CACHE to a folder where programs may run",
        )
    if status in _KILLED:
        return EnvironmentFault(f"could not build {what}: it was killed, probably for memory", hint)
    return Unbuildable(f"{what} does not build", hint, telling_lines(text))


def telling_lines(log: str) -> str:
    """The first errors of the last attempt; the rest of a log mostly follows from them."""
    attempt = log.rpartition("otp-bisect: starting ")[2]
    lines = [line[:300] for line in attempt.splitlines() if _TELLING.search(line)]
    return "\n".join(list(dict.fromkeys(lines))[:8]) or last_lines(attempt, 8)
