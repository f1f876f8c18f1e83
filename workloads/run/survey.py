"""Time several of the survey's benchmarks in one VM, with programs/otp_bisect_survey.erl.

The VMs of a block go through the benchmarks together. All set one up at once, untimed, and then
take short turns at it on one core.
"""

import os
import select
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from ...host.process import Process
from ...probes.readings import Readings
from ...probes.session import Session
from ..define.survey import HEAP_WORDS, Benchmark
from ..metrics.run_output import RunOutput
from ..metrics.sample import WorkloadFailed
from .environment import RunEnvironment, shell
from .interleaving import Slot, open_pipe, stopped
from .scheduler_threads import SharedCore, clocks, process_time, schedulers, thread_names
from .short_turns import TURN_NANOSECONDS
from .vm import Vm, VmFinder, verify
from .waiting import failed, wait_until

Focus = Mapping[Benchmark, Collection[str] | None]
"""In the order in which they are timed, each with the keys of the runtimes that must run it.

With None, it runs wherever its functions are.
"""

# The turns of a run, and the fewest and the most of one benchmark. With few benchmarks, starting
# the VM costs more than they do, and longer samples are the cheaper way to less noise.
_TURNS, _FEWEST_TURNS, _MOST_TURNS = 200, 5, 25
_ORDER_BYTES = 128
_POLL_MILLISECONDS = 50


@dataclass
class SurveyRunner:
    launcher: str
    benchmarks: Sequence[Benchmark]
    probes_disturb: bool = True  # They could not tell one benchmark from the next.
    on_host: bool = False
    _focus: Focus = field(default_factory=dict)

    def is_settled(self) -> bool:
        return True

    @contextmanager
    def focused(self, focus: Focus) -> Iterator[None]:
        """Meanwhile, runs time only these."""
        self._focus = focus
        try:
            yield
        finally:
            self._focus = {}

    def run(self, environment: RunEnvironment, session: Session | None) -> RunOutput:
        focus, slot = self._focus or dict.fromkeys(self.benchmarks), environment.slot
        turns = 1 if slot.is_trial else min(max(_TURNS // len(focus), _FEWEST_TURNS), _MOST_TURNS)
        metrics: dict[str, float] = {}
        with _started(environment, self.launcher) as timer:
            for benchmark, runtimes in focus.items():
                if is_asked := runtimes is None or environment.runtime.key in runtimes:
                    metrics |= timer.measure(benchmark, turns, may_lack=runtimes is None)
                with stopped(timer.pids):
                    slot.wait_for_the_rest()
                if is_asked:
                    timer.stop(benchmark)
            output, peak_rss = timer.process.output(), timer.vm.peak_rss()
        return RunOutput(output, timer.seconds, peak_rss, Readings(), returned=metrics)


@dataclass
class _Pipes:
    process: Process
    orders: int
    replies: int
    time_limit: float

    def ask(self, order: str, who: str) -> list[str]:
        os.write(self.orders, order.ljust(_ORDER_BYTES).encode())
        return self.reply(who)

    def reply(self, who: str) -> list[str]:
        """Waking up often would disturb the turn."""
        waiting = select.poll()
        waiting.register(self.replies, select.POLLIN)

        def has_come() -> bool:
            if waiting.poll(_POLL_MILLISECONDS):
                return True
            if (status := self.process.poll()) is not None:
                raise failed(who, status, self.process)
            return False

        late = f"{who} was still running"
        wait_until(has_come, self.process, late, self.time_limit, sleep=lambda _: None)
        return os.read(self.replies, select.PIPE_BUF).decode(errors="replace").split()


class _Timer:
    def __init__(self, pipes: _Pipes, vm: Vm, slot: Slot) -> None:
        self.process, self.vm, self.seconds = pipes.process, vm, 0.0
        self.pids = [vm.pid] if slot.other_runs else []
        self._pipes, self._slot, self._core = pipes, slot, SharedCore(slot.core)
        self._thread = schedulers(vm).get(1)
        # The cost of handing work to a dirty scheduler or the poll thread varies threefold with
        # that thread's core, which the kernel would choose anew in each run.
        self._all_threads = [*thread_names(vm)]

    def measure(self, benchmark: Benchmark, turns: int, *, may_lack: bool) -> dict[str, float]:
        """Nothing, if this runtime `may_lack` a function that the benchmark calls, and does."""
        who = benchmark.workload
        order = f"prepare {benchmark.path.stem} {benchmark.name} {HEAP_WORDS}"
        word, *rest = self._pipes.ask(order, who)
        if word == "undefined":
            if may_lack and f"{':'.join(rest)}(" in benchmark.path.read_text("utf-8"):
                return {}
            raise WorkloadFailed(f"{who} crashed, since {':'.join(rest)} is undefined")
        calls = spent = 0
        self._core.pin(*self._all_threads)
        for turn in range(1, turns + 1):
            with stopped(self.pids):
                self._slot.wait_for_turn()
                before = self._clocks()
            # A call is never interrupted, so a VM that has overrun its turn sits some out.
            if (left := turn * TURN_NANOSECONDS - spent) > 0:
                made, took, busy = map(int, self._pipes.ask(f"turn {left}", who))
                ran, waited = (now - then for now, then in zip(self._clocks(), before, strict=True))
                # Other programs had the core for as long as the VM and the kernel both say.
                calls, spent = calls + made, spent + took - max(min(busy - ran, waited), 0)
        self._core.pin()
        self.seconds += spent / 1e9
        return {
            benchmark.metric("time"): spent / 1e9 / calls,
            benchmark.metric("memory"): int(rest[0]),
        }

    def stop(self, benchmark: Benchmark) -> None:
        """An order of its own, so that a crash or a hang is not held against the next one."""
        self._pipes.ask("stop", benchmark.workload)

    def _clocks(self) -> tuple[int, int]:
        """How long the scheduler has run, and the least that it waited for other programs."""
        if not self._thread:
            return 0, 0
        ran, waited = clocks(self._thread)
        own_threads = process_time(self.vm) - ran
        return ran, waited - own_threads


@contextmanager
def _started(environment: RunEnvironment, launcher: str) -> Iterator[_Timer]:
    control, vm_finder, began = environment.subfolder("control"), VmFinder(), time.time()
    with ExitStack() as cleanup:
        orders, replies = (open_pipe(control / name, cleanup) for name in ("orders", "replies"))
        env = {"OTP_BISECT_CONTROL": str(control)}
        process = cleanup.enter_context(environment.start_vm(shell(launcher), env=env))
        pipes = _Pipes(process, orders, replies, environment.start_limit)
        pipes.reply("the VM")
        if not (vms := vm_finder.new_vms(process)):
            raise WorkloadFailed("the VM under test cannot be found", output=process.tail())
        verify(vms[0], environment, began)
        yield _Timer(pipes, vms[0], environment.slot)
