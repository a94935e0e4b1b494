"""Small random instances, and comparisons of proved numbers."""

from fractions import Fraction

import mpmath
from hypothesis import strategies as st

import refbayes as rb

small = st.integers(0, 5)
whole = st.integers(1, 4)
pair = st.tuples(whole, whole)
value = st.integers(-12, 12).map(lambda n: Fraction(n, 2))
size = st.integers(1, 12).map(lambda n: Fraction(n, 3))
chance = st.integers(1, 9).map(lambda n: Fraction(n, 10))


def lists(elements, count):
    return st.lists(elements, min_size=count, max_size=count)


def gamma(prior):
    return rb.Gamma(prior[0], rate=prior[1])


def location(prior):
    return rb.Normal(prior[0], sd=prior[1]) if prior else rb.Flat()


@st.composite
def change_points(draw):
    counts = draw(st.lists(small | st.none(), min_size=1, max_size=6))
    weights = draw(st.dictionaries(st.integers(0, len(counts)), whole, min_size=1))
    changes = {k: Fraction(weight, sum(weights.values())) for k, weight in weights.items()}
    priors = draw(lists(pair, 2))
    post = rb.change_point(counts, rate=list(map(gamma, priors)), change=rb.Finite(changes))
    return post, (counts, priors, changes)


@st.composite
def linkages(draw):
    counts, prior = draw(lists(small, 4)), draw(pair)
    return rb.linkage(counts, prior=rb.Beta(*prior)), (counts, prior)


@st.composite
def imperfect_tests(draw):
    tested = draw(small)
    positives, priors = draw(st.integers(0, tested)), draw(lists(pair, 3))
    p, s, c = (rb.Beta(*prior) for prior in priors)
    post = rb.imperfect_test(positives, tested, prevalence=p, sensitivity=s, specificity=c)
    return post, (positives, tested, priors)


@st.composite
def poisson_mixtures(draw):
    counts = draw(st.lists(st.integers(0, 3) | st.just(17), min_size=1, max_size=7))
    weight, rates = draw(pair), draw(lists(pair, 2))
    post = rb.poisson_mixture(counts, weight=rb.Beta(*weight), rates=list(map(gamma, rates)))
    return post, (counts, weight, rates)


@st.composite
def pump_data(draw):
    counts = draw(st.lists(small, min_size=1, max_size=3))
    return counts, draw(lists(size, len(counts))), draw(whole)


@st.composite
def school_data(draw):
    y = draw(st.lists(value, min_size=1, max_size=3))
    return y, draw(lists(size, len(y)))


@st.composite
def regression_data(draw):
    """y, and rows that start with the intercept's 1. Columns may be collinear."""
    y, width = draw(st.lists(value, min_size=1, max_size=4)), draw(st.integers(0, 2))
    return y, [[Fraction(1), *draw(lists(value, width))] for _ in y]


def predictors(design):
    return list(zip(*design, strict=True))[1:]


def overlap(x, y):
    """Whether their enclosures at 30 digits meet."""
    (low, high), (other_low, other_high) = rb.bounds(x, 30), rb.bounds(y, 30)
    return low <= other_high and other_low <= high


def rounds_alike(ours, reference):
    """To 10 digits, for a reference that mpmath worked out to 20."""
    return rb.digits(ours, 10) == rb.digits(mpmath.mpf(reference), 10)
