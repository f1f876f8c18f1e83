import os
import shutil
import subprocess

import pytest

from otp_bisect.builds.toolchain.toolchain import SCRIPTS

pytestmark = pytest.mark.real

# A header, and code whose object depends on it.
PROGRAMS = {
    "typedefs": ("typedef short a; typedef a b[3]; typedef b *c;", "int size = sizeof(*(c)0);"),
    "function type": ("typedef long (*f)(float); extern f g;", "long h(void) { return g(1); }"),
    "prototype": ("double half(double);", "int f(void) { return half(3); }"),
    "attribute in a second prototype": (
        "void stop(void); void stop(void) __attribute__((noreturn));",
        "int f(void) { stop(); return 7; }",
    ),
    "assembler name": ('int g(void) __asm__("other");', "int f(void) { return g(); }"),
    "several names": ("extern int a, b; int c(void), d(void);", "int f(void) { return a + c(); }"),
    "enumerator": ("struct s { enum { A = 4, B } kind; };", "int b = B;"),
    "nested tag": ("struct a { struct b { char c[9]; } b; };", "int size = sizeof(struct b);"),
    "tag of a variable": ("extern struct s { char c[5]; } v;", "int size = sizeof(struct s);"),
    "packed": ("struct __attribute__((packed)) s { char c; int i; };", "struct s v = {1, 2};"),
    "pragma": ("#pragma pack(1)\nstruct s { char c; int i; };", "struct s v = {1, 2};"),
    "inline chain": (
        "static inline int a(void) { return 5; } static inline int b(void) { return a(); }",
        "int f(void) { return b(); }",
    ),
    "constructor": (
        "void g(void); __attribute__((constructor)) static inline void early(void) { g(); }",
        "",
    ),
    "used": ("static inline __attribute__((used)) int a(void) { return 5; }", ""),
    "alias": ('int g(void) __attribute__((alias("f")));', "int f(void) { return 1; }"),
    "tentative definitions": ("int a; struct s { int i; } b; int (*c)(void); char *d[2];", ""),
    "initialised extern": ("extern const int a = 3;", ""),
    "builtin that the system declares": (
        "#include <string.h>",
        "char *f(char *a, char *b) { strcpy(a, b); return a + strlen(a); }",
    ),
    "literals": ('static const char *s = "};\\"{";', "int f(void) { return s[2] + '}'; }"),
    "line": ("\n\n", "\n\nint line = __LINE__;"),
    "old-style definition": ("", "int f(a, b) int a; char b; { return a + b; }"),
    "raw string, which is refused": ("", 'const char *s = R"(a"b)";'),
}


@pytest.fixture(scope="module")
def trim(tmp_path_factory):
    program = tmp_path_factory.mktemp("trim") / "trim"
    checks = ["-Wall", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
    subprocess.run(["gcc", *checks, SCRIPTS / "trim.c", "-o", program], check=True)
    shutil.copy(SCRIPTS / "trim.c", f"{program}.c")
    shutil.copy(SCRIPTS / "trimming-cpp.sh", f"{program}-cpp.sh")
    return program


class Compiler:
    def __init__(self, folder, trim):
        self.folder = folder
        for name in ("trimming", "ccache", "counted"):
            (folder / name).mkdir()
        (folder / "trimming/gcc").symlink_to(SCRIPTS / "trimming-cc.sh")
        (folder / "ccache/gcc").symlink_to(shutil.which("ccache"))
        count = 'case "$*" in *-E*) ;; *) echo >> compiled ;; esac'
        (folder / "counted/gcc").write_text(f'#!/bin/sh\n{count}\nexec {shutil.which("gcc")} "$@"')
        (folder / "counted/gcc").chmod(0o755)
        self.env = {
            **os.environ,
            "CCACHE_DIR": str(folder / "cache"),
            "HEADER_NAMES": "1",
            "CCACHE_NOCPP2": "1",
            # Or ccache would distrust files as new as these, and never take its direct way.
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
            "UNTRIMMED_PATH": f"{folder}/ccache:{folder}/counted:{os.environ['PATH']}",
            "TRIM": str(trim),
        }

    def write(self, header, code):
        (self.folder / "a.h").write_text(f"{header}\n")
        (self.folder / "a.c").write_text(f'#include "a.h"\n{code}\n')

    def run(self, *words):
        return subprocess.run(
            [*words, "-O2", "-c", "a.c", "-o", "a.o"],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
        )

    def object_of(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return (self.folder / "a.o").read_bytes()

    def trimmed(self, *flags):
        return self.object_of("trimming/gcc", *flags)

    def whole(self, *flags):
        return self.object_of("gcc", *flags)

    @property
    def compilations(self):
        return len((self.folder / "compiled").read_text())


@pytest.fixture
def compiler(tmp_path, trim):
    return Compiler(tmp_path, trim)


@pytest.mark.parametrize("name", PROGRAMS)
def test_trimming_changes_no_object(compiler, name):
    compiler.write(*PROGRAMS[name])
    assert compiler.trimmed() == compiler.trimmed() == compiler.whole()
    assert compiler.compilations == 1


@pytest.mark.parametrize(
    "unused",
    [
        "extern int other;",
        "void other(struct s *);",
        "typedef struct { int i; } other;",
        "enum other { ONE, TWO };",
        "static inline int other(void) { return 1; }",
    ],
)
def test_what_a_file_never_names_does_not_compile_it_again(compiler, unused):
    header, code = "struct s { int i; };", "int size = sizeof(struct s);"
    compiler.write(header, code)
    before = compiler.trimmed()
    compiler.write(f"\n\n{header}\n{unused}", code)
    assert (compiler.trimmed(), compiler.compilations) == (before, 1)


def test_a_change_to_what_it_names_does(compiler):
    objects = set()
    for kind in ("int", "long"):
        compiler.write(f"typedef {kind} t; struct s {{ t i; }};", "int size = sizeof(struct s);")
        objects.add(compiler.trimmed())
    assert len(objects) == 2


@pytest.mark.parametrize("flag", ["-g", "-fkeep-inline-functions", "-fsanitize=undefined"])
def test_flags_that_show_lines_or_unused_code_get_the_whole_file(compiler, flag):
    objects = set()
    for header in ("", "static inline int other(void) { return 1; }"):
        compiler.write(header, f"{'' if header else chr(10)}int f(int i) {{ return i + 1; }}")
        objects.add(compiler.trimmed(flag))
    assert len(objects) == 2


def test_a_c_file_that_is_compiled_as_another_language_is_not_trimmed(compiler):
    for header in ("", "extern int other;"):
        compiler.write(header, "int i = 1;")
        compiler.trimmed("-x", "c++")
    assert compiler.compilations == 2


def test_a_header_of_which_nothing_is_left_is_still_watched(compiler):
    compiler.write('#include "deep.h"', "int size = SIZE;")
    for size in (1, 2, 1):
        (compiler.folder / "deep.h").write_text(f"#define SIZE {size}\n")
        assert compiler.trimmed() == compiler.whole()
    assert compiler.compilations == 2


def test_a_header_that_is_read_twice_does_not_compile_a_file_again(compiler):
    guarded = "#ifndef A\n#define A\n#endif"
    for header in (guarded, f"{guarded}\nextern int other;"):
        compiler.write(header, '#include "a.h"\nint i = 1;')
        compiler.trimmed()
    assert compiler.compilations == 1


def test_a_new_header_costs_only_the_files_from_which_it_hides_another(compiler):
    compiler.write("#include <deep.h>", "int size = SIZE;")
    search = ("-Inear", "-Ifar")
    for folder in ("near", "far"):
        (compiler.folder / folder).mkdir()
    for size, (path, compilations) in enumerate(
        [("far/deep.h", 1), ("near/other.h", 1), ("near/deep.h", 2)]
    ):
        (compiler.folder / path).write_text(f"#define SIZE {size}\n")
        compiler.env["HEADER_NAMES"] = str(size)
        assert compiler.trimmed(*search) == compiler.whole(*search)
        assert compiler.compilations == compilations


def test_the_whole_files_object_is_never_stored_under_the_trimmed_text(compiler):
    """Here trimming is wrong: it loses all that the header declares."""
    faulty = compiler.folder / "faulty"
    faulty.write_text("#!/bin/sh\nsed '/^double half/d'\n")
    faulty.chmod(0o755)
    for suffix in (".c", "-cpp.sh"):
        shutil.copy(compiler.env["TRIM"] + suffix, f"{faulty}{suffix}")
    compiler.env["TRIM"] = str(faulty)
    for kind in ("double", "float"):
        compiler.write(f"double half({kind});", "int f(void) { return half(3); }")
        assert compiler.trimmed() == compiler.whole()


@pytest.mark.parametrize("code", ["int f(void) { return missing; }", "#error no"])
def test_an_error_keeps_its_file_and_line(compiler, code):
    compiler.write("", f"\n{code}")
    done = compiler.run("trimming/gcc")
    assert done.returncode == 1
    assert "a.c:3:" in done.stderr
