"""The cause that the probes found, or why they found none."""

import re

from ....bisect.store.result import Diagnosis, Finding, Result
from ..labels import pair
from ..strings import listed
from . import account

_CUT_SHORT = re.compile(r"(For .*: )?(The budget|Interrupted) ")  # In a suite, it may say whose.


def cut_short(result: Result) -> list[str]:
    """The notes on what the budget or an interrupt left undone."""
    return [note for note in result.notes if _CUT_SHORT.match(note)]


def unexplained(result: Result) -> str:
    """What stands in place of findings. Empty when there is no loss to explain."""
    if result.findings or any(diagnosis.findings for diagnosis in result.diagnoses):
        return ""
    if result.decision or result.find != "regression":
        return ""
    if not (result.regression or result.culprits):
        return ""
    if any("diagnosis" in note for note in cut_short(result)):
        return "No cause has been found yet: the budget ran out before the diagnosis ended."
    if any(note.startswith("Interrupted ") for note in result.notes):
        return "No cause has been found yet."
    if any(culprit.trouble for culprit in result.culprits[:1]):
        return "No cause was sought: the probes cannot explain what goes wrong in only some runs."
    if not any(diagnosis.counters or diagnosis.layer for diagnosis in result.diagnoses):
        return "No probes ran, so this report cannot say why it changed."
    text = "Nothing that the probes measured explains the change."
    if account.leading(result):
        text = "Nothing that the probes measured explains a fifth of the loss."
    if absent := [probe.name for probe in result.probes if probe.state != "ok"]:
        text += f" Readings are missing from {listed(absent)}."
    return text


def accounted(result: Result) -> str:
    """To follow the findings, or `unexplained`."""
    if not (diagnosis := account.leading(result)):
        return ""
    busy = account.load(diagnosis) if account.is_busy(diagnosis) else ""
    text = f"{account.in_brief(diagnosis, result.findings)} {busy}".strip()
    return f"{_pair(result, diagnosis)}: {text}" if text and _has_several(result) else text


def scope(result: Result, finding: Finding) -> str:
    """Which two runtimes it is about, where that could be mistaken."""
    found = [diagnosis for diagnosis in result.diagnoses if finding in diagnosis.findings]
    if not found or len(result.subjects) <= 2:
        return ""
    # A hunt diagnoses both its ends and its culprit, and their shares are of different losses.
    is_leading = any(first in one.findings for first in result.findings[:1] for one in found)
    if result.kind in ("run", "nightly") and is_leading and not _has_several(result):
        return ""
    return _pair(result, found[0])


def _has_several(result: Result) -> bool:
    """All of one culprit's loss is then only a part of the whole."""
    return sum(not culprit.mended for culprit in result.culprits) > 1


def _pair(result: Result, diagnosis: Diagnosis) -> str:
    return "{1} against {0}".format(*pair(result, diagnosis))
