"""Rows that stand for several sequences."""

import numpy as np

from markovlik.common import Array
from markovlik.data.sequences import Sequences
from markovlik.errors import DataError, LimitError
from markovlik.io.guess import traits
from markovlik.io.guess.headers import doubt, is_called, marks, tier
from markovlik.io.options import JOIN, Options
from markovlik.io.questions import NONE, ChoiceError, answer
from markovlik.io.table import HEAD, TextTable
from markovlik.limits import MAX_CELLS
from markovlik.text import listed


def find_weight(
    table: TextTable, options: Options, states: list[str], patterns: bool, notes: list[str]
) -> str | None:
    """The column that says how often each row was seen, or a question if one might.

    `patterns` says that rows could hardly all differ by chance, so a table in which they do is
    a summary. Once the user has named the states, only a column named as a count is asked about.
    """
    if options.weight is not None:
        return table.find_optional(options.weight, "weight")
    free = table.others([*states, options.subject, options.group])[: traits.SEARCHED]
    named = [x for x in traits.by_name(free, "subject") if traits.is_unique(table, x)]
    tallies = sorted((x for x in free if _could_count(table, x)), key=lambda x: doubt(x, "count"))
    if not tallies:
        return None
    sure = traits.called(tallies, "count")
    keys = [
        *states,
        *(x for x in table.others([*states, *sure]) if sure or not table.is_numeric(x)),
    ]
    summary = traits.combinations(table, *keys) == len(table.cells)
    one_each = bool(named) or options.subject not in (None, NONE)
    if len(sure) == 1 and summary and not one_each:
        return sure[0]
    hinted = marks(tallies[0], "count") and len(states) == 1
    if not sure and (one_each or not ((summary and patterns) or hinted)):
        return None
    if not sure and options.state is not None:
        notes.append(f"Each row counts once, whatever {listed(tallies)} says (option weight).")
        return None
    raise ask_weight(table, tallies, f"Each row holds a sequence, in {listed(states, 3)}.")


def ask_weight(table: TextTable, tallies: list[str], said: str) -> ChoiceError:
    added = [answer("weight", JOIN.join(tallies), "their sum")] if len(tallies) > 1 else []
    question = f"{said} Does a column of {table.name} say how many times it was seen?"
    once = answer("weight", NONE, "each row counts once")
    return ChoiceError(
        question, "weight", [*(table.describe("weight", x) for x in tallies), *added, once]
    )


def _could_count(table: TextTable, name: str) -> bool:
    cells = {x.removesuffix(".0").replace(",", "") for x in table.sample(name)}
    if not cells - {"0", "1"} or not all(map(str.isdecimal, cells)):
        return False
    other = min(tier(name, "subject"), tier(name, "time")) < tier(name, "count")
    return is_called(name, "count") or not (other or traits.rises(table, name, None))


def read_weights(table: TextTable, weight: str) -> Array:
    """For each row, the sum of these columns of whole numbers."""
    for name in table.parts(weight):
        values = table.numbers(name)
        if (bad := ~((values >= 0) & (values % 1 == 0))).any():
            raise DataError(
                f"{table.where(int(bad.argmax()), name)}: a weight is the number of times that the "
                "row was seen, so it must be a whole number, 0 or more. Survey weights are not."
            )
    return np.sum([table.numbers(name) for name in table.parts(weight)], axis=0)


def repeated(
    data: Sequences, table: TextTable, weight: str | None, rows: Array
) -> tuple[Sequences, Array]:
    """Each record as often as its row says, and the row behind each of the new records.

    Copies are dealt out in a fixed random order: robust errors and tests of constancy take
    neighbouring records together, and a run of copies would look like dependence.
    """
    if weight is None:
        return data, rows
    times = read_weights(table, weight)[rows]
    size = times @ (np.diff(data.starts, append=len(data.codes)) - 1)
    if size > MAX_CELLS:
        raise LimitError(
            f"By '{weight}', {table.name} stands for {size:,.0f} symbols, and the limit is "
            f"{MAX_CELLS:,}. Give the counts of its steps, as pairs or as a matrix."
        )
    if not size:
        raise DataError(f"Every '{weight}' of {table.name} is 0. Choose another weight.")
    records = np.repeat(np.arange(len(rows)), times.astype(np.int64))
    places = np.random.default_rng(0).random(len(records))
    places[np.searchsorted(records, np.flatnonzero(times)[:HEAD])] = -1  # shown beside the head
    records = records[np.argsort(places, kind="stable")]
    return data.take(records), rows[records]


def weight_note(weight: str | None) -> list[str]:
    return [f"Each row counts as often as '{weight}' says (option weight)."] if weight else []
