import mpmath
import pytest


@pytest.fixture(autouse=True, scope="module")
def _precise_mpmath():
    with mpmath.workdps(60):
        yield
