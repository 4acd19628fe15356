"""Python objects as `Data`: strings, lists, arrays and Series of labels."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import counting
from markovlik.data.dataset import Data
from markovlik.data.labels import as_text, check_states, label, natural
from markovlik.data.sequences import assemble
from markovlik.errors import DataError
from markovlik.io.classes import Binning, classify, refuse_measurements
from markovlik.io.values import parse_numbers, plain_numbers
from markovlik.limits import MAX_STATES

FILE_NAME = re.compile(
    r".+\.([a-z][a-z0-9]{1,6}|CSV|TSV|TXT|DAT|XLSX?|FA|FASTA|FASTQ|FNA|GBK?|GZ)|[~.]*[/\\]\w+[/\\].+"
)
NESTED = (list, tuple, range, np.ndarray, pd.Series, pd.Categorical, pd.Index)
_BATCH = 500


def as_data(data: object) -> Data:
    """Anything that can stand for data, as `Data`.

    Parameters
    ----------
    data
        `Data`; one sequence (a string of symbols, or a flat list, array or Series of labels); or
        several (a list of lists or arrays, or a 2-D array with a sequence to a row). None and NaN
        are missing, and 1 and 1.0 are one state. An ordered Categorical declares its order.

    Examples
    --------
    >>> as_data([1, 2.0, None, 10, 1.0])
    <Sequences: 1 record, 4 symbols, 1 missing; states '1', '2', '10'>
    """
    if isinstance(data, Data):
        return data
    return from_labels(data, None)


def from_labels(data: object, classes: Binning | None) -> Data:
    """A sequence or several, of labels or of measurements to be cut into classes."""
    values, lengths = _flatten(data)
    notes: list[str] = []
    square = len(lengths) > 1 and (lengths == len(lengths)).all()
    if square and classes is None:
        _refuse_matrix(values, len(lengths))
    codes, states = encode(values, classes=classes, notes=notes)
    if not states:
        raise DataError("The data hold no symbols: they are empty, or every value is missing.")
    if classes and classes.cuts:
        return assemble(codes, states, lengths, notes=notes)
    made = assemble(codes, states, lengths).without_unseen()
    kind = getattr(data, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        return made.with_states(kind.categories)
    return made


def _refuse_matrix(values: Array, side: int) -> None:
    """A square of numbers that seldom repeat, and are fractions or large, is not sequences."""
    distinct = _factorize(values)[1]
    if len(distinct) > max(side, side**2 / 2):
        numbers = plain_numbers(np.asarray(distinct))
        if numbers.min() >= 0 and (numbers.max() > 2 * side**2 or (numbers % 1).any()):
            raise DataError(
                f"This {side} by {side} table looks like a transition matrix, not like {side} "
                "sequences. Pass counts to mk.counts, or probabilities to mk.fitted_chain."
            )


def _flatten(data: Any) -> tuple[Array, Array]:
    """All the labels end to end, and the length of each record."""
    if isinstance(data, bytes):
        data = as_text(data)
    if isinstance(data, str | os.PathLike):
        data = characters(_symbols(data))
    if isinstance(data, pd.DataFrame):
        if data.shape[1] != 1:
            raise DataError(
                "A DataFrame can be laid out in many ways. Use mk.read(frame) to detect how, "
                "mk.counts(frame) for counts, or frame.to_numpy() for a sequence to a row."
            )
        data = data.iloc[:, 0]
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()
    if not isinstance(data, Iterable) or isinstance(data, Mapping | Set) or hasattr(data, "read"):
        raise DataError(
            f"A {type(data).__name__} is not a sequence of states. Give a string, a list, an "
            "array, a Series or a list of those, or open a file with mk.read."
        )
    if isinstance(data, pd.Series | pd.Index | pd.Categorical):
        data = np.asarray(data if isinstance(data.dtype, np.dtype) else data.astype(object))
    if isinstance(data, np.ndarray) and data.ndim not in (1, 2):
        raise DataError(f"An array of sequences has 1 or 2 axes, and this one has {data.ndim}.")
    if isinstance(data, np.ndarray) and (data.ndim == 2 or data.dtype != object):
        rows = np.atleast_2d(np.asarray(data))
        rows = rows.T if rows.shape[1] == 1 else rows
        return rows.reshape(-1), np.full(len(rows), rows.shape[1])
    items = list(data)
    kinds = set(map(type, items))
    if not any(issubclass(kind, NESTED) for kind in kinds):
        return np.fromiter(items, object, len(items)), np.array([len(items)])
    if not all(issubclass(kind, NESTED) for kind in kinds):
        raise DataError("The list mixes sequences with single labels. Give one kind or the other.")
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    if kinds == {np.ndarray} and items[0].ndim == 1:
        with suppress(TypeError, ValueError):  # arrays of different kinds go label by label
            return _joined(items), lengths
    return np.fromiter(chain.from_iterable(items), object, lengths.sum()), lengths


def _joined(arrays: list[Array]) -> Array:
    """Arrays of one kind end to end. Small whole numbers become bytes while still in the cache."""
    parts = []
    for at in range(0, len(arrays), _BATCH):
        part = np.concatenate(arrays[at : at + _BATCH], dtype=arrays[0].dtype, casting="no")
        small = part.dtype.kind in "iu" and _fit_bytes(part)
        parts.append(part.astype(np.uint8) if small else part)
    return np.concatenate(parts)


def _fit_bytes(numbers: Array) -> bool:
    """Whether all lie from 0 to 255. It takes one pass, where the least and greatest take two."""
    return bool(0 <= np.bitwise_or.reduce(numbers) <= 255)


def _symbols(text: str | os.PathLike[str]) -> str:
    if not isinstance(text, str) or (
        len(text) < 260 and (FILE_NAME.fullmatch(text) or os.path.isfile(text))
    ):
        raise DataError(f"'{text}' looks like the name of a file. Open it with mk.read('{text}').")
    if text.startswith(">"):
        raise DataError("This string looks like FASTA. Read it with mk.read(text.encode()).")
    words = text.split()
    if re.search(r"[ \t,;]", text.strip()) and len("".join(words)) > len(words):
        raise DataError(
            "A string is read one character to a symbol, but this one has spaces or commas. Pass "
            "a list of labels, such as text.split() or list(text), or use mk.read(text.encode())."
        )
    return "".join(words)


def characters(text: str) -> Array:
    """A string as an array of its characters."""
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<U1")


def encode(
    values: Array,
    where: str = "The sequence",
    classes: Binning | None = None,
    notes: list[str] | None = None,
    parse: Callable[[Array], Array] = parse_numbers,
    whole: bool = False,
) -> tuple[Array, list[str]]:
    """Codes and their states in natural order. A missing value gets the code `len(states)`.

    Whole numbers or characters in a narrow range are coded by subtraction, with no search, so the
    states may include some that do not occur. `parse` reads measurements, for `classes`, and
    `whole` says that whole numbers may be measurements too.
    """
    if classes and classes.cuts:
        codes, cells = _factorize(values)
        found = classify(np.asarray(cells), classes, where, parse, [] if notes is None else notes)
        return np.append(found, len(classes.labels))[codes], list(classes.labels)
    numbers = values.view(np.uint32) if values.dtype == "U1" else values
    narrow = _narrow(numbers) if numbers.dtype.kind in "iu" and len(values) else None
    if narrow:
        codes, span = narrow
        distinct: Any = map(chr, span) if values.dtype.kind == "U" else span
    else:
        codes, distinct = _factorize(values)
        if classes is None:
            refuse_measurements(distinct, codes, where, parse, whole)
        check_states(len(distinct), where)
    labels = [None if value == "\0" else label(value) for value in distinct]
    states = natural({name for name in labels if name is not None})
    if labels == states and narrow:
        return codes, states
    place = {state: i for i, state in enumerate(states)}
    table = [place.get(name or "", len(states)) for name in [*labels, None]]
    codes = codes if narrow else np.where(codes < 0, len(labels), codes)
    return counting.translate(codes, np.array(table, counting.code_type(len(states)))), states


def _narrow(numbers: Array) -> tuple[Array, range] | None:
    """Numbers less their least, if that leaves them small. Bytes are fetched only once."""
    codes, small = np.empty(len(numbers), np.uint8), True
    for at in range(0, len(numbers), counting.CHUNK):
        part = numbers[at : at + counting.CHUNK]
        small &= _fit_bytes(part)  # first, since it fetches the part quicker than a copy does
        codes[at : at + counting.CHUNK] = part  # wraps around, which the subtraction undoes
    exact = codes if small else numbers
    span = range(int(exact.min()), int(exact.max()) + 1)
    if span.stop - span.start > MAX_STATES:
        return None
    if span.stop - span.start > 255:
        codes = numbers.astype(np.uint16)
    if span.start:
        codes -= span.start % 256**codes.itemsize
    return codes, span


def _factorize(values: Array) -> tuple[Array, Sequence[object]]:
    if values.dtype.kind != "U":
        try:
            return pd.factorize(values)
        except TypeError as error:
            raise DataError("Each label must be one number or one piece of text.") from error
    # Hashing fixed-width text a character at a time avoids making a Python string of each label.
    codes = np.zeros(len(values), np.int64)
    points = np.ascontiguousarray(values).view(np.uint32).reshape(-1, values.itemsize // 4)
    for column in points.T:
        codes = pd.factorize(codes << 21 | column)[0]
    example = np.zeros(codes.max(initial=-1) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return codes, values[example].tolist()
