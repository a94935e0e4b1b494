"""The sum engine and its models, against brute force."""

import itertools
import math
import pickle
from fractions import Fraction
from functools import partial
from itertools import combinations_with_replacement

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import refbayes as rb
from refbayes.distributions.derived.delegates import Delegate
from refbayes.exact import WORK
from refbayes.models.posterior import Posterior
from tests.models import instances as some
from tests.reference import models as reference

FLAT, UNIT = rb.Beta(1, 1), rb.Gamma(1, rate=1)


def check_moments(post, weighted):
    """`weighted(powers)` is the chance of the data times the mean of a product of powers."""

    def moment(*names):
        return weighted([names.count(name) for name in post]) / post.evidence()

    assert moment() == 1
    for name in post:
        assert isinstance(post[name].mean(), Fraction)
        assert (post[name].mean(), post[name].moment(3)) == (moment(name), moment(*[name] * 3))
    for first, second in combinations_with_replacement(post, 2):
        assert post.cov(first, second) == moment(first, second) - moment(first) * moment(second)


def as_mixture(law):
    """A long table's compound, with one object for each of its rows."""
    while isinstance(law, Delegate):
        law = law.law
    if not hasattr(law, "mixing"):
        return law
    rows, weights = zip(*law.mixing.law.items(), strict=True)
    return rb.Mixture(list(map(law.given, rows)), weights)


def check_marginals(post, x):
    """Each marginal against its components, one at a time."""
    for law in post.values():
        if hasattr(parts := as_mixture(law), "components"):
            for method in ("pdf", "cdf", "sf"):
                for point in (x, 0, 1):
                    values = [getattr(part, method)(point) for part in parts.components]
                    plain = sum(w * v for w, v in zip(parts.weights, values, strict=True))
                    assert some.overlap(getattr(law, method)(point), plain), (method, point)


@pytest.mark.spec("MODEL-CHANGE-POINT", "MODEL-SUM")
@given(some.change_points(), some.size)
def test_change_point(instance, x):
    post, model = instance
    check_moments(post, partial(reference.change_point, *model))
    check_marginals(post, x)


@pytest.mark.spec("MODEL-LINKAGE")
@given(some.linkages(), some.chance)
def test_linkage(instance, x):
    post, model = instance
    check_moments(post, partial(reference.linkage, *model))
    check_marginals(post, x)
    assert isinstance(post["theta"].cdf(x), Fraction)


@pytest.mark.spec("MODEL-IMPERFECT-TEST")
@given(some.imperfect_tests(), some.chance)
def test_imperfect_test(instance, x):
    post, model = instance
    check_moments(post, partial(reference.imperfect_test, *model))
    check_marginals(post, x)


@pytest.mark.spec("MODEL-POISSON-MIXTURE")
@given(some.poisson_mixtures(), some.chance)
def test_poisson_mixture(instance, x):
    post, model = instance
    check_moments(post, partial(reference.poisson_mixture, *model))
    check_marginals(post, x)


@pytest.mark.spec("MODEL-POISSON-MIXTURE")
@pytest.mark.parametrize("counts", [[0, 1, 2, 3, 4, 5, 6, 7, 8], [0, 1, 1, 2, 2, 3, 3, 4, 5, 5]])
def test_many_subsets_share_a_sum(counts):
    post = rb.poisson_mixture(counts, rates=[UNIT, rb.Gamma(3, rate=2)])
    expected = reference.poisson_mixture(counts, (1, 1), [(1, 1), (3, 2)], [0, 0, 0])
    assert post.evidence() == expected


@pytest.mark.spec("MODEL-POISSON-MIXTURE")
def test_two_hundred_counts_under_equal_priors_treat_the_components_alike():
    post = rb.poisson_mixture([0, 1, 2, 1] * 45 + [3, 5] * 10, rates=UNIT)
    assert some.overlap(post["weight"].mean(), Fraction(1, 2))
    assert some.overlap(post["rate[1]"].cdf(1), 1 - post["rate[2]"].sf(1))


@pytest.mark.spec("MODEL-SUM")
def test_quantiles_and_far_tails_with_fractional_priors():
    jeffreys = rb.Beta("1/2", "1/2")
    posts = [
        rb.imperfect_test(3, 7, prevalence=jeffreys, sensitivity=jeffreys, specificity=FLAT),
        rb.poisson_mixture([0, 1, 2, 5], weight=jeffreys, rates=rb.Gamma("1/3", rate="1/7")),
    ]
    for law in (law for post in posts for law in post.values()):
        plain = as_mixture(law)
        assert some.overlap(plain.cdf(law.ppf("1e-40")), rb.number("1e-40"))
        assert some.overlap(plain.sf(law.isf("0.3")), rb.number("0.3"))
        assert law.pdf(0) == math.inf or law.pdf(0) == plain.pdf(0)


@pytest.mark.spec("MODEL-SUM")
@given(some.change_points())
def test_a_users_model_gives_what_the_built_in_one_does(instance):
    post, (counts, priors, changes) = instance

    def parts(k):
        halves = counts[: int(k)], counts[int(k) :]
        return zip(priors, ([x for x in half if x is not None] for half in halves), strict=True)

    def rates(k):
        laws = [rb.Gamma(a + sum(seen), rate=b + len(seen)) for (a, b), seen in parts(k)]
        return dict(zip(("early", "late"), laws, strict=True))

    def likelihood(k):
        return math.prod(reference.poisson_moment(*part) for part in parts(k))

    own = pickle.loads(pickle.dumps(rb.sum_out("change", rb.Finite(changes), likelihood, rates)))
    assert (own.evidence(), own.cov()) == (post.evidence(), post.cov())
    assert some.overlap(own["late"].cdf(1), post["late"].cdf(1))


@pytest.mark.spec("MODEL-SUM")
def test_values_that_the_data_rule_out_are_dropped():
    post = rb.sum_out(
        "n", rb.Binomial(3, "1/2"), lambda n: int(n >= 2), lambda n: {"x": rb.Beta(n - 1, 1)}
    )
    assert (post["n"].support(), post.evidence()) == ((2, 3), Fraction(1, 2))
    assert post["x"].mean() == Fraction(3, 4) / 2 + Fraction(1, 4) * 2 / 3
    with pytest.raises(rb.Undefined, match="impossible"):
        rb.sum_out("n", rb.Finite([1, 2]), lambda n: 0, lambda n: {})


@pytest.mark.spec("MODEL-CHANGE-POINT")
def test_missing_counts_as_numpy_and_pandas_hold_them():
    expected = rb.change_point([3, None, 0, 1], rate=UNIT)
    assert expected.change == rb.Finite([1, 2, 3])
    for counts in (np.array([3, np.nan, 0, 1]), pd.Series([3, None, 0, 1], dtype="Int64")):
        assert rb.change_point(counts, rate=UNIT) == expected


@pytest.mark.spec("MODEL-LIMITS")
@pytest.mark.parametrize(
    "build",
    [
        lambda: rb.linkage([10**12, 1, 1, 1]),
        lambda: rb.imperfect_test(5000, 10000, prevalence=FLAT, sensitivity=FLAT, specificity=FLAT),
        lambda: rb.poisson_mixture(range(1000), rates=UNIT),
        lambda: rb.poisson_mixture([0] * 100_000, rates=UNIT),
        lambda: rb.change_point(range(10**12), rate=UNIT),
        lambda: rb.sum_out("n", rb.Binomial(10**9, "1/2"), abs, dict),
    ],
)
def test_too_many_terms(build):
    with pytest.raises(rb.TooLarge):
        build()


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda: rb.change_point([1], rate=UNIT), "two"),
        (lambda: rb.change_point([], rate=UNIT), "counts"),
        (lambda: rb.change_point([1, -2], rate=UNIT), r"counts\[2\]"),
        (lambda: rb.change_point([1, 2], rate=FLAT), "rate"),
        (lambda: rb.change_point([1, 2]), "rate"),
        (lambda: rb.change_point([1, 2], rate=UNIT, change=rb.Finite([3])), "change"),
        (lambda: rb.change_point([1, 2], rate=UNIT, change=rb.Finite(["1/2"])), "change"),
        (lambda: rb.change_point([1, 2], rate=UNIT, change=rb.Uniform(0, 2)), "change"),
        (lambda: rb.linkage([1, 2, 3]), "four"),
        (lambda: rb.linkage([1, 2, 3, 4], prior=UNIT), "prior"),
        (lambda: rb.poisson_mixture([1], rates=[UNIT] * 3), "rates"),
        (
            lambda: rb.imperfect_test(3, 2, prevalence=FLAT, sensitivity=FLAT, specificity=FLAT),
            "most",
        ),
        (lambda: rb.sum_out("n", rb.Poisson(1), abs, dict), "prior"),
        (lambda: rb.sum_out("n", rb.Finite([1]), lambda n: -1, dict), "likelihood"),
        (lambda: rb.sum_out("n", rb.Finite([1]), abs, lambda n: FLAT), "given"),
        (lambda: rb.sum_out("n", rb.Finite([1, 2]), abs, lambda n: {str(n): FLAT}), "same names"),
    ],
)
def test_bad_input_is_named(build, named):
    with pytest.raises(rb.InvalidInput, match=named):
        build()


def _screening(positives, tested, p, s, c):
    return rb.imperfect_test(positives, tested, prevalence=p, sensitivity=s, specificity=c)


EVEN, HIGH, LOW = rb.Beta("2.5", "2.5"), rb.Beta("9.5", "1.5"), rb.Beta("1.5", "9.5")
RATE = rb.Gamma("1/2", rate=1)


@pytest.mark.spec("MODEL-SUM")
@pytest.mark.parametrize(
    ("build", "centres"),
    [
        (lambda: rb.poisson_mixture(range(12), rates=RATE), {"weight": "1/2"}),
        (lambda: rb.poisson_mixture(range(12), rates=RATE, weight=HIGH), {}),
        (lambda: rb.change_point([*range(20), *range(20)[::-1]], rate=RATE), {"change": 20}),
        (lambda: rb.change_point([1, 2, 2, 1], rate=[RATE, rb.Gamma(2, rate=1)]), {}),
        (lambda: _screening(5, 14, EVEN, HIGH, LOW), {"prevalence": "1/2"}),
        (lambda: _screening(7, 14, EVEN, HIGH, HIGH), {"prevalence": "1/2"}),
        (lambda: _screening(7, 14, HIGH, EVEN, EVEN), {"sensitivity": "1/2", "specificity": "1/2"}),
        (lambda: _screening(6, 14, EVEN, HIGH, HIGH), {}),
        (lambda: _screening(7, 14, LOW, HIGH, HIGH), {}),
    ],
)
def test_symmetry_gives_fractions_that_the_plain_sums_agree_with(build, centres):
    post = build()
    for marginal, plain in zip(post.values(), Posterior(post.statements).values(), strict=True):
        assert some.overlap(marginal.mean(), plain.mean())
        assert some.overlap(marginal.cdf("1/2"), plain.cdf("1/2"))
    for name, centre in centres.items():
        answers = post[name].mean(), post[name].median()
        assert all(isinstance(x, Fraction) and x == Fraction(centre) for x in answers)


@pytest.mark.spec("MODEL-SUM")
def test_modes_and_regions_of_a_long_table_match_those_of_its_components():
    law = _screening(7, 36, FLAT, rb.Beta(5, 1), rb.Beta(9, 2))["prevalence"]
    for ask in (lambda d: d.modes(), lambda d: d.hpd("0.9")[0]):
        assert rb.digits(ask(law), 20) == rb.digits(ask(as_mixture(law)), 20)


@pytest.mark.spec("MODEL-IMPERFECT-TEST")
@pytest.mark.parametrize(("positives", "tested"), [(112, 435), (1, 400), (99, 100)])
def test_the_mode_of_a_long_ladder(positives, tested):
    priors = {"sensitivity": rb.Beta(18, 3), "specificity": rb.Beta(30, 2)}
    law = rb.imperfect_test(positives, tested, prevalence=rb.Beta(1, 1), **priors)["prevalence"]
    weights = [mpmath.mpf(weight) for weight in as_mixture(law).weights]
    shapes = [(int(part.a), int(part.b)) for part in as_mixture(law).components]

    def density(x):
        return sum(
            w * x ** (a - 1) * (1 - x) ** (b - 1) / mpmath.beta(a, b)
            for w, (a, b) in zip(weights, shapes, strict=True)
        )

    [mode] = map(mpmath.mpf, law.modes())
    others = [mode - 1e-4, mode + 1e-4, *mpmath.linspace(0, 1, 11)]
    assert all(density(x) < density(mode) for x in others if 0 <= x <= 1 and x != mode)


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
