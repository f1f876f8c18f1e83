import os
import subprocess

import pytest

from otp_bisect.builds.toolchain.toolchain import SCRIPTS

pytestmark = pytest.mark.real


@pytest.fixture
def configure_test(tmp_path):
    (tmp_path / "gcc").symlink_to(SCRIPTS / "remembering-cc.pl")
    env = {**os.environ, "ANSWERS": str(tmp_path / "answers"), "ERL_TOP": str(tmp_path)}

    def outcome(
        program, path=os.environ["PATH"], flags="-O2 -I/usr/include -Inot-made-yet", **variables
    ):
        (tmp_path / "conftest.c").write_text(program)
        script = f"rm -f conftest; ./gcc -o conftest conftest.c {flags} || exit 99; ./conftest"
        return subprocess.run(
            script,
            shell=True,
            cwd=tmp_path,
            env={**env, **variables, "REAL_PATH": path},
            capture_output=True,
        ).returncode

    return outcome


def test_answers_come_back_without_a_compiler(configure_test):
    yes, no = "int main() { return 7; }", "int main() { return missing; }"
    assert [configure_test(yes), configure_test(no)] == [7, 99]
    assert configure_test(f"#define HAVE_NEWS 1\n{yes}", path="/nowhere") == 7


def test_a_finding_that_the_program_uses_is_part_of_the_question(configure_test):
    program = "#define HAVE_IT {}\nint main() {{ return HAVE_IT; }}"
    assert [configure_test(program.format(n)) for n in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("start", "flags"),
    [
        ('#include "sub/own.h"', ""),
        ('#define NAME "sub/own.h"\n#include NAME', ""),
        ("#include <TOP/sub/own.h>", ""),
        ("#include <sub/own.h>", "-I."),
        ("#include <own.h>", "-Isub"),
        ("#include <own.h>", "-I sub"),
        ("#include <own.h>", "-I /usr/include/../..TOP/sub"),
        ("#include <own.h>", "-isystem sub"),
        ("#include <own.h>", "-isystemsub"),
        ("#include <own.h>", "-idirafter sub"),
        ("#include <own.h>", "--include-directory=sub"),
        ("#include <own.h>", "-Wp,-Isub"),
        ("#include <own.h>", "-Xpreprocessor -Isub"),
        ("#include <own.h>", "@sub/options"),
        ("#include <stdio.h>", "-I sub"),  # It includes features.h, which sub has too.
        ("", "-include sub/own.h"),
        ("", "-imacros sub/own.h"),
    ],
)
def test_an_edited_header_is_read_again(configure_test, tmp_path, start, flags):
    start, flags = (text.replace("TOP", str(tmp_path)) for text in (start, flags))
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/options").write_text("-Isub")
    (tmp_path / "sub/features.h").write_text('#include_next <features.h>\n#include "own.h"\n')
    for value in (1, 2):
        (tmp_path / "sub/own.h").write_text(f"#define OWN {value}\n")
        assert configure_test(f"{start}\nint main() {{ return OWN; }}", flags=flags) == value


@pytest.mark.parametrize("where", [{"flags": "-I sub"}, {"CPATH": "sub"}])
def test_a_header_that_appears_is_found(configure_test, tmp_path, where):
    program = "#include <own.h>\nint main() { return OWN; }"
    (tmp_path / "sub").mkdir()
    assert configure_test(program, **where) == 99
    (tmp_path / "sub/own.h").write_text("#define OWN 4\n")
    assert configure_test(program, **where) == 4


@pytest.mark.parametrize(
    "flags",
    ["-Lsub -lown", "-L sub -lown", "-Wl,-L,sub -lown", "-Bsub -lown", "sub/libown.a", "sub/own.c"],
)
def test_an_edited_library_is_linked_again(configure_test, tmp_path, flags):
    (tmp_path / "sub").mkdir()
    for value in (1, 2):
        (tmp_path / "sub/own.c").write_text(f"int own(void) {{ return {value}; }}")
        subprocess.check_call(
            "gcc -c own.c; ar rc libown.a own.o", shell=True, cwd=tmp_path / "sub"
        )
        assert configure_test("int own(void);\nint main() { return own(); }", flags=flags) == value


def test_the_flags_of_otps_own_tests_are_remembered(configure_test):
    flags = (
        "-fcommon -O2 -g -D_GNU_SOURCE -U_FORTIFY_SOURCE -fcf-protection=full -Werror=implicit "
        "-Wl,-z,relro -Wl,--as-needed -Wl,--no-copy-dt-needed-entries -L/lib64 -lm -pthread"
    )
    program = "#include <stdio.h>\nint main() { return 5; }"
    assert configure_test(program, flags=flags) == 5
    assert configure_test(program, flags=flags, path="/nowhere") == 5


def test_a_compiler_that_cannot_run_is_not_taken_for_a_no(configure_test, tmp_path):
    configure_test("int main() { return 3; }", path="/nowhere")
    assert (tmp_path / ".disturbed").exists()
    assert configure_test("int main() { return 3; }") == 3
