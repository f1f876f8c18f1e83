import json
import shutil
from pathlib import Path

import pytest

from otp_bisect.bisect.experiments.nightly.state import held_state, load_state
from otp_bisect.bisect.measure.budget import Budget
from otp_bisect.bisect.measure.building.builds import Builds
from otp_bisect.host.errors import UsageError
from support.commands import on, on_the_site, otp_bisect, result_in  # noqa: F401
from support.histories import EMULATOR, RUN_COMMAND, make_history

# ruff: noqa: F811
SAMPLE = Path(__file__).with_name("nightly_state_1.json")
STATE = Path("otp-bisect-state/state.json")


@pytest.fixture
def repo(tmp_path):
    return make_history(tmp_path / "otp", commits=3)


@pytest.fixture
def night(otp_bisect, repo, monkeypatch):
    """Runs a night, and gives its outcome, its exit status and the commits that it blames."""
    from otp_bisect.reports import write

    def run(*options, command=RUN_COMMAND, reports=False):
        with monkeypatch.context() as patched:
            if not reports:
                patched.setattr(write, "write_reports", lambda result, folder: [])
            arguments = [*on(repo, command), "--no-revert-test", "--out=out", *options]
            run.ran = otp_bisect("nightly", "master", *arguments)
        assert run.ran.status in (0, 1, 3), run.ran.err
        run.result = result_in("out")
        tonight = run.result["nights"][-1]
        return tonight["outcome"], run.ran.status, tonight["culprits"]

    return run


def quiet(repo, count=2):
    repo.add([{}] * count)


@pytest.mark.real
def test_a_regression_comes_stays_and_is_fixed(night, repo):
    assert night() == ("baseline", 0, [])
    repo.commit(relevant=False)
    assert night() == ("unchanged", 0, [])
    quiet(repo)
    assert night() == ("no-regression", 0, [])
    culprit = repo.add([{}, {"factor": 0.5}, {}])[1]
    assert night() == ("regression", 1, [culprit])
    found = night.result["nights"][-1]["date"]
    assert on_the_site() == [("stands", [culprit])]

    quiet(repo, 8)
    assert night(reports=True) == ("known", 1, [culprit])
    assert night.result["cost"]["builds"] == 3  # The baseline, last night's head and tonight's.
    assert all(run["started"] > found for run in night.result["runs"])

    repo.commit(factor=2)
    assert night(reports=True) == ("recovered", 0, [])
    assert night.ran.out.startswith("Recovered")
    ratios = [one["ratio"] for one in night.result["nights"]]
    assert ratios == pytest.approx([None, None, 1, 0.5, 0.5, 1])
    assert Path("out/trend.html").exists()
    assert on_the_site() == [("gone", [culprit])]


@pytest.mark.real
def test_small_losses_add_up_against_a_baseline_that_stays(night, repo):
    night()
    repo.commit(factor=0.98)
    assert night()[:2] == ("no-regression", 0)
    repo.commit(factor=0.98)
    assert night()[:2] == ("regression", 1)
    assert night.result["overall"]["ratio"] == pytest.approx(0.98**2)
    blamed = {commit for culprit in night.result["culprits"] for commit in culprit["candidates"]}
    assert blamed == set(repo.ids[-2:])
    assert night()[:2] == ("known", 1)


@pytest.mark.real
@pytest.mark.parametrize("order", ["revert first", "loss first", "mended elsewhere"])
def test_a_mended_culprit_gives_way_to_a_new_one_of_the_same_size(night, repo, order):
    first = repo.commit(factor=0.5)
    assert night("--baseline", "OTP-22") == ("regression", 1, [first])
    revert, loss = {"files": {f"{EMULATOR}/factor_3.c": None}, "relevant": False}, {"factor": 0.5}
    commits = {
        "revert first": [revert, loss],
        "loss first": [loss, revert],
        "mended elsewhere": [{"factor": 2}, loss],
    }[order]
    second = repo.add([{}, *commits, {}])[1 + commits.index(loss)]
    options = ["--revert-test"] if order == "mended elsewhere" else []
    assert night(*options) == ("regression", 1, [second])
    assert on_the_site() == [("stands", [second])]
    assert night() == ("known", 1, [second])


@pytest.mark.real
def test_a_night_that_fails_leaves_no_passing_report(night, otp_bisect, repo):
    night(reports=True)
    assert otp_bisect("nightly", "no-such-branch", *on(repo), "--out=out").status == 2
    assert "<error " in Path("out/junit.xml").read_text()
    assert not Path("out/summary.md").exists()
    assert result_in("out/previous")["verdict"] == "no-regression"


@pytest.mark.real
def test_a_gain_does_not_hide_a_later_loss(night, repo):
    repo.commit(factor=2)
    assert night("--baseline", "OTP-21") == ("no-regression", 0, [])
    culprit = repo.commit(factor=0.7)
    assert night() == ("regression", 1, [culprit])


@pytest.mark.real
@pytest.mark.slow
def test_a_known_regression_hides_no_second_and_accepting_takes_only_what_was_seen(night, repo):
    first = repo.commit(factor=0.5)
    assert night("--baseline", "OTP-22") == ("regression", 1, [first])
    second = repo.add([{"factor": 0.8}, {}])[0]
    assert night() == ("regression", 1, [second])
    assert on_the_site() == [("stands", [first, second])]
    assert night() == ("known", 1, [first, second])
    third = repo.commit(factor=0.9)
    assert night("--accept") == ("regression", 1, [third])
    assert night("--accept") == ("accepted", 0, [])
    assert load_state(STATE).baseline == third
    fourth = repo.commit(factor=0.5)
    assert night("--accept") == ("regression", 1, [fourth])


@pytest.mark.real
def test_a_night_cut_short_is_carried_on_by_another_runner(night, repo, monkeypatch, empty_cache):
    night()
    culprit = repo.add([*[{}] * 41, {"factor": 0.5}, *[{}] * 22])[41]
    with monkeypatch.context() as patched:
        build = Builds.build

        def spend_the_budget_on_six_sides(builds, sides):
            build(builds, sides)
            if len(builds.sides) >= 6:
                patched.setattr(Budget, "seconds_left", 0)

        patched.setattr(Builds, "build", spend_the_budget_on_six_sides)
        assert night()[:2] == ("unfinished", 1)
    assert on_the_site() == [("stands", [])]
    remaining = load_state(STATE).pending.remaining
    assert culprit in remaining
    assert len(remaining) <= 16

    shutil.rmtree("out")
    shutil.rmtree(empty_cache)
    quiet(repo)
    assert night() == ("regression", 1, [culprit])
    tried = {s["revision"] for s in night.result["subjects"] if s["role"] == "candidate"}
    edge = repo.ids[repo.ids.index(remaining[0]) - 1]
    later = repo.ids[repo.ids.index(culprit) :]  # These only check that the loss lasts.
    assert tried <= {edge, *remaining, *later}


@pytest.mark.real
def test_a_force_push_that_removes_the_baseline_hides_no_loss(night, repo):
    night()
    culprit = repo.commit(factor=0.5, parent=repo.ids[1])
    repo.git("tag", "--delete", "OTP-22.0")
    repo.git("gc", "--quiet", "--prune=now")
    assert night() == ("regression", 1, [culprit])
    assert load_state(STATE).baseline == repo.ids[1]
    repo.commit(parent=repo.ids[1])
    assert night() == ("recovered", 0, [])


@pytest.mark.real
def test_a_changed_workload_is_not_told_of_the_old_ones_regression(night, repo):
    repo.commit(factor=0.5)
    assert night("--baseline", "OTP-22")[0] == "regression"
    assert night(command="""echo '{"time": 1.25}'""") == ("no-regression", 0, [])
    assert load_state(STATE).baseline == repo.ids[2]
    assert [one["ratio"] for one in night.result["nights"]] == [None, 1]


@pytest.mark.real
def test_another_branchs_state_is_refused(night, otp_bisect, repo):
    night()
    repo.commit(branch="maint", parent=repo.ids[0])
    before = STATE.read_bytes()
    ran = otp_bisect("nightly", "maint", *on(repo))
    assert (ran.status, STATE.read_bytes()) == (2, before)
    assert "a --state of its own" in ran.err


def test_a_state_of_format_1_opens():
    state = load_state(SAMPLE)
    assert [one.outcome for one in state.nights] == [
        "baseline",
        "no-regression",
        "regression",
        "known",
    ]
    assert state.known.culprits[0].first_bad == state.nights[2].culprits[0]
    assert state.nights[-1].ratio == pytest.approx(0.98**2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 1, "ref"', "truncated"), (json.dumps({"format": 2}), "newer"), ("[]", "damaged")],
)
def test_a_state_that_cannot_be_read_is_refused(tmp_path, text, cause):
    (tmp_path / "state.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_state(tmp_path / "state.json")


def test_two_nights_do_not_share_a_state(tmp_path):
    with held_state(tmp_path), pytest.raises(UsageError, match="another"), held_state(tmp_path):
        pass
