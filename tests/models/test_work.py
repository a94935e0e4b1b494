"""The limit on work that is counted as it goes."""

import itertools
from fractions import Fraction

import pytest

import refbayes as rb
from refbayes.exact import WORK, Budget
from refbayes.models.engine.splitting import Split

pytestmark = pytest.mark.spec("MODEL-LIMITS")


def selection(count):
    m = rb.Model()
    chosen = m.unknown("chosen", rb.Bernoulli(0.5), size=count)
    slopes = m.unknown("slope", rb.Normal(0, sd=1), size=count)
    m.observe(rb.Normal(sum(chosen * slopes), sd=1), 0)
    return m


def test_a_model_past_the_limit_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(WORK, "limit", 1e5)
    with pytest.raises(rb.TooLarge, match="removing 14 entries of chosen and 14 entries of slope"):
        selection(14).posterior()


def test_a_loop_is_refused_from_its_first_rounds():
    budget, done = Budget(1_000, lambda: rb.TooLarge("too long")), []
    with pytest.raises(rb.TooLarge), budget.opened():
        for k in budget.rounds(range(300)):
            budget.spend(10)
            done.append(k)
    assert done == [0, 1, 2, 3]


def test_a_costly_first_round_is_not_taken_for_the_rule():
    budget = Budget(1_000, lambda: rb.TooLarge("too long"))
    with budget.opened():
        assert [budget.spend(1 if k else 600) for k in budget.rounds(range(100))] == [None] * 100


def test_a_refusal_at_any_point_leaves_the_posterior_sound(monkeypatch):
    m = rb.Model()
    rate = m.unknown("rate", rb.Gamma(2, rate=1))
    m.observe(rb.Poisson(rate), 3)
    m.define("both", m.unknown("count", rb.Poisson(rate)) + rate**2)
    post, refusals = m.posterior(), 0
    for limit in (20 * 1.3**k for k in itertools.count()):
        monkeypatch.setattr(WORK, "limit", limit)
        try:
            mean = post["both"].mean()
            break
        except rb.TooLarge:
            refusals += 1
    assert refusals > 3
    assert mean == Fraction(5, 2) + Fraction(5 * 6, 4)


def test_an_integral_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(WORK, "limit", 100)
    with pytest.raises(rb.TooLarge, match="this integral"):
        rb.integral(lambda x: rb.exp(rb.sin(x)), 0, 30)


def test_a_named_model_keeps_to_its_own_limits(monkeypatch):
    monkeypatch.setattr(WORK, "limit", 100)
    assert rb.change_point([3, 0], rate=rb.Gamma(1, rate=1)).evidence() == Fraction(1, 32)


def test_a_table_that_would_be_too_large_is_refused_before_any_sum(monkeypatch):
    m, side = rb.Model(), 22
    spins = m.unknown("spin", rb.Bernoulli(0.5), size=side * side).reshape(side, side)
    for a, b in zip([*spins[1:].flat, *spins[:, 1:].flat], [*spins[:-1].flat, *spins[:, :-1].flat]):  # noqa: B905
        m.add_log_density(a * b)
    monkeypatch.setattr(WORK, "limit", 2e6)
    with pytest.raises(rb.TooLarge, match="a sum of"):
        m.posterior()


def test_linear_forms_beyond_the_unknowns_cost_no_algebra():
    """Three normal coefficients make up all twelve residuals."""
    m = rb.Model()
    a, b, c = m.unknown("b", rb.Normal(0, sd=5), size=3)
    noise = m.unknown("noise", rb.HalfNormal(sd=2))
    residuals = [(t * t) % 5 - a - b * t - c * (t % 3) for t in range(12)]
    m.observe([rb.Normal(x, sd=noise) for x in residuals], [0] * 12)
    chain = m.posterior()._solution.chain
    with WORK.opened(0.05):
        assert len(Split(chain, sum(x * x for x in residuals)).sources) == 3
