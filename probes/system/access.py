"""How a tracer gets its privilege: as we are, through `sudo -n`, or in a side container."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...host.engine import Engine, Job, Mount
from ...host.process import Argv, Process, run
from ..probe import Access
from .recording_tool import ProbeFailed

TRACEFS = (Path("/sys/kernel/tracing"), Path("/sys/kernel/debug/tracing"))
ELEVATE = "use --probe-access sudo or --probe-access container"

# sudo passes LC_ALL on. perf would read the user's configuration, and ask servers for symbols.
PLAIN = {"LC_ALL": "C", "PERF_CONFIG": os.devnull, "DEBUGINFOD_URLS": ""}

_PACKAGES = {"perf": "linux-perf", "sadf": "sysstat", "vmstat": "procps"}
# Only what the tracers use. --privileged asks for every capability, and so fails on a host that
# lacks one. AppArmor's default profile forbids mounting, and tracing outside the container.
_CAPABILITIES = ("SYS_ADMIN", "SYS_PTRACE", "SYSLOG", "IPC_LOCK", "DAC_OVERRIDE")
_SIDE_CONTAINER = (
    *("--pid=host", "--user=0:0", "--security-opt=apparmor=unconfined"),
    *(f"--cap-add={name}" for name in _CAPABILITIES),
)
# The mount is the side container's own: the host does not see it.
_WITH_TRACEFS = f'mount -t tracefs tracefs {TRACEFS[0]} 2>/dev/null; exec "$@"'


@dataclass(frozen=True)
class Privilege:
    access: Access
    engine: Engine
    image: str | None = None  # Of the side container.

    @property
    def is_root(self) -> bool:
        return self.access != "direct" or os.geteuid() == 0

    def start(self, argv: Argv, log: Path, stdin: Path | None = None) -> Process:
        """Start a tool that sees our processes by our PIDs, and may write beside its log."""
        if self.access == "container":
            job = Job(
                ["sh", "-c", _WITH_TRACEFS, "sh", *argv],
                cwd=log.parent,
                env=PLAIN,
                stdin=stdin,
                image=self.image,
                mounts=(Mount(log.parent, writable=True),),
                engine_options=_SIDE_CONTAINER,
            )
            return self.engine.start(job, log)
        sudo = ["sudo", "-n", "--"] if self.access == "sudo" else []
        return Process([*sudo, *argv], log, cwd=log.parent, env=PLAIN, stdin=stdin)

    def locate(self, tool: str) -> str:
        """The path of a tool that a tracer is to start."""
        return f"/bin/{tool}" if self.access == "container" else installed(tool)

    def check(self, tool: str, folder: Path) -> None:
        """Raise ProbeFailed if this way to `tool` is shut."""
        if self.access == "container":
            self._check_side_container(folder)
            return
        path = installed(tool)
        if self.access == "sudo":
            installed("sudo")
            answer = run(["sudo", "-n", "-l", "--", tool], env=PLAIN, check=False, timeout=30)
            if answer.status:
                raise ProbeFailed(
                    f"sudo does not let this user run {tool} without a password",
                    hint=f"allow `NOPASSWD: {path}` in sudoers, or use --probe-access container",
                )

    def check_tracefs(self) -> None:
        mounts = Path("/proc/self/mounts").read_bytes()
        if self.access != "container" and b" tracefs " not in mounts and b" debugfs " not in mounts:
            raise ProbeFailed(
                "tracefs is not mounted", hint=f"sudo mount -t tracefs tracefs {TRACEFS[0]}"
            )

    def _check_side_container(self, folder: Path) -> None:
        if not self.engine.isolated or self.image is None:
            raise ProbeFailed(
                "a side container needs Docker or Podman",
                hint="use --engine docker, or --probe-access sudo",
            )
        script = "readlink /proc/self/ns/pid; cat /proc/self/uid_map"
        with self.start(["sh", "-c", script], folder / "side-container.log") as process:
            process.wait(60)
            words = process.output().split()
        # A wrong namespace would not be an error: the tracers would count some other process.
        if str(Path("/proc/self/ns/pid").readlink()) not in words:
            raise ProbeFailed(
                f"{self.engine.name}'s containers do not share our process ids",
                hint="start this container with --pid=host, or with --privileged and "
                "--probe-access direct",
            )
        if words[-3:] != ["0", "0", "4294967295"]:
            raise ProbeFailed(
                f"a rootless {self.engine.name} has no privilege to give",
                hint="use --probe-access sudo",
            )


UNPRIVILEGED = Privilege("direct", Engine())


def installed(tool: str) -> str:
    if path := shutil.which(tool):
        return path
    raise ProbeFailed(
        f"{tool} is not installed", hint=f"sudo apt-get install {_PACKAGES.get(tool, tool)}"
    )


def kernel_setting(name: str) -> int | None:
    """A sysctl, or None where this kernel has no such thing."""
    try:
        return int(Path("/proc/sys", *name.split(".")).read_text())
    except (OSError, ValueError):
        return None
