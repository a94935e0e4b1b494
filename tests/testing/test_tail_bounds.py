"""Each bound against the exact chance, found by listing every outcome."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from refbayes.testing.autocorrelation import mixing
from refbayes.testing.tail_bounds import count_bound, drift_exponent, mean_bound, misfit_exponent

pytestmark = pytest.mark.spec("DRAWS-RATE")

# The bounds are worked in doubles, and are exact when every draw takes the top score.
ROUNDING = 1 + 1e-9


@given(
    st.lists(st.integers(0, 50), min_size=2, max_size=6).filter(any),
    st.sampled_from([1, 3, 20, 150]),
)
def test_the_bound_on_a_mean_holds_at_every_possible_sum(weights, count):
    chances = np.array(weights) / sum(weights)
    law = np.ones(1)
    for _ in range(count):
        law = np.convolve(law, chances)
    possible = chances > 0
    for total, exact in enumerate(np.cumsum(law[::-1])[::-1]):
        scores = np.arange(len(weights), dtype=float)[possible]
        exponent, factor = mean_bound(scores, chances[possible], total / count, count)
        assert exact <= math.exp(-exponent) * factor * ROUNDING + 1e-300


def test_the_bound_on_a_mean_is_close():
    exponent, factor = mean_bound(np.array([0.0, 1.0]), np.array([0.5, 0.5]), 0.525, 10_000)
    assert math.exp(-exponent) * factor < 1.5 * stats.binom.sf(5249, 10_000, 0.5)


@pytest.mark.parametrize("count", [1, 7, 400, 5000])
@pytest.mark.parametrize("chance", [1e-7, 0.01, 0.5, 0.999])
def test_the_bound_on_a_count_holds_and_is_close(count, chance):
    seen = np.arange(count + 1)
    exponent, factor = count_bound(seen / count, np.full(count + 1, chance), count)
    exact, bound = stats.binom.sf(seen - 1, count, chance), np.exp(-exponent) * factor
    assert (exact <= bound * ROUNDING + 1e-300).all()
    far = (exact > 1e-200) & (exact < 1e-5)
    assert (bound[far] < 1.2 * exact[far]).all()


def test_the_bayes_factor_has_mean_one_so_markovs_inequality_bounds_it():
    chances, count, mean = np.array([0.1, 0.3, 0.6]), 12, 0
    for a, b in itertools.combinations_with_replacement(range(count + 1), 2):
        counts = [a, b - a, count - b]
        exponent = misfit_exponent(np.array([a, 0, b - a, 0, count - b]), chances)
        mean += stats.multinomial.pmf(counts, count, chances) * math.exp(exponent) * (exponent > 0)
    assert 0.3 < mean <= 1


@pytest.mark.spec("DRAWS-ROUNDING")
def test_draws_astride_a_cut_never_add_to_the_bayes_factor():
    chances = np.array([0.2, 0.3, 0.5])
    ways = [misfit_exponent(np.array([90 + k, 0, 10 - k, 0, 20]), chances) for k in range(7)]
    assert 0 < misfit_exponent(np.array([90, 6, 4, 0, 20]), chances) <= min(ways)


@pytest.mark.spec("KERNEL-CHECK")
def test_a_gamblers_wealth_has_mean_one_when_a_rare_loss_pays_for_many_gains():
    count, loss, mean = 60, Fraction(1, 10), 0
    for losses in range(count + 1):
        exponent = drift_exponent(np.array([-9.0] * losses + [1.0] * (count - losses)), 9)
        chance = math.comb(count, losses) * loss**losses * (1 - loss) ** (count - losses)
        mean += chance * math.exp(exponent) * (exponent > 0)
    assert 0.3 < mean <= 1


@pytest.mark.spec("DRAWS-CHAINS")
@pytest.mark.parametrize(("count", "memory"), [(7, 1), (500, 1), (501, 5), (500, 80)])
def test_geyers_time_is_the_same_from_a_few_lags_or_all(count, memory):
    noise = np.random.default_rng(count).normal(size=count + memory - 1)
    x = np.convolve(noise, np.ones(memory), "valid")
    x -= x.mean()
    covariances = np.append(np.correlate(x, x, "full")[count - 1 :], 0)
    variance, last = -covariances[0], math.inf
    for lag in range(0, count, 2):
        last = max(min(last, covariances[lag] + covariances[lag + 1]), 0)
        variance += 2 * last
    # Dividing by a small sum of squares keeps the time clear of its floor of 1.
    assert mixing(x[:, None], np.array([1e-3])).time == pytest.approx(variance / 1e-3)
