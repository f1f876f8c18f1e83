import time

import pytest

from otp_bisect.builds.runtime import Request, Unbuildable
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.host import locks
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import EnvironmentFault, MachineBusy


def builder(repo, command, **settings):
    return open_builder(BuildSettings(build_command=command, **settings), Engine(), repo.source)


def test_commits_that_differ_in_tests_share_a_build(repo):
    first = repo.commit({"erts/a.c": "1"})
    second = repo.commit({"erts/test/a.erl": "1"})
    third = repo.commit({"erts/a.c": "2"})
    copying = builder(repo, 'cp "$OTP_SOURCE/erts/a.c" "$OTP_PREFIX/$OTP_COMMIT"')
    runtimes = [copying.build(Request(commit)) for commit in (first, second, third)]
    assert [runtime.cached for runtime in runtimes] == [False, True, False]
    assert (runtimes[2].prefix / third).read_text() == "2"


def test_editing_the_build_script_builds_again(repo, tmp_path):
    commit, script = repo.commit({}), tmp_path / "build.sh"
    for text in "12":
        script.write_text(f'printf {text} > "$OTP_PREFIX/made"')
        runtime = builder(repo, f"sh {script}", hunt_id="one").build(Request(commit))
        assert (runtime.prefix / "made").read_text() == text


def test_a_failure_shows_the_lines_that_matter(repo):
    with pytest.raises(Unbuildable) as raised:
        builder(repo, "seq 50; echo 'a.c:1: error: oops'; seq 50; exit 2").build(
            Request(repo.commit({}))
        )
    assert raised.value.output == "a.c:1: error: oops"
    assert raised.value.hint.endswith("build.log")


@pytest.mark.parametrize(
    "command",
    [
        "cp /etc/passwd /dev/full",
        "kill -KILL $$",
        "echo 'gcc: fatal error: Killed signal terminated program cc1'; exit 2",
    ],
)
def test_the_machines_failure_is_not_the_commits(repo, command):
    with pytest.raises(EnvironmentFault):
        builder(repo, command).build(Request(repo.commit({})))


@pytest.mark.parametrize(
    ("first", "second", "made"),
    [
        ({}, {}, "-O3"),
        ({"hunt_id": "a"}, {"hunt_id": "b"}, "-O3"),
        ({"hunt_id": "a"}, {"hunt_id": "a"}, "-O2"),
        ({"hunt_id": "a"}, {"build_key": "a"}, "-O3"),
        ({"hunt_id": "a", "build_key": "v1"}, {"hunt_id": "b", "build_key": "v1"}, "-O2"),
        ({"hunt_id": "a", "build_key": "v1"}, {"hunt_id": "a", "build_key": "v2"}, "-O3"),
    ],
)
def test_a_runtime_outlives_its_hunt_only_on_the_users_word(repo, monkeypatch, first, second, made):
    request = Request(repo.commit({}))
    for flags, settings in (("-O2", first), ("-O3", second)):
        monkeypatch.setenv("CFLAGS", flags)
        runtime = builder(repo, 'printf %s "$CFLAGS" > "$OTP_PREFIX/made"', **settings).build(
            request
        )
    assert (runtime.prefix / "made").read_text() == made


def test_the_key_is_described_and_the_hunt_is_not(repo):
    assert builder(repo, "true", hunt_id="a").describe() == {"build command": "true"}
    assert builder(repo, "true", build_key="v1").describe()["build key"] == "v1"


def test_a_build_that_failed_in_an_outage_is_tried_again(repo, tmp_path):
    request, command = Request(repo.commit({})), f"test -e {tmp_path}/server"
    with pytest.raises(Unbuildable):
        builder(repo, command, build_key="v1").build(request)
    (tmp_path / "server").touch()
    assert not builder(repo, command, build_key="v1").build(request).cached


def test_a_build_does_not_wait_for_a_measurement_past_its_deadline(repo):
    request, late = Request(repo.commit({})), builder(repo, "true", deadline=time.monotonic())
    with locks.machine(alone=True), pytest.raises(MachineBusy):
        late.build(request)
    assert not late.build(request).cached
