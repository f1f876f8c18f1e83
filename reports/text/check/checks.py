"""The answer of `check`, and of a night with a suite."""

from dataclasses import replace

from ....bisect.store.decisions import Cell, Cells, CheckedTarget, FlagTrial, Remark
from ....bisect.store.result import Result
from ..answers.statement import Statement
from ..causes.remedies import flags_named
from ..changes import change_interval, signed
from ..labels import ends
from ..numbers import confidence, count, percent_up
from ..strings import listed, one_line, sentence
from . import answers, cells, checklist, leaks, scope

_DECISIONS = {
    "go": ("Go", "better"),
    "no-go": ("No-go", "worse"),
    "undecided": ("Undecided", "unsure"),
}
_NAMED, _BENCHMARKS_TOLD = 3, 8
_FEW_RUNS = 10  # With fewer, a failure in more than a third of all runs can go unseen.


def decision(of: Cells) -> tuple[str, str]:
    """In a word, and its tone."""
    return _DECISIONS[of.decision]


def check_status(result: Result) -> tuple[str, str]:
    if result.decision == "no-go" and way_out(result):
        return "No-go without flags", "worse"
    if result.recommended and len(result.targets) > 1:
        return f"Go for {one_line(result.recommended, 40)}", "better"
    return _DECISIONS[result.decision or "undecided"]


def mending_flags(target: CheckedTarget) -> FlagTrial | None:
    """A trial runs only the suite, so it says nothing of the items that block."""
    trials = [] if target.decision == "go" or checklist.blockers(target) else target.flag_trials
    return next((trial for trial in trials if trial.decision == "go"), None)


def way_out(result: Result) -> tuple[CheckedTarget, FlagTrial] | None:
    """The newest target that flags make a go, if it is newer than any that is one as it is."""
    for target in result.targets:
        if target.decision == "go":
            return None
        if trial := mending_flags(target):
            return target, trial
    return None


def in_full(result: Result) -> list[CheckedTarget]:
    """Of the older releases of a series, only a go is worth more than a line."""
    return [one for one in result.targets if not one.is_fallback or one.decision == "go"]


def with_status(of: Cells, status: str) -> list[Cell]:
    """A changed answer is told of as an item."""
    return [cell for cell in of.cells if cell.status == status and cell.decides and not cell.answer]


def why(result: Result, target: CheckedTarget) -> str:
    """What the decision on one target rests on, as a clause."""
    if target.failure:
        return one_line(target.failure.partition("\n")[0], 200)
    if target.decision == "go" and _bars_rollback(target):
        return "the upgrade passes, but a rollback cannot read its data"
    if target.decision == "go":
        return "every workload passes, and every metric is within its threshold"
    worse = [cells.briefly(result, cell) for cell in checklist.unexplained(target)]
    if items := checklist.in_brief(checklist.blockers(target)):
        clauses = [*items, *worse]
        # Clauses that hold lists themselves would run into each other.
        return listed(clauses, 1 if any(", and " in one for one in clauses) else 2 * _NAMED)
    if worse:
        return listed(worse, _NAMED)
    left = [cells.name(result, cell, " ") for cell in with_status(target, "undecided")]
    changed = len(answers.unaccepted(target))
    clauses = [f"{count(changed, 'changed answer')} to review"] * bool(changed)
    return "; ".join(clauses + [f"not settled: {listed(left, _NAMED)}"] * bool(left))


def _ranking(target: CheckedTarget) -> str:
    """Why a smaller loss of the survey may come before a larger one."""
    uses = {cell.uses for cell in with_status(target, "worse") if cell.benchmark}
    return "The survey's losses are ranked by the project's use, then by size." * (len(uses) > 1)


def undecided(result: Result, target: CheckedTarget) -> list[str]:
    """Why each such cell is. Beside a no-go they matter less, and share a line for each reason."""
    left = [] if target.failure else with_status(target, "undecided")
    if target.decision == "undecided":
        untold = [cell for cell in left if cell.benchmark][_BENCHMARKS_TOLD:]
        more = [f"Undecided too: {count(len(untold), 'more metric')} of the survey."] * bool(untold)
        return [*(cells.told(result, cell) for cell in left if cell not in untold), *more]
    names: dict[str, list[str]] = {}
    for cell in (cell for cell in left if cell.reason):
        names.setdefault(cell.reason, []).append(cells.name(result, cell, " "))
    return [f"Undecided, as {reason}: {listed(some, 6)}." for reason, some in names.items()]


def check_statement(result: Result) -> Statement:
    statement = _decided(result)
    return replace(statement, additions=[_rollback(result), *statement.additions])


def _bars_rollback(of: Cells) -> bool:
    return not all(cell.decides for cell in of.cells)


def _rollback(result: Result) -> str:
    """Of the targets that the answer recommends, or else of all."""
    flags, goes = way_out(result), [one for one in result.targets if one.decision == "go"]
    chosen: list[Cells] = [*(flags[1:] if flags else ()), *goes[:1]]
    if not (barred := [one.label for one in chosen or result.targets if _bars_rollback(one)]):
        return ""
    fails = f"{ends(result)[0]} cannot read data written on {listed(barred, _NAMED)}"
    return f"But there is no way back: {fails}." if chosen else f"A rollback would fail: {fails}."


def _decided(result: Result) -> Statement:
    current, targets, flags = ends(result)[0], result.targets, way_out(result)
    best = next((target for target in targets if target.decision == "go"), None)
    if flags or best:
        goes: list[Cells] = [go for go in (flags[1] if flags else None, best) if go]
        few_runs, left_open = _failures_left_open(result, goes)
        gaps = scope.not_checked(result, flags[0] if flags else best or targets[0])
        figures = [gaps, *left_open, *_remarks(result, goes[-1])]
    if flags:
        target, trial = flags
        answer = f"With the {flags_named(trial.vm_flags)}, {target.label} is a go."
        rest = f"Otherwise, the newest go is {best.label}." if best else "Otherwise, it is a no-go."
        as_it_is = f"The whole suite was run with {trial.vm_flags}."
        as_it_is += "" if targets[1:] else f" Without: {why(result, target)}."
        return Statement(answer, [rest, few_runs], [as_it_is, *figures])
    # With several targets, every output has a table that says why each is what it is.
    if best and best is not targets[0]:
        return Statement(f"Go for {best.label}, and for nothing newer.", [few_runs], figures)
    if best:
        answer = f"Go: {best.label} is within every threshold against {current}."
        return Statement(
            answer, [few_runs], [_go_rests_on(result, best), leaks.held(result, best), *figures]
        )
    if len(targets) > 1:
        opening = _DECISIONS[result.decision or "undecided"][0]
        shown = "is" if result.decision == "no-go" else "is shown to be"
        return Statement(f"{opening}: none of {len(targets)} targets {shown} a go.")
    return _one_target(result, targets[0], current)


def _one_target(result: Result, target: CheckedTarget, current: str) -> Statement:
    if target.decision == "undecided" and answers.unaccepted(target):
        answer = f"Undecided: {target.label} does not give the same answers as {current}."
        return Statement(answer, (), [sentence(why(result, target))])
    if target.decision == "undecided":
        answer = f"Undecided: it is not yet known whether {target.label} is as good as {current}."
        return Statement(answer, (), [sentence(why(result, target))])
    worse = with_status(target, "worse")
    if items := checklist.blockers(target):
        problems = len(items) + len(checklist.unexplained(target))
        block = f"{count(problems, 'problem')} block{'s' * (problems == 1)}"
        passes = target.cells and len(with_status(target, "within")) == len(target.cells)
        answer = f"No-go: {block} the upgrade to {target.label}"
        answer += ", although the suite passes." if passes else "."
        unrun = [cells.workload_name(result, c.row) for c in worse if cells.is_unbuilt(c)]
        again = f"{listed(unrun, _NAMED)} could not run, so check again once it builds."
        more = f"There may be more: {again}" * bool(unrun)
        return Statement(answer, (), [f"Why: {why(result, target)}.", more])
    broken = [cell for cell in worse if not cell.metric]
    if broken and len(worse) == 1:
        answer = f"No-go: {cells.workload_name(result, broken[0].row)} fails on {target.label}."
        return Statement(answer, (), [sentence(cells.what_happened(result, broken[0]))])
    answer = f"No-go: {target.label} is worse than {current}."
    if worse and all(cell.against for cell in worse):
        answer = f"No-go: {target.label} has lost a gain that was made after {current}."
    return Statement(answer, (), [f"Why: {why(result, target)}.", _ranking(target)])


def _go_rests_on(result: Result, target: CheckedTarget) -> str:
    metrics = sum(cell.metric is not None and not cell.answer for cell in target.cells)
    tests = sum(cell.tests or 0 for cell in with_status(target, "within") if not cell.metric)
    workloads = len(result.workloads) - sum(not cell.decides for cell in target.cells)
    passed = f"{count(workloads, 'workload')} passed"
    passed += f", with {count(tests, 'test')}" if tests else ""
    level = confidence(result.setup.confidence)
    judged = f", and {count(metrics, 'metric')} held at {level} confidence" if metrics else ""
    return f"{passed}{judged}."


def _failures_left_open(result: Result, goes: list[Cells]) -> tuple[str, list[str]]:
    """A warning for the headline if a workload had few runs, and a line on the others."""
    rated = [
        (rate, cells.workload_name(result, cell.row), cell.trouble.bad.runs)
        for go in goes
        for cell in go.cells
        if cell.trouble and (rate := cells.unexcluded_rate(result, cell))
    ]
    worst = {name: (rate, runs) for rate, name, runs in sorted(rated)}
    ranked = sorted(worst.items(), key=lambda item: item[1], reverse=True)
    few_runs = ""
    if ranked and ranked[0][1][1] < _FEW_RUNS:
        name, (rate, runs) = ranked.pop(0)
        times = "once" if runs == 1 else f"{runs} times"
        few_runs = f"But {name} ran only {times}, and may fail in up to {percent_up(rate)} of runs."
    names: dict[str, list[str]] = {}
    for name, (rate, _) in ranked:
        names.setdefault(percent_up(rate), []).append(name)
    shares = "; ".join(f"{share} of the runs of {listed(some, 6)}" for share, some in names.items())
    return few_runs, [f"Not ruled out: failures in up to {shares}."] * bool(shares)


def _remarks(result: Result, go: Cells) -> list[str]:
    """On the metrics that a go does not cover."""

    def named(remark: Remark, size: str) -> str:
        name = f"{cells.workload_name(result, remark.row)} {remark.metric}"
        return f"{name} ({size})" if size else name

    worse = [named(r, "from zero" if r.ratio is None else signed(r.ratio)) for r in go.also_worse]
    noisy = [named(r, "" if r.ratio is None else change_interval(r)) for r in go.unsettled]
    lines = {
        "Clearly worse, but not judged (to judge one, name it with --metric)": worse,
        "Not judged, and too noisy to rule out a loss": noisy,
    }
    return [f"{opening}: {listed(names, 6)}." for opening, names in lines.items() if names]
