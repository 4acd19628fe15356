"""What is known of each position of a `Data` besides its state: its time, and the other columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import natural
from markovlik.errors import DataError
from markovlik.text import listed

YEAR = 365.2425
"""In days."""


@dataclass(frozen=True, eq=False)
class Times:
    """A time for each position or row, NaN where there is none.

    Attributes
    ----------
    values : numbers, or days where `unit` is "days".
    dates : whether the values are days since 1970-01-01, and so have a place in the year.
    step : the usual length of one step, in the units of the values; None for events.
    name : the column that held them; "" if they were the names of a wide table's columns.
    period : the length of the cycle, for a clock or for dates that were written with no year.
    """

    values: Array
    unit: str | None = None
    dates: bool = False
    step: float | None = None
    name: str = ""
    period: int | None = None

    def at(self, positions: Array) -> "Times":
        """The times at these positions. Position -1 has none."""
        values = self.values[positions].astype(float, copy=False)
        values[positions < 0] = np.nan
        return replace(self, values=values)


@dataclass(frozen=True, eq=False, repr=False)
class Columns(Mapping[str, pd.Series]):
    """By name, a Series with a value for each position: floats or a Categorical, NaN if missing.

    A column is parsed, and spread over the positions, only when it is asked for. So a stray word
    among numbers is an error only then.

    Attributes
    ----------
    parse : gives a column with one value for each row of the source.
    rows : the row of the source behind each position, or -1.
    """

    names: tuple[str, ...] = ()
    parse: Callable[[str], pd.Series] = pd.Series
    rows: Array = field(default_factory=lambda: np.zeros(0, np.int32))

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self:
            others = listed(self.names, 20) or "none"
            raise DataError(f"There is no column '{name}'. The other columns are: {others}.")
        values = self.parse(name).array.take(self.rows, allow_fill=bool((self.rows < 0).any()))
        return pd.Series(values, name=name, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Columns: {listed(self.names, 20) or 'none'}>"

    def at(self, positions: Array) -> "Columns":
        """The columns at these positions only, such as `data.starts`. Position -1 is missing."""
        if not self.names:
            return self
        rows = self.rows[positions]
        rows[positions < 0] = -1
        return replace(self, rows=rows)


def joined_times(parts: Sequence[Times | None]) -> Times | None:
    """Times end to end, if every part has them and they are of one kind."""
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or len({(part.unit, part.dates) for part in known}) > 1:
        return None
    return replace(known[0], values=np.concatenate([part.values for part in known]))


def joined_columns(parts: Sequence[Columns]) -> Columns:
    """The columns that every part has, end to end."""
    names = tuple(name for name in parts[0] if all(name in part for part in parts))
    if not names:
        return Columns()
    rows = np.arange(sum(len(part.rows) for part in parts), dtype=np.int32)
    return Columns(names, partial(_joined, tuple(parts)), rows)


def _joined(parts: Sequence[Columns], name: str) -> pd.Series:
    pieces = [part[name] for part in parts]
    grouped = {isinstance(x.dtype, pd.CategoricalDtype) for x in pieces if x.notna().any()}
    if len(grouped) > 1:
        raise DataError(f"'{name}' holds numbers in one file and words in another. Use one kind.")
    whole = pd.concat(pieces, ignore_index=True)
    if grouped != {True}:
        return whole.astype(float)
    if isinstance(whole.dtype, pd.CategoricalDtype):
        return whole
    return whole.astype(pd.CategoricalDtype(natural(whole.dropna().unique())))
