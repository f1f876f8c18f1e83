"""A warm build must equal a cold one after every kind of change.

TARGET holds one change of each kind, and is built cold in a cache of its own. For each kind, a
second cache goes back to TARGET without that change, where the change must be gone, and then
forward to TARGET, which must come out as it did cold.
"""

import functools
import hashlib
import os
import shutil
from collections import ChainMap
from dataclasses import replace
from unittest import mock

import pytest
from otp_source import Repository, add_c_function, add_function, append, substitute

from otp_bisect.builds.cache import pruning
from otp_bisect.builds.incremental import workspace
from otp_bisect.builds.repository.source import open_source
from otp_bisect.builds.runtime import Request
from otp_bisect.builds.sources.registry import open_builder
from otp_bisect.builds.toolchain import toolchain
from otp_bisect.host.engine import open_engine
from otp_bisect.host.process import run
from support.real import SETTINGS

pytestmark = [pytest.mark.real, pytest.mark.slow]

# Otherwise the emulator holds the time of its build.
UNDATED = replace(SETTINGS, configure_options=("--disable-saved-compile-time",))
INFO_C = "erts/emulator/beam/erl_bif_info.c"
GRAPH = "lib/stdlib/src/graph.erl"
V3_CORE = "lib/compiler/src/v3_core.erl"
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
    "lib/stdlib/src/pool.erl": lambda old: add_function(
        "seen", "[?WITNESS, parsed, compiled, graphed]"
    )(old).replace(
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
    # Unlike erl_bif_info.c, no makefile names it, so it is compiled alone.
    "relinked-c-file": (
        {"erts/emulator/beam/bif.c": add_c_function("erts_relinked")},
        """nomatch =/= binary:match(
            element(2, file:read_file(os:getenv("BINDIR") ++ "/beam.smp")), <<"erts_relinked">>)""",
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
            V3_CORE: substitute(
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
}
IN_CONFIGURE = substitute("\nAC_OUTPUT", "\nAC_DEFINE(WITNESS, 1, [Seen])\nAC_OUTPUT")
CONFIGURED = "erlang:system_info(configured)"
WITNESSES_OF = {
    "23.2.6": WITNESSES,
    "29.1.1": {
        **WITNESSES,
        GRAPH: add_function("witness", "false"),
        V3_CORE: substitute(
            ATOM_CLAUSE,
            f"expr({{atom,L,graphed}}, St) -> expr({{atom,L,graph:witness()}}, St);\n{ATOM_CLAUSE}",
        ),
    },
}
CHANGES_OF = {
    "23.2.6": {**CHANGES, "configure": ({"erts/configure.in": IN_CONFIGURE}, CONFIGURED)},
    "29.1.1": {
        **CHANGES,
        # The checked-in erts/configure stays as it was.
        "configure": ({"erts/configure.ac": IN_CONFIGURE}, CONFIGURED),
        "copied-c-file": (
            {"erts/emulator/beam/erl_md5.c": add_c_function("erts_copied")},
            """nomatch =/= binary:match(
                element(2, file:read_file(code:lib_dir(erl_interface) ++ "/lib/libei.a")),
                <<"erts_copied">>)""",
        ),
        "compilers-library": (
            {GRAPH: substitute("witness() -> false", "witness() -> true")},
            "lists:nth(4, pool:seen())",
        ),
    },
}


class Builds:
    def __init__(self, folder, version):
        self.folder = folder
        self.changes = CHANGES_OF[version]
        self.repository = Repository(folder / "otp.git", version)
        root = self.repository.root
        self.base = self.repository.commit("Add witnesses", WITNESSES_OF[version], root)

    def build(self, cache_name, without=None):
        edits = [edits for kind, (edits, _) in self.changes.items() if kind != without]
        commit = self.repository.commit("Change", dict(ChainMap(*edits)), self.base)
        with mock.patch.dict(os.environ, OTP_BISECT_CACHE=str(self.folder / cache_name)):
            source = open_source(str(self.repository.path))
            # The only note is that the fast build failed, so there is no need to wait for more.
            builder = open_builder(UNDATED, open_engine("docker"), source, note=pytest.fail)
            runtime = builder.build(Request(commit))
        assert (runtime.method, runtime.cached) == ("fast", False)
        found = changes_in_effect(runtime, self.changes), checksums(runtime)
        pruning.remove(runtime.prefix.parent)  # Or TARGET would not be built again.
        return found

    @functools.cached_property
    def cold(self):
        in_effect, sums = self.build("cold")
        assert in_effect == set(self.changes)
        return in_effect, sums


def changes_in_effect(runtime, changes):
    tests = ", ".join(f'{{"{kind}", {test}}}' for kind, (_, test) in changes.items())
    program = f'[io:format("~s~n", [Kind]) || {{Kind, true}} <- [{tests}]], halt().'
    return set(run([runtime.bin / "erl", "-noshell", "-eval", program]).text.split())


def checksums(runtime):
    patterns = ("lib/*/ebin/*", "erts-*/bin/beam.smp", "lib/erl_interface-*/lib/libei.a")
    paths = [path for pattern in patterns for path in runtime.prefix.glob(pattern)]
    assert len(paths) > 200
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


@pytest.fixture(scope="module")
def builds_of(tmp_path_factory):
    return functools.cache(lambda version: Builds(tmp_path_factory.mktemp("warm"), version))


@pytest.mark.parametrize(
    ("version", "kind"), [(version, kind) for version in CHANGES_OF for kind in CHANGES_OF[version]]
)
def test_a_warm_build_equals_a_cold_one(builds_of, version, kind, monkeypatch):
    monkeypatch.setattr(workspace, "TREES_KEPT", 1)  # Or TARGET's own tree could be waiting.
    builds = builds_of(version)
    cold = builds.cold
    in_effect, _ = builds.build("warm", without=kind)
    assert in_effect == set(builds.changes) - {kind}
    assert builds.build("warm") == cold


@pytest.mark.parametrize("version", CHANGES_OF)
def test_trimming_leaves_the_emulator_as_it_is(builds_of, version, tmp_path, monkeypatch):
    builds = builds_of(version)
    cold = builds.cold
    scripts = shutil.copytree(toolchain.SCRIPTS, tmp_path / "scripts")
    (scripts / "trimming-cc.sh").write_text('#!/bin/sh\nPATH=$UNTRIMMED_PATH\nexec gcc "$@"\n')
    monkeypatch.setattr(toolchain, "SCRIPTS", scripts)
    assert builds.build("cold") == cold
