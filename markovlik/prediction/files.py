"""Files on either side of a fit: new data read as the fitted were, and simulated data written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from markovlik.data import Data, Sequences
from markovlik.data.long_table import unused
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_SIMULATED_ROWS
from markovlik.summary import to_csv

_OF_ONE_FILE = "records", "sites"
_OF_LABELS = "missing", "merge", "encoding"
_ROLES = "subject", "time", "state", "weight", "stop", "duration", "dates", "step"
_SETTLED = {
    "long": _ROLES,
    "column": _ROLES,
    "wide": ("layout", "header", "subject", "weight", "dates"),
    "columns": ("layout", "header", "time", "dates"),
    "lines": ("layout", "coding"),
}
"""By layout, what was detected and must hold for new data too, which may be too few to show it."""


def reading_options(
    states: list[str], fitted: Data | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """The options of `mk.read` for new data: those `given` for the fitted data, or found in them.

    Of a matrix, whether of counts or published, only what bears on the labels carries over.

    >>> import markovlik as mk
    >>> reading_options(["rain", "sun"], mk.examples.seattle(), {"merge": {"fog": "sun"}})
    {'time': 'date', 'state': 'weather', 'merge': {'fog': 'sun'}, 'states': ['rain', 'sun']}
    """
    given = {name: x for name, x in given.items() if x is not None and x is not False}
    if not isinstance(fitted, Sequences):
        return {name: given[name] for name in _OF_LABELS if name in given} | {"states": states}
    settled = _SETTLED.get(fitted.layout, ("coding",))
    found = {name: x for name in settled if (x := fitted.detected.get(name)) is not None}
    kept = {name: x for name, x in given.items() if name not in _OF_ONE_FILE}
    return found | kept | {"states": states}


def check_rows(rows: int) -> None:
    if rows > MAX_SIMULATED_ROWS:
        raise LimitError(
            f"A CSV of simulated data has at most {MAX_SIMULATED_ROWS:,} rows, and this one would "
            f"have {rows:,}. Ask for one shorter record, or use fit.simulate() in Python."
        )


def simulated_csv(data: Data) -> str:
    """The long table, with a last column that says on every row that it is simulated.

    It leaves out a column that cannot be read, and that therefore no model uses.

    >>> import markovlik as mk
    >>> simulated_csv(mk.fit("ABAB").simulate(n=2)).split()
    ['time,state,source', '1,A,simulated', '2,B,simulated']
    """
    check_rows(data.n_symbols)
    usable = tuple(name for name in data.columns if _is_readable(data, name))
    table = replace(data, columns=replace(data.columns, names=usable)).to_frame()
    dates = {name: table[name].astype(str) for name in table.select_dtypes("datetime")}
    return to_csv(table.assign(**dates, **{unused("source", list(table)): "simulated"}))


def _is_readable(data: Data, column: str) -> bool:
    try:
        data.columns.parse(column)
    except DataError:
        return False
    return True
