"""`nightly` with a suite, and on releases."""

import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from otp_bisect.bisect.experiments.check.workload import WorkloadCheck
from otp_bisect.bisect.experiments.nightly import cell_hunts, suite_night
from otp_bisect.bisect.measure.budget import Budget
from otp_bisect.workloads.metrics.sample import WorkloadFailed
from otp_bisect.workloads.run.survey import SurveyRunner
from support import results
from support.commands import on_the_site, result_in
from support.flaky import printing, since
from support.histories import BUILD_COMMAND, RUN_COMMAND, make_history
from support.surveys import own_survey, simulate  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real
SHARED_CACHE = os.environ["OTP_BISECT_CACHE"]


@pytest.fixture
def repo(tmp_path):
    return make_history(tmp_path / "otp.git", commits=1)


@pytest.fixture
def night(otp_bisect, repo):
    Path("otp-bisect.toml").write_text(
        f"repo = '{repo.path}'\nengine = 'native'\nprobes = 'none'\nrevert-test = false\n"
        f"build-command = {json.dumps(BUILD_COMMAND)}\nbuild-key = 'same'\n"
        f"[[suite]]\nname = 'api'\ncommand = {json.dumps(RUN_COMMAND)}\nmetric = 'throughput:10%'\n"
        f"[[suite]]\nname = 'unit'\ntest = {json.dumps(f'! {since(5)}')}\n"
    )

    def run(*arguments):
        ran = otp_bisect("nightly", "master", "--out", "out", *arguments)
        assert ran.status in (0, 1), ran.err
        return ran.status, result_in("out")["nights"][-1]["outcome"]

    return run


def located():
    cells = result_in("out")["targets"][0]["cells"]
    return [cell["located"]["first_bad"] for cell in cells if cell["status"] == "worse"]


def test_a_suite_is_watched_from_its_first_night_to_a_recovery(night, repo):
    assert night() == (0, "baseline")
    repo.add([{"factor": 0.95}, {"factor": 0.5}, {}])
    assert night() == (1, "regression")
    assert located() == [repo.ids[2]]
    assert len(list(Path("out/hunts").glob("*/report.html"))) == 1
    assert night() == (1, "known")
    assert on_the_site() == [("stands", [repo.ids[2]])]
    repo.commit(2)
    assert night() == (0, "recovered")
    assert on_the_site() == [("gone", [repo.ids[2]])]
    assert result_in("out")["good"]["revision"] == repo.ids[0]
    assert not list(Path("out/hunts").glob("*/report.html"))


def watch(**factors):
    """Makes the suite a workload for each name, whose throughput follows these commits' factors."""
    file = Path("otp-bisect.toml")
    tables = file.read_text().partition("[[suite]]")[0]
    for name, numbers in factors.items():
        command = RUN_COMMAND.replace("factor_*.c", f"factor_[0{numbers}].c")
        tables += f"[[suite]]\nname = '{name}'\ncommand = {json.dumps(command)}\n"
        tables += "metric = 'throughput:10%'\n"
    file.write_text(tables)


@pytest.fixture
def hunted(monkeypatch):
    """The plan of each hunt."""
    plans, hunt = [], cell_hunts.run
    monkeypatch.setattr(cell_hunts, "run", lambda *a: plans.append(a[0]) or hunt(*a))
    return plans


@pytest.mark.parametrize(
    ("other", "status"), [(0.95, 0), pytest.param(0.5, 1, marks=pytest.mark.slow)]
)
def test_a_gain_is_guarded_while_another_loss_holds_the_baseline(night, repo, other, status):
    watch(api="1", db="24")
    repo.add([{"factor": other}, {"factor": 2}])
    assert night("--baseline", "OTP-21.0")[0] == status
    repo.add([{}, {"factor": 0.5}, {}])
    assert night() == (1, "regression")
    result = result_in("out")
    cell = result["targets"][0]["cells"][-1]
    assert (result["good"]["revision"], result["decision"]) == (repo.ids[0], "no-go")
    assert (cell["against"], cell["ratio"]) == (repo.ids[2], pytest.approx(0.5))
    assert located()[-1] == repo.ids[4] and ("stands", [repo.ids[4]]) in on_the_site()
    summary = Path("out/summary.md").read_text()
    assert f"{repo.ids[2][:10]}, which was better than the baseline" in summary
    assert ("has lost a gain" in summary) == (not status)
    assert night("--accept") == (0, "accepted")


def test_a_second_loss_in_a_cell_is_news_and_no_head_is_hunted_twice(night, repo, hunted):
    watch(api="1-9")
    repo.add([{"factor": 0.5}, {}])
    assert night("--baseline", "OTP-21.0") == (1, "regression")
    assert (night(), len(hunted), located()) == ((1, "known"), 1, [repo.ids[1]])
    repo.add([{}, {"factor": 0.8}, {}])
    assert (night(), located()) == ((1, "regression"), [repo.ids[4]])
    assert on_the_site() == [("stands", [repo.ids[4], repo.ids[1]])]
    repo.commit()
    assert night() == (1, "known")


def test_the_only_new_commit_is_the_culprit_without_a_hunt(night, repo, hunted):
    watch(api="1-9")
    repo.commit(0.5)
    assert night("--baseline", "OTP-21.0") == (1, "regression")
    assert (located(), hunted) == ([repo.ids[1]], [])
    assert on_the_site() == [("stands", [repo.ids[1]])]


def test_a_later_commit_cannot_be_the_loss_that_was_seen_before_it(night, repo, monkeypatch):
    watch(api="1-9")
    repo.add([{"factor": 0.5}, {}])
    with monkeypatch.context() as patch:
        patch.setattr(cell_hunts.CellHunts, "_hunted", lambda _hunts, _name, cell: cell)
        assert (night("--baseline", "OTP-21.0"), night()) == ((1, "regression"), (1, "known"))
    repo.add([{"factor": 0.5}, {}])
    assert night() == (1, "regression")


@pytest.fixture
def skip(monkeypatch):
    """Lets so many seconds pass for every budget."""
    skipped = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skipped))
    monkeypatch.setattr("otp_bisect.bisect.measure.budget.time", clock)
    return skipped.append


@pytest.mark.parametrize("slow", ["db", pytest.param("api", marks=pytest.mark.slow)])
def test_a_check_that_could_take_any_budget_leaves_time_to_hunt(
    night, repo, monkeypatch, skip, slow
):
    """Either the cell beside the loss takes all that it gets, or the one with the loss does."""
    measure = WorkloadCheck.measure

    def slowly(workload, *arguments):
        if workload.entry.name != slow or workload.context.budget.seconds_left > 3000:
            measure(workload, *arguments)
        if workload.entry.name == slow:
            skip(workload.context.budget.seconds_left)
        workload.seconds = workload.entry.name == "db"

    monkeypatch.setattr(WorkloadCheck, "measure", slowly)
    watch(api="2", db="")
    repo.add([{}, {"factor": 0.5}, {}])
    assert night("--baseline", "OTP-21.0", "--budget=1h") == (1, "regression")
    if slow == "api":
        assert "before api throughput was hunted" in result_in("out")["notes"][-1]
        assert night("--budget=1h") == (1, "known")
    assert located() == [repo.ids[2]]


@pytest.mark.slow
def test_a_night_with_no_time_to_check_a_gain_is_undecided(
    otp_bisect, night, repo, monkeypatch, skip
):
    watch(api="1", db="2")
    repo.add([{"factor": 0.95}, {"factor": 2}])
    night("--baseline", "OTP-21.0")
    repo.commit()
    with monkeypatch.context() as patch:
        check = suite_night.check_in
        patch.setattr(suite_night, "check_in", lambda *a: (check(*a), skip(10**6))[0])
        ran = otp_bisect("nightly", "master", "--out", "out")
    assert (ran.status, "whether its earlier gain holds" in " ".join(ran.out.split())) == (3, True)
    assert night() == (0, "no-regression")


@pytest.mark.slow
def test_a_hunt_that_takes_any_budget_does_not_keep_the_others_waiting(
    night, repo, monkeypatch, skip, hunted
):
    hunt = cell_hunts.run

    def endless_for_api(plan, *arguments):
        found = hunt(plan, *arguments)
        if not plan.out.name.startswith("api"):
            return found
        skip(plan.budget)
        return found.model_copy(update={"culprits": [], "remaining": repo.ids[1:3]})

    monkeypatch.setattr(cell_hunts, "run", endless_for_api)
    watch(api="1", db="3")
    repo.add([{"factor": 0.5}, {}, {"factor": 0.5}])
    night("--baseline", "OTP-21.0")
    night()
    assert result_in("out")["targets"][0]["cells"][-1]["located"]["first_bad"] == repo.ids[3]
    assert [plan.within for plan in hunted] == [(), (), tuple(repo.ids[1:3])]


def test_a_test_that_starts_to_fail_is_hunted_too(night, repo):
    repo.add([{}, {}, {}, {}, {"factor": 1}, {}])
    assert night("--baseline", "OTP-21.0") == (1, "regression")
    assert located() == [repo.ids[5]]
    assert on_the_site() == [("stands", [repo.ids[5]])]


@pytest.mark.slow
def test_a_metric_that_goes_missing_is_hunted_as_a_failure(night, repo):
    file = Path("otp-bisect.toml")
    command = json.dumps(printing('{"throughput": 100, "p99": 10}', '{"throughput": 100}', 2))
    table = f"[[suite]]\ncommand = {command}\nmetrics = ['throughput', 'p99']\n"
    file.write_text(file.read_text().partition("[[suite]]")[0] + table)
    repo.add([{}, {"factor": 1}, {}])
    assert night("--baseline", "OTP-21.0") == (1, "regression")
    assert located() == [repo.ids[2]]


@pytest.mark.slow
def test_a_hunt_that_the_budget_cuts_short_says_so(night, repo, monkeypatch):
    hunt = cell_hunts.run

    def hunt_with_no_time(*arguments):
        monkeypatch.setattr(Budget, "seconds_left", 0.0)
        return hunt(*arguments)

    monkeypatch.setattr(cell_hunts, "run", hunt_with_no_time)
    repo.add([{}, {"factor": 0.5}, {}])
    assert night("--baseline", "OTP-21.0", "--workload", "api") == (1, "regression")
    assert "The budget ran out before api throughput was located." in result_in("out")["notes"]


@pytest.mark.slow
def test_accepting_takes_the_loss_that_was_seen_and_no_later_one(night, repo):
    repo.commit(0.5)
    assert night("--baseline", "OTP-21.0") == (1, "regression")
    repo.commit(0.5)
    assert night("--accept") == (1, "regression")
    assert result_in("out")["good"]["revision"] == repo.ids[1]
    assert night("--accept") == (0, "accepted")


def test_the_files_prebuilt_is_not_applied_to_a_branch(otp_bisect, repo):
    Path("otp-bisect.toml").write_text(f"prebuilt = true\nrepo = '{repo.path}'\n")
    cheaply = ["--engine", "native", "--probes", "none", "--command", RUN_COMMAND]
    ran = otp_bisect("nightly", "no-such-branch", *cheaply)
    assert "unknown revision" in ran.err


@pytest.mark.slow
def test_the_newest_patch_of_a_series_is_checked_against_the_one_in_use(tmp_path, monkeypatch):
    from otp_bisect.cli.main import execute

    monkeypatch.chdir(tmp_path)
    erl = '"$OTP_PREFIX/bin/erl"'
    words = ["nightly", "23.x", "--prebuilt", "--engine", "native", "--test", f"test -x {erl}"]
    assert execute([*words, "--baseline", "23.3.4", "--out", "out"]) == 0
    result = result_in("out")
    assert (result["decision"], result["good"]["label"]) == ("go", "23.3.4")
    assert result["recommended"].startswith("23.3.4.")
    assert execute([*words[:1], "22.x", *words[2:], "--out", "out"]) == 2


@pytest.mark.slow
def test_a_call_that_no_test_makes_fails_the_night_once_its_function_is_gone(tmp_path, monkeypatch):
    from otp_bisect.cli.main import execute

    monkeypatch.chdir(tmp_path)
    Path("names.erl").write_text(
        "-module(names).\n-export([run/0, of_file/1]).\n"
        "run() -> lists:seq(1, 1000).\nof_file(File) -> file:pid2name(File).\n"
    )
    words = ["nightly", "27.3.4", "--prebuilt", "--engine", "native", "--workload", "names.erl"]
    for outcome in ("regression", "known"):
        assert execute([*words, "--baseline", "26.2.5", "--budget", "1m", "--out", "out"]) == 1
        assert result_in("out")["nights"][-1]["outcome"] == outcome
    assert "`file:pid2name/1` no longer exists" in Path("out/summary.md").read_text()


def test_a_night_of_the_survey_hunts_each_benchmark_alone_and_never_all_together(
    otp_bisect, own_survey, monkeypatch
):
    own_survey(sort="ok", last="ok")
    simulate(monkeypatch, {("23.3.4", "sort.time"): 2, ("23.3.4", "peak_rss"): 3})
    monkeypatch.setenv("OTP_BISECT_CACHE", SHARED_CACHE)
    hunts = []

    def hunt(plan, good, bad, progress):
        hunts.append(plan)
        return results.hunt(each=0)

    monkeypatch.setattr(cell_hunts, "run", hunt)
    words = ["23.3.4", "--baseline=21.3", "--prebuilt", "--engine=native", "--probes=none"]
    ran = otp_bisect("nightly", *words, "--workload=survey", "--out=out")
    assert ran.status == 1, ran.err
    ((workload, command),) = [(p.workload, p.suggest("sweep", [], prebuilt=True)) for p in hunts]
    assert (workload.workload, workload.metric) == ("survey/own/sort", "time")
    assert "--workload survey/own/sort" in command

    assert "2 regressions stand" in otp_bisect("report", "otp-bisect-state", "--out=site").out
    pages = sorted(Path("site/benchmarks").iterdir())
    assert [page.stem for page in pages] == ["survey-own-last", "survey-own-sort", "survey"]
    text = pages[1].read_text(encoding="utf-8")
    assert "lists:sort/1." in text and "Rework part 313" in text


@pytest.fixture
def survey_night(otp_bisect, own_survey, monkeypatch):
    own_survey(sort="ok")
    monkeypatch.setenv("OTP_BISECT_CACHE", SHARED_CACHE)
    monkeypatch.setattr(cell_hunts, "run", lambda *_: results.hunt(each=0))
    words = ["29.0.1", "--prebuilt", "--engine=native", "--probes=none"]
    return lambda *more: otp_bisect("nightly", *words, *more)


def test_a_loss_in_a_named_survey_is_unsettled_while_its_runs_fail(survey_night, monkeypatch):
    Path("otp-bisect.toml").write_text("[[suite]]\nname = 'otp'\nworkload = 'survey'\n")
    simulate(monkeypatch, {("29.0.1", "sort.time"): 2})
    assert survey_night("--baseline=21.3", "--out=first").status == 1
    passing = SurveyRunner.run

    def run(runner, environment, session):
        if environment.runtime.version == "29.0.1":
            raise WorkloadFailed("it crashed")
        return passing(runner, environment, session)

    monkeypatch.setattr(SurveyRunner, "run", run)
    assert survey_night("--out=second").status == 1
    assert sorted(fate for fate, _ in on_the_site("otp-bisect-state")) == ["stands", "unsettled"]


def test_a_benchmark_that_two_workloads_have_is_recorded_at_its_worst(survey_night, monkeypatch):
    Path("otp-bisect.toml").write_text(
        "[[suite]]\nworkload = 'survey/own'\nmetric = 'time:5%'\n"
        "[[suite]]\nworkload = 'survey'\nmetric = 'time:50%'\n"
    )
    simulate(monkeypatch, {("29.0.1", "sort.time"): 1.2})
    assert survey_night("--baseline=21.3", "--out=out").status == 1
    assert [fate for fate, _ in on_the_site("otp-bisect-state")] == ["stands"]
