"""Clients join, which is heavy work, and then only ask how much memory their session holds."""

import time
from dataclasses import dataclass
from statistics import fmean

from otp_bisect.workloads.bundled import loadkit
from otp_bisect.workloads.bundled.loadkit import LoadFailed


@dataclass(frozen=True)
class Parameters:
    """Described in workload.toml."""

    connections: int
    rows: int

    def __post_init__(self) -> None:
        loadkit.require_positive(self, "connections", "rows")


def measure(port: int, parameters: Parameters) -> dict[str, float]:
    page_size = sum(len(f"<li>{row}</li>") for row in range(1, parameters.rows + 1))
    clients = [loadkit.connect(port) for _ in range(parameters.connections)]
    for client in clients:
        if (answer := loadkit.ask(client, f"join {parameters.rows}")) != str(page_size):
            raise LoadFailed(f"the page has {answer} bytes, not {page_size}")
    time.sleep(0.2)  # A session that is asked at once has not yet come to rest.
    return {
        "memory_per_process": fmean(int(loadkit.ask(client, "memory")) for client in clients),
        "connections": len(clients),
    }


if __name__ == "__main__":
    loadkit.main(measure, Parameters)
