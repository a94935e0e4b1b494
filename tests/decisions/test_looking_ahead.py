"""Comparisons and decisions where the outcomes never end, or the inputs are extreme."""

import itertools
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import refbayes as rb
from refbayes.inference.decisions import choices
from tests.exact.support import ball_of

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
@pytest.mark.parametrize("upper", ["1.001", "1.1", "1000", "1e9"])
def test_a_gamma_from_near_or_far_quantiles(upper):
    prior = rb.gamma_from_quantiles({"0.05": 1, "0.95": upper})
    shape, rate = (mpmath.mpf(rb.digits(x, 38)) for x in (prior.shape, prior.rate))
    for x, level in (("1", "0.05"), (upper, "0.95")):
        point = rate * mpmath.mpf(x)
        front = point**shape * mpmath.exp(-point) / mpmath.gamma(shape + 1)
        assert agrees(level, front * mpmath.hyp1f1(1, shape + 1, point, maxterms=10**6))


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

    def mean(function, kink=0):
        cuts = [-14, -4, kink, 1, 4, 16]
        return mpmath.quad(lambda x: function(x) * mpmath.npdf(x, 2) / (1 + x**2), cuts)

    area = mean(lambda x: 1)
    assert agrees(
        rb.prob_greater(post, rb.Normal(0, sd=1), 1), mean(lambda x: mpmath.ncdf(x - 1)) / area
    )
    assert agrees(rb.prob_greater(post, rb.Uniform(0, 1)), mean(lambda x: min(max(x, 0), 1)) / area)
    found = rb.prob_greater(post, rb.Uniform(-1, "1/2"), by="1/2")
    assert agrees(found, mean(lambda x: min(max(x + 0.5, 0) / 1.5, 1), -0.5) / area)


@pytest.mark.spec("DEC-PRIORS")
@pytest.mark.parametrize(
    "quantiles",
    [
        {"0.99": "0.999", "0.999999": "0.9999"},
        {"0.1": "0.2", "0.9": "0.6"},
        {"0.1": "0.3", "0.9": "0.7"},
    ],
)
def test_a_beta_from_far_or_mirrored_quantiles(quantiles):
    prior = rb.beta_from_quantiles(quantiles)
    a, b = mpmath.mpf(prior.a), mpmath.mpf(prior.b)
    for level, x in quantiles.items():
        assert agrees(level, mpmath.betainc(a, b, 0, mpmath.mpf(x), regularized=True))
    assert (prior.a == prior.b) == ("0.7" in quantiles.values())


@pytest.mark.spec("DEC-RISK")
def test_waiting_for_a_success_mirrors_waiting_for_a_failure():
    # After x successes the posterior is Beta(1 + x, 3), with chance 4 / ((x + 1) (x + 2) (x + 3)).
    right = mpmath.nsum(
        lambda x: 12 / ((x + 2) * (x + 3) * (x + 4) ** 2 * (x + 5)), [0, mpmath.inf]
    )
    assert agrees(rb.bayes_risk(rb.Beta(1, 2), rb.UntilFailures(1), rb.SquaredLoss()), right)
    assert agrees(rb.bayes_risk(rb.Beta(2, 1), rb.UntilSuccesses(1), rb.SquaredLoss()), right)


@pytest.mark.spec("DEC-RISK")
def test_rules_and_named_losses_on_other_outcomes():
    once = rb.StoppingRule(lambda s, f: True, max_trials=1)
    risk = rb.bayes_risk(rb.Beta(1, 1), once, rb.SquaredLoss(), rule=lambda s, f: s)
    assert risk == Fraction(1, 6)
    two = rb.Finite(["1/4", "3/4"])
    assert repr(rb.bayes_risk(two, rb.FixedTrials(1), rb.AbsoluteLoss())) == "Fraction(1, 8)"
    assert rb.bayes_risk(rb.Gamma(2, rate=1), rb.PoissonCounts(), rb.ZeroOneLoss()) == 1
    wrong = rb.bayes_risk(rb.Finite([1, 3]), rb.PoissonCounts(), rb.ZeroOneLoss())
    assert agrees(wrong, sum(map(min, poisson(1), poisson(3))) / 2)
    # With θ = 0 for certain, no count above zero can be seen.
    assert rb.bayes_risk(rb.PointMass(0), rb.PoissonCounts(), LAUNCH) == 0


@pytest.mark.spec("DEC-RISK")
def test_the_rest_of_an_endless_chance_of_error_is_counted_in_full(monkeypatch):
    # Only the atom can be guessed, so the risk is the other half, and far out the guess is wrong.
    prior = rb.Mixture([rb.PointMass(1), rb.Gamma(1, rate="1/4")], weights=[1, 1])
    assert agrees(rb.bayes_risk(prior, rb.PoissonCounts(), rb.ZeroOneLoss()), Fraction(1, 2))
    monkeypatch.setattr("refbayes.exact.sums.listed_series._bits_below", lambda *_: math.inf)
    cut_short = ball_of(rb.bayes_risk(prior, rb.PoissonCounts(), rb.ZeroOneLoss()), 64)
    assert cut_short.contains(0.5)
    assert 0.01 < cut_short.rad() < 0.02  # the chance of 16 or more is just over (4/5)**16 / 2


@pytest.mark.spec("DEC-RISK")
def test_the_rest_of_an_endless_risk_is_bounded_at_any_scale():
    for loss in (rb.LinearLoss(under=cost, over=cost) for cost in (1, "1e30", "1e-90")):
        risk = rb.bayes_risk(rb.Finite([1, 3]), rb.PoissonCounts(), loss)
        assert agrees(risk, sum(map(min, poisson(1), poisson(3))) * mpmath.mpf(loss.over))


@pytest.mark.spec("DEC-LOSS")
def test_linex_by_its_definition():
    assert agrees(rb.LinexLoss(2)(1, 4), mpmath.exp(6) - 7)
    assert repr(rb.bayes_estimate(rb.Binomial(3, 1), rb.LinexLoss(rb.exp(1)))) == "Fraction(3, 1)"
    waiting = rb.NegativeBinomial(1, "1/2")
    assert agrees(rb.bayes_estimate(waiting, rb.LinexLoss(-rb.log("3/2"))), 1 / mpmath.log(1.5, 2))
    for c in (-rb.log(2), -1):
        with pytest.raises(rb.Undefined, match="infinite"):
            rb.bayes_estimate(waiting, rb.LinexLoss(c))
    assert rb.decide(rb.Beta(2, 2), rb.ZeroOneLoss(), [0, "1/2"]).loss == 1


@pytest.mark.spec("DEC-SUCCESS")
@pytest.mark.parametrize("side", ["above", "below"])
def test_success_with_a_normal_value_and_prior(side):
    # Given x, the posterior is Normal((3 + x) / 4, variance 3/4).
    problem = rb.Normal(1, sd=1), rb.NormalMean(variance=3)
    rule, way = rb.SuccessRule(*problem, level="0.9", **{side: 2}), 1 if side == "above" else -1
    edge = 5 + way * 4 * mpmath.sqrt(1.5) * mpmath.erfinv(mpmath.mpf("0.8"))
    assert agrees(rule.boundary, edge)
    assert agrees(rule.power(3), mpmath.ncdf(way * (3 - edge) / mpmath.sqrt(3)))
    assert agrees(rule.chance_of_success(), mpmath.ncdf(way * (1 - edge) / 2))
    even = rb.SuccessRule(*problem, level="1/2", **{side: 2})
    assert repr(even.boundary) == "Fraction(5, 1)"


@pytest.mark.spec("DEC-SUCCESS")
@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize("prior", [rb.Finite([0, 1, 3]), rb.Uniform(0, 3)])
def test_success_with_a_normal_value_and_any_prior(prior, side):
    rule = rb.SuccessRule(prior, rb.NormalMean(sd=2), level="0.8", **{side: 1})
    verdicts = [rule.succeeds(x) for x in rb.bounds(rule.boundary, 20)]
    assert verdicts == [side == "below", side == "above"]


@pytest.mark.spec("DEC-SUCCESS")
def test_success_that_no_normal_value_can_change():
    for prior, side, boundary in [
        (rb.Uniform(1, 3), "above", -math.inf),
        (rb.Uniform(0, 1), "below", math.inf),
        (rb.Finite([0, 1]), "above", None),
        (rb.Finite([1, 2]), "below", None),
    ]:
        rule = rb.SuccessRule(prior, rb.NormalMean(sd=2), **{side: 1})
        assert (rule.boundary, rule.power(0)) == (boundary, boundary is not None)
    even = rb.SuccessRule(rb.StudentT(3), rb.NormalMean(sd=1), above=0, level="1/2")
    assert repr(even.boundary) == "Fraction(0, 1)"


@pytest.mark.spec("DEC-SUCCESS")
@pytest.mark.parametrize(
    ("prior", "claim", "boundary"),
    [
        (rb.Gamma(2, rate=1), {"above": 0}, 0),
        (rb.Gamma(2, rate=1), {"below": 0}, None),
        (rb.Uniform(1, 2), {"below": 2}, math.inf),
        (rb.Uniform(1, 2), {"below": 1}, None),
        (rb.Finite([1, 2]), {"above": 1}, 6),  # the odds are 2**k / e
        (rb.Finite([1, 2]), {"below": 2, "level": "1/2"}, 1),
        (rb.Finite([1, 2]), {"above": 2}, None),
    ],
)
def test_success_with_a_threshold_at_an_end_of_the_prior(prior, claim, boundary):
    assert rb.SuccessRule(prior, rb.PoissonCounts(), **claim).boundary == boundary


NORMALS = rb.Normal(0, sd=1), rb.NormalMean(sd=1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rb.decide(rb.Beta(1, 1), 3, [1]), "loss is"),
        (lambda: rb.decide(rb.Beta(1, 1), {"a": 1}, ["b"]), "an action"),
        (lambda: rb.decide(rb.Beta(1, 1), rb.SquaredLoss(), []), "at least one"),
        (lambda: rb.bayes_risk(rb.Uniform(0, 1), NORMALS[1], LAUNCH), "must be Normal"),
        (lambda: rb.beta_from_quantiles({"0.5": "0.3"}), "two values"),
        (lambda: rb.beta_from_quantiles({"0.5": "0.3", "0.9": 1}), "below 1"),
        (lambda: rb.gamma_from_quantiles({"0.5": 2, "0.9": 2}), "larger"),
        (lambda: rb.gamma_from_quantiles({"0.5": 2, "1/2": 3}), "larger"),
        (lambda: rb.bayes_risk(*NORMALS, rb.SquaredLoss(), rule=abs), "finitely many"),
        (lambda: rb.bayes_risk(*NORMALS, {"a": lambda t: t**2, "b": 1}), "straight lines"),
        (lambda: rb.bayes_risk(*NORMALS, {"a": rb.exp, "b": 1}), "straight lines"),
        (lambda: rb.bayes_risk(rb.Dirichlet([1, 1]), rb.Categories(), LAUNCH), "one quantity"),
        (lambda: rb.SuccessRule(rb.Poisson(2), NORMALS[1], above=1), "finitely many"),
        (lambda: rb.SuccessRule(rb.Beta(1, 1), rb.NormalSample(), above=1), "experiment"),
        (lambda: rb.SuccessRule(3, rb.FixedTrials(3), above=1), "prior"),
        (lambda: rb.SuccessRule(*NORMALS, above=1, level=1), "level"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(rb.InvalidInput, match=words):
        call()


@pytest.mark.spec("DEC-DECIDE")
def test_the_most_actions_and_numbers_among_labels(monkeypatch):
    monkeypatch.setattr(choices, "MAX_ACTIONS", 9)
    assert rb.decide(rb.PointMass(7), rb.SquaredLoss(), range(9)).best == [7]
    mixed = rb.decide(rb.Finite([1, 2]), lambda t, a: 1 if a == "x" else a / 3, [1, "x"])
    assert mixed.loss == Fraction(1, 3)


LINES = {"low": (0, 1), "middle": (1, "1/2"), "high": (4, 0), "idle": (9, 1)}


@pytest.mark.spec("DEC-RISK", "DEC-INFORMATION")
@pytest.mark.parametrize("order", list(itertools.permutations(LINES))[::5])
def test_the_action_for_large_counts_is_found_in_any_order(order):
    lines = {name: tuple(map(Fraction, LINES[name])) for name in order}
    table = {name: lambda t, a=a, b=b: a + b * t for name, (a, b) in lines.items()}

    def least(mean):
        return min(a + b * mean for a, b in lines.values())

    # From a count of 10 on, the posterior mean is at least 6, and "high" is best.
    saving = sum(Fraction(k + 1, 2 ** (k + 2)) * (4 - least(Fraction(k + 2, 2))) for k in range(10))
    problem = rb.Gamma(2, rate=1), rb.PoissonCounts(), table
    assert rb.bayes_risk(*problem) == 4 - saving
    assert rb.value_of_sample_information(*problem) == least(2) - 4 + saving
    assert rb.value_of_sample_information(problem[0], rb.PoissonCounts(0), table) == 0


@pytest.mark.spec("DEC-RISK")
def test_outcomes_that_cannot_happen_or_are_too_many():
    dearer = {"a": {0: 0, 1: 1}, "b": {0: 1, 1: 0}}
    assert rb.bayes_risk(rb.Finite([0, 1]), rb.FixedTrials(3), dearer) == 0
    far = {"a": lambda t: t - 10**6, "b": 0}
    with pytest.raises(rb.TooLarge, match="outcomes that matter"):
        rb.bayes_risk(rb.Gamma(2, rate=1), rb.PoissonCounts(), far)


@pytest.mark.spec("CMP-BEST")
def test_a_leader_by_its_mean_may_have_a_tiny_chance():
    long_shot = rb.Mixture([rb.Uniform(-2, -1), rb.PointMass(10**4000)], [1, "1e-3000"])
    found = rb.prob_best([long_shot, rb.Normal(0, sd=1), rb.Gamma("1/2", rate=1)])
    assert agrees(found[0], mpmath.mpf(10) ** -3000)


@pytest.mark.spec("CMP-GREATER")
def test_waiting_counts_that_are_too_long_for_fractions():
    for a in (rb.NegativeBinomial(200, "0.99"), rb.NegativeBinomial(2, rb.sqrt("1/2"))):
        found = rb.prob_greater(rb.NegativeBinomial(1, "1/2"), a)
        assert agrees(found, (a.p / (1 - (1 - a.p) / 2)) ** a.r / 2)
