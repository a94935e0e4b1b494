"""Arithmetic on distributions, against quadrature and enumeration."""

import math
import operator
import pickle
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refbayes as rb
from refbayes.distributions.derived.compound import compound
from refbayes.exact import variable
from tests.reference import variables as reference

pytestmark = pytest.mark.spec("VAR-FUNCTIONS")

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
shapes = st.sampled_from([1, 1.5, 2, 3.5])
densities = st.one_of(
    st.tuples(st.just("beta"), shapes, shapes),
    st.tuples(st.just("gamma"), shapes, shapes),
    st.tuples(st.just("normal"), st.sampled_from([-1, 0, 0.5]), shapes),
)
tables = st.dictionaries(st.integers(1, 5), st.integers(1, 3), min_size=1, max_size=3)


def built(name, a, b):
    made = {"beta": rb.Beta, "gamma": lambda a, b: rb.Gamma(a, rate=b)}
    ours = made.get(name, lambda a, b: rb.Normal(a, sd=b))(a, b)
    return ours, getattr(reference, name)(mpmath.mpf(a), mpmath.mpf(b))


def close(ours, right, places=14):
    return abs(mpmath.mpf(rb.digits(ours + 10, 25)) - 10 - right) < 10**-places


@pytest.fixture(autouse=True)
def working_digits():
    with mpmath.workdps(20):
        yield


@settings(max_examples=10)
@given(densities, densities, st.sampled_from("+-*/"), st.sampled_from([0.125, 0.5, 0.875]))
def test_quantiles_of_pairs_match_quadrature(first, second, sign, level):
    (x, right_x), (y, right_y) = built(*first), built(*second)
    law = OPERATIONS[sign](x, y)
    z = F(round(float(law.ppf(level) + 10) * 2**40), 2**40) - 10
    right = reference.cdf_of_pair(sign, right_x, right_y, mpmath.mpf(float(z)))
    assert abs(right - level) < 1e-8
    assert close(law.cdf(z), right, 9)
    assert close(law.sf(z), 1 - right, 9)


@pytest.mark.spec("VAR-IDENTITY")
@given(tables, tables, st.lists(st.sampled_from("+-*"), min_size=3, max_size=3))
def test_tables_keep_their_dependence(first, second, signs):
    def formula(x, y, larger=max):
        f, g, h = (OPERATIONS[sign] for sign in signs)
        return h(f(x, y), g(larger(x, y), x / y))

    chances = [{F(x): F(w, sum(t.values())) for x, w in t.items()} for t in (first, second)]
    law = formula(rb.Finite(first), rb.Finite(second), rb.maximum)
    assert law == rb.Finite(reference.table_of(formula, *chances))


@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        (operator.sub, operator.sub),
        (operator.mul, operator.mul),
        (rb.minimum, min),
        (lambda x, y: abs(x - y), lambda x, y: abs(x - y)),
        (lambda x, y: 3 - (x - 2) ** 2, lambda x, y: 3 - (x - 2) ** 2),
    ],
)
def test_endless_counts_match_enumeration(ours, plain):
    law = ours(rb.Poisson(3), rb.Poisson("1.5"))
    right = reference.table_of(plain, reference.poisson(3), reference.poisson(1.5))
    for k in (-1, 0, 2):
        assert close(law.pmf(k), right.get(k, 0))
        assert close(law.sf(k), sum(p for x, p in right.items() if x > k))
    assert close(law.mean(), sum(x * p for x, p in right.items()))
    reached = (k for k in sorted(right) if sum(p for x, p in right.items() if x <= k) >= 0.3)
    assert law.ppf("0.3") == next(reached)


def test_a_level_that_a_falling_function_of_a_count_meets_exactly():
    law = -rb.Geometric("1/2")
    assert [law.ppf("1/4"), law.isf("1/2"), law.ppf("0.3")] == [-2, -1, -1]
    assert (rb.Poisson(4) / 2).modes() == [F(3, 2), 2]


def test_a_function_that_turns():
    law, cdf = rb.Beta("2.5", 4).map(lambda t: t * (1 - t)), reference.beta(mpmath.mpf(2.5), 4)[1]
    assert close(law.cdf("3/16"), 1 - cdf(0.75) + cdf(0.25))
    assert law.mean() == F(8, 39)


def test_functions_with_flats_poles_and_no_explicit_inverse():
    clipped = rb.maximum(rb.Uniform(-1, 3), 0)
    assert (clipped.pmf(0), clipped.mean(), clipped.ppf("1/2")) == (F(1, 4), F(9, 8), 1)
    assert (1 / rb.Uniform(-1, 3)).cdf([-2, 0, 1]) == [F(1, 8), F(1, 4), F(3, 4)]
    assert rb.Beta(2, 3).map(lambda t: t**3 + t).cdf("5/8") == F(11, 16)
    assert close(rb.cos(rb.Normal(0, sd=1)).mean(), mpmath.exp(-0.5))


@pytest.mark.spec("VAR-CLOSED")
def test_closed_forms_stay_closed():
    assert rb.Normal(1, sd=3) - 2 * rb.Normal(0, sd=2) == rb.Normal(1, sd=5)
    assert rb.Gamma(2, rate=3) + rb.Gamma(1, rate=6) * 2 == rb.Gamma(3, rate=3)
    assert rb.Poisson(2) + rb.Poisson("1.5") == rb.Poisson("3.5")
    assert 1 - rb.Beta(2, 5) == rb.Beta(5, 2)
    assert 1 / rb.Gamma(3, rate=2) == rb.InverseGamma(3, scale=2)
    assert rb.log(rb.exp(rb.Normal(1, sd=2)) ** 2) == rb.Normal(2, sd=4)
    assert rb.minimum(rb.Exponential(rate=1), rb.Exponential(rate=2)).mean() == F(1, 3)
    assert sum(rb.Uniform(0, 1) for _ in range(4)).cdf("3/2") == F(77, 384)
    assert (rb.Normal(1, sd=1) * rb.Normal(2, sd=3)).var() == 2 * 13 - 4
    x, y = rb.Gamma(3, rate=1), rb.Gamma(4, rate=1)
    assert (x / (x + y)).cdf("1/2") == rb.Beta(3, 4).cdf("1/2")


@pytest.mark.parametrize(
    "question",
    [
        lambda: (rb.Normal(0, sd=1) / rb.Normal(2, sd=1)).mean(),
        lambda: (rb.Normal(0, sd=1) * rb.Cauchy()).mean(),
        lambda: (rb.StudentT(2) - rb.StudentT(2)).var(),
        lambda: (rb.Beta(3, 3) / rb.Beta(2, 3)).var(),
        lambda: rb.log(rb.Normal(9, sd=1)),
        lambda: rb.Normal(9, sd=1).map(lambda x: rb.sqrt(x) ** 2),
        lambda: rb.Dirichlet([1, 2, 3]).map(lambda p: rb.sqrt(p["p[1]"] - p["p[2]"]) ** 2),
        lambda: rb.Beta(2, 2) / rb.Poisson(2),
        lambda: rb.Multinomial(3, [0.5, 0.5]).map(lambda c: c["count[1]"] / c["count[1]"]),
        lambda: rb.Flat() + 1,
    ],
)
def test_what_does_not_exist(question):
    with pytest.raises(rb.Undefined):
        question()


def test_a_density_over_a_count_that_is_not_whole():
    law = rb.Exponential(rate=1) / (rb.Poisson(2) + 1)
    assert close(law.cdf("1/2"), 1 - mpmath.exp(2 * mpmath.exp(-0.5) - 2.5))


def test_a_sum_of_even_counts_has_no_odd_values():
    law = 2 * rb.Geometric("1/2") + 2 * rb.Geometric("1/2")
    assert (law.pmf([1, 2]), rb.Truncated(law, 1, 5).support()) == ([0, F(1, 4)], (2, 4))


def test_what_is_not_proved_is_not_called_undefined():
    with pytest.raises((rb.Undecided, rb.TooLarge)):
        rb.Truncated(rb.Cauchy() + rb.Uniform(0, 1), 0, 2).mean()
    with pytest.raises(rb.InvalidInput, match="would round"):
        rb.Finite([1, 2]).map(math.sqrt)


def test_long_sums():
    closed = sum(rb.Normal(k, sd=1) for k in range(400))
    assert pickle.loads(pickle.dumps(closed)) == rb.Normal(79_800, sd=20)
    with pytest.raises(rb.TooLarge, match="limit of 100"):
        sum(rb.Gamma(2, rate=k) for k in range(1, 102))


def test_peaks_and_regions_of_sums():
    """These densities are a double exponential, a trapezium, and -log(z)."""
    assert (rb.Exponential(rate=1) - rb.Exponential(rate=2)).modes() == [0]
    [(start, stop)] = (rb.Uniform(0, 1) + rb.Uniform(0, 2)).hpd("7/8")
    assert close(start, 0.5)
    assert close(stop, 2.5)
    product = rb.Uniform(0, 1) * rb.Uniform(0, 1)
    assert (product.modes(), product.pdf(0)) == ([0], float("inf"))


@pytest.mark.spec("VAR-IDENTITY")
def test_one_object_is_one_variable():
    p, q = rb.Beta(3, 4), rb.Beta(3, 4)
    assert (p / (1 - p)).mean() == 1
    assert (p + q - p, ((p - q) / q).mean()) == (q, F(2, 7))
    assert (rb.prob_greater(p, p), rb.prob_greater(p, 1 - p)) == (F(1, 2), p.sf("1/2"))
    assert rb.prob_greater(1 * p, p) == 0
    for twice in (lambda: p + p, lambda: sum([p, p]), lambda: rb.maximum(p, p)):
        with pytest.raises(rb.InvalidInput, match="one variable or two"):
            twice()
    odds, same_p = pickle.loads(pickle.dumps((p / (1 - p), p)))
    assert (odds * (1 - same_p)).cdf("1/2") == p.cdf("1/2")
    die = rb.Finite(range(3))
    shifted = [die.map(lambda x: x + k) for k in range(2)]  # noqa: B023
    assert shifted[1] - shifted[0] == rb.PointMass(1)


@pytest.mark.spec("VAR-JOINT", "CMP-DEPENDENT")
def test_marginals_are_compared_with_their_dependence():
    """p[1] > p[2] just when a Beta(7, 4) is above a half."""
    poll = rb.Dirichlet([7, 4, 1])
    first, second, _ = poll.values()
    assert rb.prob_greater(first, second) == rb.prob_best([first, second])[0] == F(53, 64)
    assert rb.expected_loss(first, second) - rb.expected_loss(second, first) == -F(1, 4)
    flat = rb.Dirichlet([1, 1, 1]).values()  # the longest of three pieces of a stick is 11/18
    assert rb.expected_loss(flat[0], flat[1:]) == F(11, 18) - F(1, 3)
    both = rb.Mixture([poll, rb.Dirichlet([1, 1, 1])])
    assert rb.prob_greater(2 * both["p[1]"], 2 * both["p[2]"]) == (F(53, 64) + F(1, 2)) / 2
    pairs = rb.Finite({(0, 0): 1, (1, 1): 1, (1, 0): 2})
    arms = [pairs.map(operator.itemgetter(k)) for k in (0, 1)]
    assert rb.prob_best(arms) == [F(3, 4), F(1, 4)]
    for lost in (
        rb.Truncated(first, lower="0.1"),
        rb.Mixture([first, rb.Beta(1, 1)]),
        rb.predictive(first, rb.FixedTrials(3)),
        rb.posterior(first, rb.FixedTrials(3), 1),
    ):
        with pytest.raises(rb.Undecided, match="depends on the others"):
            rb.prob_greater(lost, second)


@pytest.mark.spec("VAR-JOINT")
@pytest.mark.parametrize(
    ("joint", "function"),
    [
        (rb.Dirichlet([7, 4, 2, 3]), lambda a, b, c, d: a + c - 2 * b),
        (rb.Dirichlet([7, 4, 2, 3]), lambda a, b, c, d: a * d / (b * c)),
        (rb.MultivariateNormal([1, 2], cov=[[2, 1], [1, 3]]), lambda a, b: -a / b),
        (rb.MultivariateNormal([1, 2], cov=[[2, 1], [1, 3]]), lambda a, b: a / (a + b)),
        (rb.MultivariateNormal([1, 2], cov=[[2, -2], [-2, 3]]), rb.maximum),
        (rb.NormalInverseGamma(1, count=5, shape=3, scale=4), lambda m, v, sd: m + 2 * sd),
        (rb.Multinomial(9, [0.2, 0.3, 0.5]), lambda a, b, c: a * b - c),
    ],
)
def test_functions_of_a_joint_law_match_its_draws(joint, function):
    """By Hoeffding's bound, 40,000 draws miss a chance by 0.015 less than once in 1e7 runs."""
    law = joint.map(lambda p: function(*p.values()))
    on_arrays = np.maximum if function is rb.maximum else function
    for draws in (on_arrays(*joint.rvs(40_000, rng=1).values()), law.rvs(40_000, rng=2)):
        for z in np.quantile(draws, [0.25, 0.75]).round(2) + 0.001:
            assert abs(float(law.cdf(z)) - np.mean(draws <= z)) < 0.015


@pytest.mark.spec("DIST-COMPOUND")
def test_the_height_that_crowded_laws_leave_at_an_end():
    """The scale is uniform, so Gamma(2) gives exp(-x), and Gamma(3) gives (1 + x) exp(-x) / 2."""

    def averaged(law):
        return rb.predictive(rb.Uniform(0, 1), rb.Likelihood(law))

    assert [averaged(lambda t, a=a: rb.Gamma(a, scale=t)).pdf(0) for a in (1, 2, 3)] == [
        float("inf"),
        1,
        F(1, 2),
    ]
    with pytest.raises(rb.Undecided):
        averaged(lambda t: rb.Uniform(t, 2 * t)).pdf(0)  # it is log 2, though each law has 0
    spiked = averaged(lambda t: rb.Mixture([rb.PointMass(0), rb.Normal(t, sd=1)], [t, 1 - t]))
    assert (spiked.pmf(0), spiked.mean()) == (F(1, 2), F(1, 6))


@pytest.mark.spec("DIST-COMPOUND")
def test_densities_averaged_over_counts():
    assert (rb.Uniform(0, 1) + rb.DiscreteUniform(0, 49)).pdf(3) == F(1, 50)
    assert close((rb.Uniform(0, 1) + rb.Poisson(1)).pdf(1), mpmath.exp(-1))
    waits = rb.predictive(rb.Poisson(1), rb.Likelihood(lambda k: rb.Gamma(k + 1, rate=1)))
    assert close(waits.pdf(0), mpmath.exp(-1))
    spread = rb.predictive(rb.Exponential(rate=1), rb.Likelihood(lambda s: rb.Normal(0, sd=s)))
    assert spread.pdf(0) == math.inf
    seen = rb.Likelihood(lambda k: rb.Truncated(rb.Poisson(k + 1), lower=1))
    right = sum(p * (k + 1) / (1 - mpmath.exp(-k - 1)) for k, p in reference.poisson(1).items())
    assert close(rb.predictive(rb.Poisson(1), seen).mean(), right)


@pytest.mark.spec("DIST-COMPOUND")
@settings(max_examples=8)
@given(st.integers(0, 39), st.sampled_from([1, F(3, 2)]), st.booleans())
def test_a_long_table_has_the_peak_of_its_mixture(top, first, is_beta):
    def law(k):
        return rb.Beta(first + k, 40 - k) if is_beta else rb.Gamma(first + k, rate=2)

    weights = {k: F(1, 1 + abs(k - top)) for k in range(40)}
    peaks = compound(rb.Finite(weights), law), rb.Mixture(map(law, weights), weights.values())
    ours, plain = ([rb.digits(x, 15) for x in dist.modes()] for dist in peaks)
    assert ours == plain


@pytest.mark.spec("DIST-MIXTURE")
@given(st.integers(-1, 4), st.integers(0, 2))
def test_a_traced_mixture_is_the_mixture_at_each_point(x, shift):
    def density(x, t):
        return rb.Mixture([rb.Uniform(t, t + 1), rb.Uniform(t + 1, 4), rb.Uniform(0, 1)]).pdf(x)

    free = variable(), variable()
    values = rb.number(x), rb.number(shift)
    assert rb.exact.replaced(density(*free), zip(free, values, strict=True)) == density(*values)


@pytest.mark.spec("VAR-CLOSED")
def test_a_long_sum_of_uniforms_has_the_irwin_hall_law():
    total = sum(rb.Uniform(0, 1) for _ in range(30))
    terms = ((-1) ** k * math.comb(30, k) * (14 - k) ** 30 for k in range(15))
    assert total.cdf(14) == (chance := F(sum(terms), math.factorial(30)))
    # The mirror image of a sum of 29, moved, and one more.
    other = (29 - sum(rb.Uniform(0, 1) for _ in range(29))) / 2 + rb.Uniform(0, "1/2")
    assert other.cdf(7) == chance


@pytest.mark.spec("VAR-CLOSED")
@pytest.mark.parametrize("p", [F(1, 10), 1 / rb.sqrt(2)])
def test_a_sum_of_three_long_counts_is_their_convolution(p):
    laws = [rb.Binomial(60, chance) for chance in (p, F(1, 5), F(3, 10))]
    masses = [1.0]
    for chance in (float(p), 0.2, 0.3):
        for _ in range(60):
            masses = [
                a * (1 - chance) + b * chance
                for a, b in zip([*masses, 0], [0, *masses], strict=True)
            ]
    total = laws[0] + laws[1] + laws[2]
    for k in (0, 40, 70, 175):
        assert math.isclose(total.cdf(k), sum(masses[: k + 1]), rel_tol=1e-11)
        assert math.isclose(total.sf(k), sum(masses[k + 1 :]), rel_tol=1e-11)
    assert math.isclose(eval(rb.formula(total.pmf(50)), {"mpmath": mpmath}), masses[50])


@pytest.mark.spec("VAR-FUNCTIONS")
def test_a_function_must_take_as_many_arguments_as_there_are_variables():
    for law in (rb.PointMass(1), rb.Normal(0, sd=1), rb.Dirichlet([1, 2])):
        with pytest.raises(rb.InvalidInput, match="one argument"):
            law.map(lambda: 1)


@pytest.mark.spec("DIST-MIXTURE")
def test_mixtures_may_be_nested_to_any_depth():
    law = rb.Uniform(0, 1)
    for k in range(1, 400):
        law = rb.Mixture([law, rb.Uniform(k, k + 1)], [k, 1])
    assert (law.mean(), law.cdf(100)) == (200, F(1, 4))


def test_the_median_of_a_minimum_may_be_at_a_kink():
    assert rb.minimum(rb.Uniform(-1, 0), rb.Normal(-1, sd=2)).median() == -1


def test_a_part_of_a_function_of_a_count():
    """The roots of 0, 1 and 2 have the weights 4, 2 and 1. The last sum has E X**2 = 7."""
    assert rb.Truncated(rb.sqrt(rb.Geometric("1/2")), upper=1.5).ppf("0.8") == 1
    assert close(rb.Truncated(rb.Geometric("1/2") + rb.Uniform(0, 1), 0, 2).mean(), 5 / 6)
    seen = rb.Truncated(rb.Poisson(1) + rb.Geometric("1/2"), lower=1)
    assert close(seen.moment(2), 7 / (1 - mpmath.exp(-1) / 2))


def test_a_cap_on_a_function_has_its_mass_exactly_there():
    for law in (
        rb.minimum(rb.Beta(2, 1) ** 2, 0.5),
        rb.Beta(2, 1).map(lambda t: rb.minimum(t * t, 0.5)),
    ):
        assert (law.cdf(0.5), law.ppf(0.75)) == (1, F(1, 2))
        assert close(law.pmf(0.5), 0.5)
        assert close(law.mean(), 0.375)


def test_a_turn_in_a_function_of_a_function():
    """The square of a Beta(2, 1) is uniform, and so is the size of 1 less twice that."""
    law = (1 - 2 * rb.Beta(2, 1) ** 2) ** 2
    assert (law.support(), law.sf(1), law.mean()) == ((0, 1), 0, F(1, 3))
    assert close(law.cdf("1/4"), 0.5)


def test_the_entropy_of_a_mixture_of_moved_counts():
    """The two never meet, and each has an entropy of two bits."""
    law = rb.Mixture([rb.Geometric("1/2") + 1, -rb.Geometric("1/2")])
    assert close(law.entropy(), 3 * mpmath.log(2))


def test_the_smaller_of_a_count_and_a_waiting_time():
    """With q = exp(-1/2), the mean given k is 2 (1 - q**k), and E q**k is exp(3 (q - 1))."""
    law, q = rb.minimum(rb.Poisson(3), rb.Exponential(rate="1/2")), mpmath.exp(-0.5)
    assert close(law.mean(), 2 - 2 * mpmath.exp(3 * (q - 1)))
    assert close(law.pmf([0, 1])[1], 3 * mpmath.exp(-3) * q)
    assert close(law.sf("3/2"), (above_one := 1 - 4 * mpmath.exp(-3)) * q**1.5)
    assert close(law.isf("0.4"), 2 * mpmath.log(above_one / mpmath.mpf("0.4")))


def test_a_function_need_have_no_value_where_there_is_no_mass():
    def root(x):
        return rb.sqrt((x - 1) * (x - 2))

    assert rb.digits(rb.Poisson(3).map(root).cdf(2), 15) == mpmath.nstr(13 * mpmath.exp(-3), 15)
    pairs = rb.Poisson(3).map(lambda k: rb.sqrt(k * (k - 1)))
    assert rb.digits(pairs.pmf(0), 15) == mpmath.nstr(4 * mpmath.exp(-3), 15)
    apart = rb.Mixture([rb.Uniform(0, 1), rb.Uniform(2, 3)])
    mean = mpmath.quad(lambda x: mpmath.sqrt(x * (1 + x)), [0, 1])
    assert rb.digits(apart.map(lambda x, y: root(x) + y, rb.Laplace()).mean(), 12) == mpmath.nstr(
        mean, 12
    )
    with pytest.raises(rb.Undefined):
        rb.Uniform(0, 3).map(lambda x, y: root(x) + y, rb.Laplace())


def test_a_divisor_that_cancels_may_not_be_flat_at_zero():
    with pytest.raises(rb.Undefined):
        rb.Laplace().map(lambda x, y: rb.maximum(x, 0) / rb.maximum(x, 0) + y, rb.Logistic())
