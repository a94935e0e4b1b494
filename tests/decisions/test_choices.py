from fractions import Fraction
from itertools import product

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refbayes as rb
from tests.classical.test_significance import HALF, chances
from tests.decisions.test_comparisons import exactly, shapes, tables
from tests.reference import decisions as reference

LOSSES = [
    (rb.SquaredLoss(), lambda theta, a: (a - theta) ** 2),
    (rb.AbsoluteLoss(), lambda theta, a: abs(a - theta)),
    (rb.LinearLoss(under=3, over=1), lambda theta, a: 3 * (theta - a) if a < theta else a - theta),
    (rb.ZeroOneLoss(), lambda theta, a: int(a != theta)),
]
points = st.dictionaries(chances, st.integers(1, 4), min_size=1, max_size=3)


@pytest.mark.spec("DEC-LOSS", "DEC-DECIDE")
@given(tables, st.sampled_from(LOSSES))
def test_no_action_beats_the_bayes_estimate(table, losses):
    (named, written), dist = losses, rb.Finite(table)
    best = rb.bayes_estimate(dist, named)
    actions = sorted({best, *(Fraction(k, 2) for k in range(-6, 7))})
    right = {a: reference.finite_mean([table], lambda x, a=a: written(*x, a)) for a in actions}
    for loss in (named, written, lambda theta, a: named(theta, a)):
        decision = rb.decide(dist, loss, actions)
        assert decision.expected_losses == right
        assert decision.best == [a for a in actions if right[a] == min(right.values())]
        assert decision.action == best
    assert rb.value_of_perfect_information(dist, named) == right[best]


@pytest.mark.spec("DEC-LOSS", "DEC-DECIDE")
@given(shapes, chances)
def test_expected_losses_under_a_beta(shape, action):
    density = reference.beta_density(*shape)
    error = reference.times(density, [action, -1])
    right = reference.area(error, 0, action) - 3 * reference.area(error, action, 1)
    for loss in (LOSSES[2][0], lambda theta, a: rb.maximum(a - theta, 3 * (theta - a))):
        assert exactly(rb.decide(rb.Beta(*shape), loss, [action]).loss, right)


@pytest.mark.spec("DEC-LOSS")
@pytest.mark.parametrize(
    ("dist", "mean_exponential"),
    [
        (rb.Beta(11, 5), lambda: mpmath.hyp1f1(11, 16, -2)),
        (rb.Gamma(11, rate=4), lambda: mpmath.mpf(1.5) ** -11),
        (rb.Normal(1, sd=3), lambda: mpmath.exp(16)),
        (rb.Binomial(2, "1/2"), lambda: (1 + 2 * mpmath.exp(-2) + mpmath.exp(-4)) / 4),
        (
            rb.Poisson(3),
            lambda: mpmath.nsum(lambda k: mpmath.exp(-3 - 2 * k) * 3**k / mpmath.fac(k), [0, 99]),
        ),
        (rb.NegativeBinomial(1, "1/2"), lambda: 1 / (2 - mpmath.exp(-2))),
        (rb.Mixture([rb.PointMass(0), rb.Gamma(1, rate=2)]), lambda: 0.75),
    ],
)
def test_linex(dist, mean_exponential):
    loss = rb.LinexLoss(2)
    best = rb.bayes_estimate(dist, loss)
    right = reference.precisely(lambda: -mpmath.log(mean_exponential()) / 2)
    assert rb.digits(best, 20) == rb.digits(right, 20)
    decision = rb.decide(dist, loss, [right - Fraction(1, 1000), right, right + Fraction(1, 1000)])
    assert decision.best == [right]
    assert rb.digits(decision.loss, 20) == rb.digits(
        rb.value_of_perfect_information(dist, loss), 20
    )


@pytest.mark.spec("DEC-DECIDE")
def test_tables():
    table = {"a": {"1/4": 4, 0.5: 0}, "b": 2, "c": lambda theta: 3 if theta > 0.3 else 2}
    decision = rb.decide(rb.Finite(["1/4", "1/2"]), table)
    assert decision.best == ["a", "b"]
    assert decision.expected_losses == {"a": 2, "b": 2, "c": Fraction(5, 2)}


@pytest.mark.spec("DEC-RISK", "DEC-INFORMATION")
@given(points, st.integers(0, 3), st.data())
def test_risk_matches_trying_every_rule(prior, n, data):
    costs = st.fixed_dictionaries(dict.fromkeys(prior, st.integers(-5, 5)))
    table = data.draw(st.fixed_dictionaries(dict.fromkeys("abc", costs)))

    def mean(function):
        return reference.finite_mean([prior], lambda x: function(*x))

    def risk(rule):
        return mean(
            lambda t: sum(p * table[rule[k]][t] for k, p in reference.binomial(n, t).items())
        )

    least = min(map(risk, product(table, repeat=n + 1)))
    blind = min(mean(row.get) for row in table.values())
    knowing = mean(lambda theta: min(row[theta] for row in table.values()))
    dist, trials = rb.Finite(prior), rb.FixedTrials(n)
    assert exactly(rb.bayes_risk(dist, trials, table), least)
    assert exactly(rb.bayes_risk(dist, trials, table, rule="abca".__getitem__), risk("abca"))
    assert exactly(rb.value_of_sample_information(dist, trials, table), blind - least)
    assert exactly(rb.value_of_perfect_information(dist, table), blind - knowing)


@pytest.mark.spec("DEC-RISK", "DEC-INFORMATION")
@given(shapes, st.integers(1, 8))
def test_risks_with_closed_forms(shape, n):
    (a, b), squared = shape, rb.SquaredLoss()
    right = Fraction(a * b, (a + b) * (a + b + 1) * (a + b + n))
    for trials in (rb.FixedTrials(n), rb.StoppingRule(lambda s, f: False, max_trials=n)):
        assert exactly(rb.bayes_risk(rb.Beta(a, b), trials, squared), right)
    rate = rb.Gamma(a, rate=b)
    assert exactly(
        rb.bayes_risk(rate, rb.PoissonCounts(n), squared), (a + n * rate.mean()) / (b + n) ** 2
    )
    gain = rb.value_of_sample_information(
        rb.Normal(0, variance=a), rb.NormalMean(variance=b), squared
    )
    assert exactly(gain, Fraction(a * a, a + b))


@pytest.mark.spec("DEC-INFORMATION")
def test_information_that_cannot_change_the_choice_is_worth_exactly_nothing():
    prior, table = rb.Beta("5/2", "1/3"), {"go": lambda theta: -rb.sqrt(theta), "stay": 1}
    assert exactly(rb.value_of_sample_information(prior, rb.FixedTrials(2), table), 0)
    assert rb.value_of_perfect_information(prior, table) == 0


@pytest.mark.spec("DEC-SUCCESS")
@given(shapes, st.integers(0, 12), chances, chances, st.sampled_from(["above", "below"]), chances)
def test_success_rules_match_enumeration(shape, n, threshold, level, side, theta):
    a, b = shape
    ends = (threshold, 1) if side == "above" else (0, threshold)
    wins = [
        k
        for k in range(n + 1)
        if reference.area(reference.beta_density(a + k, b + n - k), *ends) > level
    ]
    rule = rb.SuccessRule(rb.Beta(a, b), rb.FixedTrials(n), level=level, **{side: threshold})
    assert rule.boundary == (min if side == "above" else max)(wins, default=None)
    assert exactly(rule.power(theta), sum(reference.binomial(n, theta)[k] for k in wins))
    assert exactly(rule.chance_of_success(rb.Beta(1, 1)), Fraction(len(wins), n + 1))
    assert rule.chance_of_success(rb.PointMass(theta)) == rule.power(theta)


@pytest.mark.spec("DEC-SUCCESS")
@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize(
    ("prior", "experiment"),
    [
        (rb.Beta(1, 1), rb.UntilFailures(9)),
        (rb.Beta(1, 1), rb.UntilSuccesses(9)),
        (rb.Gamma(1, rate=1), rb.PoissonCounts(20)),
        (rb.Finite(["0.1", "0.4", "0.7"]), rb.UntilFailures(9)),
        (rb.Finite(["0.1", "0.4"]), rb.UntilFailures(9)),
        (rb.Finite(["0.1", "0.2"]), rb.PoissonCounts(20)),
    ],
)
def test_success_with_endless_outcomes(prior, experiment, side):
    rule = rb.SuccessRule(prior, experiment, level="0.8", **{side: "0.4"})
    law, wins = experiment.sampling("1/2"), [k for k in range(60) if rule.succeeds(k)]
    right = sum(law.pmf(wins)) + (law.sf(59) if 59 in wins else 0)
    assert rb.digits(rule.power("1/2"), 20) == rb.digits(right, 20)


@pytest.mark.spec("DEC-SUCCESS")
@pytest.mark.parametrize(
    ("prior", "experiment", "claim", "boundary"),
    [
        (rb.Mixture([rb.PointMass(0), rb.Gamma(2, rate=1)]), rb.PoissonCounts(1), {"above": 0}, 1),
        (rb.Finite([0, 2]), rb.PoissonCounts(1), {"below": 1}, 0),
        (rb.Finite([0, "1/2"]), rb.UntilFailures(1), {"above": "1/4"}, 1),
        (rb.Finite(["1/2", 1]), rb.UntilSuccesses(1), {"below": "3/4"}, 1),
    ],
)
def test_success_where_one_event_rules_out_an_atom(prior, experiment, claim, boundary):
    # An outcome of 0 favours the atom, and any other leaves it no chance.
    rule = rb.SuccessRule(prior, experiment, level="1/2", **claim)
    none = experiment.sampling("1/2").pmf(0)
    assert rule.boundary == boundary
    assert rb.digits(rule.power("1/2"), 20) == rb.digits(1 - none if boundary else none, 20)


@pytest.mark.spec("DEC-PRIORS")
@settings(max_examples=8)
@given(*[st.lists(chances, min_size=2, max_size=2, unique=True).map(sorted)] * 2)
def test_priors_have_the_quantiles_asked_for(levels, values):
    quantiles = dict(zip(levels, values, strict=True))
    beta, gamma = rb.beta_from_quantiles(quantiles), rb.gamma_from_quantiles(quantiles)
    for level, x in quantiles.items():
        for cdf in (
            lambda x=x: mpmath.betainc(
                *map(mpmath.mpf, (beta.a, beta.b, 0, rb.number(x))), regularized=True
            ),
            lambda x=x: mpmath.gammainc(
                *map(mpmath.mpf, (gamma.shape, 0, gamma.rate * x)), regularized=True
            ),
        ):
            assert rb.digits(reference.precisely(cdf), 25) == rb.digits(level, 25)


@pytest.mark.spec("DEC-PRIORS")
@given(shapes)
def test_priors_are_recovered_exactly(shape):
    beta, gamma = rb.Beta(*shape), rb.Gamma(shape[0], rate=shape[1])
    assert rb.beta_from_moments(mean=beta.mean(), sd=beta.std()) == beta
    assert rb.gamma_from_moments(mean=gamma.mean(), sd=gamma.std()) == gamma
    found = rb.beta_from_quantiles({beta.cdf(x): x for x in (Fraction(1, 4), HALF)})
    assert exactly(found.a, beta.a) and exactly(found.b, beta.b)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rb.bayes_estimate(rb.Beta(1, 1), abs), rb.InvalidInput, "decide"),
        (
            lambda: rb.bayes_estimate(rb.Gamma(1, rate=1), rb.LinexLoss(-1)),
            rb.Undefined,
            "infinite",
        ),
        (lambda: rb.LinexLoss(0), rb.InvalidInput, "zero"),
        (lambda: rb.LinearLoss(3, 1), rb.InvalidInput, "under="),
        (lambda: rb.decide(rb.Finite(["x", "y"]), {"a": {"x": 1}}), rb.InvalidInput, "no loss"),
        (lambda: rb.decide(rb.Beta(1, 1), {"a": {0: 1}}), rb.InvalidInput, "finitely many"),
        (lambda: rb.decide(rb.Beta(1, 1), rb.SquaredLoss()), rb.InvalidInput, "actions"),
        (lambda: rb.decide(rb.Beta(1, 1), lambda t: t, [1]), rb.InvalidInput, "action"),
        (lambda: rb.decide(rb.Beta(1, 1), rb.SquaredLoss(), range(10**12)), rb.TooLarge, "limit"),
        (lambda: rb.beta_from_moments(mean="1/2", sd="1/2"), rb.InvalidInput, "sd"),
        (lambda: rb.beta_from_quantiles({"0.1": "0.5", "0.9": "0.2"}), rb.InvalidInput, "larger"),
        (lambda: rb.SuccessRule(rb.Beta(1, 1), rb.FixedTrials(3)), rb.InvalidInput, "above="),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.spec("DEC-DECIDE", "DIST-SERIES")
@given(st.fractions(-2, 6, max_denominator=2))
def test_a_loss_with_a_kink_under_an_endless_count_is_a_fraction(stock):
    demand = rb.NegativeBinomial(1, HALF)  # its mean is 1
    left_over = sum(HALF ** (k + 1) * max(stock - k, 0) for k in range(7))
    found = rb.decide(demand, lambda k, a: rb.maximum(3 * (k - a), a - k), [stock])
    assert exactly(found.loss, 3 * (1 - stock) + 4 * left_over)
    assert exactly(demand.expect(lambda k: rb.minimum(k, stock)), stock - left_over)
