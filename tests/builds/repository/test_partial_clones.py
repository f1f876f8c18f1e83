import os
import shutil

import pytest

from otp_bisect.builds.repository.applications import with_dependencies
from otp_bisect.builds.repository.source import open_source
from otp_bisect.builds.runtime import Needs, Request
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.conda import install_package
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import EnvironmentFault
from otp_bisect.host.leftovers import clear_own_scratch
from otp_bisect.host.process import run

CODE = {f"erts/{number}.c": f"{number}\n" for number in range(40)}
LARGE = {"lib/ssl/test/data/large": "x" * 5000}


@pytest.fixture(
    scope="module", autouse=True, params=[None, pytest.param("2.34.1", marks=pytest.mark.real)]
)
def git_version(request):
    """Also that of Ubuntu 22.04, which reads a partial clone in other ways."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param:
            patch.setenv("PATH", str(install_package("git", request.param).bin), os.pathsep)
        yield


class Clone:
    """A partial clone whose remote counts the requests that it gets."""

    def __init__(self, repo, folder, kind="blob:none"):
        self.path, self._log = folder / "clone", folder / "requests"
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
        run(["git", "clone", "--no-checkout", f"--filter={kind}", repo.path.as_uri(), self.path])
        self.git("config", "remote.origin.uploadpack", f"echo >> {self._log}; git-upload-pack")
        self._log.touch()

    def git(self, *arguments):
        return run(["git", *arguments], cwd=self.path).text

    @property
    def source(self):
        return open_source(str(self.path))

    @property
    def requests(self):
        return len(self._log.read_text())

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.path.rglob("*")}


def exported(source, tree, folder, keep=None):
    source.export(tree, folder, keep)
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_files_are_fetched_at_once_and_kept_outside_the_clone(repo, tmp_path):
    commit = repo.commit({**CODE, **LARGE})
    clone = Clone(repo, tmp_path)
    repo.git("tag", "later")
    clone.git("config", "fetch.prune", "true")
    clone.git("config", "fetch.pruneTags", "true")
    clone.git("config", "core.splitIndex", "true")
    clone.git("config", "--unset", "remote.origin.partialCloneFilter")
    before = clone.contents()
    assert exported(clone.source, commit, tmp_path / "first") == CODE
    clear_own_scratch()
    assert exported(clone.source, commit, tmp_path / "second") == CODE
    assert clone.requests == 1
    assert clone.source.git.text("show", f"{commit}:lib/ssl/test/data/large") == "x" * 5000
    assert clone.contents() == before


def test_only_the_files_that_are_asked_for_are_fetched(repo, tmp_path):
    commit = repo.commit(CODE)
    clone, one = Clone(repo, tmp_path), {"erts/7.c": "7\n"}
    assert exported(clone.source, commit, tmp_path / "one", one.__contains__) == one
    shutil.rmtree(repo.path)
    with pytest.raises(EnvironmentFault, match="partial clone"):
        clone.source.export(commit, tmp_path / "all")


def test_the_test_files_that_a_build_reads_are_fetched(repo, tmp_path):
    (repo.path / "lib/ssl/examples").mkdir(parents=True)
    (repo.path / "lib/ssl/examples/data").symlink_to("../test/data")
    read = {**LARGE, "erts/emulator/test/estone_SUITE.erl": "profiled"}
    commit = repo.commit({**read, "lib/ssl/test/data_SUITE.erl": "unread"})
    assert exported(Clone(repo, tmp_path).source, commit, tmp_path / "out") == read
    assert (tmp_path / "out/lib/ssl/examples/data/large").stat().st_size == 5000


@pytest.mark.parametrize("has_remote", [True, False])
def test_a_revert_builds_offline_without_the_large_tests(repo, tmp_path, has_remote):
    small = {"lib/ssl/test/small.erl": "small"}
    repo.commit({**CODE, **LARGE, **small})
    culprit = repo.commit({"erts/7.c": "slow\n"})
    later = repo.commit({"erts/8.c": "later\n"})
    clone = Clone(repo, tmp_path, "blob:limit=1k")
    shutil.rmtree(repo.path)
    if not has_remote:
        clone.git("remote", "remove", "origin")
    settings = BuildSettings(build_command='cp -R "$OTP_SOURCE/." "$OTP_PREFIX"')
    prefix = (
        open_builder(settings, Engine(), clone.source).build(Request(later, (), culprit)).prefix
    )
    files = {str(p.relative_to(prefix)): p.read_text() for p in prefix.rglob("*") if p.is_file()}
    assert files == {**CODE, **small, "erts/8.c": "later\n"}


def test_a_build_command_gets_the_tests_when_they_can_be_fetched(repo, tmp_path):
    commit = repo.commit({**CODE, **LARGE})
    clone = Clone(repo, tmp_path)
    settings = BuildSettings(build_command='cp "$OTP_SOURCE"/lib/ssl/test/data/* "$OTP_PREFIX"')
    runtime = open_builder(settings, Engine(), clone.source).build(Request(commit))
    assert (runtime.prefix / "large").stat().st_size == 5000
    assert clone.requests == 1


def test_source_that_is_lost_is_not_the_commits_fault(repo, tmp_path):
    commit = repo.commit(CODE)
    blob = repo.git("rev-parse", f"{commit}:erts/7.c")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(EnvironmentFault, match=r"lacks the content of erts/7\.c"):
        repo.source.export(commit, tmp_path / "out")


def test_a_revert_fetches_the_files_that_it_changes_in_batches(repo, tmp_path):
    code = {**{name: text + "\n" * 9 for name, text in CODE.items()}, "erts/é.c": "1" + "\n" * 9}
    repo.commit({**code, **LARGE})
    culprit = repo.commit({name: f"slow\n{text}" for name, text in code.items()})
    later = repo.commit({name: f"slow\n{text}later\n" for name, text in code.items()})
    clone = Clone(repo, tmp_path)
    tree = clone.source.tree(Request(later, revert=culprit))
    assert exported(clone.source, tree, tmp_path / "out") == {
        name: f"{text}later\n" for name, text in code.items()
    }
    assert clone.requests == 2


def test_a_revert_of_tests_alone_changes_nothing(repo):
    repo.commit(CODE)
    commit = repo.commit(LARGE)
    assert repo.source.tree(Request(commit, revert=commit)) == repo.source.tree(Request(commit))


@pytest.mark.parametrize(("kind", "requests"), [("blob:none", 1), ("tree:0", 2)])
def test_commits_are_told_apart_in_few_requests(repo, tmp_path, kind, requests):
    about = "%% {}\n{{application, ssl, [{{applications, [crypto]}}]}}."
    commits = [repo.commit({**CODE, "lib/ssl/src/ssl.app.src": about.format(n)}) for n in range(9)]
    clone, wanted = Clone(repo, tmp_path, kind), frozenset({"ssl"})
    builder = open_builder(BuildSettings(needs=Needs(wanted)), Engine(), clone.source)
    assert len(set(builder.identities(commits).values())) == 9
    assert with_dependencies(clone.source.git, commits, wanted) == {"crypto", "ssl"}
    assert clone.requests == requests
    with pytest.raises(EnvironmentFault):  # So no other file came along.
        shutil.rmtree(repo.path)
        clone.source.export(commits[0], tmp_path / "out")
