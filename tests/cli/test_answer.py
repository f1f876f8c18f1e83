"""The closing lines, drawn from stored results."""

from pathlib import Path

import pytest

from otp_bisect.bisect.store.result import Culprit, save_result
from otp_bisect.cli.output import answer
from support import results


def closing_lines(otp_bisect, monkeypatch, result):
    monkeypatch.setattr("otp_bisect.reports.write.write_reports", lambda *_: None)
    save_result(result, Path("result.json"))
    return " ".join(otp_bisect("report", ".").out.split())


def test_a_comparison_has_its_table_and_no_culprits(otp_bisect, monkeypatch):
    side = Culprit(first_bad="b+464c", last_good="a", candidates=["b"], probability=1, ratio=0.5)
    result = results.comparison().model_copy(update={"culprits": [side, side]})
    said = closing_lines(otp_bisect, monkeypatch, result)
    assert not any(words in said for words in ("464c", "last good", "overall"))
    assert "finding conda:22.3.4 against conda:21.3:" in said


def test_a_diagnosis_that_was_cut_short_says_so(otp_bisect, monkeypatch):
    note = "The budget ran out before the diagnosis was complete."
    quiet = results.diagnosis("a", "b").model_copy(update={"findings": []})
    result = results.hunt(each=0, findings=[], diagnoses=[quiet], notes=[note])
    said = closing_lines(otp_bisect, monkeypatch, result)
    assert f"{note} The same command carries on." in said
    assert "No cause has been found yet" in said


@pytest.mark.parametrize(
    ("kind", "style"),
    [("no-regression", "bold green"), ("clear-but-worse", "bold yellow"), ("culprit", "bold red")],
)
def test_only_a_plain_all_clear_is_green(kind, style):
    assert answer._style(results.EVERY_KIND[kind]()) == style


def test_report_lists_the_results_inside_a_folder(otp_bisect):
    Path("all/run-21-22").mkdir(parents=True)
    Path("all/run-21-22/result.json").touch()
    ran = otp_bisect("report", "all")
    assert (ran.status, "all/run-21-22" in ran.err) == (2, True)
