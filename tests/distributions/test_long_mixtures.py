"""Mixtures with many components of one family, and the regions of mixtures, against mpmath."""

import pickle
import random
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from flint import arb

import refbayes as rb
from refbayes.exact import closed_form, row_sum, sign_intervals, solve
from refbayes.exact.calculus.searches import level_sets
from refbayes.exact.calculus.searches.highest import high_ranges
from refbayes.exact.calculus.searches.taylor import taylor
from refbayes.exact.core.balls import precision
from tests.reference.distributions import DENSITY

FAMILIES = {
    "Normal": (lambda m, s: rb.Normal(m, sd=s), [(-300, 300), (5, 30)], -mpmath.inf),
    "StudentT": (rb.StudentT, [(10, 90), (-300, 300), (10, 30)], -mpmath.inf),
    "Gamma": (lambda a, rate: rb.Gamma(a, rate=rate), [(20, 900), (10, 20)], 0),
    "Beta": (rb.Beta, [(20, 900), (20, 900)], 0),
}


def drawn(name):
    """A mixture, and its density in mpmath."""
    build, ranges, lowest = FAMILIES[name]
    rng = random.Random(name)
    rows = [
        [F(rng.randint(*ends), 10) for ends in ranges] for _ in range(48 if lowest == 0 else 16)
    ]
    weights = [rng.randint(1, 9) for _ in rows]

    def density(x):
        heights = (DENSITY[name](x, *map(mpmath.mpmathify, row)) for row in rows)
        return mpmath.fdot(weights, heights) / sum(weights)

    return rb.Mixture([build(*row) for row in rows], weights), density


@pytest.mark.spec("DIST-MODES", "DIST-HPD")
@pytest.mark.parametrize("name", FAMILIES)
def test_the_mode_and_the_region_of_many_components(name):
    mixture, density = drawn(name)
    [mode], region = mixture.modes(), mixture.hpd("0.8")
    with mpmath.workdps(30):
        start = mpmath.mpf(mode)
        peak = mpmath.findroot(lambda x: mpmath.diff(density, x), (start, start * (1 + 1e-9)))
        assert rb.digits(mode) == rb.digits(peak)
        region = [[mpmath.mpf(end) for end in ends] for ends in region]
        assert len({rb.digits(density(end)) for ends in region for end in ends}) == 1
        height = density(region[0][0])
    for x in mpmath.linspace(*map(float, mixture.interval("0.999")), 60):
        assert density(x) <= density(peak)
        assert (density(x) > height) == any(low < x < high for low, high in region)
    held = sum(
        weight * (part.cdf(high) - part.cdf(low))
        for weight, part in zip(mixture.weights, mixture.components, strict=True)
        for low, high in region
    )
    assert rb.digits(held) == rb.digits("0.8")


@pytest.mark.spec("DIST-MIXTURE")
@pytest.mark.parametrize("name", FAMILIES)
def test_a_quantile_of_many_components_leaves_its_level(name):
    mixture, _ = drawn(name)
    x = pickle.loads(pickle.dumps(mixture.isf("1e-30")))
    tail = sum(w * part.sf(x) for w, part in zip(mixture.weights, mixture.components, strict=True))
    assert rb.digits(tail, 40) == rb.digits("1e-30", 40)


@pytest.mark.spec("DIST-ENTROPY")
def test_far_components_add_their_entropies():
    """They overlap by less than exp(-100)."""
    mixture = rb.Mixture([rb.Normal(30 * (k % 2), sd=1) for k in range(16)])
    assert rb.digits(mixture.entropy()) == rb.digits(rb.log(2) + rb.Normal(0, sd=1).entropy())


@pytest.mark.spec("DIST-MODES")
def test_a_peak_of_tiny_weight_is_found_among_heavy_ones():
    broad = [rb.Normal(k, sd=1) for k in range(40)]
    mixture = rb.Mixture([*broad, rb.Normal("20.3", sd="1e-40")], [1] * 40 + ["1e-38"])
    assert rb.digits(mixture.modes()) == [rb.digits("20.3")]


@pytest.mark.spec("DIST-MODES")
def test_ripples_of_one_part_in_a_hundred_million_are_resolved():
    """On a lattice the density ripples by 2 exp(-2 π**2), and is highest at the middle points."""
    modes = rb.Mixture([rb.Normal(k, sd=1) for k in range(40)]).modes()
    assert rb.digits(modes) == rb.digits([19, 20])


@pytest.mark.spec("DIST-SIGNS")
def test_a_taylor_polynomial_holds_its_function_and_slope():
    with precision(64):
        polynomial = taylor(lambda x: (3 * x).exp(), arb(1, 0.5), 3)
        for x in (arb(0.5), arb(1.25), arb(1.5)):
            assert polynomial(x - 1).contains((3 * x).exp())
            assert polynomial.derivative()(x - 1).contains(3 * (3 * x).exp())
        assert taylor(lambda x: x.log(), arb(1, 2), 3) is None


@pytest.mark.spec("DIST-MODES", "DIST-HPD")
def test_many_components_that_pull_both_ways_at_an_end():
    shapes = ["0.6", "0.6", *range(2, 50)]
    assert rb.Mixture([rb.Gamma(a, rate=k + 1) for k, a in enumerate(shapes)]).modes() == [0]
    spikes = [rb.InverseGamma(k, scale=1) for k in range(1, 20)]
    mixture = rb.Mixture([*spikes, *(rb.Normal(k, sd=9) for k in range(16))])
    [(low, high)] = mixture.hpd("0.3")
    assert rb.digits(mixture.pdf(low)) == rb.digits(mixture.pdf(high))


@pytest.mark.spec("DIST-MODES")
def test_many_peaks_that_agree_to_a_hundred_digits_tie():
    """Each of the two outer peaks lacks a neighbour, which adds exp(-200) to the others."""
    modes = rb.Mixture([rb.Normal(20 * k, sd=1) for k in range(20)]).modes()
    assert [round(float(mode)) for mode in modes] == list(range(20, 380, 20))


@pytest.mark.spec("DIST-SIGNS")
def test_a_negligible_term_still_decides_where_the_rest_cancel():
    def function(x):
        return (rb.exp(x) - rb.exp(1)) ** 2 * rb.exp(x) - rb.exp(-x - 60)

    signs = [stretch.sign for stretch in sign_intervals(function, rb.number(0), rb.number(3))]
    assert signs == [1, -1, 1]


def test_a_sum_of_rows_keeps_its_digits_after_far_rows_are_set_aside():
    rows = [[rb.number(k)] for k in range(60)]
    summed = row_sum(lambda x, m: rb.exp(-((x - m) ** 2)), rows)
    for k in range(1, 120):
        x = 7 + rb.sqrt(k) / 9
        with mpmath.workdps(50):
            right = mpmath.fsum(mpmath.exp(-((mpmath.mpf(x) - m) ** 2)) for m in range(60))
        assert rb.digits(summed(x), 30) == rb.digits(right, 30)
    assert rb.cross_check(summed(x))


@pytest.mark.spec("DIST-HPD")
def test_newtons_method_and_the_nested_roots_give_one_region(monkeypatch):
    def region():
        mixture = rb.Mixture([rb.Normal(0, sd=1), rb.Normal(5, sd=2), rb.Gamma(40, rate=2)])
        return rb.digits(mixture.hpd("0.7"), 60)

    quick = region()
    monkeypatch.setattr(level_sets, "_MAX_STEPS", 0)
    assert quick == region()


@pytest.mark.spec("DIST-SIGNS")
def test_a_root_of_a_polynomial_may_be_an_end_of_the_range():
    found = sign_intervals(lambda x: (x * x - 2) ** 3 * (x * x - 3), -rb.sqrt(2), rb.number(4))
    assert [stretch.sign for stretch in found] == [1, -1, 1]
    assert rb.digits([s.start for s in found[1:]]) == rb.digits([rb.sqrt(2), rb.sqrt(3)])


@pytest.mark.spec("DIST-MODES")
def test_a_far_root_is_not_taken_for_a_fraction():
    """Some fraction fits its first enclosure by chance, and trying one in a mixture is slow."""
    far = rb.number(10**12)
    root = solve(lambda x: (x - far) ** 2, rb.number(2), far, far + 2, guess=far + 1)
    assert root.op.candidate(root) is None


@pytest.mark.spec("DIST-SIGNS")
def test_a_turn_very_near_an_end():
    """The light component lifts the density again some 1e-40 from the end."""
    parts = [rb.Beta(2, 3 + F(k, 100)) for k in range(48)]
    plain = rb.Mixture(parts)
    dist = rb.Mixture([plain, rb.Beta(3, 1)], [1, F(1, 10**40)])
    assert rb.digits(*dist.modes(), 20) == rb.digits(*plain.modes(), 20)


@pytest.mark.spec("DIST-HPD")
def test_a_region_with_three_lobes_has_one_height_and_its_level():
    mixture = rb.Mixture([rb.Normal(0, sd=1), rb.Normal(5, sd=2), rb.Normal(20, sd=3)])
    with mpmath.workdps(50):
        ends = [mpmath.mpf(x) for pair in rb.digits(mixture.hpd("0.7"), 45) for x in pair]
        laws = (0, 1), (5, 2), (20, 3)
        heights = [sum(mpmath.npdf(x, *law) for law in laws) for x in ends]
        below = [sum(mpmath.ncdf(x, *law) for law in laws) / 3 for x in ends]
        assert len(ends) == 6
        assert max(heights) - min(heights) < 1e-42
        assert abs(sum(below[1::2]) - sum(below[::2]) - mpmath.mpf("0.7")) < 1e-42


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("far", [3, 300])
def test_the_highest_ranges_hold_the_mode(seed, far):
    """Far terms, which are settled early, make up most of the height at each peak."""
    rng = random.Random(seed)
    rows = [(rng.randint(-far * 8, far * 8) / 8, rng.randint(4, 16) / 8) for _ in range(60)]
    rows += [(far * 3, far * 4 + k) for k in range(60)]
    weights = [1] * 60 + [far] * 60
    law = rb.Mixture([rb.Cauchy(*row) for row in rows], weights)

    def density(x):
        return sum(
            w * s / (s**2 + (x - loc) ** 2) for w, (loc, s) in zip(weights, rows, strict=True)
        )

    points = np.linspace(-2 * far, 5 * far, 50_001)
    best = points[density(points).argmax()]
    ranges = high_ranges(closed_form(law.pdf_inside), *law.support())
    assert any(start - far / 5_000 <= best <= stop + far / 5_000 for start, stop in ranges)
    assert sum(stop - start for start, stop in ranges) < 6 * far
    [mode] = law.modes()
    assert density(float(mode)) >= density(best) * (1 - 1e-12)
