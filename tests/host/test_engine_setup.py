"""Each set-up is the real engine's own `info`, with the facts in which that set-up differs."""

import json
import os
import shutil

import pytest

from otp_bisect.cli.commands.doctor_checks import choose_engine
from otp_bisect.host.engine import open_engine
from otp_bisect.host.engine_setup import UnusableEngine
from otp_bisect.host.process import run

pytestmark = pytest.mark.real

ROOTLESS = {"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"], "CPUSet": False}
UNUSABLE = {
    "Docker Desktop's virtual machine": {"OperatingSystem": "Docker Desktop"},
    "another machine or VM": {"KernelVersion": "6.10.14-linuxkit"},
    "userns-remap": {"SecurityOptions": ["name=seccomp,profile=builtin", "name=userns"]},
}


@pytest.fixture
def set_up(tmp_path, monkeypatch):
    def docker_alone(changes):
        facts = json.loads(run(["docker", "info", "--format={{json .}}"]).text)
        (tmp_path / "info").write_text(json.dumps(facts | changes))
        (tmp_path / "docker").write_text(f"#!/bin/sh\n{shutil.which('cat')} {tmp_path}/info\n")
        (tmp_path / "docker").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return docker_alone


@pytest.mark.parametrize("cause", UNUSABLE)
def test_a_set_up_that_cannot_work_is_refused_or_passed_over(set_up, cause):
    set_up(UNUSABLE[cause])
    with pytest.raises(UnusableEngine, match=cause):
        open_engine("docker")
    assert open_engine("auto").name == "native"
    for choice, state in (("docker", "missing"), ("auto", "warning")):
        check = choose_engine(choice)[1][0]
        assert check.state == state
        assert cause in check.detail
        assert "--engine native" in check.fix


def test_auto_goes_on_to_podman(set_up, tmp_path, monkeypatch):
    path = os.environ["PATH"]
    set_up(UNUSABLE["userns-remap"])
    monkeypatch.setenv("PATH", f"{tmp_path}:{path}")
    engine, checks = choose_engine("auto")
    assert engine.name == "podman"
    assert [(check.name, check.state) for check in checks] == [
        ("docker", "warning"),
        ("engine", "ok"),
    ]


@pytest.mark.parametrize(("version", "chosen"), [("28.2.2", "native"), ("29.5.0", "docker")])
def test_rootless_docker_is_chosen_only_if_it_has_the_hosts_network(set_up, version, chosen):
    set_up({**ROOTLESS, "ServerVersion": version})
    assert open_engine("auto").name == chosen
    engine, checks = choose_engine("docker")
    assert (engine.setup.rootless, engine.setup.has_cpuset) == (True, False)
    assert ("host's network" in checks[0].detail) == (chosen == "native")
