"""The files of Stata, SPSS, R, Parquet and NumPy as DataFrames, each by its own library.

Value labels become categories. Nothing is unpickled or run, and a file that would unpack past the
limits is refused before it does.
"""

import io
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from markovlik.errors import DataError, LimitError, MarkovlikError
from markovlik.io.grid import check_cells
from markovlik.limits import MAX_CELLS, MAX_WORKBOOK_BYTES, MB

Objects = dict[str, pd.DataFrame | np.ndarray]
"""By name, the tables in a file. Only R's may have several."""


def format_of(content: bytes) -> str | None:
    return next((kind for kind, (start, _) in FORMATS.items() if re.match(start, content)), None)


def read_objects(name: str, content: bytes) -> Objects | None:
    """The tables in a file of one of these formats; None for any other file."""
    if (kind := format_of(content)) is None:
        return None
    try:
        return FORMATS[kind][1](name, content)
    except MarkovlikError:
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        raise DataError(
            f"{name} cannot be read as {kind}: {str(error)[:200].strip(' .')}. Check that it is "
            "whole, or save the data as CSV."
        ) from error


def _stata(name: str, content: bytes) -> Objects:
    return {name: pd.read_stata(io.BytesIO(content))}


def _spss(name: str, content: bytes) -> Objects:
    from pyreadstat import read_sav

    _, about = read_sav(io.BytesIO(content), metadataonly=True)
    width = len(about.column_names)
    check_cells(name, width * (about.number_rows or 0))
    frame, _ = read_sav(
        io.BytesIO(content),
        apply_value_formats=True,
        formats_as_ordered_category=True,
        row_limit=MAX_CELLS // width + 1,  # a file need not say how many it has
    )
    return {name: frame}


def _parquet(name: str, content: bytes) -> Objects:
    from pyarrow.parquet import ParquetFile

    about = ParquetFile(io.BytesIO(content)).metadata
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    check_cells(name, sum(column.num_values for column in columns))
    if sum(column.total_uncompressed_size for column in columns) > MAX_WORKBOOK_BYTES:
        raise LimitError(
            f"{name} unpacks to over {MAX_WORKBOOK_BYTES // MB} MB. Keep only the rows and "
            "columns that are needed."
        )
    # Read as dictionaries, a text that is repeated in every row is held only once.
    paths = [column.path_in_schema for column in columns]
    frame = ParquetFile(io.BytesIO(content), read_dictionary=paths).read().to_pandas()
    texts = [x.name for x in about.schema.to_arrow_schema() if str(x.type).endswith("string")]
    return {name: frame.astype({text: object for text in texts if text in frame})}


def _numpy(name: str, content: bytes) -> Objects:
    array = np.load(io.BytesIO(content), allow_pickle=False)
    return {name: pd.DataFrame(array) if array.dtype.names else array}


def _r(name: str, content: bytes) -> Objects:
    from rdata.conversion import DEFAULT_CLASS_MAP, convert
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    expanded = 0

    def within_limit(expand: Callable[[Any], Any], state: Any) -> Any:
        """R stores 1:n as three numbers, however large n is."""
        nonlocal expanded
        expanded += abs(int(state.value[0]))
        check_cells(name, expanded)
        return expand(state)

    ranges = {
        kind: partial(within_limit, expand) if kind.startswith(b"compact") else expand
        for kind, expand in DEFAULT_ALTREP_MAP.items()
    }
    classes = {
        **DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
        "haven_labelled": _labelled,
    }
    # rdata warns of each class that it reads as its parent, as it does a tibble.
    warnings.filterwarnings("ignore", category=UserWarning, module="rdata")
    found = convert(parse_data(content, altrep_constructor_dict=ranges), classes)
    objects = found if content.startswith(b"RD") else {name: found}
    tables = {str(key): x for key, value in objects.items() if (x := _r_table(value)) is not None}
    if not tables:
        raise DataError(f"{name} holds no data frame, matrix or vector. Save one with saveRDS.")
    return tables


def _labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    """A column that R's haven took from Stata or SPSS."""
    labels = attributes["labels"].to_pandas()
    names = dict(zip(labels, labels.index, strict=True))
    return pd.Categorical(values).as_ordered().rename_categories(lambda x: names.get(x, x))


def _r_table(value: Any) -> pd.DataFrame | np.ndarray | None:
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, pd.Categorical | pd.Series):
        return pd.DataFrame({"x": value}).reset_index(drop=True)
    if getattr(value, "ndim", 0) == 2 and hasattr(value, "to_pandas"):  # it has dimnames
        return value.to_pandas()
    if isinstance(value, dict | list):  # a list of vectors, each a sequence
        vectors = list(value.values() if isinstance(value, dict) else value)
        if vectors and all(getattr(x, "ndim", 0) == 1 for x in vectors):
            return pd.DataFrame({"sequence": [list(x) for x in vectors]})
    return np.asanyarray(value) if getattr(value, "ndim", 0) in (1, 2) else None


FORMATS: dict[str, tuple[bytes, Callable[[str, bytes], Objects]]] = {
    "Stata": (rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01", _stata),
    "SPSS": (rb"\$FL[23]@", _spss),
    "R data": (rb"(RDX[23]\n)?X\n\0\0\0[\x02\x03]", _r),
    "Parquet": (rb"PAR1\x15", _parquet),
    "a NumPy array": (rb"\x93NUMPY", _numpy),
}
"""How each begins."""
