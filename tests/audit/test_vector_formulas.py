"""Every posterior and P-value vector, against a formula that shares no code with it."""

import mpmath
import pytest

import refbayes as rb
from refbayes.testing.vectors import make_vectors
from tests.reference import vectors as reference

pytestmark = pytest.mark.spec("LIB-VECTORS")


def rounds_to(vector, expected):
    return rb.digits(expected, 30) == rb.digits(vector.value, 30)


def answered(topic):
    vectors = [vector for vector in make_vectors(topic) if vector.error is None]
    assert vectors
    return vectors


@mpmath.workdps(70)
def test_posteriors():
    for vector in answered("posteriors"):
        verb, prior, experiment, *method = vector.function.split(".")
        inputs = reference.exactly(vector.inputs)
        x = inputs.pop("x", None)
        law = reference.POSTERIORS[f"{prior}.{experiment}"](**inputs)
        if method in (["ppf"], ["isf"]):
            # The level is passed within half a unit of the last digit.
            value = mpmath.mpf(vector.value)
            half = 5 * mpmath.mpf(10) ** (mpmath.floor(mpmath.log10(abs(value) or 1)) - 30)
            level = x if method == ["ppf"] else 1 - x
            assert law.cdf(value - half) < level <= law.cdf(value + half), vector.id
        else:
            name = method[0] if method else verb
            assert rounds_to(vector, law.cdf(x) if name == "cdf" else getattr(law, name)), vector.id


@mpmath.workdps(70)
def test_p_values():
    for vector in answered("p-values"):
        *_, test, side = vector.function.split(".")
        expected = reference.P_VALUES[test](side, **reference.exactly(vector.inputs))
        assert rounds_to(vector, expected), vector.id
