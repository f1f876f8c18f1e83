import pytest

from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.conda import CondaBuilder
from otp_bisect.builds.sources.installed import COMMIT_FILE, find_installed, origin
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import UsageError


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


@pytest.mark.parametrize(
    ("name", "revision"),
    [
        ("kerl:prod", "OTP-23.2"),
        ("asdf:23.1", "OTP-23.1"),
        ("asdf:ref:1d549ed", "1d549ed"),
        ("conda:22.3.4", "OTP-22.3.4"),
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


def test_installations_are_found_and_near_misses_named(tmp_path):
    assert find_installed("kerl:prod", BuildSettings(), Engine()).prefix == tmp_path / "a b"
    with pytest.raises(UsageError) as raised:
        find_installed("kerl:prd", BuildSettings(), Engine())
    assert raised.value.hint == "it has prod"


@pytest.mark.real
def test_a_major_is_the_oldest_release_on_offer():
    releases = CondaBuilder(BuildSettings(), Engine())
    assert {releases.resolve(name) for name in ("OTP-21", "21", "otp-21.3")} == {"21.3"}
    assert releases.resolve("23.3.4") == "23.3.4"
    with pytest.raises(UsageError, match="no release"):
        releases.resolve("2")
