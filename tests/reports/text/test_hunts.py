import pytest

from otp_bisect.bisect.store.result import (
    Culprit,
    End,
    Ratio,
    Remedy,
    Run,
)
from otp_bisect.reports.text import headlines, verdicts
from otp_bisect.reports.text.located.found import heading, steps
from support import results
from support.results import about, bare, blamed, first_lines, revision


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


def test_a_culprit_has_a_short_headline_and_its_figures_below():
    assert first_lines(results.hunt(each=0)) == [
        "Throughput fell by 48% at commit 97b31c942d. The VM flag +Muacul 0 restores it.",
        "The 99% interval is 45% to 51%. "
        "The probability that the change lies at this commit is 99.8%.",
    ]


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        (
            RELEASES,
            "Culprit found",
            "between releases 21.3 and 22.3.4.\nThe probability that the change lies at this "
            "release is over 99.9%.",
        ),
        (LATENCY | blamed(**about(1.5)), "Culprit found", "latency_p99 rose by 50%"),
        (LATENCY | blamed(ratio=None, interval=None), "Culprit found", "rose from zero at commit"),
        (LATENCY | {"overall": Ratio(**about(0.5))}, "Improvement", "which is an improvement"),
        (
            LATENCY | {"largest_unexcluded_loss": 0.0291},
            "No regression found",
            "A rise of up to 3%",
        ),
        ({"overall": Ratio(**about(1.01, 0.001))}, "No regression found", "rose by 1%"),
        ({"overall": Ratio(), "runs": [ZERO]}, "No regression found", "is zero on both"),
        ({"overall": Ratio(), "verdict": "inconclusive"}, "Inconclusive", "not been measured yet"),
        (
            {"overall": Ratio(ratio=0.5), "verdict": "inconclusive"},
            "Inconclusive",
            "seems to have changed by -50%, on too few runs",
        ),
        (
            {"verdict": "inconclusive", "regression": True, "overall": Ratio(**about(0.5))},
            "Regression, not located",
            "from good to bad. The commit that caused it has not been found.",
        ),
        (
            blamed(candidates=[revision(1), revision(2)]) | {"verdict": "range"},
            "Regression in a range",
            "between commits a93c168323 and 97b31c942d. The cause is one of 2 commits.",
        ),
        (
            blamed(candidates=[revision(1), revision(2)], gradual=True) | {"verdict": "range"},
            "Regression in a range",
            "and 97b31c942d. The loss built up gradually over 2 commits.",
        ),
        (blamed() | {"culprits": [results.culprit()] * 2}, "Culprits found", "in 1 more place"),
        (tried("helped"), "Culprit found", "at commit 97b31c942d. The VM flag +X helps."),
        (tried("no-help"), "Culprit found", "+X was tested, and not shown to help"),
        (tried("failed"), "Culprit found", "at commit 97b31c942d.\nThe 99% interval"),
    ],
)
def test_each_outcome_of_a_hunt_is_worded_as_what_it_is(fields, status, words):
    result = bare(**fields)
    assert verdicts.status(result)[0] == status
    assert words in "\n".join(first_lines(result))


def test_a_range_names_no_one_commit():
    assert headlines.headline(results.stretch()) == (
        "Throughput fell by 48% between commits 9d323717c1 and 9a3d612737. "
        "The cause is one of 15 commits."
    )


def test_a_suspect_is_called_one_even_with_a_remedy():
    result = results.hunt(each=0, culprits=[results.culprit(confirmed=False)])
    assert headlines.headline(result) == (
        "Throughput fell by 48%, probably at commit 97b31c942d. Fresh runs have not confirmed this."
    )


def test_a_mended_loss_is_not_counted_as_standing():
    found = [results.culprit(), results.culprit(mended=True)]
    headline, figures = first_lines(results.hunt(each=0, culprits=found))
    assert "more place" not in headline
    assert figures.endswith("OTP-23.0 no longer has the loss found in 1 other place.")


def test_two_losses_do_not_have_one_heading():
    result = results.hunt(
        each=0, culprits=[results.culprit(), results.culprit(first_bad=revision(345))]
    )
    headings = [heading(result, step) for step in steps(result)]
    assert headings == ["First bad commit", "First bad commit of a further change"]


def test_trouble_has_its_counts_right_under_the_headline():
    headline, figures = first_lines(results.crashing())
    assert headline == "More runs crashed at commit 97b31c942d."
    assert figures.startswith("9 of 60 runs crashed, against 0 of 60 before.")


@pytest.mark.parametrize(("level", "is_said"), [(0.53, False), (0.3, True)])
def test_the_whole_loss_has_a_figure_only_if_it_is_not_the_culprits(level, is_said):
    figures = first_lines(results.hunt(each=0, overall=Ratio(**about(level))))[1]
    assert ("In all, throughput fell by" in figures) == is_said
