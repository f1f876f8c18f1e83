import os
import shlex
from itertools import cycle
from pathlib import Path

import pytest

from otp_bisect.bisect.experiments.check import alone, survey_losses
from otp_bisect.bisect.store.result import Ratio
from otp_bisect.cli.commands import run_experiment
from otp_bisect.cli.options.entries import entries_of
from support.commands import result_in
from support.programs import write_files
from support.surveys import own_survey, simulate  # noqa: F401

# ruff: noqa: F811
SHARED_CACHE = os.environ["OTP_BISECT_CACHE"]
RELEASES = ("--prebuilt", "--engine=native", "--out=out")
TWO_AREAS = "--workload survey/ets --workload survey/maps"


@pytest.fixture
def with_releases(otp_bisect, monkeypatch):
    monkeypatch.setenv("OTP_BISECT_CACHE", SHARED_CACHE)
    return otp_bisect


@pytest.fixture
def entries(otp_bisect, monkeypatch):
    def of(typed):
        found = []
        collect = lambda options, _: found.extend(entries_of(options)) or 0  # noqa: E731
        monkeypatch.setattr(run_experiment, "run_experiment", collect)
        assert otp_bisect(*shlex.split(typed)).status == 0
        return found

    return of


def test_the_areas_their_benchmarks_and_the_code_of_one_are_listed(otp_bisect):
    assert "survey/ets" in otp_bisect("workloads").out
    assert "survey/ets/select_bound_key" in otp_bisect("workloads", "survey/ets").out
    code = otp_bisect("workloads", "survey/ets/select_bound_key").out
    assert "ets:select(" in code and "ets:lookup(" not in code


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("check 26 27 --workload survey/est", "did you mean survey/ets?"),
        ("check 26 27 --workload survy", "did you mean survey?"),
        ("run 26 27 --workload survey/select_scan", "did you mean survey/ets/select_scan?"),
        ("workloads survey/ets/lokup", "did you mean survey/ets/lookup?"),
        ("run 26 27 --workload survey/ets", "has 6 benchmarks, and `run` takes one"),
        ("check 26 27 --workload survey --metric p99", "survey has no metric 'p99'"),
        (f"check 26 27 {TWO_AREAS} --metric tme:3%", "survey/ets has no metric 'tme'"),
        (f"check 26 27 {TWO_AREAS} --workload router --metric ets/lookup.time", "has no metric"),
        ("sweep 26 27 --workload survey --metric peak_rss", "survey has no metric 'peak_rss'"),
        ("check 26 27 --workload survey --metric time:higher", "never better"),
        ("run 26 27 --workload survey/ets/lookup --eval ok", "--eval has no effect"),
    ],
)
def test_a_mistake_is_refused_before_any_build(otp_bisect, typed, said):
    ran = otp_bisect(*shlex.split(typed), "--engine=native" if "26" in typed else "--")
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_its_threshold_is_ten_percent_unless_the_user_gives_one(entries):
    both = entries("check 26 27 --workload survey/ets --workload router")
    assert {one.name: one.plan.min_change for one in both} == {"survey/ets": 0.1, "router": 0.03}
    assert entries("nightly master --workload survey --min-change 3%")[0].plan.min_change == 0.03


def test_it_leaves_a_metric_that_it_lacks_to_another_workload(entries):
    both = entries("check 26 27 --workload survey --workload router --metric p99 --metric time")
    named = [[metric.name for metric in one.plan.named_metrics] for one in both]
    assert named == [["time"], ["p99", "time"]]


def test_init_offers_it_only_for_want_of_a_benchmark(otp_bisect):
    said = otp_bisect("init").out
    assert said.index("may we upgrade?") < said.index("if not,") < said.index("--workload survey")
    assert '# workload = "survey"' in Path("otp-bisect.toml").read_text()
    Path("bench.erl").write_text("-module(bench). -export([run/0]). run() -> ok.")
    assert "survey" not in otp_bisect("init", "--force").out


@pytest.mark.real
def test_a_check_names_each_loss_alone_and_runs_only_what_is_open(
    with_releases, own_survey, monkeypatch
):
    own_survey(sort="ok", usort="ok", last="ok", enumerate="ok")
    levels = {"sort.time": 1.5, "usort.time": 3, "usort.memory": 2, "last.memory": 1.2}
    levels = {("29.0.1", name): factor for name, factor in levels.items()}
    levels |= {("21.3", f"enumerate.{kind}"): None for kind in ("time", "memory")}
    asked = simulate(monkeypatch, levels)
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 1, ran.err
    result = result_in("out")
    cells = [cell for cell in result["targets"][0]["cells"] if cell["benchmark"]]
    worse = ["own/usort.time", "own/usort.memory", "own/sort.time"]
    assert [one["metric"] for one in cells if one["status"] != "within"] == worse
    assert len(cells) == 6
    assert any("21.3 lacks their functions: own/enumerate." in note for note in result["notes"])
    assert "--metric memory --min-change 25% --workload survey/own/usort" in cells[1]["command"]
    assert cells[1]["command"] in ran.out and "survey/own/last" not in ran.out
    assert asked["29.0.1"][-1] == {"sort", "last"}


@pytest.mark.real
@pytest.mark.slow
def test_in_a_project_losses_are_ranked_by_its_calls(with_releases, own_survey, monkeypatch):
    own_survey(sort="ok", usort="ok")
    simulate(monkeypatch, {("29.0.1", "sort.time"): 1.5, ("29.0.1", "usort.time"): 3})
    project = {
        "rebar.config": "",
        "src/own.app.src": '{application, own, [{vsn, "1"}]}.',
        "src/own.erl": "-module(own). -export([f/1]).\nf(L) -> lists:sort(\nlists:sort(L)).",
    }
    write_files(Path(), project)
    ran = with_releases(
        "check", "26.2.5", "29.0.1", *RELEASES, "--probes=none", "--workload=survey"
    )
    cells = result_in("out")["targets"][0]["cells"]
    ranked = [(one["metric"], one["uses"]) for one in cells if one["status"] == "worse"]
    assert ranked == [("own/sort.time", 2), ("own/usort.time", 0)], ran.err
    assert "in 2 places of the project" in ran.out


@pytest.mark.real
def test_a_project_whose_calls_cannot_be_listed_is_told_so(with_releases, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {("22.3.4", "sort.time"): 2})
    write_files(Path(), {"erlang.mk": "", "src/own.erl": "-module(own)."})
    with_releases("check", "21.3", "22.3.4", *RELEASES, "--probes=none", "--workload=survey")
    assert any("neither rebar3 nor Mix builds it" in note for note in result_in("out")["notes"])


@pytest.mark.real
def test_an_area_that_cannot_run_is_not_a_go(with_releases, own_survey, monkeypatch):
    own_survey(new="ok")
    simulate(monkeypatch, {("21.3", f"new.{kind}"): None for kind in ("time", "memory")})
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 3, ran.err
    assert "none of its benchmarks runs on both" in ran.out


@pytest.mark.real
@pytest.mark.parametrize("others", [{}, {"sort": "ok"}])
def test_a_target_that_lacks_a_benchmark_is_not_a_go(
    with_releases, own_survey, monkeypatch, others
):
    own_survey(gone="ok", **others)
    simulate(monkeypatch, {("29.0.1", f"gone.{kind}"): None for kind in ("time", "memory")})
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 3, ran.err
    said = "29.0.1 lacks the functions of own/gone" if others else "none of its benchmarks runs"
    assert said in " ".join(ran.out.split())


@pytest.mark.real
def test_memory_that_no_benchmark_counts_is_a_loss(with_releases, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {("29.0.1", "peak_rss"): 3})
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 1, ran.err
    (worse,) = (one for one in result_in("out")["targets"][0]["cells"] if one["status"] == "worse")
    assert (worse["metric"], worse["command"]) == ("peak_rss", "")
    allowed = ("--probes=none", "--workload=survey", "--metric=peak_rss:300%")
    assert with_releases("check", "21.3", "29.0.1", *RELEASES, *allowed).status == 0


@pytest.mark.real
def test_crashes_are_ruled_out_only_by_runs_of_every_benchmark(
    with_releases, own_survey, monkeypatch
):
    own_survey(clear="ok", noisy="ok")
    asked = simulate(monkeypatch, {("29.0.1", "noisy.time"): cycle([0.92, 1.18])})
    with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    _trial, *runs = asked["29.0.1"]
    passes = result_in("out")["targets"][0]["cells"][0]
    assert passes["trouble"]["bad"]["runs"] == sum("clear" in run for run in runs) < len(runs)


@pytest.mark.real
@pytest.mark.slow
def test_a_real_loss_is_measured_again_alone(with_releases, own_survey):
    size = "list_to_integer(erlang:system_info(otp_release)) - 20"
    # Long enough to dwarf the 6 KB that measuring allocates.
    own_survey(seq=f"lists:sum(lists:seq(1, 20000 * ({size})))")
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 1, ran.err
    cells = {cell["metric"]: cell for cell in result_in("out")["targets"][0]["cells"]}
    assert cells["own/seq.memory"]["ratio"] == pytest.approx(9, rel=0.05)
    assert cells["own/seq.time"]["alone"]["ratio"] > 1.5


@pytest.mark.real
def test_what_was_found_alone_is_not_shown_for_another_entry(
    with_releases, own_survey, monkeypatch
):
    own_survey(sort="ok")
    simulate(monkeypatch, {("29.0.1", "sort.time"): 2})
    monkeypatch.setattr(alone, "_MOST_LOSSES", 3)
    monkeypatch.setattr(survey_losses, "_rank", lambda *_: 0)  # Else noise picks the first entry.
    monkeypatch.setattr(alone, "_alone", lambda *_: alone.Alone(Ratio(ratio=2), []))
    tables = (f"[[suite]]\nname = '{name}'\nworkload = 'survey'\n" for name in "ab")
    Path("otp-bisect.toml").write_text("".join(tables) + "vm-flags = '+P 2000000'\n")
    ran = with_releases("check", "21.3", "29.0.1", *RELEASES, "--probes=none")
    worse = (one for one in result_in("out")["targets"][0]["cells"] if one["status"] == "worse")
    assert {one["row"]: bool(one["alone"]) for one in worse} == {0: True, 1: False}, ran.err


@pytest.mark.real
def test_a_loss_between_neighbours_that_there_is_no_time_to_diagnose(
    with_releases, own_survey, monkeypatch
):
    own_survey(sort="ok")
    simulate(monkeypatch, {("22.3.4", "sort.time"): 2})
    monkeypatch.setattr(alone, "_MOST_LOSSES", 3)
    monkeypatch.setattr(alone, "_LEAST_SECONDS", 99)
    words = ("--probes=none", "--workload=survey", "--test=true", "--budget=90s")
    said = " ".join(with_releases("check", "21.3", "22.3.4", *RELEASES, *words).out.split())
    assert "cut short For survey: The budget left no time to diagnose own/sort.time" in said
    assert "otp-bisect run OTP-21.3 OTP-22.3.4 --metric time" in said


@pytest.mark.real
def test_a_sweep_gives_each_benchmark_its_curves(with_releases, own_survey, monkeypatch):
    own_survey(sort="ok", enumerate="ok")
    levels = {("21.3", f"enumerate.{kind}"): None for kind in ("time", "memory")}
    simulate(monkeypatch, levels | {("29.0.1", "sort.time"): 2})
    only_ends = "otp_bisect.bisect.experiments.suite_sweep.working_stops"
    monkeypatch.setattr(only_ends, lambda *_: [])
    ran = with_releases("sweep", "21.3", "29.0.1", *RELEASES, "--probes=none", "--workload=survey")
    assert ran.status == 0, ran.err
    curves = {curve["metric"]: curve for curve in result_in("out")["curves"]}
    assert list(curves) == ["own/sort.time", "own/sort.memory"]
    assert curves["own/sort.memory"]["overall"]["judgement"] == "same"
    step = curves["own/sort.time"]["points"][1]["step"]
    assert (step["judgement"], step["stands"]) == ("worse", True)
    assert step["ratio"] == pytest.approx(2, rel=0.02)
    assert "--to-commit" in step["command"] and "--workload survey/own/sort" in step["command"]


@pytest.mark.real
def test_a_sweep_refuses_a_metric_that_no_workload_gives(with_releases, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {})
    Path("own.erl").write_text("-module(own). -export([run/0]). run() -> lists:seq(1, 1000).")
    named = ("--workload=survey", "--workload=own.erl", "--metric=memry", "--probes=none")
    ran = with_releases("sweep", "28.x", "29.0.1", "--majors", *RELEASES, *named)
    assert (ran.status, "no metric 'memry'; did you mean memory?" in ran.err) == (2, True), ran.err


@pytest.fixture
def sweep_of_ends(with_releases, monkeypatch):
    monkeypatch.setattr("otp_bisect.bisect.experiments.suite_sweep.working_stops", lambda *_: [])

    def sweep():
        words = (*RELEASES, "--probes=none", "--workload=survey")
        ran = with_releases("sweep", "21.3", "29.0.1", *words)
        assert ran.status in (0, 3), ran.err
        return result_in("out")

    return sweep


@pytest.mark.real
@pytest.mark.parametrize(
    ("lacking", "verdict"), [("21.3", "no-regression"), ("29.0.1", "inconclusive")]
)
def test_a_sweep_gives_no_all_clear_if_a_benchmark_goes_missing(
    sweep_of_ends, own_survey, monkeypatch, lacking, verdict
):
    own_survey(sort="ok", gone="ok")
    simulate(monkeypatch, {(lacking, f"gone.{kind}"): None for kind in ("time", "memory")})
    result = sweep_of_ends()
    assert result["verdict"] == verdict
    assert ("own/gone" in result["reason"]) == (verdict == "inconclusive")


@pytest.mark.real
def test_a_sweep_gives_no_all_clear_if_the_peak_has_grown(sweep_of_ends, own_survey, monkeypatch):
    own_survey(sort="ok")
    simulate(monkeypatch, {("29.0.1", "peak_rss"): 3})
    result = sweep_of_ends()
    assert result["verdict"] == "inconclusive"
    assert "peak_rss from 21.3 to 29.0.1" in result["reason"]
