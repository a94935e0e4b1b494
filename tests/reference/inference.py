"""Bayes' theorem the slow way, in fractions."""

from fractions import Fraction
from itertools import product
from math import comb, factorial, prod


def bayes(prior, likelihood):
    """The posterior and the evidence, from weights by hypothesis."""
    joint = {h: Fraction(weight) * likelihood(h) for h, weight in prior.items()}
    mass = sum(joint.values())
    return {h: weight / mass for h, weight in joint.items()}, mass / sum(prior.values())


def midpoints(cells, lower=0, upper=1):
    return [lower + (upper - lower) * Fraction(2 * k + 1, 2 * cells) for k in range(cells)]


def chance_by_listing(theta, successes, failures, must_end_with=None):
    """The total chance of every order of trials with these counts."""
    orders = [
        order
        for order in product((True, False), repeat=successes + failures)
        if sum(order) == successes and (must_end_with is None or order[-1] == must_end_with)
    ]
    return sum(prod(theta if trial else 1 - theta for trial in order) for order in orders)


def area(p, q, lower=0, upper=1):
    """The integral of t**p (1 - t)**q for whole p and q, term by term."""
    return sum(
        Fraction((-1) ** j * comb(q, j), p + j + 1)
        * (Fraction(upper) ** (p + j + 1) - Fraction(lower) ** (p + j + 1))
        for j in range(q + 1)
    )


def polynomial_integral(function, degree):
    """The integral over [0, 1] of a polynomial, from its values alone: Lagrange interpolation."""
    nodes = midpoints(degree + 1)
    result = Fraction(0)
    for node in nodes:
        basis = [Fraction(1)]
        for other in nodes:
            if other != node:
                pairs = zip([0, *basis], [*basis, 0], strict=True)
                basis = [(shifted - other * kept) / (node - other) for shifted, kept in pairs]
        result += Fraction(function(node)) * sum(c / (k + 1) for k, c in enumerate(basis))
    return result


def urn_chance(alphas, counts):
    """The chance of these counts in Pólya's urn, drawn one ball at a time."""
    balls, chance = [Fraction(alpha) for alpha in alphas], Fraction(factorial(sum(counts)))
    for colour, count in enumerate(counts):
        for _ in range(count):
            chance *= balls[colour] / sum(balls)
            balls[colour] += 1
        chance /= factorial(count)
    return chance


def midpoint_mean_bound(p, q, cells):
    """How far the grid's mean can be from that of the density ∝ t**p (1 - t)**q.

    The midpoint rule errs by at most max|f''| / (24 cells**2), and |f''| <= (p + q + 1)**2 both for
    the density and for t times it. A ratio's error follows, since the mean is at most 1.
    """
    error = Fraction((p + q + 1) ** 2, 24 * cells**2)
    return 2 * error / (area(p, q) - error)
