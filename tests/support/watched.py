"""A program whose true counts are known, and a way to run probes on it."""

import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from otp_bisect.host.engine import Job, Mount
from otp_bisect.host.process import Process, run
from otp_bisect.probes.probe import ProbeTarget
from otp_bisect.probes.session import Session

PAGE = 4096
CALLS, FAULTS, SPIN = "c", "f", "s"
TRUE_CALLS = {"madvise": 1300, "mmap": 20, "mremap": 20, "munmap": 20, "brk": 2, "getppid": 77}


def compile_known_calls(folder):
    """As OTP is built: optimised, with no debug information and no frame pointers."""
    source = Path(__file__).with_name("known_calls.c")
    run(["gcc", "-O2", "-fomit-frame-pointer", "-pthread", "-o", folder / "known_calls", source])
    return folder / "known_calls"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return answer


@dataclass
class Program:
    process: Process
    pipe: int
    pid: int

    def do(self, order):
        answers = self.process.output().count("ready")
        os.write(self.pipe, f"{order}\n".encode())
        eventually(lambda: self.process.output().count("ready") > answers)


@contextmanager
def started(argv, engine, folder, *, name=None, image=None, mounts=()):
    """A program that prints "ready" at first, and after each line that it reads."""
    os.mkfifo(folder / "orders")
    pipe = os.open(folder / "orders", os.O_RDWR)
    mounts = tuple({Mount(Path(argv[0]).parent), Mount(folder), *mounts})
    job = Job(argv, Path("/tmp"), stdin=folder / "orders", image=image, mounts=mounts)
    try:
        with engine.start(job, folder / "program.log") as process:
            eventually(lambda: "ready" in process.output() or process.poll() is not None)
            named = [p for p in process.members() if p.name() == (name or Path(argv[0]).name)]
            assert named, process.output()
            (first,) = (p for p in named if p.parent() not in named)
            yield Program(process, pipe, first.pid)
    finally:
        os.close(pipe)


def watch(probes, program, order, folder, syscall=None):
    folder.mkdir()
    with Session(probes, ProbeTarget(folder, folder, None, syscall)) as session:
        session.start(program.pid)
        program.do(order)
        return session.finish()


def assert_true_counts(readings, tracer):
    counts = {name: readings.counter(f"{tracer}.{name}.calls") for name in TRUE_CALLS}
    assert all(counts.values()), readings.failures
    assert {name: counter.value for name, counter in counts.items()} == TRUE_CALLS


def share(stacks, frames):
    return sum(n for stack, n in stacks.folded.items() if frames in stack) / sum(
        stacks.folded.values()
    )
