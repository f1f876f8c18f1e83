"""From a night's result to the record that is kept of it."""

import re
from collections.abc import Sequence
from typing import Any

from ....builds.cache.keys import cache_key
from ....workloads.define import survey
from ...search.figures import Ratio, Status
from ...store.decisions import Cell
from ...store.nights import PASSED, RUNS, UNNAMED, NightRecord, Reading, confirmed
from ...store.result import CheckedWorkload, Culprit, Night, Result

CHECKLIST = "checklist"  # Stands for what fails a night and is in no cell, such as a lost function.
_RANKS: dict[Status, int] = {"within": 0, "undecided": 1, "worse": 2}
_PROGRAM = re.compile(r"(?:\./)?\w[\w.-]*(?: [a-z]+)?(?= |$)")


def night_record(result: Result, ref: str, culprits: Sequence[Culprit]) -> NightRecord:
    """Of the last of its nights. `culprits` are those of a single workload that still stand."""
    night, is_suite = result.nights[-1], result.decision is not None
    benchmarks = _of_suite(result) if is_suite else _of_workload(result, night, culprits)
    return record_of(night, ref, is_suite=is_suite, benchmarks=benchmarks)


def record_of(night: Night, ref: str, **fields: Any) -> NightRecord:
    shared = night.model_dump(include={"date", "head", "baseline", "outcome"})
    return NightRecord(format=1, ref=ref, **shared, **fields)


def _of_workload(
    result: Result, night: Night, culprits: Sequence[Culprit]
) -> dict[str, dict[str, Reading]]:
    status: Status = "within" if night.outcome in PASSED else "undecided"
    fields: dict[str, Any] = _rounded(night) | {"status": status}
    if result.regression:
        fields |= {
            "status": "worse",
            "trouble": result.trouble if result.trouble and result.trouble.worse else None,
            "located": confirmed(culprits, result.metric),
            "cause": result.findings[0].summary if result.findings else "",
        }
    elif status == "within":
        (low, high), change = night.bounds, abs((night.ratio or 1) - 1)
        is_clear = low > 1 if result.better == "higher" else high < 1
        fields["is_better"] = is_clear and change >= result.setup.min_change
    reading = Reading(better=result.better, threshold=result.setup.min_change, **fields)
    return {result.setup.workload.get("name", UNNAMED): {result.metric: reading}}


def _of_suite(result: Result) -> dict[str, dict[str, Reading]]:
    names = [_name(workload) for workload in result.workloads]
    benchmarks: dict[str, dict[str, Reading]] = {name: {} for name in names}
    for target in result.targets[:1]:
        for cell in target.cells:
            name, metric = cell.benchmark or names[cell.row], cell.own_metric or RUNS
            own = benchmarks.setdefault(name, {})
            reading = _of_cell(cell, result.workloads[cell.row])
            # Two workloads may have the same benchmark of the survey.
            own[metric] = max(own.get(metric, reading), reading, key=lambda r: _RANKS[r.status])
        failing = {cell.row for cell in target.cells if cell.blocks or cell.awaits_acceptance}
        for item in target.checklist:
            rows = {item.row, *(test.row for test in item.tests)}
            if (item.blocks or item.awaits_acceptance) and not rows & failing:
                benchmarks.setdefault(CHECKLIST, {})[item.kind] = Reading(status="worse")
    return benchmarks


def _of_cell(cell: Cell, workload: CheckedWorkload) -> Reading:
    is_worse = cell.status == "worse" or cell.awaits_acceptance
    directions = (metric.better for metric in workload.metrics if metric.name == cell.metric)
    return Reading(
        status="worse" if is_worse else cell.status,
        better=next(directions, "lower"),
        threshold=cell.threshold,
        is_better=cell.is_better,
        trouble=cell.trouble if is_worse and cell.trouble and cell.trouble.worse else None,
        located=tuple(cell.culprits),
        against=cell.against,
        cause=cell.findings[0].summary if cell.findings else "",
        alone=cell.alone and Ratio(**_rounded(cell.alone)),
        **_rounded(cell),
    )


def _name(workload: CheckedWorkload) -> str:
    """A test with no name of its own goes by its command, whose arguments are not for all eyes.

    The survey goes by the start of its benchmarks' names, by which a site finds it.
    """
    if survey.group(bundled := workload.workload.get("name", "")):
        return bundled
    if workload.name != " ".join(workload.workload.get("command", "").split()):
        return workload.name
    program = found[0] if (found := _PROGRAM.match(workload.name)) else "test"
    return program if program == workload.name else f"{program}-{cache_key(workload.name)[:4]}"


def _rounded(measured: Ratio) -> dict[str, Any]:
    """Five digits are more than a page shows, and take a third of the room."""

    def short(value: float | None) -> float | None:
        return None if value is None else float(f"{value:.5g}")

    interval = measured.interval and tuple(map(short, measured.interval))
    return {"ratio": short(measured.ratio), "interval": interval}
