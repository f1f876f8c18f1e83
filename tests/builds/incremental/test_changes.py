import pytest

from otp_bisect.builds.incremental.changes import work_between

ALL = ["configure", "emulator", "libraries"]


def steps(path, old="1", new="2", others=(), stands_alone=True):
    before, after = ({path: blob} if blob else {} for blob in (old, new))
    same = dict.fromkeys(others, "0")
    return work_between(same | before, same | after, lambda _: stands_alone).steps


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("erts/emulator/beam/bif.c", ["relink"]),
        ("erts/emulator/beam/sys.h", ["emulator"]),
        ("erts/emulator/beam/bif.tab", ["emulator"]),
        ("erts/emulator/pcre/pcre_exec.c", ["emulator"]),
        ("lib/erl_interface/src/misc/ei_malloc.c", ["emulator"]),
        ("lib/stdlib/src/lists.erl", ["modules"]),
        ("lib/stdlib/src/erl_lint.erl", ["libraries"]),
        ("lib/stdlib/src/graph.erl", ["libraries"]),
        ("lib/stdlib/src/ms_transform.erl", ["libraries"]),
        ("lib/stdlib/src/erl_parse.yrl", ["libraries"]),
        ("lib/kernel/include/file.hrl", ["libraries"]),
        ("lib/compiler/src/v3_core.erl", ["libraries"]),
        ("erts/preloaded/src/erlang.erl", ["libraries"]),
        ("bootstrap/bin/start.boot", ["libraries"]),
        ("lib/compiler/src/genop.tab", ALL),
        ("erts/configure.in", ALL),
        ("erts/vsn.mk", ALL),
        ("something/never/seen.before", ALL),
    ],
)
def test_what_an_edit_makes_stale(path, expected):
    assert steps(path) == expected


@pytest.mark.parametrize("change", [{"old": None}, {"new": None}, {"stands_alone": False}])
def test_only_an_edited_file_that_nothing_includes_is_compiled_alone(change):
    assert steps("erts/emulator/beam/bif.c", **change) == ["emulator"]
    assert steps("lib/stdlib/src/lists.erl", **change) == ["libraries"]


def test_nifs_follow_the_emulators_headers():
    nif = ["lib/crypto/c_src/crypto.c"]
    assert steps("erts/emulator/beam/erl_nif.h", others=nif) == ["emulator", "libraries"]
