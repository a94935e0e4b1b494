"""A ladder's slope, against the same mixture taken one component at a time."""

import pytest

import refbayes as rb

FLAT = rb.Beta(1, 1)
SURVEY = {"prevalence": FLAT, "sensitivity": rb.Beta(5, 1), "specificity": rb.Beta(9, 2)}


@pytest.mark.spec("MODEL-SUM")
@pytest.mark.parametrize(
    "model",
    [
        lambda: rb.imperfect_test(3, 9, **SURVEY),
        lambda: rb.linkage([9, 2, 0, 3]),
        lambda: rb.poisson_mixture([0, 1, 9], rates=rb.Gamma(1, rate=1)),
    ],
)
def test_modes_match_those_of_the_components(model):
    for law in model().values():
        if hasattr(law, "components"):
            plain = rb.Mixture(law.components, law.weights)
            found, wanted = ([rb.digits(x, 25) for x in d.modes()] for d in (law, plain))
            assert found == wanted
