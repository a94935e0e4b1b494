"""Parts of a sum that nearly cancel, rewritten as one term that keeps its sign and smallness."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_BAND, LOG_RISK
from refbayes.exact.calculus.lattice.arithmetics.specials import LOG_ERFC
from refbayes.exact.calculus.lattice.term import POSITIVE, Term
from refbayes.exact.core.number import HALF

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.terms import Terms

_FEW_FACTORS = 8


def gathered_factor(terms: Terms, shift: Term, parts: list[tuple[Term, Term]]) -> Term | None:
    """a log(b) - a log(b + 1) + a as one product, whose other factor cancels far out."""
    groups: dict[Term, list[tuple[Term, Term]]] = {}
    for by, x in parts:
        if x.op == "product" and x.args[0].op == "exp":
            groups.setdefault(x.args[0], []).append((by, x))
    for factor, group in groups.items():
        group += [pair for pair in parts if pair[1] is factor]
    for factor, group in groups.items():
        # As in log Γ(k) - log Γ(p k) - log Γ(k - p k), it may be the sum of two others.
        others = [x for x in groups if x is not factor and len(groups) <= _FEW_FACTORS]
        pairs = (xy for xy in itertools.combinations(others, 2) if terms.sum(*xy) is factor)
        if (shares := next(pairs, None)) or group[1:]:
            inner = terms.combination(
                (by, terms.one if x is factor else terms.product(*x.args[1:])) for by, x in group
            )
            inner = with_log_shares(terms, _leading(terms, inner, factor))
            gathered = (terms.product(x, inner) for x in shares or [factor])
            rest = [pair for pair in parts if pair not in group]
            return terms.sum(shift, terms.combination(rest), *gathered)
    return None


def _leading(terms: Terms, x: Term, factor: Term) -> Term:
    """With a taken out of each log(a + b), where a goes with a factor, if they then cancel."""
    own, rest, shares = {y for y in factor.walk() if y.op == "variable"}, x, []
    for part in [y for by, y in reversed(x.parts) if y.op != "total" or not by.rows]:
        by = {y: scale for scale, y in terms.expanded(rest)[1]}.get(part, terms.zero)
        summand = part.args[0] if part.op == "total" else part
        for scale, whole in terms.expanded(terms.product(by, summand))[1]:
            pair = sorted(whole.args[:2], key=lambda y: own.isdisjoint(y.walk()))
            if whole.op == "logaddexp" and own.isdisjoint(pair[1].walk()):
                share = terms.logaddexp(terms.zero, terms.minus(pair[1], pair[0]))
                old, new, lead = (
                    terms.total(terms.product(scale, y), summand.rows if part is not summand else 0)
                    for y in (whole, share, pair[0])
                )
                rest = terms.sum(terms.minus(rest, old), lead)
                shares.append(new)
    changed = terms.sum(rest, *shares)
    return changed if len(terms.expanded(changed)[1]) < len(x.parts) else x


def with_log_shares(terms: Terms, x: Term) -> Term:
    """With log(a) - log(a + b) as -log(1 + b / a), which keeps its sign and its smallness."""
    for by, whole in (pair for pair in x.parts if pair[1].op == "logaddexp"):
        for own, other in itertools.permutations(whole.args[:2]):
            rest = terms.combination([(terms.one, x), (by, terms.minus(own, whole))])
            if len(terms.expanded(rest)[1]) < len(x.parts) - 1:
                share = terms.logaddexp(terms.zero, terms.minus(other, own))
                return with_log_shares(terms, terms.sum(rest, terms.product(by, share)))
    return x


def complement(terms: Terms, shift: Term, parts: list[tuple[Term, Term]]) -> Term | None:
    """With two exponentials that cancel, or make a whole, as one."""
    pairs = [(shift, terms.one), *parts]
    logs = {x: terms.log(x) for _, x in pairs if x.op == "exp" or x is terms.one}
    losses = [(by, x) for by, x in parts if x in logs and len(logs) <= _FEW_FACTORS]
    for first, second in itertools.product(pairs, losses):
        (by, x), (scale, y) = first, second
        if x not in logs or x is y or by is terms.zero:
            continue
        rest, gap = terms.sum(by, scale), None
        if x is terms.one and logs[y].data is LOG_ERFC and terms.sum(rest, scale) is terms.zero:
            by, gap = rest, terms.exp(terms.apply(LOG_ERFC, terms.minus(terms.zero, *logs[y].args)))
        elif rest is terms.zero:
            gap = _difference(terms, logs[x], logs[y], bool(by.sign))
        elif by is scale:
            gap = _whole(terms, logs[x], logs[y])
        if gap is not None:
            others = [pair for pair in pairs if pair not in (first, second)]
            return terms.combination([*others, (by, gap)])
    return None


def _whole(terms: Terms, x: Term, y: Term) -> Term | None:
    """exp(x) + exp(y), if those are the shares p and 1 - p of something."""
    for by, part in terms.expanded(x)[1]:
        if by is terms.minus_one and part.op == "logaddexp" and part.args[0] is terms.zero:
            whole = terms.sum(x, part)
            if y is terms.sum(whole, terms.log(terms.expit(part.args[1]))):
                return terms.exp(whole)
    return None


def _difference(terms: Terms, x: Term, y: Term, is_first_larger: bool) -> Term | None:
    """exp(x) - exp(y), if it is a multiple of 1 - a / (a + b), or is expit(u) - expit(v)."""
    if x.data is y.data is LOG_ERFC:
        return _between_tails(terms, *x.args, *y.args)
    if (fall := terms.minus(x, y)).sign == POSITIVE and terms.has_logarithm(fall):
        return terms.exp(terms.sum(x, terms.apply(LOG_RISK, terms.log(fall))))
    ratio = terms.minus(y, x)
    for by, whole in terms.expanded(ratio)[1]:
        if by is terms.minus_one and whole.op == "logaddexp":
            first, second, gap = whole.args
            if (share := terms.sum(ratio, whole)) in (first, second):
                odds = gap if share is first else terms.minus(terms.zero, gap)
                return terms.product(terms.exp(x), terms.expit(odds))
    if x is not terms.zero and terms.minus(x, y).sign:
        return terms.product(terms.exp(x), terms.minus(terms.one, terms.exp(ratio)))
    ends = [terms.minus(terms.zero, z) for z in (x, y)]
    if is_first_larger and all(z.op == "logaddexp" and z.args[0] is terms.zero for z in ends):
        u, v = (z.args[1] for z in ends)
        return terms.product(
            terms.exp(x), terms.expit(v), terms.minus(terms.one, terms.exp(terms.minus(u, v)))
        )
    return None


def _between_tails(terms: Terms, u: Term, v: Term) -> Term | None:
    """erfc(u) - erfc(v), by their centre and half their distance, if they have an order."""
    half = terms.constant(HALF)
    for unit, start, stop in ((terms.one, u, v), (terms.minus_one, v, u)):
        gap = terms.product(half, terms.minus(_spread(terms, stop), _spread(terms, start)))
        if gap.sign == POSITIVE:
            centre = terms.product(half, terms.sum(u, v))
            return terms.product(unit, terms.exp(terms.apply(LOG_BAND, centre, terms.log(gap))))
    return None


def _spread(terms: Terms, x: Term) -> Term:
    """With each product of a factor and a sum multiplied out."""
    shift, parts = terms.expanded(x)
    pairs = [(terms.one, shift)]
    for by, part in parts:
        *factors, last = part.args if part.op == "product" else (part,)
        start, inner = terms.expanded(last)
        pairs += ((by, terms.product(*factors, *y)) for y in [(start,), *inner])
    return terms.combination(pairs)
