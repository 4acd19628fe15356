"""Records of DNA, RNA or protein as `Data`: along each record, or down an alignment's sites."""

import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.data.sequences import Sequences, assemble, find_records
from markovlik.data.store import Store
from markovlik.errors import DataError
from markovlik.io.molecules.formats import END, Molecules, positions
from markovlik.io.molecules.related import kinship
from markovlik.io.questions import ChoiceError
from markovlik.text import listed, several

CODINGS = ["dna", "protein", "letters"]
BASES, AMBIGUOUS, GAP = "ACGTU", "NRYSWKMBDHVX", b"-"
AMINO_ACIDS = "ACDEFGHIKLMNOPQRSTUVWY"


def guess_coding(letters: bytes | bytearray) -> str:
    """Whether letters are bases, amino acids or symbols of some other kind.

    >>> guess_coding(b"ACGTNNRA"), guess_coding(b"MKVLAETGWQRS"), guess_coding(b"WWDSWD")
    ('dna', 'protein', 'letters')
    """
    sample = Counter(letters[:: 1 + len(letters) // 20_000 | 1].decode("ascii"))
    known = {x: n for x, n in sample.items() if x.isalnum() and x not in "NX"}
    digits = sum(n for x, n in known.items() if x.isdigit())
    total, bases = sum(known.values()) - digits, sum(sample[base] for base in BASES)
    if digits > total:
        return "letters"
    only_iupac = all(x in BASES + AMBIGUOUS or x.isdigit() for x in known)
    if bases >= 0.9 * total or (only_iupac and bases > 0.6 * total):
        return "dna"
    return "protein" if len(known) >= 10 or digits else "letters"


def read_molecules(
    files: dict[str, Molecules],
    *,
    coding: str | None,
    declared: Iterable[str],
    missing: Iterable[str],
    records: Iterable[int | str] | None,
    sites: Sequence[int | str] | None,
    pool: bool,
) -> Data:
    """The records of one file or several. `declared` states and `missing` markers beat defaults."""
    if coding not in (None, *CODINGS):
        raise ChoiceError(f"A sequence file has no coding '{coding}'.", "coding", CODINGS)
    codings = {name: coding or guess_coding(file.letters) for name, file in files.items()}
    if len(set(codings.values())) > 1:
        kinds = ", ".join(f"{name} is {kind}" for name, kind in codings.items())
        raise ChoiceError(
            f"The files hold different kinds of sequence: {kinds}.", "coding", CODINGS
        )
    coding, whole = codings.popitem()[1], _joined(files)
    states, table, notes = _alphabet(whole.letters, coding, set(declared))
    aligned = len(set(whole.lengths.tolist())) < len(whole.names)
    choices = {
        "coding": CODINGS,
        "records": whole.names,
        **({"sites": whole.names} if aligned else {}),
    }
    chosen = None if records is None else find_records(whole.names, records)
    if sites is not None:
        data = _down_sites(whole, sites, states, table)
    else:
        if alike := kinship(whole, chosen or range(len(whole.names)), table, states):
            said = f"The {len(chosen or whole.names):,} records {alike}"
            if pool or chosen:
                notes.append(f"{said}. They are not independent: standard errors are too small.")
            else:
                chosen = [0]
                notes.append(
                    f"{said}, so they are not independent, and only the first, '{whole.names[0]}', "
                    "was read. Choose another with the option records, compare two aligned ones "
                    "with sites, or use them all with pool."
                )
        part = whole if chosen is None else whole.select(chosen)
        data = _along(part, states, table, GAP.decode() in {*missing, *declared})
        owner = np.repeat(np.arange(len(files)), [len(file.names) for file in files.values()])
        owner = owner if chosen is None else owner[chosen]
        if len(set(owner.tolist())) > 1:
            members = {name: np.flatnonzero(owner == i).tolist() for i, name in enumerate(files)}
            data = replace(data, groups={x: data.select(i) for x, i in members.items() if i})
    data = data.without_unseen()
    if data.n_missing and sites is None:
        what = "base" if coding == "dna" else "letter"
        notes.append(f"No pair crosses an unknown or ambiguous {what}: {data.n_missing:,} in all.")
    read = None if chosen is None else data.names
    return replace(
        data,
        layout=whole.layout,
        notes=whole.notes + notes + data.notes,
        detected={"coding": coding, "records": read, "sites": data.sites, "pool": pool},
        choices=choices,
    )


def _joined(files: dict[str, Molecules]) -> Molecules:
    """All the records, each with a name of its own."""
    first, *others = parts = list(files.values())
    names = [name for part in parts for name in part.names]
    if "" in names or len(set(names)) < len(names):
        seen: Counter[str] = Counter()
        for i, name in enumerate(names):
            seen[name] += 1
            names[i] = name if name and seen[name] == 1 else f"{name} ({i + 1})".strip()
    letters = b"".join(part.letters for part in parts) if others else first.letters
    masks = [part.genes for part in parts if part.genes is not None]
    genes = np.concatenate(masks) if len(masks) == len(parts) else None
    return Molecules(first.layout, names, letters, genes, [x for p in parts for x in p.notes])


def _alphabet(
    letters: bytes | bytearray, coding: str, declared: set[str]
) -> tuple[list[str], bytes, list[str]]:
    """The states, the code of each byte, and notes. Every other byte is a break."""
    usual = {"dna": BASES, "protein": AMINO_ACIDS}.get(
        coding, string.ascii_uppercase + string.digits
    )
    possible = {*usual, *(state for state in declared if len(state) == 1 and state.isascii())}
    states = sorted(x for x in possible - {END.decode()} if x.encode() in letters)
    same, notes = {}, []
    if coding == "dna" and {"T", "U"} <= set(states) and not {"T", "U"} <= declared:
        states.remove("U")
        same, notes = {"U": "T"}, ["Both T and U occur; U was read as T."]
    place = {state: i for i, state in enumerate(states)}
    codes = (place.get(same.get(chr(byte), chr(byte)), len(states)) for byte in range(256))
    return states, bytes(codes), notes


def _along(found: Molecules, states: list[str], table: bytes, keep_gaps: bool) -> Data:
    k, notes = len(states), []
    skipped = b"" if keep_gaps else GAP
    if not any(map(str.isdigit, states)):
        skipped += string.digits.encode()
    if skipped := bytes(byte for byte in skipped if byte in found.letters):
        if GAP in skipped:
            gaps = several(found.letters.count(GAP), "alignment gap")
            notes.append(f"Removed {gaps} ('-'), since the letters on either side are neighbours.")
        if skipped != GAP:
            notes.append("Skipped the digits among the letters, as numbers of positions.")
        found = Molecules(found.layout, found.names, found.letters.translate(None, skipped))
    if empty := [found.names[i] for i in np.flatnonzero(found.lengths == 0)]:
        notes.append(f"No sequence in {listed(empty)}.")
    codes = np.frombuffer(found.letters.translate(table), np.uint8)
    store = Store(k, codes, found.ends - found.lengths)
    missing = int(found.lengths.sum() - store.counts(1).sum())
    data = Sequences(states, store, record_names=found.names, n_missing=missing, notes=notes)
    if found.genes is None:
        return data
    masks = {"genes": found.genes, "intergenic": ~found.genes}
    regions = {name: _region(data, mask, found.ends) for name, mask in masks.items()}
    return replace(data, regions={name: x for name, x in regions.items() if x and x.n_pairs})


def _region(data: Sequences, mask: Array, ends: Array) -> Sequences | None:
    """Each stretch under the mask as a record, on the strand that the file gives."""
    mask = mask.copy()
    mask[ends] = False
    edges = np.diff(mask.view(np.int8), prepend=np.int8(0))
    lengths = positions(edges, -1) - positions(edges, 1)
    return assemble(data.codes[mask], data.states, lengths) if len(lengths) else None


def _down_sites(
    found: Molecules, sites: Sequence[int | str], states: list[str], table: bytes
) -> Data:
    """Each column of the alignment as one step, from the first record's letter to the second's."""
    chosen = find_records(found.names, sites)
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise DataError(f"Give sites two different records, out of {listed(found.names)}.")
    names = found.names[chosen[0]], found.names[chosen[1]]
    first, second = (np.frombuffer(table, np.uint8)[found.record(i)] for i in chosen)
    if len(first) != len(second):
        raise DataError(
            f"'{names[0]}' has {len(first):,} sites and '{names[1]}' has {len(second):,}, so they "
            "are not aligned. Align them first, with MAFFT or MUSCLE for instance."
        )
    kept = np.flatnonzero((first < len(states)) & (second < len(states)))
    if not len(kept):
        raise DataError(f"{listed(names)} have no site at which both are known. Choose others.")
    notes = [f"Each site is one step, from its letter in '{names[0]}' to that in '{names[1]}'."]
    if dropped := len(first) - len(kept):
        notes.append(f"Left out {several(dropped, 'site')} with a gap or an unknown letter.")
    codes = np.column_stack([first[kept], second[kept]]).ravel()
    fields = {"record_names": kept + 1, "sites": names, "n_missing": dropped, "notes": notes}
    return assemble(codes, states, np.full(len(kept), 2), **fields)
