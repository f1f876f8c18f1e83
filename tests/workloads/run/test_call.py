import pytest

from otp_bisect.host.engine import Engine
from otp_bisect.probes.registry import open_probes
from otp_bisect.workloads.define.options import WorkloadOptions
from otp_bisect.workloads.load.loading import load_workload
from otp_bisect.workloads.metrics.sample import WorkloadFailed, WorkloadTimedOut
from support.programs import sample_of, write_files
from support.real import released

pytestmark = pytest.mark.real


def test_a_short_call_is_looped_and_its_map_is_the_metrics():
    expression = '#{<<"vm threads">> => erlang:system_info(schedulers), rate => 2.5e10}.'
    sample = sample_of(released("21.3"), eval=expression, vm_flags=("+S", "3:1"))
    assert sample.metrics.keys() == {"time", "first_call_time", "peak_rss", "vm threads", "rate"}
    assert (sample.metrics["vm threads"], sample.metrics["rate"]) == (3, 2.5e10)
    assert sample.work > 1
    assert sample.metrics["time"] == sample.seconds / sample.work


def test_probes_see_the_measured_calls_and_no_others():
    probes = open_probes(["strace"], "direct", Engine(), None)
    sample = sample_of(released("21.3"), probes=probes, eval='file:make_dir("/")')
    counts = [sample.readings.counter(f"strace.{name}.calls") for name in ("mkdir", "mkdirat")]
    assert sum(count.value for count in counts) == sample.work


def test_a_module_as_it_was_saved_in_a_container(tmp_path):
    module = """
        -module(reader).
        -compile([warnings_as_errors]).
        -export([main/1]).
        -include("../include/scale.hrl").
        main([]) ->
            Unused = 1,
            {ok, [N]} = io:fread("", "~d"),
            {ok, Data} = file:read_file("data.txt"),
            #{answer => ?SCALE * twice:it(N) + byte_size(Data)}.
    """
    files = {
        "src/reader (1).erl": module,
        "src/twice.erl": "-module(twice).\n-export([it/1]).\nit(N) -> 2 * N.",
        "src/unrelated.erl": "does not compile",
        "src/data.txt": "abc",
        "include/scale.hrl": "-define(SCALE, 10).\n",
        "input": "7\n",
    }
    folder = write_files(tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE}, 2", files)
    path = folder / "src/reader (1).erl"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    runtime = released("21.3", "docker")
    sample = sample_of(
        runtime, "docker", workload=str(path), stdin=folder / "input", relax_warnings=True
    )
    assert (sample.metrics["answer"], sample.work) == (143, 1)


def test_an_escript_may_halt_and_print_its_metrics(tmp_path):
    script = r"""
        #!/usr/bin/env escript
        %% -*- erlang -*-
        %%! +S 3:1
        main(_) ->
            "bench" = escript:script_name(),
            io:format("{\"threads\": ~b}~n", [erlang:system_info(schedulers)]),
            halt(0).
    """
    write_files(tmp_path, {"bench": script})
    assert sample_of(released("21.3"), workload=str(tmp_path / "bench")).metrics["threads"] == 3


def test_a_call_that_cannot_be_repeated_is_timed_once():
    sample = sample_of(released("21.3"), eval="register(me, self())")
    assert sample.work == 1


@pytest.mark.parametrize(
    ("expression", "message", "output"),
    [
        ("lists:seq(1,", "build exited with status 1", "--eval:1: syntax error"),
        ("1 = length(nodes())", "crashed", "{badmatch,0}"),
        pytest.param("halt(3)", "halted with 3", "", marks=pytest.mark.slow),
        pytest.param("apply(erlang, halt, [])", "halted before", "", marks=pytest.mark.slow),
    ],
)
def test_a_mistake_shows_its_own_error(expression, message, output):
    with pytest.raises(WorkloadFailed, match=message) as caught:
        sample_of(released("21.3"), eval=expression)
    assert output in caught.value.output
    assert "run/0 undefined" not in caught.value.output


@pytest.mark.slow
def test_a_hang_is_ended():
    with pytest.raises(WorkloadTimedOut):
        sample_of(released("21.3"), eval="timer:sleep(infinity)", time_limit=0.5)


@pytest.mark.parametrize(("once", "compilers"), [(False, [21, 22]), (True, [21, 21])])
def test_each_runtime_compiles_unless_told_otherwise(once, compilers):
    expression = "#{by => ?OTP_RELEASE, on => list_to_integer(erlang:system_info(otp_release))}"
    with load_workload(WorkloadOptions(eval=expression, compile_once=once)) as workload:
        samples = [workload.prepare(released(v), Engine()).run() for v in ("21.3", "22.3.4")]
    assert [sample.metrics["by"] for sample in samples] == compilers
    assert [sample.metrics["on"] for sample in samples] == [21, 22]


def test_compile_time_of_a_module(tmp_path):
    write_files(tmp_path, {"a.erl": "-module(a).\n-export([run/0]).\nrun() -> exit(not_this).\n"})
    sample = sample_of(released("21.3"), workload=str(tmp_path / "a.erl"), metric="compile-time")
    assert sample.metrics["compile-time"] > 0


@pytest.mark.parametrize(("metric", "is_looped"), [(None, True), ("first_call_time", False)])
def test_the_first_call_is_timed_apart(metric, is_looped):
    once = 'os:getenv("DONE") =/= false orelse {timer:sleep(100), os:putenv("DONE", "1")}.'
    sample = sample_of(released("21.3"), eval=once, metric=metric)
    assert sample.metrics["first_call_time"] >= 0.1
    assert (sample.metrics["time"] < 0.01, sample.work > 1) == (is_looped, is_looped)


def first_then(first, later):
    return f'case os:getenv("DONE") of false -> os:putenv("DONE", "1"), {first}; _ -> {later} end.'


@pytest.mark.parametrize(("metric", "is_counted"), [(None, False), ("first_call_time", True)])
def test_the_loading_of_a_module_counts_only_if_asked_for(tmp_path, metric, is_counted):
    files = {
        "late.erl": "-module(late).\n-export([f/0]).\n-on_load(nap/0).\n"
        "nap() -> timer:sleep(350).\nf() -> ok.",
        "lines": "late:f().",
    }
    lines = str(write_files(tmp_path, files) / "lines")
    found = sample_of(released("21.3"), workload=lines, metric=metric)
    assert (found.metrics["first_call_time"] >= 0.35) is is_counted


def test_later_calls_are_timed_after_a_long_first_one():
    found = sample_of(released("21.3"), eval=first_then("timer:sleep(500)", "timer:sleep(2)"))
    assert 0.002 <= found.metrics["time"] < 0.125 < 0.5 <= found.metrics["first_call_time"]
    assert found.report.secondary == ("first_call_time",)
    assert list(found.report.units) == ["time", "first_call_time"]


@pytest.mark.parametrize(
    "later",
    [
        "exit(twice)",
        "spawn(fun() -> 1 = nodes() end), timer:sleep(50)",
        pytest.param("timer:sleep(infinity)", marks=pytest.mark.slow),
        pytest.param("{error, twice}", marks=pytest.mark.slow),
        pytest.param("exit(self(), kill)", marks=pytest.mark.slow),
        pytest.param("apply(erlang, halt, [])", marks=pytest.mark.slow),
    ],
)
def test_a_second_call_that_fails_is_counted_and_fails_no_run(later):
    found = sample_of(released("21.3"), eval=first_then("timer:sleep(30)", later))
    assert (found.work, found.metrics["failed_repeats"], found.report.errors) == (1, 1, None)
    assert found.metrics["time"] >= 0.03


@pytest.mark.parametrize(
    "work",
    [
        "io:put_chars(binary:copy(<<$x>>, 3000000)), ok",
        "put(make_ref(), binary:copy(<<0:8000>>, 20000)), ok",
        pytest.param(
            "[list_to_atom(integer_to_list(erlang:unique_integer())) || _ <- lists:seq(1, 99)], ok",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_what_builds_up_ends_the_repeating_and_not_the_run(work):
    found = sample_of(released("21.3"), eval=work, vm_flags=("+t", "50000"))
    assert found.work > 1
    assert (found.report.errors, found.metrics.get("failed_repeats")) == (None, None)
    assert found.metrics["peak_rss"] < 200e6


def test_calls_that_work_at_first_and_then_fail_for_good_are_counted():
    work = "N = case get(n) of undefined -> 1; M -> M + 1 end, put(n, N), true = N < 50"
    found = sample_of(released("21.3"), eval=work)
    assert 1 < found.work < 50
    assert (found.report.errors, found.metrics["failed_repeats"]) == (None, 1)


def test_work_that_is_left_to_a_spawned_process_is_timed():
    work = "spawn(fun() -> timer:sleep(150) end), spawn(fun() -> timer:sleep(infinity) end), ok"
    found = sample_of(released("21.3"), eval=work)
    assert 0.1 <= found.metrics["time"] < 2
    assert found.report.errors is None


@pytest.mark.parametrize("version", ["21.3", "27.3"])
def test_a_spawned_process_that_waits_for_a_reply_is_still_at_work(version):
    request = "sys:replace_state(rex, fun(State) -> timer:sleep(150), State end)"
    found = sample_of(released(version), eval=f"spawn(fun() -> {request} end), ok")
    assert 0.1 <= found.metrics["time"] < 2


@pytest.mark.parametrize("version", ["21.3", "27.3"])
def test_spawned_processes_that_wait_for_each_other_are_still_at_work(version):
    ring = """
        Ends = erlang:monotonic_time(millisecond) + 150,
        Pass = fun Pass() ->
            receive [Next | Rest] ->
                erlang:monotonic_time(millisecond) < Ends andalso (Next ! Rest ++ [Next]),
                Pass()
            end
        end,
        Ring = [spawn(Pass) || _ <- lists:seq(1, 5)],
        hd(Ring) ! Ring,
        ok.
    """
    found = sample_of(released(version), eval=ring)
    assert 0.14 <= found.metrics["time"] < 2
    assert found.report.errors is None


SPIN = "fun Spin(End) -> erlang:monotonic_time(millisecond) > End orelse Spin(End) end"
JOBS = {
    "computes": f"({SPIN})(erlang:monotonic_time(millisecond) + 30)",
    "sleeps": "timer:sleep(30)",
    "asks another": "sys:replace_state(rex, fun(State) -> timer:sleep(30), State end)",
}
BACKGROUND = {
    "spins": "spawn(fun Spin() -> Spin() end)",
    "sleeps": "spawn(fun Tick() -> timer:sleep(50), Tick() end)",
    "talks": "Echo = fun Echo() -> receive From -> From ! self(), Echo() end end,"
    " spawn(Echo) ! spawn(Echo)",
}


def server(job):
    return f"register(server, spawn(fun Serve() -> receive _ -> {job}, Serve() end end))"


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(("version", "schedulers"), [("21.3", "1"), ("27.3", "2:2")])
def test_work_that_is_left_to_a_server_of_the_setup_is_timed(version, schedulers, job):
    options = {"setup": server(JOBS[job]), "vm_flags": ("+S", schedulers)}
    found = sample_of(released(version), eval="server ! job", **options)
    assert 0.01 <= found.metrics["time"] < 2
    assert found.report.errors is None


@pytest.mark.parametrize("schedulers", ["1", "2:2"])
def test_a_job_of_few_reductions_does_not_finish_unseen(schedulers):
    job = "binary:copy(<<1>>, 2000000)"
    options = {"setup": server(job), "vm_flags": ("+S", schedulers)}
    left, *direct = (
        sample_of(released("27.3"), eval=code, **options).metrics["time"]
        for code in ("server ! job", *[f"byte_size({job}) > 0"] * 2)
    )
    assert left > min(direct) / 5


@pytest.mark.parametrize("load", BACKGROUND)
@pytest.mark.parametrize("version", ["21.3", "27.3"])
def test_a_call_waits_for_its_server_and_not_for_background_load(version, load):
    setup = f"{server(JOBS['computes'])}, {BACKGROUND[load]}"
    found = sample_of(released(version), setup=setup, eval="server ! job")
    assert 0.01 <= found.metrics["time"] < 2
    assert found.report.errors is None


@pytest.mark.slow
def test_spawned_work_that_outlasts_our_wait_is_not_taken_for_done():
    found = sample_of(released("21.3"), eval="spawn(fun() -> timer:sleep(20000) end), ok")
    assert found.report.errors.kind == "unfinished"


def test_the_lines_beside_a_timer_tc_are_watched():
    found = sample_of(released("21.3"), eval="timer:sleep(100), timer:tc(timer, sleep, [1]).")
    assert found.metrics["time"] < 0.1 <= found.metrics["later_call_time"]
    assert "later_call_time" in found.report.units
