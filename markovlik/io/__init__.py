"""Files and Python objects become data."""

from markovlik.io.count_tables import counts
from markovlik.io.guess.endings import ending_question
from markovlik.io.objects import as_data
from markovlik.io.options import CODINGS, LAYOUTS, ROLES, options_for, roles_of
from markovlik.io.questions import Answer, ChoiceError, ProbabilitiesError, UnevenTimesError
from markovlik.io.reading import read
from markovlik.io.typed import read_typed

__all__ = [
    "CODINGS",
    "LAYOUTS",
    "ROLES",
    "Answer",
    "ChoiceError",
    "ProbabilitiesError",
    "UnevenTimesError",
    "as_data",
    "counts",
    "ending_question",
    "options_for",
    "read",
    "read_typed",
    "roles_of",
]
