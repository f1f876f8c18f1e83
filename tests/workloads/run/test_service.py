import socket

import pytest

from otp_bisect.host.errors import EnvironmentFault
from otp_bisect.workloads.metrics.sample import WorkloadFailed, WorkloadTimedOut, WrongRuntime
from support.programs import sample_of, write_files
from support.real import released

pytestmark = pytest.mark.real

SERVER = r"""
    -module(server).
    -export([start/0]).
    start() -> spawn(fun listen/0).
    listen() ->
        Port = list_to_integer(os:getenv("OTP_BISECT_PORT")),
        {ok, Listener} = gen_tcp:listen(Port, [{ip, {127, 0, 0, 1}}, {active, false}]),
        accept(Listener, binary:copy(<<1>>, 200000000)).
    accept(Listener, Ballast) ->
        {ok, Socket} = gen_tcp:accept(Listener),
        case gen_tcp:recv(Socket, 0) of
            {ok, "die"} -> erlang:display(dying), halt(1);
            {ok, _} -> gen_tcp:send(Socket, ["served 1,200 in 900us by ", os:getenv("PARAM_ID")]);
            {error, closed} -> ok
        end,
        gen_tcp:close(Socket),
        accept(Listener, Ballast).
"""
CLIENT = """
    import os, socket, sys
    assert os.environ["OTP_PREFIX"] not in os.environ["PATH"]
    with socket.create_connection(("127.0.0.1", int(os.environ["OTP_BISECT_PORT"]))) as link:
        link.sendall(sys.argv[1].encode())
        print(link.recv(100).decode())
"""
TOML = r"""
build = "erlc server.erl"
parameters = {{ id = 1 }}
work = {{ unit = "request", count = "served" }}
[metrics]
served = {{ pattern = 'served (\S+)' }}
latency = {{ pattern = 'in (\S+)', unit = "ms" }}
id = {{ pattern = 'by (\d+)' }}
[load]
command = '"$OTP_BISECT_PYTHON" client.py {request}'
[service]
start = '''{start}'''
{more}
"""
PAIR = "erl -detached -sname spare && erl -detached -sname main -s server"


@pytest.fixture
def service(tmp_path, no_process_left):
    def write(start="erl -s server", more="", request="hello"):
        toml = TOML.format(start=start, more=more, request=request)
        files = {"server.erl": SERVER, "client.py": CLIENT, "workload.toml": toml}
        return str(write_files(tmp_path / "service", files))

    return write


@pytest.mark.parametrize("engine", ["native", "docker"])
def test_the_named_node_of_a_detached_pair_is_measured(service, tmp_path, engine):
    (tmp_path / "out").mkdir()
    more = f"""
        node = "main"
        cpus = "0"
        stop = 'epmd -names > "{tmp_path}/out/names"'
        [container]
        mounts = [{{ source = "../out", writable = true }}]
    """
    workload = service(PAIR, more)
    sample = sample_of(released("21.3", engine), engine, workload=workload, parameters={"id": "7"})
    assert (sample.work, sample.metrics["id"]) == (1200, 7)
    assert sample.metrics["latency"] == pytest.approx(0.9)
    assert sample.metrics["peak_rss"] > 200e6
    assert "name main" in (tmp_path / "out/names").read_text()


@pytest.mark.parametrize("engine", ["native", "docker"])
def test_each_run_has_a_cookie_of_its_own_before_any_node_starts(service, tmp_path, engine):
    (tmp_path / "out").mkdir()
    start = f'grep "" ~/.erlang.cookie >> "{tmp_path}/out/cookies" && erl -sname main -s server'
    workload = service(start, '[container]\nmounts = [{ source = "../out", writable = true }]')
    for _ in range(2):
        sample_of(released("21.3", engine), engine, workload=workload)
    assert len(set((tmp_path / "out/cookies").read_text().split())) == 2


def test_several_nodes_need_a_choice(service):
    with pytest.raises(WorkloadFailed, match="which node to probe among: spare, main"):
        sample_of(released("21.3"), workload=service(PAIR))


def test_a_service_on_another_runtime_is_refused(service):
    with pytest.raises(WrongRuntime):
        sample_of(released("21.3"), workload=service(f"{released('22.3.4').bin}/erl -s server"))


def test_readiness_by_output_and_by_command(service):
    start = """erl -s server -eval 'io:put_chars("up\\n")' """
    more = """ready = { output = "up$", command = '"$OTP_BISECT_PYTHON" client.py hello' }"""
    assert sample_of(released("21.3"), workload=service(start, more)).work == 1200


def test_a_crash_at_the_start_shows_its_error(service):
    with pytest.raises(WorkloadFailed, match="start command exited") as caught:
        sample_of(released("21.3"), workload=service("erl -noshell -s absent"))
    assert "undef" in caught.value.output


def test_a_crash_under_load_shows_its_error(service):
    with pytest.raises(WorkloadFailed, match="died during the load") as caught:
        sample_of(released("21.3"), workload=service(request="die; sleep 600"))
    assert "dying" in caught.value.output


def test_a_service_that_never_listens(service):
    with pytest.raises(WorkloadTimedOut, match="did not listen"):
        sample_of(released("21.3"), workload=service("erl"), time_limit=0.5)


def test_somebody_elses_server_is_not_measured(service):
    with socket.create_server(("127.0.0.1", 0)) as other:
        workload = service(more=f"ready.port = {other.getsockname()[1]}")
        with pytest.raises(EnvironmentFault, match="is in use"):
            sample_of(released("21.3"), workload=workload)
