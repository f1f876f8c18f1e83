"""Erlang functions and BIFs that are called more or take longer, by the VM's own tracing."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..readings import Finding
from .changes import ProbedRun
from .contrast import Contrast, rows
from .frames import enclosing, module_of, source_names
from .lead import Lead
from .loss import Loss
from .numbers import from_to, line, listed
from .profiles import Profile, gained, leading, slower_functions
from .rises import Rise

PROBE = "beam-calls"
_TABLE = f"{PROBE}.functions"
# Everything calls these, so they follow from a cause more often than they are it.
PLUMBING = frozenset({
    "erlang", "erts_internal", "ets", "gen", "gen_server", "gen_statem", "lists", "maps",
    "proc_lib", "proplists", "sys", "Elixir.Enum", "Elixir.GenServer", "Elixir.Map",
})  # fmt: skip
_TIMER = ("otp_bisect_call", "otp_bisect_left_work", "otp_bisect_turns")
CALLERS = (*_TIMER, "otp_bisect_eval")  # That these call the workload tells its author nothing.
_LEAST_GROWTH = 1.5  # Of all calls. Inlining moves them by less.
# Of the time without tracing. Beyond it, most of what was timed is the tracer's own work: for one,
# it keeps a time for each process, and so gets slower with each that is spawned.
_MOST_INFLATED = 3


@dataclass(frozen=True)
class Use:
    """The functions of one run, for each unit of work."""

    calls: Counter[str]
    own: Profile  # Seconds, less the tracing's. Only of functions that took far longer than that.
    is_blurred: bool  # Tracing was much of the time.
    bifs: frozenset[str]
    is_timed: bool  # Or else the calls were only counted.


def uses(runs: Sequence[ProbedRun]) -> list[Use]:
    return [_use(run) for run in runs if _TABLE in run.readings.tables]


def calls_grew(loss: Loss) -> Iterator[Lead]:
    contrast = loss.contrast
    good, bad = uses(contrast.good), uses(contrast.bad)
    bifs = {name for use in (*good, *bad) for name in use.bifs}

    def calls_of(names: Sequence[str]) -> Rise | None:
        sums = ([sum(use.calls[name] for name in names) for use in side] for side in (good, bad))
        return contrast.rise(next(sums), next(sums), "", contrast.work_unit)

    names = sorted({name for use in (*good, *bad) for name in use.calls} - bifs)
    total = calls_of(names)
    if not (total and total.is_sure and total.ratio >= _LEAST_GROWTH):
        return
    # Tracing may change what a program does, so the undisturbed runs have to agree.
    reductions = contrast.get("beam.reductions")
    if loss.is_work_inferred or (reductions and reductions.ratio < 1.2):
        return
    grown = {
        name: rise
        for name in names
        if (rise := calls_of([name])) and rise.is_sure and rise.ratio >= _LEAST_GROWTH
    }
    ranked = sorted(
        (name for name, rise in grown.items() if rise.added >= total.added / 200),
        key=lambda name: (module_of(name) in PLUMBING, -grown[name].added),
    )
    if not ranked:
        return
    modules = list(dict.fromkeys(map(module_of, ranked)))
    finding = Finding(
        id="calls-grew",
        summary=(
            f"Far more Erlang code runs, in {listed(modules[:3])}: calls of {ranked[0]} "
            f"rose {from_to(grown[ranked[0]])}{called_from(contrast, ranked[0])}."
        ),
        numbers=[
            *line("calls of all functions", total),
            *(text for name in ranked[:6] for text in line(f"calls of {name}", grown[name])),
            *line("reductions", reductions),
        ],
        remedy="Read what changed in these functions, and in those that call them.",
        source_terms=source_names(ranked[:5]),
        modules=modules[:6],
        functions=ranked[:8],
    )
    # The new calls cost what the bad side's calls do on average, unless a BIF takes that time.
    spent = contrast.get("beam.state.emulator.seconds") or loss.wall
    if spent and spent.is_sure:
        in_bifs = statistics.median(sum(u.own.get(name, 0.0) for name in bifs) for u in bad)
        in_bifs *= statistics.median(_part_of(spent.bad, use) for use in bad)
        seconds = min(spent.added, max(0.0, spent.bad - in_bifs) * total.added / total.bad)
        share = loss.of_time(replace(spent, bad=spent.good + seconds))
        symptoms = ("function-slower", "function-moved", "gc", "page-faults", "aux", "library-code")
        yield Lead(finding, share, "code", symptoms, (PROBE,))


def function_slower(loss: Loss) -> Iterator[Lead]:
    contrast, total = loss.contrast, loss.working or loss.wall
    if not total:
        return
    good, bad = _well_timed(contrast.good, total.good), _well_timed(contrast.bad, total.bad)
    if not (good and bad):
        return
    profiles = [
        [{name: own * _part_of(seconds, use) for name, own in use.own.items()} for use in side]
        for side, seconds in ((good, total.good), (bad, total.bad))
    ]
    slower = slower_functions(contrast, *profiles)
    if not (top := leading(slower, total)):
        return
    names, first = [found.name for found in top], top[0]
    counts = ([use.calls[first.name] for use in side] for side in (good, bad))
    is_bif = any(first.name in use.bifs for use in bad)
    others = f" It also rose in {listed(names[1:])}." if names[1:] else ""
    finding = Finding(
        id="function-slower",
        summary=(
            f"The time in {'the BIF ' * is_bif}{first.name} rose {from_to(first.time)}"
            f"{called_from(contrast, first.name)}.{others}"
        ),
        numbers=[
            *line("its calls", contrast.rise(next(counts), next(counts), "", contrast.work_unit)),
            *(text for found in top for text in line(f"time in {found.name}", found.time)),
            *line("all the VM's working time", loss.working),
        ],
        remedy="Call it less often, or look for its name in OTP's release notes.",
        source_terms=source_names(names),
        modules=list(dict.fromkeys(map(module_of, names))),
        functions=names,
    )
    yield Lead(
        finding, loss.of_time(gained(top)), "code", ("function-moved", "library-code"), (PROBE,)
    )


def called_from(contrast: Contrast, function: str) -> str:
    """To end a sentence. A tail call leaves no trace, so the caller may be further up."""
    callers: Counter[str] = Counter()
    for called, caller, calls in rows(contrast.bad, "beam-callers.callers"):
        name = enclosing(str(caller))
        if called == function != name and module_of(name) not in CALLERS:
            callers[name] += int(calls)
    most = [name for name, calls in callers.most_common(2) if 4 * calls >= callers.total()]
    return f"; it is called from {listed(most)}" if most else ""


def _use(run: ProbedRun) -> Use:
    calls: Counter[str] = Counter()
    own: dict[str, float] = {}
    bifs, traced = set(), 0.0
    for function, kind, count, seconds, with_tracing in run.readings.tables[_TABLE].rows:
        name = enclosing(str(function))
        traced += float(with_tracing) / run.work
        if module_of(name) in _TIMER:
            continue
        calls[name] += float(count) / run.work  # type: ignore[assignment]
        if kind == "bif":
            bifs.add(name)
        if float(seconds) > 0.75 * float(with_tracing):
            own[name] = own.get(name, 0.0) + float(seconds) / run.work
    return Use(calls, own, sum(own.values()) < 0.7 * traced, frozenset(bifs), traced > 0)


def _well_timed(runs: Sequence[ProbedRun], undisturbed: float) -> list[Use]:
    most = _MOST_INFLATED * undisturbed
    return [use for use in uses(runs) if use.is_timed and sum(use.own.values()) <= most]


def _part_of(undisturbed: float, use: Use) -> float:
    """The factor that fits a run's times to what the side takes when nothing traces it."""
    total = sum(use.own.values())
    if not total:
        return 1.0
    return min(1.0, undisturbed / total) if use.is_blurred else undisturbed / total
