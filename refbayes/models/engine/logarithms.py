"""The means, squares and products of a gamma or beta unknown's logarithms, in closed form."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Beta, Gamma, InverseGamma
from refbayes.exact import ZERO, Number, digamma, log, replaced, slope, variable, within
from refbayes.exact.algebra import UNIT, Algebra, Atom, Kind, Monomial, Poly
from refbayes.models.engine.statements import unchecked


def _digamma(x: Number) -> Number:
    return within(digamma(x), log(x) - 1 / x, log(x))


def _trigamma(x: Number) -> Number:
    free = variable()
    return within(replaced(slope(digamma(free), free), [(free, x)]), ZERO, 1 / x + 1 / x**2)


def _mean(law: Any, sides: list[int]) -> Number:
    """Side 0 is log x, and side 1 is log(1 - x)."""
    if isinstance(law, Beta):
        shapes = [(law.a, law.b)[side] for side in sides]
        means = [_digamma(shape) - _digamma(law.a + law.b) for shape in shapes]
        covariance = _trigamma(shapes[0]) * (sides[0] == sides[-1]) - _trigamma(law.a + law.b)
    else:
        is_inverse = isinstance(law, InverseGamma)
        mean = _digamma(law.shape) - log(law.scale if is_inverse else law.rate)
        means, covariance = [-mean if is_inverse else mean] * 2, _trigamma(law.shape)
    return means[0] * means[1] + covariance if sides[1:] else means[0]


def mean_of_logarithms(algebra: Algebra, law: Any, x: Atom, monomial: Monomial) -> Poly | None:
    """None unless it is one such logarithm, or a product of two."""
    value = Poly.of(((x, 1),))
    arguments = [value, UNIT - value] if isinstance(law, Beta) else [value]
    if not isinstance(law, Beta | Gamma | InverseGamma) or not all(
        atom.kind is Kind.LOG and atom.args[0] in arguments and k in (1, 2) for atom, k in monomial
    ):
        return None
    sides = [arguments.index(atom.args[0]) for atom, k in monomial for _ in range(int(k))]
    return algebra.read(unchecked(_mean, law, sides)) if len(sides) < 3 else None
