"""Which probes work here, and which of them may watch a run that is judged."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from ...builds.settings import BuildSettings
from ...builds.toolchain.images import probe_image
from ...host import locks
from ...host.engine import Engine
from ...host.errors import EnvironmentFault, UsageError
from ...probes.probe import Probe
from ...probes.readings import ProbeStatus
from ...probes.registry import open_probes, probe_of
from ..progress import Progress
from .plan import Plan


class Instruments:
    def __init__(
        self,
        plan: Plan,
        settings: BuildSettings,
        engine: Engine,
        progress: Progress,
        *,
        all_disturb: bool,
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._engine = engine
        self._progress = progress
        self._all_disturb = all_disturb
        open_probes(plan.probes, "direct", engine, None)  # Refuses a wrong name at once.
        self.metric_probe = name = probe_of(plan.workload.metric)
        if name and plan.probes is not None and name not in plan.probes:
            raise UsageError(f"{plan.workload.metric} needs the {name} probe", "add it to --probes")

    @cached_property
    def statuses(self) -> list[ProbeStatus]:
        with (
            locks.machine(alone=False, deadline=self._settings.deadline),
            ThreadPoolExecutor() as pool,
        ):
            statuses = list(pool.map(lambda probe: probe.status(), self._probes))
        for status in statuses:
            if status.state != "ok":
                self._progress.warn(f"no {status.name} probe: {status.reason}", status.remedy)
        return statuses

    @cached_property
    def working(self) -> list[Probe]:
        probes = self._probes  # First, since building their image takes the machine's lock.
        return [p for p, status in zip(probes, self.statuses, strict=True) if status.state == "ok"]

    def for_judged_runs(self) -> list[Probe]:
        if (name := self.metric_probe) and name not in (probe.name for probe in self.working):
            status = next(status for status in self.statuses if status.name == name)
            raise EnvironmentFault(
                f"the metric needs the {name} probe: {status.reason}", hint=status.remedy
            )
        return [probe for probe in self.working if probe.name == name or self._is_quiet(probe)]

    def for_runs_of_their_own(self) -> list[list[Probe]]:
        """The probes of each such run. perf is last: it follows a syscall that the others name."""
        together = [p for p in self.working if not p.disturbs and not self._is_quiet(p)]
        alone = sorted((p for p in self.working if p.disturbs), key=lambda p: p.name == "perf")
        return [group for group in (together, *([probe] for probe in alone)) if group]

    @cached_property
    def _probes(self) -> list[Probe]:
        in_container = self._plan.probe_access == "container" and self._plan.probes != ()
        image = probe_image(self._engine, self._settings) if in_container else None
        return open_probes(self._plan.probes, self._plan.probe_access, self._engine, image)

    def _is_quiet(self, probe: Probe) -> bool:
        return not probe.disturbs and not self._all_disturb
