from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb

pytestmark = pytest.mark.spec("TEACH-GRADE")

P = Fraction(299, 4096)  # 0.072998046875


@pytest.mark.parametrize(
    "answer",
    [
        *("0.073", ".073", "0.07", "0.07300", "7.3%", "7.3 %", "7,3%", "7%", "7.3e-2"),
        *("7.3 × 10^-2", "299/4096", "598 / 8192", 0.073, Decimal("0.0730"), P),
    ],
)
def test_right(answer):
    assert rb.grade(P, answer).status == "pass"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("0.0729", "0.0730"),
        ("0.073000", "0.072998"),
        ("7.2%", "7.3%"),
        ("7.3", "0.1"),
        ("-0.073", "0.073"),
        ("7.4e-2", "7.3e-2"),
        ("73/1000", "299/4096"),
        ("inf", "299/4096"),
    ],
)
def test_wrong(answer, expected):
    verdict = rb.grade(P, answer)
    assert (verdict.status, verdict.expected) == ("fail", expected)


@given(st.integers(-(10**6), 10**6), st.integers(0, 5), st.integers(-1, 1))
def test_against_decimal_rounding(millionths, places, slip):
    value, unit = Decimal(millionths * 5).scaleb(-6), Decimal(1).scaleb(-places)
    right = {value.quantize(unit, mode) for mode in (ROUND_HALF_UP, ROUND_HALF_DOWN)}
    answer = max(right) + slip * unit
    assert bool(rb.grade(value, f"{answer:f}")) == (answer in right)


def test_other_kinds_of_value():
    assert rb.grade(rb.sqrt(2), "1.41421")
    assert not rb.grade(rb.sqrt(2), "99/70")
    assert rb.grade(rb.exp(10**6), "1.0").expected == "3.0e+434294"
    assert rb.grade(rb.Beta(11, 5), rb.Beta(11, 5))
    assert not rb.grade(rb.Beta(11, 5), rb.Beta(5, 11))
    for answer in ("(0.33, 0.667)", "0.33,0.667", "0.33 to 0.667", "0,33; 0,667", [0.33, "2/3"]):
        assert rb.grade(("1/3", "2/3"), answer)
    assert rb.grade(("1/3", "2/3"), "0.33, 0.66").expected == "(0.33, 0.67)"


def test_a_tie_that_cannot_be_proved_is_inconclusive():
    third = rb.Gamma("1/3", rate=1).cdf(1) - rb.Gamma("4/3", rate=1).cdf(1)
    tie = third / (3 * rb.Gamma("1/3", rate=1).pdf(1))  # 1, by the recurrence for P(a, x)
    assert rb.grade(tie, "1/1").status == "inconclusive"
    assert rb.grade(tie, "1.000")


@pytest.mark.parametrize("answer", ["", "abc", "1,234", "1/0", "0.1 0.2", None, float("nan")])
def test_unreadable(answer):
    with pytest.raises(rb.InvalidInput, match="the answer"):
        rb.grade(P, answer)
