"""A few of the strikes that benchmarks/strikes.py deals by the hundred."""

import pytest

from support.strikes import CHILD_KILLED, Strike, Victim

pytestmark = pytest.mark.real


def survives(victim, strikes):
    landed = [victim.strike(strike) for strike in strikes]
    victim.finish()
    assert victim.faults == []
    assert all(landed)


def test_a_hunt_survives_each_signal(tmp_path):
    strikes = [
        Strike("SIGKILL", "clone"),
        Strike("Ctrl-C", "build"),
        Strike("SIGKILL", "build"),
        Strike("SIGTERM", "run", damages_cache=True),
        Strike(CHILD_KILLED, "build"),
    ]
    survives(Victim(tmp_path, seed=1, commits=32), strikes)


@pytest.mark.slow
def test_no_container_outlives_a_struck_hunt(tmp_path):
    strikes = [Strike("Ctrl-C", "run"), Strike(CHILD_KILLED, "run"), Strike("SIGKILL", "run")]
    survives(Victim(tmp_path, seed=2, engine="docker", commits=4), strikes)


@pytest.mark.slow
def test_an_interleaved_hunt_loses_only_the_runs_in_flight(tmp_path):
    strikes = [Strike("SIGKILL", "run"), Strike("Ctrl-C", "run"), Strike(CHILD_KILLED, "run")]
    survives(Victim(tmp_path, seed=3, commits=8, interleaved=True), strikes)
