"""What has to be done again after some files changed. What is not known to be less, is all."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..repository.inputs import application_of

Files = Mapping[str, str]  # Path to mode and blob id.

# The modules of stdlib that are part of the compiler.
FRONT_END = (
    "epp", "erl_anno", "erl_bits", "erl_eval", "erl_expand_records", "erl_features",
    "erl_internal", "erl_lint", "erl_parse", "erl_scan", "eval_bits", "graph",
    "ms_transform", "otp_internal",
)  # fmt: skip

_NOT_READ_BY_CONFIGURE = re.compile(
    r"""
      .*\.(erl|hrl|yrl|xrl|beam|md|(app|appup)(\.src)?)$
    | bootstrap/
    | erts/emulator/.*\.(tab|names|types)$
    | (erts/(emulator|etc|epmd|lib_src)|lib)/.*\.(c|h|cpp|hpp)$
    | (lib/[^/]+|erts/preloaded)/src/Makefile$
    | make/otp_version_tickets
    """,
    re.VERBOSE,
)
_LIBRARIES = re.compile(r"bootstrap/|erts/(preloaded|start_scripts|ebin)/|lib/(?!erl_interface/)")
_READ_BY_BOTH = {"lib/compiler/src/genop.tab"}
_C_FILE = re.compile(r"erts/emulator/(beam|drivers|nifs|sys)/.*\.(c|cpp)$")
_MODULE = re.compile(r"lib/(kernel|stdlib)/src/\w+\.erl$")


@dataclass(frozen=True)
class RebuildWork:
    """A tree has two halves, the emulator and the libraries. Each is kept or made anew whole."""

    configure: bool = False
    emulator: bool = False
    libraries: bool = False
    c_files: tuple[str, ...] = ()  # To compile again, in a half that is otherwise kept.
    modules: tuple[str, ...] = ()

    @property
    def steps(self) -> list[str]:
        due = {
            "configure": self.configure,
            "emulator": self.emulator,
            "relink": self.c_files,
            "libraries": self.libraries,
            "modules": self.modules,
        }
        return [step for step, reason in due.items() if reason]

    @property
    def weight(self) -> tuple[bool, bool, bool, int]:
        return self.configure, self.emulator, self.libraries, len(self.c_files + self.modules)


EVERYTHING = RebuildWork(configure=True, emulator=True, libraries=True)


def is_configure_input(path: str) -> bool:
    return not _NOT_READ_BY_CONFIGURE.match(path)


def is_in_libraries(path: str) -> bool:
    return bool(_LIBRARIES.match(path))


def groundwork(files: Files) -> Files:
    """All but C files and modules: of trees that share it, one is usually seconds from the next."""
    return {p: blob for p, blob in files.items() if not (_C_FILE.match(p) or _MODULE.match(p))}


def changed_paths(old: Files, new: Files) -> set[str]:
    return {path for path, _ in old.items() ^ new.items()}


def work_between(old: Files, new: Files, stands_alone: Callable[[str], bool]) -> RebuildWork:
    """`stands_alone` tells whether a C file or module goes into its own object file only."""
    changed = changed_paths(old, new)
    if any(is_configure_input(path) or path in _READ_BY_BOTH for path in changed):
        return EVERYTHING

    def leaves(pattern: re.Pattern[str], paths: set[str]) -> tuple[str, ...] | None:
        edited = all(pattern.match(path) and path in old and path in new for path in paths)
        return tuple(sorted(paths)) if edited and all(map(stands_alone, paths)) else None

    in_libraries = set(filter(is_in_libraries, changed))
    c_files = leaves(_C_FILE, changed - in_libraries)
    modules = leaves(_MODULE, in_libraries)
    if any(PurePosixPath(path).stem in FRONT_END for path in in_libraries):
        modules = None
    if c_files is None and any(_is_nif_source(path) for path in new):
        modules = None
    return RebuildWork(False, c_files is None, modules is None, c_files or (), modules or ())


def _is_nif_source(path: str) -> bool:
    """NIFs include the emulator's headers."""
    return application_of(path) is not None and "/c_src/" in path and path.endswith(".c")
