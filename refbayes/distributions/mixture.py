"""Finite mixtures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Distribution, Joint
from refbayes.distributions.density_regions import joined
from refbayes.distributions.finite import Finite
from refbayes.distributions.mixture_quantiles import mixture_quantile
from refbayes.distributions.symmetry import Parts, is_symmetric, same
from refbayes.distributions.tables import tabulated
from refbayes.distributions.univariate import Order, Univariate
from refbayes.errors import InvalidInput, TooLarge, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Column,
    Number,
    Rational,
    Stretch,
    check_length,
    entropy_series,
    entropy_term,
    integral,
    invalid,
    is_collection,
    is_infinite,
    is_open,
    maximum,
    minimum,
    nonnegative,
    total,
)

if TYPE_CHECKING:
    from numpy.random import Generator

MAX_COMPONENTS_FOR_MODES = 10_000


def _listed(items: Any) -> tuple[Any, ...]:
    result = tuple(islice(items, 10**7)) if is_collection(items) else ()
    check_length(len(result), "components")
    return result


class _Weighted(Distribution):
    def __init__(self, components: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        self.components = _listed(components)
        kind = Joint if isinstance(self, Joint) else Univariate
        if not self.components or not all(isinstance(c, kind) for c in self.components):
            raise invalid("components", components, "a list of distributions of the same kind")
        for component in self.components:
            if not component.is_proper:
                raise invalid("a component", component, "proper, or its weight has no meaning")
        given = _listed([1] * len(self.components) if weights is None else weights)
        if len(given) != len(self.components):
            raise invalid(
                "weights", weights, f"a list of {len(self.components)}, one for each component"
            )
        shares = [nonnegative(weight, "a weight") for weight in given]
        if not is_open(whole := total(shares)) and not whole:
            raise InvalidInput("a mixture needs at least one positive weight")
        self._shares, self._whole = shares, whole
        self._present = [
            (share, component)
            for share, component in zip(shares, self.components, strict=True)
            if is_open(share) or share
        ]

    @cached_property
    def weights(self) -> tuple[Number, ...]:
        """The chance of each component."""
        scale = 1 / self._whole
        return tuple(ONE if share is self._whole else share * scale for share in self._shares)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"components": self.components, "weights": self.weights}

    @cached_property
    def _parts(self) -> list[tuple[Number, Any]]:
        """The components that have weight, with their chances."""
        rows = zip(self._shares, self.weights, self.components, strict=True)
        return [(weight, component) for share, weight, component in rows if is_open(share) or share]

    def _average(self, quantity: Callable[[Any], Number]) -> Number:
        """A value that all components share comes out exactly, whatever the weights."""
        values = [quantity(component) for _, component in self._present]
        if all(x is values[0] or (isinstance(x, Rational) and same(x, values[0])) for x in values):
            return values[0]
        # The shares as given are much shorter than the chances.
        pairs = zip(self._present, values, strict=True)
        return total(share * x for (share, _), x in pairs) / self._whole

    def _draws_by_part(self, rng: Generator, count: int) -> list[Any]:
        counts = rng.multinomial(count, Column.of(weight for weight, _ in self._parts).shares())
        pairs = list(zip(map(int, counts), self._parts, strict=True))
        return [part._draw(rng, n) for n, (_, part) in [p for p in pairs if p[0]] or pairs[:1]]


class Mixture(_Weighted, Univariate):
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
        self.has_atoms = any(component.has_atoms for _, component in self._present)
        self.has_density = any(component.has_density for _, component in self._present)

    @cached_property
    def _flat_parts(self) -> Parts:
        return _flattened(self._parts)

    def _leaves(self) -> Parts:
        return self._flat_parts

    @cached_property
    def _ends(self) -> tuple[Number, Number]:
        lowers, uppers = zip(*(component.support() for _, component in self._present), strict=True)
        return minimum(lowers), maximum(uppers)

    def support(self) -> tuple[Number, Number]:
        return self._ends

    def _support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        ends = [e for _, part in self._parts if (e := part._support_within(lower, upper))]
        return (minimum(e[0] for e in ends), maximum(e[1] for e in ends)) if ends else None

    def mean(self) -> Number:
        mean = self._average(lambda component: component.mean())
        centre = None if isinstance(mean, Rational) or is_open(mean) else self._centre()
        return mean if centre is None else centre

    def var(self) -> Number:
        # Measured from one component's mean, so that a large common offset cancels exactly.
        origin: Number = self._present[0][1].mean()
        spread = self._average(lambda part: part.var() + (part.mean() - origin) ** 2)
        return spread - (self.mean() - origin) ** 2

    def _moment(self, order: int) -> Number:
        return self.mean() if order == 1 else self._average(lambda part: part._moment(order))

    def _within(self, quantity: Callable[..., Number], lower: Number, upper: Number) -> Number:
        def restricted(part: Univariate) -> Number:
            ends = part._support_within(lower, upper)
            return quantity(part, *ends) if ends else ZERO

        return self._average(restricted)

    def _partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        return self._within(lambda part, *ends: part._partial_moment(order, *ends), lower, upper)

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        return self._within(lambda part, *ends: part._expect(function, *ends), lower, upper)

    def expect(self, function: Callable[[Number], Any]) -> Number:
        return self._average(lambda component: component.expect(function))

    def entropy(self) -> Number:
        if self.has_atoms and self.has_density:
            raise Undefined(f"{self} has no entropy: it has both point masses and a density")
        if len(leaves := self._leaves()) == 1:
            return leaves[0][1].entropy()
        return self._entropy_of_masses() if self.has_atoms else self._entropy_of_density()

    def _entropy_of_density(self) -> Number:
        leaves, terms = self._leaves(), []
        for start, stop in pairwise(sorted({end for _, leaf in leaves for end in leaf.support()})):
            inside = [(w, leaf) for w, leaf in leaves if leaf._support_within(start, stop)]

            def term(x: Number, inside: Parts = inside) -> Number:
                return entropy_term(total(w * leaf._density(x) for w, leaf in inside))

            terms.append(integral(term, start, stop))
        return total(terms)

    def _entropy_of_masses(self) -> Number:
        spread = [(w, leaf) for w, leaf in self._leaves() if not _is_table(leaf)]
        runs = [leaf._all_runs(weight) for weight, leaf in spread]
        if not spread or None in runs:
            return tabulated(self, None).entropy()
        # The series has the counting components alone, so it is corrected at the other points.
        tables = (leaf for _, leaf in self._leaves() if _is_table(leaf))
        corrections = (
            entropy_term(self._pmf_anywhere(x))
            - entropy_term(total(w * leaf._pmf_anywhere(x) for w, leaf in spread))
            for x in {x for leaf in tables for x in tabulated(leaf, None).values}
        )
        series = entropy_series([run for some in runs for run in some or []], overlap=True)
        return series + total(corrections)

    def _mirror(self, centre: Number) -> Univariate | None:
        mirrors = [part._mirror(centre) for _, part in self._parts]
        if any(mirror is None for mirror in mirrors):
            return None
        return Mixture(mirrors, [weight for weight, _ in self._parts])

    @cached_property
    def _centre_if_any(self) -> Number | None:
        leaves, ends = _flattened(self._present), self.support()
        if any(map(is_open, ends)):
            return None
        if any(map(is_infinite, ends)):
            unbounded = (leaf for _, leaf in leaves if all(map(is_infinite, leaf.support())))
            centres = [centre for leaf in unbounded if (centre := leaf._centre()) is not None]
            if not centres:
                return None
            ends = minimum(centres), maximum(centres)
        centre = (ends[0] + ends[1]) / 2
        return centre if is_symmetric(leaves, centre) else None

    def _centre(self) -> Number | None:
        return self._centre_if_any

    def _stretches(self) -> list[Stretch]:
        if len(leaves := self._leaves()) > MAX_COMPONENTS_FOR_MODES:
            raise TooLarge(
                f"the modes of {len(leaves):,} components are past the limit of "
                f"{MAX_COMPONENTS_FOR_MODES:,}"
            )
        return leaves[0][1]._monotone if len(leaves) == 1 else super()._stretches()

    def _of_kind(self, atoms: bool) -> tuple[Number, Mixture]:
        """The share and the law of the point masses, or of the density."""
        weights, leaves = zip(*(p for p in self._leaves() if p[1].has_atoms == atoms), strict=True)
        return total(weights), Mixture(leaves, weights)

    def modes(self) -> list[Any]:
        """A point mass outranks any density."""
        if self.has_atoms and self.has_density:
            return self._of_kind(atoms=True)[1].modes()
        return self._parts[0][1].modes() if len(self._parts) == 1 else super().modes()

    def _region(self, level: Number) -> list[Any]:
        if not (self.has_atoms and self.has_density):
            is_single = len(self._parts) == 1
            return self._parts[0][1]._region(level) if is_single else super()._region(level)
        share, atoms = self._of_kind(atoms=True)
        if level < share:
            table = tabulated(atoms, level / share)
            return [(table._points[i],) * 2 for i in table._likeliest(level / share)]
        rest = (level - share) / (1 - share)
        intervals = self._of_kind(atoms=False)[1]._region(rest) if rest else []
        points = tabulated(atoms, None).values
        lone = [(x, x) for x in points if not any(a <= x <= b for a, b in intervals)]
        return joined([*sorted(intervals + lone)])

    def _pdf_anywhere(self, x: Number) -> Number:
        def density(side: int | None) -> Number:
            """With a side, that of the components which do not have x as that end."""
            return total(
                weight * leaf._pdf_anywhere(x)
                for weight, leaf in self._leaves()
                if side is None or not same(leaf.support()[side], x)
            )

        # Where one component stops and another starts, their densities do not add.
        is_joint = not is_open(x) and all(
            any(leaf.has_density and same(leaf.support()[side], x) for _, leaf in self._leaves())
            for side in (0, 1)
        )
        return maximum(density(0), density(1)) if is_joint else density(None)

    _density = _pdf_anywhere

    def _pmf_anywhere(self, x: Number) -> Number:
        return self._average(lambda component: component._pmf_anywhere(x))

    def _cdf(self, x: Number) -> Number:
        if self._is_halfway(x):
            return HALF
        return self._average(lambda component: component._cdf_anywhere(x))

    def _sf(self, x: Number) -> Number:
        if self._is_halfway(x):
            return HALF
        return self._average(lambda component: component._sf_anywhere(x))

    def _below(self, x: Number) -> Number:
        return self._average(lambda component: component._below(x))

    def _from(self, x: Number) -> Number:
        return self._average(lambda component: component._from(x))

    def _quantile(self, p: Number, upper: bool) -> Number:
        return mixture_quantile(self, p, upper)

    def _draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        return rng.permutation(np.concatenate(self._draws_by_part(rng, count)))


def _flattened(parts: Parts) -> Parts:
    return [
        (weight if share is ONE else weight * share, leaf)
        for weight, part in parts
        for share, leaf in part._leaves()
    ]


def _is_table(leaf: Univariate) -> bool:
    return isinstance(leaf, Finite) or same(*leaf.support())


class JointMixture(_Weighted, Joint):
    """What `Mixture` gives for components with several parameters, of the same names."""

    def __init__(self, components: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        super().__init__(components, weights)
        if any(component.keys() != self.keys() for component in self.components):
            raise invalid("components", components, "distributions of the same parameters")

    def __repr__(self) -> str:
        return super().__repr__().removeprefix("Joint")

    def keys(self) -> list[str]:
        return self.components[0].keys()  # type: ignore[no-any-return]

    def _marginal(self, name: str) -> Univariate:
        return Mixture([component[name] for component in self.components], self.weights)

    def _covariance(self, first: str, second: str) -> Number:
        products = self._average(
            lambda c: c.cov(first, second) + c[first].mean() * c[second].mean()
        )
        return products - self[first].mean() * self[second].mean()

    def _draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        parts, order = self._draws_by_part(rng, count), rng.permutation(count)
        return {name: np.concatenate([part[name] for part in parts])[order] for name in self}
