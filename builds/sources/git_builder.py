"""What all builders from git share: a revision becomes a key, and the store does the rest."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...host import machine
from ...host.engine import Engine
from ..cache import store
from ..cache.keys import cache_key
from ..repository import inputs
from ..repository.source import Source, read_patch
from ..runtime import Request, Runtime
from ..settings import BuildSettings
from ..toolchain import images


class GitBuilder:
    expected_seconds = 400.0
    # Only a build that we have sealed off from the machine fails for the same reason next time.
    remembers_failures = False

    def __init__(self, settings: BuildSettings, engine: Engine, source: Source) -> None:
        self.engine = engine
        self.settings = replace(settings, hunt_id=settings.hunt_id or uuid.uuid4().hex)
        self.source = source
        self._identities: dict[str, str] = {}
        self._applications: dict[str, inputs.Applications] = {}
        # By content: applying them to every candidate, just to learn its key, would be slow.
        self._patches = [cache_key(read_patch(path).hex()) for path in settings.patches]

    @cached_property
    def image(self) -> str | None:
        """Where its runtimes run under a container engine."""
        return images.toolchain_image(self.engine, self.settings)

    def identities(self, revisions: Sequence[str]) -> dict[str, str]:
        if unknown := [revision for revision in revisions if revision not in self._identities]:
            # Only what a workload needs beyond the core has dependencies to look up.
            beyond_core = (self.settings.needs.applications or inputs.CORE) - inputs.CORE
            self.source.fetch_outlines(unknown, dependencies=bool(beyond_core))
            applications = self.applications(unknown)
            self._applications.update(dict.fromkeys(unknown, applications))
            self._identities.update(inputs.identities(self.source.drafts, unknown, applications))
        return {revision: self._identities[revision] for revision in revisions}

    def is_cached(self, request: Request) -> bool:
        return store.is_stored(self.key(request))

    def build(self, request: Request) -> Runtime:
        key = self.key(request)

        def make(prefix: Path, log: Path) -> Runtime:
            tree = self.source.tree(request, self.settings.patches)
            return self.make(request, tree, Runtime(key, prefix, "command"), log)

        runtime = store.obtain(
            key, make, remember_failure=self.remembers_failures, deadline=self.settings.deadline
        )
        # A build command need leave no erl, and then nothing runs in a container.
        return replace(runtime, image=self.image) if (runtime.bin / "erl").exists() else runtime

    def key(self, request: Request) -> str:
        name = self._name(request)
        key = cache_key(self.identities([name])[name], self._patches, self.recipe(request))
        return cache_key(key, request.control) if request.control else key

    def default_jobs(self) -> int:
        return machine.default_jobs()

    def warnings(self) -> list[str]:
        return []

    def describe(self) -> dict[str, str]:
        named = zip(self.settings.patches, self._patches, strict=True)
        patches = ", ".join(f"{path.name} ({digest[:8]})" for path, digest in named)
        return {"patches": patches} if patches else {}

    def applications(self, revisions: Sequence[str]) -> inputs.Applications:
        """Those whose files can change a runtime."""
        return None

    def applications_of(self, request: Request) -> inputs.Applications:
        """Those that the request's key covers, and so the only ones that its build may read."""
        self.identities([name := self._name(request)])
        return self._applications[name]

    def recipe(self, request: Request) -> object:
        """All but the source that decides what comes out."""
        raise NotImplementedError

    def make(self, request: Request, tree: str, runtime: Runtime, log: Path) -> Runtime:
        """Fill `runtime.prefix`, and say how."""
        raise NotImplementedError

    def _name(self, request: Request) -> str:
        return self.source.tree(request) if request.patches or request.revert else request.revision
