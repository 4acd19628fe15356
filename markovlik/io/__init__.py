"""Files and Python objects become data."""

from markovlik.io.objects import as_data, counts
from markovlik.io.options import CODINGS, LAYOUTS
from markovlik.io.questions import ChoiceError, UnevenTimesError
from markovlik.io.reading import read

__all__ = [
    "CODINGS",
    "LAYOUTS",
    "ChoiceError",
    "UnevenTimesError",
    "as_data",
    "counts",
    "read",
]
