import os

import pytest

from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.conda import CondaBuilder, install_package
from otp_bisect.builds.sources.installed import COMMIT_FILE, find_installed, origin
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import UsageError
from otp_bisect.host.process import run


def installation(prefix, version):
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/erl").touch()
    (prefix / "releases/23").mkdir(parents=True)
    (prefix / "releases/23/OTP_VERSION").write_text(f"{version}\n")
    return prefix


@pytest.fixture(autouse=True)
def managers(tmp_path, monkeypatch):
    monkeypatch.setenv("KERL_BASE_DIR", str(tmp_path))
    monkeypatch.setenv("KERL_CONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("ASDF_DATA_DIR", str(tmp_path / "asdf"))
    (tmp_path / "otp_installations").write_text(f"prod {installation(tmp_path / 'a b', '23.2')}\n")
    installation(tmp_path / "asdf/installs/erlang/23.1", "23.1")
    installation(tmp_path / "asdf/installs/erlang/ref-1d549ed", "22.0-rc0")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for name in ("MISE_DATA_DIR", "MISE_INSTALLS_DIR"):
        monkeypatch.delenv(name, raising=False)
    for version in ("23.2.7", "23.2.10", "230.1", "ref-maint"):
        installation(tmp_path / "mise/installs/erlang" / version, version)


@pytest.mark.parametrize(
    ("name", "revision"),
    [
        ("kerl:prod", "OTP-23.2"),
        ("asdf:23.1", "OTP-23.1"),
        ("asdf:ref:1d549ed", "1d549ed"),
        ("conda:22.3.4", "OTP-22.3.4"),
        ("asdf:23.x", "OTP-23.1"),
        ("mise:23.2.7", "OTP-23.2.7"),
        ("mise:23", "OTP-23.2.10"),
        ("mise:23.x", "OTP-23.2.10"),
        ("mise:ref:maint", "maint"),
        ("maint/topic", None),
    ],
)
def test_a_name_stands_for_what_it_was_built_from(name, revision):
    assert origin(name) == revision


def test_a_development_build_needs_its_commit_on_record(tmp_path):
    prefix = installation(tmp_path / "own", "24.0-rc0")
    with pytest.raises(UsageError, match="cannot tell"):
        origin(str(prefix))
    (prefix / COMMIT_FILE).write_text("abc123\n")
    assert origin(str(prefix)) == "abc123"


@pytest.mark.parametrize("root", ["", "lib/erlang"])
@pytest.mark.parametrize(
    "name", ["bin/start.boot", "erts-11/bin/inet_gethost", "lib/crypto-4/priv/lib/crypto.so"]
)
def test_an_installation_in_which_a_file_changed_is_another_runtime(tmp_path, root, name):
    changed = tmp_path / "a b" / root / name
    changed.parent.mkdir(parents=True, exist_ok=True)
    keys = []
    for seconds in (1, 1, 2):
        changed.touch()
        os.utime(changed, (seconds, seconds))
        keys.append(find_installed("kerl:prod", BuildSettings(), Engine()).key)
    assert keys[0] == keys[1] != keys[2]


def test_installations_are_found_and_near_misses_named(tmp_path):
    assert find_installed("kerl:prod", BuildSettings(), Engine()).prefix == tmp_path / "a b"
    with pytest.raises(UsageError) as raised:
        find_installed("kerl:prd", BuildSettings(), Engine())
    assert raised.value.hint == "it has prod"


@pytest.mark.real
@pytest.mark.slow
@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "MISE_DATA_DIR", "MISE_INSTALLS_DIR"])
def test_what_the_real_mise_installs_is_found(tmp_path, monkeypatch, variable):
    programs = install_package("mise", "2026.4.3").bin
    for name in ("CONFIG", "CACHE", "STATE"):
        monkeypatch.setenv(f"MISE_{name}_DIR", str(tmp_path / name))
    monkeypatch.setenv("MISE_OFFLINE", "1")
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    monkeypatch.chdir(tmp_path)
    for version in ("23.3.4", "23.3.10"):
        prefix = installation(tmp_path / version, version)
        run([programs / "mise", "link", f"erlang@{version}", prefix])
    assert [origin(f"mise:{v}") for v in ("23.3.4", "23")] == ["OTP-23.3.4", "OTP-23.3.10"]

    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    run(["mise", "alias", "set", "erlang", "ours", "23.3.4"])
    assert origin("mise:ours") == "OTP-23.3.4"
    with pytest.raises(UsageError, match="mise has no installation '24'"):
        origin("mise:24")


@pytest.mark.real
def test_a_major_is_the_oldest_release_on_offer():
    releases = CondaBuilder(BuildSettings(), Engine())
    assert {releases.resolve(name) for name in ("OTP-21", "21", "otp-21.3")} == {"21.3"}
    assert releases.resolve("23.3.4") == "23.3.4"
    with pytest.raises(UsageError, match="no release"):
        releases.resolve("2")
