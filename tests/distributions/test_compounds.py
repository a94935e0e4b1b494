"""Laws that are averaged over a parameter, and functions of them, against sums in mpmath."""

from fractions import Fraction as F

import mpmath as mp
import pytest

import refbayes as rb
from refbayes.distributions.derived.compound import compound
from refbayes.errors import Undefined
from refbayes.exact import where


@pytest.fixture(autouse=True)
def _thirty_digits():
    with mp.workdps(30):
        yield


def agrees(ours, right):
    return mp.almosteq(mp.mpf(rb.digits(ours, 22)), right, 1e-20)


def over_poisson(rate, term):
    return mp.fsum(mp.exp(-rate) * mp.mpf(rate) ** k / mp.factorial(k) * term(k) for k in range(70))


def test_a_shifted_compound_keeps_its_mass_over_part_of_its_range():
    line = 2 * rb.predictive(rb.Gamma(3, rate=2), rb.NormalMean(sd=1)) + 1
    assert agrees(rb.Truncated(line).mean(), 4)
    count = rb.predictive(rb.Uniform(1, 5), rb.PoissonCounts())
    zero = (mp.exp(-1) - mp.exp(-5)) / 4
    assert agrees(rb.Truncated(count + 1, 2).mean(), 1 + 3 / (1 - zero))


@pytest.mark.parametrize("point", [F(1, 2), F(14, 5), 2])
def test_a_loss_between_two_values_of_a_count(point):
    right = sum(max(k - point, 0) for k in range(4)) / F(4)
    assert rb.expected_loss(point, rb.DiscreteUniform(0, 3)) == right


def test_a_density_with_an_endless_count_added_has_means_over_parts_of_its_range():
    right = over_poisson(3, lambda k: 2 * mp.npdf(k) + k * mp.erf(k / mp.sqrt(2)))
    assert agrees((rb.Poisson(3) + rb.Normal(0, sd=1)).expect(abs), right)


def test_the_rest_of_an_endless_mean_is_bounded_by_its_mean_square():
    """Nearly all of this mean comes from counts whose chance is far below the precision."""
    law = compound(rb.Poisson(1), lambda k: rb.Uniform(0, 100**k))
    right = mp.exp(99) / 2 - mp.exp(mp.mpf(1) / 100 - 1) / 2
    assert agrees(law.partial_moment(1, rb.number(1), law.support()[1]), right)


def test_it_can_be_compared_with_another_density():
    law, rival = rb.Poisson(2) + rb.Normal(0, sd=3), rb.Normal(1, sd=4)
    assert agrees(rb.prob_greater(law, rival), over_poisson(2, lambda k: mp.ncdf(k, 1, 5)))


def test_a_gamma_whose_shape_is_an_endless_count():
    law = compound(rb.Poisson(3), lambda k: rb.Gamma(k + 1, rate=2))
    assert agrees(law.pdf(2), 2 * mp.exp(-7) * mp.besseli(0, 2 * mp.sqrt(12)))


def test_an_endless_count_with_a_few_values_that_are_not_whole():
    assert rb.maximum(rb.Geometric("1/2"), rb.Finite([1, "9/4"])).median() == F(9, 4)


def test_a_kink_inside_another_has_a_mean_over_an_endless_sum():
    law = rb.Poisson(2) + rb.Bernoulli("1/2")
    right = 1 - over_poisson(2, lambda k: mp.mpf(k in (3, 4)) / 2)
    assert agrees(law.expect(lambda x: rb.minimum(abs(x - 4), 1)), right)


def test_the_smaller_of_two_ends_where_the_mass_does():
    ramp = rb.Density(lambda t: rb.maximum(F(1, 4) - t, 0), 0, 1)
    law = rb.minimum(rb.Uniform(0, 1), ramp)
    # Its sf is (1 - x) (1 - 4 x)**2.
    assert (law.ppf(1), law.mean(), law.sf(F(1, 8))) == (F(1, 4), F(5, 64), F(7, 32))


def test_the_larger_of_two_with_a_gap_is_a_prior():
    gap = rb.Density(lambda t: rb.maximum(abs(t - F(1, 2)) - F(1, 4), 0), 0, 1)
    half = mp.mpf(1) / 2

    def cdf(x):
        return min(2 * x, 1) * (
            half + mp.sign(x - half) * 8 * max(abs(x - half) - half / 2, 0) ** 2
        )

    right = 1 - mp.quad(cdf, [0, 0.25, 0.5, 0.75, 1])
    assert agrees(rb.evidence(rb.maximum(rb.Uniform(0, "1/2"), gap), rb.FixedTrials(1), 1), right)


def test_a_logarithm_that_cancels_must_still_have_a_value():
    noise = rb.Gamma(2, rate=1)
    with pytest.raises(Undefined, match="no value"):
        rb.Binomial(2, "1/2").map(lambda k, j: 0 * rb.log(k), noise)
    with pytest.raises(Undefined, match="no value"):
        rb.Multinomial(3, ["1/2", "1/2"]).map(lambda p: 0 * rb.log(p["count[1]"]))
    assert rb.Poisson(2).map(lambda k, j: rb.exp(rb.log(k) + rb.log(j)), noise).mean() == 4


@pytest.mark.parametrize(
    "function",
    [
        lambda n: n + 5 * (n == 0),
        lambda n: n * (n != 3),
        lambda n: rb.choose(n > 0, [7, n]),
        lambda n: n + 4 * (n * n == 9) - 2 * (n >= 5),
    ],
)
def test_a_function_of_an_endless_count_keeps_its_lone_values(function):
    model = rb.Model()
    model.define("w", function(model.unknown("n", rb.Poisson(2))))
    law, value = model.posterior()["w"], lambda k: int(function(rb.number(k)))
    assert agrees(law.mean(), over_poisson(2, value))
    assert agrees(law.cdf(3), over_poisson(2, lambda k: value(k) <= 3))


def test_two_jumps_whose_slopes_cancel():
    def gap(k, x):
        return where(k - x, x, 1) - where(k - x, 2, 2) + 1

    law = rb.Uniform(0, 1).map(gap, rb.Beta(2, 3))
    assert not isinstance(law, rb.Finite)
    assert law.rvs(4_000, rng=1).mean() == pytest.approx(-0.4, abs=0.03)


def test_a_label_can_be_compared():
    model = rb.Model()
    model.unknown("arm", rb.Finite({"a": 1, "b": 2}))
    assert model.posterior().map(lambda p: p["arm"] == "a").mean() == F(1, 3)


def test_a_branch_that_a_count_rules_out_needs_no_value():
    law = rb.Bernoulli("1/2").map(lambda k, x: where(k - 1, lambda: x / k), rb.Uniform(0, 2))
    assert law.cdf(1) == F(3, 4)


def test_a_comparison_is_zero_or_one_on_a_table_too():
    assert rb.Finite([1, 2, 3]).map(lambda x: x > 1).mean() == F(2, 3)


def test_a_quantile_midway_along_a_piece_of_a_sum():
    ramp = rb.Density(lambda t: F(1, 4) - t, 0, "1/4")
    law = rb.Mixture([rb.Truncated(rb.Uniform(0, 2), upper=1) + ramp, rb.Uniform(0, 2)])
    x = mp.mpf(rb.digits(law.ppf("0.78"), 25))
    assert mp.almosteq(1 - 16 * (mp.mpf(5) / 4 - x) ** 3 / 3 + x / 2, mp.mpf("1.56"), 1e-22)


def test_a_predictive_density_can_be_added_to_another():
    law = rb.predictive(rb.Uniform(1, 2), rb.ExponentialTimes()) - rb.Uniform(0, 1)
    assert agrees(law.sf(1), mp.quad(lambda t: (mp.exp(-t) - mp.exp(-2 * t)) / t, [1, 2]))


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (rb.Density(lambda t: t**3, 2, 20), lambda t: t**3),
        (rb.Density(lambda t: (t - 12) ** 4, 2, 20), lambda t: (t - 12) ** 4),
    ],
)
def test_a_predicted_count_has_the_region_of_its_masses(prior, density):
    """The second prior has a trough, and so has its prediction."""
    with mp.workdps(15):
        masses = [
            mp.quad(lambda t, k=k: density(t) * t**k / mp.exp(t), [2, 20]) / mp.fac(k)
            for k in range(45)
        ]
    order = sorted(range(45), key=masses.__getitem__, reverse=True)
    count = next(n for n in range(45) if sum(masses[k] for k in order[:n]) >= 0.7 * sum(masses))
    region = rb.predictive(prior, rb.PoissonCounts()).hpd("0.7")
    assert [k for a, b in region for k in range(int(a), int(b) + 1)] == sorted(order[:count])


def test_a_range_that_ends_at_the_parameter_has_a_mean_over_a_part():
    law = rb.predictive(rb.Uniform(1, 3), rb.UniformBound())
    assert agrees(rb.expected_loss(2, law), mp.quad(lambda t: (t - 2) ** 2 / (4 * t), [2, 3]))


def test_a_tail_has_no_mean_if_some_laws_have_none():
    law = compound(rb.Uniform("1/2", "3/4"), lambda shape: rb.Pareto(shape, scale=1))
    with pytest.raises(Undefined):
        rb.Truncated(law, 2).mean()


def test_a_heavy_tail_of_unknown_weight_has_a_mean_over_a_finite_range():
    law = compound(rb.Uniform("1/2", 3), lambda shape: rb.Lomax(shape, scale=1))
    right = mp.quad(lambda x: ((1 + x) ** -0.5 - (1 + x) ** -3) / mp.log1p(x) / 2.5, [0, 1])
    assert agrees(law.expect(lambda x: rb.minimum(x, 1)), right)


def test_parts_of_a_truncated_count_are_weighed_within_it():
    def given_some(term):
        return over_poisson(2, lambda k: term(k) * (k > 0)) / (1 - mp.exp(-2))

    def count():
        return rb.Truncated(rb.Poisson(2), lower=1)

    assert agrees(abs(count() - 2).mean(), given_some(lambda k: abs(k - 2)))
    assert agrees(rb.maximum(count(), rb.Uniform(1, 3)).cdf(3), given_some(lambda k: k <= 3))
    sum_of_two = count() + rb.Truncated(rb.Poisson(2), lower=1)
    assert agrees(sum_of_two.pmf(2), given_some(lambda k: k == 1) ** 2)


@pytest.mark.parametrize("way", [1, -1])
def test_densities_are_not_added_where_one_stops_inside_another(way):
    steps = rb.Geometric("1/2") + rb.Uniform(0, "1/2")
    law = rb.Mixture([way * steps, way * rb.Uniform("1/2", 1)])
    # Just below 1 the density is the uniform's, and just above it is that of the second step.
    assert agrees(law.pdf(way), 1)
