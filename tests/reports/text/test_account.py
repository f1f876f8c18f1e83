import pytest

from otp_bisect.bisect.store.result import MachineLoad
from otp_bisect.probes.readings import Account, AccountLine, LayerFound
from otp_bisect.reports.text import labels
from otp_bisect.reports.text.causes import account, findings
from support import results

LOSS = Account(metric="time", of="time", unit="s", per="call", loss=2.3, explained=0.7)


def hunted(**fields):
    diagnosis = results.diagnosis("a", "b").model_copy(update={"account": LOSS, **fields})
    return results.hunt(each=0, findings=diagnosis.findings, diagnoses=[diagnosis])


def test_what_is_left_unexplained_is_stated_with_the_layer():
    layer = LayerFound(name="libraries", basis="experiment", summary="It goes with the old lists.")
    assert findings.accounted(hunted(layer=layer)) == (
        "The loss is 2.3 s per call. About 30% of it is unexplained. "
        "It lies in OTP's libraries. It goes with the old lists."
    )


@pytest.mark.parametrize("explained", [0.5, 1.0])
def test_nothing_is_called_unexplained_under_a_finding_that_explains_it_all(explained):
    """A hunt diagnoses its ends and its culprit, and shows findings of both."""
    half, whole = (
        results.STORM.model_copy(update={"id": name, "share": share})
        for name, share in (("half", explained), ("whole", 1.0))
    )
    account_of_half = LOSS.model_copy(update={"explained": explained})
    culprit = hunted(findings=[half], account=account_of_half).diagnoses[0]
    ends = results.diagnosis("OTP-21.0", "OTP-23.0").model_copy(update={"findings": [whole]})
    result = results.hunt(each=0, findings=[half, whole], diagnoses=[ends, culprit])
    assert findings.accounted(result) == "The loss is 2.3 s per call."
    scopes = [findings.scope(result, one) for one in result.findings]
    assert scopes == ["", "OTP-23.0 against OTP-21.0"]


@pytest.mark.parametrize("is_mended", [False, True])
def test_beside_a_second_culprit_a_finding_says_whose_loss_it_explains(is_mended):
    result = hunted(findings=[results.STORM])
    first, (diagnosis,) = result.culprits[0], result.diagnoses
    second = first.model_copy(update={"first_bad": "f" * 40, "mended": is_mended})
    result = result.model_copy(update={"culprits": [first, second], "findings": [results.STORM]})
    pair = "" if is_mended else "{1} against {0}".format(*labels.pair(result, diagnosis))
    assert findings.scope(result, results.STORM) == pair
    assert findings.accounted(result).startswith(f"{pair}: The" if pair else "The loss is")


def test_a_loss_without_a_finding_is_still_sized():
    result = hunted(findings=[])
    assert "explains a fifth of the loss" in findings.unexplained(result)
    assert findings.accounted(result) == "The loss is 2.3 s per call."


def test_the_answer_mentions_the_load_only_of_a_busy_machine():
    calm, busy = (hunted(load=MachineLoad(median=load, cores=2)) for load in (1.5, 9))
    assert "load" not in findings.accounted(calm)
    assert "load average was 9.0 on 2 cores" in findings.accounted(busy)


def test_lines_are_grouped():
    parts = [
        AccountLine(group="CPU", name=name, good=1, bad=bad) for name, bad in (("a", 3), ("b", 0))
    ]
    first, second = account.lines(LOSS.model_copy(update={"lines": parts}))
    assert (first.group, first.change, second.group, second.change) == ("CPU", "+2 s", "", "-1 s")
