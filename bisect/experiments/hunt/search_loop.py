"""Do what the search asks for, and tell it what came of that."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from ....builds.runtime import Request, Unbuildable
from ....host.errors import MachineBusy
from ....probes.findings import source_terms
from ...history import steering
from ...measure.context import Lab
from ...measure.diagnosis import examine
from ...measure.sides import Role, Side, dealt
from ...search.graph import Graph
from ...search.search import Search
from ...search.terms import BuildAction, Done, MeasureAction, Purpose, SearchResult, Target
from ...store.journal import JournalRun
from ...store.result import End

_DOCUMENTED = "documented"  # The journal's list of revisions that skip the fast build, or "all".
_HINTS = "hints"
_RUNS_TO_KNOW_NOISE = 16


class Pursuit:
    """Making one reads the history and checks the user's hints; nothing is built before `run`."""

    search: Search

    def __init__(self, lab: Lab, good: End, bad: End, within: Sequence[str] = ()) -> None:
        self._lab = lab
        self._good, self._bad = good, bad
        self._within = within
        self.parents = lab.history.between(good, bad)
        self._positions = {name: n for n, name in enumerate([good.revision, *self.parents])}
        outside = [parent for parents in self.parents.values() for parent in parents]
        self.identities = lab.history.identities(list(dict.fromkeys([*self._positions, *outside])))
        self._user_hints = self._read_user_hints()
        self._steered = False
        self._told_reach = False
        self._phase, self._searching = "", "searching"
        self._doubts: dict[str, tuple[Sequence[str], Sequence[str], bool]] = {}
        self._retried: set[Side] = set()
        self._target: Target | None = None

    @property
    def ends_are_alike(self) -> bool:
        return self.identities[self._good.revision] == self.identities[self._bad.revision]

    @property
    def ends(self) -> tuple[Side, Side]:
        return self.side(self._good.revision), self.side(self._bad.revision)

    def side(self, revision: str) -> Side:
        """The one that is measured for this revision."""
        plain = self.plain_side(revision)
        documented = self._lab.journal.facts.get(_DOCUMENTED, [])
        if documented != "all" and revision not in documented:
            return plain
        earlier = self._lab.journal.attempts.get(plain.id)
        if earlier and earlier.build and earlier.build.method == "documented":
            return plain
        self._lab.add(replace(plain, role="candidate", label=f"{plain.label} (fast build)"))
        request = Request(revision, documented=True)
        return self._lab.add(replace(plain, id=f"{revision}+documented", origin=request))

    def plain_side(self, revision: str) -> Side:
        ends: dict[str, tuple[End, Role]] = {
            self._good.revision: (self._good, "good"),
            self._bad.revision: (self._bad, "bad"),
        }
        label = revision if self._lab.plan.prebuilt else revision[:10]
        other = End(name=revision, revision=revision, label=label)
        end, role = ends.get(revision, (other, "candidate"))
        return self._lab.at(end, role, self._positions.get(revision))

    def built_side(self, revision: str) -> Side | None:
        """The side whose runtime this revision shares."""
        built = self.search.built_as(revision)
        return self.side(built) if built else None

    def expected_builds(self) -> int:
        """Those of the ends, and of a search without hints."""
        runtimes = len({self.identities[revision] for revision in self.parents})
        return 2 + math.ceil(math.log2(runtimes))

    def doubt(
        self, culprit: str, reverts: Sequence[str], likely: Sequence[str], *, everywhere: bool
    ) -> None:
        """Make the next `run` look for a later revision that lacks this culprit's loss."""
        self._doubts[culprit] = reverts, likely, everywhere
        self.search.doubt(culprit, reverts, likely, everywhere=everywhere)
        self._searching = f"checking that the loss of {culprit[:10]} lasts"

    def run(self) -> SearchResult:
        lab = self._lab
        if not hasattr(self, "search"):
            self._start_search()
        while True:
            action = self.search.next_action(lab.seconds_left)
            status = self.search.status(lab.seconds_left)
            lab.progress.remaining(status.commits_left, status.seconds_left)
            if status.ends_differ or len(lab.journal.entries) >= _RUNS_TO_KNOW_NOISE:
                self._tell_reach(status.noise, status.smallest_change)
            self._follow(self.search.target)
            if isinstance(action, Done):
                outcome = action.outcome
                lab.turn_to(outcome.target.metric)
                if not (self._retry_failed_builds(outcome) or self._rebuild_unlike_pair(outcome)):
                    lab.is_unfinished |= not outcome.finished
                    return outcome
                continue
            with suppress(MachineBusy):  # The budget is then spent, and the search says so.
                self._do(action, ends_differ=status.ends_differ)
            if lab.bench.rebuilt:
                lab.bench.rebuilt.clear()
                self._start_search()

    def _do(self, action: BuildAction | MeasureAction, *, ends_differ: bool) -> None:
        match action:
            case BuildAction() if ends_differ and not self._steered:
                self._steer()
            case BuildAction(revisions):
                self._enter(self._searching)
                self._build(revisions)
            case MeasureAction(revisions, "confirmation"):
                self._enter("confirming on fresh runs")
                self._measure(revisions, "confirmation")
            case MeasureAction(revisions, purpose):
                self._enter(self._searching if ends_differ else "comparing the ends")
                self._measure(revisions, purpose)

    def _start_search(self) -> None:
        """From all that the journal holds about this range."""
        lab, plan = self._lab, self._lab.plan
        seed = lab.random.getrandbits(32)
        options = replace(lab.search_options(), jobs=lab.supply.jobs, seed=seed)
        self.search = Search(
            Graph(self.parents, self._good.revision, self._bad.revision, self.identities),
            options,
            cached=lambda revision: lab.supply.builder.is_cached(Request(revision)),
            within=[revision for revision in self._within if revision in self.parents] or None,
        )
        self._steered = False
        if self._user_hints:
            self.search.hint(self._user_hints)
        # A build that failed in an earlier start is tried again, since the cause may have passed.
        failed = {side.id for side in lab.bench.failures}
        attempts = lab.journal.attempts.values()
        tried = [a.revision for a in attempts if a.state != "unbuildable" or a.subject in failed]
        sides = [self.side(name) for name in dict.fromkeys(tried) if name in self.identities]
        known = {side.id for side in sides if side.id in lab.journal.attempts}
        for side in sides:
            if side.id in known:
                self._report(side)
        self._observe([e for e in lab.journal.entries.values() if e.run.subject in known])
        for culprit, (reverts, likely, everywhere) in self._doubts.items():
            self.search.doubt(culprit, reverts, likely, everywhere=everywhere)
        if (hints := lab.journal.facts.get(self._hints_name)) is not None and plan.steer:
            self._hint(hints)

    def _build(self, revisions: Sequence[str]) -> None:
        sides = [self.side(revision) for revision in revisions]
        self._lab.build(sides)
        for side in sides:
            self._report(side)

    def _measure(self, revisions: Sequence[str], purpose: Purpose) -> None:
        sides = [self.side(revision) for revision in revisions]
        at_once = self._lab.workload.at_once
        # Only runs that took turns with each other met the same machine.
        for block in dealt(sides, at_once) if at_once > 1 else [sides]:
            self._observe(self._lab.run_block(block, purpose))
        for side in dict.fromkeys(sides):
            if not self._lab.works(side):
                self._report(side)

    def _report(self, side: Side) -> None:
        attempt = self._lab.journal.attempts[side.id]
        if attempt.state == "measured" and attempt.build:
            self.search.built(side.revision or "", attempt.build.seconds, attempt.build.cached)
        else:
            self.search.unusable(side.revision or "")

    def _observe(self, entries: Sequence[JournalRun]) -> None:
        lab, judged = self._lab, (entry for entry in entries if entry.run.judged)
        for (_, purpose), block in groupby(judged, lambda e: (e.run.block, e.run.purpose)):
            if purpose == "search" or purpose == "confirmation":
                runs = [lab.observation(e, lab.sides[e.run.subject].revision or "") for e in block]
                self.search.observe(runs, purpose)

    def _follow(self, target: Target | None) -> None:
        """Say so when what is hunted is not what the user expects."""
        if target is None or target == self._target:
            return
        lab, self._target = self._lab, target
        lab.turn_to(target.metric)
        bad, main = self.ends[1].label, lab.metrics.main.name
        if target.trouble:
            ended = target.trouble.replace("_", " ")
            lab.progress.note(f"Clearly more runs {ended} on {bad}, so that is what is hunted.")
        elif target.metric:
            lab.progress.note(
                f"No loss shows in {main}, but {target.metric} is clearly worse on {bad}, "
                "so that is what is hunted."
            )

    def _retry_failed_builds(self, outcome: SearchResult) -> bool:
        """Whether suspects that did not build got their one more try, which they do now."""
        lab = self._lab
        suspects = {self.identities[name] for one in outcome.culprits for name in one.candidates}
        failed = [
            side
            for side, failure in lab.bench.failures.items()
            if isinstance(failure, Unbuildable) and side.role == "candidate"
            if self.identities.get(side.revision or "") in suspects and side not in self._retried
        ]
        if not (failed and outcome.finished):
            return False
        self._retried.update(failed)
        self._enter("trying again the suspects that did not build")
        for side in failed:
            del lab.bench.failures[side]
        self._build([side.revision or "" for side in failed])
        if not any(map(lab.works, failed)):
            lab.bench.check_builder()
        return True

    def _rebuild_unlike_pair(self, outcome: SearchResult) -> bool:
        """Whether the pair behind the answer was built in different ways, which is then mended.

        That is a culprit and its parent, or else the ends.
        The first time only the fast one of the two is built again. If the step then turns up at
        another such pair, it may be the way of building that makes it, so all start over.
        """
        lab = self._lab
        names = [(culprit.last_good, culprit.first_bad) for culprit in outcome.culprits]
        for before, after in names or [(self._good.revision, self._bad.revision)]:
            pair = [self.built_side(before), self.built_side(after)]
            builds = {side: lab.journal.attempts[side.id].build for side in pair if side}
            ways = {build.method: side for side, build in builds.items() if build}
            if ways.keys() == {"fast", "documented"}:
                fast, documented = ways["fast"], ways["documented"]
                again = _DOCUMENTED in lab.journal.facts
                lab.journal.record_fact(_DOCUMENTED, "all" if again else [fast.revision])
                lab.note(
                    f"{documented.label} needed OTP's documented build, so "
                    f"{'all are' if again else fast.label + ' is'} built that way too."
                )
                lab.require(self.ends)
                self._start_search()
                return True
        return False

    def _read_user_hints(self) -> steering.Weights:
        lab, plan = self._lab, self._lab.plan
        parts = [steering.from_suspects(lab.history, plan.suspects, self.parents)]
        if plan.paths:
            parts.append(steering.from_paths(lab.history, plan.paths, self._good, self._bad))
            if not parts[-1]:
                lab.progress.warn(
                    f"no commit in the range touches {' or '.join(plan.paths)}",
                    "--path takes paths from the top of OTP's tree, such as 'erts/emulator/*'",
                )
        return steering.combined(parts)

    @property
    def _hints_name(self) -> str:
        return f"{_HINTS} {self._good.revision}..{self._bad.revision}"

    def _steer(self) -> None:
        lab = self._lab
        self._steered = True
        is_sporadic = self._target is not None and self._target.is_sporadic
        if is_sporadic or not (lab.plan.steer and lab.supply.source and lab.instruments.working):
            return
        self._enter("looking for evidence at the ends")
        good, bad = self.ends
        examine(lab, good, bad)
        seen = lab.notebook.observed(good), lab.notebook.observed(bad)
        terms = source_terms(*seen) if all(seen) else []
        commits = [
            commit
            for commit, parents in self.parents.items()
            if len(parents) == 1 and self.identities[commit] != self.identities[parents[0]]
        ]
        ends = self._good.revision, self._bad.revision
        hints = steering.from_terms(lab.supply.source.git, terms, commits, *ends)
        lab.journal.record_fact(self._hints_name, hints)
        self._hint(hints)
        if hints:
            lab.note(
                f"The ends differ in {', '.join(terms[:4])}, so the commits that touch such names "
                f"are tried first ({len(hints):,} of {len(self.parents):,})."
            )

    def _hint(self, evidence: steering.Weights) -> None:
        self._steered = True
        if evidence:
            self.search.hint(steering.combined([self._user_hints, evidence]))

    def _tell_reach(self, noise: float | None, smallest: float | None) -> None:
        if self._told_reach or noise is None or smallest is None:
            return
        self._told_reach = True
        progress, wanted = self._lab.progress, self._lab.plan.min_change
        if smallest > wanted:
            progress.warn(
                f"runs vary by {noise:.1%}, so the smallest change that can be located within the "
                f"budget is about {smallest:.1%}",
                "to find smaller ones, lengthen the workload or raise --budget",
            )
        else:
            progress.note(
                f"Runs vary by {noise:.1%}; the budget is enough to locate the smallest change "
                f"that counts, {wanted:.1%}."
            )

    def _enter(self, phase: str) -> None:
        if phase != self._phase:
            self._phase = phase
            self._lab.progress.phase(phase)
