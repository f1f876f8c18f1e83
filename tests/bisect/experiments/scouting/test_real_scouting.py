"""Whole hunts on real VMs. A "build" is a released OTP, with a commit's few modules put into it."""

import shlex
from pathlib import Path

import pytest

from otp_bisect.bisect.experiments.hunt import culprits
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.cli.main import execute
from support.commands import on, result_in
from support.hex import Mirror
from support.histories import RUN_COMMAND, Repo, make_history
from support.real import released

pytestmark = pytest.mark.real

BUILD = """
    home={prefix}/lib/erlang root=$OTP_PREFIX/lib/erlang
    mkdir -p "$root/lib" && ln -s lib/erlang/bin "$OTP_PREFIX/bin" &&
    ln -s {prefix}/lib/*.so* "$OTP_PREFIX/lib" &&
    cp -r $home/bin $home/erts-* $home/releases "$root" &&
    cp -r $home/lib/kernel-* $home/lib/stdlib-* $home/lib/compiler-* "$root/lib" &&
    for name in compiler stdlib; do
        cd "$OTP_SOURCE/lib/$name/src" &&
        {prefix}/bin/erlc +debug_info -o "$root"/lib/$name-*/ebin *.erl || exit
    done
"""
# It stands in for a pass that does no harm to leave out, and turns one number into another.
PASS = """-module(sys_core_alias). -export([module/2, version/0]). version() -> {version}.
module(Core, _) -> {{ok, cerl_trees:map(fun swap/1, Core), []}}.
swap(Tree) -> case cerl:is_c_int(Tree) andalso integer_to_list(cerl:int_val(Tree)) of
    "1000003" -> cerl:c_int({factor} * cerl:int_val(Tree)); _ -> Tree end.
"""
TALLY = """-module(tally). -export([total/0, version/0]). -include("tally.hrl").
version() -> {version}.
total() -> count(?ROUNDS, counter:{start}()).
count(0, Sum) -> Sum;
count(Left, Sum) -> count(Left - 1, Sum + Left rem 7).
"""
USES_THE_LIBRARY = "-module(work). -export([run/0]). run() -> tally:total()."
NEEDS_THE_COMPILER = """-module(work). -export([run/0]). run() -> spin(1000003, 0).
spin(0, Sum) -> Sum;
spin(Left, Sum) -> spin(Left - 1, Sum + Left rem 7).
"""
COMMITS, LIBRARY, RENAME, COMPILER = 41, 12, 20, 27


def files_at(number):
    """Even commits edit the library, and odd ones the compiler. One culprit is a header."""
    start = "zero" if number < RENAME else "nought"
    # Modules only go together with those that change with them, and these never do.
    counter = f"-module(counter). -export([{start}/0]). {start}() -> 0."
    sweep = {f"lib/stdlib/src/notes_{n}.txt": start for n in range(20)}
    factor = 1 if number < COMPILER else 8
    return {
        "lib/stdlib/src/counter.erl": counter,
        "lib/stdlib/src/tally.erl": TALLY.format(version=number // 2, start=start),
        "lib/stdlib/src/tally.hrl": f"-define(ROUNDS, {1000000 if number < LIBRARY else 8000000}).",
        "lib/compiler/src/sys_core_alias.erl": PASS.format(
            version=(number + 1) // 2, factor=factor
        ),
        **sweep,
    }


def hunt(tmp_path, *arguments):
    out = tmp_path / "out"
    later = ["--no-revert-test", "--no-remedies", "--no-fix-search", "--no-config", "--out", out]
    assert execute([str(word) for word in ("run", *arguments, *later)]) == 0
    return result_in(out), (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("kind", "workload", "culprit"),
    [
        ("libraries", USES_THE_LIBRARY, LIBRARY),
        pytest.param("compiler", NEEDS_THE_COMPILER, COMPILER, marks=pytest.mark.slow),
    ],
    ids=["libraries", "compiler"],
)
def test_only_the_culprit_and_its_parent_are_built(tmp_path, kind, workload, culprit):
    repo = Repo(tmp_path / "otp.git")
    repo.add({"files": files_at(number), "relevant": False} for number in range(COMMITS))
    (tmp_path / "work.erl").write_text(workload)
    build = BUILD.format(prefix=shlex.quote(str(released("26.2.5").prefix)))
    options = ["--repo", repo.path, "--engine=native", "--probes=beam,beam-calls"]
    options += ["--build-command", build, "--workload", tmp_path / "work.erl"]
    result, page = hunt(tmp_path, repo.ids[0], "master", *options)

    assert [one["first_bad"] for one in result["culprits"]] == [repo.ids[culprit]]
    scout = result["scouting"][-1]
    assert (scout["kind"], scout["suspects"]) == (kind, [repo.ids[culprit]])
    built = [one["revision"] for one in result["subjects"]]
    assert set(built[2:4]) == set(repo.ids[culprit - 1 : culprit + 1])
    assert result["cost"]["scouted"] >= scout["stand_ins"] > 3
    assert {run["subject"] for run in result["runs"]} <= set(built)
    mixed_in = "tally.erl" if kind == "libraries" else "recompile work"
    assert f"{mixed_in} pointed at {repo.ids[culprit][:10]} (" in page


# A release is made as a build is, when it is installed.
INSTALL = """export OTP_PREFIX=$PWD OTP_SOURCE=$PWD/source; rm Install; mkdir source
git --git-dir={repo} archive {commit} lib | tar -xC source && ({build}) && rm -r "$OTP_SOURCE"
"""
HEADER = "lib/stdlib/src/tally.hrl"


@pytest.mark.slow
@pytest.mark.parametrize("conflicts", [False, True], ids=["reverted", "the revert conflicts"])
def test_two_builds_serve_a_whole_hunt_between_releases(tmp_path, monkeypatch, conflicts):
    monkeypatch.setattr(BuildSettings, "builds_plain_otp", True)
    monkeypatch.setattr(culprits, "_share_a_finding", lambda diagnoses: False)
    repo, mirror, last = Repo(tmp_path / "otp.git"), Mirror(tmp_path / "mirror"), RENAME - 1
    reworded = {HEADER: "-define(ROUNDS, (8000000))."} if conflicts else {}
    files = [files_at(n) | (reworded if n > LIBRARY + 2 else {}) for n in range(last + 1)]
    for number, own in enumerate(files):  # So that the culprit changes the header alone.
        own["lib/stdlib/src/tally.erl"] = TALLY.format(version=number // 5, start="zero")
    files.append({HEADER: "-define(ROUNDS, 1000000)."})
    repo.add({"files": own, "relevant": False} for own in files)
    build = BUILD.format(prefix=shlex.quote(str(released("26.2.5").prefix)))
    for tag, commit in {"OTP-26.1": repo.ids[0], "OTP-26.2": repo.ids[last]}.items():
        repo.tag(tag, commit)
        mirror.add(
            tag, files={"Install": INSTALL.format(repo=repo.path, commit=commit, build=build)}
        )
    (tmp_path / "work.erl").write_text(USES_THE_LIBRARY)
    options = ["--repo", repo.path, "--engine=native", "--probes=beam,beam-calls", "--no-config"]
    options += ["--build-command", build, "--workload", tmp_path / "work.erl", "--no-remedies"]
    options += ["--no-prebuilt", "--prebuilt-from=hex", "--hex-mirror", mirror.path]
    assert execute([*map(str, ["run", "26.1", "26.2", *options, "--out", tmp_path / "out"])]) == 0

    result = result_in(tmp_path / "out")
    (culprit,), (fix,) = result["culprits"], result["fixes"]
    built = [one["revision"] for one in result["subjects"] if one["build"]["method"] == "command"]
    assert (culprit["first_bad"], built) == (repo.ids[LIBRARY], repo.ids[LIBRARY - 1 : LIBRARY + 1])
    proof = culprit["proofs"][0] if conflicts else culprit["revert"]
    assert proof["stand_in"] and proof["holds" if conflicts else "wins_back"]
    assert culprit["standing"] == ("stand-ins" if conflicts else "revert")
    assert (fix["first_fixed"], fix["stand_in"]) == (repo.ids[-1], True)
    assert "tally" in fix["findings"][0]["summary"]
    assert "--no-prebuilt" in result["setup"]["command"]
    assert "on a stand-in" in (tmp_path / "out/summary.md").read_text()


@pytest.mark.slow
def test_a_located_fix_gets_a_cause(tmp_path):
    repo = Repo(tmp_path / "otp.git")
    repo.add({"files": files_at(number), "relevant": False} for number in (LIBRARY, 0))
    (tmp_path / "work.erl").write_text(USES_THE_LIBRARY)
    build = BUILD.format(prefix=shlex.quote(str(released("26.2.5").prefix)))
    options = ["--repo", repo.path, "--engine=native", "--probes=beam,beam-calls", "--find=fix"]
    options += ["--build-command", build, "--workload", tmp_path / "work.erl", "--metric=time"]
    result, page = hunt(tmp_path, *repo.ids, *options)
    assert "tally" in result["fixes"][0]["findings"][0]["summary"]
    assert "Without the fix" in page


def test_released_binaries_narrow_the_range(tmp_path, monkeypatch):
    monkeypatch.setattr(BuildSettings, "builds_plain_otp", True)
    repo = make_history(tmp_path / "otp.git", 200, {103: 0.5})
    # conda-forge has none of 21.0, 22.0 and 26.2.99.
    for number, version in {40: "21.3", 100: "25.3.2", 102: "26.2.99", 106: "26.2.5"}.items():
        repo.tag(f"OTP-{version}", repo.ids[number])
        assert version == "26.2.99" or released(version)
    speed = """case erlang:system_info(otp_release) < "26" of true -> 1000; _ -> 500 end"""
    say = f"""io:format("{{\\"throughput\\": ~p}}~n", [{speed}]), halt()."""
    script = Path(tmp_path, "measure.sh")
    script.write_text(
        f'test -e "$OTP_PREFIX/bin/erl" && exec erl -noshell -eval {shlex.quote(say)}\n'
        + RUN_COMMAND
    )
    result, _ = hunt(tmp_path, "OTP-21.0", "OTP-22.0", *on(repo, f"sh {script}"))

    assert [one["first_bad"] for one in result["culprits"]] == [repo.ids[103]]
    (scout,) = result["scouting"]
    assert (scout["of"], scout["suspects"]) == (["21.3", "25.3.2", "26.2.5"], ["26.2.5"])
    assert all(100 <= one["position"] <= 106 for one in result["subjects"][2:6])
