"""Several files as one `Data`, in which each file is a group."""

from dataclasses import replace

import numpy as np

from markovlik.data.columns import joined_columns, joined_times
from markovlik.data.dataset import CountTable, Data
from markovlik.data.labels import check_states, natural
from markovlik.data.sequences import Sequences
from markovlik.data.store import Store, Tallies
from markovlik.text import listed


def joined_files(parts: dict[str, Data]) -> Data:
    """Several files over the union of their states. If any holds counts, so does the whole."""
    first, *others = parts.values()
    if not others:
        return first
    ordered = all(part.ordered for part in parts.values())
    seen = list(dict.fromkeys(state for part in parts.values() for state in part.states))
    check_states(len(seen), "The set of files")
    states = seen if ordered else natural(seen)
    notes = [f"{name}: {note}" for name, part in parts.items() for note in part.notes]
    if apart := [x for x, part in parts.items() if not set(part.states) & set(first.states)]:
        notes.append(f"{listed(apart)} shares no state with the first file (option merge).")
    parts = {x: replace(part.with_states(states), ordered=ordered) for x, part in parts.items()}
    codes = [part.codes for part in parts.values() if isinstance(part, Sequences)]
    if len(codes) == len(parts):
        offsets = np.cumsum([0, *map(len, codes[:-1])])
        starts = [at + part.starts for at, part in zip(offsets, parts.values(), strict=True)]
        kind: type[Data] = Sequences
        store: Tallies = Store(len(states), np.concatenate(codes), np.concatenate(starts))
    else:
        tables = {w: np.sum([part.counts(w) for part in parts.values()], axis=0) for w in (1, 2)}
        kind, store = CountTable, Tallies(len(states), tables=tables)
    by_column = {
        f"{name}: {level}": group for name, x in parts.items() for level, group in x.groups.items()
    }
    return kind(
        states,
        store,
        record_names=[f"{name}: {record}" for name, x in parts.items() for record in x.names],
        ordered=ordered,
        literal=frozenset(x for part in parts.values() for x in part.literal),
        layout=first.layout,
        n_missing=sum(part.n_missing for part in parts.values()),
        notes=notes,
        times=joined_times([part.times for part in parts.values()]),
        columns=joined_columns([part.columns for part in parts.values()]),
        groups=by_column or parts,
        detected={k: v for part in reversed(parts.values()) for k, v in part.detected.items()},
        choices=first.choices,
        head=first.head,
        record_kind="",
    )
