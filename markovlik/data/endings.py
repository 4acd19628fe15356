"""Where records end: at the first of some states, or with a step to a state that says so."""

from dataclasses import replace

import numpy as np

from markovlik.data.counting import spans
from markovlik.data.dataset import Data
from markovlik.data.sequences import Sequences, sequences_of
from markovlik.data.store import Store
from markovlik.errors import DataError
from markovlik.text import listed, several


def ended(data: Data, until: list[str], end: str | None) -> Data:
    """Stop each record at its first state in `until`, and give any other a last step to `end`.

    Those states cannot be left, and the result's `absorbing` says so.
    """
    data = sequences_of(data, "A table of counts has no records to end. Leave out until and end.")
    if unknown := [x for x in until if x not in data.states]:
        raise DataError(f"until names {listed(unknown)}, but the states are {listed(data.states)}.")
    if end in data.states and end not in until:
        if data.counts(2)[data.states.index(end or "")].any():
            raise DataError(f"The data leave '{end}', so it cannot be their end. Name a new state.")
        until = [*until, end or ""]
    wider = data if end is None or end in data.states else data.with_states([*data.states, end])
    made, stopped = _ended(wider, until, end)
    notes = []
    if until:
        lost = made.n_symbols - (len(data.starts) - stopped if end else 0) - data.n_symbols
        notes.append(
            f"Stopped {several(stopped, 'record')} at the first {listed(until)}, which left out "
            f"{several(max(-lost, 0), 'later symbol')}."
        )
    if end is not None:
        notes.append(
            f"A last step to '{end}' ends {several(len(data.starts) - stopped, 'record')}."
        )
    final = [x for x, n in zip(data.states, data.counts(2).sum(axis=1), strict=True) if not n]
    if final and not until:
        notes.append(
            f"Nothing else follows {listed(final)}. If it is an outcome, name it in until."
        )
    made = replace(made, ordered=data.ordered, notes=data.notes + notes)
    return made if data.ordered else made.without_unseen().recode({})


def _ended(data: Sequences, until: list[str], end: str | None) -> tuple[Sequences, int]:
    """The new data, and how many of its records reached a state in `until`."""
    codes, k = data.codes, len(data.states)
    begin, stop = data.starts, np.append(data.starts[1:], len(codes)) - 1
    hits = np.append(
        np.flatnonzero(np.isin(data.states, until)[codes % k] & (codes < k)), len(codes)
    )
    first = hits[np.searchsorted(hits, begin)]
    reached = first < stop
    if data.layout in ("wide", "columns"):  # missing values at the end only fill the table
        seen = np.append(-1, np.flatnonzero(codes < k))
        stop = np.maximum(seen[np.searchsorted(seen, stop) - 1] + 1, begin)
    stop = np.where(reached, first + 1, stop)
    closed = ~reached & (stop > begin) & (end is not None)
    lengths = stop - begin + closed + 1
    starts = lengths.cumsum() - lengths
    positions = spans(begin, lengths)
    added = (starts + lengths - 2)[closed]
    positions[added] -= 1  # the last step has the time and the columns of the state before it
    positions[starts + lengths - 1] = -1
    made, new = data.at(positions, starts, data.record_names), codes[positions]
    if end is not None:
        new[added] = data.states.index(end)
    made = replace(
        made,
        store=Store(k, new, starts),
        position=None,
        absorbing=tuple(dict.fromkeys(until if end is None else [*until, end])),
        groups={
            name: _ended(sequences_of(part), until, end)[0] for name, part in data.groups.items()
        },
    )
    return made, int(reached.sum())
