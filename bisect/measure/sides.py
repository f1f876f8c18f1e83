"""What an experiment measures: a runtime, and how it is started."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...builds.runtime import Request, Runtime
from ...host.errors import Failure
from ..store.result import End

Role = Literal["good", "bad", "candidate", "revert", "remedy", "side"]


@dataclass(frozen=True)
class Side:
    """Equal ids mean the same runtime started the same way, also across a resume."""

    id: str
    label: str = field(compare=False)
    origin: Request | Runtime = field(compare=False)  # To be built, or there already.
    prebuilt: bool = field(default=False, compare=False)
    role: Role = field(default="side", compare=False)
    position: int | None = field(default=None, compare=False)
    vm_flags: tuple[str, ...] = field(default=(), compare=False)
    env: Mapping[str, str] = field(default_factory=dict, compare=False)
    parameters: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def revision(self) -> str | None:
        return self.origin.revision if isinstance(self.origin, Request) else None


def side_at(end: End, role: Role, position: int | None, *, prebuilt: bool) -> Side:
    """A revision of the history, started in the usual way."""
    return Side(end.revision, end.label, Request(end.revision), prebuilt, role, position)


def naming(side: Side, failure: Failure, more: str = "") -> Failure:
    """The same failure, with a message that says on which side it came."""
    where = "" if side.label in failure.message else f"on {side.label}: "
    return type(failure)(where + failure.message + more, failure.hint, failure.output)
