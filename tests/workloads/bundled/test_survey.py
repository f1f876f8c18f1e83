import os
import subprocess

import pytest

from otp_bisect.bisect.measure.running.metric_choice import MOST_WATCHED
from otp_bisect.host.engine import open_engine
from otp_bisect.workloads.define import survey
from otp_bisect.workloads.define.options import WorkloadOptions
from otp_bisect.workloads.load.loading import load_workload
from otp_bisect.workloads.metrics.sample import WorkloadFailed
from otp_bisect.workloads.reproducers.survey import standalone
from otp_bisect.workloads.run.interleaving import Slot
from support.real import released
from support.surveys import own_survey  # noqa: F401

# ruff: noqa: F811
JSON = {"json/round_trip_small", "json/encode_large", "json/decode_large"}
NEW_CRYPTO = {"crypto/hmac", "crypto/encrypt"}


def sample(name, version="21.3", metric=None, **how):
    with load_workload(WorkloadOptions(workload=name, metric=metric)) as workload:
        prepared = workload.prepare(released(version), open_engine("native"))
        return prepared.run(slot=Slot(is_trial=bool(survey.group(name))), **how)


def test_each_benchmark_is_described_and_fits_a_run_and_a_bug_report():
    benchmarks = survey.benchmarks()
    assert 60 <= len({*benchmarks}) == len(benchmarks) <= (MOST_WATCHED - 2) / 2
    assert all(one.description.endswith(".") for one in benchmarks)
    assert max(len(standalone(one, "memory")) for one in benchmarks) < 5000


@pytest.mark.real
@pytest.mark.parametrize(
    ("version", "lacking"),
    [
        ("21.3", JSON | NEW_CRYPTO),
        pytest.param("26.2.5", JSON, marks=pytest.mark.slow),
        ("29.0.1", set()),
    ],
)
def test_each_benchmark_runs_where_its_functions_are(version, lacking, no_process_left):
    found = sample("survey", version)
    expected = {
        one.metric(kind)
        for one in survey.benchmarks()
        for kind in survey.UNITS
        if str(one) not in lacking
    }
    assert {name for name, value in found.metrics.items() if value > 0 and "/" in name} == expected
    assert found.output == ""


@pytest.mark.real
def test_the_heap_of_a_process_that_ends_counts_as_memory():
    rows = 10_000 * 8 * 10  # Each of its maps takes more than 10 words.
    assert sample("survey/processes/grow_heap", metric="memory").metrics["memory"] > rows


@pytest.mark.real
def test_memory_is_the_same_alone_and_after_other_benchmarks():
    together = sample("survey/ets").metrics["ets/select_scan.memory"]
    alone = sample("survey/ets/select_scan", metric="memory").metrics["memory"]
    assert alone == pytest.approx(together, rel=0.02)
    assert together > 10_000 * 8 * 8  # Its table has 10,000 rows, each of more than 8 words.


@pytest.mark.real
@pytest.mark.parametrize(
    ("work", "said"),
    [
        ("1 = length(lists:seq(1, 2))", "badmatch"),
        ("lists:foreach(fun lists:gone/1, [1])", "lists:gone is undefined"),
    ],
)
def test_a_wrong_result_fails_the_run_and_names_its_benchmark(own_survey, work, said):
    own_survey(sound="ok", broken=work)
    with pytest.raises(WorkloadFailed, match="survey/own/broken") as failure:
        sample("survey")
    assert said in failure.value.message + failure.value.output


@pytest.mark.real
@pytest.mark.parametrize("order", [("broken", "sound"), ("sound", "broken")])
def test_a_crash_while_a_benchmark_is_stopped_names_that_one(own_survey, order):
    halts = "process_flag(trap_exit, true), P ! up, receive _ -> halt(3) end"
    broken = f"P = self(), spawn_link(fun() -> {halts} end), receive up -> ok end"
    own_survey(**{name: broken if name == "broken" else "ok" for name in order})
    with pytest.raises(WorkloadFailed, match="survey/own/broken exited with status 3"):
        sample("survey")


@pytest.mark.real
def test_all_threads_are_on_the_shared_core_during_turns(own_survey, tmp_path):
    seen, slot = tmp_path / "seen", Slot()
    slot.core = max(os.sched_getaffinity(0))
    grep = 'os:cmd("grep -h Cpus_allowed_list /proc/" ++ os:getpid() ++ "/task/*/status")'
    own_survey(cores=f'ok = file:write_file("{seen}", {grep})')
    with load_workload(WorkloadOptions(workload="survey")) as workload:
        workload.prepare(released("21.3"), open_engine("native")).run(slot=slot)
    cores = seen.read_text().split()[1::2]
    assert len(cores) > 10
    assert {*cores} == {str(slot.core)}


@pytest.mark.real
def test_a_benchmark_that_a_runtime_is_known_to_have_may_not_go_missing(own_survey):
    own_survey(gone="lists:gone()")
    runtime = released("21.3")
    with load_workload(WorkloadOptions(workload="survey")) as workload:
        prepared = workload.prepare(runtime, open_engine("native"))
        assert "own/gone.time" not in prepared.run().metrics
        with (
            workload.survey.focused({survey.benchmarks()[0]: {runtime.key}}),
            pytest.raises(WorkloadFailed, match="lists:gone is undefined"),
        ):
            prepared.run()


@pytest.mark.real
@pytest.mark.parametrize("version", ["21.3", "29.0.1"])
def test_with_several_schedulers_the_work_is_on_the_one_that_is_timed(own_survey, version):
    own_survey(placed="[1, 1] = [erlang:system_info(N) || N <- [scheduler_id, schedulers_online]]")
    assert sample("survey", version, vm_flags=("+S", "2")).metrics["own/placed.time"] > 0


@pytest.mark.real
@pytest.mark.parametrize("name", ["survey", "survey/own/heap"])
def test_a_benchmark_has_the_same_heap_alone_and_with_others(own_survey, name):
    own_survey(
        heap=f"garbage_collect(), {{_, {survey.HEAP_WORDS}}} = process_info(self(), heap_size)"
    )
    assert sample(name).metrics["time"] > 0


@pytest.mark.real
def test_the_vm_that_is_booted_gets_the_flags_of_its_side():
    found = sample("survey/startup", env={"ERL_FLAGS": "+P 16000000"})
    assert found.metrics["startup/boot.memory"] > 16_000_000 * 8  # A word for each process.


@pytest.mark.real
@pytest.mark.parametrize(
    "names",
    [
        ["survey/behaviours/supervise_small"],
        pytest.param([one.workload for one in survey.benchmarks()], marks=pytest.mark.slow),
    ],
)
def test_the_module_of_a_bug_report_runs_by_the_command_in_its_first_line(names, tmp_path):
    path = f"{released('29.0.1').bin}:/usr/bin:/bin"
    for benchmark in map(survey.single, names):
        source = standalone(benchmark, "time")
        (tmp_path / benchmark.path.name).write_text(source, encoding="utf-8")
        command, env = source.splitlines()[0][3:], {"PATH": path, "HOME": tmp_path}
        printed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=env)
        assert float(printed) > 0
    with load_workload(WorkloadOptions(workload=names[-1])) as workload:
        assert workload.describe()["source"] == source


@pytest.mark.real
@pytest.mark.parametrize("version", ["21.3", "29.0.1"])
def test_work_that_a_call_leaves_to_another_process_is_timed(own_survey, version):
    until = "Until = erlang:monotonic_time(millisecond) + 50"
    spin = "fun Spin() -> erlang:monotonic_time(millisecond) > Until orelse Spin() end"
    own_survey(deferred=f"timer:sleep(5), {until}, spawn({spin})")
    assert sample("survey", version).metrics["own/deferred.time"] > 0.01


@pytest.mark.real
@pytest.mark.parametrize("version", ["21.3", "29.0.1"])
def test_work_that_a_call_leaves_to_an_older_server_is_timed_alone_too(own_survey, version):
    spin = "fun Spin(T) -> erlang:monotonic_time(millisecond) > T orelse Spin(T) end"
    serve = f"fun Serve() -> receive T -> ({spin})(T), Serve() end end"
    start = f"whereis(server) =:= undefined andalso register(server, spawn({serve}))"
    own_survey(cast=f"{start}, server ! erlang:monotonic_time(millisecond) + 50")
    assert sample("survey/own/cast", version).metrics["time"] > 0.01
