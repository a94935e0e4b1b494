"""Exact numbers, special functions, roots and integrals. It knows no statistics.

Other layers import from here alone, and see no balls, precision or caches.
"""

import importlib
from typing import TYPE_CHECKING, Any

from refbayes.exact.number import (  # isort: skip
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    floats_refused,
    is_infinite,
    is_open,
)
from refbayes.exact.arithmetic import product, total
from refbayes.exact.columns.column import Column, check_length, runs_of
from refbayes.exact.conditions import taken_as_whole, valid_by_construction
from refbayes.exact.deciding import (
    compare,
    estimate,
    is_evidently_positive,
    not_proved_smaller,
    rough,
    sign,
)
from refbayes.exact.ends.near_ends import limit
from refbayes.exact.formatting import brief, digits, latex, text
from refbayes.exact.formula import CrossCheck, cross_check, formula
from refbayes.exact.functions.centred import up_to_a_constant
from refbayes.exact.functions.floats import on_floats
from refbayes.exact.functions.function import closed_form, derivative
from refbayes.exact.functions.gathering import gathered
from refbayes.exact.functions.majorants import majorised
from refbayes.exact.functions.polynomials import polynomial, polynomial_coefficients
from refbayes.exact.functions.probes import check_range
from refbayes.exact.functions.rows import row_sum
from refbayes.exact.functions.tabulation import tabulator
from refbayes.exact.graph import variable
from refbayes.exact.identities import fraction, simplified
from refbayes.exact.inputs import (
    decimal,
    double,
    each,
    extended,
    integer,
    invalid,
    is_collection,
    nonnegative,
    number,
    positive,
    probability,
    require_above,
)
from refbayes.exact.integration.integrals import integral, landmarks
from refbayes.exact.integration.largest import Bump, chances_largest
from refbayes.exact.pickling import portable
from refbayes.exact.piecewise import either, maximum, minimum, where
from refbayes.exact.powers import PI, exp, log, sqrt
from refbayes.exact.programs import computed
from refbayes.exact.rounding import bounds
from refbayes.exact.searches.level_sets import level_points
from refbayes.exact.searches.nonnegative import require_nonnegative
from refbayes.exact.searches.roots import solve
from refbayes.exact.searches.stretches import (
    Stretch,
    choice_margins,
    may_have_gaps,
    monotone_stretches,
    sign_stretches,
)
from refbayes.exact.special.entropy import entropy_term
from refbayes.exact.special.gamma import beta, choose, digamma, factorial, gamma, rising
from refbayes.exact.special.inverse_tails import inverse_beta, inverse_erfc, inverse_gamma
from refbayes.exact.special.tails import erfc, incomplete_beta, lower_gamma, upper_gamma
from refbayes.exact.sums.gamma_ratios import GammaRatio
from refbayes.exact.sums.listed_series import listed_series
from refbayes.exact.sums.ratio_sums import ratio_sum
from refbayes.exact.sums.runs import Run
from refbayes.exact.sums.series import (
    entropy_series,
    eventual_polynomial,
    weighted_series,
)

if TYPE_CHECKING:
    from refbayes.exact.matrices import Floors, Matrix

__all__ = [
    "HALF",
    "INFINITY",
    "ONE",
    "PI",
    "ZERO",
    "Bump",
    "Column",
    "CrossCheck",
    "Floors",
    "GammaRatio",
    "Matrix",
    "Number",
    "Rational",
    "Real",
    "Run",
    "Stretch",
    "beta",
    "bounds",
    "brief",
    "chances_largest",
    "check_length",
    "check_range",
    "choice_margins",
    "choose",
    "closed_form",
    "compare",
    "computed",
    "cross_check",
    "decimal",
    "derivative",
    "digamma",
    "digits",
    "double",
    "each",
    "either",
    "entropy_series",
    "entropy_term",
    "erfc",
    "estimate",
    "eventual_polynomial",
    "exp",
    "extended",
    "factorial",
    "floats_refused",
    "formula",
    "fraction",
    "gamma",
    "gathered",
    "incomplete_beta",
    "integer",
    "integral",
    "invalid",
    "inverse_beta",
    "inverse_erfc",
    "inverse_gamma",
    "is_collection",
    "is_evidently_positive",
    "is_infinite",
    "is_open",
    "landmarks",
    "latex",
    "level_points",
    "limit",
    "listed_series",
    "log",
    "lower_gamma",
    "majorised",
    "maximum",
    "may_have_gaps",
    "minimum",
    "monotone_stretches",
    "nonnegative",
    "not_proved_smaller",
    "number",
    "on_floats",
    "polynomial",
    "polynomial_coefficients",
    "portable",
    "positive",
    "probability",
    "product",
    "ratio_sum",
    "require_above",
    "require_nonnegative",
    "rising",
    "rough",
    "row_sum",
    "runs_of",
    "sign",
    "sign_stretches",
    "simplified",
    "solve",
    "sqrt",
    "tabulator",
    "taken_as_whole",
    "text",
    "total",
    "up_to_a_constant",
    "upper_gamma",
    "valid_by_construction",
    "variable",
    "weighted_series",
    "where",
]


def __getattr__(name: str) -> Any:
    """Matrices load when first needed, for a quick start."""
    if name not in ("Floors", "Matrix"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.matrices"), name)
