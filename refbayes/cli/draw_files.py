"""Files of draws: tables, CmdStan's CSV, JAGS's CODA, posteriordb's JSON and NumPy's arrays.

Numbers stay text, so that the check knows how many digits were printed.
"""

from __future__ import annotations

import json
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from refbayes.cli.cells import Cells, is_missing
from refbayes.cli.table import MAX_BYTES, Table, read_table
from refbayes.errors import InvalidInput, TooLarge
from refbayes.testing.draws import CHAIN_COLUMNS, by_chain, named_columns

# The name of the one column of a file that holds a bare array.
UNNAMED = "x"

_CODA_CHAIN = re.compile(r"(.*)chain\d+(\.txt)|(.*?)\d*(\.out)")
_CODA_ENTRY = re.compile(r"(\S+)\s+(\d{1,12})\s+(\d{1,12})")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """One file's columns. `read(name)` gives a column's draws, or its chains of draws."""

    file: str
    names: list[str]
    read: Callable[[str], Any]
    notes: list[str] = field(default_factory=list)


def sources(
    files: Sequence[str], wanted: str | None, decimal_mark: str | None, as_labels: bool
) -> Iterator[Source]:
    """Each file in turn. A CODA index serves the chains given with it, or else those beside it."""
    paths = [Path(file) for file in files]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InvalidInput("a file is given twice, which would count its draws twice")
    indexes = [path for path in paths if _coda_index(path)]
    others = [path for path in paths if path not in indexes]
    for index in indexes if not others else ():
        others += _chains_beside(index)
    for path in others:
        beside = _index_beside(path)
        suffix = path.suffix.lower()
        if suffix in (".npy", ".npz"):
            yield _numpy(path)
        elif suffix == ".json" or path.name.lower().endswith(".json.zip"):
            yield from _json(path)
        elif len(indexes) == 1 or (beside is not None and (indexes or beside.exists())):
            yield _coda(path, indexes[0] if len(indexes) == 1 else beside or path)
        else:
            yield _table(read_table(path, wanted, decimal_mark), path, as_labels)


def _table(table: Table, path: Path, as_labels: bool) -> Source:
    if not len(table):
        raise InvalidInput(f"{table.file} has no draws")
    kept = np.ones(len(table), dtype=bool)
    notes = [note for note in table.notes() if "comment" not in note]
    if "lp__" in table.names and path.is_file():
        kept = ~_stan_warmup(path, np.array(table.column("lp__").lines))
        notes += [f"{np.count_nonzero(~kept):,} warm-up draws"] * (not kept.all())
    label = next((name for name in CHAIN_COLUMNS if name in table.names), None)

    def read(name: str) -> Any:
        cells = table.column(name)
        if len(table.names) == 1 and "" in cells.texts:
            raise cells.refuse("", "is empty: delete the line, or write NaN if the draw was NaN")
        draws = np.array(cells.texts if as_labels else _number_texts(cells), dtype=object)[kept]
        if label is None:
            return draws
        return by_chain({name: draws}, np.array(table.column(label).texts)[kept])[name]

    return Source(table.file, [name for name in table.names if name and name != label], read, notes)


def _number_texts(cells: Cells) -> list[str]:
    """The cells as `float` reads them. A missing draw is NaN, as R and pandas write it."""
    if cells.separator != ";" and cells.decimal_mark != ",":
        try:
            np.array(cells.texts, dtype=float)
        except ValueError:
            pass
        else:
            return cells.texts
    finite = ["" if _NOT_FINITE.fullmatch(text) else text for text in cells.texts]
    plain = replace(cells, texts=finite).readings()
    for text, reading in plain.items():
        if "/" in reading:
            raise cells.refuse(text, "is a fraction, but a draw must be written as a decimal")
        if reading.endswith("%"):
            plain[text] = f"{reading.rstrip(' %')}e-2"
    return [plain.get(text, "nan" if is_missing(text) else text) for text in cells.texts]


def _stan_warmup(path: Path, lines: Any) -> Any:
    """Which of the rows, on these lines of a CmdStan file, are warm-up."""
    warmup, header, settings = np.zeros(len(lines), dtype=bool), 0, {}
    with path.open(errors="replace") as file:
        for number, line in enumerate(file, 1):
            if "lp__" in line[:10]:
                header = number
            elif line.startswith("# Adaptation terminated"):
                warmup |= (header < lines) & (lines < number)
            elif setting := re.match(r"#\s*(\w+)\s*=\s*(\w+)", line):
                settings[setting[1]] = setting[2]
    # With adaptation switched off, nothing marks the end of the warm-up.
    is_saved = settings.get("save_warmup") in ("1", "true")
    if is_saved and not warmup.any() and settings.get("algorithm") != "fixed_param":
        count, thin = settings.get("num_warmup", ""), settings.get("thin", "1")
        if count.isdecimal() and thin.isdecimal():
            warmup[: math.ceil(int(count) / max(int(thin), 1))] = True
    return warmup


def _coda_index(path: Path) -> dict[str, range]:
    """The lines of each parameter, or nothing if this is not a CODA index."""
    if not path.is_file() or path.stat().st_size > 10**7:
        return {}
    entries, stop = {}, 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in filter(None, map(str.strip, file)):
            entry = _CODA_ENTRY.fullmatch(line)
            if entry is None or int(entry[2]) != stop + 1 or not entry[1].strip('"')[:1].isalpha():
                return {}
            entries[entry[1].strip('"')], stop = range(stop, int(entry[3])), int(entry[3])
    return entries


def _index_beside(chain: Path) -> Path | None:
    parts = _CODA_CHAIN.fullmatch(chain.name)
    if parts is None:
        return None
    return chain.with_name(f"{parts[1]}index.txt" if parts[2] else f"{parts[3]}.ind")


def _chains_beside(index: Path) -> list[Path]:
    chains = sorted(path for path in index.parent.iterdir() if _index_beside(path) == index)
    if not chains:
        raise InvalidInput(f"{index} is a CODA index: give its chain files too")
    return chains


def _coda(path: Path, index: Path) -> Source:
    entries = _coda_index(index)
    if not entries:
        raise InvalidInput(f"{index} is not a CODA index: a name, first line and last line a row")
    _check_size(path, path.stat().st_size)
    words = path.read_text(encoding="utf-8-sig", errors="replace").split()
    rows = max(lines.stop for lines in entries.values())
    if len(words) != 2 * rows:
        raise InvalidInput(
            f"{path} has {len(words):,} numbers, but {index} needs {rows:,} lines of two"
        )

    def read(name: str) -> Any:
        texts = words[2 * entries[name].start + 1 : 2 * entries[name].stop : 2]
        return np.array(["nan" if text == "NA" else text for text in texts], dtype=object)

    return Source(str(path), list(entries), read)


def _json(path: Path) -> Iterator[Source]:
    """posteriordb has a list of chains, each an object of lists."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                members = [m for m in archive.infolist() if re.match(r"[^_].*\.json$", m.filename)]
                if len(members) != 1:
                    raise ValueError(f"it holds {len(members)} JSON files, not one")
                _check_size(path, members[0].file_size)
                content = archive.read(members[0])
        else:
            _check_size(path, path.stat().st_size)
            content = path.read_bytes()
        data = json.loads(content, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, zipfile.BadZipFile, NotImplementedError) as problem:
        raise InvalidInput(f"cannot read {path} as JSON: {problem}") from None
    is_chains = isinstance(data, list) and all(
        isinstance(chain, dict) and all(isinstance(v, list) for v in chain.values())
        for chain in data
    )
    for chain in data if is_chains and data else [data]:
        yield _in_memory(path, chain)


def _numpy(path: Path) -> Source:
    try:
        # A map reads no more than the file holds, whatever shape its header claims.
        data = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(data, np.ndarray):
            with data:
                _check_size(path, sum(member.file_size for member in data.zip.infolist()))
                data = dict(data)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise InvalidInput(f"{path} is not a whole NumPy array of numbers") from None
    return _in_memory(path, data)


def _in_memory(path: Path, data: Any) -> Source:
    columns = named_columns(data) or {UNNAMED: data}
    return Source(str(path), list(columns), columns.__getitem__)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{path} is past the limit of {MAX_BYTES:,} bytes")
