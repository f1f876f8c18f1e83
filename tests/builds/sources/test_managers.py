"""Neither Debian nor conda-forge packages kerl or asdf, so these stand in for them.

They keep kerl 4.4's order: defaults, the configuration file, and then a sweep of the list of
builds. Their "build" runs the tree's `otp_build`.
"""

import os

import pytest

from otp_bisect.builds.runtime import Request, Unbuildable
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.install import install
from otp_bisect.builds.sources.installed import origin
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import UsageError
from otp_bisect.host.process import run

KERL = """#!/bin/sh
: "${KERL_BASE_DIR:=$HOME/.kerl}" "${KERL_CONFIG:=$HOME/.kerlrc}"
: "${KERL_BUILD_DIR:=$KERL_BASE_DIR/builds}" "${KERL_GIT_DIR:=$KERL_BASE_DIR/gits}"
mkdir -p "$KERL_BASE_DIR"
test ! -f "$KERL_CONFIG" || . "$KERL_CONFIG"
set -e
for build in $(cat "$KERL_BASE_DIR/otp_builds" 2>/dev/null); do
  test -e "$KERL_BUILD_DIR/${build#*,}" || sed -i "/^$build$/d" "$KERL_BASE_DIR/otp_builds"
done
case $1 in
  build)
    git clone --quiet --mirror "$3" "$KERL_GIT_DIR/mirror"
    git clone --quiet --branch "$4" "$KERL_GIT_DIR/mirror" "$KERL_BUILD_DIR/$5/otp_src_git"
    cd "$KERL_BUILD_DIR/$5/otp_src_git"
    sh otp_build configure $KERL_CONFIGURE_OPTIONS >../build.log 2>&1
    echo "git,$5" >>"$KERL_BASE_DIR/otp_builds";;
  install)
    mkdir -p "$3"
    cp -R "$KERL_BUILD_DIR/$2/otp_src_git/." "$3"
    echo "$2 $3" >>"$KERL_BASE_DIR/otp_installations";;
esac
"""
ASDF = """#!/bin/sh -e
export KERL_BASE_DIR="$ASDF_DATA_DIR/plugins/erlang/kerl-home"
export KERL_CONFIG="$KERL_BASE_DIR/.kerlrc"
kerl build git "$OTP_GITHUB_URL" "${3#ref:}" made
kerl install made "$ASDF_DATA_DIR/installs/erlang/ref-${3#ref:}"
"""
OTP = {"otp_build": 'echo "$2 $CFLAGS" > configured', "bin/erl": ""}
CONFIGS = {"kerl": ".kerlrc", "asdf": ".asdf/plugins/erlang/kerl-home/.kerlrc"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def built(repo, manager, commit, **settings):
    builder = open_builder(BuildSettings(builder=manager, **settings), Engine(), repo.source)
    return builder.build(Request(commit))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, script in (("kerl", KERL), ("asdf", ASDF)):
        write(tmp_path / "bin" / name, script).chmod(0o755)
    for name in [name for name in os.environ if name.startswith(("KERL_", "ASDF_", "CFLAGS"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home/.asdf/plugins/erlang").mkdir(parents=True)
    return tmp_path / "home"


@pytest.mark.parametrize("manager", CONFIGS)
@pytest.mark.parametrize(
    "folders",
    [
        "KERL_BASE_DIR=~/own",
        'export KERL_BUILD_DIR="$HOME/own/builds" KERL_GIT_DIR=~/own/gits',
        "KERL_BASE_DIR=~/own; KERL_BUILD_DIR=$KERL_BASE_DIR/builds; return",
    ],
)
def test_a_build_has_the_users_settings_and_leaves_their_folders_alone(
    repo, home, manager, folders
):
    write(home / CONFIGS[manager], f"KERL_CONFIGURE_OPTIONS=--mine\n{folders}\n")
    write(home / "own/otp_builds", "26.2,prod\n")
    (home / "own/builds/prod").mkdir(parents=True)
    before = contents(home)
    runtime = built(repo, manager, repo.commit(OTP))
    assert (runtime.prefix / "configured").read_text() == "--mine \n"
    assert contents(home) == before


def test_cflags_win_over_the_configuration(repo, home):
    write(home / ".kerlrc", "KERL_CONFIGURE_OPTIONS=--mine; export CFLAGS=-O1")
    runtime = built(repo, "kerl", repo.commit(OTP), cflags="-O3 -g")
    assert (runtime.prefix / "configured").read_text() == "--mine -O3 -g\n"


def test_a_file_that_the_configuration_reads_counts(repo, home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("KERL_CONFIG", write(home / "other rc", '. "$KERL_BASE_DIR/more"').name)
    commit = repo.commit(OTP)
    for option in ("--one", "--two"):
        write(home / ".kerl/more", f"KERL_CONFIGURE_OPTIONS={option}")
        assert (built(repo, "kerl", commit).prefix / "configured").read_text() == f"{option} \n"


@pytest.mark.parametrize("manager", CONFIGS)
def test_a_failure_quotes_kerls_own_log(repo, manager):
    with pytest.raises(Unbuildable) as raised:
        built(repo, manager, repo.commit({"otp_build": "echo 'a.c:1: error: oops'; exit 1"}))
    assert raised.value.output == "a.c:1: error: oops"


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ("echo Hello; KERL_BASE_DIR=~/own", "own/installs/new"),
        ("KERL_BASE_DIR=~/own KERL_DEFAULT_INSTALL_DIR=~/otps", "otps/new"),
    ],
)
def test_an_installation_goes_where_the_configuration_says(repo, home, monkeypatch, config, place):
    monkeypatch.setenv("KERL_BASE_DIR", str(home / "overruled"))
    write(home / ".kerlrc", config)
    commit = repo.commit(OTP)
    done = install("kerl", Request(commit), BuildSettings(builder="kerl"), repo.source, "new")
    assert done.prefix == home / place
    assert (home / "own/otp_installations").read_text() == f"new {done.prefix}\n"
    assert origin("kerl:new") == commit


@pytest.mark.parametrize("config", ["KERL_BASE_DIR=~/own", "KERL_BUILD_DIR=~/own/work"])
def test_the_commit_of_kerls_own_build_is_found(repo, home, config):
    write(home / ".kerlrc", config)
    (home / "own").mkdir()
    commit = repo.commit(OTP)
    run(["kerl", "build", "git", repo.path, "master", "mine"])
    run(["kerl", "install", "mine", home / "otp"])
    assert origin("kerl:mine") == commit


@pytest.mark.parametrize("config", ["if true", "exit 0"])
def test_a_configuration_that_does_not_run_is_refused(home, config):
    write(home / ".kerlrc", config)
    with pytest.raises(UsageError, match=r"\.kerlrc does not run"):
        origin("kerl:mine")
