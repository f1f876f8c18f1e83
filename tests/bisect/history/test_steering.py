import pytest

from otp_bisect.bisect.history import steering
from otp_bisect.bisect.history.git import GitHistory
from otp_bisect.builds.repository.source import open_source
from otp_bisect.builds.settings import BuildSettings
from otp_bisect.builds.sources.command import CommandBuilder
from otp_bisect.host.engine import Engine
from otp_bisect.host.errors import UsageError
from support.histories import EMULATOR, Repo

MMAP = f"{EMULATOR}/erl_mmap.h"
PADDING = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("steering"))
    everywhere = {f"{EMULATOR}/file{number}.c": "erts_alloc();\n" for number in range(50)}
    changes = {
        "root": {MMAP: f"#if 0\nmadvise(p);\n#endif\n{PADDING}", **everywhere},
        "beside": {MMAP: f"#if 1\nmadvise(p);\n#endif\n{PADDING}"},
        "on": {MMAP: f"#if 1\nmadvise(p, n);\n#endif\n{PADDING}"},
        "far": {MMAP: f"#if 1\nmadvise(p, n);\n#endif\n{PADDING}end\n"},
        "test": {"erts/emulator/test/alloc_SUITE.erl": "% madvise\n"},
        "common": {f"{EMULATOR}/file1.c": "erts_alloc(1);\n"},
        "second": {"lib/stdlib/src/lists.erl": "keysort(A) -> A.\n"},
    }
    named = dict(zip(changes, repo.add({"files": f} for f in changes.values()), strict=True))
    named["side"] = repo.commit(branch="topic", parent=named["root"])
    named["merge"] = repo.commit(merge=named["side"])
    source = open_source(str(repo.path))
    history = GitHistory(source, CommandBuilder("true", BuildSettings(), Engine(), source))
    return history, history.ends(named["root"], "master"), named


def by_name(weights, named):
    return {name: weights[commit] for name, commit in named.items() if commit in weights}


def test_terms_point_at_changes_on_and_beside_them(story):
    history, ends, named = story
    terms = ["erts_alloc", "MADVISE", "-absent.*", "keysort"]
    commits = list(history.between(*ends))
    found = steering.from_terms(history.source.git, terms, commits, *(e.revision for e in ends))
    weights = by_name(found, named)
    assert sorted(weights, key=weights.get, reverse=True) == ["on", "second", "beside"]


def test_a_suspect_merge_stands_for_what_it_brings_in(story):
    history, ends, named = story
    weights = steering.from_suspects(history, ["master", named["on"]], history.between(*ends))
    assert by_name(weights, named) == {"on": 1.0, "side": 0.5, "merge": 0.5}


def test_a_suspect_outside_the_range_is_refused(story):
    history, ends, named = story
    with pytest.raises(UsageError, match="does not lie between"):
        steering.from_suspects(history, [named["root"]], history.between(*ends))


@pytest.mark.parametrize("glob", ["lib/stdlib", "./lib/*/src/*.erl", "lists.erl", "lib/**/lists.*"])
def test_paths_as_people_write_them(story, glob):
    history, ends, named = story
    assert list(steering.from_paths(history, [glob], *ends)) == [named["second"]]
