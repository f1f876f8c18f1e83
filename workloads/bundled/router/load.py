"""Sends bursts of log lines through the router, and checks every line that comes out.

The load is closed: a sender starts its next burst when its last one has been delivered. So a
drain that keeps up never has more than one burst to hold, and need not shed.
"""

import os
import random
import selectors
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from otp_bisect.workloads.bundled import loadkit
from otp_bisect.workloads.bundled.loadkit import LoadFailed
from otp_bisect.workloads.bundled.syslog_traffic import NAME, Ledger, Traffic, token

MAX_LINE_BYTES = 10240
READ_BYTES = 256 * 1024
SLOW_READ_BYTES = 16 * 1024
"""What a slow drain reads for each burst that a sender starts."""


@dataclass(frozen=True)
class Parameters:
    """Described in workload.toml."""

    senders: int
    drains: int
    slow_drains: int
    rounds: int
    burst: int
    smallest: int
    largest: int
    seed: int

    def __post_init__(self) -> None:
        loadkit.require_positive(self, "senders", "drains", "rounds", "burst", "smallest")
        if not 0 <= self.slow_drains < self.drains:
            raise LoadFailed("slow_drains must be at least 0, and fewer than drains")
        if not self.smallest <= self.largest <= MAX_LINE_BYTES:
            raise LoadFailed(f"largest must be between smallest and {MAX_LINE_BYTES}")


@dataclass(eq=False)
class Drain:
    connection: socket.socket
    ledger: Ledger
    burst: range
    """Where its frames lie in the file of bursts."""
    slow: bool
    sent: int = 0
    burst_started: float = 0.0
    sender: "Sender | None" = None

    @property
    def owed(self) -> int:
        return self.sent - self.ledger.delivered - self.ledger.shed


@dataclass(eq=False)
class Sender:
    connection: socket.socket
    plan: Iterator[Drain] = field(default_factory=lambda: iter(()))
    drain: Drain | None = None
    unsent: range = range(0)


class Load:
    def __init__(self, port: int, parameters: Parameters) -> None:
        self._burst_lines: int = parameters.burst
        self._chance = random.Random(parameters.seed)
        self._selector = selectors.DefaultSelector()
        self._scratch = memoryview(bytearray(READ_BYTES))
        # Sending from a file in memory copies nothing, which leaves the cores to the router.
        self._bursts = os.memfd_create("bursts")
        self.latencies: list[tuple[float, int]] = []
        traffic = Traffic(
            parameters.seed, parameters.burst, parameters.smallest, parameters.largest
        )
        self.drains = [
            self._open_drain(port, traffic, channel, slow=channel < parameters.slow_drains)
            for channel in range(parameters.drains)
        ]
        self._slow_drains = [drain for drain in self.drains if drain.slow]
        self._senders = [Sender(loadkit.connect(port)) for _ in range(parameters.senders)]
        for sender in self._senders:
            sender.connection.setblocking(False)

    def _open_drain(self, port: int, traffic: Traffic, channel: int, slow: bool) -> Drain:
        connection = loadkit.connect(port)
        if (answer := loadkit.ask(connection, f"drain {token(channel)} {NAME}")) != "ok":
            raise LoadFailed(f"the router refused a drain: {answer}")
        connection.setblocking(False)
        start = os.fstat(self._bursts).st_size
        burst = range(start, start + os.write(self._bursts, traffic.burst(channel)))
        drain = Drain(connection, Ledger(traffic, channel), burst, slow)
        if not slow:
            self._selector.register(connection, selectors.EVENT_READ, drain)
        return drain

    def run_round(self) -> float:
        """Give each drain a burst, and wait for the drains that keep up. Returns the seconds."""
        loadkit.take_turn()
        started = time.perf_counter()
        for number, sender in enumerate(self._senders):
            # One sender for each channel keeps its lines in order.
            own = self.drains[number :: len(self._senders)]
            sender.plan = iter(self._chance.sample(own, len(own)))
            self._start_burst(sender)
        while any(sender.drain for sender in self._senders):
            self._serve()
        return time.perf_counter() - started

    def settle(self) -> None:
        """Let the slow drains catch up, so that all their lines are accounted for too."""
        for drain in self._slow_drains:
            self._selector.register(drain.connection, selectors.EVENT_READ, drain)
        while any(drain.owed for drain in self._slow_drains):
            self._serve()

    def _serve(self) -> None:
        events = self._selector.select(loadkit.PATIENCE_SECONDS)
        if not events:
            owed = sum(drain.owed for drain in self.drains)
            raise LoadFailed(f"{owed} lines were neither delivered nor reported as shed")
        for key, _ in events:
            if isinstance(key.data, Drain):
                self._read(key.data, READ_BYTES)
            else:
                self._write(key.data)

    def _start_burst(self, sender: Sender) -> None:
        sender.drain = drain = next(sender.plan, None)
        if drain is None:
            return
        drain.sender = sender
        drain.sent += self._burst_lines
        drain.burst_started = time.perf_counter()
        sender.unsent = drain.burst
        self._selector.register(sender.connection, selectors.EVENT_WRITE, sender)
        for slow in self._slow_drains:
            self._read(slow, SLOW_READ_BYTES)

    def _write(self, sender: Sender) -> None:
        unsent = sender.unsent
        size = os.sendfile(sender.connection.fileno(), self._bursts, unsent.start, len(unsent))
        sender.unsent = unsent[size:]
        if not sender.unsent:
            self._selector.unregister(sender.connection)
            if sender.drain and sender.drain.slow:
                self._start_burst(sender)

    def _read(self, drain: Drain, limit: int) -> None:
        try:
            size = drain.connection.recv_into(self._scratch, limit)
        except BlockingIOError:
            return
        if not size:
            raise LoadFailed("the router closed a drain")
        before = drain.ledger.delivered
        drain.ledger.receive(self._scratch[:size])
        if drain.owed < 0:
            raise LoadFailed(f"a drain accounts for {-drain.owed} lines more than were sent")
        if drain.slow:
            return
        if drain.ledger.shed:
            raise LoadFailed(
                f"a drain that keeps up lost {drain.ledger.shed} lines; "
                "its buffer must hold a whole burst"
            )
        waited = time.perf_counter() - drain.burst_started
        self.latencies.append((waited, drain.ledger.delivered - before))
        if not drain.owed and drain.sender:
            self._start_burst(drain.sender)


def measure(port: int, parameters: Parameters) -> dict[str, float]:
    load = Load(port, parameters)
    load.run_round()  # Warms up: carriers, heaps and TCP windows reach their working size.
    load.latencies.clear()
    seconds = sum(load.run_round() for _ in range(parameters.rounds))
    load.settle()
    # Only drains that lose nothing count, so shedding cannot raise the throughput.
    lines = sum(count for _, count in load.latencies)
    return {
        "throughput": lines / seconds,
        **loadkit.latency_metrics(load.latencies),
        "shed": sum(drain.ledger.shed for drain in load.drains),
        "lines": sum(drain.sent for drain in load.drains),
    }


if __name__ == "__main__":
    loadkit.main(measure, Parameters)
