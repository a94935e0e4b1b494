"""The methods that only large chains use, and the limits."""

import itertools
import math
import pickle
from fractions import Fraction as F

import mpmath
import pytest

import refbayes as rb
from tests.markov.test_against_reference import beta_binomial_matrix, overlap
from tests.reference import markov as reference


def ehrenfest(n, stay):
    """Its eigenvalues are stay + (1 - stay) (1 - 2k / n), and x - n / 2 has that of k = 1."""
    rows = {
        x: {x - 1: (1 - stay) * F(x, n), x: stay, x + 1: (1 - stay) * F(n - x, n)}
        for x in range(n + 1)
    }
    return rb.MarkovChain({x: {y: p for y, p in row.items() if p} for x, row in rows.items()})


@pytest.mark.spec("CHAIN-GAP")
@pytest.mark.parametrize(("last_leads_to", "gap"), [(50, 1), (0, F(1, 3))])
def test_gaps_that_squaring_cannot_single_out(last_leads_to, gap):
    """Beside 1, the eigenvalues are one Jordan block at 0, or 2/3 times the roots of unity."""
    rows = [[F(1, 3)] + [0] * 50 for _ in range(51)]
    for row, following in zip(rows, [*range(1, 51), last_leads_to], strict=True):
        row[following] += F(2, 3)
    assert rb.MarkovChain(rows).spectral_gap().as_integer_ratio() == gap.as_integer_ratio()


def walk(size):
    return rb.metropolis_hastings(range(size), lambda x: [x - 1, x + 1])


@pytest.mark.spec("CHAIN-GAP", "CHAIN-VARIANCE", "CHAIN-MATRIX")
@pytest.mark.parametrize(("stay", "gap"), [(F(1, 2), F(1, 300)), (F(1, 1000), F(1, 500))])
def test_short_answers_on_a_long_chain_are_fractions(stay, gap):
    chain = ehrenfest(300, stay)
    answers = chain.spectral_gap(), chain.autocorrelation_time()
    assert answers == (gap, 300 / (1 - stay) - 1)
    assert all(isinstance(x, F) for x in answers)


@pytest.mark.spec("CHAIN-GAP", "CHAIN-VARIANCE")
def test_irrational_answers_on_a_long_chain():
    gap = pickle.loads(pickle.dumps(walk(120).spectral_gap()))
    with mpmath.workdps(80):
        assert rb.digits(gap, 50) == rb.digits(str(1 - mpmath.cos(mpmath.pi / 120)), 50)
    stay = rb.exp(-1)
    chain = ehrenfest(60, stay)
    assert overlap(chain.spectral_gap(), (1 - stay) / 30)
    assert overlap(chain.autocorrelation_time(), 60 / (1 - stay) - 1)


@pytest.mark.spec("CHAIN-GAP", "CHAIN-VARIANCE")
def test_short_answers_on_a_dense_chain_are_fractions():
    """The independence sampler's gap is the least q / π."""
    weights = {x: 1 + x * x % 97 for x in range(130)}
    gap = rb.metropolis_hastings(weights, rb.Finite(range(130))).spectral_gap()
    time = rb.beta_binomial_chain(200, 2, 4).autocorrelation_time(lambda x: x)
    assert isinstance(gap, F) and gap == F(sum(weights.values()), 130 * max(weights.values()))
    assert isinstance(time, F) and time == 1 + F(400, 6)


@pytest.mark.spec("CHAIN-GAP")
def test_the_gap_of_a_walk_on_a_plane():
    """A step along one of two lines averages their eigenvalues, so the second is double."""
    chain = rb.metropolis_hastings(
        list(itertools.product(range(26), repeat=2)),
        lambda s: [(s[0] + 1, s[1]), (s[0] - 1, s[1]), (s[0], s[1] + 1), (s[0], s[1] - 1)],
    )
    with mpmath.workdps(60):
        assert rb.digits(chain.spectral_gap(), 40) == rb.digits(
            (1 - mpmath.cospi(mpmath.mpf(1) / 26)) / 2, 40
        )


@pytest.mark.spec("CHAIN-GAP")
@pytest.mark.parametrize("stay", [0, F(1, 100), F(1, 2)])
def test_the_gap_of_a_dense_ring(stay):
    """A circulant's eigenvalues are sums of cosines. With odd moves alone, one is near -1."""
    size, moves = 62, {k: F(1, abs(k)) for k in (*range(-15, 16, 2), -14, 14)}
    moves = {k: (1 - stay) * w / sum(moves.values()) for k, w in moves.items()} | {0: stay}
    chain = rb.MarkovChain({x: {(x + k) % size: p for k, p in moves.items()} for x in range(size)})
    with mpmath.workdps(90):
        modulus = max(
            abs(
                sum(
                    mpmath.cospi(mpmath.mpf(2 * j * k) / size) * p.numerator / p.denominator
                    for k, p in moves.items()
                )
            )
            for j in range(1, size)
        )
        gap = pickle.loads(pickle.dumps(chain.spectral_gap()))
        assert rb.digits(gap, 70) == rb.digits(1 - modulus, 70)
    assert isinstance(gap, F) == (stay < F(1, 2))


@pytest.mark.spec("CHAIN-GAP")
def test_short_gaps_of_chains_that_are_not_reversible_are_fractions():
    collector = {x: {x: F(x, 1000), x + 1: 1 - F(x, 1000)} for x in range(1000)} | {1000: {1000: 1}}
    # Two independent parts: a turn with eigenvalues of modulus 1/2, and Ehrenfest's urn.
    turn, urn = (
        [[F(1, 2) * (y != (x + 2) % 3) for y in range(3)] for x in range(3)],
        ehrenfest(40, F(1, 2)),
    )
    pair = [[p * q for p in first for q in second] for first in turn for second in urn.matrix()]
    for transitions, right in [(collector, F(1, 1000)), (pair, F(1, 40))]:
        gap = rb.MarkovChain(transitions).spectral_gap()
        assert isinstance(gap, F) and gap == right


@pytest.mark.spec("CHAIN-DISTANCE")
@pytest.mark.parametrize(("size", "level"), [(80, "1/4"), (64, "1e-20")])
def test_the_mixing_time_of_a_slow_walk(size, level):
    """From an end, the law is a sum of cosines."""

    def distance(steps):
        angles = [mpmath.pi * k / size for k in range(1, size)]
        terms = [(a, mpmath.cos(a) ** steps * mpmath.cos(a / 2)) for a in angles]
        terms = [(a, weight) for a, weight in terms if abs(weight) > 1e-45]
        return (
            sum(abs(sum(w * mpmath.cos(a * (x + 0.5)) for a, w in terms)) for x in range(size))
            / size
        )

    steps = walk(size).mixing_time(level)
    assert walk(size).mixing_time(level, start=0) == steps
    with mpmath.workdps(50):
        assert distance(steps) <= mpmath.mpmathify(level) < distance(steps - 1)


@pytest.mark.spec("CHAIN-DISTANCE")
def test_a_tie_on_a_long_chain_is_settled_exactly():
    assert walk(70).mixing_time(1 - F(5, 70)) == walk(70).mixing_time(1 - F(5, 70), start=0) == 4
    assert walk(3000).mixing_time(1 - F(5, 3000), start=0) == 4


@pytest.mark.spec("CHAIN-METROPOLIS")
def test_every_form_of_one_proposal_gives_one_chain():
    target, offers = (
        {0: 1, 1: 4, 2: 2},
        {x: {x - 1: 1, (x + 1) % 3: 2, (x + 2) % 3: 1} for x in range(3)},
    )
    offers[1], offers[2] = {0: 2, 2: 2}, {0: 2, 1: 2}
    right = reference.metropolis_hastings(target, offers)
    for proposal in (offers, lambda x: [y for y, count in offers[x].items() for _ in range(count)]):
        assert rb.metropolis_hastings(target, proposal).matrix() == right
    turn = {0: {1: F(2, 3), 2: F(1, 3)}, 1: {0: 1}, 2: {0: F(1, 2), 1: F(1, 2)}}
    chain = rb.metropolis_hastings(target, rb.MarkovChain(turn))
    assert chain.matrix() == reference.metropolis_hastings(target, turn)


@pytest.mark.spec("CHAIN-STATIONARY")
def test_a_long_chain_that_is_not_reversible():
    climb = rb.MarkovChain({x: {0: F(1, 3), min(x + 1, 999): F(2, 3)} for x in range(1000)})
    chance = climb.stationary().pmf(20)
    assert isinstance(chance, F) and chance == F(2, 3) ** 20 / 3


@pytest.mark.spec("CHAIN-DISTANCE")
def test_the_worst_start_of_a_long_chain():
    assert walk(300).distance(4) == 1 - F(5, 300)


@pytest.mark.spec("CHAIN-DISTANCE")
def test_a_guessed_mixing_time_is_the_least():
    chain = ehrenfest(70, F(1, 2))
    # From 0, the 70 balls are in the other urn as if by coin tosses, once each has been picked.
    picked, steps = [F(1)] + [F(0)] * 70, 0

    def distance():
        law = (sum(p * math.comb(k, x) / 2**k for k, p in enumerate(picked)) for x in range(71))
        return sum(abs(p - F(math.comb(70, x), 2**70)) for x, p in enumerate(law)) / 2

    while steps < 150 or distance() > F(1, 4):
        picked, steps = (
            [(k * picked[k] + (71 - k) * picked[k - 1] * (k > 0)) / 70 for k in range(71)],
            steps + 1,
        )
    assert steps > 150
    assert chain.mixing_time(start=0) == chain.mixing_time() == steps


@pytest.mark.spec("CHAIN-BETA-BINOMIAL")
def test_long_beta_binomial_chains():
    matrix = beta_binomial_matrix(64, F(1, 2), 3)
    law = rb.beta_binomial_chain(64, "1/2", 3).law(2, 5)
    assert law.weights == reference.times([matrix[5]], matrix)[0]
    for a in (2, rb.sqrt(2)):
        centre, root = 300 * a / rb.number(a + 4), 300 / rb.number(304 + a)
        mean = rb.beta_binomial_chain(300, a, 4).law(20, 7).mean()
        assert overlap(mean, centre + root**20 * (7 - centre))
    chain = rb.beta_binomial_chain(10**5, 2, 4)
    assert (chain.is_irreducible(), chain.period(), chain.is_reversible()) == (True, 1, True)
    law = rb.beta_binomial_chain(1_001, 2, 4).stationary()
    assert law.pmf(8) / law.pmf(7) == F(994 * 9, 8 * 997) and law.mean() == F(1_001, 3)
    assert chain.autocorrelation(2) == F(10**5, 10**5 + 6) ** 2
    small = rb.beta_binomial_chain(5, 2, 4)
    assert small.asymptotic_variance() == small.asymptotic_variance(lambda x: x)


@pytest.mark.spec("CHAIN-MATRIX", "CHAIN-SAMPLE", "CHAIN-BETA-BINOMIAL", "CHAIN-DISTANCE")
@pytest.mark.parametrize(
    "ask",
    [
        lambda: rb.beta_binomial_chain(250_000, 1, 1),
        lambda: rb.beta_binomial_chain(1_001, 1, 1).law(1, 0),
        lambda: rb.gibbs([min, min], values=[range(501)] * 2),
        lambda: rb.gibbs(
            rb.Finite(list(itertools.product(range(32), repeat=2))), blocks=[0, 1] * 500
        ),
        lambda: walk(2_001).matrix(),
        lambda: walk(1_000).law(10**9, 0),
        lambda: walk(3_000).mixing_time(start=0),
        lambda: walk(2).law(2**1024, 0),
        lambda: walk(2).sample(10**7 + 1),
    ],
)
def test_limits(ask):
    with pytest.raises(rb.TooLarge):
        ask()
