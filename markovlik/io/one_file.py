"""One file's content as data: its format, its layout's reader, and the checks on that reading."""

import io
from dataclasses import replace
from typing import Any

from markovlik.data.dataset import Data
from markovlik.data.labels import as_labels
from markovlik.errors import LimitError
from markovlik.io import prose
from markovlik.io.guess import formats, gate, layouts
from markovlik.io.layouts import long, tallies, wide
from markovlik.io.loading import Content, as_text, stored_table, text_table
from markovlik.io.molecules import formats as molecules
from markovlik.io.molecules.formats import Molecules
from markovlik.io.options import MOLECULE_LAYOUTS, ROLES, TABLE_LAYOUTS, TEXT_LAYOUTS, Options
from markovlik.io.questions import NONE, ChoiceError, showing
from markovlik.io.states import as_declared
from markovlik.io.table import TextTable
from markovlik.limits import MAX_RECORDS

READERS = {
    "column": long.read_long,
    "long": long.read_long,
    "wide": wide.read_wide,
    "columns": wide.read_columns,
    "pairs": tallies.read_pairs,
    "counts": tallies.read_matrix,
    "probabilities": tallies.read_matrix,
}


def read_content(content: Content, options: Options, alone: bool) -> Data | Molecules:
    """One file, read and checked. Some checks apply only if it is read `alone`."""
    found = stored_table(content, options, bystanders=True) or _from_text(content, options)
    if isinstance(found, Molecules):
        return found
    if isinstance(found, Data):
        gate.judge(gate.Reading(content.name, found, options), whole=alone)
        return found
    with showing(found.head):
        data = _from_table(found, options)
        gate.judge(gate.Reading(content.name, data, options, found), whole=alone)
    return data


def _from_text(content: Content, options: Options) -> TextTable | Data | Molecules:
    name, layout = content.name, options.layout
    written, notes = as_text(content, options)
    kind = layout or molecules.sniff(written[:10_000].encode())
    if kind in MOLECULE_LAYOUTS:
        return molecules.parse(name, io.BytesIO(written.lstrip().encode()), kind)
    if layout is None:
        formats.refuse_foreign(name, written)
    written = formats.unbracket(written)
    if delimiter := formats.table_delimiter(name, written, options):
        return text_table(name, written, delimiter, options, notes)
    if written.count("\n") > MAX_RECORDS:
        raise LimitError(f"{name} has over {MAX_RECORDS:,} lines, the limit for text.")
    if options.coding == "dna" or (options.coding is None and formats.is_dna(written)):
        lines = [line for line in map(str.strip, written.split("\n")) if line]
        numbered = lines[0][0].isdigit()
        layout = layout or ("text" if numbered or prose.is_wrapped(lines) else "lines")
        return molecules.from_text(layout, lines if layout == "lines" else ["".join(lines)])
    data = prose.read_text(name, written, options)
    return replace(
        data,
        notes=notes + data.notes,
        choices={**data.choices, "layout": TEXT_LAYOUTS + TABLE_LAYOUTS},
    )


def _from_table(found: TextTable, options: Options) -> Data:
    if found.delimiter == options.sep:  # it has parted the cells, and so parts no states
        options = replace(options, sep=None)
    layouts.refuse_events(found, options)
    layout = options.layout or layouts.detect(found, options)
    if layout not in READERS:
        raise ChoiceError(f"{found.name} is a table, not {layout}.", "layout", TABLE_LAYOUTS)
    data = READERS[layout](found, options)
    if "state" in data.detected:
        data = as_declared(data, found, as_labels(data.detected["state"]))
    sheets = {"sheet": found.sheets} if found.sheets else {}
    detected: dict[str, Any] = {
        "header": found.header_line,
        "where": options.where,
        "events": options.events,
    }
    detected |= {"sheet": found.sheet} if sheets else {}
    return replace(
        data,
        layout=layout,
        head=found.head,
        notes=found.notes + data.notes,
        detected={**detected, **data.detected},
        choices={
            "layout": TABLE_LAYOUTS + ([] if sheets else TEXT_LAYOUTS),
            **sheets,
            **data.choices,
            **{role: [*found.columns, NONE] for role in ROLES if role in data.detected},
            **({"state": found.columns} if "state" in data.detected else {}),
        },
    )
