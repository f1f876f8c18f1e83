import random
from math import exp, log

import pytest
from scipy import stats

from otp_bisect.bisect.search.figures import Ratio
from otp_bisect.bisect.search.statistics.ratios import ratio, shuffled


def noisy(seed, blocks, true_ratio, each=2):
    chance = random.Random(seed)
    return [
        tuple(
            [level * chance.lognormvariate(0, 0.1) for _ in range(each)]
            for level in (1, true_ratio)
        )
        for _ in range(blocks)
    ]


def test_a_metric_without_noise_has_a_tight_interval():
    estimate = ratio([([4, 4, 4], [3, 3, 3])])
    assert estimate.ratio == pytest.approx(0.75)
    assert estimate.interval == pytest.approx((0.75, 0.75), abs=1e-4)


def test_drift_between_blocks_cancels():
    blocks = noisy(0, 8, 0.8)
    drifted = [
        ([a * 1.3**n for a in old], [b * 1.3**n for b in new])
        for n, (old, new) in enumerate(blocks)
    ]
    assert ratio(drifted).interval == pytest.approx(ratio(blocks).interval, rel=0.01)


def test_an_outlier_does_not_move_the_ratio():
    blocks = noisy(1, 8, 1.0)
    clean = ratio(blocks)
    blocks[3][1][0] /= 20
    assert ratio(blocks).interval == pytest.approx(clean.interval, abs=0.03)


def test_a_fixed_number_of_runs_gives_students_interval():
    old, new = [10.0, 11.0, 9.5, 10.4], [8.0, 8.9, 7.7, 8.1]
    test = stats.ttest_ind([log(v) for v in new], [log(v) for v in old])
    expected = [exp(end) for end in test.confidence_interval(0.95)]
    assert ratio([(old, new)], 0.95, sequential=False).interval == pytest.approx(expected)


def test_looking_after_every_block_keeps_the_error_rate():
    def ever_excludes_one(seed, **options):
        blocks = noisy(seed, 10, 1.0)
        looks = (ratio(blocks[:n], 0.8, **options) for n in range(1, 11))
        return any(
            look.interval and not look.interval[0] <= 1 <= look.interval[1] for look in looks
        )

    assert sum(ever_excludes_one(seed) for seed in range(40)) <= 8
    assert sum(ever_excludes_one(seed, sequential=False) for seed in range(40)) > 8


def test_zero():
    zeros, some = [0, 0, 0, 0], [90, 100, 110, 105]
    appeared, vanished = ratio([(zeros, some)]), ratio([(some, zeros)])
    assert (appeared.ratio, appeared.interval[1], appeared.interval[0] > 1) == (None, None, True)
    assert (vanished.ratio, vanished.interval[0], vanished.interval[1] < 1) == (0, 0, True)
    assert ratio([(zeros, zeros)]) == Ratio()


@pytest.mark.parametrize("blocks", [[], [([1], [])], [([-1, 2], [1, 2])], [([float("nan")], [1])]])
def test_nothing_to_compare(blocks):
    assert ratio(blocks) == Ratio()


def test_one_run_a_side_has_no_interval():
    assert ratio([([2], [1])]) == Ratio(ratio=0.5)


def test_blocks_hold_everyone_equally_in_varying_order():
    orders = {shuffled("ab", 2, seed) for seed in range(40)}
    assert len(orders) == 6
    assert all(sorted(order) == list("aabb") for order in orders)


def fixed_intervals(noises, trials=400):
    """Of B over A, whose true ratio is 1, alone and beside the further sides."""
    chance = random.Random(1)
    for _ in range(trials):
        blocks = [[[exp(chance.gauss(0, noise))] for noise in noises] for _ in range(5)]
        pairs = [block[:2] for block in blocks]
        yield [ratio(given, 0.95, sequential=False).interval for given in (pairs, blocks)]


def test_further_sides_narrow_an_interval_and_keep_its_error_rate():
    alone, beside = zip(*fixed_intervals([0.05] * 4), strict=True)
    widths = [sum(log(high / low) for low, high in intervals) for intervals in (alone, beside)]
    assert widths[1] < 0.92 * widths[0]
    assert sum(not low <= 1 <= high for low, high in beside) <= 0.06 * len(beside)


def test_quiet_further_sides_do_not_pass_for_the_noise_of_a_pair():
    intervals = [beside for _, beside in fixed_intervals([0.1, 0.1, 0.001, 0.001])]
    assert sum(not low <= 1 <= high for low, high in intervals) <= 0.12 * len(intervals)
