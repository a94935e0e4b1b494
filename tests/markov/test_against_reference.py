"""Every question, on every kind of chain, against dense matrices of fractions."""

import itertools
import math
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb
from refbayes.markov import gibbs_kernels
from refbayes.testing import prove_kernel
from tests.reference import markov as reference

SCANS = st.sampled_from(["systematic", "random"])
WEIGHTS = st.sampled_from([1, 0, 0, 2, 3, 7])


def overlap(x, y):
    (low, high), (least, most) = rb.bounds(x, 40), rb.bounds(y, 40)
    return low <= most and least <= high


@st.composite
def joints(draw, weights=WEIGHTS):
    shape = draw(st.sampled_from([(2, 3), (3, 3), (2, 2, 2), (1, 3, 2), (2, 1, 2, 2), (3,)]))
    table = {x: draw(weights) for x in itertools.product(*map(range, shape))}
    return {x: w for x, w in table.items() if w} or {(0,) * len(shape): 1}


@st.composite
def gibbs_chains(draw):
    weights, scan = draw(joints()), draw(SCANS)
    variables = range(len(next(iter(weights))))
    blocks = draw(
        st.lists(st.lists(st.sampled_from(variables), min_size=1, max_size=2), max_size=3)
    )
    blocks += [[k] for k in variables if not any(k in block for block in blocks)]
    chances = [draw(st.integers(1, 4)) for _ in blocks] if scan == "random" else None
    chain = rb.gibbs(rb.Finite(weights), scan, blocks=blocks, weights=chances)
    return chain, reference.gibbs(weights, scan, blocks, chances)


@st.composite
def metropolis_chains(draw):
    weights = dict(enumerate(draw(st.lists(st.integers(1, 9), min_size=1, max_size=5))))
    offers = {x: {y: draw(WEIGHTS) for y in range(len(weights) + 1)} for x in weights}
    offers = {x: row if any(row.values()) else {x: 1} for x, row in offers.items()}
    return rb.metropolis_hastings(weights, offers), reference.metropolis_hastings(weights, offers)


@st.composite
def matrix_chains(draw):
    size = draw(st.integers(1, 6))
    moves = st.lists(st.integers(0, size - 1), min_size=1, max_size=draw(st.integers(1, 4)))
    rows = [draw(moves) for _ in range(size)]
    matrix = [[F(row.count(y), len(row)) for y in range(size)] for row in rows]
    return rb.MarkovChain(matrix), matrix


@st.composite
def clashing_chains(draw):
    """From conditionals that need not be those of any joint law."""
    laws = st.lists(st.integers(1, 5), min_size=2, max_size=2).map(lambda w: dict(enumerate(w)))
    count, scan = draw(st.integers(2, 3)), draw(SCANS)
    conditions = list(itertools.product(range(2), repeat=count - 1))
    tables = [{rest: draw(laws) for rest in conditions} for _ in range(count)]
    functions = [lambda *rest, table=table: table[rest] for table in tables]
    chain = rb.gibbs(functions, scan, values=[range(2)] * count)
    updates = [
        reference.block_update({x: table[x[:k] + x[k + 1 :]][x[k]] for x in chain.states}, [k])
        for k, table in enumerate(tables)
    ]
    if scan == "random":
        return chain, reference.mixture(updates, [1] * count)
    matrix = updates[0]
    for update in updates[1:]:
        matrix = reference.times(matrix, update)
    return chain, matrix


def beta_binomial_matrix(n, a, b):
    def rising(x, count):
        return math.prod((x + k for k in range(count)), start=F(1))

    return [
        [
            math.comb(n, y) * rising(a + x, y) * rising(b + n - x, n - y) / rising(a + b + n, n)
            for y in range(n + 1)
        ]
        for x in range(n + 1)
    ]


SHAPES = st.sampled_from([F(1), F(1, 2), F(7, 3), F(4)])
BETA_BINOMIALS = st.tuples(st.integers(0, 5), SHAPES, SHAPES).map(
    lambda x: (rb.beta_binomial_chain(*x), beta_binomial_matrix(*x))
)
KINDS = pytest.mark.parametrize(
    "kind",
    [gibbs_chains(), metropolis_chains(), matrix_chains(), clashing_chains(), BETA_BINOMIALS],
    ids=["gibbs", "metropolis", "matrix", "conditionals", "beta-binomial"],
)


@pytest.mark.spec("CHAIN-GIBBS", "CHAIN-METROPOLIS", "CHAIN-CLASSES", "CHAIN-STATIONARY")
@KINDS
@given(data=st.data())
def test_matrix_classes_and_stationary_laws(kind, data):
    chain, matrix = data.draw(kind)
    states, classes = chain.states, reference.closed_classes(matrix)
    assert chain.matrix() == matrix
    assert chain.closed_classes() == [[states[x] for x in found] for found in classes]
    assert chain.is_irreducible() == (len(classes[0]) == len(states))
    if len(periods := {reference.period(matrix, found[0]) for found in classes}) == 1:
        assert chain.period() == periods.pop()
    else:
        with pytest.raises(rb.Undefined):
            chain.period()
    is_balanced = True
    for found, ours in zip(classes, chain.stationary_laws(), strict=True):
        inner = [[matrix[x][y] for y in found] for x in found]
        law = reference.stationary(inner)
        assert [ours.pmf(states[x]) for x in found] == law
        pairs = itertools.combinations(range(len(found)), 2)
        is_balanced &= all(law[x] * inner[x][y] == law[y] * inner[y][x] for x, y in pairs)
    assert chain.is_reversible() == is_balanced
    if len(classes) > 1:
        with pytest.raises(rb.Undefined):
            chain.stationary()


@pytest.mark.spec("CHAIN-DISTANCE")
@KINDS
@given(data=st.data(), level=st.sampled_from([F(1, 4), F(1, 2), F(1, 20), F(2, 3)]))
def test_laws_distances_and_mixing_times(kind, data, level):
    chain, matrix = data.draw(kind)
    states, start = chain.states, data.draw(st.integers(0, len(matrix) - 1))
    powers = list(itertools.islice(reference.powers(matrix), 12))
    for steps in (0, 1, 2, 5):
        ours = chain.law(steps, states[start])
        assert [ours.pmf(x) for x in states] == powers[steps][start]
    if len(reference.closed_classes(matrix)) > 1:
        with pytest.raises(rb.Undefined):
            chain.mixing_time()
        return
    law = reference.stationary(matrix)
    table = [[reference.distance([row], law, 1) for row in power] for power in powers]
    for origin, right in [(states[start], [x[start] for x in table]), (None, [*map(max, table)])]:
        for steps in (0, 1, 3):
            assert chain.distance(steps, origin) == right[steps]
            assert isinstance(chain.distance(steps, origin), F)
        first = next((n for n, distance in enumerate(right) if distance <= level), 12)
        assert min(chain.mixing_time(level, origin), 12) == first


@pytest.mark.spec("CHAIN-VARIANCE", "CHAIN-GAP")
@KINDS
@given(data=st.data())
def test_variances_and_gaps(kind, data):
    chain, matrix = data.draw(kind)
    if len(reference.closed_classes(matrix)) > 1:
        assert chain.spectral_gap() == 0
        return
    # An eigenvalue of multiplicity m moves by the m-th root of the rounding: 10**-200 at most.
    with mpmath.workdps(200):
        table = mpmath.matrix(
            [[mpmath.mpf(x.numerator) / x.denominator for x in r] for r in matrix]
        )
        if len(matrix) <= 6:
            moduli = sorted([0, *map(abs, mpmath.eig(table)[0])])
            assert abs(mpmath.mpf(rb.digits(chain.spectral_gap(), 30)) + moduli[-2] - 1) < 1e-29
    f = [data.draw(st.integers(-3, 3)) for _ in matrix]
    function, law = dict(zip(chain.states, f, strict=True)).get, reference.stationary(matrix)
    variance, long_run = reference.covariance(law, f, f), reference.asymptotic_variance(matrix, f)
    assert chain.asymptotic_variance(function) == long_run
    if not variance:
        with pytest.raises(rb.Undefined):
            chain.autocorrelation_time(function)
        return
    assert chain.autocorrelation_time(function) == long_run / variance
    assert isinstance(chain.autocorrelation_time(function), F)
    later = [x for (x,) in reference.times(reference.times(matrix, matrix), [[x] for x in f])]
    assert chain.autocorrelation(2, function) == reference.covariance(law, f, later) / variance


@pytest.mark.spec("CHAIN-SAMPLE")
@KINDS
@given(data=st.data())
def test_samplers_make_the_matrix_s_moves(kind, data):
    chain, matrix = data.draw(kind)
    states = chain.states
    path = chain.sample(30, states[0], rng=1).tolist()
    assert path == chain.sample(30, states[0], rng=np.random.default_rng(1)).tolist()
    places = [0, *(states.index(tuple(x) if isinstance(x, list) else x) for x in path)]
    assert all(matrix[x][y] for x, y in itertools.pairwise(places))


@pytest.mark.spec("CHAIN-SAMPLE")
@pytest.mark.parametrize("scan", ["systematic", "random"])
def test_a_step_has_the_matrix_s_chances(scan):
    target = rb.Finite({(0, 0): 1, (0, 1): 3, (1, 0): 3, (1, 1): 1})
    chain = rb.gibbs(target, scan)
    assert prove_kernel(chain.step, target).chain.matrix() == chain.matrix()


@pytest.mark.spec("CHAIN-SAMPLE", "CHAIN-BETA-BINOMIAL")
@pytest.mark.parametrize(
    "chain",
    [rb.beta_binomial_chain(2, "1/2", 3), rb.MarkovChain(beta_binomial_matrix(2, F(1, 2), 3))],
)
def test_a_sample_s_moves_have_the_right_frequencies(chain):
    path, matrix = chain.sample(40_000, rng=1), beta_binomial_matrix(2, F(1, 2), 3)
    for x, y in itertools.product(range(3), repeat=2):
        following = path[1:][path[:-1] == x]
        # Hoeffding's bound, for a false alarm of 2 exp(-20).
        assert abs(np.mean(following == y) - matrix[x][y]) < math.sqrt(10 / len(following))


@pytest.mark.spec("CHAIN-CONDITIONALS")
@given(joints().filter(lambda x: len(next(iter(x))) > 1), st.booleans())
def test_a_joint_s_own_conditionals_give_it_back(weights, as_functions):
    count = len(next(iter(weights)))
    tables = [{} for _ in range(count)]
    for (x, w), k in itertools.product(weights.items(), range(count)):
        tables[k].setdefault(x[:k] + x[k + 1 :], {})[x[k]] = w * (1 + sum(x) - x[k])
    given, values = tables, None
    if as_functions:
        given, values = [lambda *rest, t=t: t.get(rest) for t in tables], [range(3)] * count
    assert rb.are_compatible(given, values)
    if len(reference.closed_classes(reference.gibbs(weights, "random"))) == 1:
        assert rb.joint_from_conditionals(given, values) == rb.Finite(weights)
    else:
        with pytest.raises(rb.Undefined):
            rb.joint_from_conditionals(given, values)


@pytest.mark.spec("CHAIN-STATIONARY")
@given(joints(st.integers(1, 9)), SCANS, st.data())
def test_a_wrong_kernel_has_its_own_stationary_law(weights, scan, data):
    """Even if one weight of one stage is wrong only in its 200th digit."""
    chain = rb.gibbs(rb.Finite(weights), scan)
    row = data.draw(st.sampled_from(data.draw(st.sampled_from(chain._kernel.stages[1::2])).rows))
    stage = next(x for x in chain._kernel.stages if any(row is r for r in x.rows))
    first = next(iter(row))
    stage.rows = [r | {first: r[first] + F(1, 10**200)} if r is row else r for r in stage.rows]
    matrix = [[F(x) for x in row] for row in chain.matrix()]
    assert chain.stationary().weights == reference.stationary(matrix)


@pytest.mark.spec("CHAIN-STATIONARY")
@given(joints(st.integers(1, 9)), SCANS)
def test_the_scale_of_a_stage_s_rows_says_nothing(weights, scan):
    chain = rb.gibbs(rb.Finite(weights), scan)
    assert isinstance(chain._kernel, gibbs_kernels.GibbsKernel)
    for stage in chain._kernel.stages[1::2]:
        stage.rows = [{x: w / sum(row.values()) for x, w in row.items()} for row in stage.rows]
    assert chain.stationary() == rb.Finite(weights)


@pytest.mark.spec("CHAIN-GIBBS", "CHAIN-VARIANCE", "CHAIN-DISTANCE")
@given(joints(st.integers(1, 9)), SCANS)
def test_an_irrational_factor_on_every_weight_changes_nothing(weights, scan):
    chain = rb.gibbs(rb.Finite({x: w * rb.sqrt(2) for x, w in weights.items()}), scan)
    matrix, f = reference.gibbs(weights, scan), [sum(x) for x in weights]
    law = reference.stationary(matrix)
    assert all(map(overlap, chain.stationary().weights, law))
    if right := reference.distance(matrix[:1], law, 1):
        assert overlap(chain.distance(1, chain.states[0]), right)
    assert overlap(chain.asymptotic_variance(sum), reference.asymptotic_variance(matrix, f))
