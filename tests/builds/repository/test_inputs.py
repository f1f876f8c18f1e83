import random

import pytest

from otp_bisect.builds.repository.applications import in_build_order, with_dependencies
from otp_bisect.builds.repository.inputs import (
    documented_files,
    identities,
    is_exported,
    is_relevant,
    tree_files,
)
from otp_bisect.builds.repository.source import open_source
from otp_bisect.host.process import run

ROUTER = frozenset({"kernel", "stdlib"})


@pytest.mark.parametrize(
    ("path", "relevant"),
    [
        ("erts/emulator/beam/bif.c", True),
        ("lib/compiler/src/v3_core.erl", True),
        ("bootstrap/lib/compiler/ebin/compile.beam", True),
        ("lib/hipe/main/hipe.hrl.src", True),
        ("lib/Makefile", True),
        ("lib/stdlib/examples/erl_id_trans.erl", True),
        ("lib/asn1/examples/P-Record.asn", False),
        ("something/never/seen.before", True),
        ("lib/stdlib/src/test/helper.erl", True),
        ("lib/stdlib/test/lists_SUITE.erl", False),
        ("erts/emulator/test/bif_SUITE.erl", False),
        ("erts/doc/src/notes.xml", False),
        ("lib/ssl/src/ssl.erl", False),
        ("README.md", False),
    ],
)
def test_what_can_change_the_routers_runtime(path, relevant):
    assert is_relevant(path, ROUTER) == relevant


def test_documentation_that_the_compiler_reads_is_exported_but_makes_no_new_runtime():
    path = "lib/stdlib/doc/src/re.md"
    assert is_exported(path, ROUTER)
    assert not is_relevant(path, ROUTER)


@pytest.mark.parametrize(
    ("path", "application", "relevant"),
    [
        ("lib/wx/include/wx.hrl", "debugger", True),
        ("lib/et/include/et.hrl", "megaco", True),
        ("lib/wx/src/wx.app.src", "debugger", False),
        ("lib/wx/include/wx.hrl", "ssl", False),
    ],
)
def test_borrowed_headers_count_for_those_who_include_them(path, application, relevant):
    wanted = frozenset({application})
    assert is_relevant(path, wanted) == is_exported(path, wanted) == relevant


def test_the_documented_builds_files_come_out_of_a_clone_without_large_tests(repo, tmp_path):
    needed = {"lib/inets/doc/Makefile": "all:", "lib/inets/test/data/cert.pem": "certificate"}
    repo.commit({**needed, "lib/inets/test/data/large": "x" * 5000})
    link = "lib/inets/examples/cert.pem"
    (repo.path / link).parent.mkdir()
    (repo.path / link).symlink_to("../test/data/cert.pem")
    commit = repo.commit({})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "partial.git"
    run(["git", "clone", "--bare", "--filter=blob:limit=1k", repo.path.as_uri(), clone])
    repo.path.rename(tmp_path / "out of reach")
    source = open_source(str(clone))
    files = documented_files(source.drafts, commit)
    assert files == {*needed, link}
    source.export(commit, tmp_path / "tree", files.__contains__)
    assert (tmp_path / "tree" / link).read_text() == "certificate"


def test_identities_are_equal_exactly_when_the_relevant_files_are(repo):
    chance = random.Random(1)
    paths = ["erts/a.c", "erts/odd\nname é.c", "lib/stdlib/test/a.erl", "lib/ssl/src/ssl.erl"]
    commits = [repo.commit({})]
    for _ in range(25):
        repo.git("checkout", "--quiet", "--detach", chance.choice(commits))
        path = chance.choice(paths)
        gone = (repo.path / path).exists() and chance.random() < 0.3
        commits.append(repo.commit({path: None if gone else chance.choice("ab")}))
    chance.shuffle(commits)
    git = repo.source.git
    found = identities(git, commits, ROUTER)
    contents = {
        commit: str({p: b for p, b in tree_files(git, commit).items() if p.startswith("erts/")})
        for commit in commits
    }
    pairs = {(found[commit], contents[commit]) for commit in commits}
    assert len(pairs) == len(set(found.values())) == len(set(contents.values())) > 3
    tree = repo.git("rev-parse", f"{commits[3]}^{{tree}}")
    assert identities(git, [tree], ROUTER) == {tree: found[commits[3]]}


def test_dependencies_are_gathered_over_all_revisions(repo):
    def depends(name, *others):
        listed = ", ".join(f'"{other}-1.0"' for other in others)
        text = f'% {{applications, [snmp]}}\n{{runtime_dependencies, ["erts-9.0", {listed}]}}'
        return {f"lib/{name}/src/{name}.app.src": text}

    commits = [
        repo.commit(depends("ssl", "public_key", "wx") | depends("public_key", "stdlib")),
        repo.commit(depends("public_key", "asn1")),
        repo.commit(depends("public_key", "crypto")),
    ]
    found = with_dependencies(repo.source.git, commits, frozenset({"ssl", "kernel"}))
    assert in_build_order(found) == ["asn1", "crypto", "public_key", "ssl"]
