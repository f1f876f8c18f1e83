"""Which number of a sample is judged, and which way is better."""

import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...host.errors import EnvironmentFault, UsageError
from ...probes.findings import Observed
from ...probes.readings import merged
from ...workloads.choice import WorkloadChoice
from ...workloads.sample import Metric, Sample, WorkloadFailed
from ...workloads.workload import Workload
from ..result import Run


class ProbeLost(EnvironmentFault):
    """The probe that counts the metric gave nothing, which is no fault of the runtime."""


def choose_metric(choice: WorkloadChoice, workload: Workload, trials: Sequence[Observed]) -> Metric:
    reported = list(dict.fromkeys(name for trial in trials for name in trial.metrics))
    counters = merged(trial.readings for trial in trials).counters
    name = choice.metric or workload.default_metric
    name = name or ("throughput" if "throughput" in reported else "time")
    if name in reported:
        metric = workload.metric(name)
    elif counter := counters.get(name):
        per_work = f"/{workload.work_unit}" if counter.grows_with_work else ""
        metric = Metric(name=name, unit=counter.unit + per_work, better="lower")
    else:
        for failure in (failure for trial in trials for failure in trial.readings.failures):
            if name.startswith(f"{failure.name}."):
                raise ProbeLost(
                    f"the {failure.name} probe failed: {failure.reason}", failure.remedy
                )
        nearest = difflib.get_close_matches(name, [*reported, *counters], n=1)
        raise UsageError(
            f"the trial runs gave no metric {name!r}"
            + (f"; did you mean {nearest[0]}?" if nearest else ""),
            hint=f"the workload reports {', '.join(reported) or 'nothing'}",
        )
    if not (better := choice.better or metric.better):
        raise UsageError(
            f"cannot tell from its name whether more of {name!r} is better",
            hint="say --higher-is-better or --lower-is-better",
        )
    return metric.model_copy(update={"better": better})


@dataclass(frozen=True)
class Judge:
    metric: Metric
    probe: str | None  # It counts the metric, if the workload does not.

    def metrics(self, sample: Sample) -> dict[str, float]:
        """Those to store. Raises unless the judged one is among them, and usable."""
        name = self.metric.name
        return {**sample.metrics, name: _judged_value(sample, name, self.probe)}

    def shown(self, run: Run) -> str:
        value = run.metrics[self.metric.name]
        return f"{value:{',.0f' if value >= 100 else '.3g'}} {self.metric.unit}".strip()


def _judged_value(sample: Sample, name: str, probe: str | None) -> float:
    if probe is None:
        value = sample.metrics.get(name)
    elif counter := sample.readings.counter(name):
        value = counter.value / (sample.work if counter.grows_with_work else 1.0)
    else:
        reasons = [failure.reason for failure in sample.readings.failures if failure.name == probe]
        raise ProbeLost(f"the {probe} probe did not count {name}", output="\n".join(reasons))
    if value is None:
        raise WorkloadFailed(f"the workload did not report {name}")
    if not math.isfinite(value) or value < 0:
        raise WorkloadFailed(
            f"the workload reported {value} as {name}",
            hint="the metric is compared by ratio, so it must be a number that is not negative",
        )
    return value
