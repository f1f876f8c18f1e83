"""How much of a loss a mixture wins back, on a machine that may be disturbed."""

import pytest

from otp_bisect.bisect.measure.causes.mixtures import _recovered
from support.losses import loss_of, timed

LOSS = loss_of(timed(100) * 7, timed(126) * 7)


@pytest.mark.parametrize(
    ("mixed", "plain", "is_most", "is_none"),
    [
        pytest.param([100, 101], [126, 127], True, False, id="it goes"),
        pytest.param([126, 127], [126, 127], False, True, id="it stays"),
        pytest.param([140, 134, 130], [291, 126, 289], False, False, id="some slow plain runs"),
        pytest.param([126, 127], [290, 292], False, False, id="only slow plain runs"),
        pytest.param([100, 160], [126, 127], False, False, id="a slow mixed run"),
        pytest.param(
            [150, 152, 149, 151], [189, 190, 188, 191], True, False, id="a slower machine"
        ),
    ],
)
def test_a_disturbed_run_neither_blames_nor_clears(mixed, plain, is_most, is_none):
    found = _recovered(LOSS, mixed, plain)
    assert (found.is_most, found.is_none) == (is_most, is_none)
