"""Hints for the search, from what the probes see differ between the ends."""

from dataclasses import dataclass

from ....host.git import Git
from ....probes.findings import source_terms
from ...history import steering
from ...measure.diagnosis import Diagnoser
from ...measure.notes import Notes
from ...measure.sides import Side
from ...store.journal import Journal
from .commit_range import CommitRange


@dataclass(frozen=True)
class EvidenceHints:
    git: Git
    commits: CommitRange
    diagnoser: Diagnoser
    journal: Journal
    notes: Notes

    @property
    def known(self) -> steering.Weights | None:
        """Those that were found earlier, which a resumed search has to follow."""
        return self.journal.facts.get(self._name)

    def find(self, good: Side, bad: Side) -> steering.Weights:
        parents, identities = self.commits.parents, self.commits.identities
        seen = self.diagnoser.examine(good, bad)
        terms = source_terms(*seen) if all(seen) else []
        changing = [
            commit
            for commit, listed in parents.items()
            if len(listed) == 1 and identities[commit] != identities[listed[0]]
        ]
        ends = self.commits.good.revision, self.commits.bad.revision
        hints = steering.from_terms(self.git, terms, changing, *ends)
        self.journal.record_fact(self._name, hints)
        if hints:
            self.notes.add(
                f"The ends differ in {', '.join(terms[:4])}, so the commits that touch such names "
                f"are tried first ({len(hints):,} of {len(parents):,})."
            )
        return hints

    @property
    def _name(self) -> str:
        return f"hints {self.commits.good.revision}..{self.commits.bad.revision}"
