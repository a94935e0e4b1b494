"""From a program's file and its data to a model."""

from __future__ import annotations

import os
import re
from typing import Any

from refbayes.errors import TooLarge
from refbayes.exact import invalid
from refbayes.languages import equalities, events, work
from refbayes.languages.bugs import graph
from refbayes.languages.data import Data
from refbayes.languages.density import Density
from refbayes.languages.files import text_of
from refbayes.languages.source import Source
from refbayes.languages.stan import blocks
from refbayes.models import Model
from refbayes.tables.table import read_bytes

_COMMENTS = re.compile(r"(//|#).*|/\*[\s\S]*?(\*/|\Z)")
_ONLY_IN_STAN = re.compile(r"\b(parameters|functions|quantities)\s*\{")


def read_program(path: Any, data: Data) -> Model:
    if not isinstance(path, str | os.PathLike):
        raise invalid("path", path, "the path of a Stan or BUGS file")
    file, text = str(path), text_of(read_bytes(str(path)))
    is_stan = file.lower().endswith(".stan") or _ONLY_IN_STAN.search(_COMMENTS.sub("", text))
    density, token = Density(), events.RISKS.set({})
    try:
        with work.STEPS.opened(), equalities.among(density.model.statements.priors):
            source = Source(file, text, "stan" if is_stan else "bugs")
            (blocks if is_stan else graph).translate(source, data, density)
    except RecursionError:
        raise TooLarge(f"{file} is nested too deeply") from None
    finally:
        events.RISKS.reset(token)
    return density.model
