"""An all-clear only when BAD is no worse, and no claim beyond the runs: through the command."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.commands import on, result_in
from support.flaky import TROUBLES, printing, since, sometimes
from support.histories import EMULATOR, RUN_COMMAND, Repo, make_history

pytestmark = pytest.mark.real


@pytest.fixture
def repo(tmp_path):
    """Commit 3 changes no throughput, but a workload can tell that it is there."""
    return make_history(tmp_path / "otp", commits=6, factors={3: 1})


@pytest.fixture
def ask(otp_bisect, repo):
    def run(command, *options, kind="run", history=repo):
        ran = otp_bisect(kind, "21", "22", *on(history, command), "--out=out", *options)
        return ran, result_in("out") if ran.status in (0, 1, 3) else None

    return run


def blamed(result):
    return [culprit["first_bad"] for culprit in result["culprits"]]


def openings(ran):
    """The first lines of every output."""
    case = ElementTree.parse("out/junit.xml").find(".//testcase")
    page = Path("out/report.html").read_text().partition("</header>")[0].partition("<h1>")[2]
    summary = Path("out/summary.md").read_text().partition("###")[0].replace("`", "")
    return [ran.out.partition("\n\n")[0], summary, page, case[0].text.replace("`", "")[:800]]


@pytest.mark.parametrize("kind", TROUBLES)
def test_trouble_on_one_side_is_hunted_to_its_commit(ask, repo, tmp_path, kind):
    command = sometimes(tmp_path, 30, TROUBLES[kind], since(3))
    limit = ["--time-limit=1s"] if kind == "timed_out" else []
    ran, result = ask(command, "--fail-on-regression", *limit)
    assert (ran.status, result["verdict"], blamed(result)) == (1, "culprit", [repo.ids[3]])
    counts = result["culprits"][0]["trouble"]
    assert (counts["worse"], counts["good"][kind]) == (kind, 0)
    words = f"{counts['bad'][kind]} of {counts['bad']['runs']} runs {kind.replace('_', ' ')}"
    assert all(words in opening for opening in openings(ran))


@pytest.mark.parametrize("kind", ["compare", "sweep"])
def test_every_command_takes_trouble_for_a_regression(ask, tmp_path, kind):
    ran, result = ask(sometimes(tmp_path, 20, "exit 1", since(3)), kind=kind)
    assert (result["regression"], result["culprits"][0]["trouble"]["worse"]) == (True, "crashed")
    assert ran.out.startswith("More runs crashed")
    assert "runs crashed, against 0 of" in ran.out.splitlines()[1]


@pytest.mark.parametrize("kind", ["crashed", "collapsed"])
def test_trouble_on_both_sides_is_the_machines(ask, tmp_path, kind):
    ran, result = ask(sometimes(tmp_path, 10, TROUBLES[kind]))
    assert (ran.status, result["verdict"]) == (0, "no-regression")
    counts = [result["trouble"][side][kind] for side in ("good", "bad")]
    assert all(counts)
    assert "{} and {} {}".format(*counts, kind) in ran.out


def test_one_failure_on_bads_first_trial_does_not_end_the_hunt(ask, tmp_path):
    history = make_history(tmp_path / "slower", commits=4, factors={3: 0.5})
    once = f"{since(3)} && mkdir {tmp_path / 'failed'} && exit 1; {RUN_COMMAND}"
    assert blamed(ask(once, history=history)[1]) == [history.ids[3]]


def test_a_bad_end_that_always_fails_ends_it(ask):
    ran, _ = ask(f"{since(3)} && echo no such function && exit 1; {RUN_COMMAND}")
    assert ran.status == 4
    assert "on OTP-22.0: the command exited with status 1" in ran.err
    assert "no such function" in ran.err


def test_an_all_clear_says_what_it_rests_on_and_what_it_leaves_open(ask):
    ran, result = ask(RUN_COMMAND, "--min-change=20%")
    runs = result["trouble"]["bad"]["runs"]
    assert (ran.status, result["verdict"]) == (0, "no-regression")
    # The rate at which so many runs without trouble come about once in 200 times.
    assert result["trouble"]["largest_unexcluded_rate"] == pytest.approx(1 - 0.005 ** (1 / runs))
    assert result["trouble"]["largest_unexcluded_rate"] < 0.15
    for opening in openings(ran):
        assert f"rests on {runs} runs of each side" in opening
        assert "more of the runs is not ruled out" in opening
        assert "a loss of 20% or more counts" in opening


SLOW_TAIL = printing('{"throughput": 1000, "p99": 20}', '{"throughput": 1000, "p99": 100}')
ERRORS = printing('{"throughput": 1000, "errors": 0}', '{"throughput": 5000, "errors": 9000}')


@pytest.mark.parametrize(("command", "metric"), [(SLOW_TAIL, "p99"), (ERRORS, "errors")])
@pytest.mark.parametrize("kind", ["run", "compare"])
def test_another_metric_that_is_worse_is_the_regression(ask, repo, command, metric, kind):
    ran, result = ask(command, kind=kind)
    assert (result["metric"], result["main_metric"]["metric"]) == (metric, "throughput")
    assert blamed(result) == [repo.ids[3 if kind == "run" else -1]]
    assert all(f"{metric} is clearly worse" in opening for opening in openings(ran))


def test_errors_that_only_bad_mentions_are_hunted(ask, repo):
    command = printing('{"throughput": 1000}', '{"throughput": 1200, "errors": 9000}')
    result = ask(command)[1]
    assert (result["metric"], blamed(result)) == ("errors", [repo.ids[3]])


@pytest.mark.parametrize("words", ['"status": "error"', '"ok": false', '"error": "refused"'])
def test_a_failure_that_only_bad_prints_is_a_failed_run(ask, words):
    ran, _ = ask(printing('{"throughput": 1000}', f'{{"throughput": 9000, {words}}}'))
    assert (ran.status, "the workload printed" in ran.err) == (4, True)


@pytest.mark.parametrize(("name", "before", "after"), [("http_5xx", 1, 900), ("ok", 900, 100)])
def test_counts_of_answers_are_watched(ask, repo, name, before, after):
    outputs = (f'{{"throughput": 1000, "{name}": {count}}}' for count in (before, after))
    result = ask(printing(*outputs))[1]
    assert (result["metric"], blamed(result)) == (name, [repo.ids[3]])


def test_a_speed_of_unknown_direction_that_moved_is_no_all_clear(ask):
    outputs = (f'{{"throughput": 1000, "ops_latency": {value}}}' for value in (2, 10))
    ran, result = ask(printing(*outputs))
    assert (ran.status, "ops_latency" in result["reason"]) == (3, True)


def test_an_all_clear_names_the_metrics_that_were_too_noisy_to_clear(ask, tmp_path):
    spikes = """echo '{"throughput": 1000, "p99": 15.5}'; exit"""
    usual = """echo '{"throughput": 1000, "p99": 10.5}'"""
    ran, result = ask(sometimes(tmp_path, 50, spikes, otherwise=usual))
    assert (result["verdict"], result["unsettled"][0]["metric"]) == ("no-regression", "p99")
    assert all("too noisy to rule out a loss in p99" in opening for opening in openings(ran))


def test_with_a_metric_named_the_verdict_stays_and_the_other_is_named(ask):
    ran, result = ask(SLOW_TAIL, "--metric=throughput")
    assert (ran.status, result["verdict"]) == (0, "no-regression")
    assert [one["ratio"] for one in result["also_worse"]][-1:] == [pytest.approx(5)]
    assert all("p99 (+400%)" in opening for opening in openings(ran))


@pytest.mark.parametrize(
    ("output", "metric"),
    [
        ('{"ops_per_sec": %d}', "ops_per_sec"),
        ('{"name": "ingest", "throughput": %d}', "throughput"),
        ('{\n  "workers": 4,\n  "msgs_per_ms": %d\n}', "msgs_per_ms"),
    ],
)
def test_the_printed_metric_is_judged_and_shown_at_the_first_trial(ask, repo, output, metric):
    ran, result = ask(f"echo starting; {printing(output % 500, output % 250)}")
    assert (result["metric"], blamed(result)) == (metric, [repo.ids[3]])
    (line,) = (line for line in ran.err.splitlines() if "On OTP-21.0, read" in line)
    assert f"{metric} = 500 from line 2: {{" in line


def test_several_metrics_with_no_obvious_one_are_asked_about(ask):
    ran, _ = ask("""echo '{"reads_per_sec": 5, "writes_per_sec": 7}'""")
    assert ran.status == 2
    assert "reads_per_sec, writes_per_sec; which" in ran.err


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ("1000 ops in 1.25 s", "1000 ops in 2.5 s", [r"--pattern=ops in (\S+ s)"]),
        ("1000 ops in 1250 ms", "1000 ops in 2500 ms", [r"--pattern=ops in (\d+) ms"]),
        ('{"p99_at_10k_qps": 200}', '{"p99_at_10k_qps": 400}', []),
    ],
)
def test_a_loss_is_not_taken_for_a_gain(ask, repo, before, after, options):
    for _ in ("at first", "from the journal"):
        _, result = ask(printing(before, after), *options)
        assert (result["better"], blamed(result)) == ("lower", [repo.ids[3]])


def test_a_name_that_could_mean_both_is_refused_before_any_build(ask):
    ran, _ = ask("""echo '{"ops_latency": 5}'""", "--metric=ops_latency")
    assert (ran.status, "building" in ran.err) == (2, False)
    assert "--higher-is-better or --lower-is-better" in ran.err
    assert ask("""echo '{"ops_latency": 5}'""")[0].status == 2


@pytest.mark.parametrize("kind", ["run", "compare"])
@pytest.mark.parametrize(
    ("output", "cause"),
    [('{"throughput": 0}', "zero on both"), ('{"latency_ms": 2}', "moves in steps of 1")],
)
def test_a_metric_that_can_show_nothing_is_inconclusive(ask, output, cause, kind):
    ran, result = ask(f"echo '{output}'", kind=kind)
    assert (ran.status, result["verdict"], result["overall"]["interval"]) == (
        3,
        "inconclusive",
        None,
    )
    assert cause in result["reason"]


def test_no_errors_on_either_side_is_an_answer(ask):
    assert ask("""echo '{"errors": 0}'""", "--metric=errors")[1]["verdict"] == "no-regression"


def came_went_and_came_again(folder, mend, again):
    """Commit 5 halves the throughput, 24 and 27 are as given, and a search tries neither."""
    repo = Repo(folder)
    special = {5: {"factor": 0.5, "relevant": False}, 24: mend, 27: again}
    repo.add(special.get(number, {}) for number in range(32))
    repo.tag("OTP-21.0", repo.ids[0])
    repo.tag("OTP-22.0")
    return repo


FIFTH = f"{EMULATOR}/factor_5.c"
REVERT = {"files": {FIFTH: None}, "relevant": False}


@pytest.mark.parametrize(
    ("mend", "again", "options"),
    [
        (REVERT, {"factor": 0.5}, []),
        (REVERT, {"files": {FIFTH: "0.5\n"}}, []),
        ({"factor": 2}, {"factor": 0.5}, ["--no-revert-test"]),
    ],
    ids=["another loss", "the same change", "mended elsewhere"],
)
def test_the_first_culprit_is_the_one_whose_loss_stands(ask, tmp_path, mend, again, options):
    history = came_went_and_came_again(tmp_path / "again", mend, again)
    ran, result = ask(RUN_COMMAND, *options, history=history)
    assert blamed(result) == [history.ids[27], history.ids[5]]
    assert [culprit["mended"] for culprit in result["culprits"]] == [False, True]
    assert history.ids[27][:10] in ran.out.splitlines()[0]


def test_a_loss_that_came_before_the_revert_of_another_is_the_one_that_stands(ask, tmp_path):
    history = came_went_and_came_again(tmp_path / "again", {"factor": 0.5}, REVERT)
    assert blamed(ask(RUN_COMMAND, history=history)[1])[0] == history.ids[24]


@pytest.mark.parametrize(("factor", "verdict"), [(0.98, "no-regression"), (0.96, "culprit")])
def test_one_rule_serves_all_commands(ask, tmp_path, factor, verdict):
    history = make_history(tmp_path / "small", commits=2, factors={1: factor})
    for kind in ("run", "compare", "sweep"):
        ran, result = ask(RUN_COMMAND, kind=kind, history=history)
        assert result["verdict"] == verdict
        if kind == "compare":
            assert ran.out.splitlines()[-4].endswith("worse") == (verdict == "culprit")


def test_a_comparisons_probability_is_not_the_confidence_that_was_asked_for(ask, tmp_path):
    history = make_history(tmp_path / "slower", commits=2, factors={1: 0.5})
    _, result = ask(RUN_COMMAND, "--confidence=0.8", kind="compare", history=history)
    assert result["culprits"][0]["probability"] > 0.99
