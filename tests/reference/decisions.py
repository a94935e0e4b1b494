"""Classical answers, comparisons and decisions by brute force, in fractions and mpmath."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, factorial, prod

import mpmath


def binomial(n, theta):
    return {k: comb(n, k) * theta**k * (1 - theta) ** (n - k) for k in range(n + 1)}


def tail(chances, seen, alternative, order=lambda outcome: outcome):
    counts = {
        "greater": lambda outcome: order(outcome) >= order(seen),
        "less": lambda outcome: order(outcome) <= order(seen),
        "two-sided": lambda outcome: chances[outcome] <= chances[seen],
    }[alternative]
    return sum(chance for outcome, chance in chances.items() if counts(outcome))


def waiting_tail(r, ending, seen, alternative):
    """For the other results before the r-th of chance `ending`. Its complement is a finite sum."""

    def chance(k):
        return comb(k + r - 1, k) * ending**r * (1 - ending) ** k

    if alternative != "two-sided":
        below = sum(map(chance, range(seen)))
        return 1 - below if alternative == "greater" else below + chance(seen)
    common, k = 0, 0
    while k <= r / ending or chance(k) > chance(seen):
        common += chance(k) if chance(k) > chance(seen) else 0
        k += 1
    return 1 - common


def fisher(a, b, c, d, alternative):
    ways = {k: comb(a + b, k) * comb(c + d, a + c - k) for k in range(a + c + 1)}
    return Fraction(tail(ways, a, alternative), sum(ways.values()))


def stopped_chances(stop, max_trials, theta):
    """Follow every sequence of trials, one by one."""
    chances = Counter()

    def follow(successes, failures, chance):
        n = successes + failures
        halt = 0 if n == 0 else 1 if n == max_trials else Fraction(stop(successes, failures))
        if halt:
            chances[successes, failures] += chance * halt
        if halt < 1:
            follow(successes + 1, failures, chance * (1 - halt) * theta)
            follow(successes, failures + 1, chance * (1 - halt) * (1 - theta))

    follow(0, 0, Fraction(1))
    return dict(chances)


def proportion(outcome):
    return Fraction(outcome[0], sum(outcome))


# Polynomials are lists of coefficients, from the constant up.


def times(*polynomials):
    result = [Fraction(1)]
    for other in polynomials:
        terms = [Fraction(0)] * (len(result) + len(other) - 1)
        for (i, x), (j, y) in product(enumerate(result), enumerate(other)):
            terms[i + j] += x * y
        result = terms
    return result


def antiderivative(polynomial):
    return [Fraction(0)] + [c / (k + 1) for k, c in enumerate(polynomial)]


def at(polynomial, x):
    return sum(c * x**k for k, c in enumerate(polynomial))


def area(polynomial, lower=0, upper=1):
    return at(antiderivative(polynomial), upper) - at(antiderivative(polynomial), lower)


def beta_density(a, b, shift=0):
    """The density at x + shift."""
    constant = Fraction(factorial(a + b - 1), factorial(a - 1) * factorial(b - 1))
    return times([constant], *[[shift, 1]] * (a - 1), *[[1 - shift, -1]] * (b - 1))


def beta_greater(first, second, by):
    """P(first > second + by), for 0 <= by <= 1."""
    rising = antiderivative(beta_density(*first, shift=by))
    survival = [at(rising, 1 - by)] + [-c for c in rising[1:]]
    return area(times(beta_density(*second), survival), 0, 1 - by)


def beta_best(arms, index, weight=(1,)):
    """The mean of weight(X) for the arm at `index`, counting zero unless it is the largest."""
    cdfs = [antiderivative(beta_density(*arm)) for i, arm in enumerate(arms) if i != index]
    return area(times(weight, beta_density(*arms[index]), *cdfs))


def beta_loss(arms, index):
    largest = sum(beta_best(arms, i, weight=(0, 1)) for i in range(len(arms)))
    return largest - Fraction(arms[index][0], sum(arms[index]))


def finite_mean(tables, function):
    """The mean of function(values), over independent draws from tables of weights."""
    return sum(
        Fraction(function([value for value, _ in row])) * prod(weight for _, weight in row)
        for row in product(*(table.items() for table in tables))
    ) / prod(sum(table.values()) for table in tables)


def gamma_best(arms, index):
    """With whole shapes, each arm is a Poisson process that waits for so many events."""

    @cache
    def last_is_ours(*waiting):
        running = [i for i, count in enumerate(waiting) if count]
        if index not in running or len(running) == 1:
            return Fraction(index in running)
        return sum(
            arms[i][1] * last_is_ours(*(count - (i == j) for j, count in enumerate(waiting)))
            for i in running
        ) / sum(arms[i][1] for i in running)

    return last_is_ours(*(shape for shape, _ in arms))


def precisely(function):
    """A function of mpmath, worked at 35 digits, as a fraction."""
    with mpmath.workdps(35):
        sign, mantissa, exponent, _ = mpmath.mpf(function())._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** exponent
