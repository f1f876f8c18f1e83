import pytest

from otp_bisect.bisect.history import details as details_module
from otp_bisect.bisect.history.details import Describer
from otp_bisect.host.git import Git
from support.histories import Repo

FILE = "erts/emulator/sys/mémoire map.h"
CALL = "    madvise(pointer, size, MADV_DONTNEED);\n"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("details"))
    named = {"root": repo.commit(files={FILE: "#if 1\n#endif\n"})}

    def commit(name, **options):
        named[name] = repo.commit(**options)

    commit(
        "culprit",
        branch="topic",
        parent=named["root"],
        message="erts: Discard <free> blocks\n\nAs in PR-1111.\nOTP-15075",
        files={FILE: f"#if 1\n{CALL}#endif\n", "erts/blob": "\0"},
    )
    commit("tidy", branch="topic")
    inner = "Merge branch 'john/erts/discard/OTP-15075/OTP-15076/PR-2046' into maint"
    carried = {FILE: f"#if 1\n{CALL}#endif\n"}
    commit("inner", branch="maint", parent=named["root"], merge=named["tidy"], message=inner)
    commit("outer", merge=named["inner"], message="Merge maint\n\nOTP-99999", files=carried)
    commit("indent", files={FILE: f"#if 1\n  {CALL}#endif\n"})
    commit("rework", files={FILE: "#if 1\n    madvise(pointer, size, MADV_FREE);\n#endif\n"})
    commit("revert", message=f"Undo it\n\nThis reverts commit {named['culprit']}.")
    tags = {"22.0-rc1": "outer", "22.0": "indent", "22.9": "rework", "22.10": "revert"}
    for version, name in tags.items():
        repo.tag(f"OTP-{version}", named[name])
    return Describer(Git(repo.path), "https://github.com/erlang/otp"), named


def test_a_culprit_is_traced_into_its_release(story):
    describer, named = story
    details = describer.details(named["culprit"], named["indent"])
    assert (details.subject, details.author) == ("erts: Discard <free> blocks", "Tester")
    assert details.date.year == 2018
    assert details.url == f"https://github.com/erlang/otp/commit/{named['culprit']}"
    assert details.pull_request_url == "https://github.com/erlang/otp/pull/2046"
    assert details.tickets == ["OTP-15075", "OTP-15076"]
    assert [merge.id for merge in details.merges] == [named["inner"], named["outer"]]
    assert details.first_release == "OTP-22.0"
    files = {file.path: (file.added, file.removed) for file in details.files}
    assert (files[FILE], files["erts/blob"]) == ((1, 0), (None, None))
    assert f"+{CALL}" in details.diff
    assert not details.diff_truncated


def test_reverts_and_reworks_are_possible_fixes_and_reindenting_is_not(story):
    describer, named = story
    fixes = describer.details(named["culprit"], named["indent"]).possible_fixes
    assert [(fix.id, fix.reason, fix.first_release) for fix in fixes] == [
        (named["revert"], "reverts", "OTP-22.10"),
        (named["rework"], "reworks", "OTP-22.9"),
    ]


def test_a_merge_is_shown_against_its_first_parent_and_a_long_diff_is_cut(story, monkeypatch):
    describer, named = story
    monkeypatch.setattr(details_module, "DIFF_LIMIT", 50)
    details = describer.details(named["outer"], named["outer"])
    assert FILE in [file.path for file in details.files]
    assert (details.merges, len(details.diff), details.diff_truncated) == ([], 50, True)


@pytest.mark.parametrize(
    ("message", "number"),
    [
        ("Merge pull request #2046 from someone/branch", 2046),
        ("Speed up maps (#7001)", 7001),
        ("Fix 2 bugs\n\nSee pull request #12", None),
    ],
)
def test_pull_request_numbers(tmp_path, message, number):
    commit = Repo(tmp_path).commit(message=message)
    assert Describer(Git(tmp_path)).details(commit, commit).pull_request == number
