"""`nightly` with the survey, over nights on which its benchmarks come and go."""

import os
import time
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

from otp_bisect.bisect.experiments.check.survey import SurveyCheck
from otp_bisect.bisect.experiments.nightly import cell_hunts
from support import results
from support.commands import on_the_site, result_in
from support.surveys import own_survey, simulate  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real
SHARED_CACHE = os.environ["OTP_BISECT_CACHE"]


@pytest.fixture
def hunts(monkeypatch):
    """The plan and the good end of each. All find a culprit."""
    asked = []

    def hunt(plan, good, *_):
        asked.append((plan, good.runtime))
        return results.hunt(each=0).model_copy(update={"metric": plan.workload.metric})

    monkeypatch.setattr(cell_hunts, "run", hunt)
    return asked


@pytest.fixture
def night(otp_bisect, monkeypatch, hunts):
    monkeypatch.setenv("OTP_BISECT_CACHE", SHARED_CACHE)
    words = ["--baseline=21.3", "--prebuilt", "--engine=native", "--probes=none", "--out=out"]

    def run(head, *more):
        ran = otp_bisect("nightly", head, "--workload=survey", *words, *more)
        assert ran.status in (0, 1, 3), ran.err
        return ran.status, result_in("out")["nights"][-1]["outcome"]

    return run


def lacking(version, name):
    return {(version, f"{name}.{kind}"): None for kind in ("time", "memory")}


def fates():
    return [fate for fate, _ in on_the_site("otp-bisect-state")]


@pytest.mark.parametrize("others", [{}, {"sort": "ok"}])
def test_a_benchmark_that_the_head_breaks_is_hunted_as_a_failure(
    night, own_survey, monkeypatch, hunts, others
):
    own_survey(gone="ok", **others)
    simulate(monkeypatch, lacking("23.3.4", "gone"))
    assert (night("23.3.4"), night("23.3.4")) == ((1, "regression"), (1, "known"))
    ((plan, _),) = hunts
    assert (plan.workload.workload, plan.find) == ("survey/own/gone", "failure")
    assert "--workload survey/own/gone --find failure" in Path("out/summary.md").read_text()
    assert fates() == ["stands"]
    assert (night("29.0.1"), fates()) == ((0, "recovered"), ["gone"])


@pytest.mark.parametrize(
    ("later", "find"),
    [({("29.0.1", "new.time"): 5}, "regression"), (lacking("29.0.1", "new"), "failure")],
)
def test_a_benchmark_that_the_baseline_lacks_is_watched_from_the_first_head_that_has_it(
    night, own_survey, monkeypatch, hunts, later, find
):
    own_survey(sort="ok", new="ok")
    simulate(monkeypatch, lacking("21.3", "new") | later)
    assert (night("23.3.4"), hunts) == ((0, "no-regression"), [])
    assert "2 metrics held" in Path("out/summary.md").read_text()
    assert night("29.0.1") == (1, "regression")
    asked = {(plan.workload.workload, plan.find, good) for plan, good in hunts}
    assert asked == {("survey/own/new", find, "23.3.4")}


def test_a_lost_gain_still_stands_once_the_survey_has_changed(night, own_survey, monkeypatch):
    own_survey(sort="ok", last="ok")
    # The small loss keeps the baseline from moving to the gain.
    simulate(monkeypatch, {("23.3.4", "sort.time"): 0.5, ("23.3.4", "last.time"): 1.05})
    assert (night("23.3.4"), night("29.0.1")) == ((0, "no-regression"), (1, "regression"))
    own_survey(sort="ok", last="ok", new="ok")
    assert (night("29.0.1")[0], fates()) == (1, ["stands"])


def test_accepting_takes_no_unseen_loss_once_the_survey_has_changed(night, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {("23.3.4", "sort.time"): 2, ("29.0.1", "sort.time"): 10})
    assert night("23.3.4") == (1, "regression")
    own_survey(sort="ok", new="ok")
    assert night("29.0.1", "--accept") == (1, "regression")
    assert result_in("out")["good"]["revision"] == "23.3.4"


def test_accepting_takes_no_unseen_loss_after_a_night_that_passed(night, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {("29.0.1", "sort.time"): 5})
    assert night("23.3.4") == (0, "no-regression")
    assert night("29.0.1", "--accept") == (1, "regression")


def test_the_hint_to_accept_names_what_is_still_undecided(night, own_survey, monkeypatch):
    own_survey(sort="ok", last="ok")
    noisy = cycle([0.7, 1.1, 1.7])
    simulate(monkeypatch, {("23.3.4", "sort.time"): 3, ("23.3.4", "last.time"): noisy})
    skipped, measure = [], SurveyCheck.measure
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skipped))
    monkeypatch.setattr("otp_bisect.bisect.measure.budget.time", clock)

    def spend_the_budget_once_lost(workload, labels, cells, *rest):
        measure(workload, labels, cells, *rest)
        if any(cell.status == "worse" for cell in workload.judge(labels[0], cells).cells):
            skipped.append(workload.context.budget.seconds_left)

    monkeypatch.setattr(SurveyCheck, "measure", spend_the_budget_once_lost)
    assert night("23.3.4", "--budget=1h") == (1, "regression")
    undecided = result_in("out")["hint"].partition("still undecided: ")[2]
    assert "own/last.time" in undecided and "own/sort.time" not in undecided
