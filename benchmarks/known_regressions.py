"""Real regressions between conda-forge's releases, and the recipes, each with its known cause."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from recipes import read_recipes

FOLDER = Path(__file__).with_name("regressions")
_ANY = ("emulator", "libraries", "compiler")


@dataclass(frozen=True)
class Case:
    name: str
    between: str
    arguments: list[str]
    cause: str
    named_by: str  # A pattern for "ID: SUMMARY" of the first finding.
    layers: tuple[str, ...]  # The diagnosis may name no layer, but no other than these.


# The module, the two releases, more options, the cause, the words that name it, and its layer.
# fmt: off
_RELEASES = [
    ("accumulator", "21.3", "22.3.4", "", "The compiler's code for `lists`",
     r"^compiled-code: .* for lists\.", "compiler"),
    ("captured_state", "21.3", "22.3.4", "", "The compiler has a fun capture a whole record",
     r"^compiled-code: .* for captured_state", "compiler"),
    ("killed_callers", "23.3.4.10", "24.3.4", "--metric peak_rss", "Monitors leak in `fix_alloc`",
     r"^allocator-growth: More memory stays in fix_alloc", "emulator"),
    ("binary_queue", "26.2.5", "27.0", "", "The emulator's new binaries",
     r"^function-(moved|slower): [^.]*(bin|bits|off_?heap)|^state-moved: .*garbage", "emulator"),
    ("binary_joins", "26.2.5", "27.0", "", "The emulator's new binaries",
     r"^function-moved: [^.]*(bin|bits|_bs_|off_?heap)|^state-moved: .*garbage", "emulator"),
    ("branches", "21.3", "23.3.4", "--metric compile-time", "The compiler's SSA passes",
     r"^compiler-passes: .* in beam_ssa_(pre_codegen|opt)", "compiler"),
    ("shared_dependencies", "23.3.4", "24.0.6", "", "`application` starts dependencies again",
     r"^(calls-grew|library-code): [^:]*\bapplication", "libraries"),
    ("map_keys", "26.2.3", "26.2.5", "", "`ets:select/2` scans for a key that holds a map",
     r"^function-slower: .* ets:select/2", "emulator"),
    ("idle", "26.2.5", "27.0", "--metric peak_rss", "The default of `+P` is four times as large",
     r"^changed-default: .*\+P 262144", "emulator"),
    ("list_processes", "26.2.5", "27.0", "", "The same default, and `processes/0` scans the table",
     r"^changed-default: .*\+P 262144", "emulator"),
    ("many_numbers", "25.3.2", "26.0.2", "--stdin {numbers}", "A new server of standard input",
     r"^(calls-grew|function-slower|library-code): .*\b(group|unicode|user_drv|prim_tty)",
     "libraries"),
    ("map_building", "23.3.4", "24.3.4", "", "`maps:from_list/1` has a sort that yields",
     r"^function-(moved|slower): .*(maps:from_list|qsort|hashmap)", "emulator"),
    ("decoding", "26.2.5", "27.0", "", "`binary_to_term/1` makes the new binaries",
     r"^function-(moved|slower): .*(binary_to_term|dec_term|decoded_size)", "emulator"),
    ("code_loading", "23.3.4", "24.3.4", "", "The JIT translates each module as it is loaded",
     r"^function-(moved|slower): .*(prepare_loading|asmjit|BeamModuleAssembler)", "emulator"),
]
# fmt: on


def cases(scratch: Path) -> list[Case]:
    """The inputs that are too long to keep are written to `scratch`."""
    generated = {"branches": _branches()}
    for name, source in generated.items():
        (scratch / f"{name}.erl").write_text(source, encoding="ascii")
    (numbers := scratch / "numbers.txt").write_text("500000\n" * 100000, encoding="ascii")
    found = []
    for name, good, bad, more, cause, named_by, layer in _RELEASES:
        module = (scratch if name in generated else FOLDER) / f"{name}.erl"
        options = [word.format(numbers=numbers) for word in shlex.split(more)]
        arguments = [
            "compare",
            f"conda:{good}",
            f"conda:{bad}",
            "--workload",
            str(module),
            *options,
        ]
        found.append(Case(name, f"{good} to {bad}", arguments, cause, named_by, (layer,)))
    return found + [
        Case(one.finding, "a recipe", one.arguments, one.title, f"^{one.finding}: ", _ANY)
        for one in read_recipes()
    ]


def _branches() -> str:
    """One long function of short branches, as a template compiles to."""
    fields = range(250)
    steps = "".join(
        f"    V{n} = case maps:get(k{n}, Fields, nil) of"
        f" X{n} when X{n} =:= nil; X{n} =:= false -> <<>>; Y{n} -> html:escape(Y{n}) end,\n"
        for n in fields
    )
    values = ", ".join(f"V{n}" for n in fields)
    return f"-module(branches).\n-export([render/1]).\nrender(Fields) ->\n{steps}    [{values}].\n"
