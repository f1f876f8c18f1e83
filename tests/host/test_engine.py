import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from otp_bisect.host.engine import Job, Mount, open_engine
from otp_bisect.host.errors import EnvironmentFault
from otp_bisect.host.process import run
from support.real import BASE_IMAGE

pytestmark = pytest.mark.real


@pytest.fixture(scope="module", params=["docker", "podman"])
def engine(request, tmp_path_factory):
    # By default Podman asks for higher limits than a machine without CAP_SYS_RESOURCE can give.
    settings = tmp_path_factory.mktemp("podman") / "containers.conf"
    settings.write_text('[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]')
    with mock.patch.dict(os.environ, CONTAINERS_CONF=str(settings)):
        opened = open_engine(request.param)
        if not opened.image_id(BASE_IMAGE):
            run(["sh", "-c", 'docker save "$0" | podman load', BASE_IMAGE])
        yield opened


def test_a_job_has_its_files_but_no_network_and_no_privileges(engine, tmp_path):
    folder = tmp_path / 'a, "b" é'
    folder.mkdir()
    script = 'echo "$WORD" > made; ls /sys/class/net; grep CapEff /proc/self/status; exit 3'
    job = Job(
        ["sh", "-c", script],
        folder,
        {"WORD": "$(text)"},
        image=BASE_IMAGE,
        mounts=(Mount(folder, writable=True),),
    )
    with engine.start(job, tmp_path / "log") as container:
        assert container.wait() == 3
    assert container.output().split()[-3:] == ["lo", "CapEff:", "0" * 16]
    assert "eth0" not in container.output()
    assert (folder / "made").read_text() == "$(text)\n"
    assert (folder / "made").stat().st_uid == os.getuid()


@pytest.mark.parametrize("status", [125, 126, 127])
def test_a_jobs_status_is_not_taken_for_the_engines(engine, tmp_path, status):
    job = Job(["sh", "-c", f"exit {status}"], Path("/"), image=BASE_IMAGE)
    with engine.start(job, tmp_path / "log") as container:
        assert container.wait() == status


def test_a_container_that_cannot_start_is_the_machines_fault(engine, tmp_path):
    job = Job(["true"], Path("/etc/passwd"), image=BASE_IMAGE)
    with engine.start(job, tmp_path / "log") as container, pytest.raises(EnvironmentFault):
        container.wait()


def test_stopping_leaves_no_container(engine, tmp_path):
    job = Job(["sh", "-c", "echo up; sleep 300"], Path("/"), image=BASE_IMAGE)
    with engine.start(job, tmp_path / "log") as container:
        while "up\n" not in container.output():
            assert container.poll() is None
            time.sleep(0.05)
    assert container.task not in run([engine.name, "ps", "--all"]).text


def test_an_engine_that_is_away_is_the_machines_fault(tmp_path, monkeypatch):
    docker = open_engine("docker")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    job = Job(["true"], Path("/"), image=BASE_IMAGE)
    with docker.start(job, tmp_path / "log") as container, pytest.raises(EnvironmentFault):
        container.wait()


def test_variables_reach_the_container_but_not_the_client_or_its_command_line(engine, tmp_path):
    env = {
        "KEY": " line 1\n'line' \"2\" $HOME `x` é\n",
        "EMPTY": "",
        "PATH": "/nowhere:/usr/bin",
        "HOME": "/other-home",
        "DOCKER_HOST": f"unix://{tmp_path}/none",
        "CONTAINER_HOST": f"unix://{tmp_path}/none",
    }
    script = "env -0 > made; echo up; sleep 300"
    mounts = (Mount(tmp_path, writable=True),)
    job = Job(
        ["sh", "-c", script], tmp_path, env, (Path("/first"),), image=BASE_IMAGE, mounts=mounts
    )
    with engine.start(job, tmp_path / "log") as container:
        while "up\n" not in container.output():
            assert container.poll() is None
            time.sleep(0.05)
        shown = " ".join(word for member in container.members() for word in member.cmdline())
    assert f"{engine.name} run" in shown
    assert [value for value in env.values() if value and value in shown] == []
    seen = dict(entry.split("=", 1) for entry in (tmp_path / "made").read_text().split("\0")[:-1])
    assert {name: seen[name] for name in env} == {**env, "PATH": "/first:/nowhere:/usr/bin"}
    assert [name for name in seen if "VARIABLE" in name] == []


def test_a_client_that_drops_the_variables_is_the_machines_fault(tmp_path, monkeypatch):
    (tmp_path / "docker").write_text(f'#!/bin/sh\nexec env -i {shutil.which("docker")} "$@"\n')
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    job = Job(["true"], Path("/"), image=BASE_IMAGE)
    with (
        open_engine("docker").start(job, tmp_path / "log") as container,
        pytest.raises(EnvironmentFault) as raised,
    ):
        container.wait()
    assert "did not pass on its environment" in raised.value.output


@pytest.mark.parametrize("has_cpuset", [True, False])
def test_a_job_keeps_to_its_cpus(engine, tmp_path, monkeypatch, has_cpuset):
    monkeypatch.setattr(engine, "setup", replace(engine.setup, has_cpuset=has_cpuset))
    cpu = str(max(os.sched_getaffinity(0)))
    job = Job(
        ["grep", "Cpus_allowed_l", "/proc/self/status"], Path("/"), cpus=cpu, image=BASE_IMAGE
    )
    with engine.start(job, tmp_path / "log") as container:
        assert container.wait() == 0
    assert container.output().split()[-1] == cpu
