"""A workload, and a workload prepared for one runtime."""

import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from ..builds.cache.keys import cache_key
from ..builds.runtime import Runtime
from ..host.engine import Engine, Mount
from ..host.folders import scratch
from ..probes.probe import Probe, ProbeTarget
from ..probes.session import Session
from .define.overrides import check_parameters
from .define.spec import WorkloadSpec
from .metrics.sample import Metric, Sample, WrongRuntime
from .metrics.scoring import Scoring
from .prepare import compiled
from .prepare.snapshot import duplicate
from .run.call import OWN_FOLDER
from .run.command import CommandRunner
from .run.environment import RunEnvironment, shell
from .run.interleaving import Seat
from .run.ports import free_ports
from .run.runner import Runner
from .run.setup_teardown import SetupTeardown
from .run.waiting import wait_for_end

BUILD_TIME_LIMIT = 3600.0


class Workload:
    """Use it in a `with`, which runs its tear-down."""

    def __init__(
        self, spec: WorkloadSpec, runner: Runner, scoring: Scoring, cleanup: ExitStack
    ) -> None:
        self.definition = definition = spec.definition
        self.name = definition.name
        self.needs = spec.needs
        self.fingerprint = spec.fingerprint
        self.reads_unseen_files = spec.reads_unseen_files
        self.default_metric = scoring.default_metric
        self.work_unit = definition.work.unit
        self.time_limit = definition.time_limit
        self.has_own_time_limit = "time_limit" in definition.model_fields_set
        self.parameters = definition.parameters
        self.probes_disturb = runner.probes_disturb
        self.at_once = spec.at_once
        self._spec = spec
        self._runner = runner
        self._scoring = scoring
        self._cleanup = cleanup
        self._setup = SetupTeardown(definition, spec.source)
        self._first: Runtime | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._cleanup:
            self._setup.tear_down()

    def describe(self) -> dict[str, str]:
        return dict(self._spec.description)

    def metric(self, name: str, unit: str = "") -> Metric:
        return self._scoring.metric(name, unit)

    def check_versions(self, versions: Sequence[str]) -> None:
        """Raise UsageError if its rebar3 or Elixir cannot run on one of these versions of OTP."""
        for tool in self._spec.recipe.tools:
            # Compiled once, the beams no longer need rebar3. They always need Elixir.
            only_builds = self._spec.compile_once and tool.name == "rebar3"
            tool.check(versions[:1] if only_builds else versions)

    def check_parameters(self, parameters: Mapping[str, str]) -> None:
        check_parameters(parameters, self._spec.definition)

    def prepare(
        self, runtime: Runtime, engine: Engine, compile_with: Runtime | None = None
    ) -> "Prepared":
        """Compile it, unless the cache has it. Raises WorkloadFailed."""
        if self._spec.needs_erl and not (runtime.bin / "erl").exists():
            raise WrongRuntime(
                f"the workload needs bin/erl, and {runtime.prefix} has none",
                hint='a build command has to install OTP into "$OTP_PREFIX"',
            )
        with self._lock:
            self._first = self._first or runtime
        compiler = compile_with or (self._first if self._spec.compile_once else runtime)
        return Prepared(self, runtime, engine, self._compile(compiler, engine))

    def _compile(self, runtime: Runtime, engine: Engine) -> Path | None:
        source, command = self._spec.source, self._spec.recipe.build
        if source is None or command is None:
            return source

        def build(copy: Path) -> None:
            with scratch("compile") as folder:
                environment = replace(
                    self._environment(runtime, engine, folder, copy), network="none"
                )
                with environment.start_vm(shell(command)) as process:
                    wait_for_end(process, "the workload's build", BUILD_TIME_LIMIT)

        image = self._image(runtime) if engine.isolated else None
        key = cache_key(self._spec.source_key, runtime.key, runtime.prefix, image)
        private = compiled.may_hold_secrets(source, self.definition)
        return compiled.obtain(key, source, build, self._cleanup, private=private)

    def _image(self, runtime: Runtime) -> str | None:
        return self._spec.definition.container.image or runtime.image

    def _environment(
        self, runtime: Runtime, engine: Engine, folder: Path, copy: Path | None
    ) -> RunEnvironment:
        definition, recipe = self._spec.definition, self._spec.recipe
        cwd = copy / recipe.folder if copy else Path.cwd()
        vm_env = {**recipe.env, **{name: str(cwd / path) for name, path in recipe.paths.items()}}
        if recipe.libraries:
            vm_env["ERL_LIBS"] = ":".join(str(cwd / path) for path in recipe.libraries)
        tool_bins = (tool.bin or cwd / OWN_FOLDER / "bin" for tool in recipe.tools)
        return RunEnvironment(
            runtime,
            engine,
            self._image(runtime),
            folder,
            cwd,
            env={"OTP_PREFIX": str(runtime.prefix), **definition.container.env},
            time_limit=definition.time_limit,
            vm_env={"ERL_CRASH_DUMP_SECONDS": "0", **vm_env, **definition.container.env},
            path=tuple(tool_bins),
            mounts=(
                *self._spec.mounts,
                *(Mount(tool.path) for tool in recipe.tools if tool.bin),
                *([Mount(copy, writable=True)] if copy else []),  # Headers may lie above `cwd`.
            ),
            network=definition.container.network,
        )


class Prepared:
    """A workload as one runtime runs it."""

    def __init__(
        self, workload: Workload, runtime: Runtime, engine: Engine, built: Path | None
    ) -> None:
        self._workload = workload
        self._runtime = runtime
        self._engine = engine
        self._built = built

    def run(
        self,
        *,
        probes: Sequence[Probe] = (),
        vm_flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        parameters: Mapping[str, str] | None = None,
        syscall: str | None = None,
        seat: Seat | None = None,
        time_limit: float | None = None,
    ) -> Sample:
        """Raises WorkloadFailed, WorkloadTimedOut or WrongRuntime, and leaves nothing running."""
        workload = self._workload
        workload.check_parameters(parameters or {})
        if probes and not workload._runner.is_settled():
            self.run(vm_flags=vm_flags, env=env, parameters=parameters)
        with workload._lock:
            workload._setup.set_up()
        with scratch("run") as folder, ExitStack() as cleanup:
            environment = self._environment(folder, vm_flags, env or {}, parameters or {})
            environment = replace(
                environment, seat=seat or Seat(), time_limit=time_limit or environment.time_limit
            )
            if reset := workload._spec.definition.reset:
                with environment.start_auxiliary("reset", shell(reset)) as process:
                    wait_for_end(process, "the reset command", environment.time_limit)
            session = None
            if probes:
                environment = replace(
                    environment, probe_names=tuple(probe.name for probe in probes)
                )
                is_contained = self._engine.isolated and not workload._runner.on_host
                image = environment.image if is_contained else None
                watched = environment.subfolder("probes")
                halts = isinstance(workload._runner, CommandRunner)
                target = ProbeTarget(watched, self._runtime.prefix, image, syscall, halts=halts)
                session = cleanup.enter_context(Session(probes, target))
            return workload._scoring.sample(workload._runner.run(environment, session))

    def _environment(
        self,
        folder: Path,
        vm_flags: Sequence[str],
        env: Mapping[str, str],
        parameters: Mapping[str, str],
    ) -> RunEnvironment:
        spec = self._workload._spec
        copy = None
        if self._built:
            # What one run writes must reach neither the next run nor the cache.
            duplicate(self._built, copy := folder / "copy")
        environment = self._workload._environment(self._runtime, self._engine, folder, copy)
        port, epmd_port = free_ports(2)
        chosen = {**spec.definition.parameters, **parameters}
        offered = {
            "OTP_BISECT_PORT": str(port),
            "OTP_BISECT_PYTHON": sys.executable,
            "OTP_BISECT_RUN": str(environment.subfolder("shared")),
            **{f"PARAM_{name.upper()}": value for name, value in chosen.items()},
        }
        if spec.definition.service:
            # With an epmd of its own, `stop` cannot reach a node of the same name that the
            # user has running.
            offered["ERL_EPMD_PORT"] = str(epmd_port)
        return replace(
            environment,
            env={**offered, **environment.env},
            vm_env={**spec.erl_flags, **environment.vm_env, **env},
            vm_flags=(*spec.recipe.vm_flags, *spec.definition.vm_flags, *vm_flags),
            mounts=(*environment.mounts, *([Mount(self._built)] if self._built else [])),
            stdin=spec.stdin,
        )
