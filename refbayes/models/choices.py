"""A number, an array or a distribution that a discrete unknown picks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from refbayes.distributions.base import Distribution
from refbayes.distributions.batch import Batch
from refbayes.distributions.families.finite import Finite, has_labels
from refbayes.distributions.multivariate import Counts
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput
from refbayes.exact import Number, each, invalid, is_collection, number
from refbayes.exact.algebra import Unknown, pick
from refbayes.models.engine.statements import Chosen, Prior, Statements, key_of, leaves


def choose(index: Any, options: Any) -> Any:
    """`options[index]`, for an index that is a discrete unknown or a formula of some.

    The options are a list, counted from 0, or a mapping by value or label. They are numbers,
    formulas, arrays of one shape, or distributions. An array of indices gives an array.

    >>> choose(1, ["1/2", "1/3"])
    Fraction(1, 3)
    """
    if is_collection(index):
        return each(lambda one: choose(one, options), as_array(index))
    index = number(index, "choose's index")
    if isinstance(options, Mapping):
        keys, options = [key_of(index, key) for key in options], list(options.values())
    elif is_collection(options):
        options = list(options)
        keys = list(map(number, range(len(options))))
    if not (is_collection(options) and options):
        raise invalid("options", options, "a list or a mapping, with at least one entry")
    return _picked(index, keys, options)


def declared(
    statements: Statements, law: Any, names: Sequence[str], apart: bool = False
) -> list[Number]:
    """New unknowns. One that may be a mass or a density, as a spike and slab is, is a choice.

    With `apart`, each law of any choice has an unknown of its own.
    """
    if isinstance(law, Univariate) and law.has_atoms and law.leaves()[0][1] is not law:
        weights, parts = zip(*law.leaves(), strict=True)
        [label] = declared(
            statements, Finite(dict(enumerate(weights))), [f"the component of {names[0]}"]
        )
        law = choose(label, parts)
    kinds = {getattr(leaf, "has_atoms", False) for leaf in leaves(law)}
    if len(kinds) > 1 or (apart and isinstance(law, Chosen)):
        options = [declared(statements, one, names, apart)[0] for one in law.laws]
        return [pick(law.selector, law.keys, options)]
    has_atoms = True in kinds or isinstance(leaves(law)[0], Counts)
    unknowns = tuple(Unknown(name, labels_of(law), has_atoms) for name in names)
    statements.priors.append(Prior(law, unknowns))
    return [unknown.value for unknown in unknowns]


def labels_of(law: Any) -> list[Any]:
    """In the order of their positions, so that False is 0 and True is 1 in a formula."""
    found = dict.fromkeys(x for one in leaves(law) if has_labels(one) for x in one.values)
    return [False, True] if found and all(type(x) is bool for x in found) else list(found)


def unbatched(laws: Any) -> Any:
    return laws.laws if isinstance(laws, Batch) else laws


def as_array(values: Any) -> Any:
    """Anything as an array of objects. Laws are entries, though some can be indexed."""
    import numpy as np

    values = unbatched(values)
    if hasattr(values, "__array__"):
        # Narrow floats keep their type, which says how they are read.
        return each(lambda entry: entry, np.atleast_1d(values)).reshape(np.shape(values))
    if not is_collection(values):
        return np.fromiter([values], object).reshape(())
    entries = list(values)
    if not any(is_collection(unbatched(entry)) for entry in entries):
        return np.fromiter(entries, object)
    try:
        return np.stack(list(map(as_array, entries)))
    except ValueError:
        raise InvalidInput("the rows of a list must all have one length") from None


def _picked(index: Number, keys: list[Number], options: list[Any]) -> Any:
    options = list(map(unbatched, options))
    if all(isinstance(option, Distribution | Chosen) for option in options):
        return Chosen(index, keys, options)
    if not any(map(is_collection, options)):
        return pick(index, keys, [number(option, "an option") for option in options])
    import numpy as np

    try:
        columns = np.broadcast_arrays(*map(as_array, options))
    except ValueError:
        raise InvalidInput("choose's options must all have one shape") from None
    return np.frompyfunc(lambda *row: _picked(index, keys, list(row)), len(columns), 1)(*columns)
