"""Bayes' theorem on finitely many hypotheses, and Bayes factors."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb
from tests.inference.problems import agree, betas, chances, counts, is_exactly, wholes
from tests.reference import inference as reference

labels = st.sampled_from(["fair", "loaded", "trick", ("two", "headed")])
tosses = st.lists(st.sampled_from("HT"), max_size=8)


@pytest.mark.spec("BAYES-FINITE", "OWN-LIKELIHOOD")
@given(st.dictionaries(labels, st.tuples(wholes, chances), min_size=1), tosses)
def test_a_table_of_likelihoods(coins, seen):
    prior = {name: weight for name, (weight, _) in coins.items()}
    table = {name: {"H": p, "T": 1 - p} for name, (_, p) in coins.items()}
    post, evidence = reference.bayes(prior, lambda h: math.prod(table[h][x] for x in seen))
    assert dict(rb.posterior(rb.Finite(prior), rb.Likelihood(table), seen).items()) == post
    assert is_exactly(rb.evidence(prior, table, seen), evidence)
    heads = sum(post[name] * table[name]["H"] for name in post)
    assert is_exactly(rb.predictive(rb.Finite(post), table).pmf("H"), heads)


@pytest.mark.spec("BAYES-FINITE")
def test_a_table_may_hold_numbers_or_distributions():
    assert rb.posterior({"a": 1, "b": 2}, {"a": "0.9", "b": "0.05"}).pmf("a") == Fraction(9, 10)
    dice = {sides: rb.Finite(range(1, sides + 1)) for sides in (4, 6, 8)}
    post = rb.posterior(rb.Finite([4, 6, 8]), dice, [5, 2])
    assert post.weights == [0, Fraction(16, 25), Fraction(9, 25)]


@pytest.mark.spec("BAYES-FINITE", "OWN-LIKELIHOOD")
@pytest.mark.parametrize("most", [70, 200])
def test_a_function_on_finitely_many_values_may_branch(most):
    def seen_sixty(n):
        return 1 / Fraction(n) if n >= 60 else 0

    expected, _ = reference.bayes(dict.fromkeys(range(50, most), 1), seen_sixty)
    assert dict(rb.posterior(rb.Finite(range(50, most)), seen_sixty).items()) == expected


@pytest.mark.spec("OWN-LIKELIHOOD")
def test_hypotheses_reach_a_function_as_exact_numbers_or_as_their_labels():
    assert is_exactly(rb.evidence(rb.Finite(range(50)), lambda n: math.comb(n, 2)), 392)
    assert is_exactly(rb.evidence(rb.Finite([(1, 3)]), lambda a, b: a / b), "1/3")
    assert rb.posterior(rb.Finite(["1", "a"]), lambda h: 3 if h == "1" else 1).pmf("a") == 0.25


@pytest.mark.spec("BAYES-FINITE")
def test_a_prior_on_whole_numbers():
    weights = {k: math.comb(3, k) for k in range(4)}
    expected, _ = reference.bayes(weights, lambda k: Fraction(k, 3) ** 2)
    post = rb.posterior(rb.Binomial(3, "1/2"), lambda k: rb.Binomial(2, k / 3), 2)
    assert dict(post.items()) == expected
    with pytest.raises(rb.TooLarge, match="Truncated"):
        rb.predictive(rb.Poisson(3), rb.NormalMean(sd=1)).modes()


@pytest.mark.spec("BAYES-FINITE")
def test_an_impossible_outcome_has_zero_evidence_and_no_posterior():
    for problem in [
        (rb.Finite([0, 1]), rb.FixedTrials(2), 1),
        (rb.Mixture([rb.PointMass(0), rb.PointMass(1)]), rb.FixedTrials(2), 1),
        (rb.Uniform(1, 4), rb.UniformBound(), [5, 6]),
        (rb.Beta(2, 2), rb.UniformBound(), [5]),
    ]:
        assert is_exactly(rb.evidence(*problem), 0)
        with pytest.raises(rb.Undefined, match="impossible"):
            rb.posterior(*problem)


@pytest.mark.spec("OWN-LIKELIHOOD")
@pytest.mark.parametrize(
    ("prior", "model", "outcome"),
    [
        ({"a": 1, "c": 1}, {"a": 1, "b": 1}, None),
        ({"a": 1}, {"a": -1}, None),
        ({"a": 1}, {"a": 1}, "H"),
        ({"a": 1}, {"a": {"H": 1}}, None),
        ({"a": 1}, {"a": {"H": 1}}, ["H", "h"]),
        ({"a": 1, "b": 1}, {"a": rb.PointMass(0), "b": rb.Normal(0, sd=1)}, 0),
        (rb.Beta(1, 1), {"1/2": 1}, None),
        (rb.Finite(range(5)), lambda n: math.exp(-n), None),
        (rb.Finite(range(50)), lambda n: math.exp(-n), None),
        (rb.Finite(range(50)), lambda n: 20 - n, None),
        (rb.Finite(range(50)), lambda n: rb.Binomial(2, n / 40), 2),
        (rb.Finite(range(5)), lambda a, b, c: 1, None),
        (rb.Normal(0, sd=1), lambda p: rb.Binomial(2, p), 2),
        (rb.Uniform(0, 1), lambda p: rb.Binomial(2, 5 * p * (1 - p)), 2),
        (rb.Uniform(-1, 2), lambda t: rb.Normal(0, sd=t), 1),
        (rb.Uniform(0, 9), lambda n: math.comb(n, 2), None),
        (rb.Uniform(-1, 1), lambda t, x: t * x, [1, 1]),
        (rb.Uniform(0, 1), lambda t: 1 if t < 0.5 else 2, None),
    ],
)
def test_a_faulty_likelihood_is_refused(prior, model, outcome):
    with pytest.raises(rb.InvalidInput):
        rb.posterior(prior, model, outcome)


@pytest.mark.spec("PREDICTIVE")
def test_a_partial_table_predicts_nothing():
    with pytest.raises(rb.InvalidInput, match="exactly 1"):
        rb.predictive({"a": 1}, {"a": {"H": "1/2"}})


@pytest.mark.spec("BAYES-DIAGNOSE")
@given(chances, chances, chances, st.text("+-", max_size=6))
def test_diagnose_multiplies_the_odds(prevalence, sensitivity, specificity, results):
    ratios = {"+": sensitivity / (1 - specificity), "-": (1 - sensitivity) / specificity}
    odds = prevalence / (1 - prevalence) * math.prod(ratios[sign] for sign in results)
    test = {"prevalence": prevalence, "sensitivity": sensitivity, "specificity": specificity}
    assert is_exactly(rb.diagnose(**test, results=results), odds / (1 + odds))
    assert rb.diagnose(**test, results=[sign == "+" for sign in results]) == odds / (1 + odds)


@pytest.mark.spec("BAYES-DIAGNOSE")
def test_diagnose_refuses():
    with pytest.raises(rb.InvalidInput, match="results"):
        rb.diagnose(prevalence="2%", sensitivity="99%", specificity="99%", results="+?")
    with pytest.raises(rb.InvalidInput, match="sensitivity"):
        rb.diagnose(prevalence="2%", sensitivity=99, specificity="99%")
    with pytest.raises(rb.Undefined):
        rb.diagnose(prevalence=0, sensitivity=1, specificity=1, results="+")


@pytest.mark.spec("BAYES-FACTOR")
@given(betas, chances, counts, wholes)
def test_a_bayes_factor_is_the_change_in_odds_and_ignores_the_stopping_rule(slab, null, s, f):
    spike, data = rb.PointMass(null), (rb.FixedTrials(s + f), s)
    factor = rb.bayes_factor(slab, spike, *data)
    assert is_exactly(factor, rb.bayes_factor(slab, spike, rb.UntilFailures(f), s))
    weights = rb.posterior(rb.Mixture([slab, spike], weights=[1, 3]), *data).weights
    assert is_exactly(weights[0] / weights[1], factor / 3)
    # Savage and Dickey: it is also the prior density at the null over the posterior density.
    assert agree(factor, slab.pdf(null) / rb.posterior(slab, *data).pdf(null))


@pytest.mark.spec("BAYES-FACTOR")
def test_bayes_factors_at_the_edges():
    zero, one, flat = rb.PointMass(0), rb.PointMass(1), rb.Beta(1, 1)
    assert rb.bayes_factor(flat, zero, rb.FixedTrials(2), 1) == math.inf
    assert is_exactly(rb.bayes_factor(zero, flat, rb.FixedTrials(2), 1), 0)
    for priors in ((zero, one), (rb.Flat(), flat)):
        with pytest.raises(rb.Undefined):
            rb.bayes_factor(*priors, rb.FixedTrials(2), 1)


@pytest.mark.spec("BAYES-FACTOR")
@pytest.mark.parametrize("root", [100, 10**3, 10**9])
def test_lindleys_paradox(root):
    """At a fixed z of 5/2, and so a fixed P-value, the null wins as the sample grows."""
    n, z = root**2, Fraction(5, 2)
    data = rb.NormalMean(variance=Fraction(1, n)), z / root
    for_null = rb.bayes_factor(rb.PointMass(0), rb.Normal(0, sd=1), *data)
    assert agree(for_null, rb.sqrt(1 + n) * rb.exp(-(z**2) / 2 * n / (n + 1)))
    assert for_null > Fraction(root, 25)
