import pytest
from hypothesis import given
from hypothesis import strategies as st

from otp_bisect.cli.options import values


@pytest.mark.parametrize(
    "text",
    ["90m", "90 min", "1.5h", "1,5 h", "1h30m", "1H 30M", "1 hour and 30 minutes", "1:30:00",
     " 5400s ", "90\N{NO-BREAK SPACE}min"],
)  # fmt: skip
def test_durations_as_typed(text):
    assert values.budget(text) == 5400


@pytest.mark.parametrize(
    "text", ["3%", "3 %", "3\N{NO-BREAK SPACE}%", "0.03", ".03", "0,03", "3,0%"]
)
def test_changes_as_typed(text):
    assert values.change(text) == pytest.approx(0.03)


@pytest.mark.parametrize("text", ["0.999", "99.9%", "99,9 %", "99.9", "0,999"])
def test_confidence_as_typed(text):
    assert values.confidence(text) == pytest.approx(0.999)


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (values.budget, "30", "30 has no unit"),
        (values.budget, "1:30", "could mean 1h30m or 1m30s"),
        (values.budget, "1,500s", "could mean 1500 or 1.500"),
        (values.budget, "0s", "not above zero"),
        (values.budget, "-1h", "not a duration"),
        (values.budget, "2 fortnights", "not a duration"),
        (values.change, "3", "could mean 3% or 300%"),
        (values.change, "0.5", "could mean 0.5% or 50%"),
        (values.change, "0%", "not between"),
        (values.change, "nan", "not a share"),
        (values.confidence, "1", "below 100%"),
        (values.confidence, "0.05", "not above 50%"),
        (values.assignment, "drains", "not NAME=VALUE"),
        (values.words, "+S '2", "no closing quotation"),
        (values.revision, "--upload-pack=x", "looks like an option"),
    ],
)
def test_a_refusal_names_the_cause(parse, text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


def test_a_bare_time_limit_is_in_seconds():
    assert values.duration("30") == 30


@given(st.text("0123456789.,:% hms-e", max_size=12))
def test_whatever_is_accepted_is_in_range(text):
    ranges = {values.budget: (0, 4e7), values.change: (0, 1), values.confidence: (0.5, 1)}
    for parse, (low, high) in ranges.items():
        try:
            value = parse(text)
        except ValueError:
            continue
        assert low < value < high
