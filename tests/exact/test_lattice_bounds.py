"""Each error term of an integral in several dimensions, where it is the one that matters."""

from types import SimpleNamespace

import mpmath as m
import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from refbayes import Undecided, Undefined, digits, exp, expit, integral, log, maximum
from refbayes.distributions.derived.joint_density import JointDensity
from refbayes.exact import INFINITY, ONE, ZERO, closed_form, within
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.lattice import boxes, mesh, sectors
from refbayes.exact.calculus.lattice.evaluation import Chart
from refbayes.exact.calculus.lattice.fitting import Peak, at_points
from refbayes.exact.calculus.lattice.levels import Levels
from refbayes.exact.calculus.lattice.marginals import Profile
from refbayes.exact.calculus.lattice.panels import Interpolants, Panel, interpolation_errors
from refbayes.exact.calculus.lattice.regions import Region, working
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core import graph
from tests.exact.support import holds

pytestmark = pytest.mark.spec("NUM-INTEGRAL")

PLANE = [-INFINITY] * 2, [INFINITY] * 2
PLAIN = Chart(np.zeros(2), np.eye(2))

# Log densities of one variable, each with an integral of its density.
NORMAL = lambda x: -(x**2), lambda x: m.sqrt(m.pi) * m.erf(x) / 2
CAUCHY = lambda x: -log(1 + x**2), m.atan
LOGISTIC = lambda x: log(expit(x) * expit(-x)), lambda x: m.tanh(x / 2) / 2
GUMBEL = lambda x: x - exp(x), lambda x: -m.exp(-m.exp(min(x, 50)))
BOWL = lambda x: x**2, lambda x: m.sqrt(m.pi) * m.erfi(x) / 2
RAMP = lambda x: 5 * x, lambda x: m.exp(5 * x) / 5
MIXTURE = (
    lambda x: log(exp(100) + exp(x)) - x**2,
    lambda x: m.exp(100) * NORMAL[1](x) + m.exp(0.25) * NORMAL[1](x - 0.5),
)
PROPER = [NORMAL, CAUCHY, LOGISTIC, GUMBEL]

LAWS = st.tuples(*[st.sampled_from([*PROPER, BOWL, RAMP])] * 2)
CORNERS = st.tuples(*[st.integers(-12, 12)] * 2).map(lambda x: np.array([x]) / 4)
WIDTHS = st.tuples(*[st.sampled_from([0.125, 0.5, 1, 2])] * 2).map(np.array)


@pytest.fixture
def _working():
    with working():
        yield


in_lattice = pytest.mark.usefixtures("_working")


def region_of(laws):
    formula = closed_form(lambda x, y: laws[0][0](x) + laws[1][0](y), 2)
    return Region(formula, list(zip(*PLANE, strict=True)), "xy", range(2))


def mass(laws, lo, hi):
    parts = zip(laws, np.ravel(lo), np.ravel(hi), strict=True)
    return m.fprod(area(m.mpmathify(b)) - area(m.mpmathify(a)) for (_, area), a, b in parts)


def ball(value, log_error):
    return value + arb(0, arb(log_error).exp().upper())


def one_panel(region, lo, hi, nodes, rule, weight):
    """The sum and its log error on one box, whatever its nodes."""
    grid = mesh.Mesh(region.far_field, PLAIN, 20)
    heights = boxes.on_ellipses(PLAIN, lo, hi)(grid.density).height
    fits = Interpolants.of(grid.density, PLAIN, lo, hi, heights, np.array(nodes), float, 1e-12)
    grid.tiling.panels.append(Panel(fits, rule, PLAIN, float, np.ones(1, bool)))
    value, *_, [log_error] = grid.tiling.sums(weight, {})
    return value, log_error


@in_lattice
@pytest.mark.parametrize(
    ("nodes", "rule"),
    [((4, 40), (40, 40)), ((40, 6), (40, 40)), ((40, 40), (2, 40)), ((40, 40), (40, 4))],
)
@given(LAWS, CORNERS, WIDTHS)
def test_a_coarse_panel_encloses_its_integral(nodes, rule, laws, lo, widths):
    region = region_of(laws)
    value, log_error = one_panel(region, lo, lo + widths, nodes, rule, region.terms.one)
    assert log_error == np.inf or holds(ball(value, log_error), mass(laws, lo, lo + widths))


@in_lattice
@pytest.mark.parametrize(("nodes", "rule"), [((5, 5), (30, 30)), ((30, 30), (3, 3))])
def test_a_coarse_panel_allows_for_its_weight(nodes, rule):
    region, lo, hi = region_of([NORMAL, CAUCHY]), np.array([[0.0, 2]]), np.array([[1.0, 3]])
    weight = region.terms.exp(region.terms.sum(*[region.terms.node("variable", data=0)] * 20))
    value, log_error = one_panel(region, lo, hi, nodes, rule, weight)
    with m.workdps(100):
        truth = m.exp(100) * mass([NORMAL, CAUCHY], [-10, 2], [-9, 3])
    assert log_error < np.inf
    assert holds(ball(value, log_error), truth)


@in_lattice
def test_a_weight_that_vanishes_at_the_nodes_still_meets_the_gap():
    def legendre(x):
        return 35 * x**4 - 30 * x**2 + 3

    region = region_of([(lambda x: x**4 / 1000, None), (lambda y: -(y**2) / 10**9, None)])
    variables = region.formula.parameters
    [(_, weight)] = region.weighted(Function(variables, legendre(graph.variable(variables[0]))))
    lo, hi = np.array([[-1.0, 0]]), np.ones((1, 2))
    found = ball(*one_panel(region, lo, hi, (4, 20), (4, 20), weight))
    assert found.is_finite()
    assert holds(found, m.quad(lambda x: legendre(x) * m.exp(x**4 / 1000), [-1, 1]))


@in_lattice
@pytest.mark.parametrize("count", [2, 9, 40])
def test_an_axis_magnifies_the_errors_of_later_ones(count):
    """Errors of alternating sign at the nodes make their interpolant largest at an end."""
    nodes = np.polynomial.chebyshev.chebpts1(count)
    signs = np.polynomial.Chebyshev.fit(nodes, (-1.0) ** np.arange(count), count - 1, [-1, 1])
    heights = np.ones((2, len(boxes.ELLIPSES), 1)) * [[[1e-300]], [[1]]]
    [alone] = interpolation_errors(heights[1:], np.array([[5]]))
    [second] = interpolation_errors(heights, np.array([[count, 5]]))
    assert second - alone >= np.log(abs(signs(1))) > 0.3


@in_lattice
def test_an_interpolant_is_bounded_between_its_nodes():
    """A sharp peak lies midway between two nodes."""
    laws = [(lambda x: -400 * x**2, None), (lambda y: 0 * y, None)]
    density, lo, hi = region_of(laws)._density[0], np.array([[-1.0, 0]]), np.ones((1, 2))
    heights = boxes.on_ellipses(PLAIN, lo, hi)(density).height
    fits = Interpolants.of(density, PLAIN, lo, hi, heights, np.array([4, 2]), float, 1e-12)
    assert fits.log_bounds.min() >= np.log(2)


@in_lattice
@pytest.mark.parametrize("count", [2, 7, 30])
def test_a_later_axis_allows_for_the_norm_of_an_earlier_interpolation(count):
    nodes = np.polynomial.chebyshev.chebpts1(count)
    basis = np.polynomial.chebyshev.chebfit(nodes, np.eye(count), count - 1)
    norm = abs(basis.sum(0)).sum()  # at 1, where each Chebyshev polynomial is 1
    heights = np.ones((2, len(boxes.ELLIPSES), 1)) * np.array([1, 1e-200])[:, None, None]
    first, second = (
        interpolation_errors(x, np.full((1, 2), count)) for x in (heights, heights[::-1])
    )
    assert second - first >= np.log(norm)


@in_lattice
@given(LAWS, CORNERS, WIDTHS)
def test_a_dropped_box_is_charged_its_mass(laws, lo, widths):
    region, hi = region_of(laws), lo + widths
    [bound] = boxes.log_masses(region.terms, region._density[0], PLAIN, lo, hi)
    assert m.log(mass(laws, lo, hi)) <= bound < np.inf


@in_lattice
@pytest.mark.parametrize("first", [*PROPER, MIXTURE])
@pytest.mark.parametrize(("second", "log_weight"), [(NORMAL, 100), *((x, 0) for x in PROPER)])
def test_the_far_field_is_charged_its_mass(first, second, log_weight):
    laws = first, second
    region = region_of(laws)
    far, whole = region.far_field, mass(laws, [-m.inf] * 2, [m.inf] * 2)
    for goal in float(m.log(whole)) + log_weight + np.array([3, -2, -9]):
        bound, widths = far.bound(region.terms.constant(exp(log_weight)), goal)
        inside = mass(laws, far.peak.place - widths, far.peak.place + widths)
        assert whole - inside <= m.exp(bound - log_weight) + 1e-50 * whole
        assert bound <= goal


@in_lattice
def test_a_cell_of_the_far_field_is_charged_just_its_mass():
    """It holds every x above 100 (exp(8) - 1), and for each a stretch of y of length 5."""
    region = region_of((CAUCHY, NORMAL))
    terms, x = region.terms, region.terms.node("variable", data=0)
    density = terms.log(terms.power(terms.sum(terms.one, terms.power(x, 2)), -2))
    peak = Peak(np.zeros(2), 1e4 * np.eye(2), is_straight := np.array([False, True]))
    cell = sectors._Cells.of(*np.array([[[1, 1]], [[1, 0]], [[0, 8]], [[5, np.inf]]]))
    cell.ranks = cell.ranks.astype(int)
    far = sectors.Sectors(terms, [density], peak, is_straight, "xy")
    [bound] = far._errors(cell, x, cell.hi - cell.lo, -np.inf)
    assert 0 <= bound - np.log(5 / (2 + 2 * (100 * np.expm1(8)) ** 2)) < 0.01


@in_lattice
@pytest.mark.parametrize("laws", [(CAUCHY, NORMAL), (LOGISTIC, GUMBEL), (NORMAL, NORMAL)])
@pytest.mark.parametrize("spare", [0, 25])
def test_a_coarse_mesh_encloses_its_integral(laws, spare, monkeypatch):
    """With spare bits, the panels' errors cannot cover for the far field's."""
    monkeypatch.setattr(mesh, "_SPARE_BITS", spare)
    region = region_of(laws)
    found = ball(*region.mesh(3).estimate(region.terms.one, 3))
    assert holds(found, mass(laws, [-m.inf] * 2, [m.inf] * 2))


@in_lattice
@pytest.mark.parametrize(("bits", "is_coarse"), [(4, False), (30, True)])
def test_a_coarse_profile_encloses_the_mass_on_each_side(bits, is_coarse):
    laws = CAUCHY, NORMAL
    region = region_of(laws)
    grid = region.mesh(bits)
    found = grid.estimate(region.terms.one, bits)
    # Each box's series may err by the mesh's error over the number of boxes.
    tiling = SimpleNamespace(
        panels=grid.tiling.panels, is_live=np.array(1e-9 if is_coarse else 1e9)
    )
    known = SimpleNamespace(chart=grid.chart, terms=grid.terms, tiling=tiling)
    known.estimate = lambda *_: found
    profile = Profile(known, 0, region.terms.one, bits)
    for x in (-2.3, 0.4, 7):
        part = profile.below(arb(x), arb(x))
        below, above = part + profile.error, profile.whole - part + profile.error
        assert holds(below, mass(laws, [-m.inf] * 2, [x, m.inf]))
        assert holds(above, mass(laws, [x, -m.inf], [m.inf] * 2))


@in_lattice
@pytest.mark.parametrize("bits", [6, 10])
def test_coarse_levels_enclose_a_density_and_its_mode(bits):
    """The density is x**2 exp(-x) times the root of pi."""
    formula = closed_form(lambda x, y: 2 * log(x) - x - (y - x) ** 2, 2)
    region = Region(formula, [(ZERO, INFINITY), (-INFINITY, INFINITY)], "xy", range(2))
    region.weighted(Function(formula.parameters, ONE))
    levels = Levels([region], 0, bits)
    [part] = levels.cells[0].parts
    for x in (1e-9, 0.5, 2, 9, 60):
        assert holds(
            part.start + part.rise(arb(x), arb(x)), m.sqrt(m.pi) * m.mpf(x) ** 2 / m.exp(x)
        )
        assert holds(sum(part.slope(arb(x), arb(x))), m.sqrt(m.pi) * x * (2 - m.mpf(x)) / m.exp(x))
    [peak] = levels.peaks()
    assert holds(peak, m.mpf(2)) and peak.rad() < 0.3


def bell(x, y):
    return exp(-(x**2) - y**2)


@pytest.fixture(scope="module")
def normals():
    return JointDensity(lambda x, y: -(x**2 + y**2) / 2, *PLANE, "xy")


def test_a_narrow_peak_far_from_the_main_one_is_found():
    both = integral(lambda x, y: bell(x, y) + 10**4 * bell(100 * (x - 50), 100 * (y + 7)), *PLANE)
    assert digits(both, 6) == m.nstr(2 * m.pi, 6)


def test_a_weight_may_vary_greatly_within_a_box(normals):
    assert digits(normals.expect(lambda x, y: exp(10 * x - 50)), 8) == "1.0000000"


def test_divergence_is_claimed_only_on_its_side_of_the_edge():
    with pytest.raises(Undefined, match="diverges"):
        integral(lambda x, y: 1 / (1 + x**2 + y**2), *PLANE)
    assert digits(integral(lambda x, y: (1 + x**2 + y**2) ** -1.5, *PLANE), 6) == m.nstr(
        2 * m.pi, 6
    )


def test_a_function_with_an_atom_is_not_called_undefined(normals):
    with pytest.raises(Undecided, match="no proved way"):
        normals.map(lambda t: t["x"] * maximum(t["y"], 0)).cdf(0.1)


def test_a_difference_of_two_chances_may_be_squared():
    assert digits(integral(lambda p, q: (p - q) ** 2 * exp(p), [0, 0], [1, 1]), 6) == m.nstr(
        (4 * m.e - 10) / 3, 6
    )


@in_lattice
@pytest.mark.parametrize("cross", [1, 3, 5])
def test_a_cross_term_is_shared_between_its_squares(cross):
    def log_density(x, y, exp):
        return cross * exp(x + y) * (2 / (1 + exp(-y)) - 1) - exp(2 * x) - 4 * exp(2 * y) + x

    formula = closed_form(lambda x, y: log_density(x, y, exp), 2)
    region = Region(formula, list(zip(*PLANE, strict=True)), "xy", range(2))
    region.weighted(Function(formula.parameters, ONE))
    [ceiling], points = region._ceilings, np.random.default_rng(1).uniform(-6, 9, (2000, 2))
    points[::2, 0] = points[::2, 1] + np.log(2)  # where the two squares are equal
    slack = boxes.on_boxes(PLAIN, points, points)(ceiling).hi - log_density(*points.T, np.exp)
    assert 0 <= (slack * np.exp(-points.sum(1))).min() < 0.01


@in_lattice
@pytest.mark.parametrize(
    "row",
    [
        lambda x, y, t, exp, log: x + t * exp(y) + exp(x - y) - exp(x - y + t * exp(y)) - x**2,
        lambda x, y, t, exp, log: exp(y) * (x - t) - 2 * log(1 + exp(exp(y) * (x - t))) + y,
        lambda x, y, t, exp, log: t * exp(exp(y) * x) - exp(exp(y) * (x - t)) - x**2,
    ],
    ids=["Gompertz", "log-logistic", "one that is added"],
)
def test_asymptotes_lie_above_a_density_and_near_it(row):
    formula = closed_form(lambda x, y: sum(row(x, y, t, exp, log) for t in range(1, 6)), 2)
    ceiling, density = Region(
        formula, list(zip(*PLANE, strict=True)), "xy", range(2)
    ).far_field.forms
    points = np.random.default_rng(0).uniform([-6, -3], [3, 0.5], (2000, 2))
    truth = sum(row(*points.T, t, np.exp, np.log) for t in range(1, 6))
    at = at_points(PLAIN, points)
    assert np.allclose(at(density).middle, truth)
    assert 0 <= (at(ceiling).hi - truth).min() < 8


@in_lattice
def test_a_negative_binomial_is_bounded_closely_where_its_means_are_huge():
    """The terms k log(mean) and k log(mean + shape) must cancel before they are enclosed."""

    def log_density(x, y, exp, log):
        return sum(k * (k * x - log(exp(y) + exp(k * x))) for k in range(2, 8)) - y**2

    formula = closed_form(lambda x, y: log_density(x, y, exp, log), 2)
    density = Region(formula, list(zip(*PLANE, strict=True)), "xy", range(2)).far_field.density
    points = np.random.default_rng(0).uniform(-5, 5, (50, 2))
    truth = log_density(*points.T, np.exp, np.log)
    assert np.allclose(at_points(PLAIN, points)(density).middle, truth)
    assert boxes.on_boxes(PLAIN, np.array([[50.0, 3]]), np.array([[99.0, 4]]))(density).hi < -8


@in_lattice
@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long doubles have no more bits")
def test_a_weight_that_cancels_gets_long_doubles():
    region = region_of([NORMAL, NORMAL])
    formula = closed_form(lambda x, y: (x + 10**5) ** 2 - 10**10 - 2 * 10**5 * x, 2)
    x, y = map(graph.variable, region.formula.parameters)
    [(_, weight)] = region.weighted(Function(region.formula.parameters, formula(x, y)))
    found = region.integral(weight, 24)
    assert holds(found, m.pi / 2)
    assert found.rad() < 2**-22


@in_lattice
def test_a_mesh_in_arb_is_not_used_for_few_bits():
    region = region_of([NORMAL, NORMAL])
    assert region.mesh(80).dtype is object
    assert region.mesh(14).dtype is float


@in_lattice
def test_the_size_of_a_weight_whose_terms_vanish_in_a_row():
    """As past the bend of a broken stick. Their logarithms must still have a difference."""
    terms = Terms()
    columns = (terms.constant(ZERO, ONE, 2 * ONE), terms.constant(ZERO, -3 * ONE, ZERO))
    parts = [terms.exp(terms.node("variable", data=j)) for j in (0, 1)]
    weight = terms.total(terms.combination(list(zip(columns, parts, strict=True))), 3)
    point = np.array([[1.0, 2.0]])
    size = boxes.on_boxes(PLAIN, point, point)(terms.log_size(weight))
    assert np.log(3 * np.e**2 - 3 * np.e) <= size.hi < 5


@in_lattice
def test_a_ceiling_far_below_the_peak_still_gives_way_to_the_density():
    """A weight such as the density's own slope may outgrow the ceiling."""
    formula = closed_form(lambda x, y: within(-exp(x) - x**2 - y**2, upper=-(x**2) - y**2), 2)
    region = Region(formula, list(zip(*PLANE, strict=True)), "xy", range(2))
    lo = np.array([[40.0, 0]])
    assert mesh.Mesh(region.far_field, PLAIN, 14)._log_masses(lo, lo + 1) < -1e17


@in_lattice
@pytest.mark.parametrize("axis", [0, 1])
def test_a_tiling_adds_its_live_boxes_of_each_type(axis):
    """The weight varies along one axis, so the densities are first summed along the other."""
    laws = [RAMP, RAMP]
    region, panels = region_of(laws), []
    grid = mesh.Mesh(region.far_field, PLAIN, 20)
    lo = np.array([[0.0, 1], [1, 1], [1, 0.5]])
    for dtype, own, is_live in ((float, lo[:2], [True, False]), (np.longdouble, lo[2:], [True])):
        where = grid.density, PLAIN, own, own + 0.5
        heights = boxes.on_ellipses(*where[1:])(grid.density).height
        fits = Interpolants.of(*where, heights, np.array([20, 20]), dtype, 1e-12)
        panels.append(Panel(fits, (16, 20), PLAIN, dtype, np.array(is_live)))
    grid.tiling.panels += panels
    weight = region.terms.exp(region.terms.node("variable", data=axis))
    value, _, sizes, errors = grid.tiling.sums(weight, {})
    laws[axis] = None, lambda x: m.exp(6 * x) / 6
    truths = [mass(laws, corner, corner + 0.5) for corner in lo[::2]]
    found = ball(value, boxes.log_sum(errors))
    assert holds(found, sum(truths)) and found.rad() < 1e-6 * found
    assert all(0 <= size - m.log(x) < 0.1 for size, x in zip(sizes[::2], truths, strict=True))


@in_lattice
def test_a_mesh_keeps_to_its_window():
    laws, window = (CAUCHY, NORMAL), (np.array([3, -np.inf]), np.full(2, np.inf))
    region = region_of(laws)
    found = mesh.Mesh(region.far_field, PLAIN, 8, (), window).integral(region.terms.one, 8)
    assert holds(found, mass(laws, *window)) and found.rad() < found / 100


@in_lattice
@pytest.mark.parametrize(("law", "bits"), [(NORMAL, 14), (CAUCHY, 4)])
@pytest.mark.parametrize("way", [1, -1])
def test_a_tail_is_enclosed_to_a_share_of_itself(law, bits, way):
    """Both laws are symmetric. The second point lies outside the first one's window."""
    laws = law, NORMAL
    region = region_of(laws)
    for x in (5, 3):
        found = region.tail(0, arb(way * x), way > 0, bits)
        assert holds(found, mass(laws, [x, -m.inf], [m.inf] * 2))
        assert found.rad() < found * 2.0 ** (2 - bits)
    found = region.tail(0, arb(way * 3.25, 0.25), way > 0, bits)
    assert found.is_finite()
    assert all(holds(found, mass(laws, [x, -m.inf], [m.inf] * 2)) for x in (3, 3.5))
