"""A warm build must equal a cold one after every kind of change.

TARGET holds one change of each kind, and is built cold in a cache of its own. For each kind, a
second cache goes back to TARGET without that change, where the change must be gone, and then
forward to TARGET, which must come out as it did cold.
"""

import hashlib
import os
import shutil
from collections import ChainMap
from dataclasses import replace
from unittest import mock

import pytest
from otp_source import Repository, add_function, append, substitute

from otp_bisect.builds import cache, toolchain, workspace
from otp_bisect.builds.choose import open_builder
from otp_bisect.builds.runtime import Request
from otp_bisect.builds.source import open_source
from otp_bisect.host.engine import open_engine
from otp_bisect.host.process import run
from support.real import SETTINGS

pytestmark = [pytest.mark.real, pytest.mark.slow]

# Otherwise the emulator holds the time of its build.
UNDATED = replace(SETTINGS, configure_options=("--disable-saved-compile-time",))
INFO_C = "erts/emulator/beam/erl_bif_info.c"
WORDSIZE = "    } else if (BIF_ARG_1 == am_wordsize) {"
ATOM_RULE = "atomic -> atom : '$1'."
ATOM_CLAUSE = "expr({atom,L,A}, St) ->"

# Files that no change touches, in which the changes to others show.
WITNESSES = {
    INFO_C: substitute(
        WORDSIZE,
        f"""}} else if (ERTS_IS_ATOM_STR("configured", BIF_ARG_1)) {{
        #ifdef WITNESS
            return am_true;
        #endif
            return am_false;
        }} else if (ERTS_IS_ATOM_STR("edited", BIF_ARG_1)) {{
            return am_false; /* edited */
        {WORDSIZE}""",
    ),
    "lib/kernel/include/file.hrl": append("-define(WITNESS, false)."),
    "lib/stdlib/src/pool.erl": lambda old: add_function("seen", "[?WITNESS, parsed, compiled]")(
        old
    ).replace(
        "-export([seen/0]).",
        """-export([seen/0]).
        -include_lib("kernel/include/file.hrl").
        -compile({parse_transform, ms_transform}).
        -transformed(false).""",
    ),
}

# Each kind of change, and an expression that is true when it has taken effect.
CHANGES = {
    "c-file": (
        {INFO_C: substitute("am_false; /* edited */", "am_true;")},
        "erlang:system_info(edited)",
    ),
    "module": (
        {"lib/stdlib/src/queue.erl": add_function("added")},
        "lists:member({added, 0}, queue:module_info(exports))",
    ),
    "hrl": (
        {"lib/kernel/include/file.hrl": substitute("WITNESS, false", "WITNESS, true")},
        "hd(pool:seen())",
    ),
    "parse-transform": (
        {
            "lib/stdlib/src/ms_transform.erl": substitute(
                "parse_transform(Forms, _Options) ->",
                """parse_transform(Given, _Options) ->
                Forms = [case F of {attribute, _, transformed, _} -> setelement(4, F, true);
                                   _ -> F end || F <- Given],""",
            )
        },
        "hd(proplists:get_value(transformed, pool:module_info(attributes)))",
    ),
    "yrl": (
        {
            "lib/stdlib/src/erl_parse.yrl": substitute(
                ATOM_RULE,
                "atomic -> atom : case '$1' of {atom, L, parsed} -> {atom, L, true}; A -> A end.",
            )
        },
        "lists:nth(2, pool:seen())",
    ),
    "compiler": (
        {
            "lib/compiler/src/v3_core.erl": substitute(
                ATOM_CLAUSE,
                f"expr({{atom,L,compiled}}, St) -> expr({{atom,L,true}}, St);\n{ATOM_CLAUSE}",
            )
        },
        "lists:nth(3, pool:seen())",
    ),
    "preloaded": (
        {"erts/preloaded/src/atomics.erl": add_function("added")},
        "erlang:function_exported(atomics, added, 0)",
    ),
    "deleted-file": (
        {
            "lib/stdlib/src/win32reg.erl": lambda _: None,
            "lib/stdlib/src/Makefile": substitute("\twin32reg \\\n", ""),
            "lib/stdlib/src/stdlib.app.src": substitute("win32reg,", ""),
        },
        "code:which(win32reg) =:= non_existing",
    ),
    "header": (
        {"erts/emulator/beam/erl_vm.h": substitute("CONTEXT_REDS 4000", "CONTEXT_REDS 4001")},
        "erlang:system_info(context_reductions) =:= 4001",
    ),
    "configure": (
        {
            "erts/configure.in": substitute(
                "\nAC_OUTPUT", "\nAC_DEFINE(WITNESS, 1, [Seen])\nAC_OUTPUT"
            )
        },
        "erlang:system_info(configured)",
    ),
}


class Builds:
    def __init__(self, folder):
        self.folder = folder
        self.repository = Repository(folder / "otp.git", "23.2.6")
        self.base = self.repository.commit("Add witnesses", WITNESSES, self.repository.root)

    def build(self, cache_name, without=None):
        edits = [edits for kind, (edits, _) in CHANGES.items() if kind != without]
        commit = self.repository.commit("Change", dict(ChainMap(*edits)), self.base)
        with mock.patch.dict(os.environ, OTP_BISECT_CACHE=str(self.folder / cache_name)):
            source = open_source(str(self.repository.path))
            runtime = open_builder(UNDATED, open_engine("docker"), source).build(Request(commit))
        assert (runtime.method, runtime.cached) == ("fast", False)
        found = changes_in_effect(runtime), checksums(runtime)
        cache.remove(runtime.prefix.parent)  # Or TARGET would not be built again.
        return found


def changes_in_effect(runtime):
    tests = ", ".join(f'{{"{kind}", {test}}}' for kind, (_, test) in CHANGES.items())
    program = f'[io:format("~s~n", [Kind]) || {{Kind, true}} <- [{tests}]], halt().'
    return set(run([runtime.bin / "erl", "-noshell", "-eval", program]).text.split())


def checksums(runtime):
    paths = [*runtime.prefix.glob("lib/*/ebin/*"), *runtime.prefix.glob("erts-*/bin/beam.smp")]
    assert len(paths) > 200
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return Builds(tmp_path_factory.mktemp("warm"))


@pytest.fixture(scope="module")
def cold(builds):
    in_effect, sums = builds.build("cold")
    assert in_effect == set(CHANGES)
    return in_effect, sums


@pytest.mark.parametrize("kind", CHANGES)
def test_a_warm_build_equals_a_cold_one(builds, cold, kind, monkeypatch):
    monkeypatch.setattr(workspace, "TREES_KEPT", 1)  # Or TARGET's own tree could be waiting.
    in_effect, _ = builds.build("warm", without=kind)
    assert in_effect == set(CHANGES) - {kind}
    assert builds.build("warm") == cold


def test_trimming_leaves_the_emulator_as_it_is(builds, cold, tmp_path, monkeypatch):
    scripts = shutil.copytree(toolchain.SCRIPTS, tmp_path / "scripts")
    (scripts / "trimming-cc.sh").write_text('#!/bin/sh\nPATH=$UNTRIMMED_PATH\nexec gcc "$@"\n')
    monkeypatch.setattr(toolchain, "SCRIPTS", scripts)
    assert builds.build("cold") == cold
