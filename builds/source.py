"""OTP's history: the user's repository, which is only read, or our clone of a URL."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..host import locks
from ..host.errors import EnvironmentFault, UsageError
from ..host.folders import cache_folder, own_scratch, scratch
from ..host.git import Git
from ..host.process import Process, last_lines, run
from . import cache, inputs
from .keys import cache_key
from .runtime import PatchDoesNotApply, Request

_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[^/\s]+@[^/\s]+:")
_GITHUB = re.compile(r"(?:\w+://|git@)github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
# With diff.noprefix, git leaves out a/ and b/, so both sides have the same name.
_WITHOUT_PREFIX = re.compile(rb"(?m)^diff --git (.+) \1$")


@dataclass(frozen=True)
class Source:
    git: Git
    location: str  # Without credentials.
    web_url: str | None = None

    def is_otp(self, commit: str) -> bool:
        names = self.git.text("ls-tree", "--name-only", commit).splitlines()
        return {"otp_build", "erts", "lib"} <= set(names)

    @property
    def drafts(self) -> Git:
        """The repository with room for the trees that we make, outside the user's files."""
        objects = own_scratch() / "objects"
        objects.mkdir(exist_ok=True)
        theirs = self.git.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
        quoted = '"' + theirs.replace("\\", "\\\\").replace('"', '\\"') + '"'
        env = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}
        return replace(self.git, env=env)

    def tree(self, request: Request, patches: Sequence[Path] = ()) -> str:
        """The id, in `drafts`, of the revision's tree after the revert and the patches."""
        changes = [(str(path), read_patch(path)) for path in (*patches, *request.patches)]
        if request.revert:
            changes.insert(0, (f"the revert of {request.revert[:10]}", self._undo(request.revert)))
        if not changes:
            return self.git.text("rev-parse", f"{request.revision}^{{tree}}")
        with scratch("index") as folder:
            git = self._with_index(folder, request.revision)
            for name, patch in changes:
                apply = ("apply", "--cached", "--3way", "--whitespace=nowarn", "--allow-empty")
                strip = "-p0" if _WITHOUT_PREFIX.search(patch) else "-p1"
                applied = git.run(*apply, strip, input=patch, check=False)
                if applied.status:
                    raise PatchDoesNotApply(
                        f"{name} does not apply to {request.revision[:10]}",
                        output=last_lines(applied.errors, 6),
                    )
            return git.text("write-tree")

    def export(self, tree: str, folder: Path, keep: Callable[[str], bool] = bool) -> None:
        """Write out the files for whose path `keep` is true. Only their blobs are read."""
        files = inputs.tree_files(self.drafts, tree)
        paths = b"".join(os.fsencode(path) + b"\0" for path in files if keep(path))
        folder.mkdir(parents=True, exist_ok=True)
        with scratch("index") as index:
            checkout = ("checkout-index", "--force", "-z", "--stdin")
            self._with_index(index, tree).run(f"--work-tree={folder}", *checkout, input=paths)

    def _with_index(self, folder: Path, tree: str) -> Git:
        drafts = self.drafts
        git = replace(drafts, env={**drafts.env, "GIT_INDEX_FILE": str(folder / "index")})
        git.run("read-tree", "--no-sparse-checkout", tree)
        return git

    def _undo(self, commit: str) -> bytes:
        """Docs and tests are left out: they conflict often, and change no runtime."""
        sides = (commit, f"{commit}^")
        listed = self.git.run("diff-tree", "-r", "-z", "--no-renames", "--name-only", *sides)
        paths = [os.fsdecode(path) for path in listed.output.split(b"\0") if path]
        if not (wanted := [path for path in paths if inputs.is_relevant(path, None)]):
            return b""
        diff = ("--literal-pathspecs", "diff-tree", "--patch", "--binary", "--full-index")
        return self.git.run(*diff, "--no-renames", *sides, "--", *wanted).output


def open_source(
    repo: str, *, fetch: bool = False, note: Callable[[str], None] = lambda text: None
) -> Source:
    if _URL.match(repo):
        location = without_credentials(repo)
        return Source(Git(_clone(repo, fetch, note)), location, _web_url(location))
    folder = Path(repo).expanduser().resolve()
    found = run(["git", "-C", folder, "rev-parse", "--absolute-git-dir"], check=False)
    if found.status:
        raise UsageError(
            f"{repo} is not a git repository",
            hint="--repo takes a clone of erlang/otp, or its URL",
            output=last_lines(found.errors, 4) if folder.exists() else "",
        )
    git = Git(Path(os.fsdecode(found.output.rstrip(b"\n"))))
    origin = git.run("config", "remote.origin.url", check=False).text.strip()
    return Source(git, str(folder), _web_url(without_credentials(origin)))


def without_credentials(text: str) -> str:
    return re.sub(r"(://)(?:[^/\s]*@)?([^\s?]*)(?:\?\S*)?", r"\1\2", text)


def _web_url(location: str) -> str | None:
    found = _GITHUB.match(location)
    return f"https://github.com/{found[1]}" if found else None


def read_patch(path: Path) -> bytes:
    try:
        patch = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the patch {path}: {error.strerror}") from error
    # git ends its own header lines with LF, so a CR there means that an editor converted the file.
    if re.search(rb"(?m)^\+\+\+ .*\r$", patch):
        patch = patch.replace(b"\r\n", b"\n")
    if not re.search(rb"(?m)^(@@ |diff --git )", patch := patch.removeprefix(b"\xef\xbb\xbf")):
        raise UsageError(f"{path} is not a patch", hint="make one with `git diff --output=FILE`")
    return patch if patch.endswith(b"\n") else patch + b"\n"


def _clone(url: str, fetch: bool, note: Callable[[str], None]) -> Path:
    location = without_credentials(url)
    clone = cache_folder("repositories") / cache_key(location)
    cache.keep_until_exit(clone)
    with locks.lock(cache_folder("locks") / f"cloning-{clone.name}"), scratch("clone") as folder:
        if not clone.exists():
            note(f"Cloning {location}, once.")
            draft = folder / "clone"
            _transfer(["clone", "--bare", "--quiet", "--", url, str(draft)], location, folder)
            Git(draft).run("config", "remote.origin.url", location)
            shutil.move(draft, clone)
        elif fetch:
            note(f"Fetching {location}.")
            for stale in clone.rglob("*.lock"):  # We hold the clone, so a killed fetch left these.
                stale.unlink()
            refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            options = ["--quiet", "--prune", "--no-write-fetch-head", "--no-auto-gc"]
            _transfer([f"--git-dir={clone}", "fetch", *options, "--", url, *refs], location, folder)
    os.utime(clone)
    return clone


def _transfer(arguments: list[str], location: str, folder: Path) -> None:
    with Process(["git", *arguments], folder / "log", env={"GIT_TERMINAL_PROMPT": "0"}) as git:
        if git.wait():
            raise EnvironmentFault(
                f"cannot fetch {location}",
                hint="check the network, or name a local clone with --repo",
                output=without_credentials(git.tail()),
            )
