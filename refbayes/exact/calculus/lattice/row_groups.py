"""Groups of like rows. With each column's hull, one row of a group encloses all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array


@dataclass
class RowGroups:
    order: Array  # of the rows, with each group's together
    counts: Array

    @classmethod
    def of(cls, columns: Sequence[Array], most: int) -> RowGroups:
        """The group that spreads most is halved, time and again. No bound depends on how."""
        table = np.nan_to_num(np.array(columns)).clip(-1e100, 1e100)
        # A column of few values is a switch, whose rows should not be mixed.
        units = [x.std() / (1 if len(np.unique(x)) > 3 else 100) + 1e-300 for x in table]
        table, groups = table / np.array(units)[:, None], [np.arange(table.shape[1])]
        while len(groups) < most:
            spreads = np.array([len(rows) * np.ptp(table[:, rows], 1) for rows in groups])
            k, widest = np.unravel_index(spreads.argmax(), spreads.shape)
            values = table[widest, groups[k]]
            if not (is_high := values > (values.min() + values.max()) / 2).any():
                break
            groups[k : k + 1] = groups[k][is_high], groups[k][~is_high]
        return cls(np.concatenate(groups), np.array(list(map(len, groups))))

    def hulls(self, column: Interval) -> Interval:
        (lo, hi), starts = column[self.order].ends, self.counts.cumsum() - self.counts
        return Interval(np.minimum.reduceat(lo, starts), np.maximum.reduceat(hi, starts))
