import sys

import pytest

from otp_bisect.builds.toolchain.failures import build_failure, telling_lines
from otp_bisect.host.errors import EnvironmentFault
from otp_bisect.host.process import run

LOG = """\
otp-bisect: starting the documented build
**********************  APPLICATIONS DISABLED  **********************
odbc           : ODBC library - link check failed
beam/erl_debug.c:638:5: warning: no previous prototype
beam/erl_debug.c:638:1: error: expected expression at end of input
make[4]: *** [Makefile:807: obj/erl_debug.o] Error 1
"""


def test_the_errors_are_shown_without_banners_or_warnings():
    assert telling_lines(LOG).splitlines() == LOG.splitlines()[-2:]


def test_a_script_that_may_not_run_is_shown_with_the_error_that_follows():
    lines = ["./configure: 1: eval: ./configure: Permission denied", "ERROR: configure failed!"]
    assert telling_lines("\n".join(["=== Running configure ===", *lines])).splitlines() == lines


def test_a_coloured_error_is_found(tmp_path):
    log = tmp_path / "log"
    log.write_text("a.c:1:1: \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[Kno such type\n" + "more\n" * 20)
    assert build_failure("it", 2, log).output == "a.c:1:1: error: no such type"


def test_a_coloured_fault_of_the_machine_is_not_the_commits(tmp_path):
    log = tmp_path / "log"
    log.write_text("\x1b[31mKilled\x1b[0m\n")
    assert isinstance(build_failure("it", 2, log), EnvironmentFault)


@pytest.mark.real
@pytest.mark.parametrize(
    ("mount", "kind"), [("noexec", "EnvironmentFault"), ("exec", "Unbuildable")]
)
def test_a_cache_where_nothing_may_run_is_not_the_commits_fault(tmp_path, mount, kind):
    judge = (
        "from pathlib import Path; from otp_bisect.builds.toolchain.failures import build_failure; "
        "print(type(build_failure('it', 126, Path('log'))).__name__)"
    )
    script = f'mount -t tmpfs -o {mount} none "$0"; cd "$0"; touch log; exec "$@"'
    command = ["unshare", "--mount", "sh", "-ec", script, tmp_path, sys.executable, "-c", judge]
    assert run(command).text.strip() == kind
