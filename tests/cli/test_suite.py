"""Which workloads, tests and metrics a check comes to, and what they are called."""

import shlex
from pathlib import Path

import pytest

from otp_bisect.cli.commands import run_experiment
from otp_bisect.cli.options.entries import entries_of
from otp_bisect.cli.options.names import name_of

UNIT = '\n[[suite]]\nname = "unit"\ntest = "true"\n'
API = '\n[[suite]]\nname = "api"\ncommand = "./api"\nmetrics = ["p99:10%"]\n'


def configure(text):
    Path("otp-bisect.toml").write_text(text)


@pytest.fixture
def check(otp_bisect, monkeypatch):
    """Gives the entries by name, and what was said on the way."""

    def run(file, typed="", command="check 26 27"):
        entries = []
        configure(file)
        with monkeypatch.context() as patch:
            patch.setattr(
                run_experiment,
                "run_experiment",
                lambda options, _: entries.extend(entries_of(options)) or 0,
            )
            ran = otp_bisect(*shlex.split(f"{command} {typed}"))
        assert len({entry.name for entry in entries}) == len(entries)
        return {entry.name: entry for entry in entries}, " ".join(ran.err.split())

    return run


def metrics(entry):
    return [metric.name for metric in entry.plan.named_metrics]


@pytest.mark.parametrize("command", ["check 26 27", "nightly master"])
@pytest.mark.parametrize(
    ("own", "name"),
    [
        ('workload = "router"', "router"),
        ('command = "./bench.sh 3"', "bench.sh"),
        ('eval = "ok"', "eval"),
        ('call = "m:f(1)"', "m:f"),
        ('test = "make test"', "make test"),
        ('command = "mix test"', "mix test"),
        ('[check]\neval = "ok"\n[nightly]\neval = "ok"', "eval"),
    ],
)
def test_the_files_own_workload_is_checked_beside_the_suite(check, command, own, name):
    entries, said = check(own + API + UNIT, command=command)
    assert (entries.keys(), said) == ({name, "api", "unit"}, "")
    api = entries["api"].plan.workload
    assert (api.workload, api.command, api.eval, api.call) == (None, "./api", None, None)


def test_what_the_file_says_of_its_own_workload_is_for_that_one(check):
    own = 'eval = "f(X)"\nsetup = "X = 1"\nallow-errors = true\nmetric = "time:5%"\nenv = {A = 1}'
    entries, _ = check(f'{own}\n[[suite]]\nworkload = "router"')
    mine, router = (entry.plan.workload for entry in entries.values())
    assert (mine.setup, mine.allow_errors, mine.metric) == ("X = 1", True, "time")
    assert (router.setup, router.allow_errors, router.metric) == (None, False, None)
    assert mine.env == router.env == {"A": "1"}
    assert entries["eval"].plan.options["setup"] == ["X = 1"]


def test_a_workload_that_the_suite_repeats_gets_one_row_unless_they_differ(check):
    table = '\n[[suite]]\nworkload = "router"\nmetrics = ["throughput"]'
    assert list(check('workload = "router"' + table)[0]) == ["router"]
    assert list(check('command = "true"' + UNIT)[0]) == ["unit"]
    assert len(check('workload = "router"' + table + "\nparam = {drains = 1}")[0]) == 2
    entries, _ = check('workload = "router"\nmetric = "p99"' + table)
    assert [metrics(entry) for entry in entries.values()] == [["p99"], ["throughput"]]


def test_run_keeps_to_the_files_own_workload_unless_one_is_named(plan_for):
    configure('eval = "ok"\nsetup = "X = 1"' + API + UNIT)
    own, api = (plan_for("run", "1", "2", *typed).workload for typed in ([], ["--workload=api"]))
    assert (own.eval, own.setup, own.command) == ("ok", "X = 1", None)
    assert (api.eval, api.setup, api.command, api.metric) == (None, None, "./api", "p99")


def test_tests_add_up(check):
    entries, _ = check('test = "a"\n[check]\ntest = ["b"]' + UNIT, "--test c --test a")
    assert list(entries) == ["unit", "a", "b", "c"]


def test_the_files_own_workload_keeps_its_settings_among_typed_ones(check):
    entries, _ = check('workload = "a"\ncall = "a:go"', "--workload ./a --workload router")
    assert [entry.plan.workload.call for entry in entries.values()] == ["a:go", None]


@pytest.mark.parametrize(
    ("file", "typed", "left_out"),
    [
        ('eval = "ok"' + API + UNIT, "--workload api", "eval, unit"),
        (API + UNIT, "--command true", "api, unit"),
        ('workload = "router"', "--eval ok", "router"),
        ('workload = "router"\n[check]\neval = "ok"', "", "router"),
        (API, "--metric time", "the metric p99"),
        ('metric = "time"' + API, "", "the metric time"),
        ('metric = "time"' + UNIT, "", "the metric time"),
    ],
)
def test_what_another_choice_sets_aside_is_named(check, file, typed, left_out):
    assert f"left out of this check: {left_out} hint" in check(file, typed)[1]


def test_a_night_is_not_called_a_check(check):
    assert "left out of this night: unit" in check(UNIT, "--eval ok", "nightly master")[1]


@pytest.mark.parametrize(
    ("file", "text", "typed", "count"),
    [
        ("README", "", "", 1),
        ("README", "", "--metric compile-time", 2),
        ("workload.toml", 'command = "true"', "", 2),
        ("src/b.erl", "-export([bench/0]).", "", 2),
    ],
)
def test_a_test_does_not_displace_the_project_that_it_runs_in(check, file, text, typed, count):
    Path("app/src").mkdir(parents=True)
    Path("app/rebar.config").touch()
    Path("app", file).write_text(text)
    entries, _ = check("", f"--workload app --test 'rebar3 ct' {typed}")
    assert len(entries) == count
    assert {entry.plan.workload.workload for entry in entries.values()} == {"app"}


def test_a_direction_stays_with_its_metric(check):
    def better(*arguments):
        return [m.better for e in check(*arguments)[0].values() for m in e.plan.named_metrics]

    own = 'eval = "ok"\nmetric = "score"\nhigher-is-better = true'
    for file in (own, f"[[suite]]\n{own}"):
        assert better(file, "--metric score:5%") == ["higher"]
        assert better(file, "--metric score:lower") == ["lower"]
        assert better(file, "--metric p99") == [None]
    assert better('metric = "score"\nhigher-is-better = true' + API) == [None]


@pytest.mark.parametrize(
    ("file", "typed", "message"),
    [
        ("", "--test true --setup X=1", "--setup has no effect"),
        ("", "--test true --allow-errors", "--allow-errors has no effect"),
        ("", "--test true --pattern x", "--pattern has no effect"),
        ("", "--workload a --workload b --setup X=1", "--setup could belong to any"),
        ('eval = "ok"' + API, "--allow-errors", "--allow-errors could belong to any"),
        (UNIT + "allow-errors = true", "", "takes no `allow-errors`"),
        (UNIT + 'setup = "X = 1"', "", "takes no `setup`"),
        (API + 'setup = "X = 1"', "", "--setup has no effect with --command"),
        ('[[suite]]\nname = "a"', "", "does not say what to run"),
        ('[[suite]]\nworkload = ["a", "b"]', "", "not a list"),
        (API + API, "", "two workloads of the suite are called 'api'"),
    ],
)
def test_what_no_workload_can_take_is_refused(check, file, typed, message):
    entries, said = check(file, typed)
    assert not entries and message in said


@pytest.mark.parametrize(
    ("key", "text", "name"),
    [
        ("eval", 'login("hunter2"), lists:seq(1, 100000)', "eval"),
        ("call", 'db:login("hunter2")', "db:login"),
        ("command", "TOKEN=hunter2 ./bin/bench.sh hunter2", "bench.sh"),
        ("command", "mix run bench/cart.exs hunter2", "cart.exs"),
        ("command", "wrk https://me:hunter2@host", "wrk"),
        ("command", "sh -c hunter2", "sh"),
        ("command", "T=$(echo hunter2 ) go", "command"),
        ("command", "T='a hunter2 b' go", "command"),
        ("command", "cd hunter2 && go", "command"),
        ("test", "rebar3 eunit --token hunter2", "rebar3-eunit"),
    ],
)
def test_a_name_is_short_and_holds_no_secret(key, text, name):
    assert name_of({key: text}) == name


def test_names_are_distinct_stable_and_can_be_chosen(check):
    tables = [f'[[suite]]\neval = "f({n})"\nmetric = "time:{n}%"\n' for n in (1, 2, 3)]

    def code(*arguments):
        return {name: entry.plan.workload.eval for name, entry in check(*arguments)[0].items()}

    named = code("".join(tables))
    assert len(named) == 3
    assert code("".join(reversed(tables)).replace("time:1%", "time:9%")) == named
    for name, expression in named.items():
        assert code("".join(tables), f"--workload {name}") == {name: expression}


def test_an_unnamed_test_is_shown_and_chosen_by_its_command(check):
    file = '[[suite]]\ntest = "make test A=1"' + UNIT
    entries, _ = check(file)
    assert {name: e.is_named for name, e in entries.items()} == {
        "make test A=1": False,
        "unit": True,
    }
    for typed in ("make-test", "'make test A=1'"):
        assert list(check(file, f"--workload {typed}")[0]) == ["make test A=1"]
