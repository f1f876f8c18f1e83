from hypothesis import given
from hypothesis import strategies as st

from otp_bisect.bisect.store.result import Diagnosis, SideReadings, Stacks
from otp_bisect.reports.charts.flames import MOST_DEPTH, ShareChange, flames
from otp_bisect.reports.charts.marks import MOST_MARKS, levels
from support import results


def drawn(good, bad, most_frames=100):
    good, bad = (
        SideReadings(subject="s", stacks={"cpu": Stacks(title="CPU", folded=folded)})
        for folded in (good, bad)
    )
    return flames(Diagnosis(good=good, bad=bad), "cpu", most_frames)


def test_the_difference_compares_shares_not_counts():
    found = drawn({"a;work": 10}, {"a;work": 600, "a;madvise": 400})
    frames = [(frame.title, frame.left, frame.shade) for frame in found.difference.frames]
    assert frames == [
        ("all: 100% → 100%", 0, "same"),
        ("a: 100% → 100%", 0, "same"),
        ("work: 100% → 60%", 0.4, "down3"),
        ("madvise: 0% → 40%", 0, "up3"),
    ]
    assert ShareChange("madvise", 0, 0.4) in found.shifts


def test_there_is_no_difference_from_a_side_without_samples():
    found = drawn({}, {"a": 1})
    assert (found.good, found.difference, found.shifts, found.bad.samples) == (None, None, [], 1)


def test_a_deep_stack_keeps_both_its_ends():
    graph = drawn({}, {";".join(map(str, range(5000))): 1}).bad
    assert graph.depth == MOST_DEPTH + 1
    assert (graph.frames[1].name, graph.frames[-1].name) == ("0", "4999")


STACKS = st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(";".join)


@given(st.dictionaries(STACKS, st.integers(1, 1000), min_size=1), st.integers(1, 30))
def test_each_frame_that_is_kept_stands_on_its_caller(folded, most_frames):
    frames = drawn({}, folded, most_frames).bad.frames
    assert len(frames) <= most_frames
    for frame in frames[1:]:
        middle = frame.left + frame.width / 2
        under = [other for other in frames if other.left < middle < other.left + other.width]
        (caller,) = [other for other in under if other.depth == frame.depth - 1]
        assert caller.left + caller.width >= frame.left + frame.width - 1e-9
        assert [other for other in under if other.depth == frame.depth] == [frame]


def test_too_many_samples_are_thinned_but_keep_their_extremes():
    result = results.measured(results.ends(0.5), each=MOST_MARKS)
    _, found = levels(result, result.subjects)
    values = [run.metrics["throughput"] for run in result.runs]
    shown = [value for level in found for value in level.samples.values]
    assert (len(shown), min(shown), max(shown)) == (MOST_MARKS, min(values), max(values))
    assert all(level.thinned for level in found)
