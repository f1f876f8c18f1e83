import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from otp_bisect.host.toml import SIZE_LIMIT

FILE = """\
# Café
budget = "90 min"
min_change = 0.05
jobs = 3
probes = ["beam"]
vm-flags = "+S 2"
configure-option = "--disable-jit"
remedies = false

[param]
drains = 8
batched = false

[nightly]
budget = "2h"
"""


def write(text, name="otp-bisect.toml"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("saved", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")], ids=["lf", "bom"])
def test_the_file_sets_options(plan_for, saved):
    write(saved)
    plan = plan_for("run", "21", "22")
    assert (plan.budget, plan.min_change, plan.jobs, plan.probes) == (5400, 0.05, 3, ("beam",))
    assert plan.workload.parameters == {"drains": "8", "batched": "false"}
    assert plan.workload.vm_flags == ("+S", "2")
    assert plan.build.configure_options == ("--disable-jit",)
    assert not plan.remedies


def test_command_line_over_environment_over_table_over_the_rest(plan_for, monkeypatch):
    write('base-image = "file"\n' + FILE)
    assert plan_for("nightly", "master").budget == 7200
    monkeypatch.setenv("OTP_BISECT_BASE_IMAGE", "environment")
    plan = plan_for("nightly", "master", "--budget", "4h", "--remedies")
    assert (plan.budget, plan.remedies, plan.build.base_image) == (14400, True, "environment")
    assert plan_for("run", "21", "22", "--base-image", "typed").build.base_image == "typed"
    assert plan_for("run", "21", "22", "--no-config").jobs is None


def test_a_typed_parameter_joins_those_of_the_file(plan_for):
    write(FILE)
    plan = plan_for("run", "21", "22", "--param", "drains=2")
    assert plan.workload.parameters == {"drains": "2", "batched": "false"}


def test_paths_are_relative_to_the_file(plan_for):
    folder = Path("ci é").absolute()
    write("", "ci é/slow.erl")
    write("", "ci é/fix.patch")
    write(
        'workload = "slow.erl"\npatch = ["fix.patch"]\nout = "out"\nrepo = "../otp"', "ci é/c.toml"
    )
    plan = plan_for("run", "21", "22", "--config", "ci é/c.toml")
    assert Path(plan.workload.workload).absolute() == folder / "slow.erl"
    assert (plan.build.patches, plan.out) == ((folder / "fix.patch",), folder / "out")
    assert Path(plan.repo).resolve() == Path("otp").resolve()


def test_a_typed_workload_sets_aside_all_that_the_file_says_of_its_own(plan_for):
    write('workload = "slow.erl"\ncall = "slow:go"\nmetric = "laps"\njobs = 3')
    plan = plan_for("run", "21", "22", "--command", "true")
    options = plan.workload
    assert (options.command, options.workload, options.call, options.metric) == (
        "true",
        *[None] * 3,
    )
    assert plan.jobs == 3
    assert plan_for("run", "21", "22", "--workload", "./slow.erl").workload.call == "slow:go"


def test_typed_options_set_aside_their_opposites(plan_for):
    write('cflags = "-O3"\nlower-is-better = true')
    plan = plan_for("run", "21", "22", "--prebuilt", "--higher-is-better")
    assert (plan.build.cflags, plan.workload.better) == ("-O2", "higher")
    write("prebuilt = true")
    assert not plan_for("run", "21", "22", "--repo", "otp").prebuilt


def test_good_can_stand_in_the_file(plan_for):
    write('good = "26.2.5"\nbad = "maint"')
    assert plan_for("run").command == "otp-bisect run 26.2.5 maint"
    assert plan_for("run", "27").command == "otp-bisect run 26.2.5 27"
    assert plan_for("run", "24", "25").command == "otp-bisect run 24 25"


def test_the_reproducing_command_needs_no_file(plan_for):
    write(FILE)
    plan = plan_for("run", "21", "22", "--eval", 'io:format("it\'s")', "--time-limit", "90.5")
    again = plan_for(*shlex.split(plan.command)[1:], "--no-config")
    assert again == plan
    assert replace(again, jobs=1) != plan


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('budgte = "4h"', "unknown key 'budgte'; the nearest valid one is 'budget'"),
        ("[sweep]\nevry = 2", "unknown key 'sweep.evry'; the nearest valid one is 'every'"),
        ("[nigthly]\njobs = 2", "the nearest valid one is 'nightly'"),
        ("budget = 30", "bad value for 'budget': 30 has no unit"),
        ("budget = 4h", "is not valid TOML"),
        ("jobs =\xa02", "jobs =\\N{NO-BREAK SPACE}2"),
        ('prebuilt = "no"', "bad value for 'prebuilt': it must be true or false"),
        ('engine = "lxc"', "bad value for 'engine'"),
        ("jobs = [1]", "bad value for 'jobs': it must be text or a number, not a list"),
        ("good = 26.10", "a version needs quotes"),
        ('patch = "gone.patch"', "'gone.patch' does not exist"),
        ('min-change = "1%"\nmin_change = "2%"', "'min-change' is given twice"),
        ("jobs = 1".encode("utf-16"), "is not UTF-8"),
        pytest.param("#" * (SIZE_LIMIT + 1), "larger than the limit of 1 MiB", id="large"),
    ],
)
def test_an_error_names_the_file_and_the_cause(otp_bisect, text, message):
    write(text)
    ran = otp_bisect("run", "21", "22", "--repo", "nowhere")
    assert ran.status == 2
    assert ran.err.startswith("error: otp-bisect.toml")
    assert message in ran.err
    assert not Path("otp-bisect-out").exists()
