"""The models by brute force, for priors with whole parameters.

A joint density is a pair (factor, exponent) of fractions, and stands for factor * exp(exponent).
"""

from collections import defaultdict
from fractions import Fraction
from itertools import product
from math import comb, factorial, prod

import mpmath


def beta_moment(prior, successes, failures):
    """The mean of x**successes (1 - x)**failures under Beta(a, b)."""

    def area(a, b):
        return Fraction(factorial(a - 1) * factorial(b - 1), factorial(a + b - 1))

    return area(prior[0] + successes, prior[1] + failures) / area(*prior)


def poisson_moment(prior, counts, power=0):
    """The mean of rate**power times the chance of the counts, under Gamma(shape, rate)."""
    shape, rate = prior[0], Fraction(prior[1])
    after = shape + sum(counts) + power
    area = factorial(after - 1) / (rate + len(counts)) ** after
    return area * rate**shape / factorial(shape - 1) / prod(map(factorial, counts))


# Each of the next four is the joint chance of the data, weighted by powers of the parameters.


def change_point(counts, priors, changes, powers):
    def seen(part):
        return [count for count in part if count is not None]

    return sum(
        chance
        * k ** powers[0]
        * poisson_moment(priors[0], seen(counts[:k]), powers[1])
        * poisson_moment(priors[1], seen(counts[k:]), powers[2])
        for k, chance in changes.items()
    )


def poisson_mixture(counts, weight, rates, powers):
    result = 0
    for labels in product((0, 1), repeat=len(counts)):
        parts = [[x for x, label in zip(counts, labels, strict=True) if label == j] for j in (0, 1)]
        result += (
            beta_moment(weight, len(parts[0]) + powers[0], len(parts[1]))
            * poisson_moment(rates[0], parts[0], powers[1])
            * poisson_moment(rates[1], parts[1], powers[2])
        )
    return result


def _expected_product(factors, priors, powers):
    """The mean of a product of polynomials, each a dict from its powers to their coefficient."""
    expanded = {tuple(powers): Fraction(1)}
    for factor in factors:
        terms = defaultdict(Fraction)
        for (old, c), (new, d) in product(expanded.items(), factor.items()):
            terms[tuple(map(sum, zip(old, new, strict=True)))] += c * d
        expanded = terms
    return sum(
        c * prod(beta_moment(prior, k, 0) for prior, k in zip(priors, term, strict=True))
        for term, c in expanded.items()
    )


def linkage(counts, prior, powers):
    cells = [{(0,): 2, (1,): 1}, {(0,): 1, (1,): -1}, {(0,): 1, (1,): -1}, {(1,): 1}]
    factors = [cell for cell, count in zip(cells, counts, strict=True) for _ in range(count)]
    orders = Fraction(factorial(sum(counts)), prod(map(factorial, counts)) * 4 ** sum(counts))
    return orders * _expected_product(factors, [prior], powers)


def imperfect_test(positives, tested, priors, powers):
    # p s + (1 - p)(1 - c) = 1 - (p + c - p s - p c)
    negative = {(1, 0, 0): 1, (0, 0, 1): 1, (1, 1, 0): -1, (1, 0, 1): -1}
    positive = {(0, 0, 0): 1} | {term: -c for term, c in negative.items()}
    factors = [positive] * positives + [negative] * (tested - positives)
    return comb(tested, positives) * _expected_product(factors, priors, powers)


def _solve(matrix, right):
    """The determinant of a positive definite matrix, and matrix**-1 right."""
    rows = [[*left, *other] for left, other in zip(matrix, right, strict=True)]
    determinant = 1
    for k in range(len(rows)):
        determinant *= (pivot := rows[k][k])
        top = [x / pivot for x in rows[k]]
        rows = [[x - row[k] * t for x, t in zip(row, top, strict=True)] for row in rows]
        rows[k] = top
    return determinant, [row[len(rows) :] for row in rows]


def _dot(left, right):
    return sum(x * y for x, y in zip(left, right, strict=True))


def conditioned(y, design, noise, means, covariance):
    """For z ~ Normal(means, covariance) and y = design z + independent noise of these variances.

    It returns the determinant and the exponent in y's density, and z's mean and covariance given y.
    """
    cross = [[_dot(row, column) for column in covariance] for row in design]
    spread = [
        [_dot(left, right) + noise[i] * (i == j) for j, right in enumerate(design)]
        for i, left in enumerate(cross)
    ]
    gaps = [value - _dot(row, means) for value, row in zip(y, design, strict=True)]
    determinant, solved = _solve(spread, [[*row, g] for row, g in zip(cross, gaps, strict=True)])
    *gains, scores = zip(*solved, strict=True)
    columns = list(zip(*cross, strict=True))
    return (
        determinant,
        -_dot(gaps, scores) / 2,
        [mean + _dot(column, scores) for mean, column in zip(means, columns, strict=True)],
        [
            [x - _dot(column, gain) for x, gain in zip(row, gains, strict=True)]
            for row, column in zip(covariance, columns, strict=True)
        ],
    )


def schools_given(y, sd, mu, tau):
    """`conditioned` for (mu, theta[1], ...). `mu` is a mean and a variance."""
    size = range(len(y) + 1)
    covariance = [[mu[1] + tau**2 * (i == j > 0) for j in size] for i in size]
    design = [[int(i == j) for j in size] for i in size[1:]]
    return conditioned(y, design, [s**2 for s in sd], [mu[0]] * len(size), covariance)


def regression_given(y, design, priors, sigma):
    """`conditioned` for the coefficients. Each prior is a mean and a variance."""
    covariance = [[v * (i == j) for j in range(len(priors))] for i, (_, v) in enumerate(priors)]
    return conditioned(y, design, [sigma**2] * len(y), [mean for mean, _ in priors], covariance)


def normal_density(count, determinant, exponent):
    return mpmath.exp(exponent) / mpmath.sqrt((2 * mpmath.pi) ** count * determinant)


def pumps_likelihood(counts, exposure, alpha, beta):
    """For a whole alpha."""
    return prod(
        comb(alpha + y - 1, y) * (beta / (beta + t)) ** alpha * (t / (beta + t)) ** y
        for y, t in zip(counts, exposure, strict=True)
    )


def _joint(*terms):
    return prod(factor for factor, _ in terms), sum(exponent for _, exponent in terms)


def _gamma(x, shape, rate):
    return rate**shape * x ** (shape - 1), -rate * x


def _beta(x, a, b):
    return x ** (a - 1) * (1 - x) ** (b - 1), 0


def _poisson(count, mean):
    return mean**count / factorial(count), -mean


def _normal(x, mean, sd):
    return 1 / Fraction(sd), -((x - mean) ** 2) / (2 * Fraction(sd) ** 2)


def _cells(*cells):
    """A multinomial, from each cell's chance and count."""
    return prod(Fraction(chance) ** count / factorial(count) for chance, count in cells), 0


def change_point_joint(counts, priors, changes, state):
    k, rates = state["change"], (state["early"], state["late"])
    return _joint(
        (changes[k], 0),
        *(_gamma(rate, *prior) for rate, prior in zip(rates, priors, strict=True)),
        *(_poisson(count, rates[i >= k]) for i, count in enumerate(counts) if count is not None),
    )


def linkage_joint(counts, prior, state):
    theta, split = state["theta"], state["split"]
    chances = [Fraction(1, 2), theta / 4, (1 - theta) / 4, (1 - theta) / 4, theta / 4]
    cells = zip(chances, [counts[0] - split, split, *counts[1:]], strict=True)
    return _joint(_beta(theta, *prior), _cells(*cells))


def imperfect_test_joint(positives, tested, priors, state):
    p, s, c = chances = state["prevalence"], state["sensitivity"], state["specificity"]
    return _joint(
        *(_beta(chance, *prior) for chance, prior in zip(chances, priors, strict=True)),
        _cells((p * s, state["found"]), ((1 - p) * (1 - c), positives - state["found"])),
        _cells((p * (1 - s), state["missed"]), ((1 - p) * c, tested - positives - state["missed"])),
    )


def poisson_mixture_joint(tally, weight, rates, state):
    """labels[i] of the counts with the i-th different value come from the first component."""
    w, one, two = state["weight"], state["rate[1]"], state["rate[2]"]
    terms = [_beta(w, *weight), _gamma(one, *rates[0]), _gamma(two, *rates[1])]
    for i, (value, repeats) in enumerate(tally.items(), 1):
        taken = state[f"labels[{i}]"]
        terms.append(_cells((w, taken), (1 - w, repeats - taken)))
        terms += [_poisson(value, one)] * taken + [_poisson(value, two)] * (repeats - taken)
    return _joint(*terms)


def pumps_joint(counts, exposure, alpha, prior, state):
    terms = [_gamma(state["beta"], *prior)]
    for j, (count, time) in enumerate(zip(counts, exposure, strict=True), 1):
        theta = state[f"theta[{j}]"]
        terms += [_gamma(theta, alpha, state["beta"]), _poisson(count, theta * time)]
    return _joint(*terms)


def schools_joint(y, sd, mu, tau, state):
    """`mu` is a mean and an sd, or None if flat. `tau` is a gamma prior."""
    terms = [_gamma(state["tau"], *tau), _normal(state["mu"], *mu) if mu else (1, 0)]
    for j, (value, error) in enumerate(zip(y, sd, strict=True), 1):
        theta = state[f"theta[{j}]"]
        terms += [_normal(theta, state["mu"], state["tau"]), _normal(value, theta, error)]
    return _joint(*terms)


def regression_joint(y, design, priors, sigma, state):
    """Each prior is a mean and an sd, or None if flat. `sigma` is a gamma prior."""
    beta = [state[f"beta[{j + 1}]"] for j in range(len(priors))]
    return _joint(
        _gamma(state["sigma"], *sigma),
        *(_normal(b, *prior) for b, prior in zip(beta, priors, strict=True) if prior),
        *(_normal(v, _dot(row, beta), state["sigma"]) for v, row in zip(y, design, strict=True)),
    )
