import tomllib
from pathlib import Path

import pytest

from otp_bisect.workloads.define.toml_file import read_definition
from otp_bisect.workloads.load.suggestions import SERVICE_FILE, suggest
from support.programs import MIX_PROJECT, elixir, sample_of, write_files
from support.real import released
from support.releases import RELX_PROJECT

APPLICATION = {name: RELX_PROJECT[name] for name in ("src/shop.app.src",)} | {"rebar.config": ""}
COWBOY = """
    %% The first version listened on {port, 1234}.
    start(_, _) ->
        connect(#{host => "db", port => 5432}, [{db_port, 6000}]),
        Routes = [{"/health", h, []}, {"/items/:id", h, []}, {"/items", h, []}],
        cowboy:start_clear(http, [{port, Port}], #{}).
"""
HTTP_SERVER = r"""
    -module(shop).
    -export([start/2, stop/1]).
    start(_, _) ->
        Options = [{ip, {127, 0, 0, 1}}, {active, false}, {backlog, 64}],
        {ok, Listener} = gen_tcp:listen(list_to_integer(os:getenv("HTTP_PORT")), Options),
        {ok, spawn_link(fun() -> accept(Listener) end)}.
    stop(_) -> ok.
    accept(Listener) ->
        {ok, Socket} = gen_tcp:accept(Listener),
        spawn(fun() -> serve(Socket) end),
        accept(Listener).
    serve(Socket) ->
        case gen_tcp:recv(Socket, 0) of
            {ok, _} -> gen_tcp:send(Socket, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"),
                       serve(Socket);
            _ -> ok
        end.
"""
EUNIT = """
    -module(shop_tests).
    -include_lib("eunit/include/eunit.hrl").
    mock_test() -> ok = mock:ok(), io:format(user, "{\\"passed\\": 1}~n", []).
"""
MIX_APPLICATION = "def project, do: [app: :shop]\ndef application, do: [mod: {Shop, []}]"
PHOENIX = {
    "mix.exs": MIX_APPLICATION,
    "config/runtime.exs": """
        System.get_env("DATABASE_URL") || raise "missing"
        System.get_env("SECRET_KEY_BASE") || raise "missing"
        System.get_env("DB_PORT")
        String.to_integer(System.get_env("PORT") || "4000")
    """,
    "lib/endpoint.ex": "use Phoenix.Endpoint, otp_app: :shop",
    "lib/router.ex": 'scope "/api", Web do\n get "/:id", C, :show\n get "/prices", C, :index\nend',
}
EXUNIT = {
    "test/test_helper.exs": "ExUnit.start()",
    "test/tally_test.exs": """
        defmodule TallyTest do
          use ExUnit.Case
          test "sums", do: IO.puts(~s(\\n{"sum": #{Tally.run().sum}}))
        end
    """,
}


def written():
    return tomllib.loads(Path("otp-bisect.toml").read_text())


@pytest.mark.parametrize(
    ("files", "start", "url"),
    [
        (
            {**RELX_PROJECT, "src/shop.erl": COWBOY, "config/sys.config": "[{s, [{port, 8123}]}]."},
            "_build/prod/rel/shop/bin/shop foreground",
            ":8123/items",
        ),
        (
            {**APPLICATION, "src/shop.erl": COWBOY, "include/a.hrl": "-define(PORT, 9000)."},
            'erl -noinput -eval "{ok, _} = application:ensure_all_started(shop)"',
            ":9000/items",
        ),
        (
            {**RELX_PROJECT, "src/shop.erl": COWBOY, "config/sys.config.src": "{port, ${PORT}}"},
            "PORT=$OTP_BISECT_PORT _build/prod/rel/shop/bin/shop foreground",
            ":$OTP_BISECT_PORT/items",
        ),
        (
            {"mix.exs": MIX_APPLICATION, "lib/a.ex": '[{Bandit, port: 4_040}]\nget "/" do'},
            "_build/prod/rel/shop/bin/shop start",
            ":4040/",
        ),
        (
            PHOENIX,
            " PORT=$OTP_BISECT_PORT _build/prod/rel/shop/bin/shop start",
            ":$OTP_BISECT_PORT/api/prices",
        ),
    ],
)  # fmt: skip
def test_a_service_is_started_as_it_is_shipped_and_loaded_on_its_port(tmp_path, files, start, url):
    suggestion = suggest(write_files(tmp_path, files))
    assert suggestion.settings == {"workload": SERVICE_FILE}
    definition = read_definition(write_files(tmp_path, suggestion.files) / SERVICE_FILE)
    assert definition.service.start.endswith(start)
    assert definition.load.command.endswith(f'"http://127.0.0.1{url}"')


def test_what_a_service_needs_and_init_cannot_know_is_named(tmp_path):
    assert "It needs DATABASE_URL:" in suggest(write_files(tmp_path / "a", PHOENIX)).note
    no_port = write_files(tmp_path / "b", {**APPLICATION, "src/shop.erl": COWBOY})
    assert "8080 is a guess" in suggest(no_port).note
    no_http = suggest(write_files(tmp_path / "c", RELX_PROJECT))
    assert "speaks no HTTP" in no_http.note
    assert no_http.settings == {"workload": "."}


def test_a_library_that_documents_a_server_is_none(tmp_path):
    source = '@moduledoc """\n  {Bandit, plug: MyPlug}\n"""\n# {Bandit, plug: MyPlug}'
    assert not suggest(
        write_files(tmp_path, {"mix.exs": MIX_APPLICATION, "lib/a.ex": source})
    ).files


def test_a_library_that_listens_where_it_is_told_to_is_no_service(tmp_path):
    source = 'f(P) -> gen_tcp:listen(P, []), "HTTP/1.1".\n-ifdef(TEST).\n{port, 8080}\n-endif.'
    assert not suggest(write_files(tmp_path, {**APPLICATION, "src/shop.erl": source})).files


def test_the_suite_has_the_service_the_benchmarks_and_the_tests(otp_bisect, plan_for):
    scripts = {"bench/sum.exs": "Benchee.run(%{})", "bench/helper.exs": "# for Benchee.run"}
    write_files(Path(), {**PHOENIX, **EXUNIT, **scripts, ".tool-versions": "erlang 26.2.5"})
    assert "otp-bisect check 26.2.5 27.x" in otp_bisect("init").out
    assert written()["suite"] == [
        {"workload": SERVICE_FILE, "metrics": ["throughput:3%"]},
        {"workload": "bench/sum.exs"},
        {"workload": ".", "test": "mix test"},
    ]
    assert Path(plan_for("run", "27").workload.workload).name == SERVICE_FILE
    assert plan_for("check", "26", "27").workload.metric is None


def test_compile_time_is_chosen_only_when_asked(otp_bisect):
    write_files(Path(), APPLICATION)
    assert "No service, benchmark or test" in otp_bisect("init").out
    assert written() == {"workload": "."}
    assert "say what to run" in otp_bisect("run", "26", "27", "--prebuilt").err
    otp_bisect("init", "--force", "--metric", "compile-time")
    assert written() == {"workload": ".", "metric": "compile-time"}


@pytest.mark.real
@pytest.mark.parametrize(
    "project",
    [APPLICATION, pytest.param(RELX_PROJECT, marks=pytest.mark.slow)],
    ids=["app", "relx"],
)
def test_a_service_runs_as_init_left_it(otp_bisect, project):
    write_files(Path(), {**project, "src/shop.erl": HTTP_SERVER})
    otp_bisect("init")
    assert sample_of(released("26.2.5"), workload=written()["workload"]).metrics["throughput"] > 1


@pytest.mark.real
@pytest.mark.slow
def test_eunit_runs_as_init_left_it_with_a_package_of_the_test_profile(otp_bisect):
    package = {
        "hex_metadata.config": "",
        "src/mock.app.src": '{application, mock, [{description, "Mocks"}, {vsn, "1.0.0"}]}.',
        "src/mock.erl": "-module(mock).\n-export([ok/0]).\nok() -> ok.",
    }
    files = {f"_build/test/lib/mock/{name}": text for name, text in package.items()}
    files |= {"rebar.config": '{profiles, [{test, [{deps, [{mock, "1.0.0"}]}]}]}.'}
    write_files(Path(), {**APPLICATION, **files, "test/shop_tests.erl": EUNIT})
    otp_bisect("init")
    ((workload, test),) = (table.values() for table in written()["suite"])
    assert sample_of(released("26.2.5"), workload=workload, command=test).metrics["passed"] == 1


@pytest.mark.real
@pytest.mark.slow
def test_exunit_runs_as_init_left_it(otp_bisect):
    write_files(Path(), {**MIX_PROJECT, **EXUNIT})
    otp_bisect("init")
    workload, test = written()["suite"][-1].values()
    sample = sample_of(released("27.3"), workload=workload, command=test, elixir=elixir())
    assert sample.metrics["sum"] == 500500


def test_the_file_says_that_a_check_runs_its_own_workload_too(otp_bisect):
    write_files(Path(), APPLICATION | {"test/shop_tests.erl": "sum_test() -> ok."})
    assert otp_bisect("init").status == 0
    assert "`check` runs it too" in Path("otp-bisect.toml").read_text().partition("\nworkload")[0]
