"""Finite mixtures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Joint, nesting_over
from refbayes.distributions.derived.atoms import as_one_table
from refbayes.distributions.derived.averaged_peaks import check_components
from refbayes.distributions.derived.mixture_entropy import entropy_of_density, entropy_of_masses
from refbayes.distributions.derived.mixture_parts import flattened, gathered, height_at, in_pieces
from refbayes.distributions.derived.mixture_quantiles import mixture_quantile
from refbayes.distributions.derived.pairs import is_convolution
from refbayes.distributions.derived.weighted import Weighted
from refbayes.distributions.families.finite import Finite, has_labels
from refbayes.distributions.family import Family
from refbayes.distributions.generic.density_regions import joined
from refbayes.distributions.generic.tables import WithMasses, tabulated
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import Parts, is_symmetric, same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    HALF,
    ZERO,
    Number,
    Rational,
    SignInterval,
    brief,
    each,
    has_free_variable,
    invalid,
    is_collection,
    is_infinite,
    log,
    maximum,
    minimum,
    total,
)

if TYPE_CHECKING:
    from numpy.random import Generator

_DEEPEST = 16


class Mixture(Weighted, WithMasses):
    """Draw a component with chance proportional to its weight, then draw from it.

    >>> Mixture([Beta(10, 20), Beta(20, 10)], weights=[3, 1]).mean()
    Fraction(5, 12)
    """

    def __new__(cls, components: Any = (), *args: Any, **named: Any) -> Any:
        is_joint = (
            isinstance(components, list | tuple) and components and isinstance(components[0], Joint)
        )
        return JointMixture(components, *args, **named) if is_joint else super().__new__(cls)

    def __init__(self, components: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        super().__init__(components, weights)
        if any(_is_plain(part) and part.nesting >= _DEEPEST for part in self.components):
            flat = Mixture(*zip(*_opened(self.parts), strict=True))
            vars(self).clear()
            vars(self).update(vars(flat))
            return
        self.nesting = nesting_over(*self.components)
        self.has_atoms = any(component.has_atoms for _, component in self._present)
        self.has_density = any(component.has_density for _, component in self._present)

    @cached_property
    def _flat_parts(self) -> Parts:
        return flattened(self.parts)

    @property
    def is_whole(self) -> bool:  # type: ignore[override]
        return all(leaf.is_whole for _, leaf in self.leaves())

    def leaves(self) -> Parts:
        return self._flat_parts

    @cached_property
    def _gathered(self) -> Parts:
        """Its leaves, with many of one family as one, which is quicker at irrational points."""
        return gathered(self.leaves())

    def pieces(self) -> Parts:
        return in_pieces(self.leaves())

    @cached_property
    def _gathered_pieces(self) -> Parts:
        return in_pieces(self._gathered)

    @cached_property
    def _ends(self) -> tuple[Number, Number]:
        lowers, uppers = zip(*(component.support() for _, component in self._present), strict=True)
        return minimum(lowers), maximum(uppers)

    def support(self) -> tuple[Number, Number]:
        return self._ends

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        ends = [e for _, part in self.parts if (e := part.support_within(lower, upper))]
        return (minimum(e[0] for e in ends), maximum(e[1] for e in ends)) if ends else None

    def mean(self) -> Number:
        mean = self.average(lambda component: component.mean())
        centre = (
            None
            if isinstance(mean, Rational) or has_free_variable(mean)
            else self.symmetry_centre()
        )
        return mean if centre is None else centre

    def var(self) -> Number:
        # Measured from one component's mean, so that a large common offset cancels exactly.
        origin: Number = self._present[0][1].mean()
        spread = self.average(lambda part: part.var() + (part.mean() - origin) ** 2)
        return spread - (self.mean() - origin) ** 2

    def raw_moment(self, order: int) -> Number:
        return self.mean() if order == 1 else self.average(lambda part: part.raw_moment(order))

    def _within(self, quantity: Callable[..., Number], lower: Number, upper: Number) -> Number:
        def restricted(part: Univariate) -> Number:
            ends = part.support_within(lower, upper)
            return quantity(part, *ends) if ends else ZERO

        return self.average(restricted)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        return self._within(lambda part, *ends: part.partial_moment(order, *ends), lower, upper)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        return self._within(lambda part, *ends: part.partial_mean(function, *ends), lower, upper)

    def expect(self, function: Callable[[Number], Any]) -> Number:
        return self.average(lambda component: component.expect(function))

    def entropy(self) -> Number:
        if self.has_atoms and self.has_density:
            raise Undefined(f"{self} has no entropy: it has both point masses and a density")
        if self._labels:
            return self._labels.entropy()
        if len(leaves := self._gathered) == 1:
            return leaves[0][1].entropy()
        self._require_wholes()
        return (
            entropy_of_masses(self) if self.has_atoms else entropy_of_density(self, self._gathered)
        )

    def reflected(self, centre: Number) -> Univariate | None:
        mirrors = [part.reflected(centre) for _, part in self.parts]
        if any(mirror is None for mirror in mirrors):
            return None
        return Mixture(mirrors, [weight for weight, _ in self.parts])

    @cached_property
    def _centre_if_any(self) -> Number | None:
        leaves, ends = flattened(self._present), self.support()
        if any(map(has_free_variable, ends)):
            return None
        if any(map(is_infinite, ends)):
            unbounded = (leaf for _, leaf in leaves if all(map(is_infinite, leaf.support())))
            centres = [
                centre for leaf in unbounded if (centre := leaf.symmetry_centre()) is not None
            ]
            if not centres:
                return None
            ends = minimum(centres), maximum(centres)
        centre = (ends[0] + ends[1]) / 2
        return centre if is_symmetric(leaves, centre) else None

    def symmetry_centre(self) -> Number | None:
        return self._centre_if_any

    @property
    def has_searched_turns(self) -> bool:  # type: ignore[override]
        check_components(len(self.leaves()))
        (_, first), *others = self._gathered
        return (
            all(isinstance(x, Family) for _, x in self.leaves())
            if others
            else first.has_searched_turns
        )

    def _monotone_intervals(self) -> list[SignInterval]:
        check_components(len(leaves := self.leaves()))
        if len(self._gathered) == 1:
            return self._gathered[0][1].monotone_intervals
        if not self._has_convolutions:
            return super()._monotone_intervals()
        # The slope of a sum of integrals has no bound that is close enough to search with.
        ordered = sorted(leaves, key=lambda part: part[1].support()[0])
        if not all(same(a.support()[1], b.support()[0]) for (_, a), (_, b) in pairwise(ordered)):
            raise Undecided(f"the peaks of {brief(self)} have no proof")
        intervals: list[SignInterval] = []
        for weight, leaf in ordered:
            height = partial(_weighted_density, weight, leaf)
            intervals += [s._replace(function=height) for s in leaf.monotone_intervals]
        return intervals

    def height_beside(self, interval: SignInterval, x: Number, inwards: int) -> Number:
        if not self._has_convolutions:
            return super().height_beside(interval, x, inwards)
        held = [p for p in self.leaves() if p[1].support_within(interval.start, interval.stop)]
        return total(weight * leaf.pdf_at(x) for weight, leaf in held)

    def tail_in(self, interval: SignInterval | None, x: Number, upper: bool) -> Number:
        """An integral is slow to give up outside its range, so only that which holds x is used."""
        if interval is None or not self._has_convolutions:
            return super().tail_in(interval, x, upper)

        def tail(leaf: Univariate) -> Number:
            if leaf.support_within(interval.start, interval.stop):
                return leaf.tail_in(None, x, upper)
            return leaf.sf_at(interval.start) if upper else leaf.cdf_at(interval.start)

        return total(weight * tail(leaf) for weight, leaf in self.leaves())

    @property
    def _has_convolutions(self) -> bool:
        return any(is_convolution(leaf) for _, leaf in self.leaves())

    def _require_wholes(self) -> None:
        """The searches among atoms step through tables and through whole numbers."""
        if not self.is_whole:
            raise Undecided(
                f"{brief(self)} has endlessly many values that are not whole, which cannot be put "
                "in order: Truncated(count, upper=) leaves finitely many"
            )

    def _of_kind(self, atoms: bool) -> tuple[Number, Mixture]:
        """The share and the law of the point masses, or of the density."""
        weights, leaves = zip(*(p for p in self.leaves() if p[1].has_atoms == atoms), strict=True)
        return total(weights), Mixture(leaves, weights)

    @cached_property
    def _labels(self) -> Finite | None:
        """All its chances in one table, if they are of labels, which have no order."""
        tables = [(w, leaf) for w, leaf in self.leaves() if isinstance(leaf, Finite)]
        if not any(has_labels(table) for _, table in tables):
            return None
        if len(tables) < len(self.leaves()):
            raise InvalidInput(f"{self} mixes labels with a distribution that lists no values")
        return as_one_table(tables)

    def pmf(self, x: Any) -> Any:
        return self._labels.pmf(x) if self._labels else super().pmf(x)

    def hpd(self, level: Any) -> Any:
        return self._labels.hpd(level) if self._labels else super().hpd(level)

    def modes(self) -> list[Any]:
        """A point mass outranks any density."""
        if self._labels:
            return self._labels.modes()
        self._require_wholes()
        if self.has_atoms and self.has_density:
            return self._of_kind(atoms=True)[1].modes()
        return self.parts[0][1].modes() if len(self.parts) == 1 else super().modes()

    def hpd_at(self, level: Number) -> list[Any]:
        self._require_wholes()
        if not (self.has_atoms and self.has_density):
            is_single = len(self.parts) == 1
            return self.parts[0][1].hpd_at(level) if is_single else super().hpd_at(level)
        share, atoms = self._of_kind(atoms=True)
        if level < share:
            table = tabulated(atoms, level / share)
            return [(table.points[i],) * 2 for i in table.likeliest_places(level / share)]
        rest = (level - share) / (1 - share)
        intervals = self._of_kind(atoms=False)[1].hpd_at(rest) if rest else []
        points = tabulated(atoms, None).values
        lone = [(x, x) for x in points if not any(a <= x <= b for a, b in intervals)]
        return joined([*sorted(intervals + lone)])

    def pdf_inside(self, x: Number) -> Number:
        return self._added(x) if has_free_variable(x) else self.pdf_at(x)

    def _added(self, x: Number) -> Number:
        return total(weight * leaf.pdf_at(x) for weight, leaf in self._gathered)

    def pdf_at(self, x: Number) -> Number:
        return height_at(self._gathered_pieces, x, self._added(x))

    def pmf_at(self, x: Number) -> Number:
        return self.average(lambda component: component.pmf_at(x))

    def _average_at(self, x: Number, quantity: Callable[[Univariate], Number]) -> Number:
        if isinstance(x, Rational) or self._gathered is self.leaves():
            return self.average(quantity)
        return total(weight * quantity(part) for weight, part in self._gathered)

    def cdf_inside(self, x: Number) -> Number:
        if self.is_halfway(x):
            return HALF
        return self._average_at(x, lambda part: part.cdf_at(x))

    def sf_inside(self, x: Number) -> Number:
        if self.is_halfway(x):
            return HALF
        return self._average_at(x, lambda part: part.sf_at(x))

    def chance_below(self, x: Number) -> Number:
        return self.average(lambda component: component.chance_below(x))

    def chance_from(self, x: Number) -> Number:
        return self.average(lambda component: component.chance_from(x))

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        if len(leaves := self._gathered) == 1:
            return leaves[0][1].quantile_at(p, upper)
        self._require_wholes()
        return mixture_quantile(self, self._gathered_pieces, p, upper)

    def end_of_mass(self, last: bool) -> Number:
        return (maximum if last else minimum)(part.end_of_mass(last) for _, part in self._present)

    def draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        return rng.permutation(np.concatenate(self._draws_by_part(rng, count)))


def _is_plain(law: Any) -> bool:
    return type(law) is Mixture and law.origin is None


def _opened(parts: Sequence[tuple[Number, Any]]) -> Iterator[tuple[Univariate, Number]]:
    """The components and weights, with those of each plain mixture among them in its place."""
    for weight, part in parts:
        if _is_plain(part):
            yield from ((inner, weight * share) for inner, share in _opened(part.parts))
        else:
            yield part, weight


def _weighted_density(weight: Number, leaf: Univariate, x: Number) -> Number:
    return weight * leaf.pdf_inside(x)


class JointMixture(Weighted, Joint):
    """What `Mixture` gives for components with several parameters, of the same names."""

    def __init__(self, components: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        super().__init__(components, weights)
        if any(component.keys() != self.keys() for component in self.components):
            raise invalid("components", components, "distributions of the same parameters")

    def __repr__(self) -> str:
        return super().__repr__().removeprefix("Joint")

    def keys(self) -> list[str]:
        return self.components[0].keys()  # type: ignore[no-any-return]

    def pdf(self, x: Any) -> Any:
        return self._height("pdf", x)

    def pmf(self, x: Any) -> Any:
        return self._height("pmf", x)

    def logpdf(self, x: Any) -> Any:
        return each(log, self.pdf(x))

    def logpmf(self, x: Any) -> Any:
        return each(log, self.pmf(x))

    def _height(self, method: str, x: Any) -> Any:
        """At one point, or at each of a list of them."""
        if not all(hasattr(part, method) for _, part in self._present):
            raise InvalidInput(f"{self} has no {method}, since a component has none")
        if is_collection(x) and any(map(is_collection, x := list(x))):
            return [self._height(method, point) for point in x]
        return self.average(lambda part: getattr(part, method)(x))

    def _marginal(self, name: str) -> Univariate:
        return Mixture([component[name] for component in self.components], self.weights)

    def _covariance(self, first: str, second: str) -> Number:
        products = self.average(lambda c: c.cov(first, second) + c[first].mean() * c[second].mean())
        return products - self[first].mean() * self[second].mean()

    def draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        parts, order = self._draws_by_part(rng, count), rng.permutation(count)
        return {name: np.concatenate([part[name] for part in parts])[order] for name in self}
