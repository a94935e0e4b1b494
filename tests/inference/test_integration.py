"""Posteriors and predictions that have no name, against problems that secretly do."""

import math
import pickle
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate

import refbayes as rb
from tests.inference.problems import agree, chances, conjugate, counts, is_exactly, wholes
from tests.reference import inference as reference

few = settings(max_examples=max(10, settings().max_examples // 3))
TRIANGLE = rb.Density(lambda t: rb.minimum(t, 1 - t), 0, 1)
SAMPLE = [1, 2, 4, 5]


def close(x, y):
    return agree(x, y, 25)


def disguised(prior):
    """The same distribution, in a form that the conjugate table does not know."""
    return rb.LocationScale(prior, 0, 1)


@pytest.mark.spec("POSTERIOR-INTEGRAL", "OWN-LIKELIHOOD")
@given(conjugate(), chances, st.booleans())
def test_integration_agrees_with_the_table(problem, p, own_likelihood):
    prior, experiment, outcome = problem
    if own_likelihood and not isinstance(experiment, rb.UniformBound):
        hidden = prior, rb.Likelihood(experiment.sampling), outcome
    else:
        hidden = disguised(prior), experiment, outcome
    post, expected = rb.posterior(*hidden), rb.posterior(*problem)
    assert type(post) is not type(expected)
    assert close(rb.evidence(*hidden), rb.evidence(*problem))
    assert close(post.sf(x := max(expected.support()[0], 0) + p), expected.sf(x))
    assert close(post.ppf(p) + 100, expected.ppf(p) + 100)


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_far_tails_narrow_peaks_and_ends():
    prior, data = rb.Beta("1/2", "1/2"), (rb.FixedTrials(10**9), 6 * 10**8)
    post, expected = rb.posterior(disguised(prior), *data), rb.posterior(prior, *data)
    assert close(post.isf("1e-100"), expected.isf("1e-100"))
    assert close(post.cdf("1/2"), expected.cdf("1/2"))
    assert close(post.var(), expected.var())
    assert rb.posterior(disguised(prior), rb.FixedTrials(3), 0).pdf([0, 1]) == [math.inf, 0]


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_a_posterior_serves_as_a_prior_and_pickles():
    def model(t):
        return rb.StudentT(3, loc=t)

    first = pickle.loads(pickle.dumps(rb.posterior(rb.Normal(0, sd=2), model, [1, 2])))
    whole = rb.posterior(rb.Normal(0, sd=2), model, [1, 2, 7])
    assert close(rb.posterior(first, model, 7).mean(), whole.mean())
    assert first == rb.posterior(rb.Normal(0, sd=2), model, [1, 2]) != whole


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_a_symmetric_posterior_has_an_exact_centre():
    post = rb.posterior(rb.Flat(), lambda t: rb.StudentT(1, loc=t), [-2, 0, 2])
    assert all(is_exactly(x, 0) for x in (post.mean(), post.median(), post.moment(3)))
    assert is_exactly(post.cdf(0), "1/2")
    tilted = rb.posterior(rb.Flat(), lambda t: rb.StudentT(1, loc=t), [-2, Fraction(1, 10**40), 2])
    assert tilted.mean() > 0
    with pytest.raises(rb.Undefined):
        rb.posterior(rb.Flat(), lambda t: rb.StudentT(1, loc=t), 0).mean()


@pytest.mark.spec("POSTERIOR-INTEGRAL")
def test_modes_regions_and_draws():
    prior, data = rb.Gamma(2, rate=1), (rb.PoissonCounts(), [1, 3])
    post, expected = rb.posterior(disguised(prior), *data), rb.posterior(prior, *data)
    assert close(*post.modes(), Fraction(5, 3))
    assert all(map(close, *post.hpd("0.9"), *expected.hpd("0.9")))
    # Hoeffding: a share of n draws errs by sqrt(log(2e9) / 2n) with chance under 1e-9.
    draws = post.rvs(20_000, rng=1)
    for x in (1, 2, 4):
        assert abs((draws <= x).mean() - float(expected.cdf(x))) < math.sqrt(math.log(2e9) / 40_000)


@pytest.mark.spec("OWN-DENSITY")
@given(counts, counts)
def test_a_piecewise_polynomial_prior_gives_fractions(s, f):
    def mass(k):
        half = Fraction(1, 2)
        return reference.area(s + k + 1, f, 0, half) + reference.area(s + k, f + 1, half, 1)

    data = rb.FixedTrials(s + f), s
    assert is_exactly(rb.evidence(TRIANGLE, *data), 4 * math.comb(s + f, s) * mass(0))
    assert is_exactly(rb.posterior(TRIANGLE, *data).mean(), mass(1) / mass(0))


@pytest.mark.spec("OWN-DENSITY")
def test_a_density_of_ones_own():
    assert is_exactly(TRIANGLE.ppf("1/8"), "1/4")
    assert is_exactly(TRIANGLE.isf("1/8"), "3/4")
    assert rb.Density(lambda t: rb.maximum(1 - abs(t), 0), -5, 5).interval(1) == (-1, 1)
    assert pickle.loads(pickle.dumps(TRIANGLE)) == TRIANGLE
    assert close(rb.Density(lambda t: 1 / rb.sqrt(t), 0, 4).mean(), Fraction(4, 3))


@pytest.mark.spec("OWN-DENSITY")
@pytest.mark.parametrize(
    ("error", "function", "lower", "upper"),
    [
        (rb.InvalidInput, lambda t: t - 1, 0, 3),
        (rb.InvalidInput, lambda t: 0, 0, 1),
        (rb.InvalidInput, lambda t: t, 1, 1),
        (rb.InvalidInput, lambda t: (1000 - t) * rb.exp(-t), 0, math.inf),
        (rb.InvalidInput, lambda t: 1, math.inf, math.inf),
        (rb.Undefined, lambda t: 1 / t, 1, math.inf),
        (rb.InvalidInput, math.exp, 0, 1),
        (rb.Undefined, lambda t: 1 / t, 0, 1),
    ],
)
def test_what_is_no_density(error, function, lower, upper):
    with pytest.raises(error):
        rb.Density(function, lower, upper)


@pytest.mark.spec("OWN-DENSITY")
def test_a_density_may_have_infinite_ends():
    log_normal = rb.Density(lambda t: rb.exp(-(rb.log(t) ** 2) / 2) / t, 0, math.inf)
    assert rb.digits(log_normal.mean()) == rb.digits(rb.exp("1/2"))
    gumbel = rb.Density(lambda t: rb.exp(-t - rb.exp(-t)), -math.inf, math.inf)
    assert rb.digits(gumbel.ppf("0.9")) == rb.digits(-rb.log(-rb.log("0.9")))
    gamma = rb.Density(lambda t: t * rb.exp(-t), 0, math.inf)
    assert rb.digits(rb.posterior(gamma, rb.PoissonCounts(), [3, 5]).std()) == rb.digits(
        rb.sqrt(10) / 3
    )
    with pytest.raises(rb.Undefined):
        rb.Density(lambda t: 1 / (1 + t**2), -math.inf, math.inf).mean()


@pytest.mark.spec("OWN-LIKELIHOOD")
def test_a_law_for_each_observation_is_pointed_to_rows():
    prior, rows = rb.Gamma(2, rate=1), [(1, 3), (2, 4)]
    with pytest.raises(rb.InvalidInput, match="take each as a row"):
        rb.posterior(prior, lambda t: [rb.Poisson(t), rb.Poisson(2 * t)], [3, 4])
    with pytest.raises(rb.InvalidInput, match=r"add \.pmf"):
        rb.posterior(prior, lambda t, row: rb.Poisson(t * row[0]), rows)
    post = rb.posterior(prior, lambda t, row: rb.Poisson(t * row[0]).pmf(row[1]), rows)
    assert rb.digits(post.mean()) == rb.digits("9/4")


@pytest.mark.spec("NORMAL-PAIR")
def test_either_parameter_may_be_integrated_out():
    for_mean, for_variance = rb.Normal(1, sd=3), rb.InverseGamma(3, scale=2)
    priors = [
        (for_mean, for_variance),
        (disguised(for_mean), for_variance),
        (for_mean, disguised(for_variance)),
    ]
    data = rb.NormalSample(), SAMPLE

    def answers(prior):
        post = rb.posterior(prior, *data)
        return [
            *(rb.evidence(prior, *data), post["mean"].cdf(2), post["variance"].cdf(2)),
            *(post["mean"].var(), post["sd"].mean(), post.cov("mean", "sd")),
            rb.predictive(post, rb.NormalSample()).pdf(3),
            rb.evidence(post, rb.NormalSample(), 3),
        ]

    first, *others = map(answers, priors)
    assert close(*first[-2:])
    for other in others:
        assert all(map(close, first, other))


@pytest.mark.spec("NORMAL-PAIR")
def test_a_pair_agrees_with_the_table_where_they_meet():
    for_variance, data = rb.InverseGamma(3, scale=2), (rb.NormalSample(), SAMPLE)
    post = rb.posterior((rb.Flat(), disguised(for_variance)), *data)
    expected = rb.posterior((rb.Flat(), for_variance), *data)
    assert expected == rb.NormalInverseGamma(3, count=4, shape="9/2", scale=7)
    assert close(post["mean"].cdf(2), expected["mean"].cdf(2))
    assert close(post["sd"].mean(), expected["sd"].mean())
    known = rb.Normal(0, sd=1), rb.PointMass(4)
    assert close(rb.evidence(known, *data), rb.evidence(known[0], rb.NormalMean(sd=2), SAMPLE))


@pytest.mark.spec("NORMAL-PAIR")
def test_a_pair_in_which_neither_is_conjugate():
    """Over v, v exp(-v) × exp(-s / (2 v)) / v integrates to sqrt(2 s) K1(sqrt(2 s))."""

    def height(mean):
        root = mpmath.sqrt(2 * ((mean - 1) ** 2 + (mean - 2) ** 2))
        return root * mpmath.besselk(1, root) / (1 + mean**2)

    with mpmath.workdps(9):
        mass, first = (mpmath.quad(lambda x, k=k: x**k * height(x), [-15, 1, 15]) for k in (0, 1))
    post = rb.posterior((rb.Cauchy(), rb.Gamma(2, rate=1)), rb.NormalSample(), [1, 2])
    assert rb.digits(post["mean"].mean(), 6) == mpmath.nstr(first / mass, 6, strip_zeros=False)


@pytest.mark.spec("NORMAL-PAIR", "CONJ-NORMAL-SAMPLE")
@pytest.mark.parametrize("for_mean", [rb.Flat(), rb.Normal(0, sd=1), rb.StudentT(3)])
def test_joint_draws_follow_the_marginals(for_mean):
    post = rb.posterior((for_mean, rb.InverseGamma(3, scale=2)), rb.NormalSample(), SAMPLE)
    draws = post.rvs(20_000, rng=1)
    for name in post:
        error = (draws[name] <= 2).mean() - float(post[name].cdf(2))
        assert abs(error) < math.sqrt(math.log(2e9) / 40_000)  # Hoeffding, at 1e-9


@pytest.mark.spec("PREDICTIVE")
@few
@given(conjugate(), st.integers(0, 3))
def test_a_general_predictive_agrees_with_the_named_one(problem, k):
    prior, experiment, _ = problem
    ours, named = rb.predictive(disguised(prior), experiment), rb.predictive(prior, experiment)
    x = k if named.has_atoms else k + Fraction(1, 7)
    assert ours.support() == named.support()
    assert close(ours.cdf(x), named.cdf(x))
    assert close(*((law.pmf if named.has_atoms else law.pdf)(x) for law in (ours, named)))


@pytest.mark.spec("PREDICTIVE")
def test_moments_and_quantiles_of_general_predictives():
    for prior, experiment in [
        (rb.Gamma(3, rate=2), rb.PoissonCounts(2)),
        (rb.Gamma(3, rate=2), rb.ExponentialTimes()),
        (rb.Normal(1, sd=2), rb.NormalMean(sd=1)),
    ]:
        ours, named = rb.predictive(disguised(prior), experiment), rb.predictive(prior, experiment)
        assert close(ours.mean(), named.mean())
        assert close(ours.var(), named.var())
        assert close(ours.ppf("0.9"), named.ppf("0.9"))
    with pytest.raises(rb.Undefined):
        rb.predictive(rb.Lomax("1/2", scale=1), rb.NormalVariance(mean=0)).mean()


@pytest.mark.spec("PREDICTIVE")
@given(wholes, st.integers(1, 8), st.sampled_from([3, 50]))
def test_a_grid_predicts_in_fractions(a, n, cells):
    weights = {t: t ** (a - 1) for t in reference.midpoints(cells)}
    masses = [
        math.comb(n, k) * reference.bayes(weights, lambda t, k=k: t**k * (1 - t) ** (n - k))[1]
        for k in range(n + 1)
    ]
    law = rb.predictive(rb.grid(rb.Beta(a, 1), cells=cells), rb.FixedTrials(n))
    for k, mass in enumerate(masses):
        assert is_exactly(law.pmf(k), mass)
        assert is_exactly(law.cdf(k), sum(masses[: k + 1]))
    assert is_exactly(law.mean(), sum(k * mass for k, mass in enumerate(masses)))


@pytest.mark.spec("PREDICTIVE")
def test_a_predictive_with_two_peaks():
    prior = rb.Mixture([rb.Gamma(40, rate=20), rb.Gamma(400, rate=20)], weights=[1, 2])
    law = rb.predictive(rb.grid(prior, cells=60, upper=30), rb.PoissonCounts())
    listed = rb.Finite({k: law.pmf(k) for k in range(40)} | {40: law.sf(39)})
    assert law.modes() == listed.modes()
    assert law.hpd("1/2") == listed.hpd("1/2")
    assert len(law.hpd("1/2")) == 2
    share = (law.rvs(20_000, rng=1) <= 10).mean()
    assert abs(share - float(law.cdf(10))) < math.sqrt(math.log(2e9) / 40_000)  # Hoeffding


@pytest.mark.spec("PREDICTIVE")
def test_predictives_of_mixtures_and_own_models():
    prior = rb.Mixture([rb.PointMass("1/2"), rb.Beta(1, 1)])
    expected = (Fraction(6, 16) + Fraction(1, 5)) / 2
    assert is_exactly(rb.predictive(prior, rb.FixedTrials(4)).pmf(2), expected)
    coin = rb.predictive(rb.Beta(3, 1), lambda p: {"H": p, "T": 1 - p})
    assert is_exactly(coin.pmf("H"), "3/4")
    with pytest.raises(rb.Undefined, match="never ends"):
        rb.predictive(
            rb.grid(rb.Beta(1, 1), points=[k / 64 for k in range(64)]), rb.UntilSuccesses(1)
        )
    with pytest.raises(rb.InvalidInput):
        rb.predictive(rb.Normal(0, sd=1), rb.FixedTrials(2))


@pytest.mark.spec("NORMAL-PAIR")
def test_uniform_priors_for_a_mean_and_a_variance():
    pair = rb.posterior((rb.Uniform(0, 5), rb.Uniform(1, 9)), rb.NormalSample(), [1, 2, 4])

    def given_mean(m):
        """The integral of v**(-3/2) exp(-q / 2v) from 1 to 9, up to a constant."""
        q = (m - 1) ** 2 + (m - 2) ** 2 + (m - 4) ** 2
        return (mpmath.erf(mpmath.sqrt(q / 2)) - mpmath.erf(mpmath.sqrt(q / 18))) / mpmath.sqrt(q)

    with mpmath.workdps(30):
        mean = mpmath.quad(lambda m: m * given_mean(m), range(6)) / mpmath.quad(
            given_mean, range(6)
        )
    assert rb.digits(pair["mean"].mean(), 20) == rb.digits(mean, 20)

    def density(m, v):
        return v**-1.5 * math.exp(-((m - 1) ** 2 + (m - 2) ** 2 + (m - 4) ** 2) / (2 * v))

    def average(function):
        def area(f):
            return integrate.dblquad(f, 1, 9, 0, 5, epsabs=0, epsrel=1e-12)[0]

        return area(lambda m, v: function(m, v) * density(m, v)) / area(density)

    new = rb.predictive(pair, rb.NormalSample())
    assert rb.digits(new.mean(), 20) == rb.digits(mean, 20)
    variance = average(lambda m, v: v + (m - 2) ** 2) - (float(mean) - 2) ** 2
    assert float(new.var()) == pytest.approx(variance, rel=1e-11)
    below = average(lambda m, v: math.erfc((m - 2) / math.sqrt(2 * v)) / 2)
    assert rb.digits(new.cdf(2), 6) == rb.digits(below, 6)


@pytest.mark.parametrize("count", [6, 70])
def test_the_peak_and_entropy_of_a_location_under_many_cauchy_rows(count):
    """From 64 rows on, the integrals share one set of nodes."""
    rows = [Fraction(k * k % 17, 4) for k in range(count)]
    post = rb.posterior(rb.Uniform(0, 4), rb.Likelihood(lambda m: rb.Cauchy(m, 1)), rows)

    def log_height(m):
        return -mpmath.fsum(mpmath.log1p((m - mpmath.mpmathify(x)) ** 2) for x in rows)

    with mpmath.workdps(20):
        top = log_height(peak := max(mpmath.linspace(0, 4, 81), key=log_height))
        peak = mpmath.findroot(lambda m: mpmath.diff(log_height, m), peak)
        cuts = mpmath.linspace(0, 4, 9)
        area, moment = (
            mpmath.quad(
                lambda m, k=k: mpmath.exp(h := log_height(m) - top) * h**k,
                cuts,
                method="gauss-legendre",
            )
            for k in (0, 1)
        )
        assert abs(post.modes()[0] - float(peak)) < 1e-14
        assert abs(post.entropy() - float(mpmath.log(area) - moment / area)) < 1e-14


def test_the_entropy_after_many_cauchy_rows():
    rows = [-9, -1, 0, 1, 2, 2.5, 7]
    law = rb.posterior(rb.Uniform(-2, 4), rb.Likelihood(lambda m: rb.Cauchy(m, 1)), rows)
    with mpmath.workdps(25):
        height = lambda m: 1 / mpmath.fprod(1 + (m - y) ** 2 for y in rows)  # noqa: E731
        area = mpmath.quad(height, range(-2, 5))
        right = mpmath.quad(lambda m: -(p := height(m) / area) * mpmath.log(p), range(-2, 5))
        assert rb.digits(law.entropy(), 18) == mpmath.nstr(right, 18, strip_zeros=False)


def test_a_sum_of_exponentials_is_a_prior():
    prior = rb.Exponential(rate=1) + rb.Exponential(rate=2)
    # The evidence is the integral of 2 (exp(-t) - exp(-2 t)) t exp(-t), which is 5/18.
    assert rb.digits(rb.evidence(prior, rb.ExponentialTimes(), 1), 18) == "0.277777777777777778"
