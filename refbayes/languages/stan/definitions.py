"""The functions that a Stan program defines for itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from refbayes.errors import InvalidInput, TooLarge
from refbayes.languages.density import Density
from refbayes.languages.expressions import Frame, Run, constant
from refbayes.languages.source import Node, Source
from refbayes.languages.stan.statements import REJECT, Statements
from refbayes.languages.stan.types import VOID, Code, declared_type
from refbayes.languages.work import spend

MAX_CALL_DEPTH = 50


class Definitions(Statements):
    def __init__(self, source: Source, density: Density) -> None:
        super().__init__(source, density)
        self.definitions: dict[str, list[Node]] = {}
        self._bodies: dict[int, Run | None] = {}
        self._calls = 0

    def is_defined(self, name: str) -> bool:
        return _normalised(name) in self.definitions

    def user_function(self, name: str, args: Sequence[Code]) -> Code | None:
        """Of those with this name, the one that needs the fewest ints made real."""
        fits = []
        for definition in self.definitions.get(_normalised(name), []):
            types = [declared_type(argument.children[0]) for argument in definition.children[2:-1]]
            pairs = list(zip(types, (arg.type for arg in args), strict=False))
            if len(types) == len(args) and all(own.accepts(given) for own, given in pairs):
                fits.append((sum(own != given for own, given in pairs), definition))
        if not fits:
            if self.is_defined(name):
                given = ", ".join(str(arg.type) for arg in args)
                raise InvalidInput(f"{name} is not defined for the arguments ({given})")
            return None
        if name.endswith(("_lp", "_jacobian")):
            self._check_target()
        definition = min(fits, key=lambda fit: fit[0])[1]
        self._define(definition)
        names = [str(argument.children[1]) for argument in definition.children[2:-1]]
        kind = declared_type(definition.children[0])

        def run(frame: Frame) -> Any:
            inner = {own: arg.run(frame) for own, arg in zip(names, args, strict=True)}
            if self._calls >= MAX_CALL_DEPTH:
                raise TooLarge(f"calls are nested past the limit of {MAX_CALL_DEPTH}")
            if (body := self._bodies.get(id(definition))) is None:
                raise TooLarge(f"{name} needs a function that is not supported")
            self._calls += 1
            try:
                spend(1)
                signal = body(inner)
            finally:
                self._calls -= 1
            if signal is REJECT:
                return 1 if kind.axes == () and kind != VOID else None
            if signal[0] is None and kind != VOID:
                raise InvalidInput(f"{name} ends without returning a value")
            return signal[0]

        return Code(run, kind)

    def _define(self, definition: Node) -> None:
        """At its first call, so that a function which is never needed cannot be refused."""
        if id(definition) in self._bodies:
            return
        self._bodies[id(definition)] = None
        result, name, *arguments, body = definition.children
        outer = self._returns, self._loops, self.has_target, self.settled
        self._returns, self._loops, self.settled = declared_type(result), 0, set()
        self.has_target = name.endswith(("_lp", "_jacobian"))
        try:
            with self.local_scope():
                self.scope = {str(x.children[1]): declared_type(x.children[0]) for x in arguments}
                self.read_only = set(self.scope)
                self._bodies[id(definition)] = self.in_turn([body], constant((None,)))
        finally:
            self._returns, self._loops, self.has_target, self.settled = outer


def _normalised(name: str) -> str:
    return name.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf")
