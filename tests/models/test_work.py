"""Work that is counted as it goes: its limit, and jobs that once grew faster than their size."""

import itertools
import math
from fractions import Fraction

import mpmath
import pytest

import refbayes as rb
from refbayes.exact import WORK, Budget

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


def test_two_change_points(monkeypatch):
    counts = [(t * t) % 3 + 4 * (12 <= t < 25) for t in range(40)]
    m = rb.Model()
    first, second = m.unknown(["first", "second"], rb.DiscreteUniform(1, 39), size=2)
    m.require(first < second)
    rates = m.unknown("rate", rb.Gamma(1, rate=1), size=3)
    for t, count in enumerate(counts):
        m.observe(rb.Poisson(rb.choose((first <= t) + (second <= t), list(rates))), count)

    def mass(part):
        return Fraction(math.factorial(sum(part)), (len(part) + 1) ** (sum(part) + 1))

    weights = {
        (j, k): mass(counts[:j]) * mass(counts[j:k]) * mass(counts[k:])
        for j, k in itertools.combinations(range(1, 40), 2)
    }
    right = sum(k * weight for (_, k), weight in weights.items()) / sum(weights.values())
    monkeypatch.setattr(WORK, "limit", 5e5)
    assert rb.digits(m.posterior()["second"].mean(), 30) == rb.digits(right, 30)


@pytest.mark.parametrize("most", [9, 60])
def test_a_draw_from_the_shares_of_a_written_sum(most):
    m = rb.Model()
    p = m.unknown("p", rb.Beta(1, 1))
    parts = {n: math.comb(n, 3) * p**3 * (1 - p) ** (n - 3) for n in range(3, most)}
    whole = sum(parts.values())
    m.add_log_density(rb.log(whole))
    m.unknown("n", rb.Finite({n: part / whole for n, part in parts.items()}))
    # Under a flat chance, each count of successes in n trials has the chance 1 / (n + 1).
    total = sum(Fraction(1, n + 1) for n in parts)
    assert m.posterior()["n"].pmf(5) == Fraction(1, 6) / total


def test_a_long_chain_with_unknown_chances_of_moving():
    """With the states all but seen, the posterior is that of the counted moves."""
    seen, m = [(t * t // 7) % 2 for t in range(110)], rb.Model()
    moves = m.unknown(["from 0", "from 1"], rb.Beta(1, 1), size=2)
    state = m.unknown("start", rb.Bernoulli(0.5))
    for t, y in enumerate(seen):
        if t:
            state = m.unknown(f"state[{t}]", rb.Bernoulli(rb.choose(state, list(moves))))
        m.observe(rb.Bernoulli(rb.choose(state, ["1/100000", "99999/100000"])), y)
    after_zero = [b for a, b in itertools.pairwise(seen) if not a]
    right = Fraction(sum(after_zero) + 1, len(after_zero) + 2)
    assert abs(m.posterior()["from 0"].mean() - right) < 1e-4


def test_the_variance_of_a_sum_of_many_new_throws():
    m, alphas = rb.Model(), [3, 1, 2, 2, 1, 4]
    chances = m.unknown("p", rb.Dirichlet(alphas))
    throws = m.unknown("y", rb.Finite(dict(enumerate(chances, 1))), size=12)
    m.define("total", sum(throws))
    one = rb.Finite(dict(enumerate(alphas, 1))).var()  # as for a Dirichlet-multinomial
    assert m.posterior()["total"].var() == 12 * one * Fraction(13 + 12, 13 + 1)


@pytest.mark.parametrize("most", [2_000, 2_100, 50_000])
def test_a_count_with_a_long_range(most):
    """Serial numbers 60, 30 and 90 give the fleet's size n the weight 1 / n³."""
    m = rb.Model()
    size = m.unknown("size", rb.DiscreteUniform(1, most))
    m.observe(rb.DiscreteUniform(1, size), [60, 30, 90])
    m.define("large", size > 150)
    post = m.posterior()

    def power_sum(order, start=90):
        return mpmath.zeta(order, start) - mpmath.zeta(order, most + 1)

    assert float(post["size"].mean()) == pytest.approx(power_sum(2) / power_sum(3), rel=1e-11)
    assert float(post.evidence()) == pytest.approx(power_sum(3) / most, rel=1e-11)
    if most < 10_000:
        right = power_sum(3, 151) / power_sum(3)
        assert float(post["large"].pmf(1)) == pytest.approx(right, rel=1e-11)


def test_the_mean_of_a_count_of_comparisons():
    m = rb.Model()
    rates = m.unknown("rate", [rb.Exponential(rate=k) for k in range(1, 9)])
    m.define("rank", sum(rates[0] > other for other in rates[1:]))
    right = sum(Fraction(k, k + 1) for k in range(2, 9))
    assert rb.digits(m.posterior()["rank"].mean(), 15) == rb.digits(right, 15)


def test_a_gaussian_process_with_a_known_kernel():
    xs, m = [Fraction(k * k, 50) for k in range(14)], rb.Model()
    kernel = [[rb.exp(-((a - b) ** 2)) + Fraction(a == b, 100) for b in xs] for a in xs]
    curve = m.unknown("f", rb.MultivariateNormal([0] * 14, cov=kernel))
    m.observe(rb.Normal(curve, sd=1), xs)
    with mpmath.workdps(40):
        prior, ys = mpmath.matrix(kernel), mpmath.matrix(list(map(rb.number, xs)))
        right = (prior * mpmath.lu_solve(prior + mpmath.eye(14), ys))[3]
        assert abs(mpmath.mpf(rb.digits(m.posterior()["f[4]"].mean(), 30)) - right) < 1e-28
