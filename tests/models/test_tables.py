"""Finite models, against the list of all their states in fractions."""

import itertools
import math
import random
from fractions import Fraction

import pytest

import refbayes as rb

pytestmark = pytest.mark.spec("MODEL-POSTERIOR")


def random_net(rng):
    """Each node has values, parents, and a row of weights for each value of their sum."""
    nodes = []
    for k in range(6):
        values = rng.choice([[0, 1], [0, 1], [0, 1, 2], [0, 2, 3]])
        rows = [[rng.randint(0, 3) + (x == j % 2 * values[1]) for x in values] for j in range(7)]
        nodes.append((values, rng.sample(range(k), min(k, rng.randint(0, 2))), rows))
    return nodes


def law_of(values, rows, row, rng):
    if values == [0, 1] and rng.random() < 0.7:
        return rb.Bernoulli(rb.choose(row, [Fraction(b, a + b) for a, b in rows]))
    if rng.random() < 0.3:
        return rb.Finite(dict(zip(values, rb.choose(row, rows), strict=True)))
    return rb.choose(row, [rb.Finite(dict(zip(values, own, strict=True))) for own in rows])


@pytest.mark.parametrize("seed", range(25))
def test_a_bayes_net_with_zeros_repeats_and_conditions(seed):
    nodes, m, xs = random_net(rng := random.Random(seed)), rb.Model(), []
    for k, (values, parents, rows) in enumerate(nodes):
        law = law_of(values, rows, sum(xs[p] for p in parents), rng)
        xs.append(m.unknown(f"x{k}", law) if k < 5 else m.observe(law, [values[1]] * 2))
    least = rng.choice([0, 0, 1])
    m.require(xs[1] >= least)
    weights = {}
    for state in itertools.product(*(values for values, _, _ in nodes[:5]), nodes[5][0][1:2]):
        rows = [own[sum(state[p] for p in parents)] for _, parents, own in nodes]
        chances = [
            Fraction(row[node[0].index(x)], sum(row))
            for node, row, x in zip(nodes, rows, state, strict=True)
        ]
        weights[state] = math.prod(chances) * chances[5] * (state[1] >= least)
    if not (mass := sum(weights.values())):
        with pytest.raises(rb.Undefined, match="impossible"):
            m.posterior()
        return
    m.define("product", xs[0] * xs[4])
    post = m.posterior()
    assert post.evidence() == mass
    for k in range(5):
        assert post[f"x{k}"].mean() == sum(w * x[k] for x, w in weights.items()) / mass
    assert post["product"].mean() == sum(w * x[0] * x[4] for x, w in weights.items()) / mass


def test_a_chance_out_of_range_counts_only_in_a_row_that_is_possible():
    m = rb.Model()
    k = m.unknown("k", rb.DiscreteUniform(1, 3))
    m.observe(rb.Bernoulli(k / 2), 1)
    with pytest.raises(rb.InvalidInput, match="out of range"):
        m.posterior()
    m.require(k < 3)
    assert m.posterior()["k"].pmf(2) == Fraction(2, 3)


def test_rows_share_a_reading_only_where_every_switch_agrees():
    m = rb.Model()
    change, size = m.unknown("change", rb.DiscreteUniform(0, 4)), m.unknown("k", rb.Finite([1, 3]))
    counts, weights = [0, 2, 1, 4], {}
    for t, count in enumerate(counts):
        m.observe(rb.Binomial(4, rb.choose(change > t, [size / 4, 1 / (size + 2)])), count)
    for c, k in itertools.product(range(5), (1, 3)):
        chances = [Fraction(1, k + 2) if c > t else Fraction(k, 4) for t in range(4)]
        pairs = zip(chances, counts, strict=True)
        weights[c, k] = math.prod(math.comb(4, y) * p**y * (1 - p) ** (4 - y) for p, y in pairs)
    post = m.posterior()
    assert post.evidence() == sum(weights.values()) / 10
    assert post["change"].pmf(3) == (weights[3, 1] + weights[3, 3]) / sum(weights.values())


def test_remainders_and_quotients_of_dice():
    m = rb.Model()
    a, b = m.unknown("die", rb.DiscreteUniform(1, 6), size=2)
    m.require((a + b) % 3 == 0)
    m.define("half", (a - b) // 2)
    rolls = [(x - y) // 2 for x in range(1, 7) for y in range(1, 7) if (x + y) % 3 == 0]
    post = m.posterior()
    assert post["half"].mean() == Fraction(sum(rolls), len(rolls))
    assert set(post.rvs(300, rng=1)["half"]) == set(rolls)


def test_weights_that_add_up_to_one_still_depend_on_their_unknowns():
    m = rb.Model()
    p = m.unknown("p", rb.Beta(1, 2))
    m.unknown("z", rb.Finite({0: 1 - p, 5: p}))
    assert m.posterior()["z"].mean() == Fraction(5, 3)


def test_unknowns_with_labels_are_compared_by_their_labels():
    m = rb.Model()
    car = m.unknown("car", rb.Finite(["A", "B", "C"]))
    opened = m.unknown("opened", rb.Finite({"C": 1, "B": 3}))
    m.require(opened != car)
    m.define("stays", car == "A")
    assert m.posterior()["stays"].mean() == Fraction(1, 2)
    assert m.posterior().map(lambda t: (t["car"] == "B") * t["stays"]).mean() == 0
    assert m.posterior().map(lambda t: (t["car"] == "B") + t["stays"]).mean() == Fraction(5, 8)
    assert m.posterior().map(lambda t: t["car"] != t["opened"]).mean() == 1
    m.require(opened == "C")
    assert m.posterior()["car"] == rb.Finite(["A", "B"])
    guess = rb.choose(
        car, {"A": rb.Finite(["yes", "no"]), "B": rb.Finite(["no"]), "C": rb.Finite(["x"])}
    )
    assert rb.predictive(m.posterior(), guess).pmf("no") == Fraction(3, 4)
    with pytest.raises(rb.InvalidInput, match="car has no value 'D'"):
        m.require(car == "D")


def test_comparisons_are_compared_by_whether_they_hold():
    m = rb.Model()
    a, b = m.unknown("die", rb.DiscreteUniform(1, 6), size=2)
    m.define("alike", (a > 2) == (b > 4))
    m.define("unlike", (a > 2) ^ (b > 4))
    assert [m.posterior()[x].mean() * 9 for x in ("alike", "unlike")] == [4, 5]


def test_discrete_unknowns_index_an_array_of_unknowns():
    m = rb.Model()
    p, z = m.unknown("p", rb.Beta([1, 3], 1)), m.unknown("z", rb.Bernoulli("1/2"), size=2)
    m.observe(rb.Bernoulli(p[z]), [1, 1])
    m.define("first", p[z[0]])
    # The means of p[1]**2, of p[1] p[2] twice, and of p[2]**2.
    assert m.posterior().evidence() == (Fraction(1, 3) + Fraction(3, 4) + Fraction(3, 5)) / 4


@pytest.mark.parametrize(
    "use",
    [
        lambda m, arm: m.observe(rb.Normal(arm, sd=1), 0),
        lambda m, arm: m.unknown("y", rb.Poisson(arm + 1)),
        lambda m, arm: m.add_log_density(-arm),
        lambda m, arm: m.define("twice", 2 * arm),
    ],
)
def test_a_label_is_no_number(use):
    m = rb.Model()
    use(m, m.unknown("arm", rb.Finite(["b", "a"])))
    with pytest.raises(rb.InvalidInput, match="arm are labels, not numbers"):
        m.posterior()


def test_labels_have_no_order():
    m = rb.Model()
    first, second = (m.unknown(name, rb.Finite(["b", "a"])) for name in ("first", "second"))
    for compare in (lambda: first < second, lambda: first >= 1, lambda: rb.number(0) < second):
        with pytest.raises(rb.InvalidInput, match="labels have no order"):
            compare()
    m.define("same", first == second)
    assert 2 * m.posterior()["same"].mean() == 1


def test_the_variance_of_a_sum_of_many_new_throws():
    m, alphas = rb.Model(), [3, 1, 2, 2, 1, 4]
    chances = m.unknown("p", rb.Dirichlet(alphas))
    throws = m.unknown("y", rb.Finite(dict(enumerate(chances, 1))), size=12)
    m.define("total", sum(throws))
    one = rb.Finite(dict(enumerate(alphas, 1))).var()  # as for a Dirichlet-multinomial
    assert m.posterior()["total"].var() == 12 * one * Fraction(13 + 12, 13 + 1)
