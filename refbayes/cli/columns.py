"""A table's columns as names in expressions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from refbayes.cli.layout import folded
from refbayes.cli.table import Table
from refbayes.exact import brief


class Columns(Mapping[str, Any]):
    """Each column as a list, with None for a missing value. It is read when it is first used.

    `notes` tells of the missing values in each column that has been read.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._keys = set(map(folded, table.names))
        self._read: dict[str, list[Any]] = {}
        self.notes: list[str] = []

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and folded(name) in self._keys

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self._read:
            cells = self._table.column(name)
            values = self._read[name] = cells.values()
            if missing := sum(value is None for value in values):
                self.notes.append(
                    f"column {brief(cells.name)} has {missing:,} missing of {len(values):,}"
                )
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return filter(None, self._table.names)

    def __len__(self) -> int:
        return sum(map(bool, self._table.names))
