"""One cell of a check, in a few figures or in a sentence."""

from collections.abc import Iterator
from statistics import median

from ....bisect.store.decisions import Cell, Cells, CheckedTarget, FlagTrial
from ....bisect.store.result import Result
from ..causes.account import in_brief
from ..changes import alone, change_interval, moved, signed_beside
from ..labels import ends, short
from ..numbers import count, percent, percent_up
from ..rows import TextRow
from ..strings import one_line, printable
from ..trouble import failed, trouble_change
from ..units import amount
from . import leaks
from .answers import changed_lines

RUNS = "runs"  # What the cell without a metric is called.
_STATUSES = {
    "within": ("within", "better"),
    "worse": ("worse", "worse"),
    "undecided": ("undecided", "unsure"),
}


def workload_name(result: Result, row: int) -> str:
    return one_line(result.workloads[row].name, 60)


def name(result: Result, cell: Cell, between: str = ": ") -> str:
    """router: throughput"""
    if cell.benchmark:  # Its metric says all.
        return one_line(cell.metric or "", 60)
    return f"{workload_name(result, cell.row)}{between}{one_line(cell.metric or RUNS, 60)}"


def status(cell: Cell) -> tuple[str, str]:
    """A word, and its tone."""
    if cell.answer:
        return ("accepted", "neutral") if cell.answer.is_accepted else ("changed", "unsure")
    if cell.status == "undecided" and not (cell.trouble or cell.ratio or cell.leak):
        return "not measured", "neutral"
    if not cell.metric and cell.status == "undecided":
        return "pass so far", "unsure"
    if not cell.decides:
        return "fail", "unsure"
    if not cell.metric:
        return ("pass", "better") if cell.status == "within" else ("fail", "worse")
    return ("better", "better") if cell.is_better else _STATUSES[cell.status]


def is_unbuilt(cell: Cell) -> bool:
    fails = not cell.metric and cell.status == "worse"
    return bool(fails and cell.trouble and not cell.trouble.bad.runs)


def figure(cell: Cell) -> str:
    """-21%, or for the runs: 33 of 33"""
    if cell.leak:
        return leaks.figure(cell.leak)
    if not cell.metric:
        if not (runs := cell.trouble.bad if cell.trouble else None):
            return ""
        if not runs.runs:
            return "build:" if cell.status == "worse" else ""
        shown = failed(runs) if cell.status == "worse" else runs.runs - failed(runs)
        return f"{shown:,} of {runs.runs:,}" if shown else ""
    if cell.trouble and _is_trouble(cell):
        return "missing" if cell.trouble.worse == "crashed" else "in some runs"
    if cell.ratio is not None:
        return signed_beside(cell.ratio, cell)
    return {"within": "0", "worse": "from zero" if cell.interval else ""}.get(cell.status, "")


def details(result: Result, cell: Cell) -> list[str]:
    """The small print under `figure`."""
    if cell.leak:
        return [*filter(None, [leaks.in_a_day(cell.leak)])]
    if not cell.metric:
        rate = unexcluded_rate(result, cell)
        tests = "" if cell.tests is None else count(cell.tests, "test")
        return [
            *filter(None, [tests, f"up to {percent_up(rate)} of runs may fail" if rate else ""])
        ]
    if cell.ratio is None or cell.threshold is None:  # No share of zero is allowed.
        return []
    allowed = f"{'-' if _should_be_high(result, cell) else '+'}{percent(cell.threshold)}"
    return [*filter(None, [_interval(cell), f"threshold {allowed}", _rule(cell)])]


def unexcluded_rate(result: Result, cell: Cell) -> float | None:
    """For runs that pass: the largest share of failing runs that they do not rule out."""
    if cell.metric or cell.status != "within":
        return None
    runs = cell.trouble.bad if cell.trouble else None
    if cell.unexcluded_failure_rate is not None or not (runs and runs.runs) or failed(runs):
        return cell.unexcluded_failure_rate
    # Older results lack it. With no failure in n runs, the binomial bound is 1 - risk^(1/n).
    return float(1 - ((1 - result.setup.confidence) / 2) ** (1 / runs.runs))


def what_happened(result: Result, cell: Cell) -> str:
    """throughput fell by 21% (18% to 24%); the threshold is 3%"""
    if cell.answer:
        lines = "; ".join(changed_lines(cell.answer.parts, cell.answer.differences))
        return f"the answer has changed{', as accepted' * cell.answer.is_accepted}: {lines}"
    words = _of_metric(result, cell) if cell.metric else _of_runs(result, cell)
    if cell.status == "undecided":
        return f"{words}; {_undecided(cell)}"
    return f"{words}; {cell.reason}" if cell.reason else words


def told(result: Result, cell: Cell) -> str:
    """The same as a line of its own."""
    whose = "" if cell.benchmark else f"{workload_name(result, cell.row)}: "
    return f"{whose}{what_happened(result, cell).rstrip('.')}."


def briefly(result: Result, cell: Cell) -> str:
    """router throughput -21%"""
    if not cell.metric:
        verb = "fails" if cell.status == "worse" else "has not been shown to pass"
        return f"{workload_name(result, cell.row)} {verb}"
    if cell.leak and cell.status == "worse":
        return f"{workload_name(result, cell.row)} leaks {figure(cell)}"
    return f"{name(result, cell, ' ')} {figure(cell)}".strip()


def failure(cell: Cell, lines: int = 14) -> str:
    """The message, and both ends of the output."""
    message, *output = printable(cell.failure).splitlines() or [""]
    shown = [line[:300] for line in output if line.strip()]
    if len(shown) > lines:
        shown[lines // 2 : -(lines // 2)] = ["…"]
    return "\n".join([message[:1000], *shown])


def rows(result: Result, target: CheckedTarget, cell: Cell) -> Iterator[TextRow]:
    """The cause of its loss, what each set of flags did to it, and where it came in."""
    if cell.against:
        yield TextRow("against", f"{short(cell.against)}, which was better than the baseline")
    if cell.description:
        yield TextRow("work", cell.description)
    if cell.description and any(one.uses is not None for one in target.cells):
        yield TextRow("used", _used(cell))
    if cell.alone and cell.alone.ratio:
        yield TextRow("alone", alone(cell.alone))
    yield from (TextRow("finding", finding.summary) for finding in cell.findings[:2])
    diagnoses = result.workloads[cell.row].diagnoses if cell.findings else []
    if account := in_brief(next((d for d in diagnoses if d.findings == cell.findings), None)):
        yield TextRow("loss", account)
    for trial in target.flag_trials if cell.metric else ():
        if treated := same_cell(trial, cell):
            yield TextRow("remedy", _remedy(result, trial, treated))
    for found in cell.culprits:
        if found.is_exact:
            yield TextRow("came with", one_line(found.title, 90), short(found.first_bad), found.url)
        else:
            yield TextRow("came", f"after {short(found.last_good)}, up to {short(found.first_bad)}")


def same_cell(cells: Cells, cell: Cell) -> Cell | None:
    return next((c for c in cells.cells if (c.row, c.metric) == (cell.row, cell.metric)), None)


def _used(cell: Cell) -> str:
    if cell.uses is None:
        return "perhaps: it names no function, so there are no calls to count"
    if not cell.uses:
        return "not directly: neither the project nor its dependencies call these functions"
    return f"in {count(cell.uses, 'place')} of the project and its dependencies"


def _remedy(result: Result, trial: FlagTrial, treated: Cell) -> str:
    if not treated.trouble:
        broken = any(c.row == treated.row and c.status == "worse" for c in trial.cells)
        return f"with {trial.vm_flags}, it {'fails' if broken else 'was not measured'}"
    size = figure(treated) + (_interval(treated) and f" ({_interval(treated)})")
    outcome = {"within": "within the threshold", "worse": "still worse"}.get(treated.status)
    words = f"with {trial.vm_flags}{size and ', '}{size}: {outcome or _undecided(treated)}"
    if treated.status != "within" or trial.decision == "go":
        return words
    if worse := [cell for cell in trial.cells if cell.blocks]:
        return f"{words}, but {briefly(result, worse[0])}"
    return f"{words}, but the rest of the suite is undecided"


def _is_trouble(cell: Cell) -> bool:
    return cell.status == "worse" and bool(cell.trouble and cell.trouble.worse)


def _undecided(cell: Cell) -> str:
    return f"undecided, as {cell.reason}" if cell.reason else "undecided"


def _interval(cell: Cell) -> str:
    low, _, high = (bounds := change_interval(cell)).partition(" to ")
    return bounds if cell.ratio is not None and not _is_trouble(cell) and low != high else ""


def _should_be_high(result: Result, cell: Cell) -> bool:
    metrics = result.workloads[cell.row].metrics
    return any(metric.name == cell.metric and metric.better == "higher" for metric in metrics)


def _of_metric(result: Result, cell: Cell) -> str:
    if cell.leak:
        return leaks.what_happened(result, cell.leak)
    if cell.trouble and _is_trouble(cell):
        counts = trouble_change(cell.trouble).replace("crashed", "did not give it")
        how = "missing" if cell.trouble.worse == "crashed" else "worse in some runs"
        return f"{cell.metric} is {how}: {counts}"
    if cell.ratio is None:
        return f"{cell.metric} {_without_ratio(result, cell)}"
    words = f"{cell.metric} {moved(cell)}"
    if cell.threshold is None:
        return words
    low, high = cell.bounds
    largest_loss = 1 - low if _should_be_high(result, cell) else high - 1
    threshold = percent(cell.threshold) + (_rule(cell) and f" ({_rule(cell)})")
    if cell.status == "undecided" and largest_loss < cell.threshold:
        return f"{words}, which so far is within the threshold of {threshold}"
    return f"{words}; the threshold is {threshold}"


def _rule(cell: Cell) -> str:
    return cell.threshold_rule and f"by default {cell.threshold_rule}"


def _without_ratio(result: Result, cell: Cell) -> str:
    """There is no percentage of zero, so this gives the values themselves."""
    workload = result.workloads[cell.row]
    runtimes = (of for target in result.targets for of in (target, *target.flag_trials))
    label = next((of.label for of in runtimes if any(one is cell for one in of.cells)), None)
    before, after = (
        [
            run.metrics[cell.metric]
            for run in workload.runs
            if run.judged and run.subject in ids and cell.metric and cell.metric in run.metrics
        ]
        for ids in (
            [side.id for side in workload.subjects[:1]],
            [side.id for side in workload.subjects[1:] if side.label == label],
        )
    )
    if not (before and after):
        return "rose from zero" if cell.interval else "was not measured"
    if all(before):
        return "has too few runs for an estimate"
    if not any((*before, *after)):
        return "is zero on both"
    unit = next((metric.unit for metric in workload.metrics if metric.name == cell.metric), "")
    if not any(before) and all(after):
        return f"rose from zero to {amount(median(after), unit)}"
    some, earlier = (f"{sum(map(bool, side)):,} of {len(side):,}" for side in (after, before))
    return f"is above zero in {some} runs, against {earlier} on {ends(result)[0]}"


def _of_runs(result: Result, cell: Cell) -> str:
    if not cell.trouble or not (cell.trouble.bad.runs or cell.status == "worse"):
        return "it was not run"
    good, bad = cell.trouble.good, cell.trouble.bad
    if not bad.runs:
        return "it does not build"
    if failed(bad):
        words = f"{failed(bad):,} of {count(bad.runs, 'run')} "
        words += f"{'failed' if bad.crashed else 'timed out'}, against {failed(good):,} of "
        words += f"{good.runs:,} on {ends(result)[0]}"
    elif cell.status == "worse":
        words = trouble_change(cell.trouble) if cell.trouble.worse else "it does not pass"
    else:
        words = f"it passed {'once' if bad.runs == 1 else f'all {bad.runs:,} runs'}"
    if cell.tests is not None:
        words += f", with {count(cell.tests, 'test')} in a run"
    if rate := unexcluded_rate(result, cell):
        words += f"; that up to {percent_up(rate)} of its runs fail is not ruled out"
    return words
