"""Formulas as sparse polynomials in shared atoms, in which a rule can be told by its form."""

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.centring import centred
from refbayes.exact.algebra.floors import Floors
from refbayes.exact.algebra.forms import Form, added, matrix_of, with_squares
from refbayes.exact.algebra.pencils import Multiples, Pencil, pencil_of
from refbayes.exact.algebra.polynomial import (
    NOUGHT,
    UNIT,
    Atom,
    Kind,
    Monomial,
    Poly,
    inner_atoms,
    is_smooth,
)
from refbayes.exact.algebra.quotients import (
    about_one,
    cancelled,
    factored,
    poles_apart,
)
from refbayes.exact.algebra.residuals import Squares, curved_squares, with_floor
from refbayes.exact.algebra.sums import (
    Tally,
    balanced,
    is_proved_nonnegative,
    positive_terms,
    telescoped,
    without_growth,
)
from refbayes.exact.algebra.tables import tabulated
from refbayes.exact.algebra.tangles import depth_of, is_nested, tangled
from refbayes.exact.algebra.unknowns import (
    NoOption,
    Unknown,
    addends,
    has_choice,
    kinks,
    larger_of,
    only_argument,
    pick,
    refuse_labels,
    unknown_of,
    unknowns_in,
)
from refbayes.exact.algebra.zeros import has_kink, is_ever_nonzero, is_seldom_zero
from refbayes.exact.calculus.functions.function import substituted
from refbayes.exact.core.conditions import gathered as gathered_checks
from refbayes.exact.core.piecewise import kink_of

__all__ = [
    "NOUGHT",
    "UNIT",
    "Algebra",
    "Atom",
    "Floors",
    "Form",
    "Kind",
    "Monomial",
    "Multiples",
    "NoOption",
    "Pencil",
    "Poly",
    "Squares",
    "Tally",
    "Unknown",
    "about_one",
    "added",
    "addends",
    "balanced",
    "cancelled",
    "centred",
    "curved_squares",
    "depth_of",
    "factored",
    "gathered_checks",
    "has_choice",
    "has_kink",
    "inner_atoms",
    "is_ever_nonzero",
    "is_nested",
    "is_proved_nonnegative",
    "is_seldom_zero",
    "is_smooth",
    "kink_of",
    "kinks",
    "larger_of",
    "matrix_of",
    "only_argument",
    "pencil_of",
    "pick",
    "poles_apart",
    "positive_terms",
    "refuse_labels",
    "substituted",
    "tabulated",
    "tangled",
    "telescoped",
    "unknown_of",
    "unknowns_in",
    "with_floor",
    "with_squares",
    "without_growth",
]
