"""How Docker or Podman is set up, from one `info` call: no image is needed, and nothing starts."""

import json
import platform
import re
from dataclasses import dataclass
from typing import Any

from .errors import EnvironmentFault
from .process import last_lines, run

# Before it, rootless Docker's "host" network is a namespace of its own.
_ROOTLESS_HOST_NETWORK = (29, 5)


class UnusableEngine(EnvironmentFault):
    """The engine answers, but we could not work with its containers."""


@dataclass(frozen=True)
class EngineSetup:
    kernel: str
    rootless: bool
    has_cpuset: bool  # A rootless engine usually is not given this cgroup controller.
    is_desktop: bool = False
    remaps_users: bool = False
    has_host_network: bool = True


def read_setup(name: str) -> EngineSetup:
    answer = run([name, "info", "--format={{json .}}"], check=False, timeout=60)
    try:
        facts = json.loads(answer.text)
        setup = _of_docker(facts) if name == "docker" else _of_podman(facts)
    except (ValueError, KeyError):
        setup = None
    # Some Docker clients exit with 0 and empty facts when the daemon is away.
    if answer.status or setup is None or not setup.kernel:
        raise EnvironmentFault(
            f"{name} does not answer",
            hint=f"start {name}, or use --engine native",
            output=last_lines(answer.errors, 3),
        )
    return setup


def require_usable(name: str, setup: EngineSetup) -> None:
    # Under WSL, Docker Desktop has our kernel, but still processes and a network of its own.
    if setup.is_desktop or setup.kernel != platform.release():
        where = "Docker Desktop's virtual machine" if setup.is_desktop else "another machine or VM"
        raise UnusableEngine(
            f"{name} runs containers in {where}, where the Erlang VM cannot be watched",
            hint="use a Docker Engine or Podman that runs on this kernel, or --engine native",
        )
    if setup.remaps_users:
        raise UnusableEngine(
            f"{name} has userns-remap on, so its containers cannot write to the cache",
            hint="use --engine podman or --engine native, or a daemon without userns-remap",
        )


def require_host_network(name: str, setup: EngineSetup) -> None:
    if not setup.has_host_network:
        raise UnusableEngine(
            f"this rootless {name} cannot share the host's network, so no load can reach a service",
            hint="use Docker {}.{} or later, --engine podman or --engine native".format(
                *_ROOTLESS_HOST_NETWORK
            ),
        )


def _of_docker(facts: dict[str, Any]) -> EngineSetup:
    security = {option.partition(",")[0] for option in facts["SecurityOptions"] or ()}
    version = tuple(map(int, re.findall(r"\d+", facts["ServerVersion"])[:2]))
    rootless = "name=rootless" in security
    return EngineSetup(
        facts["KernelVersion"],
        rootless,
        has_cpuset=facts["CPUSet"],
        is_desktop=facts["OperatingSystem"].startswith("Docker Desktop"),
        remaps_users="name=userns" in security,
        has_host_network=not rootless or version >= _ROOTLESS_HOST_NETWORK,
    )


def _of_podman(facts: dict[str, Any]) -> EngineSetup:
    host = facts["host"]
    controllers = host.get("cgroupControllers") or ()
    return EngineSetup(host["kernel"], host["security"]["rootless"], "cpuset" in controllers)
