"""Stan's functions, after its Functions Reference, in groups by the type that they give."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from refbayes import exact
from refbayes.distributions import Beta, Gamma
from refbayes.errors import InvalidInput, TooLarge, suggestion
from refbayes.exact import PI, exp, expit, extended, log, log_gamma, sqrt
from refbayes.exact.algebra import has_choice
from refbayes.exact.core.partial import may_have_atoms
from refbayes.languages import functions as shared
from refbayes.languages.arrays import (
    add_up,
    array,
    cells,
    divide,
    dot,
    elementwise,
    filled,
    picked,
    power,
)
from refbayes.languages.events import (
    COMPARISONS,
    equal,
    exceeds,
    indicator,
    is_missing,
    is_number,
    select,
)
from refbayes.languages.functions import determinant, solved, summed
from refbayes.languages.stan.containers import (
    CONTAINERS,
    LIKE_FIRST,
    PATTERNS,
    TO_MATRIX,
    TO_ROW,
    TO_VECTOR,
    Table,
    joined,
    log_sum_exp,
    minus,
    plus,
    quad_form,
    sequence,
    solved_right,
    squared_distance,
    times,
)
from refbayes.languages.stan.types import INT, MATRIX, REAL, ROW, VECTOR, Type, widest

_UNSUPPORTED = re.compile(
    r"^(integrate_|ode_|dae|algebra_|solve_|map_rect|eigen|svd|singular_|qr|csr_|hmm_|laplace_"
    r"|lambert_|hypergeometric_\w*F|(inv_)?fft|complex_|gp_|(scale_)?matrix_exp|generalized_"
    r"|wiener|gaussian_dlm|multi_gp|(inv_)?wishart_chol|target$|owens_t|trigamma|inv_inc|atan2"
    r"|to_complex|get_(real|imag)|quantile|trace_\w+_form|std_normal_log_qf|lmgamma"
    r"|linspaced_int_array|matrix_power)"
    r"|bessel|_(jacobian|(un)?constrain)$"
)


def _log_factorial(x: Any) -> Any:
    """At -1 it is infinite, so that one more than all can be chosen in no way."""
    may_be_pole = may_have_atoms(x) if exact.has_free_variable(x) else x == -1
    return log_gamma(x + 2) - log(x + 1) if may_be_pole else log_gamma(x + 1)


def _log_beta(a: Any, b: Any) -> Any:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def _gamma(x: Any) -> Any:
    """Ours is for positive numbers alone, and Euler's reflection gives the rest."""
    if (is_positive := exceeds(x, 0, True)) is True:
        return exact.gamma(x)
    reflected = PI / (exact.sin(PI * x) * exact.gamma(1 - x))
    return select(is_positive, is_positive and exact.gamma(x), reflected)


def _times_log(x: Any, y: Any) -> Any:
    is_zero = (may_have_atoms(x) or not exact.has_free_variable(x)) and equal(x, 0)
    return 0 if is_zero is True else select(is_zero, 0, x * log(y))


def _log_mix(weights: Any, *terms: Any) -> Any:
    if len(terms) == 2:
        weights, terms = array([weights, 1 - weights]), (array(terms),)
    weights = array(exact.nonnegative(weight, "a weight of log_mix") for weight in weights)
    return add_up(log(dot(weights, array(map(exp, row)))) for row in np.atleast_2d(*terms))


def _past_nan(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: select(is_number(x), select(is_number(y), function(x, y), x), y)


def _by_accident(x: Any) -> Any:
    """Such as 1 / 0. It has no chance, unless a choice or a count is behind it."""
    if exact.has_free_variable(x) and (
        has_choice(x) or any(map(shared.is_discrete, (y.value for y in x.free)))
    ):
        raise TooLarge("is_inf and is_nan cannot take a count or a choice that is unknown")
    return x


_WHOLE: Table = {
    "int_step": lambda x: indicator(COMPARISONS[">"](x, 0)),
    "is_nan": lambda x: int(is_missing(_by_accident(x))) or 1 - indicator(is_number(x)),
    "is_inf": lambda x: int(exact.is_infinite(_by_accident(x))),
    "to_int": shared.SCALAR["trunc"],
    "choose": lambda n, k: exact.choose(n, k) if k <= n else 0,
}

_SCALAR: Table = {
    **shared.SCALAR,
    "fabs": abs,
    "fmin": _past_nan(shared.smaller),
    "fmax": _past_nan(shared.larger),
    "step": lambda x: 1 - indicator(COMPARISONS["<"](x, 0)),
    "fdim": lambda x, y: shared.larger(x - y, 0),
    "fmod": lambda x, y: x - y * shared.SCALAR["trunc"](divide(x, y)),
    "fma": lambda x, y, z: plus(times(x, y), z),
    "floor": shared.floor,
    "ceil": lambda x: -shared.floor(-x),
    "square": lambda x: power(x, 2),
    "cbrt": lambda x: power(abs(x), divide(1, 3)) * (2 * shared.SCALAR["step"](x) - 1),
    "inv": lambda x: divide(1, x),
    "inv_sqrt": lambda x: 1 / sqrt(x),
    "inv_square": lambda x: power(x, -2),
    "hypot": lambda x, y: sqrt(power(x, 2) + power(y, 2)),
    "exp2": lambda x: power(2, x),
    "ldexp": lambda x, y: x * power(2, y),
    "expm1": lambda x: exp(x) - 1,
    "log2": lambda x=None: log(2) if x is None else log(x) / log(2),
    "log10": lambda x=None: log(10) if x is None else log(x) / log(10),
    "log1p": lambda x: log(1 + x),
    "log1m": lambda x: log(1 - x),
    "log1p_exp": lambda x: log(1 + exp(x)),
    "log1m_exp": lambda x: log(1 - exp(x)),
    "log_diff_exp": lambda x, y: log(exp(x) - exp(y)),
    "log_inv_logit": lambda x: log(expit(x)),
    "log1m_inv_logit": lambda x: log(expit(-x)),
    "log_inv_logit_diff": lambda x, y: log(expit(x) - expit(y)),
    "lmultiply": _times_log,
    "binary_log_loss": lambda y, p: -log(p if y else 1 - p),
    "erf": lambda x: 1 - exact.erfc(x),
    "erfc": exact.erfc,
    "inv_erfc": lambda x: -shared.SCALAR["inv_Phi"](divide(x, 2)) / sqrt(2),
    "Phi_approx": lambda x: expit(extended("0.07056") * power(x, 3) + extended("1.5976") * x),
    "std_normal_qf": shared.SCALAR["inv_Phi"],
    "tgamma": _gamma,
    "digamma": lambda x: exact.digamma(exact.positive(x, "digamma's argument")),
    "beta": exact.beta,
    "lbeta": _log_beta,
    "lchoose": lambda n, k: log_gamma(n + 1) - _log_factorial(k) - _log_factorial(n - k),
    "rising_factorial": exact.rising,
    "falling_factorial": lambda x, n: shared.multiplied(minus(x + 1, sequence(1, n))),
    "log_rising_factorial": lambda x, n: log_gamma(x + n) - log_gamma(x),
    "log_falling_factorial": lambda x, n: log_gamma(x + 1) - log_gamma(x - n + 1),
    "inc_beta": lambda a, b, x: Beta(a, b).cdf(x),
    "gamma_p": lambda a, x: Gamma(a, rate=1).cdf(x),
    "gamma_q": lambda a, x: Gamma(a, rate=1).sf(x),
    "pi": lambda: PI,
    "e": lambda: exp(1),
    "sqrt2": lambda: sqrt(2),
    "not_a_number": lambda: math.nan,
    "positive_infinity": lambda: math.inf,
    "negative_infinity": lambda: -math.inf,
    "machine_precision": lambda: power(2, -52),
}

_FOLDS: Table = {
    "sum": summed,
    "prod": shared.multiplied,
    "min": shared.smallest,
    "max": shared.largest,
}

_TO_REAL: dict[str, Any] = {
    "mean": shared.mean,
    "variance": shared.variance,
    "sd": lambda x: sqrt(shared.variance(x)),
    "log_sum_exp": log_sum_exp,
    "log_mix": _log_mix,
    "dot_product": dot,
    "dot_self": lambda x: dot(x, x),
    "norm1": lambda x: add_up(map(abs, cells(x))),
    "norm2": lambda x: sqrt(dot(x, x)),
    "squared_distance": squared_distance,
    "distance": lambda x, y: sqrt(squared_distance(x, y)),
    "trace": lambda x: summed(x.diagonal()),
    "determinant": determinant,
    "log_determinant": lambda x: log(abs(determinant(x))),
    "log_determinant_spd": lambda x: log(determinant(x)),
}

_TO_INT: Table = {
    "size": np.size,
    "size[]": len,
    "num_elements": np.size,
    "rows": len,
    "cols": lambda x: x.shape[1],
    "rank": lambda x, i: add_up(
        indicator(exceeds(picked(x.ravel(), [i]), y, True)) for y in x.flat
    ),
}


class Builtin(NamedTuple):
    function: Callable[..., Any]
    result: Type | Callable[[Sequence[Type]], Type]
    takes_matrices: bool = False  # vectors come as matrices, and the result is reshaped to its type


def _group(table: Table, result: Any, takes_matrices: bool = False) -> dict[str, Builtin]:
    return {name: Builtin(function, result, takes_matrices) for name, function in table.items()}


def _mapped(table: Table) -> Table:
    return {name: elementwise(function) for name, function in table.items()}


def _appended(thin: Type) -> Callable[[Sequence[Type]], Type]:
    return lambda types: thin if {*types} <= {INT, REAL, thin} else MATRIX


_BUILTINS = {
    **_group(_mapped(_SCALAR), lambda types: widest([REAL, *types])),
    **_group(_mapped(_WHOLE), lambda types: Type("int", len(widest(types).axes))),
    **_group(_FOLDS, lambda types: widest([kind.with_axes(()) for kind in types])),
    **_group(_TO_REAL, REAL),
    **_group(_TO_INT, INT, takes_matrices=True),
    **_group(LIKE_FIRST, lambda types: widest(types[:2]) if types[-1].axes else types[0]),
    **_group(TO_VECTOR, VECTOR, takes_matrices=True),
    **_group(TO_ROW, ROW, takes_matrices=True),
    **_group(TO_MATRIX, MATRIX, takes_matrices=True),
    **{
        f"{pattern}_{container}": Builtin(function, result)
        for pattern, function in PATTERNS.items()
        for container, result in CONTAINERS.items()
        if (pattern, container) != ("linspaced", "int_array")
    },
    "abs": Builtin(elementwise(abs), widest),
    "dims": Builtin(lambda x: array(np.shape(x)), Type("int", 1)),
    "sort_indices_asc": Builtin(shared.order, Type("int", 1)),
    "sort_indices_desc": Builtin(lambda x: shared.order(minus(0, x)), Type("int", 1)),
    "rep_array": Builtin(filled, lambda t: Type(t[0].base, t[0].dims + len(t) - 1)),
    "rep_matrix": Builtin(filled, MATRIX),
    "rep_matrix of vector": Builtin(lambda x, n: filled(x, n).T, MATRIX),
    "to_array_1d": Builtin(lambda x: array(cells(x)), Type("real", 1)),
    "to_array_1d[]": Builtin(np.ravel, lambda types: types[0].with_axes(["array"])),
    "to_array_2d": Builtin(np.atleast_2d, Type("real", 2)),
    "append_row": Builtin(lambda x, y: joined(0, x, y), _appended(VECTOR), True),
    "append_col": Builtin(lambda x, y: joined(1, x, y), _appended(ROW), True),
    "quad_form": Builtin(quad_form, lambda types: REAL if types[1] == VECTOR else MATRIX, True),
    "mdivide_left_spd": Builtin(solved, lambda types: types[1], True),
    "mdivide_right_spd": Builtin(solved_right, lambda types: types[0], True),
    "mdivide_left_tri_low": Builtin(lambda a, b: solved(np.tril(a), b), lambda t: t[1], True),
    "mdivide_right_tri_low": Builtin(
        lambda b, a: solved_right(b, np.tril(a)), lambda t: t[0], True
    ),
}
_BUILTINS["quad_form_sym"] = _BUILTINS["quad_form"]


def builtin(name: str, types: Sequence[Type]) -> Builtin:
    """Some depend on the type of their first argument, and have a row for it."""
    first = types[0] if types else REAL
    if name == "log_sum_exp" and len(types) == 2:
        return Builtin(elementwise(log_sum_exp), widest([REAL, *types]))
    if found := _BUILTINS.get(f"{name}[]" if first.dims else f"{name} of {first}"):
        return found
    if name not in _BUILTINS:
        raise InvalidInput(f"there is no function {name}{suggestion(name, _SCALAR | _TO_REAL)}")
    return _BUILTINS[name]


def unsupported(name: str) -> TooLarge | None:
    """The refusal of a function that Stan has and we lack."""
    if name in _BUILTINS or not _UNSUPPORTED.search(name):
        return None
    why = ": differential equations are not solved" * bool(re.search("ode_|^dae", name))
    return TooLarge(f"Stan's {name} is not supported{why}")


def whole_quotient(a: Any, b: Any) -> Any:
    """Towards zero, as in C++."""
    return shared.SCALAR["trunc"](divide(a, b))
