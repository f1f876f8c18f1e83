"""Hand a complete OTP, built for this host, to the user's kerl or asdf."""

import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ...host.engine import Engine
from ...host.errors import UsageError
from ...host.process import run
from ..relocation import relocate
from ..repository.source import Source
from ..runtime import Needs, Request, Runtime
from ..settings import BuildSettings
from .installed import COMMIT_FILE, asdf_installs
from .kerl import Kerl, users_kerl
from .managers import require_manager
from .registry import open_builder

_ACTIVATORS = {"sh": "activate", "fish": "activate.fish", "csh": "activate.csh"}


@dataclass(frozen=True)
class Installed:
    prefix: Path
    activation: str  # The command that switches to it.


def install(
    manager: Literal["kerl", "asdf"],
    request: Request,
    settings: BuildSettings,
    source: Source,
    name: str,
) -> Installed:
    require_manager(manager)
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise UsageError(f"{name!r} cannot name an installation", hint="use letters, digits, . -")
    kerl = users_kerl()
    prefix = (_kerl_installs(kerl) if manager == "kerl" else asdf_installs()) / name
    if prefix.exists() or (manager == "kerl" and name in kerl.installations()):
        raise UsageError(f"{manager} has {name} already", hint="remove it, or choose another name")
    complete = replace(settings, needs=Needs(applications=None), cluster=None)
    runtime = open_builder(complete, Engine(), source).build(request)
    _copy(runtime, prefix, request.revision)
    if manager == "asdf":
        run(["asdf", "reshim", "erlang", name])
        return Installed(prefix, f"export ASDF_ERLANG_VERSION={name}")
    for shell, file in _ACTIVATORS.items():
        script = run(["kerl", "emit-activate", runtime.version, name, prefix, shell])
        (prefix / file).write_bytes(script.output)
    (base := kerl.base()).mkdir(parents=True, exist_ok=True)
    with (base / "otp_installations").open("a", encoding="utf-8") as listing:
        listing.write(f"{name} {prefix}\n")
    return Installed(prefix, f". {shlex.quote(str(prefix / 'activate'))}")


def _kerl_installs(kerl: Kerl) -> Path:
    return kerl.folder("KERL_DEFAULT_INSTALL_DIR") or kerl.base() / "installs"


def _copy(runtime: Runtime, prefix: Path, commit: str) -> None:
    # To asdf any folder is an installation, so this one appears only when it is whole.
    draft = prefix.with_name(f".{prefix.name}.draft")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(runtime.prefix, draft, symlinks=True)
        relocate(draft, prefix)
        (draft / COMMIT_FILE).write_text(f"{commit}\n", encoding="utf-8")
        draft.rename(prefix)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
