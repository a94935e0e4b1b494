"""A column read as one sample."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from refbayes.cli.table import Table

DECIMALS = st.from_regex(
    r"[-+]?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,9})([eE][-+]?[0-9]{1,2})?", fullmatch=True
)


@given(st.lists(DECIMALS | st.sampled_from(["NA", "n/A", "1/3"]), min_size=1))
def test_a_sample_holds_each_cell_exactly(cells):
    content = "label,x\n" + "".join(f"a,{cell}\n" for cell in ["-0.5", *cells, "-1e-7"])
    known = [Fraction(cell) for cell in ["-0.5", *cells, "-1e-7"] if cell[0] not in "Nn"]
    assert list(Table(content.encode(), "x.csv", "x").column("x").sample()) == known
