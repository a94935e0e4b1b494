"""What the reports on data share: their options as fields, and an answer under the timeout."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import click

from refbayes.cli.reports.observations import Source
from refbayes.cli.worker import Worker
from refbayes.exact import Number


@dataclass(frozen=True)
class Request:
    """A subclass has a field for each option of its own."""

    source: Source
    prior: str
    level: Number
    digits: int
    as_json: bool

    @classmethod
    def serve(cls, timeout: float, **options: Any) -> None:
        """Prints the report. The options that are not fields say where the data are."""
        own = {field.name: options.pop(field.name) for field in fields(cls)[1:]}
        with Worker(cls(Source(**options), **own).answer, timeout) as worker:
            click.echo(worker.ask())

    def answer(self) -> str:
        raise NotImplementedError
