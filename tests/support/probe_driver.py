"""Run probes on known_calls in a process of their own, and print what they saw as JSON.

Tests start this as another user, in another namespace or image, or to kill it.
"""

import argparse
import json
import os
import pwd
import signal
import sys
import tempfile
from pathlib import Path

from otp_bisect.host.engine import open_engine
from otp_bisect.probes.probe import ProbeTarget
from otp_bisect.probes.registry import open_probes
from otp_bisect.probes.session import Session
from otp_bisect.probes.system import strace
from otp_bisect.probes.system.syscalls import syscall_numbers

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.watched import CALLS, SPIN, compile_known_calls, started

parser = argparse.ArgumentParser()
parser.add_argument("folder", type=Path)
parser.add_argument("probes")
parser.add_argument("--access", default="direct")
parser.add_argument("--engine", default="native")
parser.add_argument("--image")
parser.add_argument("--user")
parser.add_argument("--die", action="store_true", help="of SIGKILL, once the probes have started")
parser.add_argument("--yama", action="store_true", help="act as if only root could use strace")
options = parser.parse_args()
if options.yama:
    strace._yama_scope = lambda: 1

folder = Path(tempfile.mkdtemp(dir=options.folder))
program = compile_known_calls(folder)
os.environ["OTP_BISECT_CACHE"] = str(folder / "cache")
if options.user:
    # Python's own files may be out of that user's reach, so all is loaded by now.
    syscall_numbers()
    user = pwd.getpwnam(options.user)
    os.chown(folder, user.pw_uid, user.pw_gid)
    os.chdir(folder)
    os.environ |= {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    docker = options.engine == "docker"
    os.setgroups([Path("/var/run/docker.sock").stat().st_gid] if docker else [])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)

engine = open_engine(options.engine)
probes = open_probes(options.probes.split(","), options.access, engine, options.image)
statuses = {} if options.die else {probe.name: probe.status() for probe in probes}
working = [probe for probe in probes if options.die or statuses[probe.name].state == "ok"]
(folder / "run").mkdir()
with (
    started([program], engine, folder, image=options.image) as watched,
    Session(working, ProbeTarget(folder / "run", folder, None, "madvise")) as session,
):
    session.start(watched.pid)
    if options.die:
        print(flush=True)
        sys.stdin.readline()
        os.kill(os.getpid(), signal.SIGKILL)
    watched.do(CALLS)
    watched.do(SPIN)
    readings = session.finish()
statuses = {name: status.model_dump() for name, status in statuses.items()}
print(json.dumps({"statuses": statuses, "readings": readings.model_dump()}))
