"""Make last night's state fit tonight's history and workload."""

from ....builds.cache.keys import cache_key
from ....host.errors import UsageError
from ....host.git import Git
from ...history import refs
from ...history.git import GitHistory
from ...measure.context import Lab
from ...store.result import End
from .state import Pending, State

_ANCHORS = 13  # The last is 4,096 commits before the baseline.


def with_baseline(lab: Lab, state: State, baseline: str) -> State:
    """With no regression outstanding."""
    depth = f"--max-count={2 ** (_ANCHORS - 1) + 1}"
    line = _git(lab).text("rev-list", "--first-parent", depth, baseline, "--").split()
    anchors = [line[2**power] for power in range(_ANCHORS) if 2**power < len(line)]
    return state.model_copy(
        update={
            "baseline": baseline,
            "anchors": list(dict.fromkeys([*anchors, *line[1:][-1:]])),
            "passed": None,
            "known": None,
            "pending": None,
        }
    )


def carried_over(lab: Lab, state: State, head: End) -> State:
    if head.name != state.ref and not _leads_to(lab, state.baseline, head):
        raise UsageError(
            f"this state is that of {state.ref}, whose baseline is not in {head.name}",
            hint="give each branch a --state of its own",
        )
    state = state.model_copy(update={"ref": head.name})
    return _for_this_experiment(lab, _for_this_history(lab, state, head))


def experiment_digest(lab: Lab) -> str:
    """The machine is no part of it: a known regression stays known on another runner."""
    choice, build = lab.plan.workload, lab.plan.build
    patches = [path.read_bytes().hex() for path in build.patches]
    recipe = [build.builder, build.build_command, build.configure_options, build.cflags, patches]
    recipe += [build.build_key] if build.build_key else []
    return cache_key(lab.workload.fingerprint, choice.metric, choice.better, recipe)


def _for_this_history(lab: Lab, state: State, head: End) -> State:
    if not _is_usable(lab, state.baseline, head):
        if refs.is_shallow(_git(lab)):
            raise UsageError(
                f"the repository is a shallow clone, without the baseline {state.baseline[:10]}",
                hint=refs.SHALLOW_HINT,
            )
        earlier = [*state.anchors, *(night.baseline for night in reversed(state.nights))]
        kept = (commit for commit in dict.fromkeys(earlier) if _leads_to(lab, commit, head))
        baseline = next(kept, head.revision)
        lab.note(
            f"A force-push removed the baseline {state.baseline[:10]}; "
            f"{baseline[:10]} takes its place."
        )
        return with_baseline(lab, state, baseline)
    known, pending = state.known, state.pending
    if known and not _leads_to(lab, known.level, head):
        blamed = [culprit.first_bad for culprit in known.culprits]
        if blamed and all(_leads_to(lab, commit, head) for commit in blamed):
            newest = _git(lab).text("merge-base", "--independent", *blamed).split()[0]
            known = known.model_copy(update={"level": newest})
        else:
            lab.note("A force-push removed the commit that was to blame, so it is checked afresh.")
            pending, known = Pending(head=known.level, remaining=[]), None
    passed = state.passed if state.passed and _leads_to(lab, state.passed, head) else None
    return state.model_copy(update={"known": known, "pending": pending, "passed": passed})


def _for_this_experiment(lab: Lab, state: State) -> State:
    if (digest := experiment_digest(lab)) == state.experiment:
        return state
    lab.note("The workload or the build has changed: the baseline stays, and is measured as ever.")
    return state.model_copy(
        update={"experiment": digest, "known": None, "pending": None, "passed": None}
    )


def _is_usable(lab: Lab, baseline: str, head: End) -> bool:
    """One that a force-push left off the branch still serves, as long as it is there."""
    if baseline == head.revision:
        return True
    if not lab.history.exists(baseline) or lab.history.is_ancestor(head.revision, baseline):
        return False
    return not _git(lab).run("merge-base", baseline, head.revision, check=False).status


def _leads_to(lab: Lab, commit: str, head: End) -> bool:
    return lab.history.is_ancestor(commit, head.revision)


def _git(lab: Lab) -> Git:
    assert isinstance(lab.history, GitHistory)
    return lab.history.source.git
