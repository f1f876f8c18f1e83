"""Whether the patch of a side changed its runtime at all."""

import filecmp
from pathlib import Path

from ...builds.runtime import Builder, Request, Runtime
from ...builds.sources.git_builder import GitBuilder


def why_idle(builder: Builder, request: Request, patched: Runtime) -> str:
    """Empty if it did, or if that cannot be told without another build."""
    plain = Request(request.revision)
    if isinstance(builder, GitBuilder) and builder.key(plain) == builder.key(request):
        return "it touches no file that this runtime is built from"
    if builder.is_cached(plain) and _same_code(builder.build(plain).prefix, patched.prefix):
        return "the code that was built is the same, byte for byte"
    return ""


def _same_code(one: Path, other: Path) -> bool:
    names = _code(one)
    if not names or names != _code(other):
        return False
    return all(filecmp.cmp(one / name, other / name, shallow=False) for name in names)


def _code(prefix: Path) -> set[Path]:
    """Start-up scripts hold the prefix, and so always differ."""
    files = {path.relative_to(prefix) for path in prefix.rglob("*") if path.is_file()}
    compiled = {
        path for path in files if path.suffix in (".beam", ".so") or path.name.startswith("beam.")
    }
    return compiled or files
