"""Which densities of one variable are quicker on the mesh than by the rule for one variable."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from refbayes.errors import InvalidInput, TooLarge, Undecided
from refbayes.exact.calculus.functions.function import Binder, Function, traced
from refbayes.exact.calculus.functions.rows import RowSum
from refbayes.exact.calculus.lattice.inner.primitive import Effect
from refbayes.exact.calculus.lattice.measure import Measure
from refbayes.exact.calculus.lattice.ratios.primitives import Written
from refbayes.exact.core import conditions, deciding, piecewise, powers
from refbayes.exact.core.number import Number, has_free_variable
from refbayes.exact.special.tails import ERFC

_MANY_ROWS, _ROW_OPS = 64, (powers.EXP, powers.LOG, ERFC)


def measure_if_long(
    height: Callable[[Number], Any], lower: Number, upper: Number
) -> Measure | None:
    """For a density of one variable with many smooth rows, which are then taken as columns."""
    with conditions.valid_by_construction():
        function, given = traced(height)
        ops = [node.op for node in function.nodes]
        rows = sum(len(op.rows.rows) if isinstance(op, RowSum) else op in _ROW_OPS for op in ops)
        exponents = (node.args[1] for node in function.nodes if node.op is powers.POWER)
        rows += sum(deciding.is_evidently_positive(-exponent) for exponent in exponents)
        rows += _MANY_ROWS * any(isinstance(op, Effect | Written) for op in ops)
        is_smooth = ops.count(piecewise.MAXIMUM) < 2 and not any(
            isinstance(op, Binder) for op in ops
        )
        if (
            rows < _MANY_ROWS
            or given
            or not is_smooth
            or has_free_variable(lower)
            or has_free_variable(upper)
        ):
            return None
        with contextlib.suppress(Undecided, TooLarge, InvalidInput):
            logarithm = Function(function.parameters, powers.log(function.body))
            measure = Measure(logarithm, [lower], [upper], ["the parameter"])
            return measure if deciding.cheap_digits(measure.mass) >= 10 else None
    return None
