"""A search in which cheap mixtures stand in for whole builds. It gives a prior, and no verdict.

Revisions that agree in the part that is mixed in are one candidate, and so are those whose mixtures
turn out to hold the same code. The rest is an ordinary `Search`, made anew after each step.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from .graph import Graph
from .search import Search
from .terms import BuildAction, MeasureAction, Options, Purpose, SearchRun, Status

Outcome = Literal["points", "no-loss", "does-not-work", "unsettled"]

SURE_ENOUGH = 0.98
"""A wrong turn costs a build or two, which is less than making sure would."""
_FAINT = 0.002
_MOST_FAVOURITES = 16  # Four builds tell so many apart.


def favourites(weights: Mapping[str, float]) -> dict[str, float]:
    """The few revisions that stand out, and together are more likely than not. Else none."""
    most = max(weights.values(), default=0.0)
    likely = {name: weight for name, weight in weights.items() if weight >= most / 5}
    are_few = len(likely) <= _MOST_FAVOURITES
    return likely if are_few and sum(likely.values()) >= sum(weights.values()) / 2 else {}


@dataclass(frozen=True)
class StandIn:
    """What is run in place of a revision's whole build."""

    code: str
    """Equal for those that would run alike."""
    base: str
    """What it is mixed into. A step from one base to another says nothing of the part."""
    run: Callable[[], float | None]
    """Gives the metric, or None if it does not work."""


@dataclass(frozen=True)
class Part:
    """Some of each revision, in a history of its own."""

    parents: Mapping[str, Sequence[str]]
    good: str
    bad: str
    versions: Mapping[str, str]
    """For each revision, a name for the part as the revision has it."""
    stand_ins: Callable[[str], Iterator[StandIn]]
    """For a revision. The next is only made if the one before does not work."""


@dataclass(frozen=True)
class Scouted:
    outcome: Outcome
    weights: Mapping[str, float] = field(default_factory=dict)
    """Of the revisions that it points at."""
    stand_ins: int = 0
    dropped: int = 0
    """Those of them that could not be made or run."""
    runs: int = 0


class Scout:
    """`ratio` is BAD over GOOD, and it took `runs_of_each` to show that."""

    def __init__(
        self,
        part: Part,
        options: Options,
        ratio: float,
        runs_of_each: int,
        prior: Mapping[str, float],
        clock: Callable[[], float],
    ) -> None:
        self._part, self._prior, self._clock = part, prior, clock
        # A part with a third of the loss is worth following, and one with two thirds is expected.
        least, self._expected = (abs(ratio ** (thirds / 3) - 1) for thirds in (1, 2))
        self._options = replace(options, min_change=least, confidence=SURE_ENOUGH, jobs=1)
        self._most_runs_in_doubt = 2 * (runs_of_each + 3)
        self._runs_in_doubt = 0  # Since the ends were last seen to differ.
        self._left: dict[str, Iterator[StandIn]] = {}  # By version, as the next two.
        self._made: dict[str, StandIn | None] = {}
        self._asked: dict[str, tuple[str, float]] = {}  # For which revision, and what that took.
        self._broken: set[str] = set()
        self._blocks: list[tuple[Purpose, list[tuple[str, SearchRun]]]] = []

    def next_step(
        self, seconds_left: float, show: Callable[[Status], None] = lambda _: None
    ) -> Callable[[], None] | None:
        search = self._replay()[1]
        action = search.next_action(seconds_left)
        if search.criterion:  # One disturbed run can reopen the question in mid-search.
            self._runs_in_doubt = 0
        show(search.status())
        if isinstance(action, BuildAction):
            return partial(self._make, *action.revisions)
        if isinstance(action, MeasureAction) and not self._has_enough(search, action):
            return partial(self._run, action)
        return None

    def _has_enough(self, search: Search, action: MeasureAction) -> bool:
        if search.criterion is None:
            return self._lacks_loss(search) or self._runs_in_doubt >= self._most_runs_in_doubt
        if action.purpose != "confirmation" or not (likely := search.likely()):
            return False
        return max(likely.weights.values()) >= SURE_ENOUGH

    def _lacks_loss(self, search: Search) -> bool:
        left_open = search.outcome().largest_unexcluded_loss
        return left_open is not None and left_open < self._expected

    def _make(self, revision: str) -> None:
        version, began = self._part.versions[revision], self._clock()
        left = self._left.setdefault(version, self._part.stand_ins(revision))
        self._made[version] = next((one for one in left if one.code not in self._broken), None)
        self._asked[version] = revision, self._clock() - began

    def _run(self, action: MeasureAction) -> None:
        block: list[tuple[str, SearchRun]] = []
        self._blocks.append((action.purpose, block))
        for revision in action.revisions:
            stand_in, began = self._stand_in(revision), self._clock()
            assert stand_in
            value = stand_in.run()
            self._runs_in_doubt += 1
            block.append((stand_in.code, SearchRun(revision, value, self._clock() - began)))
            if value is None:
                self._broken.add(stand_in.code)
                made = self._made.items()
                self._made = {v: one for v, one in made if not one or one.code != stand_in.code}
                return

    def _replay(self) -> tuple[Graph, Search]:
        part = self._part
        codes = {version: one.code for version, one in self._made.items() if one}
        runtimes = {name: codes.get(version, version) for name, version in part.versions.items()}
        graph = Graph(part.parents, part.good, part.bad, runtimes)
        search = Search(graph, self._options)
        search.hint(self._prior)
        for version, stand_in in self._made.items():
            revision, seconds = self._asked[version]
            if stand_in:
                search.built(revision, seconds)
            else:
                search.unusable(revision)
        for purpose, block in self._blocks:
            search.observe([run for code, run in block if code not in self._broken], purpose)
        return graph, search

    def outcome(self) -> Scouted:
        graph, search = self._replay()
        dropped = sum(one is None for one in self._made.values())
        spent = Scouted("unsettled", {}, len(self._asked), dropped, self._runs)
        ends = [self._part.versions[end] for end in (self._part.good, self._part.bad)]
        if any(end in self._made and self._made[end] is None for end in ends):
            return replace(spent, outcome="does-not-work")
        if graph.good == graph.bad or self._lacks_loss(search):
            return replace(spent, outcome="no-loss")
        if not (likely := search.likely()):
            return spent
        if len({one.base for one in map(self._stand_in, likely.between) if one}) > 1:
            return spent
        weights = {name: weight for name, weight in likely.weights.items() if weight >= _FAINT}
        return replace(spent, outcome="points", weights=weights) if weights else spent

    def _stand_in(self, revision: str) -> StandIn | None:
        return self._made.get(self._part.versions[revision])

    @property
    def _runs(self) -> int:
        return sum(len(block) for _, block in self._blocks)
