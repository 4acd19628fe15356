"""The files of statistics packages, and alignments, give what the same data give as text."""

import bz2
import gzip
import io
import lzma
import pickle
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from Bio import AlignIO
from support import DATA, INPUTS
from test_read_tables import CODES, DIGITS, WORDS, long, pairs_of, true_pairs

import markovlik as mk
from markovlik.errors import DataError, LimitError
from markovlik.io import grid

LABELS = {1: "sun", 2: "rain", 3: "fog"}
CODED = long(3 - CODES)
FACTOR = CODED.assign(state=pd.Categorical.from_codes(CODED["state"] - 1, list(LABELS.values())))
WRITERS = {
    "dta": lambda x: CODED.to_stata(x, write_index=False, value_labels={"state": LABELS}),
    "new dta": lambda x: FACTOR.to_stata(x, write_index=False, version=118),
    "sav": lambda x: pyreadstat.write_sav(CODED, x, variable_value_labels={"state": LABELS}),
    "zsav": lambda x: pyreadstat.write_sav(long(WORDS), x, compress=True),
    "rds": lambda x: rdata.write_rds(x, FACTOR),
    "rda": lambda x: rdata.write_rda(x, {"n": np.ones(2), "visits": FACTOR}, compression="xz"),
    "parquet": lambda x: long(WORDS).to_parquet(x),
    "parquet with categories": lambda x: FACTOR.to_parquet(x),
}


def saved(array, **how):
    np.save(out := io.BytesIO(), array, **how)
    return out.getvalue()


@pytest.mark.parametrize("kind", WRITERS)
def test_a_package_s_file_gives_its_labels_as_states(kind, tmp_path):
    WRITERS[kind](path := str(tmp_path / "file"))
    for reader in (mk.read, mk.read_panel):
        assert pairs_of(reader(path)) == true_pairs(WORDS)
    if kind in ("dta", "sav"):
        assert mk.read(path).states == ["sun", "rain", "fog"]
    content = (tmp_path / "file").read_bytes()
    with pytest.raises(DataError, match=r"cut\.bin"):
        mk.read(("cut.bin", content[: len(content) // 2]))


@pytest.mark.parametrize("kind", ["sav", "rds", "parquet", "dta"])
def test_the_limit_on_cells_holds_after_unpacking(kind, tmp_path, monkeypatch):
    WRITERS[kind](path := str(tmp_path / "file"))
    monkeypatch.setattr(grid, "MAX_CELLS", 1000)
    with pytest.raises(LimitError, match="cells"):
        mk.read(path)


def test_a_range_that_r_stores_as_three_numbers_is_not_expanded_past_the_limit():
    content = gzip.decompress((DATA / "r" / "range.rds").read_bytes())  # saveRDS(1:1000)
    with pytest.raises(LimitError, match="cells"):
        mk.read(content.replace(struct.pack(">d", 1000), struct.pack(">d", 2e9)))


def test_objects_that_r_saved():
    """The recipe is tests/data/r/objects.R."""
    file = DATA / "r" / "objects.rda"
    steps = {("dry", "wet"): 2, ("wet", "wet"): 1, ("wet", "dry"): 1}
    for name in ("days", "labelled", "vector", "factor", "counts"):
        assert pairs_of(mk.read(file, sheet=name)) == steps, name
    assert mk.read(file, sheet="days").times.dates
    assert mk.read(file, sheet="paths").n_pairs == 5


def test_arrays():
    assert pairs_of(mk.read(saved(DIGITS.ravel()))) == true_pairs([DIGITS.ravel()])
    assert pairs_of(mk.read(saved(WORDS), layout="wide")) == true_pairs(WORDS)
    assert mk.read_grid(saved(CODES > 0)).spins.tolist() == np.where(CODES > 0, 1, -1).tolist()


def test_nothing_is_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    for file in (saved(np.array([Touch()]), allow_pickle=True), pickle.dumps(Touch())):
        with pytest.raises(DataError):
            mk.read(file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_other_packings(pack):
    assert mk.read(pack(b"a b a b b")).n_pairs == 4


@pytest.mark.parametrize(
    "kind", ["clustal", "nexus", "stockholm", "phylip", "phylip-relaxed", "phylip-sequential"]
)
def test_an_alignment_is_read_as_its_fasta_is(kind):
    fasta = DATA / "peers" / "aligned.fasta"
    records = AlignIO.read(fasta, "fasta")
    for record in records:
        record.annotations["molecule_type"] = "DNA"
    AlignIO.write(records, out := io.StringIO(), kind)
    file = out.getvalue().encode()
    for options in ({"pool": True}, {"sites": (0, 1)}):
        assert mk.read(file, **options).pairs.equals(mk.read(fasta, **options).pairs)
    with pytest.raises(DataError, match="not valid"):
        mk.read(file[: len(file) * 2 // 5])


def test_strict_phylip_names_may_touch_their_letters():
    data = mk.read(INPUTS / "phylip_strict_a.phy")
    assert (data.names[0], data.names[3], data.n_symbols) == ("Salamandra", "Bufo bufo", 150)
