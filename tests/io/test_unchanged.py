"""What is read is what was given: its letters, its types, its sheets and its whole records."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import pytest

import markovlik as mk
from markovlik.errors import DataError
from markovlik.io import ChoiceError, as_data

RNG = np.random.default_rng(3)


@pytest.mark.parametrize("word", ["≥grade 2", "é", "½", "±1", "Ж", "雨", "–x", "°C", "🙂"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_taken_for_something_else(word, encoding):
    file = ("state\n" + "none\n" * 17 + f"{word}\n" * 11 + "none\n").encode(encoding)
    assert set(mk.read(file).states) == {"none", word}


def test_other_encodings_are_named():
    text = "id,time,state\n1,1,дождь\n1,2,снег\n1,3,снег\n1,4,дождь\n"
    for reader in (mk.read, mk.read_panel):
        assert reader(text.encode("cp1251"), encoding="cp1251").states == ["дождь", "снег"]
        assert "Windows-1252" in reader(text.encode("cp1251")).notes[0]
        for wrong in ("utf-8", "klingon", "base64", 5):
            with pytest.raises(ChoiceError) as asked:
                reader(text.encode("cp1251"), encoding=wrong)
            assert asked.value.option == "encoding"
    assert (
        as_data("éèé".encode()).states == as_data(["é".encode(), "è".encode()]).states == ["è", "é"]
    )
    with pytest.raises(DataError, match="not UTF-8"):
        as_data("éèé".encode("cp1252"))


def test_a_dataframe_keeps_its_types():
    order = ["low", "NA", "Low", "high"]
    frame = pd.DataFrame(
        {
            "id": ["NA"] * 4 + ["EU"] * 4,
            "time": [1, 2, 3, 4] * 2,
            "state": pd.Categorical([*order[:3], None, "NA", "low", "low", "Low"], order, True),
            "site": pd.Categorical([3] * 4 + [1] * 4, [3, 2, 1]),
            "dose": pd.array([1, None, 3, 4, 5, 6, 7, 8], "Int64"),
        }
    )
    data, panel = mk.read(frame), mk.read_panel(frame)
    assert (data.states, data.ordered, data.n_missing, data.names) == (order, True, 1, ["NA", "EU"])
    assert (panel.states, panel.n_subjects) == (order, 2)
    for columns in (data.columns, panel.covariates):
        assert list(columns["site"].cat.categories) == ["3", "1"]
        assert columns["dose"].dtype == float
        assert set(columns["dose"].dropna()) >= {1, 3, 5, 6, 7, 8}
    wide = frame.pivot(index="id", columns="time", values="state").add_prefix("t")
    assert mk.read(wide).pairs.equals(data.pairs)


def test_a_hidden_sheet_is_read_only_by_name():
    book = openpyxl.Workbook()
    lookup = book.create_sheet("lookup")
    lookup.sheet_state = "hidden"
    for sheet, cells in ((book.active, "abab"), (lookup, "xyyx" * 5)):
        for cell in ["state", *cells]:
            sheet.append([cell])
    book.save(out := io.BytesIO())
    assert mk.read(out).states == ["a", "b"]
    assert mk.read(out, sheet="lookup").states == ["x", "y"]


def test_genbank_is_judged_whole_or_cut_in_any_thread():
    lines = "".join(f"{60 * i + 1:9} {' '.join(['acgtacggta'] * 6)}\n" for i in range(200))
    locus = "LOCUS       TOY                    12000 bp    DNA     linear   UNK 01-JAN-1980"
    whole = f"{locus}\nFEATURES             Location/Qualifiers\nORIGIN\n{lines}//\n".encode()
    cut = [whole[:-500], whole[:-3], whole[:-79] + b"//\n", whole + whole[:90]]

    def symbols(file):
        try:
            return mk.read(file, pool=True).n_symbols
        except DataError as error:
            return "cut short" in str(error) and 0

    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(symbols, [whole, *cut, whole * 2] * 5))
    assert found == [12_000, 0, 0, 0, 0, 24_000] * 5
    assert not any(x is False for x in found)


def fasta(records):
    return "".join(
        f">r{i}\n{''.join('ACGT'[x] for x in r)}\n" for i, r in enumerate(records)
    ).encode()


def descendant(ancestor, changed):
    letters = np.where(
        RNG.random(len(ancestor)) < changed, RNG.integers(4, size=len(ancestor)), ancestor
    )
    letters = letters[RNG.random(len(letters)) > 0.005][RNG.integers(5, 80) :]
    return letters if RNG.random() < 0.5 else 3 - letters[::-1]


@pytest.mark.parametrize(("length", "records"), [(400, 8), (1_000, 2), (1_000, 50), (40_000, 3)])
def test_related_records_that_are_not_aligned_are_not_pooled(length, records):
    ancestor = RNG.integers(4, size=length)
    file = fasta([descendant(ancestor, 0.08) for _ in range(records)])
    assert mk.read(file).names == ["r0"]
    assert "not independent" in mk.read(file, pool=True).notes[0]


@pytest.mark.parametrize("stay", [0.25, 0.6, 0.8, 0.9])
@pytest.mark.parametrize(("length", "records"), [(150, 40), (1_000, 2), (1_000, 10), (30_000, 2)])
def test_independent_records_of_one_chain_are_all_read(stay, length, records):
    for _ in range(5):
        moves = RNG.choice(4, (records, length), p=[stay, *(1 - stay) * np.array([0.7, 0.2, 0.1])])
        assert len(mk.read(fasta(np.cumsum(moves, axis=1) % 4)).starts) == records
