"""Make sure that the first culprit is one whose loss BAD still has, and test each culprit.

A search for one step may find a loss that was mended later, while BAD's came from another commit.
"""

from collections.abc import Sequence
from typing import Any

from ...measure.context import Lab
from ...measure.diagnosis import diagnose
from ...search import terms
from ...store.result import Culprit, Diagnosis, Finding, RevertTest
from ..metric_changes import as_ratio, as_trouble
from .remedies import first_to_try
from .revert import revert_test
from .search_loop import Pursuit

_CANDIDATES_DESCRIBED = 200


class Suspects:
    """The search's culprits, and what has been learnt of each since."""

    def __init__(self, lab: Lab, pursuit: Pursuit) -> None:
        self._lab, self._pursuit = lab, pursuit
        self.outcome = pursuit.run()
        self.diagnoses: list[Diagnosis] = []
        """Of the ends, and of the first culprit against its parent, where nothing else differs."""
        self.is_checked = False
        self._learnt: dict[str, dict[str, Any]] = {}

    @property
    def culprits(self) -> list[Culprit]:
        found = [
            _as_culprit(culprit).model_copy(update=self._learnt.get(culprit.first_bad, {}))
            for culprit in self.outcome.culprits
        ]
        return sorted(found, key=lambda culprit: culprit.mended)

    @property
    def findings(self) -> list[Finding]:
        """The culprit's own come first; the ends add the kinds that it does not show."""
        return _findings(self.diagnoses)

    def diagnose(self) -> None:
        lab, pursuit, outcome = self._lab, self._pursuit, self.outcome
        if not lab.instruments.working:
            return
        # The probes watch single runs, which seldom are those in which a sporadic loss lies.
        in_depth = outcome.regression and not outcome.target.is_sporadic
        if in_depth:
            lab.progress.phase("diagnosing")
        self.diagnoses = [diagnose(lab, *pursuit.ends, in_depth=in_depth)]
        for culprit in self.culprits[:1] if in_depth else ():
            before, after = map(pursuit.built_side, (culprit.last_good, culprit.first_bad))
            if before and after and (before, after) != pursuit.ends and not culprit.mended:
                self.diagnoses.append(diagnose(lab, before, after))

    def check_first(self) -> bool:
        """Whether the first culprit is settled. If not, another has taken its place."""
        first, bad = self.culprits[0], self._pursuit.ends[1]
        is_last = self._pursuit.built_side(first.first_bad) == bad
        if first.mended or first.gradual or not first.confirmed or is_last:
            self.is_checked = first.confirmed
            return True
        undoing = self._lab.history.undoing(first.first_bad, bad.revision or "")
        # A revert on BAD would also undo a commit that brought the very same change back.
        if undoing.reverts and not self._stays_first(first, undoing.reverts, (), everywhere=False):
            return False
        revert = self.test_revert(first)
        refuted = revert is not None and revert.wins_back is False
        if revert and revert.wins_back:
            self._learn(first, standing="revert")
        elif not refuted and _share_a_finding(self.diagnoses):
            self._learn(first, standing="finding")
        else:
            self._learn(first, mended=refuted)
            if not self._stays_first(first, undoing.reverts, undoing.reworks, everywhere=True):
                return False
            if not self.outcome.finished:
                return True
            self._learn(first, standing=None if refuted else "later-revisions")
        self.is_checked = True
        return True

    def test_revert(self, culprit: Culprit) -> RevertTest | None:
        lab, outcome, ends = self._lab, self.outcome, self._pursuit.ends
        is_wanted = lab.plan.revert_test and not (lab.plan.prebuilt or culprit.mended)
        if culprit.revert or not is_wanted or len(culprit.candidates) > 1:
            return culprit.revert
        is_first = culprit.first_bad == self.culprits[0].first_bad
        treated = first_to_try(ends[1], self.findings) if lab.plan.remedies and is_first else []
        company = [(side, as_ratio(outcome.overall)) for side in treated]
        revert = revert_test(lab, ends, culprit, outcome.target, outcome.noise, company)
        self._learn(culprit, revert=revert)
        return revert

    def describe(self, culprit: Culprit) -> None:
        lab, bad = self._lab, self._pursuit.ends[1].revision or ""
        for name in (culprit.last_good, culprit.first_bad):
            if (built := self._pursuit.built_side(name)) and built.revision != name:
                lab.note(f"{name[:10]} was measured as {built.label}, which has the same runtime.")
        if len(culprit.candidates) == 1:
            self._learn(culprit, details=lab.history.details(culprit.first_bad, bad))
            return
        listed = culprit.candidates[:_CANDIDATES_DESCRIBED]
        commits = lab.history.commits(listed)
        self._learn(culprit, candidate_commits=[commits[c] for c in listed if c in commits])

    def _stays_first(
        self, first: Culprit, reverts: Sequence[str], likely: Sequence[str], *, everywhere: bool
    ) -> bool:
        self._pursuit.doubt(first.first_bad, reverts, likely, everywhere=everywhere)
        self.outcome = self._pursuit.run()
        return [culprit.first_bad for culprit in self.culprits[:1]] == [first.first_bad]

    def _learn(self, culprit: Culprit, **facts: Any) -> None:
        known = self._learnt.setdefault(culprit.first_bad, {})
        known |= {name: fact for name, fact in facts.items() if fact}


def _as_culprit(culprit: terms.FoundCulprit) -> Culprit:
    return Culprit(
        first_bad=culprit.first_bad,
        last_good=culprit.last_good,
        candidates=list(culprit.candidates),
        probability=culprit.probability,
        confirmed=culprit.confirmed,
        mended=culprit.mended,
        gradual=culprit.gradual,
        trouble=as_trouble(culprit.trouble),
        confirmation=as_ratio(culprit.confirmation) if culprit.confirmation else None,
        **as_ratio(culprit.effect).model_dump(),
    )


def _share_a_finding(diagnoses: Sequence[Diagnosis]) -> bool:
    """The leading one, and about the same counter, since any slow runtime has some finding."""
    leading = [
        (one.findings[0].id, one.findings[0].counters[:1]) for one in diagnoses if one.findings
    ]
    return len(leading) == 2 and leading[0] == leading[1] and bool(leading[0][1])


def _findings(diagnoses: Sequence[Diagnosis]) -> list[Finding]:
    findings: list[Finding] = []
    for diagnosis in reversed(diagnoses):
        known = {finding.id for finding in findings}
        findings += [finding for finding in diagnosis.findings if finding.id not in known]
    return findings
