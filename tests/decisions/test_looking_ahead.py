"""Comparisons and decisions where the outcomes never end, or the inputs are extreme."""

import itertools
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import refbayes as rb

LAUNCH = {"launch": lambda t: 1 - 2 * t, "shelve": 0}


@pytest.fixture(autouse=True)
def _precision():
    with mpmath.workdps(40):
        yield


def agrees(answer, expected):
    return rb.digits(answer, 20) == rb.digits(expected, 20)


def poisson(rate, size=45):
    return [mpmath.exp(-rate) * rate**k / mpmath.factorial(k) for k in range(size)]


@pytest.mark.spec("CMP-GREATER", "CMP-LOSS")
def test_two_endless_counts():
    pairs = list(itertools.product(enumerate(poisson(3)), enumerate(poisson(2))))
    a, b = rb.Poisson(3), rb.Poisson(2)
    assert agrees(rb.prob_greater(a, b, 1), sum(p * q for (i, p), (j, q) in pairs if i > j + 1))
    assert agrees(rb.expected_loss(a, b), sum(p * q * max(j - i, 0) for (i, p), (j, q) in pairs))


@pytest.mark.spec("CMP-GREATER", "CMP-LOSS")
def test_an_endless_count_and_a_density():
    count, wait = rb.Poisson(3), rb.Gamma(1, rate=1)
    longer = mpmath.exp(3 / mpmath.e - 3)  # the mean of exp(-count)
    assert agrees(rb.prob_greater(wait, count), longer)
    assert agrees(rb.prob_greater(count, wait), 1 - longer)
    assert agrees(rb.expected_loss(count, wait), longer)
    assert agrees(rb.expected_loss(wait, count), 2 + longer)
    assert repr(rb.prob_greater(rb.Uniform(0, 1), count, by=2)) == "Fraction(0, 1)"


@pytest.mark.spec("CMP-BEST", "CMP-LOSS")
def test_three_endless_counts():
    arms, share, loss = [rb.Poisson(1), rb.Poisson(2), rb.Poisson(1)], 0, 0
    for draws in itertools.product(*(enumerate(poisson(arm, 30)) for arm in (1, 2, 1))):
        counts, chances = zip(*draws, strict=True)
        chance = math.prod(chances)
        share += chance * (counts[0] == max(counts)) / counts.count(max(counts))
        loss += chance * (max(counts) - counts[0])
    assert agrees(pickle.loads(pickle.dumps(rb.prob_best(arms)))[0], share)
    assert agrees(rb.expected_loss(arms[0], arms[1:]), loss)


@pytest.mark.spec("CMP-GREATER")
def test_tiny_shapes():
    # Each is then all but two atoms. Near 1 the gaps' logarithms are exponentials, and race.
    half, third = Fraction(1, 2), Fraction(1, 3)
    limit = half * 2 * third + half * 2 * third * half + half * third * 2 * third
    assert agrees(rb.prob_greater(rb.Beta("1e-300", "1e-300"), rb.Beta("1e-300", "2e-300")), limit)
    slope = mpmath.quad(
        lambda x: mpmath.sqrt(1 - x) / x * mpmath.betainc(2.5, 1.5, 0, x, regularized=True), [0, 1]
    )
    chance = rb.prob_greater(rb.Beta("1e-300", 1.5), rb.Beta(2.5, 1.5))
    assert agrees(chance, slope / mpmath.mpf(10) ** 300)


@pytest.mark.spec("CMP-GREATER")
def test_a_numpy_integer_is_a_number():
    assert rb.prob_greater(rb.Uniform(0, 4), np.int64(3)) == Fraction(1, 4)


@pytest.mark.spec("DEC-INFORMATION", "DEC-RISK")
@pytest.mark.parametrize("r", [1, 2, 5])
@pytest.mark.parametrize("experiment", [rb.UntilFailures, rb.UntilSuccesses])
def test_waiting_is_worth_as_much_as_the_trials_that_settle_the_choice(experiment, r):
    # Under an even prior, the choice goes to whichever side reaches r first.
    prior, settled = rb.Beta("1/2", "1/2"), rb.FixedTrials(2 * r - 1)
    for verb in (rb.value_of_sample_information, rb.bayes_risk):
        answer = verb(prior, experiment(r), LAUNCH)
        assert isinstance(answer, Fraction)
        assert answer == verb(prior, settled, LAUNCH)


@pytest.mark.spec("DEC-INFORMATION", "DEC-RISK")
def test_poisson_counts_and_listed_actions():
    prior, actions = rb.Gamma(2, rate=1), [1, 2, 3]
    risk = 0
    for k in range(160):
        chance, mean = Fraction(k + 1, 2 ** (k + 2)), Fraction(k + 2, 2)
        risk += chance * (mean / 2 + min((mean - a) ** 2 for a in actions))
    for exposure in (1, ["1/4", "3/4"]):
        problem = prior, rb.PoissonCounts(exposure), rb.SquaredLoss(), actions
        assert agrees(rb.bayes_risk(*problem), risk)
        assert agrees(rb.value_of_sample_information(*problem), 2 - risk)


@pytest.mark.spec("DEC-RISK")
def test_a_table_with_poisson_counts():
    errors = {"low": {1: 0, 3: 1}, "high": {1: 1, 3: 0}}
    risk = rb.bayes_risk(rb.Finite([1, 3]), rb.PoissonCounts(), errors)
    assert agrees(risk, sum(map(min, poisson(1), poisson(3))) / 2)


@pytest.mark.spec("DEC-RISK")
def test_losses_that_cross_twice_are_refused():
    wavy = {"a": lambda t: (t - 1) * (t - 2), "b": 0}
    with pytest.raises(rb.InvalidInput, match="cross"):
        rb.bayes_risk(rb.Gamma(2, rate=1), rb.PoissonCounts(), wavy)


@pytest.mark.spec("DEC-RISK")
def test_named_losses_with_endless_outcomes():
    linex = rb.bayes_risk(rb.Gamma(2, rate=1), rb.PoissonCounts(), rb.LinexLoss(1))
    assert agrees(linex, 2 - 4 * mpmath.log(1.5))
    # The posterior is Beta(1 + x, 2), with chance 1 / ((x + 1) (x + 2)).
    waiting = mpmath.nsum(lambda x: 2 / ((x + 2) * (x + 3) ** 2 * (x + 4)), [0, mpmath.inf])
    assert agrees(rb.bayes_risk(rb.Beta(1, 1), rb.UntilFailures(1), rb.SquaredLoss()), waiting)
    timed = mpmath.quad(lambda x: 3 / (1 + x) ** 4 * 4 / (1 + x) ** 2, [0, mpmath.inf])
    assert agrees(
        rb.bayes_risk(rb.Gamma(3, rate=1), rb.ExponentialTimes(), rb.SquaredLoss()), timed
    )


@pytest.mark.spec("DEC-INFORMATION")
def test_one_normal_value():
    # Given x, the posterior mean is (3 + x) / 4, and x is Normal(1, sd=2).
    gain = mpmath.quad(lambda x: -(3 + x) / 4 * mpmath.npdf(x, 1, 2), [-60, -20, -8, -3])
    problem = rb.Normal(1, sd=1), rb.NormalMean(variance=3), {"go": lambda t: -t, "stay": 0}
    assert agrees(rb.value_of_sample_information(*problem), gain)


@pytest.mark.spec("DEC-DECIDE", "DEC-RISK")
def test_whole_numbers_do_not_divide_as_floats():
    belief = rb.Finite([1, 2])
    for action in (1, "1", np.int64(1)):
        assert rb.decide(belief, lambda t, a: t / 3 + a / 7, [action]).loss == Fraction(9, 14)
    problem = rb.Beta(1, 1), rb.FixedTrials(10), rb.SquaredLoss()
    assert rb.bayes_risk(*problem, rule=lambda k: k / 10) == Fraction(1, 60)
    with pytest.raises(rb.InvalidInput):
        rb.decide(belief, lambda t, a: math.exp(t), [1])


@pytest.mark.spec("DEC-PRIORS")
@pytest.mark.parametrize("upper", ["1.1", "1000", "1e9"])
def test_a_gamma_from_near_or_far_quantiles(upper):
    prior = rb.gamma_from_quantiles({"0.05": 1, "0.95": upper})
    shape, rate = (mpmath.mpf(rb.digits(x, 30)) for x in (prior.shape, prior.rate))
    for x, level in (("1", "0.05"), (upper, "0.95")):
        assert agrees(level, mpmath.gammainc(shape, 0, rate * mpmath.mpf(x), regularized=True))


@pytest.mark.spec("DEC-DECIDE")
def test_text_among_labels_is_a_label():
    assert rb.decide(rb.Finite([1, 2]), lambda t, a: int(a != "1"), ["1", "x"]).best == ["1"]


@pytest.mark.spec("DEC-RISK")
def test_a_million_trials_under_squared_loss():
    # The outcome is uniform, and the posterior variances sum to a cubic in n.
    risk = rb.bayes_risk(rb.Beta(1, 1), rb.FixedTrials(10**6), rb.SquaredLoss())
    assert risk == Fraction(1, 6 * (10**6 + 2))


@pytest.mark.spec("CMP-GREATER")
def test_an_integrated_posterior_against_a_named_one():
    post = rb.posterior(rb.StudentT(1), rb.NormalMean(sd=1), 2)

    def mean(function):
        cuts = [-14, -4, 0, 1, 4, 16]
        return mpmath.quad(lambda x: function(x) * mpmath.npdf(x, 2) / (1 + x**2), cuts)

    area = mean(lambda x: 1)
    assert agrees(
        rb.prob_greater(post, rb.Normal(0, sd=1), 1), mean(lambda x: mpmath.ncdf(x - 1)) / area
    )
    assert agrees(rb.prob_greater(post, rb.Uniform(0, 1)), mean(lambda x: min(max(x, 0), 1)) / area)
