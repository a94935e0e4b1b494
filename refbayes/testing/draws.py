"""Draws as users hold them, brought to one form and matched with a target's parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refbayes.errors import InvalidInput
from refbayes.exact import invalid, is_collection
from refbayes.testing.precision import Floats, Precision, precision_of

CHAIN_COLUMNS = ("chain", ".chain", "chain__", "Chain")
_BOOKKEEPING = frozenset(("draw", "iteration", "iter", "index", "step", "sample", "deviance"))
_INDEXED = re.compile(r"(.+?)(?:\[([\d, ]+)\]|((?:\.\d+)+))")


@dataclass(frozen=True)
class Chains:
    """One parameter's draws, with the chains end to end."""

    given: NDArray[Any]
    lengths: tuple[int, ...]
    printed: tuple[str, ...] = ()  # some of the draws as text, if they were read from text

    @classmethod
    def joined(cls, parts: Sequence[Chains]) -> Chains:
        lengths = tuple(length for part in parts for length in part.lengths)
        printed = tuple(cell for part in parts for cell in part.printed)
        return cls(np.concatenate([part.given for part in parts]), lengths, printed)

    def split(self) -> list[NDArray[Any]]:
        return np.split(self.given, np.cumsum(self.lengths)[:-1])

    def numbers(self, name: str) -> tuple[Floats, Precision]:
        try:
            if self.given.dtype.kind in "cmM":
                raise TypeError(f"their type is {self.given.dtype}")
            values = np.asarray(self.given, dtype=float)
        except (TypeError, ValueError, OverflowError) as problem:
            raise InvalidInput(f"the draws of {name} must be real numbers: {problem}") from None
        return values, precision_of(self.given, values, self.printed)


def as_array(draws: Any) -> NDArray[Any]:
    if np.ma.is_masked(draws):
        raise InvalidInput("some draws are masked: fill or drop them first")
    if hasattr(draws, "dims") and {"chain", "draw"} <= set(draws.dims):
        draws = draws.transpose("chain", "draw", ...)
    if hasattr(draws, "detach"):
        draws = draws.detach().cpu()
    return np.asarray(list(draws) if isinstance(draws, Iterator) else draws)


def chains_of(draws: Any, name: str = "draws") -> Chains:
    """From draws, or chains × draws. The chains may differ in length."""
    if isinstance(draws, Chains):
        return draws
    try:
        array = as_array(draws)
    except InvalidInput:
        raise
    except ValueError:
        return Chains.joined([chains_of(chain, name) for chain in draws])
    if array.ndim == 0:
        raise invalid(name, draws, "an array of draws")
    if array.size == 0:
        raise InvalidInput(f"there is nothing to check: {name} is an empty array")
    array = np.atleast_1d(array.squeeze())
    if array.ndim > 2:
        raise invalid(f"the shape of {name}", array.shape, "(draws,) or (chains, draws)")
    return Chains(array.ravel(), (array.shape[-1],) * (array.size // array.shape[-1]))


def named_columns(draws: Any) -> dict[str, Any] | None:
    """The columns of a mapping, a DataFrame or an ArviZ result, or None for a bare array.

    A list of things with columns, be they draws or chains, has those columns too.
    """
    if hasattr(draws, "_asdict"):
        draws = draws._asdict()
    if hasattr(draws, "posterior") and not hasattr(draws, "columns"):
        draws = draws.posterior
    if hasattr(draws, "data_vars"):
        return {str(name): as_array(values) for name, values in draws.data_vars.items()}
    if hasattr(draws, "columns"):
        return _columns_of_frame(draws)
    if isinstance(draws, Mapping):
        return _by_chain({str(name): values for name, values in draws.items()})
    if getattr(getattr(draws, "dtype", None), "names", None):
        return _by_chain({name: draws[name] for name in draws.dtype.names})
    is_list = isinstance(draws, Sequence) and not isinstance(draws, str)
    if not is_list or not draws or named_columns(draws[0]) is None:
        return None
    items: list[Any] = [item if type(item) is dict else named_columns(item) for item in draws]
    if any(item is None or item.keys() != items[0].keys() for item in items):
        raise InvalidInput("every draw must have the same names")
    return _by_chain({str(name): [item[name] for item in items] for name in items[0]})


def _columns_of_frame(frame: Any) -> dict[str, Any] | None:
    if "chain" in getattr(getattr(frame, "index", None), "names", ()) and "chain" not in frame:
        frame = frame.reset_index("chain")
    names = list(frame.columns)
    if names == list(range(len(names))):
        return None
    if len(set(names)) < len(names):
        raise invalid("a column's name", max(names, key=names.count), "used only once")
    return _by_chain({str(name): np.asarray(frame[name]) for name in names})


def _by_chain(columns: dict[str, Any]) -> dict[str, Any]:
    """If one column gives the chain of each row, each of the others as a list of chains."""
    label = next((name for name in CHAIN_COLUMNS if name in columns), None)
    if label is None or len(columns) == 1 or (labels := as_array(columns[label])).ndim != 1:
        return columns
    # Objects of several types may not sort.
    _, chain = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    chains = np.split(np.argsort(chain, kind="stable"), np.cumsum(np.bincount(chain))[:-1])

    def split(column: Any) -> Any:
        if not (is_collection(column) and isinstance(column, Sized) and len(column) == len(chain)):
            return column
        if isinstance(column, list | tuple):  # whose items may be chains of different lengths
            return [[column[row] for row in rows.tolist()] for rows in chains]
        return list(map(as_array(column).__getitem__, chains))

    return {name: split(column) for name, column in columns.items() if name != label}


def is_bookkeeping(name: str) -> bool:
    """Whether samplers give this name to a column that holds no parameter."""
    return name.endswith("__") or name.lower().strip(".") in _BOOKKEEPING


def _parts(name: str) -> tuple[str, tuple[int, ...]]:
    """Stan writes theta[1,2] as theta.1.2 in its files."""
    found = _INDEXED.fullmatch(name.strip())
    if found is None:
        return name.strip(), ()
    return found[1], tuple(map(int, re.findall(r"\d+", found[2] or found[3])))


def pair_names(columns: Sequence[str], parameters: Sequence[str]) -> dict[str, str]:
    """The parameter that each column holds, for those that hold one."""
    wanted = {_parts(name): name for name in parameters}
    # ArviZ and NumPy count from 0.
    from_zero = {base for base, index in map(_parts, columns) if 0 in index}
    from_zero -= {base for base, index in wanted if 0 in index}
    pairs: dict[str, str] = {}
    for column in columns:
        base, index = _parts(column)
        parameter = wanted.get((base, tuple(i + (base in from_zero) for i in index)))
        if parameter in pairs.values():
            raise InvalidInput(f"two columns hold {parameter}: the second is {column}")
        if parameter is not None:
            pairs[column] = parameter
    # A near miss would leave the draws unchecked, and a pass would then mislead.
    missed = {base for base, index in wanted if index} - {_parts(name)[0] for name in pairs}
    for column in columns:
        found = re.fullmatch(r"(.*?)[_ ]*\(?(\d+)\)?", column.strip())
        if found and found[1] in missed and column not in pairs and not _parts(column)[1]:
            raise InvalidInput(
                f"the column {column} looks like an element of {found[1]}: name it "
                f"{found[1]}[{found[2]}], counting from 0 or from 1, or leave it out"
            )
    return pairs


def matched(
    columns: dict[str, Any], parameters: Sequence[str]
) -> tuple[dict[str, Chains], list[str]]:
    """The draws of each parameter that has some, and the columns that hold no parameter."""
    shapes: dict[str, tuple[int, ...]] = {}
    for base, index in map(_parts, parameters):
        if index and base not in parameters:
            shapes[base] = tuple(map(max, index, shapes.get(base, index)))
    flat: dict[str, Any] = {}
    for name, values in columns.items():
        flat.update(_elements(name, values, shapes[name]) if name in shapes else {name: values})
    pairs = pair_names(list(flat), parameters)
    found = {parameter: chains_of(flat[column], column) for column, parameter in pairs.items()}
    if not found:
        raise InvalidInput(
            f"there is nothing to check: the draws have {listed(list(flat)) or 'no columns'}, "
            f"but the target has {listed(parameters)}"
        )
    if len({len(chains.given) for chains in found.values()}) > 1:
        sizes = [f"{name} has {len(chains.given):,}" for name, chains in found.items()]
        raise InvalidInput(f"every parameter needs the same number of draws, but {listed(sizes)}")
    return {name: found[name] for name in parameters if name in found}, [
        name for name in flat if name not in pairs
    ]


def _elements(name: str, values: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    """A vector parameter's draws, whose last axes are its own, under one name for each element."""
    rule = f"(draws, {', '.join(map(str, shape))}), with or without chains in front"
    try:
        array = as_array(values)
    except ValueError:
        if all(isinstance(chain, list | np.ndarray) and np.ndim(chain[:1]) > 1 for chain in values):
            chains = [_elements(name, chain, shape) for chain in values]
            return {key: [chain[key] for chain in chains] for key in chains[0]}
        raise InvalidInput(f"the draws of {name} must have the shape {rule}") from None
    if array.ndim == 1 and shape == (1,):
        array = array[:, None]
    if array.ndim <= len(shape) or array.shape[-len(shape) :] != shape:
        raise invalid(f"the shape of {name}", array.shape, rule)
    return {
        f"{name}[{','.join(str(i + 1) for i in index)}]": array[(..., *index)]
        for index in np.ndindex(shape)
    }


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
