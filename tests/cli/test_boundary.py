import errno
import re
import signal
from pathlib import Path

import pytest

from otp_bisect.cli.boundary import guarded
from otp_bisect.host import process
from otp_bisect.host.errors import CommandFailed, UsageError
from otp_bisect.host.folders import own_scratch

pytestmark = pytest.mark.usefixtures("empty_cache")


def raising(error):
    def action():
        raise error

    return action


def test_a_failure_shows_its_line_the_tools_words_and_the_hint(capsys):
    failure = CommandFailed("it [bold]broke", "mend it", "one\n\x1b[2J\atwo")
    assert guarded(raising(failure)) == 4
    lines = ["error: it [bold]broke", "  | one", "  | \ufffdtwo", "hint: mend it"]
    assert capsys.readouterr().err.splitlines() == lines
    assert guarded(raising(UsageError("no"))) == 2


def test_a_full_disk_is_no_bug(capsys):
    assert guarded(lambda: Path("/dev/full").write_text("x")) == 4
    assert re.match(r"error: No space left on device\nhint: make room", capsys.readouterr().err)
    assert guarded(raising(OSError(errno.EACCES, "Permission denied", "/out"))) == 4
    assert "Permission denied: /out" in capsys.readouterr().err


def test_a_bugs_traceback_goes_to_a_log(capsys):
    assert guarded(lambda: 1 // 0) == 70
    said = capsys.readouterr().err
    assert "Traceback" not in said
    assert "1 // 0" in Path(said.split()[-1]).read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_every_thread_and_a_second_lets_the_cleanup_finish(number):
    seen = []

    def action():
        seen.append(own_scratch())
        try:
            signal.raise_signal(number)
        finally:
            signal.raise_signal(number)
            seen.append("cleaned up")

    try:
        assert guarded(action) == 130
        with pytest.raises(KeyboardInterrupt):
            process.raise_if_interrupted()
    finally:
        process.clear_interruption()
    assert seen[1] == "cleaned up"
    assert not seen[0].exists()
