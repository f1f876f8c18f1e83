"""What every output says of a check's cells."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from otp_bisect.bisect.store import result as model
from otp_bisect.bisect.store.decisions import Cell, CheckedTarget
from otp_bisect.cli.output.answer import show_answer
from otp_bisect.reports.formats.junit import junit
from otp_bisect.reports.formats.page import report_page
from otp_bisect.reports.formats.summary import summary
from otp_bisect.reports.text.check import cells
from support import results


def checked(decision, *judged, **workload):
    return results.bare(
        kind="check",
        decision=decision,
        good=model.End(name="26", revision="26", label="26"),
        targets=[CheckedTarget(label="27", decision=decision, cells=judged)],
        workloads=[model.CheckedWorkload(name="unit", **workload)],
    )


def passed(runs):
    return model.Trouble(good=model.RunCounts(runs=runs), bad=model.RunCounts(runs=runs))


def outputs(result, capsys):
    show_answer(result, Path("out"))
    return [capsys.readouterr().out, summary(result), junit(result), report_page(result)]


@pytest.mark.parametrize(
    ("runs", "rate", "words"),
    [
        (4, 0.684, "against 26. But unit ran only 4 times, and may fail in up to 69% of runs."),
        (4, None, "against 26. But unit ran only 4 times, and may fail in up to 74% of runs."),
        (60, 0.074, "Not ruled out: failures in up to 7.4% of the runs of unit."),
    ],
)
def test_a_go_says_beside_the_decision_what_its_runs_leave_open(capsys, runs, rate, words):
    cell = Cell(row=0, status="within", trouble=passed(runs), unexcluded_failure_rate=rate, tests=9)
    terminal, markdown, xml, page = outputs(checked("go", cell), capsys)
    decision = ElementTree.fromstring(xml.encode()).find(".//testcase[@name='decision']")
    tops = [
        terminal.partition("\n\n")[0],
        markdown.partition("###")[0],
        decision.findtext("system-out").partition("###")[0],
        page.partition("</header>")[0],
    ]
    assert [words in top and "with 9 tests" in top for top in tops] == [True] * 4


@pytest.mark.parametrize("decision", ["undecided", "no-go"])
def test_an_undecided_cell_says_why_wherever_it_is_shown(capsys, decision):
    reason = "4 runs are too few to rule out crashes"
    rose = {"ratio": 1.16, "interval": (1.098, 1.22), "threshold": 0.25, "trouble": passed(4)}
    cell = Cell(row=0, metric="time", status="undecided", reason=reason, **rose)
    worse = [Cell(row=0, metric="p99", status="worse", **rose)] * (decision == "no-go")
    result = checked(decision, cell, *worse)
    assert [reason in output for output in outputs(result, capsys)] == [True] * 4
    assert cells.what_happened(result, cell) == (
        "time rose by 16% (9.8% to 22%), which so far is within the threshold of 25%; "
        f"undecided, as {reason}"
    )


@pytest.mark.parametrize(
    ("status", "before", "after", "words"),
    [
        ("worse", [0, 0], [189_000, 189_000], "errors rose from zero to 189,000"),
        ("within", [0, 0], [0, 0], "errors is zero on both"),
        ("undecided", [0, 0], [0, 3], "errors is above zero in 1 of 2 runs, against 0 of 2 on 26"),
        ("undecided", [5], [5], "errors has too few runs for an estimate"),
    ],
)
def test_a_cell_without_a_ratio_gives_values_and_no_percentage(status, before, after, words):
    run = {"purpose": "comparison", "block": 0, "started": results.STARTED, "seconds": 1}
    runs = [
        model.Run(subject=side, metrics={"errors": value}, **run)
        for side, values in (("26", before), ("27", after))
        for value in values
    ]
    cell = Cell(row=0, metric="errors", threshold=0.03, status=status, trouble=passed(2))
    sides = [results.subject(name, 1, "side") for name in ("26", "27")]
    result = checked("undecided", cell, subjects=sides, runs=runs)
    assert cells.what_happened(result, cell).removesuffix("; undecided") == words
    assert cells.details(result, cell) == []


def test_an_undecided_check_does_not_sound_like_a_loss(capsys):
    terminal, *_ = outputs(checked("undecided", Cell(row=0, status="undecided")), capsys)
    assert terminal.startswith("Undecided: it is not yet known whether 27 is as good as 26.")


@pytest.mark.parametrize("uses", [(2, None, 0), (None, None, None)])
def test_the_order_of_the_surveys_losses_is_explained_in_a_project(capsys, uses):
    loss = {"row": 0, "status": "worse", "description": "Work.", **results.about(1.5)}
    losses = [
        Cell(benchmark=f"survey/a/{name}", metric=f"a/{name}.time", uses=places, **loss)
        for name, places in zip("xyz", uses, strict=True)
    ]
    terminal, markdown, _, page = outputs(checked("no-go", *losses), capsys)
    for words in ("ranked by", "in 2 places", "no calls to count", "not directly"):
        assert {words in one for one in (terminal, markdown, page)} == {any(uses)}
