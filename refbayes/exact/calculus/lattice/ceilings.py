"""Plainer terms above a log density, for where its own is a difference of large ones."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_RISK
from refbayes.exact.calculus.lattice.arithmetics.intervals import NOTHING, Interval
from refbayes.exact.calculus.lattice.boxes import on_boxes
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.term import NONNEGATIVE, POSITIVE, Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core import inputs

_MOST_MONOMIALS = 16


def forms_of(terms: Terms, density: Term, count: int) -> list[Term]:
    """The ceilings of a log density that hold all its variables, and last itself."""
    ceilings = []
    for by, x in terms.expanded(density)[1]:
        if by is terms.one and x.op == "within" and x.args[0] is x.args[1]:
            density, _, stated = (terms.sum(terms.minus(density, x), y) for y in x.args)
            ceilings.append(stated)
    for rule in (_hazard_apart, _rows_apart):
        density = min(density, _rewritten(terms, density, rule), key=lambda x: len(x.parts))
    ceilings.append(_without_cross_terms(terms, density, count) or density)
    ceilings += [_rewritten(terms, density, _asymptote)] * (len(ceilings) < 2)
    whole = (x for x in ceilings if sum(y.op == "variable" for y in x.walk()) == count)
    return [*(x for x in whole if x is not density), density]


def _rewritten(terms: Terms, x: Term, rule: Callable[[Terms, Term], Term]) -> Term:
    """With a rule applied to each summand that is subtracted, also in sums over rows."""
    shift, parts = terms.expanded(x)
    pairs = [(terms.one, shift)]
    for by, y in parts:
        if y.op == "total" and by.sign and not by.rows:
            summand = _rewritten(terms, y.args[0], rule)
            y = y if summand is y.args[0] else terms.total(summand, y.args[0].rows)
        elif terms.minus(terms.zero, by).sign:
            y = rule(terms, y)
        pairs.append((by, y))
    return terms.combination(pairs)


def _hazard_apart(terms: Terms, x: Term) -> Term:
    """exp(a + exp(b)) as exp(a) and the excess, which is how a Gompertz law's hazard adds up."""
    if x.op == "exp":
        parts = terms.expanded(x.args[0])[1]
        rise = terms.combination((by, y) for by, y in parts if y.op == "exp")
        if rise.sign == POSITIVE:
            excess = terms.exp(terms.sum(x.args[0], terms.apply(LOG_RISK, terms.log(rise))))
            return terms.sum(excess, terms.exp(terms.minus(x.args[0], rise)))
    return x


def _rows_apart(terms: Terms, x: Term) -> Term:
    """log(s + m) as log(m) + log(1 + s / m), where m has rows: a count's k log(m) may cancel."""
    if x.op == "logaddexp" and x.rows and not any(y.is_constant for y in x.args):
        other, own = sorted(x.args[:2], key=lambda y: y.rows)
        return terms.sum(own, terms.logaddexp(terms.zero, terms.minus(other, own)))
    return x


def _asymptote(terms: Terms, x: Term) -> Term:
    """Below a convex function of t, where t holds an exponential that may then cancel exactly."""
    if x.op == "exp" and x.args[0].may_overflow:
        return terms.sum(terms.one, x.args[0])
    if x.op == "logaddexp" and x.args[0] is terms.zero and x.args[1].may_overflow:
        log_scale, rest = terms.split(x.args[1])
        larger = terms.node("maximum", terms.zero, rest, rest, sign=NONNEGATIVE)
        return terms.product(terms.exp(log_scale), larger)
    return x


def _monomials(terms: Terms, x: Term, at: Evaluation) -> list[tuple[Term, Interval]] | None:
    """As a sum of exponentials with bounded factors: each exponent, with its factor's range."""
    if x.op == "exp":
        return [(x.args[0], Interval(1.0))]
    if x.op == "product" and x.args[0].op == "exp":
        inner = _monomials(terms, terms.product(*x.args[1:]), at)
        return inner and [(terms.sum(y, *x.args[0].args), factor) for y, factor in inner]
    if x.op not in ("sum", "power") or any(y.rows for y in x.walk()):
        return None
    if at(x).is_finite.all():
        return [(terms.zero, at(x))]
    if not x.parts or not all(found := [_monomials(terms, y, at) for _, y in x.parts]):
        return None
    rows = zip(x.parts, found, strict=True)
    pairs = [(y, factor * at(by)) for (by, _), row in rows for y, factor in row or ()]
    return [(terms.zero, at(x.args[0])), *pairs]


def _without_cross_terms(terms: Terms, density: Term, count: int) -> Term | None:
    """As in a bivariate normal: 2b exp(u + v) is below b / √(ac) times a exp(2u) + c exp(2v)."""
    far = np.full((1, count), np.inf)
    at = on_boxes(Chart(np.zeros(count), np.eye(count)), -far, far)
    (shift, parts), factors = terms.expanded(density), defaultdict[Term, Interval](lambda: NOTHING)
    kept = [(terms.one, shift)]
    for by, x in parts:
        found = _monomials(terms, x, at)
        kept += [] if found else [(by, x)]
        for exponent, factor in found or ():
            factors[exponent] += factor * at(by)
    tops = {x: Interval(factor.hi.max()) for x, factor in factors.items()}
    rising = [x for x in tops if not tops[x].hi <= 0 and x is not terms.zero]
    if not rising or len(tops) > _MOST_MONOMIALS:
        return None
    for x in rising:
        pairs = itertools.combinations([y for y in tops if tops[y].hi < 0], 2)
        if not (pair := next((p for p in pairs if terms.sum(*p) is terms.sum(x, x)), None)):
            return None
        share = tops.pop(x) * ((tops[pair[0]] * tops[pair[1]]).log() * -0.5).exp() * 0.5
        tops |= {y: Interval((tops[y] * (1 - share)).hi) for y in pair}
    if not all(top.is_finite for top in tops.values()):
        return None
    monomials = [
        (terms.constant(inputs.double(float(y.hi))), terms.exp(x)) for x, y in tops.items()
    ]
    return terms.combination(kept + monomials)
