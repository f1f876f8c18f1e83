"""The parts that measure, without an experiment on top of them."""

from contextlib import contextmanager

from otp_bisect.bisect.measure.context import open_context
from otp_bisect.bisect.measure.measurement import open_measurement
from otp_bisect.bisect.measure.sides import side_at
from otp_bisect.bisect.progress import Progress
from otp_bisect.bisect.store.result import End


@contextmanager
def measuring(plan, *revisions, progress=None):
    """The measurement, and then a side for each commit. Those are built and tried."""
    sides = [side_of(revision) for revision in revisions]
    with (
        open_context(plan, progress or Progress()) as context,
        open_measurement(context, sides) as measurement,
    ):
        measurement.is_finished = False
        yield measurement, *sides


def side_of(revision):
    end = End(name=revision, revision=revision, label=revision[:10])
    return side_at(end, "candidate", None, prebuilt=False)
