"""Choose the baseline, and make last night's state fit tonight's history and workload."""

from dataclasses import dataclass

from ....builds.cache.keys import cache_key
from ....builds.sources.releases import version_of_release
from ....host.errors import UsageError
from ....host.git import Git
from ...history import refs
from ...history.git import GitHistory, History
from ...measure.notes import Notes
from ...measure.plan import Plan
from ...store.nights import PASSED
from ...store.result import End
from .state import Pending, State

_ANCHORS = 13  # The last is 4,096 commits before the baseline.


def experiment_digest(plan: Plan, workload: str) -> str:
    """The machine is no part of it: a known regression stays known on another runner."""
    build = plan.build
    patches = [path.read_bytes().hex() for path in build.patches]
    recipe = [build.builder, build.build_command, build.configure_options, build.cflags, patches]
    recipe += [build.build_key] if build.build_key else []
    return cache_key(workload, plan.workload.metric, plan.workload.better, recipe)


@dataclass(frozen=True)
class Baselines:
    """Among prebuilt releases. They are never rewritten, as a branch may be."""

    history: History
    notes: Notes
    experiment: str  # Tonight's digest.

    def first(self, name: str | None, head: End) -> State:
        baseline = self.history.resolve(name) if name else head
        if baseline.revision != head.revision:
            self.history.ends(baseline.name, head.name)
        state = State(ref=head.name, baseline=baseline.revision, experiment=self.experiment)
        return self.moved(state, baseline.revision)

    def carried_over(self, state: State, head: End) -> State:
        is_known = self.history.exists(state.baseline)
        if not is_known and not version_of_release(state.baseline):
            raise UsageError(
                f"the baseline {state.baseline} is not in the cache, and only a branch's latest "
                "build can be downloaded",
                hint="keep the cache from night to night, or follow the branch without --prebuilt; "
                "a new --state starts again from today's head",
            )
        if not is_known or not self.history.is_ancestor(state.baseline, head.revision):
            raise UsageError(
                f"this state is that of {state.ref}, whose baseline {state.baseline[:10]} is no "
                f"release up to {head.label}",
                hint="give each series and each branch a --state of its own",
            )
        if state.experiment != self.experiment:
            state = state.cleared(gains=state.gains)
        return state.model_copy(update={"ref": head.name, "experiment": self.experiment})

    def accepted(self, state: State, head: End) -> State:
        """Only what the user has been shown is accepted: a loss since then still counts."""
        seen = state.pending.head if state.pending else self._passed_last_night(state, head)
        return self.moved(state, seen or head.revision)

    def _passed_last_night(self, state: State, head: End) -> str | None:
        """The last night's head, if it passed and tonight's head comes from it."""
        if not state.nights or (last := state.nights[-1]).outcome not in PASSED:
            return None
        exists = self.history.exists(last.head)
        return last.head if exists and self.history.is_ancestor(last.head, head.revision) else None

    def moved(self, state: State, baseline: str) -> State:
        return state.cleared(baseline=baseline)

    def end(self, revision: str) -> End:
        """Of a revision that the state remembers, and that nobody typed."""
        return End(name=revision, revision=revision, label=revision)

    def same_runtime(self, one: End, other: End) -> bool:
        return len(set(self.history.identities([one.revision, other.revision]).values())) == 1


@dataclass(frozen=True)
class CommitBaselines(Baselines):
    history: GitHistory

    def carried_over(self, state: State, head: End) -> State:
        if head.name != state.ref and not self._leads_to(state.baseline, head):
            raise UsageError(
                f"this state is that of {state.ref}, whose baseline is not in {head.name}",
                hint="give each branch a --state of its own",
            )
        state = self._for_this_history(state.model_copy(update={"ref": head.name}), head)
        if state.experiment == self.experiment:
            return state
        self.notes.add(
            "The workload or the build has changed, so the baseline is measured again with it."
        )
        return state.cleared(experiment=self.experiment, gains=state.gains)

    def accepted(self, state: State, head: End) -> State:
        seen = state.pending.head if state.pending else state.known.level if state.known else None
        if seen and self._leads_to(seen, head):
            self.notes.add(f"Accepting the level of {seen[:10]}.")
            return self.moved(state, seen)
        return self.moved(state, self._passed_last_night(state, head) or head.revision)

    def moved(self, state: State, baseline: str) -> State:
        depth = f"--max-count={2 ** (_ANCHORS - 1) + 1}"
        line = self._git.text("rev-list", "--first-parent", depth, baseline, "--").split()
        anchors = [line[2**power] for power in range(_ANCHORS) if 2**power < len(line)]
        anchors = list(dict.fromkeys([*anchors, *line[1:][-1:]]))
        return state.cleared(baseline=baseline, anchors=anchors)

    def suspects(self, state: State, good: End, head: End) -> list[str]:
        """Where earlier nights suggest that a new loss lies."""
        commits = self.history.between(good, head)
        if left := [c for c in state.pending.remaining if c in commits] if state.pending else []:
            self.notes.add(f"Carrying on with the {len(left):,} commits that the last hunt left.")
            return left
        if state.passed and state.passed not in (good.revision, head.revision):
            return list(self.history.between(self.end(state.passed), head))
        return []

    def end(self, revision: str) -> End:
        end = self.history.resolve(revision)
        return end.model_copy(update={"name": end.label})

    def _for_this_history(self, state: State, head: End) -> State:
        if not self._is_usable(state.baseline, head):
            return self._with_other_baseline(state, head)
        known, pending = state.known, state.pending
        if known and not self._leads_to(known.level, head):
            blamed = [culprit.first_bad for culprit in known.culprits]
            if blamed and all(self._leads_to(commit, head) for commit in blamed):
                newest = self._git.text("merge-base", "--independent", *blamed).split()[0]
                known = known.model_copy(update={"level": newest})
            else:
                self.notes.add(
                    "A force-push removed the commit that was to blame, so it is checked afresh."
                )
                pending, known = Pending(head=known.level, remaining=[]), None
        passed = state.passed if state.passed and self._leads_to(state.passed, head) else None
        return state.model_copy(update={"known": known, "pending": pending, "passed": passed})

    def _with_other_baseline(self, state: State, head: End) -> State:
        if refs.is_shallow(self._git):
            raise UsageError(
                f"the repository is a shallow clone, without the baseline {state.baseline[:10]}",
                hint=refs.SHALLOW_HINT,
            )
        earlier = [*state.anchors, *(night.baseline for night in reversed(state.nights))]
        kept = (commit for commit in dict.fromkeys(earlier) if self._leads_to(commit, head))
        baseline = next(kept, head.revision)
        self.notes.add(
            f"A force-push removed the baseline {state.baseline[:10]}; "
            f"{baseline[:10]} takes its place."
        )
        return self.moved(state, baseline)

    def _is_usable(self, baseline: str, head: End) -> bool:
        """One that a force-push left off the branch still serves, as long as it is there."""
        if baseline == head.revision:
            return True
        if not self.history.exists(baseline) or self.history.is_ancestor(head.revision, baseline):
            return False
        return not self._git.run("merge-base", baseline, head.revision, check=False).status

    def _leads_to(self, commit: str, head: End) -> bool:
        return self.history.is_ancestor(commit, head.revision)

    @property
    def _git(self) -> Git:
        return self.history.source.git
