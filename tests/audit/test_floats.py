import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refbayes as rb
from refbayes.testing.floats import assert_close, ulps

pytestmark = pytest.mark.spec("LIB-ULPS")


@given(st.floats(0, 1e308), st.fractions(0, 1).filter(lambda t: t < 1))
def test_a_point_between_two_floats(x, share):
    assert ulps(x, Fraction(x) + share * Fraction(math.ulp(x))) == share


def test_overflow_starts_half_an_ulp_past_the_largest_float():
    edge = 2**1024 - 2**970
    assert ulps([math.inf] * 2 + [-math.inf, math.nan], [edge, edge - 1, edge, 1]).tolist() == [
        0,
        math.inf,
        math.inf,
        math.inf,
    ]


def test_the_type_and_the_side_of_a_power_of_two_set_the_unit():
    assert ulps(np.float32(1), 1 + Fraction(1, 2**23)) == 1
    assert ulps(1.0, 1 - Fraction(1, 2**60)) == Fraction(1, 2**7)


def test_assert_close_names_the_place_and_refuses_nonsense():
    assert_close(0.0, rb.exp(-(10**6)), ulps=0.5)
    with pytest.raises(AssertionError, match=r"1 of 2 values are off. At \[1\]"):
        assert_close([1.0, 1 + 5 * 2**-52], 1)
    for got, exact in [([], []), ([1.0, 2.0], [1]), ("1", 1)]:
        with pytest.raises(rb.InvalidInput):
            assert_close(got, exact)
