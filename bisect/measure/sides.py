"""What an experiment measures: a runtime, and how it is started."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...builds.runtime import Request, Runtime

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


def dealt(sides: Sequence[Side], most: int) -> list[list[Side]]:
    """As few groups as hold `most` each, with the repeats of a side spread over them."""
    groups = math.ceil(len(sides) / most)
    ordered = sorted(sides, key=sides.index)
    return [ordered[first::groups] for first in range(groups)]
