from dataclasses import replace
from pathlib import Path

import pytest
from otp_source import Repository, append

from otp_bisect.builds.repository.source import open_source
from otp_bisect.builds.runtime import Needs, Request, Unbuildable
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.host.engine import open_engine
from otp_bisect.host.process import run
from support.real import SETTINGS

pytestmark = [pytest.mark.real, pytest.mark.slow]


def build(repository, commit, engine="docker", note=print, **settings):
    source = open_source(str(repository.path))
    builder = open_builder(replace(SETTINGS, **settings), open_engine(engine), source, note)
    return builder.build(Request(commit))


def evaluate(runtime, expression):
    """On the host, though it was built in a container."""
    program = f'io:format("~p", [begin {expression} end]), halt().'
    return run([runtime.bin / "erl", "-noshell", "-eval", program]).text


@pytest.mark.parametrize("version", ["23.2.6", "27.3.4.1", "29.1.1"])
def test_ssl_comes_with_its_dependencies(tmp_path, version):
    repository = Repository(tmp_path / "otp.git", version)
    runtime = build(repository, repository.root, needs=Needs(frozenset({"ssl"})))
    assert (runtime.method, runtime.version) == ("fast", version)
    assert evaluate(runtime, "ssl:start()") == "ok"
    assert evaluate(runtime, 'hd(binary_to_list(crypto:hash(sha256, "")))') == "227"
    assert list(runtime.prefix.glob("lib/erl_interface-*/lib/libei.a"))


@pytest.mark.parametrize("version", ["23.2.6", "29.1.1"])
def test_applications_that_include_the_headers_of_wx_and_et(tmp_path, version):
    repository = Repository(tmp_path / "otp.git", version)
    wanted = frozenset({"debugger", "dialyzer", "megaco", "observer", "reltool"})
    runtime = build(repository, repository.root, note=pytest.fail, needs=Needs(wanted))
    assert runtime.method == "fast"
    modules = "[dbg_wx_win, dialyzer, megaco_filter, observer_wx, reltool_sys_win, wx, et]"
    found = evaluate(runtime, f"[M || M <- {modules}, code:which(M) =:= non_existing]")
    assert found == "[wx,et]"


def test_sasl_is_optimised_only_for_a_workload_that_needs_it(tmp_path):
    repository = Repository(tmp_path / "otp.git", "23.2.6")
    is_plain = "lists:member(no_ssa_opt, proplists:get_value(options, sasl:module_info(compile)))"
    idle = build(repository, repository.root)
    needed = build(repository, repository.root, needs=Needs(frozenset({"sasl"})))
    assert (evaluate(idle, is_plain), evaluate(needed, is_plain)) == ("true", "false")


def test_every_application_is_built_the_fast_way(tmp_path):
    repository = Repository(tmp_path / "otp.git", "23.2.6")
    runtime = build(repository, repository.root, "native", needs=Needs(applications=None))
    assert runtime.method == "fast"
    assert evaluate(runtime, "[application:load(A) || A <- [megaco, xmerl]]") == "[ok,ok]"
    assert not list(runtime.prefix.glob("lib/*/examples"))
    assert list(runtime.prefix.glob("lib/erl_interface-*/lib/libei_st.a"))


def test_a_commit_is_unbuildable_only_when_the_documented_build_fails_too(tmp_path):
    repository = Repository(tmp_path / "otp.git", "23.2.6")
    broken = {"erts/emulator/beam/erl_debug.c": append("int unfinished(void) { return")}
    notes = []
    with pytest.raises(Unbuildable) as raised:
        build(repository, repository.commit("Break", broken, repository.root), note=notes.append)
    assert "erl_debug.c" in notes[0]
    assert "erl_debug.c" in raised.value.output.splitlines()[0]
    with Path(raised.value.hint.removeprefix("the whole log is ")).open() as log:
        assert next(log) == "otp-bisect: starting the documented build\n"


def test_what_the_fast_build_cannot_make_is_built_the_documented_way(tmp_path):
    repository = Repository(tmp_path / "otp.git", "23.2.6")
    # Only the fast build leaves ssl's source out.
    reaching = append('#include "../../../lib/ssl/src/empty.h"')
    edits = {"erts/emulator/beam/erl_debug.c": reaching, "lib/ssl/src/empty.h": append("")}
    large = "lib/stdlib/test/large_file"
    commit = repository.commit("Reach out", {**edits, large: append("Lost.")}, repository.root)
    # As in a partial clone whose remote is out of reach.
    blob = repository.git.text("rev-parse", f"{commit}:{large}")
    (repository.path / "objects" / blob[:2] / blob[2:]).unlink()
    runtime = build(repository, commit)
    assert runtime.method == "documented"
    assert "The fast build failed" in runtime.notes[0]
    assert evaluate(runtime, "erlang:system_info(otp_release)") == '"23"'


def test_a_native_build_as_on_a_host_without_madv_free(tmp_path):
    repository = Repository(tmp_path / "otp.git", "23.2.6")
    check = append("#ifdef MADV_FREE\n#error MADV_FREE is still there\n#endif")
    commit = repository.commit(
        "Check", {"erts/emulator/beam/erl_alloc_util.c": check}, repository.root
    )
    runtime = build(repository, commit, "native", cflags="-O2 -DWITHOUT_MADV_FREE")
    assert runtime.method == "fast"
    assert evaluate(runtime, "erlang:system_info(otp_release)") == '"23"'
