"""One account of work covers every stage of an integral in several dimensions."""

from math import inf

import mpmath as mp
import pytest

import refbayes as rb
from refbayes import digits, exp, integral
from refbayes.distributions.derived.joint_density import JointDensity
from refbayes.exact import ACCOUNT, cheap_digits
from refbayes.exact.calculus.lattice import sectors, spaces

pytestmark = pytest.mark.spec("NUM-MULTIPLE")

PLANE = [-inf, -inf], [inf, inf]


def gumbels(a, b):
    return a - exp(a) + b - exp(b)


def cost_of(job):
    start = ACCOUNT.spent
    job()
    return ACCOUNT.spent - start


def cost_of_refusal(job, words):
    start = ACCOUNT.spent
    with pytest.raises(rb.TooLarge, match=words):
        job()
    return ACCOUNT.spent - start


def mass():
    return JointDensity(gumbels, *PLANE, "ab").mass


def test_the_same_integral_always_costs_the_same():
    assert cost_of(mass) == cost_of(mass) > 0


@pytest.mark.parametrize("share", [0.02, 0.2, 0.5, 0.9])
def test_no_stage_passes_the_limit(share, monkeypatch):
    monkeypatch.setattr(ACCOUNT, "limit", limit := share * cost_of(mass))
    assert cost_of_refusal(mass, "too long") <= limit


def test_a_refusal_for_work_names_a_variable_and_spoils_nothing(monkeypatch):
    law = JointDensity(gumbels, *PLANE, "ab")
    with monkeypatch.context() as patch:
        patch.setattr(ACCOUNT, "limit", 0.9 * cost_of(mass))
        with pytest.raises(rb.TooLarge, match=r"most of all (along|towards the \w+ end of) [ab]"):
            _ = law.mass
    assert digits(law["a"].mean(), 6) == mp.nstr(-mp.euler, 6)


def test_more_digits_are_allowed_work_by_their_estimate(monkeypatch):
    monkeypatch.setattr(ACCOUNT, "limit", 1.01 * cost_of(mass))
    value = mass() / 3
    assert digits(value, 20) == "0." + "3" * 20


def test_digits_past_the_estimate_are_refused_before_any_work(monkeypatch):
    limit = 5 * cost_of(mass)
    monkeypatch.setattr(spaces, "_QUICK_WORK", limit / 3)
    monkeypatch.setattr(spaces, "_MOST_WORK", limit)
    value = mass()
    assert cheap_digits(value) < 10
    assert cost_of_refusal(lambda: digits(value, 30), "only about") < limit / 100


def test_a_far_field_in_haste_still_encloses_its_mass(monkeypatch):
    monkeypatch.setattr(sectors, "_HASTE", -1)
    value = integral(lambda a, b: (1 + a**2 + b**2) ** -3, *PLANE)
    assert digits(value, 6) == mp.nstr(mp.pi / 2, 6, strip_zeros=False)
