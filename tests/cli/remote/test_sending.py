"""What the other machine gets: the parcel is unpacked here, by the code that does so there."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from otp_bisect.bisect.progress import Progress
from otp_bisect.cli.commands import run_experiment
from otp_bisect.cli.main import execute
from otp_bisect.cli.options.entries import entries_of
from otp_bisect.cli.options.plans import plan_of
from otp_bisect.cli.remote.agent.job import AgentJob, inbox_in
from otp_bisect.cli.remote.agent.receiving import place
from otp_bisect.cli.remote.agent.runner import invoke
from otp_bisect.cli.remote.sending.command_line import command_line
from otp_bisect.cli.remote.sending.parcel import Parcel
from otp_bisect.cli.remote.sending.upload import upload
from otp_bisect.host.folders import scratch
from otp_bisect.workloads.define.toml_file import read_definition
from otp_bisect.workloads.load.loading import load_workload
from support.histories import make_history


@dataclass
class Sent:
    arguments: list
    command: dict
    variables: dict
    folder: Path  # The working folder there.
    names: list  # Of the files, relative to the working folder.


class DirectAgent:
    host = "bench"

    def __init__(self, home):
        self.job = AgentJob(home, "job")

    def ask(self, action, **arguments):
        return getattr(self.job, action)(**arguments)


@pytest.fixture
def send(otp_bisect, monkeypatch, tmp_path):
    def deliver(options, _experiment):
        with scratch("parcel") as staging:
            command = command_line(options, parcel := Parcel(staging))
            files = list(parcel.entries())
            upload(DirectAgent(tmp_path / "there"), files, Progress())
        job = tmp_path / "there/jobs/job"
        shutil.rmtree(job / "files", ignore_errors=True)
        place([entry for entry, _ in files], inbox_in(tmp_path / "there"), job)
        names = [os.path.relpath(e["name"][len("files") :]) for e, _ in files if "checksum" in e]
        invoked = json.loads(json.dumps(command.to_invoke()))
        arguments = [command.name, *invoked["arguments"]]
        folder = Path(f"{job}/files{Path.cwd()}")
        sent.append(Sent(arguments, invoked, command.variables, folder, names))
        return 0

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(run_experiment, "run_experiment", deliver)
            ran = otp_bisect(*arguments, "--on=bench")
        return sent.pop() if ran.status == 0 else ran

    sent = []
    return run


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("name", ["survey", "survey/ets", "survey/ets/lookup"])
def test_the_survey_goes_by_its_name_and_needs_no_file(send, name):
    write({"survey/ets/lookup": "a file that happens to have its name"})
    sent = send("check", "26", "27", "--workload", name)
    assert (sent.names, sent.command["suite"]) == ([], {name: {"workload": [name]}})


@pytest.mark.parametrize(
    ("typed", "is_sent"),
    [
        ("check 26 27 --workload survey", True),
        ("nightly master --workload survey/ets", True),
        ("check 26 27 --workload survey/ets/lookup", False),
        ("check 26 27 --workload survey --workload fib.erl", False),
        ("sweep 26 27 --workload survey", False),
    ],
)
def test_the_project_goes_with_the_survey_if_its_calls_rank_the_losses(send, typed, is_sent):
    write({"rebar.config": "", "src/shop.erl": "", "fib.erl": "-module(fib)."})
    assert ("src/shop.erl" in send(*typed.split()).names) == is_sent


def test_the_survey_never_sends_a_home_that_looks_like_a_project(send, monkeypatch):
    write({"rebar.config": ""})
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert send("check", "26", "27", "--workload", "survey").names == []


def test_the_other_machine_comes_to_the_same_plan_without_the_file(send, plan_for, monkeypatch):
    write({"fix.patch": "", "otp-bisect.toml": """
        good = "26.10"
        patch = ["fix.patch"]
        remedies = false
        budget = "90m"
        min-change = "2.5%"
        vm-flags = ["+S", "2"]
        env = {TOKEN = "it's -- $x"}
        repo = "https://me:secret@example.org/otp.git"
    """})  # fmt: skip
    monkeypatch.setenv("ERL_FLAGS", "+sbwt none")
    monkeypatch.setenv("GITHUB_TOKEN", "not for the other machine")
    typed = ["run", "27", "--cflags=-O1 -g", "--probes=sar,perf", "--eval=-1", "--param=a=b"]
    sent, here = send(*typed), plan_for(*typed, "--on=bench")
    assert (sent.names, sent.variables) == (["fix.patch"], {"ERL_FLAGS": "+sbwt none"})
    there = plan_for(*sent.arguments)
    assert there == here
    assert sent.arguments[-2:] == ["26.10", "27"]


def test_a_setting_of_the_file_does_not_count_as_typed_there(send, monkeypatch):
    write({"otp-bisect.toml": 'prebuilt-from = "hex"'})  # Typed, it would imply --prebuilt.
    sent = send("run", "26", "27")
    monkeypatch.setattr(run_experiment, "run_experiment", lambda options, _: options["prebuilt"])
    assert invoke(sent.command, Progress()) == 0
    monkeypatch.setattr(
        run_experiment, "run_experiment", lambda options, _: "prebuilt_from" in options.typed
    )
    assert invoke(sent.command, Progress()) == 0
    assert invoke({**sent.command, "untyped": []}, Progress()) == 1


def test_commands_suggested_there_overrule_the_files_prebuilt(send, monkeypatch):
    write({"otp-bisect.toml": "prebuilt = true"})
    sent, plans = send("run", "26", "27"), []
    monkeypatch.setattr(
        run_experiment, "run_experiment", lambda options, _: plans.append(plan_of(options)) or 0
    )
    invoke(sent.command, Progress())
    assert "--no-prebuilt" in plans[0].suggest("run", [], prebuilt=False)


def test_a_project_goes_with_its_tools_and_without_what_was_built(send, monkeypatch, tmp_path):
    elixir = ["bin/elixir", "lib/mix/ebin/mix.app", "lib/elixir/ebin/elixir.app"]
    write({f"../elixir/{name}": "" for name in [*elixir, "lib/elixir/lib/kernel.ex"]})
    write({"app/mix.exs": "", "app/_build/dev/old.beam": "", ".tool-versions": "elixir 1.18"})
    monkeypatch.setenv("MIX_ARCHIVES", str(tmp_path / "archives"))
    write({"../archives/hex-2/hex-2/ebin/hex.app": ""})
    side = f"+S 2 elixir:{tmp_path}/elixir/bin/elixir"
    sent = send("compare", "27", side, "--workload=app", "--elixir=elixir:1.18")
    assert sent.arguments[-1] == "+S 2 elixir:../elixir"
    assert "--elixir=elixir:1.18" in sent.arguments
    hex_archive, *rest = sent.names
    assert hex_archive.endswith("archives/hex-2/hex-2/ebin/hex.app")
    assert {*rest} == {"app/mix.exs", ".tool-versions", *(f"../elixir/{n}" for n in elixir)}


REPRODUCERS = {
    "fib.erl": '-module(fib). -export([run/0]). run() -> file:read_file("rows.txt").',
    "rows.txt": "",
    "lines.txt": "1> c(fib).\n{ok,fib}\n2> timer:tc(fib, run, []).\n",
    "script.exs": 'Code.require_file("#{__DIR__}/more.exs")\nMore.run()',
    "more.exs": 'defmodule More do def run, do: File.read!("rows.txt") end',
    "install.exs": 'Mix.install([{:shop, path: "shop"}])\nShop.run()',
    "shop/mix.exs": "",
    "shop/lib/shop.ex": "defmodule Shop do end",
    "shop/bench/cart.exs": "Shop.run()",
    "private.txt": "",
}


@pytest.mark.parametrize(
    "options",
    [
        *(["--workload", name] for name in REPRODUCERS if name.endswith((".erl", "lines.txt"))),
        *(["--workload", name] for name in ("script.exs", "install.exs", "shop/bench/cart.exs")),
        ["--workload=shop", "--call=Shop.run"],
        ["--eval=fib:run()"],
        ["--call=fib:run"],
    ],
    ids=" ".join,
)
def test_the_workload_there_is_the_workload_here(send, plan_for, monkeypatch, options):
    def fingerprint(*arguments):
        with load_workload(plan_for(*arguments).workload) as workload:
            return workload.fingerprint

    write(REPRODUCERS)
    sent, here = send("run", "1", "2", *options), fingerprint("run", "1", "2", *options)
    monkeypatch.chdir(sent.folder)
    assert fingerprint(*sent.arguments) == here
    assert "private.txt" not in sent.names


@pytest.mark.parametrize(
    ("typed", "files"),
    [
        ([], ["fib.erl", "input", "rows.txt", "lib/shop.ex", "mix.exs", "bench/cart.exs"]),
        (["--workload=shop", "--workload=../fib.erl"], ["fib.erl", "input", "rows.txt"]),
    ],
)
def test_a_suite_is_the_same_suite_there(send, monkeypatch, tmp_path, typed, files):
    def entries(run):
        found = []
        with monkeypatch.context() as patch:
            patch.setattr(
                run_experiment,
                "run_experiment",
                lambda options, _: found.extend(entries_of(options)) or 0,
            )
            run()
        described = [
            (e.name, e.plan.named_metrics, e.plan.min_change, e.plan.workload) for e in found
        ]
        return repr(described).replace(str(Path.cwd()), "")

    write({**REPRODUCERS, "input": "", "shop/suite.toml": """
        env = {A = "1"}
        [[suite]]
        name = "shop"
        workload = "../fib.erl"
        stdin = "../input"
        metrics = ["time:5%", "peak_rss:25%"]
        vm-flags = "+S 2"
        time-limit = "90s"
        min-change = "4%"
        interleave = false
        env = {B = "it's"}
        [[suite]]
        test = "mix test"
    """})  # fmt: skip
    monkeypatch.chdir("shop")
    arguments = ["check", "26", "27", "--config=suite.toml", "--metric=time:9%", *typed]
    sent = send(*arguments)
    assert {name.removeprefix("../") for name in sent.names} - {"suite.toml"} == {*files}
    here = entries(lambda: execute(arguments))
    monkeypatch.chdir(sent.folder)
    assert entries(lambda: invoke(sent.command, Progress())) == here
    assert "it's" in here


def test_a_shared_cache_is_the_other_machines(send):
    assert send("run", "1", "2", "--shared-cache=/tmp").names == []
    assert "give its whole path there" in send("run", "1", "2", "--shared-cache=store").err


def test_a_module_goes_with_what_it_mentions(send):
    write({
        "../code/src/slow.erl": '-module(slow). -include("a.hrl"). run() -> helper:go("data.txt").',
        "../code/src/helper.erl": "-module(helper).",
        "../code/src/data.txt": "",
        "../code/src/unrelated.erl": "",
        "../code/include/a.hrl": "",
        "notes.txt": "",
    })  # fmt: skip
    sent = send("run", "1", "2", "--workload", Path("../code/src/slow.erl").resolve())
    assert "--workload=../code/src/slow.erl" in sent.arguments
    assert [Path(name).name for name in sent.names] == [
        "a.hrl",
        "data.txt",
        "helper.erl",
        "slow.erl",
    ]


def test_a_workload_file_goes_with_its_source_and_mounts(send, tmp_path):
    write({
        "bench/w.toml": f"""
            source = "{tmp_path}/app"
            exclude = ["logs"]
            command = "true"
            container.mounts = [{{source = "../data"}}, {{source = "/etc"}}]
        """,
        "bench/other.txt": "",
        "data/big": "",
        "../app/run.sh": "",
        "../app/logs/old": "",
        "../app/.git/config": "",
        "../app/.ssh/id_ed25519": "",
    })  # fmt: skip
    Path("../app/run.sh").chmod(0o755)
    Path("../app/link").symlink_to("run.sh")
    sent = send("run", "1", "2", "--workload=bench/w.toml")
    assert sorted(sent.names) == ["../app/run.sh", "bench/w.toml", "data/big"]
    source = sent.folder / "bench" / read_definition(sent.folder / "bench/w.toml").source
    assert source.resolve() == sent.folder.parent / "app"
    assert (source / "link").is_symlink()
    assert os.access(source / "link", os.X_OK)


def test_a_bundled_workload_needs_no_file(send):
    write({"router/decoy": ""})
    assert send("run", "1", "2", "--workload=router").names == []


def test_a_command_gets_its_folder_but_never_a_whole_home(send, monkeypatch):
    write({"bench.sh": "cat data/rows # diary.txt", "data/rows": "", "diary.txt": "", ".netrc": ""})
    assert len(send("run", "1", "2", "--command=sh bench.sh").names) == 4
    monkeypatch.setenv("HOME", str(Path.cwd()))
    sent = send("run", "1", "2", "--command=cd . && sh bench.sh .netrc")
    assert sent.names == ["bench.sh", "data/rows"]
    write({"w.toml": 'command = "true"'})
    assert "would have to send all of" in send("run", "1", "2", "--workload=w.toml").err


def test_a_pipe_is_read_here(send):
    reader, writer = os.pipe()
    os.write(writer, b"rows")
    os.close(writer)
    sent = send("run", "1", "2", "--eval=ok", f"--stdin=/dev/fd/{reader}")
    os.close(reader)
    name = next(word for word in sent.arguments if word.startswith("--stdin=")).partition("=")[2]
    assert (sent.folder / name).read_bytes() == b"rows"


def test_a_clone_goes_without_its_work_tree_and_password(send, tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", *map(str, arguments)], text=True).strip()

    repo = make_history(tmp_path / "origin", commits=3)
    git("clone", "-q", "--shared", repo.path, tmp_path / "clone")
    git("-C", tmp_path / "clone", "remote", "set-url", "origin", "https://me:pw@example.org/otp")
    git("-C", tmp_path / "clone", "worktree", "add", "-q", "--detach", Path.cwd() / "otp", "HEAD^")
    sent = send("run", "1", "2", "--repo=otp")
    shutil.rmtree(repo.path)
    there = ["-C", sent.folder / "otp"]
    assert git(*there, "rev-list", "OTP-22.0").split() == repo.ids[::-1]
    assert git(*there, "rev-parse", "HEAD") == repo.ids[1]
    assert git(*there, "config", "remote.origin.url") == "https://example.org/otp"
    assert all(name.startswith("otp/.git/") for name in sent.names)


def test_a_path_that_is_not_here_is_the_other_machines(send):
    sent = send("compare", "/opt/otp-27", "/opt/otp-28 +S 2", "--repo=/srv/no/otp")
    assert sent.arguments[-2:] == ["/opt/otp-27", "/opt/otp-28 +S 2"]
    assert "--repo=/srv/no/otp" in sent.arguments
    write({"otp/bin/erl": ""})
    assert "sends no runtime" in send("compare", "27", "./otp +S 2").err


def test_a_large_file_arrives_whole_and_is_kept_nowhere_else(send, tmp_path):
    Path("rows").write_bytes(content := os.urandom(5 << 20))
    sent = send("run", "1", "2", "--eval=ok", "--stdin=rows")
    assert (sent.folder / "rows").read_bytes() == content
    assert list(filter(Path.is_file, (tmp_path / "there").rglob("*"))) == [sent.folder / "rows"]


IGNORED = [
    *(".env", "dump.sql", "data/rows", "data/customers", "test/prod.env", "deps/a/src/a.erl"),
    *("config/prod.secret.exs", "config/dev.secret.exs", "vendor/lib/key"),
]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (["--command=ls . * test"], []),
        (["--command=true", "--build-key=data"], []),
        (["--command=sh load.sh"], [".env"]),
        (["--command=cat data/r*"], ["data/rows"]),
        (["--command=true", "--env=ROWS=data"], ["data/rows", "data/customers"]),
        (["--command=true", "--send=dump.sql", "--send=test"], ["dump.sql", "test/prod.env"]),
        (["--workload=w.toml"], ["dump.sql"]),
        (["--workload=data", "--command=true"], ["data/rows", "data/customers"]),
    ],
)
def test_what_git_ignores_goes_only_if_it_is_needed_or_named(send, options, wanted):
    write({
        **dict.fromkeys([*IGNORED, "test/a_test.exs", "vendor/lib/new.erl"], ""),
        ".gitignore": ".env\n*.env\n*.sql\n/data/\n/deps\n*.secret.exs\n",
        "vendor/lib/.gitignore": "key",
        "load.sh": ". ./.env",
        "w.toml": 'command = "wc dump.sql"',
        "config/prod.exs": 'import_config "prod.secret.exs"\n# import_config "dev.secret.exs"',
    })  # fmt: skip
    for folder in (".", "vendor/lib"):
        subprocess.run(["git", "init", "-q", folder], check=True)
    names = {*send("run", "1", "2", *options).names}
    if "--workload=data" not in options:
        wanted = [*wanted, "deps/a/src/a.erl", "config/prod.secret.exs"]
        assert {"test/a_test.exs", "vendor/lib/new.erl"} < names
    assert names & {*IGNORED} == {*wanted}


def test_a_file_to_send_has_to_exist(send):
    assert "no such file" in send("run", "1", "2", "--eval=ok", "--send=typo").err
