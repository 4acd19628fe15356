"""`read`: from files to `Data`, with the format and the layout detected."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Progress, reports_progress, silent
from markovlik.data.dataset import Data
from markovlik.data.endings import ended
from markovlik.data.labels import as_labels
from markovlik.data.sequences import Sequences
from markovlik.errors import DataError
from markovlik.io.joining import joined_files
from markovlik.io.loading import Content, fetch
from markovlik.io.molecules import formats as molecules
from markovlik.io.molecules.formats import Molecules
from markovlik.io.molecules.residues import read_molecules
from markovlik.io.objects import from_labels
from markovlik.io.one_file import read_content
from markovlik.io.options import ROLES, Options
from markovlik.io.questions import FILE_ORDER, NONE, with_outcomes
from markovlik.io.source import Source, opened
from markovlik.io.states import tidy
from markovlik.text import listed, several

OF_A_LAYOUT = (*ROLES, "totals", "sheet", "header", "dates", "step", "coding", "where", "events")
"""Options that only some layouts have. To give one to another is an error."""


@reports_progress
def read(
    source: Source | Sequence[Source],
    *,
    layout: str | None = None,
    subject: str | Sequence[str] | None = None,
    time: str | Sequence[str] | None = None,
    state: str | Sequence[str] | None = None,
    group: str | None = None,
    weight: str | Sequence[str] | None = None,
    stop: str | None = None,
    duration: str | None = None,
    until: Any = None,
    end: object = None,
    states: Iterable[object] | None = None,
    missing: Any = None,
    merge: Mapping[Any, Any] | None = None,
    cut: float | Sequence[float] | str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    where: Mapping[str, Any] | str | None = None,
    events: Mapping[str, str] | Sequence[str] | str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    dates: str | None = None,
    step: float | str | None = None,
    totals: str | None = None,
    coding: str | None = None,
    records: Iterable[int | str] | None = None,
    sites: Sequence[int | str] | None = None,
    pool: bool = False,
    progress: Progress = silent,
) -> Data:
    """Read sequences or counts from a table, a text, or a file of molecules, packed or not.

    Whatever is left as None is detected. The result's `detected` and `notes` say what was chosen,
    and where the file does not settle a choice, a `ChoiceError` names the option and its values.

    Parameters
    ----------
    source : path, bytes, open file, (name, bytes) or DataFrame, or a list of them
        Several files are read together, and each is one of the result's `groups`.
    layout : "column", "long", "wide", "columns", "pairs", "counts", "text", "lines", "fasta", ...
    subject, time, state, group : column names
        `subject` and `time` may be "(none)". For wide, columns and pairs, `state` is a list.
        A list makes one subject or one time of several columns.
    weight : the column, or the columns to add, that say how many times each row was seen.
    stop, duration : for rows that are spells, the column of their ends or of their lengths.
    until, end : the states at which a record stops; the state to which any other record steps last.
    cut : where to cut measurements into classes. A value on a cut goes below it.
    states : the states in order. It may include unseen ones, and must include all others.
    missing : the markers of a missing value, in place of NA, NaN, NULL, ".", "?" and the like.
    merge : {"old": "new"} or {"new": ["old", "other"]}.
    sep : the mark between a table's cells, or between the states on a line or in a cell.
        "(none)" keeps each cell whole.
    where : the rows to keep, as {"status": 1} or "field = F1, F2".
    events : for a row with a time and a 0/1 flag for each event, {"time column": "flag column"}.
    sheet, header : the sheet of a workbook; the line of the column names, or 0 for none.
    dates : "day first", "month first" or "year first", for dates that could be either.
    step : the gap in time that is one step; any other gap breaks the sequence. "event" takes the
        rows in order of time whatever the gaps, and "weekday" has Monday follow Friday.
    totals : "skip" or "keep", for a row or column of counts that is the sum of the others;
        "rescale" for rows of probabilities that fall short.
    coding : "letters", "words" or "vowels" for text; "dna", "protein" or "letters" for FASTA.
    records : the records to keep, by name or by index from 0.
    sites : two aligned records, to read down the sites from the first to the second.
    pool : read all of a set of near-identical aligned records, not only the first.

    Examples
    --------
    >>> read(b">r1\\nACGTNAC\\n>r2\\nGGA\\n")
    <Sequences: 2 records, 9 symbols, 1 missing; states 'A', 'C', 'G', 'T'>
    >>> read(b"id,year,job\\n1,2018,work\\n1,2019,idle\\n2,2018,idle\\n2,2019,idle\\n").pairs
    ... # doctest: +NORMALIZE_WHITESPACE
    to    idle  work
    from
    idle     1     0
    work     1     0
    """
    options = Options().updated(
        layout=layout,
        subject=subject,
        time=time,
        state=state,
        group=group,
        weight=weight,
        stop=stop,
        duration=duration,
        end=end,
        states=states,
        missing=missing,
        merge=merge,
        cut=cut,
        encoding=encoding,
        sep=sep,
        where=where,
        events=events,
        sheet=sheet,
        header=header,
        dates=dates,
        step=step,
        totals=totals,
        coding=coding,
    )
    files = _load_all(source, options, progress)
    name = ", ".join(list(files)[:3])
    parts = {name: file for name, file in files.items() if isinstance(file, Data)}
    if not parts:
        data = read_molecules(
            {name: file for name, file in files.items() if isinstance(file, Molecules)},
            coding=coding,
            declared=options.states or (),
            missing=as_labels(missing),
            records=records,
            sites=sites,
            pool=pool,
        )
    elif len(parts) < len(files):
        raise DataError(
            f"{listed([x for x in files if x not in parts])} holds molecules and "
            f"{listed(list(parts))} does not, so they cannot be read together. Load one kind."
        )
    else:
        data = joined_files(parts)
        if isinstance(data, Sequences):
            data = data if records is None else data.select(records)
            data.detected["records"] = None if records is None else data.names
            data = data if data.ordered else data.without_unseen()
    given = {x: getattr(options, x) for x in OF_A_LAYOUT} | {"records": records, "sites": sites}
    for option, value in given.items():
        idle = value is None or (isinstance(value, str) and value in (NONE, FILE_ORDER))
        if not idle and option not in data.detected:
            raise DataError(
                f"The option {option} does not apply to {name}, which was read with the layout "
                f"'{data.layout}'. Leave it out, or choose another layout."
            )
    data = tidy(data, options)
    if until is not None or options.end is not None:
        data = ended(data, as_labels(until), options.end)
    _check(name, data)
    progress(1.0)
    ending = {"until": as_labels(until), "end": options.end or end}
    detected = {"layout": data.layout, **data.detected, **{x: y for x, y in ending.items() if y}}
    return replace(data, detected=detected, choices={"layout": [data.layout], **data.choices})


def _load_all(source: Any, options: Options, progress: Progress) -> dict[str, Data | Molecules]:
    listed_numbers = (
        isinstance(source, list | tuple)
        and source
        and isinstance(source[0], (Real, list, np.ndarray))
    )
    if listed_numbers or isinstance(source, np.ndarray | pd.Series):
        return {"The sequence": from_labels(source, options.classes)}
    upload = isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], str)
    upload = upload and isinstance(source[1], bytes | bytearray | memoryview)
    sources = source if isinstance(source, list | tuple) and not upload else [source]
    if not sources:
        raise DataError("No file was given.")
    files: dict[str, Data | Molecules] = {}
    for i, one in enumerate(sources):

        def report(done: float, i: int = i) -> None:
            progress(0.9 * (i + done) / len(sources))

        name, loaded = _load(one, options, len(sources) == 1, report)
        files[f"{name} ({i + 1})" if name in files else name] = loaded
    return files


def _load(
    source: Source, options: Options, alone: bool, progress: Progress
) -> tuple[str, Data | Molecules]:
    if isinstance(source, pd.DataFrame):
        content = fetch(source)
    else:
        with opened(source, progress) as file:
            kind = molecules.sniff(file.head)
            if kind and options.layout in (None, kind):  # read as it streams by, however long
                return file.name, molecules.parse(file.name, file.reader, kind)
            content = Content(file.name, file.content())

    def attempt(**answer: Any) -> Data | Molecules:
        tried = options.updated(**answer)
        found = read_content(content, tried, alone)
        if answer and isinstance(found, Data):
            found = tidy(found, tried)
            _check(content.name, found)
        return found

    return content.name, with_outcomes(attempt, _outcome, content.size)


def _outcome(found: Data | Molecules) -> str:
    if isinstance(found, Molecules):
        return several(len(found.names), "record")
    return f"{several(found.n_pairs, 'step')} among {listed(found.states, 4)}"


def _check(name: str, data: Data) -> None:
    """Refuse what no chain can be fitted to."""
    counts = data.counts(1)
    seen = [state for state, count in zip(data.states, counts, strict=True) if count]
    if not seen:
        raise DataError(f"{name} holds no symbols: every value is empty or missing.")
    if not data.n_pairs:
        raise DataError(
            f"{name} has no two symbols in a row ({data.description}), so there is no transition "
            "to count. Give a longer sequence, or check the layout, the subject and the time."
        )
    if len(data.states) == 1:
        raise DataError(
            f"{name} holds only one state, {listed(seen)}, and a chain needs at least two. Check "
            "the column and the coding, or declare the states that could have occurred."
        )
