import random
from itertools import pairwise

import pytest

from otp_bisect.bisect.search.scout import Part, Scout, StandIn
from otp_bisect.bisect.search.terms import Options

COMMITS = [f"c{number}" for number in range(200)]
PARENTS = {later: [earlier] for earlier, later in pairwise(COMMITS)}


def scout(ways, deadline=1e4, seed=1, disturbed=0.0, runs_of_ends=5):
    """Every tenth commit changes the part. `ways(n)` lists its code, base and speed at commit n."""
    chance, clock, ran = random.Random(seed), [0.0], []

    def stand_ins(revision):
        for code, base, speed in ways(int(revision[1:]) // 10 * 10):

            def run(code=code, speed=speed):
                clock[0] += 1
                ran.append(code)
                slowdown = chance.uniform(1, 4) if disturbed and chance.random() < disturbed else 1
                return speed and speed * chance.gauss(1, 0.03) / slowdown

            clock[0] += 2
            yield StandIn(str(code), base, run)

    versions = {name: f"v{number // 10}" for number, name in enumerate(COMMITS)}
    part = Part(PARENTS, "c0", "c199", versions, stand_ins)
    scout = Scout(part, Options(), 0.5, runs_of_ends, {}, lambda: clock[0])
    while step := scout.next_step(deadline - clock[0]):
        step()
    return scout.outcome(), ran


def speed(number, culprit=70):
    return 0.5 if number >= culprit else 1.0


def favourites(scouted):
    return [name for name, weight in scouted.weights.items() if weight > 0.1]


@pytest.mark.parametrize("culprit", [10, 70, 190])
def test_it_points_at_the_commit_in_a_few_runs(culprit):
    scouted, _ = scout(lambda n: [(n, "BAD", speed(n, culprit))])
    assert (scouted.outcome, favourites(scouted)) == ("points", [f"c{culprit}"])
    assert scouted.stand_ins <= 8
    assert scouted.runs <= 35


def test_a_disturbed_run_of_an_end_does_not_stop_it_in_mid_search():
    def ways(n):
        return [(n, "BAD", 0.125 if n >= 70 else 1.0)]

    scouts = [scout(ways, seed=seed, disturbed=0.3, runs_of_ends=4)[0] for seed in range(60)]
    assert [favourites(one) for one in scouts] == [["c70"]] * 60


def test_mixtures_with_the_code_of_an_end_are_not_run():
    scouted, ran = scout(lambda n: [(n >= 70, "BAD", speed(n))])
    assert favourites(scouted) == ["c70"]
    assert scouted.stand_ins > 4
    assert len(ran) <= 10


def test_ends_with_the_same_code_need_no_run():
    scouted, _ = scout(lambda n: [("same", "BAD", 1.0)])
    assert (scouted.outcome, scouted.stand_ins, scouted.runs) == ("no-loss", 2, 0)


def test_a_part_without_the_loss_is_dropped_after_its_ends():
    scouted, _ = scout(lambda n: [(n, "BAD", 0.5)])
    assert (scouted.outcome, scouted.weights, scouted.stand_ins) == ("no-loss", {}, 2)
    assert scouted.runs <= 16


@pytest.mark.parametrize("ways", [[], [("crashes", "BAD", None)]])
def test_an_end_that_does_not_compile_or_run(ways):
    scouted, _ = scout(lambda n: [(n, "BAD", 0.5)] if n else ways)
    assert (scouted.outcome, scouted.dropped) == ("does-not-work", 1)


def test_mixtures_that_do_not_load_widen_the_answer():
    scouted, _ = scout(lambda n: [(n, "BAD", None if n in (60, 70) else speed(n))])
    assert (favourites(scouted), scouted.dropped) == (["c60", "c70", "c80"], 2)


def on_either_end(n, level):
    return [((n, "BAD"), "BAD", level if n >= 100 else None), ((n, "GOOD"), "GOOD", level)]


@pytest.mark.parametrize("culprit", [40, 150])
def test_what_does_not_load_on_one_end_is_put_on_the_other(culprit):
    scouted, _ = scout(lambda n: on_either_end(n, speed(n, culprit)))
    assert favourites(scouted) == [f"c{culprit}"]


def test_the_step_from_one_end_to_the_other_blames_nobody():
    scouted, _ = scout(lambda n: on_either_end(n, speed(n, 100)))
    assert (scouted.outcome, scouted.weights) == ("unsettled", {})


def test_it_stops_at_its_deadline():
    _, ran = scout(lambda n: [(n, "BAD", speed(n))], deadline=16)
    assert 6 <= len(ran) <= 12
