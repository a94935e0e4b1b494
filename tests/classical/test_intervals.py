"""Intervals under any stopping rule, the z-test, and users' functions of counts."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb


def shown(numbers):
    return [rb.digits(x, 20) for x in numbers]


@pytest.mark.spec("CLS-INTERVAL")
def test_a_rule_that_mimics_a_named_experiment_has_its_interval():
    for stop, named in [
        (lambda s, f: f == 3, rb.UntilFailures(3)),
        (lambda s, f: s + f == 12, rb.FixedTrials(12)),
    ]:
        interval = rb.confidence_interval(rb.StoppingRule(stop, max_trials=40), (9, 3))
        assert shown(interval) == shown(rb.confidence_interval(named, 9))


@pytest.mark.spec("CLS-INTERVAL")
@given(st.lists(st.sampled_from([0, 0, 1, Fraction(1, 3)]), min_size=7, max_size=7), st.data())
def test_an_interval_ends_where_the_test_starts_to_reject(chances, data):
    rule = rb.StoppingRule(lambda s, f: chances[(3 * s + f) % 7], max_trials=7)
    outcome = data.draw(st.sampled_from(rule.sampling("1/2").values))
    miss = Fraction(data.draw(st.sampled_from([3, 17, 41])), 101)
    lower, upper = rb.confidence_interval(rule, outcome, level=1 - 2 * miss)
    for end, side, outwards in ((lower, "greater", 1), (upper, "less", -1)):
        if end not in (0, 1):
            outside, inside = rb.bounds(end, 30)[::outwards]
            assert rb.p_value(rule, outcome, outside, side) <= miss
            assert rb.p_value(rule, outcome, inside, side) >= miss
        beyond = (x for k in range(21) if outwards * ((x := Fraction(k, 20)) - end) < 0)
        assert all(rb.p_value(rule, outcome, x, side) < miss for x in beyond)


@pytest.mark.spec("CLS-PVALUE", "CLS-INTERVAL", "CLS-UNBIASED")
def test_the_z_test():
    problem = rb.NormalMean(sd=2), [1, 2, 4, 5]
    with mpmath.workdps(40):
        tail, z = mpmath.ncdf(-2), mpmath.sqrt(2) * mpmath.erfinv(mpmath.mpf("0.95"))
        answers = [rb.p_value(*problem, 1, side) for side in ("greater", "less", "two-sided")]
        assert shown(answers) == shown([tail, 1 - tail, 2 * tail])
        assert shown(rb.confidence_interval(*problem)) == shown([3 - z, 3 + z])
    assert rb.unbiased_estimate(*problem) == 3
    with pytest.raises(rb.InvalidInput, match="null="):
        rb.p_value(*problem)


@pytest.mark.spec("STOP-RULE", "STOP-COVERAGE")
def test_counts_do_not_divide_as_floats():
    rule = rb.StoppingRule(lambda s, f: 1 / (s + f + 2), max_trials=5)
    assert rule.paths(1, 1) == 2 * Fraction(2, 3) * Fraction(1, 4)
    law = [math.comb(10, k) * Fraction(3**k * 7 ** (10 - k), 10**10) for k in range(11)]
    covered = rb.coverage(lambda k: ((k - 1) / 10, (k + 1) / 10), rb.FixedTrials(10), "0.3")
    assert covered == sum(law[2:5])


@pytest.mark.spec("STOP-COVERAGE")
def test_a_function_that_needs_ints_keeps_its_floats():
    assert rb.coverage(lambda k: (0, np.sqrt(k)), rb.FixedTrials(2), "1/2") == Fraction(3, 4)


@pytest.mark.spec("STOP-COVERAGE")
def test_an_endless_frequency_pickles_and_an_event_must_be_true_or_false():
    some = pickle.loads(pickle.dumps(rb.frequency(bool, rb.PoissonCounts(), 1)))
    assert shown([some]) == shown([1 - rb.exp(-1)])
    with pytest.raises(rb.InvalidInput, match="True or False"):
        rb.frequency(lambda k: np.eye(2), rb.FixedTrials(2), "1/2")


@pytest.mark.spec("CLS-INTERVAL")
def test_an_end_under_a_short_rule_may_be_a_fraction():
    once = rb.StoppingRule(lambda s, f: True, max_trials=50)
    assert repr(rb.confidence_interval(once, (1, 0))) == "(Fraction(1, 40), Fraction(1, 1))"
    lower, _ = rb.confidence_interval(rb.RandomStop(rb.Finite([2, 3])), (1, 1), alternative="less")
    assert repr(lower) == "Fraction(0, 1)"


@pytest.mark.spec("CLS-INTERVAL", "STOP-RANDOM")
def test_an_interval_when_the_trials_have_no_limit():
    ends = rb.confidence_interval(rb.RandomStop(rb.Poisson(4)), (3, 2), level="0.9")
    with mpmath.workdps(40):
        for end, way in zip(pickle.loads(pickle.dumps(ends)), (1, -1), strict=True):
            # Successes and failures are independent Poisson counts.
            s_rate, f_rate = 4 * mpmath.mpf(end), 4 * (1 - mpmath.mpf(end))
            tail = mpmath.exp(-4) * mpmath.fsum(
                s_rate**s * f_rate**f / math.factorial(s) / math.factorial(f)
                for s in range(50)
                for f in range(50)
                if s + f and way * (2 * s - 3 * f) >= 0
            )
            assert shown([tail]) == shown(["0.05"])
    with mpmath.workdps(25):
        assert shown([eval(rb.formula(ends[0]))]) == shown(ends[:1])


@pytest.mark.spec("CLS-INTERVAL")
@pytest.mark.parametrize("none", [39, 30])
def test_an_interval_that_would_be_empty(none):
    seldom = rb.RandomStop(rb.Finite({0: none, 8: 1}))
    assert rb.confidence_interval(seldom, (0, 0)) == (0, 1)
    with pytest.raises(rb.Undefined, match="every θ"):
        rb.confidence_interval(seldom, (4, 4))
    with pytest.raises(rb.Undefined, match="every θ"):
        rb.confidence_interval(seldom, (3, 5), level=1 - Fraction(1, none + 1), alternative="less")
