"""What load generators have in common. Standard library only, so that it starts fast.

A generator of your own can import it too: see docs/services.md.
"""

import json
import os
import socket
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

P = TypeVar("P")

PATIENCE_SECONDS = 30.0
"""How long a service may stay silent before the run fails."""

_THOUSANDTHS = {"latency_p50": 500, "latency_p99": 990, "latency_p999": 999}


class LoadFailed(Exception):
    """The service gave a wrong answer or none, so the run has no numbers."""


def main(measure: Callable[[int, P], Mapping[str, float]], parameters: type[P]) -> None:
    """Call `measure(port, parameters)` and print its metrics as otp-bisect reads them."""
    try:
        port = _whole_number("OTP_BISECT_PORT")
        print(json.dumps(measure(port, read_parameters(parameters))))
    except (LoadFailed, OSError) as error:
        sys.exit(f"load failed: {error}")


def read_parameters(kind: type[P]) -> P:
    """Fill a dataclass of whole numbers from the workload's [parameters]."""
    return kind(**{name: _whole_number(f"PARAM_{name.upper()}") for name in kind.__annotations__})


def _whole_number(variable: str) -> int:
    try:
        return int(os.environ[variable])
    except KeyError:
        raise LoadFailed(f"{variable} is not set") from None
    except ValueError:
        name = variable.removeprefix("PARAM_").lower()
        raise LoadFailed(f"{name} must be a whole number, not {os.environ[variable]!r}") from None


def take_turn() -> None:
    """End this turn, if any, and wait for the next. Time nothing across a call."""
    if folder := os.environ.get("OTP_BISECT_TURNS"):
        Path(folder, "ask").write_bytes(b"\n")
        with Path(folder, "go").open("rb", buffering=0) as pipe:
            if not pipe.read(1):
                raise LoadFailed("otp-bisect has gone")


def require_positive(parameters: object, *names: str) -> None:
    for name in names:
        if getattr(parameters, name) < 1:
            raise LoadFailed(f"{name} must be at least 1")


def connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def receive(connection: socket.socket) -> bytes:
    if data := connection.recv(65536):
        return data
    raise LoadFailed("the service hung up")


def ask(connection: socket.socket, request: str) -> str:
    """Send one line, and return the one line that answers it."""
    connection.sendall(f"{request}\n".encode())
    answer = b""
    while not answer.endswith(b"\n"):
        answer += receive(connection)
    return answer.decode().removesuffix("\n")


def latency_metrics(latencies: Iterable[tuple[float, int]]) -> dict[str, float]:
    """Nearest-rank percentiles in milliseconds, from pairs of seconds and how many took so long."""
    ordered = sorted(latencies)
    total = sum(count for _, count in ordered)
    metrics: dict[str, float] = {}
    seen = 0
    for seconds, count in ordered:
        seen += count
        for name, thousandths in _THOUSANDTHS.items():
            if 1000 * seen >= thousandths * total:
                metrics.setdefault(name, seconds * 1000)
    return metrics
