"""Runtimes that exist already: a path, or a name after kerl:, asdf:, mise:, conda: or image:."""

import os
import re
from pathlib import Path

from ...host.engine import Engine
from ...host.errors import UsageError
from ...host.git import Git
from ...host.spelling import close_matches
from ..cache.keys import cache_key
from ..cache.store import installed_version
from ..runtime import Request, Runtime
from ..series import in_series
from ..settings import BuildSettings
from ..toolchain import images
from .image import image_runtime, image_version
from .kerl import users_kerl
from .mise import mise_installs, mise_where

# Left in the installations that we make, whose OTP_VERSION names only the last release.
COMMIT_FILE = "OTP_BISECT_COMMIT"
# A change in any of these makes it another runtime. The prefix may be /usr, so bin/* is too much.
_VITAL = (
    *("bin/erl", "bin/erlc", "bin/*.boot", "erts-*/bin/*", "releases/*/*"),
    *("lib/*/ebin/*", "lib/*/include/*", "lib/*/priv/**/*"),
)


def asdf_data() -> Path:
    return Path(os.environ.get("ASDF_DATA_DIR") or Path.home() / ".asdf").absolute()


def asdf_installs() -> Path:
    return asdf_data() / "installs/erlang"


def find_installed(name: str, settings: BuildSettings, engine: Engine) -> Runtime | None:
    """None when the name is of another kind, such as a tag."""
    if name.startswith("conda:"):
        from .conda import CondaBuilder

        builder = CondaBuilder(settings, engine)
        return builder.build(Request(builder.resolve(name)))
    if name.startswith("image:"):
        return image_runtime(name.removeprefix("image:"), engine, settings.waiter)
    if (prefix := _prefix(name)) is None:
        return None
    parts = [path for root in (prefix, prefix / "lib/erlang") for path in _vital_files(root)]
    key = cache_key(prefix, [(path, path.stat().st_mtime_ns) for path in sorted(parts)])
    image = images.toolchain_image(engine, settings)
    return Runtime(key, prefix, "installed", installed_version(prefix), image, cached=True)


def origin(name: str) -> str | None:
    """The commit or release that an installation was built from; None for other names."""
    if name.startswith("conda:"):
        return f"OTP-{name.removeprefix('conda:')}"
    if name.startswith("hex:"):  # A version, a branch, or a branch's commit: master@1d549eddbe.
        return name.removeprefix("hex:").rpartition("@")[2]
    if name.startswith("image:"):
        return _release_tag(name, image_version(name.removeprefix("image:")))
    if (prefix := _prefix(name)) is None:
        return None
    if (noted := prefix / COMMIT_FILE).exists() and (commit := noted.read_text("utf-8").strip()):
        return commit
    if name.startswith(("asdf:", "mise:")) and prefix.name.startswith("ref-"):
        return prefix.name.removeprefix("ref-")
    if name.startswith("kerl:") and f"git,{name[5:]}" in users_kerl().listed("builds"):
        return _kerl_commit(name[5:])
    return _release_tag(name, installed_version(prefix))


def _release_tag(name: str, version: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)+(-rc[1-9]\d*)?", version):
        raise UsageError(
            f"cannot tell what {name} was built from: its version is {version or 'not recorded'}",
            hint="name the commit or tag instead",
        )
    return f"OTP-{version}"


def _prefix(name: str) -> Path | None:
    manager, _, wanted = name.partition(":")
    if manager == "kerl":
        kerl = users_kerl()
        prefix = _pick(manager, wanted, kerl.installations(), kerl.base())
    elif manager == "asdf":
        known = {path.name: path for path in asdf_installs().glob("*")}
        prefix = _pick(manager, wanted.replace("ref:", "ref-"), known, asdf_installs())
    elif manager == "mise":
        prefix = _of_mise(wanted)
    else:
        prefix = Path(os.path.expanduser(name))  # noqa: PTH111 (Path raises on an unknown user)
        # A branch may have a slash in its name, or a folder's name.
        if not name.startswith(("/", "./", "../", "~")) and not (prefix / "bin/erl").exists():
            return None
    if not (prefix / "bin/erl").exists():
        lack = "it has no bin/erl" if prefix.exists() else "there is no such folder"
        raise UsageError(f"{prefix} is not an OTP installation: {lack}")
    return prefix.resolve()


def _of_mise(wanted: str) -> Path:
    """As in mise, `27` is the newest 27 that is installed."""
    known = {path.name: path for path in mise_installs("erlang").glob("*") if path.is_dir()}
    folder = wanted.replace("ref:", "ref-")
    if folder not in known and (found := mise_where("erlang", wanted.removesuffix(".x"))):
        return found
    if folder not in known and (members := in_series(f"{folder}.x", known)):
        folder = members[0]
    return _pick("mise", folder, known, mise_installs("erlang"))


def _pick(manager: str, wanted: str, known: dict[str, Path], where: Path) -> Path:
    if wanted not in known and (members := in_series(wanted, known)):
        wanted = members[0]
    if wanted not in known:
        near = close_matches(wanted, known, however_far=True)
        hint = f"it has {', '.join(near)}" if near else f"it has none in {where}"
        raise UsageError(f"{manager} has no installation {wanted!r}", hint=hint)
    return known[wanted]


def _kerl_commit(build: str) -> str:
    builds = users_kerl().folder("KERL_BUILD_DIR")
    if not builds or not (checkout := builds / build / "otp_src_git/.git").exists():
        raise UsageError(
            f"kerl built {build} from git, and its checkout is gone, so its commit is unknown",
            hint="name the commit instead",
        )
    return Git(checkout).text("rev-parse", "HEAD")


def _vital_files(root: Path) -> list[Path]:
    return [path for pattern in _VITAL for path in root.glob(pattern) if path.is_file()]
