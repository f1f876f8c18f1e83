"""Everything that the user has chosen about an experiment."""

from dataclasses import dataclass, field
from pathlib import Path

from ...builds.settings import DEFAULT_REPOSITORY, BuildSettings
from ...probes.probe import Access
from ...workloads.define.options import WorkloadOptions


@dataclass(frozen=True)
class Plan:
    out: Path
    repo: str = DEFAULT_REPOSITORY
    fetch: bool = False  # Bring a cached clone up to date first.
    prebuilt: bool = False
    build: BuildSettings = field(default_factory=BuildSettings)  # The workload fills in `needs`.
    engine: str = "auto"
    jobs: int | None = None

    workload: WorkloadOptions = field(default_factory=WorkloadOptions)
    probes: tuple[str, ...] | None = None  # None: all that work here.
    probe_access: Access = "direct"

    min_change: float = 0.03
    confidence: float = 0.99
    budget: float = 4 * 3600.0  # Seconds, for this start; a resumed experiment gets them anew.
    suspects: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    steer: bool = True  # Let the probes' evidence say which commits to try first.
    revert_test: bool = True
    remedies: bool = True

    series: str = ""  # Samples in the journal are reused only under the same name.
    seed: int | None = None
    command: str = ""  # The command line that reproduces the experiment.
    options: tuple[str, ...] = ()  # With these, `run` or `sweep` would measure the same thing.
