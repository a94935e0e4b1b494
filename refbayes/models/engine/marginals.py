"""The law of a formula of the unknowns: its law given some of them, averaged over those."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property, partialmethod, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from refbayes.distributions import Finite, PointMass, Truncated
from refbayes.distributions.derived import functions
from refbayes.distributions.derived.compound import mixed
from refbayes.distributions.derived.delegates import Delegate
from refbayes.distributions.derived.independent import Unsolved
from refbayes.distributions.derived.joint_density import Marginal
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Column,
    Comparison,
    Number,
    Real,
    bottlenecks,
    cheap_digits,
    extended,
    has_free_variable,
    is_explicit,
    is_infinite,
    replaced,
    rough,
    simplified,
    total,
    variable,
)
from refbayes.exact.algebra import (
    Atom,
    Poly,
    has_choice,
    kink_of,
    kinks,
    larger_of,
    unknown_of,
)
from refbayes.models.engine.chain import Chain, NoClosedForm
from refbayes.models.engine.comparisons import is_indicator, plainer_terms
from refbayes.models.engine.density import named
from refbayes.models.engine.splitting import (
    Part,
    Split,
    few_valued,
    mean_over_errors,
    table_of,
    variables_of,
)
from refbayes.models.engine.statements import unchecked
from refbayes.models.engine.statistics import Statistics
from refbayes.models.engine.steps import MayVanish, at
from refbayes.models.engine.tables import FORWARD, FiniteStep
from refbayes.models.engine.totals import by_running_totals

if TYPE_CHECKING:
    from numpy.random import Generator

_FEW_ROWS, _MOST_KINKS, _MANY_DIGITS = 32, 4, 20

_Method = TypeVar("_Method", bound=Callable[..., Any])


def law_of(chain: Chain, formula: Number, name: str | None = None) -> Univariate:
    algebra = chain.algebra
    if not (variables := chain.variables(poly := algebra.read(formula))):
        return PointMass(algebra.formula(poly))
    if unknown_of(formula) and (prior := chain.untouched(variables[0])) is not None:
        return prior
    if (unknown := unknown_of(formula)) and _is_better_integrated(chain, variables[0]):
        with contextlib.suppress(TooLarge, Undecided):
            return chain.again(wanted=[unknown]).law_of(formula, name)  # type: ignore[no-any-return]
    has_law = unknown_of(formula) and not isinstance(chain.step(variables[0]), FiniteStep)
    if not has_law and (table := table_of(chain, sorted(variables), formula)) is not None:
        return table
    name = name or f"<a function of {named(variables)}>"
    is_tied = any(chain.step(x).rule != FORWARD for x in variables)  # then no moment is plainer
    is_tied &= not any(step.dimension for step in chain.steps)
    if is_tied and (summed := by_running_totals(chain, formula, name)) is not None:
        return summed
    is_apart = not (has_choice(formula) or any(chain.step(x).parents for x in variables))
    if variables[2:] and not (is_apart or unknown_of(formula) or _is_linear(chain, poly)):
        return Quantity(Part(chain, variables), formula, name)  # its moments may need no split
    split = Split(chain, formula)
    # A long table's moments are quickest from its columns.
    steps = map(chain.step, split.outer)
    is_long = any(isinstance(step, Statistics) and step.length > _FEW_ROWS for step in steps)
    is_simple = split.is_plain or not (variables[1:] if unknown_of(formula) else split.outer)
    if not is_long and is_simple and _shared_kink(chain, formula) is None:
        with contextlib.suppress(InvalidInput, Undecided):
            if not isinstance(law := split.law(name), Unsolved):
                return law
    return Quantity(Part(chain, variables), formula, name)


def _is_linear(chain: Chain, poly: Poly) -> bool:
    terms = chain.algebra.expanded(poly, most=1).collected(lambda atom: atom.scope)
    return all(not x.args and power == len(m) == 1 for m in terms for x, power in m)


def _is_better_integrated(chain: Chain, x: Atom) -> bool:
    """A censored value's moments are ratios of tails, with poor bounds in several unknowns."""
    step = chain.step(x)
    if step.rule != FORWARD or len(step.parents) < 2 or not chain.density.ranges[x].is_continuous:
        return False
    return isinstance(step.law, Truncated) and any(s.dimension for s in chain.lineage([x]))


def _one_job(method: _Method) -> _Method:
    """All the routes that it tries share one limit on work."""

    @wraps(method)
    def limited(self: Quantity, *args: Any, **named: Any) -> Any:
        with self.part.chain.job(self._stated):
            return method(self, *args, **named)

    return cast("_Method", limited)


class Quantity(Delegate):
    """A function of unknowns. Its moments come step by step, and all else from its whole `law`."""

    def __init__(self, part: Part, formula: Number, name: str) -> None:
        self.part, self.name, self._stated = part, name, formula
        self._unknowns = [x.content for x in part.variables]
        algebra = part.chain.algebra
        # An unknown that cancels out of it is not in the part.
        cancels = not algebra.scope(written := algebra.resolved(formula)) <= {*part.variables}
        self._written = algebra.formula(algebra.read(formula)) if cancels else written

    def __repr__(self) -> str:
        return self.name

    @property
    def _formula(self) -> Number:
        """In the part's own unknowns, of which some are new once it has been pickled."""
        return at(self._written, self._unknowns, *self.part.values_by_name.values())

    @cached_property
    @_one_job
    def law(self) -> Any:
        chain, formula = self.part.chain, self._formula
        is_event = is_indicator(chain.algebra.read(formula))
        if is_event and (chance := _by_comparisons(chain, formula)) is not None:
            return Finite.from_columns(Column.of([0, 1]), Column.of([1 - chance, chance]), ONE)
        split = Split(chain, formula)
        unknown = unknown_of(self._stated)
        is_replaced = unknown and self.part.variables[1:] and not split.is_plain
        if is_replaced and not chain.density.wanted:  # it was tied to others: tie those to it
            with contextlib.suppress(TooLarge, Undecided):
                return chain.again(wanted=[unknown]).law_of(self._stated, self.name)
        is_simple = split.is_switched or len(split.sources) < 2 or _is_product(chain, formula)
        kink = _shared_kink(chain, self._stated)
        is_kinked = kink is not None or has_choice(formula)
        with contextlib.suppress(InvalidInput, Undecided):
            if is_simple and _is_whole(law := split.law(self.name), is_kinked):
                return law
        with contextlib.suppress(RefbayesError):
            if split.outer and kinks(formula) and (mapped := self._of_sum()) is not None:
                return mapped
        with contextlib.suppress(InvalidInput, Undecided):
            if _is_whole(joined := self._of_marginals(), is_kinked):
                return joined
        if (table := by_running_totals(chain, formula, self.name)) is not None:
            return table
        if finite := few_valued(chain, split.outer):
            return chain.by_cases(finite).law_of(self._stated, self.name)
        if kink is not None:
            with contextlib.suppress(TooLarge, Undecided):
                return self._by_branches(kink)
        with contextlib.suppress(TooLarge):
            if (step := chain.together(self.part.variables)) is not None:
                law = functions.law_of(formula, [(variables_of(step), step.law)])
                if not has_choice(formula) or _is_whole(law, is_kinked):
                    return law
        return Unsolved(self.part, formula, self.part.values_by_name)

    def _of_sum(self) -> Univariate | None:
        """For a function of one polynomial, whose law is closed given the outer unknowns."""
        chain, formula, values = self.part.chain, self._formula, self.part.values_by_name.values()
        inner = bottlenecks(formula, list(values))[0]
        if inner is formula or not _is_product(chain, inner):
            return None
        if not is_explicit(unchecked(Split(chain, inner).given_outer().cdf_at, ZERO)):
            return None
        law = law_of(chain, inner)
        if isinstance(law := law.law if isinstance(law, Quantity) else law, Unsolved):
            return None
        return functions.law_of(replaced(formula, [(inner, t := variable())]), [(t, law)])

    def _by_branches(self, kink: Real) -> Any:
        """The model is solved on each side of a kink, where a condition serves in its place."""
        margin, above, below = kink_of(kink)  # type: ignore[misc]
        chain, parts = self.part.chain, []
        for side, branch in ((Comparison(margin, ">="), above), (Comparison(-margin, ">"), below)):
            if solution := chain.given(side):
                law = solution.law_of(replaced(self._stated, [(kink, branch)]), self.name)
                parts.append((shortened(solution.mass / chain.mass), law))
        return mixed(parts)

    @_one_job
    def _tail(self, x: Number, upper: bool) -> Any:
        """Where the whole law is out of reach, it is the chance of one more condition."""
        chain = self.part.chain
        with contextlib.suppress(*() if has_free_variable(x) else [Undecided]):
            tail = self.law.sf_at if upper else self.law.cdf_at
            with contextlib.suppress(*() if has_free_variable(x) else [InvalidInput]):
                return tail(x)  # which may fail to trace a range that moves
        if is_infinite(x):
            return ONE if (x < 0) == upper else ZERO
        gap = self._stated - x
        event = Comparison(gap, ">") if upper else Comparison(-gap, ">=")
        if (chance := _by_comparisons(chain, event.indicator)) is not None:
            return chance
        solution = chain.given(event)
        return shortened(solution.mass / chain.mass) if solution else ZERO

    cdf_at, sf_at = partialmethod(_tail, upper=False), partialmethod(_tail, upper=True)

    def point(self, x: Any, name: str = "x") -> Number:
        return extended(x, name) if isinstance(self.law, Unsolved) else super().point(x, name)

    def _of_peaks(self, method: str, *args: Any) -> Any:
        try:
            return getattr(self.law, method)(*args)
        except Undecided:
            advice = "`interval` gives a credible interval"
            raise Undecided(f"the peaks of {self} have no proof: {advice}") from None

    modes, hpd_at = partialmethod(_of_peaks, "modes"), partialmethod(_of_peaks, "hpd_at")

    def hpd(self, level: Any) -> Any:
        return self._of_peaks("hpd", level)

    def _of_marginals(self) -> Univariate | None:
        """From its unknowns' own laws, if they are independent."""
        chain, variables = self.part.chain, self.part.variables
        steps = [step for x in variables for step in chain.lineage([x])]
        if unknown_of(self._formula) or len(set(steps)) < len(steps):
            return None
        values = self.part.values_by_name.values()
        return functions.law_of(self._formula, [(x, law_of(chain, x)) for x in values])

    @_one_job
    def _moment(self, order: int, centre: Number = ZERO) -> Number:
        chain = self.part.chain
        try:
            power = (self._formula - centre) ** order
            if (mean := _by_comparisons(chain, power)) is not None:
                return mean
            if not (is_kinked := _shared_kink(chain, self._stated) is not None):
                with contextlib.suppress(NoClosedForm):
                    return chain.expect(power, by_closed_forms=True)
                if not any(chain.density.ranges[x].is_continuous for x in self.part.variables):
                    with contextlib.suppress(Undecided):  # its law has an integral for each value
                        return chain.expect(power)
            if not (is_kinked or _is_product(chain, self._formula) or self._has_closed_moments):
                with contextlib.suppress(Undecided):
                    if (mean := mean_over_errors(chain, power)) is not None:
                        return mean
            return _moment_about(self.law, order, centre)
        except MayVanish:
            unknowns = [x for step in chain.lineage(self.part.variables) for x in step.variables]
            if not (finite := few_valued(chain, unknowns)):
                raise
            law = chain.by_cases(finite).law_of(self._stated, self.name)
            return _moment_about(law, order, centre)
        except InvalidInput as problem:
            raise Undecided(f"{self} may be too large somewhere to have a mean") from problem
        except Undefined:
            kind = {1: "mean", 2: "variance"}.get(order, f"moment of order {order}")
            raise Undefined(f"{self} has no {kind}: its tails are too heavy") from None

    @cached_property
    def _has_closed_moments(self) -> bool:
        """Whether they need no integral, given the outer unknowns."""
        with contextlib.suppress(InvalidInput, Undecided):
            if len((split := Split(self.part.chain, self._formula)).sources) == 1:
                law = split.given_outer()
                return is_explicit(unchecked(law.mean) + unchecked(law.var))
        return False

    def raw_moment(self, order: int) -> Number:
        return self._mean if order == 1 else self._moment(order)

    @cached_property
    def _mean(self) -> Number:
        return self._moment(1)

    def var(self) -> Number:
        return self._variance

    @cached_property
    def _variance(self) -> Number:
        if cheap_digits(self._mean) >= _MANY_DIGITS:
            return self._moment(2) - self._mean**2
        near = rough(self._mean)  # where digits cost, none may cancel
        return self._moment(2, centre=near) - (self._mean - near) ** 2

    def draw(self, rng: Generator, count: int) -> Any:
        return Unsolved(self.part, self._formula, self.part.values_by_name).draw(rng, count)


def _is_whole(law: Any, is_kinked: bool) -> bool:
    """A lattice cannot bound a kink, and knows nothing of the masses that one may leave."""
    parts = (getattr(part, "dist", part) for part in getattr(law, "components", [law]))
    is_blind = is_kinked and any(isinstance(part, Marginal) for part in parts)
    return not (is_blind or isinstance(law, Unsolved | None))


def _by_comparisons(chain: Chain, formula: Number) -> Number | None:
    """Its mean. Comparisons of finite unknowns alone are left to their tables."""
    if all(chain.density.ranges[x].is_finite for x in chain.algebra.scope(formula)):
        return None
    terms = plainer_terms(chain, formula)
    return None if terms is None else total(law_of(chain, term).mean() for term in terms)


def _moment_about(law: Univariate, order: int, centre: Number) -> Number:
    """Any centre but zero is for the second."""
    return law.raw_moment(order) if centre is ZERO else law.var() + (law.mean() - centre) ** 2


def _is_product(chain: Chain, formula: Number) -> bool:
    """Whether it is made of sums and powers of the unknowns alone."""
    poly = chain.algebra.expanded(chain.algebra.read(formula))
    return all(not atom.args or not atom.scope for atom in poly.atoms())


def _shared_kink(chain: Chain, formula: Number) -> Real | None:
    """An innermost comparison or maximum in a formula of several unknowns, if it has few."""

    def count(x: Number) -> int:
        return sum(not chain.density.ranges[y].is_finite for y in chain.algebra.scope(x))

    found = kinks(formula)
    for kink in found if len(found) <= _MOST_KINKS and count(formula) > 1 else ():
        # A jump in one unknown leaves masses, which the law of a function of several cannot have.
        if count(kink_of(kink)[0]) > bool(larger_of(kink.op)):  # type: ignore[index]
            return kink
    return None


def shortened(x: Number) -> Number:
    """As a fraction, if a short identity makes it one."""
    return simplified(x, 2**16, most_terms=5_000)
