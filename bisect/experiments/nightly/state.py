"""What one night hands to the next. Fields may be added, never changed.

It holds commits and conclusions, and no samples: numbers from two nights are never compared.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import Field

from ....host import locks
from ....host.errors import UsageError
from ....host.folders import write_atomically
from ....host.model import Model
from ...store.decisions import Located
from ...store.result import Culprit, Finding, Night
from ...store.validation import validated

FORMAT = 1
STATE = "state.json"
NIGHTS_KEPT = 1000


class Known(Model):
    """A regression that has been hunted."""

    level: str
    """A commit that has it, against which a further one shows."""
    culprits: list[Culprit]
    findings: list[Finding] = Field(default_factory=list)


class Pending(Model):
    """A regression whose hunt is to be taken up again."""

    head: str
    """A commit that has it."""
    remaining: list[str]
    """Where the culprit is thought to be."""


class CellHunt(Model):
    """What the latest hunts for one cell of a suite found."""

    head: str = ""
    """For which `culprits` are the whole answer."""
    culprits: list[Located] = Field(default_factory=list)
    remaining: list[str] = Field(default_factory=list)
    """Where a hunt that was cut short thought the culprit to be."""


class RecordedNight(Night):
    metric: str


class State(Model):
    format: Literal[1] = 1
    ref: str
    baseline: str
    anchors: list[str] = Field(default_factory=list)
    """Ever older ancestors of the baseline, to stand in for it if a force-push removes it."""
    passed: str | None = None
    """The latest head that was no worse than what it was measured against."""
    experiment: str = ""
    """A digest of the workload, the metric and the build settings of the latest night."""
    known: Known | None = None
    pending: Pending | None = None
    worse_cells: dict[str, str] = Field(default_factory=dict)
    """With a suite: the cells that were worse at `pending.head`, each with its culprit if known."""
    gains: dict[str, str] = Field(default_factory=dict)
    """With a suite: the cells that beat the baseline, each with a head that showed it.

    They outlast a change of the workload, as the baseline does: both are only commits to measure.
    """
    hunts: dict[str, CellHunt] = Field(default_factory=dict)
    """By cell. The one that was hunted last comes last."""
    hunts_wait: bool = False
    """The last night had too little time for them."""
    nights: list[RecordedNight] = Field(default_factory=list)

    def cleared(self, **changes: object) -> "State":
        """With no regression outstanding."""
        kept = {"ref", "baseline", "anchors", "experiment", "nights"}
        return State(**{name: getattr(self, name) for name in kept}).model_copy(update=changes)


@contextmanager
def held_state(folder: Path) -> Iterator[State | None]:
    """None before the first night."""
    folder.mkdir(parents=True, exist_ok=True)
    if (held := locks.try_lock(folder / ".state.lock")) is None:
        raise UsageError(f"another otp-bisect is using {folder}", hint="choose another --state")
    with held:
        yield load_state(folder / STATE) if (folder / STATE).exists() else None


def save_state(state: State, folder: Path) -> None:
    kept = state.model_copy(update={"nights": state.nights[-NIGHTS_KEPT:]})
    write_atomically(folder / STATE, kept.model_dump_json(indent=1) + "\n")


def load_state(path: Path) -> State:
    afresh = "restore it, or remove it and name the last good commit with --baseline"
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is truncated or is not JSON: {error}", afresh) from error
    return validated(State, stored, path, FORMAT, afresh)
