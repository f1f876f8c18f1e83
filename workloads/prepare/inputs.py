"""What a workload reads besides its own files: standard input, and mounted folders."""

from pathlib import Path

from ...host.engine import Mount
from ...host.errors import UsageError
from ...host.sizes import format_size
from ..define.definition import Definition
from .snapshot import MOST_BYTES


def copy_stdin(path: Path | None, folder: Path) -> Path | None:
    if path is None:
        return None
    try:
        with path.expanduser().open("rb") as given, (folder / "input").open("wb") as copy:
            while piece := given.read(1 << 20):  # It may be a pipe, which has no size.
                copy.write(piece)
                if copy.tell() > MOST_BYTES:
                    raise UsageError(f"--stdin {path} is larger than {format_size(MOST_BYTES)}")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"cannot read --stdin {path}: {error.strerror}") from error
    return folder / "input"


def resolve_mounts(definition: Definition, origin: Path) -> tuple[Mount, ...]:
    mounts = []
    for mount in definition.container.mounts:
        source = (origin / Path(mount.source).expanduser()).resolve()
        if not source.exists():
            raise UsageError(f"container.mounts of {definition.name}: {source} does not exist")
        mounts.append(Mount(source, Path(mount.target) if mount.target else None, mount.writable))
    return tuple(mounts)
