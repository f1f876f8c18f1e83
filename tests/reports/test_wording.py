import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otp_bisect.bisect.store.result import Culprit, End, Ratio, Remedy, RevertTest, Run
from otp_bisect.reports.text import explanations, headlines
from support import results
from support.results import about, bare, revision


def test_the_terminal_can_import_it_without_anything_heavy():
    code = "import sys, otp_bisect.reports.text.headlines; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"pydantic", "numpy", "matplotlib", "jinja2"} & set(loaded.stdout.split())


@given(st.floats(0, 1))
def test_a_probability_is_never_rounded_up(chance):
    shown = float(headlines.probability(chance).removeprefix("over ").removesuffix("%"))
    assert chance - 0.0011 <= shown / 100 <= chance + 1e-9
    assert shown < 100


@given(st.floats(0, 1, exclude_min=True, exclude_max=True))
def test_some_is_never_shown_as_none_or_all(share):
    assert 0 < float(headlines.percent(share).removesuffix("%")) < 100


@given(st.floats(0, 5))
def test_a_loss_that_is_not_ruled_out_is_rounded_up(share):
    assert float(headlines.percent_up(share).removesuffix("%")) / 100 >= share - 1e-8


@pytest.mark.parametrize(
    ("ratio", "interval", "words"),
    [
        (0.52, (0.49, 0.55), "fell by 48% (45% to 51%)"),
        (1.25, (1.2, 1.3), "rose by 25% (20% to 30%)"),
        (1.25, (1.2, None), "rose by 25% (at least 20%)"),
        (0.979, (0.94, 1.019), "changed by an estimated -2.1% (-6% to +1.9%)"),
        (0.9, (0.0, None), "changed by an estimated -10% (unbounded)"),
        (0.5, (0.5, 0.5), "fell by 50%"),
        (0.5, None, "fell by 50%"),
        (1.0, (1.0, 1.0), "did not change"),
        (1.0, None, "did not change"),
        (12.0, (10.0, 14.0), "rose to 12 times what it was (10 to 14)"),
        (4.0, (0.5, 30.0), "changed by an estimated 4x (0.5x to 30x)"),
        (0.0, (0.0, 0.0), "fell to zero"),
        (None, None, "rose from zero"),
    ],
)
def test_a_change_in_words(ratio, interval, words):
    assert headlines.moved(Ratio(ratio=ratio, interval=interval)) == words


@pytest.mark.parametrize(
    ("seconds", "words"), [(1.24, "1.2 s"), (59.7, "1 min"), (840, "14 min"), (7190, "2 h 0 min")]
)
def test_durations(seconds, words):
    assert headlines.duration(seconds) == words


def test_a_culprit_headline_says_what_how_much_where_how_sure_and_the_remedy():
    assert headlines.headline(results.hunt(each=0)) == (
        "Throughput fell by 48% (45% to 51%) at commit 97b31c942d “erts: Rework part 313 of the "
        "allocator”, with a probability of 99.8%; tested with +Muacul 0, OTP-23.0 is back at 0.98 "
        "of OTP-21.0 (0.93 to 1.03)."
    )


def blamed(**fields):
    return {"verdict": "culprit", "regression": True, "culprits": [results.culprit(**fields)]}


def tried(outcome):
    level = Ratio(**about(0.7))
    remedy = Remedy(finding="f", vm_flags="+X", outcome=outcome, summary="", against_good=level)
    return blamed() | {"remedies": [remedy]}


LATENCY = {"metric": "latency_p99", "better": "lower"}
ZERO = Run(
    subject="a", purpose="search", block=0, started=results.STARTED, seconds=1,
    metrics={"throughput": 0},
)  # fmt: skip
RELEASES = {
    "verdict": "culprit",
    "good": End(name="21", revision="21.0", label="21.0"),
    "culprits": [
        Culprit(
            first_bad="22.3.4", last_good="21.3", candidates=["22.3.4"], probability=1, ratio=0.5
        )
    ],
}


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        (RELEASES, "Culprit found", "between releases 21.3 and 22.3.4, with a probability of over"),
        (LATENCY | blamed(**about(1.5)), "Culprit found", "latency_p99 rose by 50%"),
        (LATENCY | blamed(ratio=None, interval=None), "Culprit found", "rose from zero at commit"),
        (LATENCY | {"overall": Ratio(**about(0.5))}, "Improvement", "which is an improvement"),
        (
            LATENCY | {"largest_unexcluded_loss": 0.0291},
            "No regression found",
            "a rise of up to 3%",
        ),
        ({"overall": Ratio(**about(1.01, 0.001))}, "No regression found", "rose by 1%"),
        ({"overall": Ratio(), "runs": [ZERO]}, "No regression found", "is zero on both"),
        ({"overall": Ratio(), "verdict": "inconclusive"}, "Inconclusive", "not been measured yet"),
        (
            {"overall": Ratio(ratio=0.5), "verdict": "inconclusive"},
            "Inconclusive",
            "seems to have changed by -50% from good to bad, on too few runs",
        ),
        (
            {"verdict": "inconclusive", "regression": True, "overall": Ratio(**about(0.5))},
            "Regression, not located",
            "but the commit that caused it has not been found",
        ),
        (
            blamed(candidates=[revision(1), revision(2)]) | {"verdict": "range"},
            "Regression in a range",
            "at one of the 2 commits after",
        ),
        (
            blamed(candidates=[revision(1), revision(2)], gradual=True) | {"verdict": "range"},
            "Regression in a range",
            "gradually over the 2 commits after",
        ),
        (blamed() | {"culprits": [results.culprit()] * 2}, "Culprits found", "in 1 more place"),
        (tried("helped"), "Culprit found", "improves to 0.70 of good"),
        (tried("no-help"), "Culprit found", "+X was tested, and not shown to help"),
        (tried("failed"), "Culprit found", "with a probability of 99.8%."),
    ],
)
def test_each_outcome_of_a_hunt_is_worded_as_what_it_is(fields, status, words):
    result = bare(**fields)
    assert explanations.status(result)[0] == status
    assert words in headlines.headline(result)


def test_a_range_names_no_one_commit():
    assert "Rework part" not in headlines.headline(results.stretch())


@pytest.mark.parametrize(
    ("measured", "words"),
    [
        (Ratio(**about(0.5)), "fell by 50% (48% to 52%) with b, which is worse"),
        (Ratio(**about(1.5)), "with b, which is better"),
        (Ratio(**about(0.99, 0.001)), "with b, under the 3% that counts"),
        (Ratio(**about(0.9, 0.2)), "showed no clear change with b"),
        (None, "has not been measured yet with b"),
    ],
)
def test_a_side_is_judged_by_its_interval_and_its_size(measured, words):
    side = results.subject("b", 1, "side").model_copy(update={"against_good": measured})
    result = bare(kind="compare", subjects=[results.subject("a", 1, "side"), side])
    assert words in headlines.headline(result)


def test_a_sweep_names_a_dip_that_came_and_went():
    line = headlines.headline(results.sweep())
    assert "fell by 49% (46% to 52%) at 22.3.4 and rose by 90% (80% to 99%) at 23.3.4" in line
    assert explanations.choice(results.sweep()) == (
        "The newest that was not shown to be worse than 21.0 is 24.0, at +3% (-2.2% to +8.2%). "
        "Worse than 21.0: 22.3.4."
    )


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ("baseline", "is the first baseline"),
        ("unchanged", "Nothing to measure"),
        ("accepted", "is accepted as the new baseline"),
        ("recovered", "Recovered: throughput at"),
        (
            "known",
            "is still 0.80 of the baseline b6589fc6ab (0.76 to 0.84); it got worse at commit",
        ),
        ("unfinished", "the next night carries on"),
        ("regression", "Throughput fell by 48%"),
    ],
)
def test_each_night_has_its_own_headline(outcome, words):
    result = bare(kind="nightly", nights=[results.night(1, outcome, 0.8)], **blamed())
    assert words in headlines.headline(result)


def test_an_unexplained_loss_says_so_and_what_was_not_looked_at():
    quiet = results.diagnosis("a", "b").model_copy(update={"findings": []})
    result = results.hunt(each=0, findings=[], diagnoses=[quiet])
    assert explanations.unexplained(result) == (
        "Nothing that the probes measured explains the change. Readings are missing from strace."
    )
    assert "cannot say why" in explanations.unexplained(bare(**blamed()))
    assert explanations.unexplained(bare()) == explanations.unexplained(results.hunt(each=0)) == ""


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (RevertTest(outcome="measured", recovered=0.98), "98% of the loss came back"),
        (RevertTest(outcome="measured", recovered=-0.2), "none of the loss came back"),
        (RevertTest(outcome="measured", recovered=1.1), "all of the loss came back"),
        (RevertTest(outcome="does-not-apply", note="No\nU x.c"), "does not apply cleanly"),
        (RevertTest(outcome="unbuildable", note="make failed\nU x.c"), "run. Make failed."),
        (RevertTest(outcome="unbuildable"), "could not be built or run"),
        (RevertTest(outcome="unchanged"), "nothing to test"),
        (RevertTest(outcome="not-run", note="out of time"), "not tested on bad. Out of time."),
    ],
)
def test_the_revert_test(test, words):
    said = explanations.revert(bare(), results.culprit(revert=test))
    assert words in said
    assert "x.c" not in said


def test_a_head_that_has_not_moved_is_not_compared_with_itself():
    night = results.night(1, "unchanged")
    night = night.model_copy(update={"head": night.baseline})
    assert "has not moved" in headlines.headline(bare(kind="nightly", nights=[night]))


@pytest.mark.parametrize("kind", ["run", "compare", "sweep"])
def test_what_has_no_runs_is_not_measured_yet(kind):
    sides = [results.subject(name, 1, "side") for name in "ab"]
    result = bare(kind=kind, verdict="inconclusive", overall=Ratio(), subjects=sides)
    assert "has not been measured yet" in headlines.headline(result)
