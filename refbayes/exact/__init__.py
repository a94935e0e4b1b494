"""Exact numbers, special functions, roots and integrals. It knows no statistics.

Other layers import from here alone, and see no balls, precision or caches. Every name that
is imported here is for them.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

import importlib
from typing import TYPE_CHECKING, Any

from refbayes.exact.core.number import (  # isort: skip
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Comparison,
    Number,
    Rational,
    Real,
    is_infinite,
    has_free_variable,
)
from refbayes.exact.calculus.ends.near_ends import limit
from refbayes.exact.calculus.functions.centred import up_to_a_constant
from refbayes.exact.calculus.functions.complements import without_cancellation
from refbayes.exact.calculus.functions.floats import on_floats
from refbayes.exact.calculus.functions.function import closed_form, derivative, traced
from refbayes.exact.calculus.functions.gathering import gathered
from refbayes.exact.calculus.functions.polynomials import polynomial, polynomial_coefficients
from refbayes.exact.calculus.functions.probes import check_range
from refbayes.exact.calculus.functions.rows import row_sum
from refbayes.exact.calculus.functions.structure import (
    as_powers,
    bottlenecks,
    depends_on,
    has_kinks,
    is_analytic_at,
    is_explicit,
    is_written_negative,
    may_jump,
    outermost,
    replaced,
    slope,
)
from refbayes.exact.calculus.functions.tabulation import tabulator
from refbayes.exact.calculus.integral import integral
from refbayes.exact.calculus.integration.averaged_densities import (
    AveragedDensity,
    averaged_entropy,
    averaged_expectation,
    entire_entropy,
)
from refbayes.exact.calculus.integration.integrals import landmarks
from refbayes.exact.calculus.integration.largest import Bump, chances_largest
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.calculus.lattice.inner.primitive import Effect
from refbayes.exact.calculus.lattice.known_bounds import within
from refbayes.exact.calculus.lattice.many_rows import measure_if_long
from refbayes.exact.calculus.lattice.measure import MAX_DIMENSIONS, Measure
from refbayes.exact.calculus.searches.branches import Branch, monotone_branches
from refbayes.exact.calculus.searches.level_sets import level_points
from refbayes.exact.calculus.searches.nonnegative import inside, require_nonnegative
from refbayes.exact.calculus.searches.roots import solve
from refbayes.exact.calculus.searches.sign_intervals import (
    SignInterval,
    choice_margins,
    highest_intervals,
    may_have_gaps,
    monotone_intervals,
    sign_intervals,
)
from refbayes.exact.core.arithmetic import product, total
from refbayes.exact.core.calling import TypeWatch, called
from refbayes.exact.core.conditions import taken_as_whole, valid_by_construction
from refbayes.exact.core.deciding import (
    cheap_digits,
    compare,
    digits_seen,
    estimate,
    is_evidently_positive,
    not_proved_smaller,
    rough,
    sign,
)
from refbayes.exact.core.formatting import brief, digits, latex, text
from refbayes.exact.core.formula import CrossCheck, cross_check, formula
from refbayes.exact.core.graph import variable
from refbayes.exact.core.identities import fraction, is_zero, simplified
from refbayes.exact.core.inputs import (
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
from refbayes.exact.core.logistic import expit, logit
from refbayes.exact.core.number import is_whole
from refbayes.exact.core.pickling import portable
from refbayes.exact.core.piecewise import either, maximum, minimum, where
from refbayes.exact.core.powers import PI, exp, log, sqrt
from refbayes.exact.core.programs import computed
from refbayes.exact.core.rounding import bounds
from refbayes.exact.core.work import WORK, Budget, job
from refbayes.exact.fourier.entropy import entropy_of_sum
from refbayes.exact.fourier.series import FourierSum
from refbayes.exact.fourier.summands import Summand
from refbayes.exact.special.entropy import entropy_term
from refbayes.exact.special.gamma import beta, choose, digamma, factorial, gamma, log_gamma, rising
from refbayes.exact.special.inverse_tails import inverse_beta, inverse_erfc, inverse_gamma
from refbayes.exact.special.tails import erfc, incomplete_beta, lower_gamma, upper_gamma
from refbayes.exact.special.transforms import circular_integral, power_integral
from refbayes.exact.special.trigonometry import cos, sin
from refbayes.exact.sums.column import Column
from refbayes.exact.sums.edges import OnWholes
from refbayes.exact.sums.falling_weights import FallingWeights
from refbayes.exact.sums.gamma_ratios import GammaRatio
from refbayes.exact.sums.listed_series import approached, listed_series
from refbayes.exact.sums.ratio_sums import ratio_sum
from refbayes.exact.sums.reading import check_length, unpacked
from refbayes.exact.sums.selection import consecutive_ranges
from refbayes.exact.sums.series import (
    entropy_series,
    eventual_polynomial,
    weighted_series,
)

if TYPE_CHECKING:
    from refbayes.exact.calculus.functions.vectorised import Vectorised
    from refbayes.exact.matrices import FixedPoint, Matrix

_LATER = {
    "FixedPoint": "matrices",
    "Matrix": "matrices",
    "Vectorised": "calculus.functions.vectorised",
}


def __getattr__(name: str) -> Any:
    """These load when first needed, for a quick start."""
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LATER[name]}"), name)
