"""Interleaved runs of real services."""

import random
from functools import partial

import pytest

from otp_bisect.host.engine import open_engine
from otp_bisect.host.errors import UsageError
from otp_bisect.probes.registry import open_probes
from otp_bisect.workloads.define.options import WorkloadOptions
from otp_bisect.workloads.load.loading import load_workload
from otp_bisect.workloads.metrics.sample import WorkloadFailed, WorkloadTimedOut
from otp_bisect.workloads.run.interleaving import interleave
from support.programs import sample_of, write_files
from support.real import BASE_IMAGE, released

# It keeps a scheduler busy for as long as it is let run, and writes a line every 10 ms.
RESTLESS = r"""
    -module(restless).
    -export([start/0]).
    start() ->
        Port = list_to_integer(os:getenv("OTP_BISECT_PORT")),
        {ok, _} = gen_tcp:listen(Port, [{ip, {127, 0, 0, 1}}]),
        spawn(fun Spin() -> Spin() end),
        tick(filename:join(os:getenv("OTP_BISECT_RUN"), "ticks")).
    tick(File) ->
        ok = file:write_file(File, "\n", [append]),
        timer:sleep(10),
        tick(File).
"""
LOAD = """
    ticks() { wc -l < "$OTP_BISECT_RUN/ticks"; }
    own=0
    for turn in 1 2 3; do
        echo > "$OTP_BISECT_TURNS/ask"; read -r _ < "$OTP_BISECT_TURNS/go"
        [ "$turn" != 1 ] || first=$(ticks)
        before=$(ticks)
        for _ in $(seq "$PARAM_FORKS"); do /bin/true; done
        sleep "$PARAM_SECONDS"
        last=$(ticks)
        own=$((own + last - before))
    done
    echo "{\\"own\\": $own, \\"between\\": $((last - first - own))}"
"""
TOML = """
build = "erlc restless.erl"
parameters = {{ seconds = 0.1, forks = 0 }}
{top}
[service]
start = "erl -noinput +S 1 -s restless"
{service}
[load]
command = "{command}"
interleave = {count}
{load}
"""


@pytest.fixture
def restless(tmp_path, no_process_left):
    def write(command="sh load.sh", count=3, top="", service="", load=""):
        toml = TOML.format(command=command, count=count, top=top, service=service, load=load)
        files = {"restless.erl": RESTLESS, "load.sh": LOAD, "workload.toml": toml}
        return str(write_files(tmp_path / "service", files))

    return write


def interleaved(workload, *parameters, engine="native", probes=(), **options):
    runtime, engine = released("21.3", engine), open_engine(engine)
    chosen = open_probes(probes, "direct", engine, None)

    def run(given, slot):
        return prepared.run(parameters=given, probes=chosen, slot=slot)

    with load_workload(WorkloadOptions(workload=workload, **options)) as loaded:
        prepared = loaded.prepare(runtime, engine)
        ended = interleave([partial(run, given) for given in parameters], random.Random(1))
    return [end.outcome for end in ended]


@pytest.mark.real
@pytest.mark.parametrize("engine", ["native", "docker"])
def test_a_service_runs_and_is_timed_in_its_own_turns_alone(restless, engine):
    workload = restless(load=f'image = "{BASE_IMAGE}"' if engine == "docker" else "")
    quick, *slow = interleaved(workload, {}, {"seconds": "1"}, {"seconds": "1"}, engine=engine)
    # In the others' turns it would have ticked some hundred times.
    assert quick.metrics["own"] > 3
    assert quick.metrics["between"] < 25
    assert 0.3 <= quick.seconds < 2
    assert all(sample.seconds >= 3 for sample in slow)


@pytest.mark.real
@pytest.mark.alone
def test_the_probes_see_a_run_in_its_own_turns_alone(restless):
    quiet, busy, _ = interleaved(
        restless(), {}, *[{"seconds": "1", "forks": "300"}] * 2, probes=["sar", "vmstat", "beam"]
    )
    assert quiet.readings.failures == busy.readings.failures == []

    def count(sample, name):
        return sample.readings.counters[name].value

    assert count(quiet, "vmstat.forks") < 300 < 900 <= count(busy, "vmstat.forks")
    assert count(quiet, "sar.faults") < count(busy, "sar.faults") / 3
    assert 0.1 < count(quiet, "beam.state.emulator.seconds") < quiet.seconds + 0.5
    for name in ("sar.faults", "vmstat.forks"):
        assert 0.3 <= quiet.readings.timelines[name].seconds[-1] < quiet.seconds + 0.5
    assert "vmstat.memory.used" not in quiet.readings.counters


@pytest.mark.real
def test_the_time_limit_counts_a_runs_own_turns_and_all_of_them(restless):
    quick, slow, hung = interleaved(
        restless(), {}, {"seconds": "1"}, {"seconds": "600"}, time_limit=2.5
    )
    assert quick.metrics["own"] > 3
    for late in (slow, hung):
        assert isinstance(late, WorkloadTimedOut)
        assert "still running after 2.5 s" in late.message


@pytest.mark.real
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("true", "without taking a turn"),
        ("read -r _ < $OTP_BISECT_TURNS/go", "had not asked for a turn"),
        ("echo > $OTP_BISECT_TURNS/ask; sleep 1", "did not wait for its turn"),
        ("for _ in 1 2; do echo > $OTP_BISECT_TURNS/ask; sleep 1; done", "asked again before"),
    ],
)
def test_a_load_that_does_not_keep_to_its_turns_is_refused(restless, command, message):
    with pytest.raises(WorkloadFailed, match=message):
        sample_of(released("21.3"), workload=restless(command), time_limit=3)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": 'reset = "true"'}, "`reset` would strike the other runs"),
        ({"service": "ready.port = 8080"}, r"must use \$OTP_BISECT_PORT"),
        ({"count": "true"}, "load.interleave: it is a number of runs"),
        ({"count": 17}, "load.interleave"),
    ],
)
def test_a_service_that_cannot_be_up_twice_is_refused(restless, parts, message):
    with pytest.raises(UsageError, match=message):
        load_workload(WorkloadOptions(workload=restless(**parts)))


@pytest.mark.parametrize(
    "options", [{"interleave": False}, {"metric": "vmstat.memory.used"}, {"command": "true"}]
)
def test_runs_that_are_alone_never_count_with_interleaved_ones(options):
    with load_workload(WorkloadOptions()) as usual:
        assert usual.at_once > 1
    with load_workload(WorkloadOptions(workload="router", **options)) as alone:
        assert alone.at_once == 1
    assert alone.fingerprint != usual.fingerprint
