"""A function near zero, rewritten as its leading power times a factor that stays bounded.

Ball arithmetic cannot see that sqrt(1 + 1/u**2) is tame. It can, once that is sqrt(u**2 + 1) / u.
"""

from __future__ import annotations

from refbayes.exact import arithmetic, graph, powers
from refbayes.exact.function import Function
from refbayes.exact.number import ONE, ZERO, Number, Rational


def with_leading_power(function: Function) -> Function:
    """The same function of u > 0, with powers of u taken out of every sum and product."""
    variable = function.parameters[0]
    u = graph.variable(variable)
    found: dict[int, tuple[Number, Number]] = {}

    def summed(terms: list[tuple[Number, Number]]) -> tuple[Number, Number]:
        order = min(order for order, _ in terms)
        return order, arithmetic.total(u ** (own - order) * rest for own, rest in terms)

    for node in graph.walk([function.body], lambda node: variable in node.free):
        args = [found.get(id(arg), (ZERO, arg)) for arg in node.args]
        if node.op is variable:
            result = ONE, ONE
        elif node.op is arithmetic.AFFINE:
            scaled = args[2][0], node.args[1] * args[2][1]
            result = summed([args[0], scaled]) if node.args[0] else scaled
        elif node.op is arithmetic.SUM:
            result = summed(args)
        elif node.op is arithmetic.PRODUCT:
            orders, rests = zip(*args, strict=True)
            result = arithmetic.total(orders), arithmetic.product(rests)
        elif node.op is powers.POWER and isinstance(exponent := node.args[1], Rational):
            result = args[0][0] * exponent, args[0][1] ** exponent
        elif node.op is powers.LOG and args[0][0]:
            result = ZERO, args[0][0] * powers.log(u) + powers.log(args[0][1])
        else:
            result = ZERO, node.op.build(*(u**order * rest for order, rest in args))
        found[id(node)] = result
    order, rest = found.get(id(function.body), (ZERO, function.body))
    return Function(function.parameters, u**order * rest)
