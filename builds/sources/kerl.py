"""Where kerl keeps its files, and how to make it work somewhere else.

kerl takes its folders from the environment, fills in defaults, and only then runs its
configuration file, a shell script that may set any of them again. So no variable of ours can move
them, and only a shell can tell where they are.
"""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...host.errors import UsageError
from ...host.process import last_lines, run

_SUBFOLDERS = {"KERL_BUILD_DIR": "builds", "KERL_DOWNLOAD_DIR": "archives", "KERL_GIT_DIR": "gits"}
_CONFIG_SECONDS = 30


@dataclass(frozen=True)
class Kerl:
    config: Path  # It need not exist.
    default_base: Path  # Before `config` has run.

    def variables(self) -> dict[str, str]:
        """The environment as the configuration file leaves it."""
        script = f"set -a\n{{\n{self._reading()}\n}} >&2\ncommand -p env -0"
        done = run(["sh", "-c", script], timeout=_CONFIG_SECONDS, check=False)
        if done.status or not done.output:
            raise UsageError(
                f"kerl's configuration {self.config} does not run to its end",
                hint="it is a script for /bin/sh",
                output=last_lines(done.errors, 4),
            )
        pairs = (os.fsdecode(entry).partition("=") for entry in done.output.split(b"\0")[:-1])
        return {name: value for name, _, value in pairs}

    def folder(self, variable: str) -> Path | None:
        value = self.variables().get(variable)
        return Path(value).absolute() if value else None

    def base(self) -> Path:
        return self.folder("KERL_BASE_DIR") or self.default_base

    def installations(self) -> dict[str, Path]:
        rows = (line.partition(" ") for line in self.listed("installations"))
        return {name: Path(path) for name, _, path in rows}

    def listed(self, what: str) -> list[str]:
        listing = self.base() / f"otp_{what}"
        return os.fsdecode(listing.read_bytes()).splitlines() if listing.exists() else []

    def confine(self, config: Path, base: Path, forced: Mapping[str, str]) -> dict[str, str]:
        """Write a configuration that runs the user's, and then moves every folder under `base`.

        Gives the variables with which kerl is to be started.
        """
        # KERL_CONFIG too, since kerl starts itself again to clean up.
        ours = {**_folders(base), "KERL_CONFIG": str(config)}
        config.parent.mkdir(parents=True, exist_ok=True)
        base.mkdir(parents=True, exist_ok=True)
        config.write_bytes(os.fsencode(f"{self._reading()}\n{_exports({**forced, **ours})}\n"))
        return ours

    def _reading(self) -> str:
        """Shell code that runs the user's configuration as their own kerl would."""
        defaults = _folders(self.default_base)
        given = {name: value for name in _SUBFOLDERS if (value := os.environ.get(name))}
        start = _exports({**defaults, **given, "KERL_CONFIG": str(self.config)})
        return f'{start}\nif [ -f "$KERL_CONFIG" ]; then . "$KERL_CONFIG"; fi'


def users_kerl() -> Kerl:
    config = os.environ.get("KERL_CONFIG") or Path.home() / ".kerlrc"
    base = os.environ.get("KERL_BASE_DIR") or Path.home() / ".kerl"
    return Kerl(Path(config).absolute(), Path(base).absolute())


def plugins_kerl(plugin: Path) -> Kerl:
    """The kerl of asdf's erlang plugin, which ignores KERL_CONFIG and KERL_BASE_DIR."""
    return Kerl(plugin / "kerl-home/.kerlrc", plugin / "kerl-home")


def _folders(base: Path) -> dict[str, str]:
    below = {name: str(base / folder) for name, folder in _SUBFOLDERS.items()}
    return {"KERL_BASE_DIR": str(base), **below}


def _exports(variables: Mapping[str, str]) -> str:
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())
