import shutil
import subprocess
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest

from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import UsageError
from otp_bisect.workloads.define.options import WorkloadOptions
from otp_bisect.workloads.load.loading import load_workload
from otp_bisect.workloads.metrics.sample import WorkloadFailed, WrongRuntime
from otp_bisect.workloads.prepare.projects import kind_of
from support.programs import (
    MIX_PROJECT,
    contents,
    elixir,
    otp_bisect_in,
    sample_of,
    write_files,
)
from support.real import released

pytestmark = pytest.mark.real

EXAMPLE = Path(__file__).parents[3] / "docs/examples/http-service"
LOCK = """
    {"1.2.0", [{<<"inner">>,{pkg,<<"inner">>,<<"1.0.0">>},1},
               {<<"outer">>,{pkg,<<"outer">>,<<"1.0.0">>},0}]}.
    [{pkg_hash,[{<<"inner">>, <<"AA">>}, {<<"outer">>, <<"BB">>}]}].
"""
PLAIN_PROJECT = {
    "rebar.config": "{escript_name, plain}.",
    "src/plain.app.src": '{application, plain, [{description, "Plain"}, {vsn, "1"}]}.',
    "src/plain.erl": r"""
        -module(plain).
        -export([main/1]).
        main(_) ->
            On = erlang:system_info(otp_release),
            io:format("{\"by\": ~b, \"on\": ~s}~n", [?OTP_RELEASE, On]).
    """,
}


def fetched(folder, name, source, config=""):
    """A package as `rebar3 get-deps` leaves it."""
    about = '[{description, "Fetched"}, {vsn, "1.0.0"}]'
    files = {
        "rebar.config": config,
        f"src/{name}.app.src": f"{{application, {name}, {about}}}.",
        f"src/{name}.erl": f"-module({name}).\n{source}",
    }
    return {f"_build/default/{folder}/{name}/{path}": text for path, text in files.items()}


def test_packages_and_plugins_from_hex_need_no_index(tmp_path):
    outer = """-export([run/0]).
        run() -> #{by => inner:by(), made => filelib:file_size(code:priv_dir(outer) ++ "/made")}.
    """
    needs = """{deps, [{inner, "~> 1.0"}]}. {plugins, [plug]}.
        {pre_hooks, [{compile, "sh -c 'mkdir -p priv && cp $REBAR_ROOT_DIR/plugged priv/made'"}]}.
    """
    plugin = '-export([init/1]).\ninit(State) -> file:write_file("plugged", "abc"), {ok, State}.'
    files = {
        "rebar.config": '{deps, [{outer, "1.0.0"}]}.',
        "rebar.lock": LOCK,
        **fetched("lib", "outer", outer, needs),
        **fetched("lib", "inner", "-export([by/0]).\nby() -> ?OTP_RELEASE."),
        **fetched("plugins", "plug", plugin),
    }
    project = write_files(tmp_path, {**PLAIN_PROJECT, **files})
    metrics = sample_of(released("26.2.5"), workload=str(project), call="outer:run").metrics
    assert (metrics["by"], metrics["made"]) == (26, 3)


def test_a_project_compiled_once_runs_on_a_later_vm(tmp_path):
    project = write_files(tmp_path, PLAIN_PROJECT)
    with load_workload(WorkloadOptions(workload=str(project), compile_once=True)) as workload:
        samples = [workload.prepare(released(v), Engine()).run() for v in ("25.3.2", "26.2.5")]
    assert [(each.metrics["by"], each.metrics["on"]) for each in samples] == [(25, 25), (25, 26)]


def test_compile_time_of_a_project_is_that_of_compiling_it(tmp_path):
    nap = "-module(nap).\n-export([parse_transform/2]).\n"
    files = {
        "src/nap.erl": nap + "parse_transform(Forms, _) -> timer:sleep(1500), Forms.",
        "src/late.erl": "-module(late).\n-compile({parse_transform, nap}).",
    }
    project = write_files(tmp_path, {**PLAIN_PROJECT, **files})
    with load_workload(WorkloadOptions(workload=str(project), metric="compile-time")) as workload:
        prepared = workload.prepare(released("26.2.5"), Engine())
        assert min(prepared.run().metrics["compile-time"] for _ in range(2)) > 1.5


def test_a_mistake_in_a_project_shows_the_compilers_error(tmp_path):
    project = write_files(tmp_path, {**PLAIN_PROJECT, "src/bad.erl": "-module(bad).\nf() -> X."})
    with pytest.raises(WorkloadFailed, match="build exited") as caught:
        sample_of(released("26.2.5"), workload=str(project))
    assert "variable 'X' is unbound" in caught.value.output


def test_an_archive_escript_runs_as_it_was_compiled(tmp_path):
    project = write_files(tmp_path, PLAIN_PROJECT)
    build = [released("25.3.2").bin / "escript", shutil.which("rebar3"), "escriptize"]
    subprocess.run(build, cwd=project, check=True)
    metrics = sample_of(released("26.2.5"), workload=f"{project}/_build/default/bin/plain").metrics
    assert (metrics["by"], metrics["on"]) == (25, 26)


def test_a_mix_project_runs_as_init_left_it(tmp_path):
    project = write_files(tmp_path, MIX_PROJECT)
    otp_bisect_in(project, "init")
    settings = tomllib.loads((project / "otp-bisect.toml").read_text())
    assert settings == {"workload": ".", "call": "Tally.run"}
    before = contents(project)
    sample = sample_of(released("27.3"), workload=str(project), call="Tally.run", elixir=elixir())
    assert sample.metrics["sum"] == 500500
    assert contents(project) == before


def test_an_expression_in_a_mix_project_is_elixir(tmp_path):
    options = {"workload": str(write_files(tmp_path, MIX_PROJECT)), "elixir": elixir()}
    sample = sample_of(released("27.3"), eval='%{"sum" => 4 |> Helper.sum()}', **options)
    assert sample.metrics["sum"] == 10


def test_an_elixir_that_is_too_new_is_refused_before_building(tmp_path):
    project = write_files(tmp_path, MIX_PROJECT)
    options = WorkloadOptions(workload=str(project), elixir=elixir())
    refusal = r"elixir 1\.17\.3 .* cannot run on OTP 26\.2"
    with load_workload(options) as workload, pytest.raises(UsageError, match=refusal):
        workload.check_versions(["26.2", "27.3"])


def test_a_shim_that_picks_its_own_erlang_is_refused(tmp_path, monkeypatch):
    write_files(tmp_path, {"shims/erl": f'#!/bin/sh\nexec "{released("22.3.4").bin}/erl" "$@"\n'})
    (tmp_path / "shims/erl").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    command = """PATH="$PWD/shims:$PATH" erl -noshell -eval 'timer:sleep(300), halt().'"""
    with pytest.raises(WrongRuntime) as caught:
        sample_of(released("21.3"), command=command)
    assert "asdf shim" in caught.value.hint


def test_the_example_service_runs_under_wrk():
    sample = sample_of(released("26.2.5"), workload=str(EXAMPLE))
    assert sample.work == sample.metrics["requests"]
    assert sample.metrics["throughput"] == pytest.approx(sample.work / 2, rel=0.5)
    assert sample.metrics["latency_p99"] > 0


def test_the_example_service_gives_no_sample_for_error_pages():
    with pytest.raises(WorkloadFailed) as caught:
        sample_of(released("26.2.5"), workload=str(EXAMPLE), parameters={"path": "/absent"})
    assert "Non-2xx" in caught.value.output


def hex_archive(archives, name, compiler):
    """Laid out as `mix local.hex` does, with code from that release's compiler."""
    ebin = archives / name / name / "ebin"
    write_files(ebin, {"hex.app": '{application, hex, [{vsn, "2.1.1"}]}.'})
    (beam,) = released(compiler).prefix.glob("lib/erlang/lib/stdlib-*/ebin/zip.beam")
    shutil.copy(beam, ebin / "Elixir.Hex.beam")


@pytest.mark.parametrize("variable", ["MIX_HOME", "MIX_ARCHIVES"])
def test_a_hex_that_one_end_cannot_load_is_refused_before_building(tmp_path, monkeypatch, variable):
    archives = tmp_path / "archives"
    monkeypatch.setenv(variable, str(tmp_path if variable == "MIX_HOME" else archives))
    hex_archive(archives, "hex-2.1.1", "24.3.4")
    lock = {"mix.lock": '%{"jason": {:hex, :jason, "1.4.4"}}', "deps/jason/README": ""}
    project = write_files(tmp_path / "project", {**MIX_PROJECT, **lock})

    def check(*versions):
        with load_workload(WorkloadOptions(workload=str(project), elixir=elixir())) as workload:
            workload.check_versions(versions)

    check("27.0", "27.3")
    with pytest.raises(UsageError, match=r"Hex 2\.1\.1 .* cannot run on OTP 28\.0") as raised:
        check("27.3", "28.0")
    assert "mix archive.install" in raised.value.hint
    hex_archive(archives, "hex-2.1.0-otp-27", "27.3")
    check("27.3", "28.0")


def test_a_project_without_packages_is_not_held_to_hex(tmp_path, monkeypatch):
    monkeypatch.setenv("MIX_ARCHIVES", str(tmp_path / "archives"))
    hex_archive(tmp_path / "archives", "hex-2.1.1", "22.3.4")
    project = write_files(tmp_path / "project", {**MIX_PROJECT, "deps/from_git/README": ""})
    with load_workload(
        WorkloadOptions(str(project), call="Tally.run", elixir=elixir())
    ) as workload:
        workload.check_versions(["27.3"])
        assert workload.prepare(released("27.3"), Engine()).run().metrics["sum"] == 500500


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "builds"),
    [
        ("", False),
        ("{overrides, [{del, outer, [{erl_opts, [warnings_as_errors]}]}]}.", True),
    ],
)
def test_a_dependency_is_as_strict_as_rebar3_makes_it(tmp_path, more, builds):
    files = {
        "rebar.config": '{deps, [{outer, "1.0.0"}]}.\n' + more,
        "rebar.lock": LOCK,
        **fetched("lib", "outer", "unused() -> ok.", "{erl_opts, [warnings_as_errors]}."),
        **fetched("lib", "inner", ""),
    }
    project = write_files(tmp_path, {**PLAIN_PROJECT, **files})
    with nullcontext() if builds else pytest.raises(WorkloadFailed, match="build exited"):
        assert sample_of(released("26.2.5"), workload=str(project)).metrics["by"] == 26


def test_a_minimum_otp_version_holds(tmp_path):
    project = write_files(tmp_path, {**PLAIN_PROJECT, "rebar.config": '{minimum_otp_vsn, "27"}.'})
    with pytest.raises(WorkloadFailed) as caught:
        sample_of(released("26.2.5"), workload=str(project))
    assert "27 or later is required" in caught.value.output


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (["rebar.config", "src/a.erl", "_build/default/lib/b/mix.exs"], "rebar3"),
        (["rebar.config", "lib/a/b.ex"], "mix"),
        (["rebar.config", "src/a.erl", "test/a_test.exs"], "mix"),
        (["src/a.erl"], "mix"),
    ],
)
def test_a_mix_file_beside_a_rebar_config_counts_only_with_elixir_code(tmp_path, files, kind):
    assert kind_of(write_files(tmp_path, dict.fromkeys(["mix.exs", *files], ""))) == kind
