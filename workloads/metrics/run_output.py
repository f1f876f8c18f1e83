"""What one run gave, before any metric is read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...probes.readings import Readings
from .sample import Errors


@dataclass(frozen=True)
class Calls:
    """What is known only where a function was called."""

    first_seconds: float
    loading_seconds: float  # The part of the first call that went into loading modules.
    leaves_work: bool = False  # Other processes were still busy when we stopped waiting.
    code: str = ""  # What was timed.
    is_repeated: bool = False  # Then the rest of RunOutput is about the later calls.
    repeat_failure: str = ""  # Why a second call failed, if it did.


@dataclass(frozen=True)
class RunOutput:
    output: str
    seconds: float
    peak_rss: float | None
    readings: Readings
    calls: int = 1
    returned: Mapping[str, float] = field(default_factory=dict)
    errors: Errors | None = None
    shape: str = "map"  # Of what was returned, as programs/otp_bisect_result.erl names it.
    timed_seconds: Sequence[float] = ()  # What pasted code spent inside timer:tc, then in each.
    of_calls: Calls | None = None
    answer: str = ""  # What the first call returned, as programs/otp_bisect_term.erl writes it.
    first_output: str = ""  # What was printed until the first call returned.
    watched: "RunOutput | None" = None  # The work that the readings are of, if it is other work.
    whole_runs: str = ""  # As in a Report, and so is the next.
    one_core: bool = False
