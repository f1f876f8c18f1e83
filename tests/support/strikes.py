"""Strike the real command at seeded moments, start it again, and check what that cost.

The clone, the build and the workload each pass a trap. Once it is set, it lets a seeded number of
them by and holds the next, so a strike lands where it is aimed however busy the machine is.
"""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from otp_bisect.host.owner import OWNER_LABEL, OWNER_VARIABLE, marked_processes, own_mark

from .histories import BUILD_COMMAND, RUN_COMMAND, make_history
from .programs import write_files
from .real import BASE_IMAGE

SIGNALS = {"Ctrl-C": signal.SIGINT, "SIGTERM": signal.SIGTERM, "SIGKILL": signal.SIGKILL}
CHILD_KILLED = "child killed"  # What the kernel does to a build or a run that uses up the memory.
BLOWS = (*SIGNALS, CHILD_KILLED)
MOMENTS = ("clone", "build", "run", "write")

# A start may stop judging a run whose block was never finished, and keeps it.
_ENTRIES = "SELECT json_remove(entry, '$.run.judged') FROM runs ORDER BY id"
_HELD = ["sleep", "3601"]
_PATIENCE = 300
_AT_ONCE = 4
_SERVICE = f"""
[service]
start = "echo up; exec sleep 600"
ready.output = "up"
[load]
command = ". ./load.sh"
interleave = {_AT_ONCE}
"""
_TURN = 'echo > "$OTP_BISECT_TURNS/ask"; read -r _ < "$OTP_BISECT_TURNS/go"'


@dataclass(frozen=True)
class Strike:
    blow: str
    moment: str
    damages_cache: bool = False  # Afterwards, a file of a cached runtime is emptied.


class Victim:
    """One hunt, in a folder of its own. Whatever goes wrong with it is added to `faults`."""

    def __init__(self, folder, seed, engine="native", commits=32, interleaved=False):
        self.folder = Path(folder)
        self.faults = []
        self.landed = Counter()
        self._random = random.Random(seed)
        self._engine = engine
        self._interleaved = interleaved
        self._has_finished = False  # Then the next start is a new hunt.
        self._marks = []
        number = self._random.randrange(1, commits)
        self._repo = make_history(self.folder / "otp", commits, factors={number: 0.5})
        self._culprit = self._repo.ids[number]
        self._traps = self.folder / "traps"
        self._traps.mkdir()
        hook = self.folder / "pack-objects"
        hook.write_text(f'#!/bin/sh\n{self._trap("clone")}; exec "$@"\n')
        hook.chmod(0o755)
        (self.folder / "gitconfig").write_text(f"[uploadpack]\npackObjectsHook = {hook}\n")

    def strike(self, strike):
        """Whether it landed: the hunt may end before the moment comes."""
        passes = self._random.randrange({"clone": 1, "build": 2}.get(strike.moment, 4))
        tickets = [self._traps / f"{strike.moment}-{number}" for number in range(passes + 1)]
        for ticket in tickets:
            ticket.mkdir()
        (self.folder / "out/result.json").unlink(missing_ok=True)
        hunt = self._start()
        target = self._writing(hunt, passes) if strike.moment == "write" else self._held(hunt)
        for ticket in filter(Path.exists, tickets):
            ticket.rmdir()
        recorded = self._recorded()
        if target is None:
            self._expect(hunt.wait(_PATIENCE) == 0, "a start failed unstruck")
            self._expect_sound_output(strike)
            return False
        if strike.blow == CHILD_KILLED:
            target.parent().kill()
            allowed = {4}
            if strike.moment == "build" and self._has_answer():
                allowed = {0}  # A build that only checks the answer is a note in it.
            if strike.moment == "run" and self._goes_on(hunt, recorded):
                hunt.terminate()
                allowed = {0, 4, 130, -signal.SIGTERM}
            elif strike.moment == "run":
                allowed = {0, 4}
        else:
            # A terminal sends Ctrl-C to the whole group, and `kill` reaches only the process.
            send = os.killpg if strike.blow == "Ctrl-C" else os.kill
            send(hunt.pid, SIGNALS[strike.blow])
            # The last write is so near the end that the hunt may have got there, or be exiting.
            allowed = {-9 if strike.blow == "SIGKILL" else 130}
            allowed |= {0, -SIGNALS[strike.blow]} if strike.moment == "write" else set()
        status = hunt.wait(_PATIENCE)
        self.landed[strike.blow, strike.moment] += 1
        self._expect(status in allowed, f"{strike}: exit status {status}")
        self._expect(self._recorded()[: len(recorded)] == recorded, f"{strike}: samples were lost")
        if strike.blow != "SIGKILL":
            self._expect_no_leftovers(self._marks[-1:], strike)
        self._expect_sound_output(strike)
        if strike.damages_cache:
            self._damage_cache()
        return True

    def finish(self):
        """Let the hunt end, beside a process that belongs to a living otp-bisect: this one."""
        env = {**os.environ, OWNER_VARIABLE: own_mark()}
        with subprocess.Popen(["sleep", "600"], env=env) as bystander:
            status = self._start().wait(_PATIENCE)
            self._expect(bystander.poll() is None, "somebody else's process was killed")
            bystander.kill()
        self._expect_sound_output("the last start")
        self._expect_no_leftovers(self._marks, "the last start")
        self._expect(not any((self.folder / "cache/scratch").iterdir()), "scratch files are left")
        if not self._expect(status == 0, f"the last start: exit status {status}"):
            return
        result = json.loads((self.folder / "out/result.json").read_bytes())
        blamed = [culprit["candidates"] for culprit in result["culprits"]]
        self._expect(blamed == [[self._culprit]], f"the answer is {blamed}")
        values = {run["metrics"].get("throughput") for run in result["runs"]}
        self._expect(values <= {500, 1000}, f"a half-built or damaged runtime gave {values}")
        states = {s["state"] for s in result["subjects"] if s["role"] != "revert"}
        self._expect(states == {"measured"}, f"a commit was marked as {states}")
        if (started := self.folder / "runs-started").exists():
            lost = len(started.read_text().splitlines()) - len(self._recorded())
            in_flight = self.landed.total() * (_AT_ONCE if self._interleaved else 1)
            self._expect(lost <= in_flight, f"{lost} runs are not in the journal")

    def _start(self):
        # The runtime is wrong until it is past the trap, so a half-built one would show.
        build = (
            f'{BUILD_COMMAND} && echo 0.1 > "$OTP_PREFIX/factor_unfinished.c" && '
            f'{{ {self._trap("build")}; rm "$OTP_PREFIX/factor_unfinished.c"; }}'
        )
        run = f"{self._trap('run')}; {RUN_COMMAND}"
        counted = f"echo >> {self.folder / 'runs-started'}; {run}"
        if self._interleaved:
            files = {"workload.toml": _SERVICE, "load.sh": f"{_TURN}; {counted}"}
            options = ["--workload", write_files(self.folder / "service", files)]
        elif self._engine == "native":
            options = ["--command", counted]
        else:
            options = ["--command", run, "--image", BASE_IMAGE, "--base-image", BASE_IMAGE]
        argv = [
            *(Path(sys.executable).with_name("otp-bisect"), "run", "OTP-21", "OTP-22"),
            *("--repo", self._repo.path.as_uri(), "--out", self.folder / "out", "--jobs", "2"),
            *("--engine", self._engine, "--probes", "none", "--build-command", build, *options),
        ]
        with (self.folder / "log").open("wb") as log:
            hunt = subprocess.Popen(
                argv,
                cwd=self.folder,
                env={
                    **os.environ,
                    "OTP_BISECT_CACHE": str(self.folder / "cache"),
                    "GIT_CONFIG_GLOBAL": str(self.folder / "gitconfig"),
                },
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._marks.append(f"-{hunt.pid}-")
        return hunt

    def _trap(self, moment):
        """Each that passes takes a ticket, and the one that takes the last is held."""
        return (
            f"for n in 3 2 1 0; do if rmdir {self._traps}/{moment}-$n 2>/dev/null; then "
            f"test $n = 0 && {' '.join(_HELD)}; break; fi; done"
        )

    def _held(self, hunt):
        """The process that sleeps in the trap, or None if the hunt ended first."""
        while hunt.poll() is None:
            if not any(self._traps.iterdir()):
                for process in self._processes(self._marks[-1:]):
                    with suppress(psutil.Error):
                        if process.cmdline() == _HELD:
                            return process
            time.sleep(0.02)
        return None

    def _writing(self, hunt, passes):
        """SQLite's rollback file exists only during a transaction, and a draft during a write."""

        def writes():
            found = set()
            for path in [*self.folder.glob("out/*-journal"), *self.folder.glob("out/.*.draft")]:
                with suppress(FileNotFoundError):
                    found.add((path, path.stat().st_mtime_ns))
            return found

        earlier, seen = writes(), set()
        while hunt.poll() is None:
            if len(seen := seen | writes() - earlier) > 3 * passes:
                return hunt
            time.sleep(0.0005)
        return None

    def _goes_on(self, hunt, recorded):
        """Wait until the run that was killed has been made again."""
        while hunt.poll() is None and len(self._recorded()) < len(recorded) + 2:
            time.sleep(0.02)
        return hunt.poll() is None

    def _has_answer(self):
        return (self.folder / "out/result.json").exists()

    def _processes(self, marks):
        owned = marked_processes(OWNER_VARIABLE)
        return [process for process, owner in owned if any(mark in owner for mark in marks)]

    def _recorded(self):
        """The journal's runs. Read from a copy, which neither waits for nor delays the hunt."""
        copy = self.folder / "copy.sqlite"
        rollback = self.folder / "out/journal.sqlite-journal"
        with suppress(OSError, sqlite3.Error):
            copy.write_bytes((self.folder / "out/journal.sqlite").read_bytes())
            with closing(sqlite3.connect(copy)) as database:
                rows = database.execute(_ENTRIES).fetchall()
            return rows[:-1] if rollback.exists() else rows
        return []

    def _damage_cache(self):
        if files := sorted(self.folder.glob("cache/runtimes/*/otp/factor_0.c")):
            self._random.choice(files).write_text("0.3\n")
            self.landed["cache damaged", "between starts"] += 1

    def _expect_no_leftovers(self, marks, when):
        left = self._processes(marks)
        self._expect(not left, f"{when}: processes are left: {left}")
        if self._engine != "native":
            listing = ["ps", "--all", f'--format={{{{.Label "{OWNER_LABEL}"}}}}']
            owners = subprocess.check_output([self._engine, *listing], text=True)
            self._expect(not any(mark in owners for mark in marks), f"{when}: a container is left")

    def _expect_sound_output(self, when):
        log = (self.folder / "log").read_text("utf-8")
        self._expect("Measuring afresh" not in log or self._has_finished, f"{when}: runs were lost")
        self._has_finished = not (self.folder / "out/.hunt").exists()
        self._expect("Traceback" not in log and "internal error" not in log, f"{when}: it crashed")
        if (result := self.folder / "out/result.json").exists():
            self._expect(result.read_bytes().endswith(b"}\n"), f"{when}: result.json is cut short")

    def _expect(self, holds, fault):
        if not holds:
            self.faults.append(f"{fault}\n{(self.folder / 'log').read_text('utf-8')[-1500:]}")
        return holds
