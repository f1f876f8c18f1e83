"""Prebuilt releases as a history: one line, in the order of their versions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...builds.sources.conda import CondaBuilder
from ...builds.sources.installed import origin
from ..store.result import Commit, End
from .git import Parents, check_order
from .refs import check_name
from .undoing import Undoing


@dataclass(frozen=True)
class ReleaseHistory:
    builder: CondaBuilder
    noun = "release"

    def resolve(self, name: str) -> End:
        check_name(name)
        version = self.builder.resolve(origin(name) or name)
        return End(name=name, revision=version, label=version)

    def ends(self, good: str, bad: str) -> tuple[End, End]:
        first, last = self.resolve(good), self.resolve(bad)
        check_order(self, first, last)
        return first, last

    def between(self, good: End, bad: End) -> Parents:
        return {later: [earlier] for earlier, later in pairwise(self._line(good, bad))}

    def stops(self, good: End, bad: End, every: int | None = None) -> list[End]:
        inner = self._line(good, bad)[:-1][:: every or 1][1:]
        return [good, *(End(name=name, revision=name, label=name) for name in inner), bad]

    def exists(self, revision: str) -> bool:
        return revision in self.builder.versions()

    def version(self, revision: str) -> str:
        return revision

    def is_ancestor(self, earlier: str, later: str) -> bool:
        versions = self.builder.versions()
        return versions.index(earlier) <= versions.index(later)

    def identities(self, revisions: Sequence[str]) -> dict[str, str]:
        return self.builder.identities(revisions)

    def commits(self, revisions: Iterable[str]) -> dict[str, Commit]:
        return {}

    def details(self, revision: str, bad: str) -> None:
        return None

    def undoing(self, revision: str, bad: str, since: str | None = None) -> Undoing:
        return Undoing()

    def _line(self, good: End, bad: End) -> list[str]:
        versions = self.builder.versions()
        return versions[versions.index(good.revision) : versions.index(bad.revision) + 1]
