"""What this machine is."""

import hashlib
import os
import platform
from pathlib import Path

import psutil

from .errors import UsageError

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_GIB = 1 << 30


def architecture() -> str:
    """By the name that container engines use."""
    if platform.system() != "Linux" or platform.machine() not in _ARCHITECTURES:
        raise UsageError(
            f"{platform.system()} on {platform.machine()} is not supported",
            hint="use Linux on x86-64 or arm64",
        )
    return _ARCHITECTURES[platform.machine()]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def default_jobs() -> int:
    """Builds at once. N builds narrow a range only log2(N + 1) times as far as one does, so
    cores serve better inside a build for as long as it can keep them busy."""
    return max(1, min(cores() // 8, psutil.virtual_memory().total // (4 * _GIB), 7))


def describe_machine() -> dict[str, str]:
    return {
        "processor": _processor(),
        "architecture": platform.machine(),
        "cores": str(cores()),
        # Not format_size: this text is in the fingerprint, which small changes must not move.
        "memory": f"{psutil.virtual_memory().total / _GIB:.0f} GiB",
        "kernel": platform.release(),
        "C library": " ".join(platform.libc_ver()),
    }


def machine_fingerprint() -> str:
    """Samples compare only while this is unchanged."""
    return hashlib.sha256(repr((platform.node(), describe_machine())).encode()).hexdigest()[:16]


def _processor() -> str:
    for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
        name, _, value = line.partition(":")
        if name.strip() in ("model name", "CPU part"):
            return value.strip()
    return platform.machine()
