"""One simulated set of sequences, saved as people save tables, must give the same counts."""

import gzip
import io
from collections import Counter
from itertools import pairwise, zip_longest

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markovlik.errors import DataError, LimitError
from markovlik.io import ChoiceError, UnevenTimesError, read
from markovlik.io.loading import read_table
from markovlik.io.times import read_times

RNG = np.random.default_rng(1)
CODES = np.cumsum(RNG.choice(3, (40, 14), p=[0.6, 0.3, 0.1]), axis=1) % 3
WORDS, DIGITS = np.array(["fog", "rain", "sun"])[CODES], CODES + 1
N, T = CODES.shape
EACH = pytest.mark.parametrize("rows", [WORDS, DIGITS], ids=["words", "digits"])


def pairs_of(data):
    return {pair: n for pair, n in data.pairs.stack().items() if n}


def true_pairs(rows):
    return dict(Counter(pair for row in rows for pair in pairwise(map(str, row))))


def long(rows, times=range(T), names=("id", "time", "state")):
    cells = [(100 + i, t, x) for i, row in enumerate(rows) for t, x in zip(times, row, strict=True)]
    return pd.DataFrame(cells, columns=names)


def csv(frame, **how):
    return frame.to_csv(**{"index": False, **how}).encode()


def shuffled(frame):
    return frame.sample(frac=1, random_state=1)


def joined(rows, mark):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows).encode()


def wide(rows, names):
    return pd.DataFrame(rows, columns=list(names))


def waves(rows):
    return wide(rows, [f"t{t + 1}" for t in range(T)])


def steps(rows, names):
    return pd.DataFrame([pair for row in rows for pair in pairwise(row)], columns=names)


def matrix(rows, **how):
    frame = steps(rows, ["from", "to"])
    return pd.crosstab(frame["from"], frame["to"], **how)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(out := io.BytesIO())
    return out.getvalue()


def rows_of(frame):
    return [frame.columns, *frame.astype(object).to_numpy()]


SAVED = {
    "long": lambda r: csv(shuffled(long(r))),
    "long with an index": lambda r: csv(shuffled(long(r)), index=True),
    "long, reversed columns": lambda r: csv(shuffled(long(r)).iloc[:, ::-1]),
    "long, no header": lambda r: csv(long(r), header=False),
    "long, no time": lambda r: csv(long(r).drop(columns="time")),
    "long, no time, interleaved": lambda r: csv(
        long(r).sort_values(["time", "id"]).drop(columns="time")
    ),
    "long, unknown names": lambda r: csv(long(r, names=["vaca", "año", "conducta"])),
    "long, covariates": lambda r: csv(long(r).assign(sex=lambda x: x.id % 2, age=lambda x: x.id)),
    "long, own name for states": lambda r: csv(long(r, names=["patient_id", "Week", "mood"])),
    "long, semicolons": lambda r: csv(long(r, np.arange(T) / 4), sep=";", decimal=","),
    "long, tabs, UTF-16": lambda r: csv(long(r), sep="\t").decode().encode("utf-16"),
    "long, BOM, CRLF": lambda r: b"\xef\xbb\xbf" + csv(long(r), lineterminator="\r\n"),
    "long, gzip": lambda r: gzip.compress(csv(long(r))),
    "long, spaces": lambda r: csv(long(r), sep=" "),
    "long, aligned": lambda r: long(r).to_string(index=False).encode(),
    "long, R's write.table": lambda r: csv(long(r), sep=" ", index=True, index_label=False),
    "long, title": lambda r: b"Survey, second edition\nBy,me\nRows,560\n\n" + csv(long(r)),
    "long, comments": lambda r: b"# made by a script, v2\n# id: subject\n" + csv(long(r)),
    "long, total": lambda r: csv(long(r)) + b"Total,3640,\n",
    "long, two files joined": lambda r: csv(long(r)[:T]) + csv(long(r)[T:]),
    "long, rows twice": lambda r: csv(pd.concat([long(r), long(r)[:5]])),
    "long, labelled waves": lambda r: csv(shuffled(long(r, [f"wave {t}" for t in range(T)]))),
    "long, decimal years": lambda r: csv(long(r, np.round(2020 + np.arange(T) / 12, 3))),
    "long, year and month": lambda r: csv(
        shuffled(
            long(r).eval("year = 2020 + time // 12\nmonth = 1 + time % 12").drop(columns="time")
        )
    ),
    "long, workbook": lambda r: workbook(notes=[["Read me"]], data=rows_of(long(r))),
    "long, frame": lambda r: long(r),
    "wide": lambda r: csv(waves(r)),
    "wide, ids": lambda r: csv(waves(r), index=True, index_label="id"),
    "wide, index": lambda r: csv(waves(r), index=True),
    "wide, sorted as text": lambda r: csv(waves(r).sort_index(axis=1)),
    "wide, covariates": lambda r: csv(waves(r).assign(sex=1 + np.arange(N) % 2, weight=0.5)),
    "wide, years": lambda r: csv(wide(r, range(2001, 2001 + T)), index=True, index_label="name"),
    "wide, years alone": lambda r: csv(wide(r, range(2001, 2001 + T))),
    "wide, numbered": lambda r: csv(wide(r, range(1, T + 1)), index=True, index_label="id"),
    "wide, from pandas": lambda r: csv(pd.DataFrame(r), index=True),
    "wide, from pandas, no index": lambda r: csv(pd.DataFrame(r)),
    "wide, from R": lambda r: csv(wide(r, [f"V{t + 1}" for t in range(T)]), index=True),
    "wide, months": lambda r: csv(
        wide(r, pd.date_range("1993-07", periods=T, freq="MS").strftime("%b.%y"))
    ),
    "wide, no header": lambda r: joined(r, ","),
    "wide, no header, names": lambda r: joined([[f"u{i}", *x] for i, x in enumerate(r)], ","),
    "wide, patterns with counts": lambda r: csv(waves(r).value_counts().reset_index()),
    "wide, baseline": lambda r: csv(wide(r, ["baseline", *(f"m{6 * t}" for t in range(1, T))])),
    "lines": lambda r: joined(r, " "),
    "paths in cells": lambda r: csv(
        pd.DataFrame({"id": range(N), "path": [" > ".join(map(str, x)) for x in r]})
    ),
    "paths with dashes": lambda r: joined(r, "-"),
    "columns": lambda r: csv(wide(r.T, [f"seq{i}" for i in range(N)])),
    "columns, no header": lambda r: joined(r.T, "\t"),
    "columns, time": lambda r: csv(
        shuffled(wide(r.T, [f"p{i}" for i in range(N)]).assign(day=range(T)))
    ),
    "pairs": lambda r: csv(steps(r, ["from", "to"])),
    "pairs, to first": lambda r: csv(steps(r, ["from_state", "to_state"]).iloc[:, ::-1]),
    "pairs, next": lambda r: csv(steps(r, ["state", "next_state"]), index=True),
    "pairs, counted": lambda r: csv(steps(r, ["source", "target"]).value_counts().reset_index()),
    "pairs, R's table": lambda r: csv(
        steps(r, ["Var1", "Var2"]).value_counts().reset_index(name="Freq")
    ),
    "counts": lambda r: csv(matrix(r), index=True),
    "counts, blank corner": lambda r: csv(matrix(r), index=True, index_label=""),
    "counts, no corner": lambda r: csv(matrix(r), index=True, index_label=False, sep="\t"),
    "counts, totals": lambda r: csv(matrix(r, margins=True, margins_name="Total"), index=True),
    "counts, any order": lambda r: csv(matrix(r).iloc[[2, 0, 1], ::-1], index=True),
    "counts, transposed": lambda r: csv(matrix(r).T, index=True, index_label="to\\from"),
    "counts, remarks": lambda r: csv(matrix(r).assign(Remarks="checked"), index=True),
    "counts, labels on top only": lambda r: csv(matrix(r)),
    "counts, frame": lambda r: matrix(r),
}
UNORIENTED = [x for x in SAVED if x.startswith(("wide, from", "columns, no"))] + ["wide, no header"]
"""Nothing in these says whether the sequences run along the rows or down the columns."""


@EACH
@pytest.mark.parametrize("form", SAVED)
def test_every_layout_gives_the_true_pairs(form, rows):
    file, options = SAVED[form](rows), {}
    if form in UNORIENTED:
        with pytest.raises(ChoiceError, match=r"each row .* or each column"):
            read(file)
        options = {"layout": form.split(",")[0]}
    assert pairs_of(read(file, **options)) == true_pairs(rows)


@EACH
@pytest.mark.parametrize("top", [b"", b"weather\n", b'"x"\n', b"Daily log\n\nweather\n"])
def test_one_column(rows, top):
    data = read(top + joined(rows.reshape(-1, 1), ""))
    assert pairs_of(data) == true_pairs([rows.ravel()])


@EACH
@pytest.mark.parametrize("mark", [",", ", ", ";", "\t", " ", " -> "])
def test_one_row(rows, mark):
    assert pairs_of(read(joined([rows.ravel()], mark))) == true_pairs([rows.ravel()])


@EACH
@pytest.mark.parametrize("name", [None, "weather"])
@pytest.mark.parametrize("index", [False, True])
def test_one_sequence_as_python_saves_it(rows, name, index):
    for file in (
        csv(pd.Series(rows.ravel(), name=name), index=index),
        str(rows.ravel().tolist()).encode(),
    ):
        assert pairs_of(read(file)) == true_pairs([rows.ravel()])


@EACH
def test_ragged_rows_and_columns(rows):
    cut = [row[: 2 + i % 12] for i, row in enumerate(rows)]
    assert pairs_of(read(joined(cut, ","))) == true_pairs(cut)
    columns = joined([list("PQRS"), *zip_longest(*cut[8:12], fillvalue="")], ",")
    assert pairs_of(read(columns, layout="columns")) == true_pairs(cut[8:12])


@pytest.mark.parametrize(
    ("every", "spelling"),
    [
        *[("D", x) for x in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%d%b%Y")],
        *[("W", x) for x in ("%B %d, %Y", "%d-%b-%y", "%G-W%V", "%a %d %b %Y", "%Y/%m/%d")],
        *[("ME", x) for x in ("%Y-%m-%d", "%Y-%m", "%b %Y", "%m/%Y", "%Y%m", "%YM%m")],
        *[("5h", x) for x in ("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")],
        ("QS", "%Y-%m-%d"),
        ("YS", "%Y-%m-%d"),
        ("min", "%H:%M:%S"),
    ],
)
def test_dates_on_a_grid_with_one_skipped(every, spelling):
    days = pd.date_range("2023-12-26", periods=T + 1, freq=every).delete(5).strftime(spelling)
    data = read(csv(shuffled(long(WORDS, days, ["id", "date", "state"]))))
    assert pairs_of(data) == true_pairs([*WORDS[:, :5], *WORDS[:, 5:]])
    assert data.n_missing == 0
    assert any("skipped" in note for note in data.notes)


def test_ambiguous_dates_are_asked_about():
    file = b"date,state\n01/02/2024,a\n01/03/2024,b\n01/04/2024,b\n01/05/2024,a\n"
    with pytest.raises(ChoiceError, match="01/02/2024") as asked:
        read(file)
    assert (asked.value.option, asked.value.choices) == ("dates", ["day first", "month first"])
    for order, gap in zip(asked.value.choices, (29, 1), strict=True):
        assert np.diff(read_times(read_table(file), "date", dates=order).values)[0] == gap


def test_uneven_times_go_to_the_panel_unless_overridden():
    file = b"id,time,state\n1,0,a\n1,1,b\n1,2.7,b\n1,3.1,a\n1,4.1,a\n"
    with pytest.raises(UnevenTimesError, match="read_panel"):
        read(file)
    assert pairs_of(read(file, step=1)) == {("a", "b"): 1, ("a", "a"): 1}
    assert read(file, time="(none)").n_pairs == 4
    with pytest.raises(UnevenTimesError):
        read(b"id,m0,m1,m6,m24\n1,a,a,b,b\n2,b,a,a,b\n")


def test_a_wave_that_was_not_held_breaks_the_rows():
    data = read(csv(wide(WORDS, [*range(2000, 2005), *range(2006, 2001 + T)])))
    assert pairs_of(data) == true_pairs([*WORDS[:, :5], *WORDS[:, 5:]])


@pytest.mark.parametrize(
    ("file", "option", "answer"),
    [
        (csv(long(WORDS, names=["id", "day", "sky"]).assign(w=DIGITS.T.ravel())), "state", "sky"),
        (csv(long(WORDS).assign(user_id=lambda x: x.id // 2, session_id=lambda x: x.pop("id"))),
         "subject", "session_id"),
        (csv(waves(WORDS).join(wide(DIGITS, [f"inc{t}" for t in range(T)]))), "state", "t#"),
        (csv(shuffled(long(WORDS, names=["vaca", "paso", "conducta"]))), "time", "paso"),
        (csv(shuffled(long(WORDS, names=["id", "tijd", "state"]))), "time", "tijd"),
        (csv(long(WORDS, names=["id", "year", "sky"]).assign(state="TX")), "state", "sky"),
        (csv(steps(WORDS, ["from", "to"]).assign(status=1)), "layout", "pairs"),
    ],
    ids=["states", "subjects", "series", "names", "time", "place of residence", "status"],
)  # fmt: skip
def test_what_the_file_does_not_settle_is_asked(file, option, answer):
    with pytest.raises(ChoiceError) as asked:
        read(file)
    assert asked.value.option == option
    assert answer in asked.value.choices
    assert pairs_of(read(file, **{option: answer})) == true_pairs(WORDS)


def test_unrelated_yes_no_columns_are_not_pooled():
    flags = np.random.default_rng(2).integers(2, size=(50, 2))
    with pytest.raises(ChoiceError, match=r"'rain' .*, 'frost' "):
        read(csv(wide(flags, ["rain", "frost"]).assign(day=range(50))))


@pytest.mark.parametrize("form", ["long", "wide, ids", "columns, time", "pairs", "counts"])
def test_what_was_detected_can_be_passed_back(form):
    first = read(file := SAVED[form](WORDS))
    assert pairs_of(read(file, **first.detected)) == true_pairs(WORDS)
    assert first.layout in first.choices["layout"]


def test_declaring_merging_and_marking_states():
    file = b"state\nlow\nLow\nmid\n-99\nhigh\nNA\nlow\nhigh\n"
    assert "-99" in read(file, missing="NA").states
    data = read(file, missing=[-99, "NA"], merge={"up": ["mid", "high"]}, states=["up", "low", "x"])
    assert (data.states, data.ordered, data.n_missing) == (["up", "low", "x"], True, 2)
    assert pairs_of(data) == {("low", "low"): 1, ("low", "up"): 2}
    assert "NA" in read(file, missing=[]).states
    assert read(b"state\nAA\nAa\naa\nAa\nAA\n").states == ["AA", "Aa", "aa"]
    with pytest.raises(DataError, match="'mid'"):
        read(file, states=["low", "high"], missing=[-99, "NA"])
    with pytest.raises(DataError, match="Cannot merge 'top'"):
        read(file, merge={"top": "high"})


@pytest.mark.parametrize(
    "frame",
    [
        long(WORDS).assign(arm=lambda x: np.where(x.id < 110, "a", "b")),
        waves(WORDS).assign(arm=np.where(np.arange(N) < 10, "a", "b")),
        steps(WORDS, ["from", "to"]).assign(arm=lambda x: np.where(x.index < 130, "a", "b")),
    ],
    ids=["long", "wide", "pairs"],
)
def test_groups_by_column(frame):
    groups = read(csv(frame), group="arm").groups
    assert {name: pairs_of(part) for name, part in groups.items()} == {
        "a": true_pairs(WORDS[:10]),
        "b": true_pairs(WORDS[10:]),
    }


def test_several_files_are_groups_over_all_their_states():
    files = [("a.csv", csv(long(WORDS))), ("b.txt", b"hail sun sun hail")]
    data = read(files)
    assert pairs_of(data) == true_pairs([*WORDS, ["hail", "sun", "sun", "hail"]])
    assert data.groups["a.csv"].states == data.states == ["fog", "hail", "rain", "sun"]
    assert data.groups["b.txt"].n_pairs == 3
    mixed = read([files[0], ("n.csv", SAVED["counts"](WORDS))])
    assert pairs_of(mixed) == true_pairs([*WORDS, *WORDS])


@pytest.mark.parametrize(
    ("file", "says"),
    [
        (b",a,b\na,0.9,0.1\nb,0.25,0.75\n", "probabilities"),
        (b",a,b\na,90%,10%\nb,25%,75%\n", "probabilities"),
        (b"0.9 0.1\n0.25 0.75\n", "probabilities"),
        (b";a;b\na;0,9;0,1\nb;0,25;0,75\n", "probabilities"),
        (b"from,to,p\na,a,0.9\na,b,0.1\nb,a,1\n", "probabilities"),
        (b",a,b\na,about 9,1\nb,2,7\n", "line 2, column 'a': 'about 9'"),
        (b"id,time,state\n1,1,a\n1,2,b\n1,2,a\n1,3,a\n", "lines 3 and 4.*for '1'"),
        (b'id,time,state,note\n1,1,a,"two\nlines"\n1,soon,b,\n1,3,a,\n1,4,a,\n', "line 4.*'soon'"),
        (b'id,time,state\n1,1,"a\n1,2,b\n1,3,a\n1,4,a\n', "line 2: a quotation mark"),
        (b"id,time,state\n1,1,a\n,2,b\n,3,a\n1,4,a\n,2,b\n", "line 3.*Fill in"),
        (b"id,time,state\n", "no data"),
        (b"id,time,state\n1,1,\n1,2,\n", "no symbols"),
        (b"id,time,state\n1,1,a\n2,1,b\n3,1,a\n", "no two symbols"),
        (b"hour\n1\n2\n3\n4\n5\n", "identifiers"),
        (joined(RNG.normal(size=(300, 1)), ""), "measurements"),
        (b"PK\x03\x04 not a workbook", "workbook"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_faults_are_named(file, says):
    with pytest.raises(DataError, match=says):
        read(file)


def test_tables_past_the_limits_are_refused():
    with pytest.raises(LimitError, match="identifiers"):
        read(csv(pd.DataFrame({"id": np.arange(5000), "state": "a"})), state="id")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD900000"] = "state", "stray"
    book.save(out := io.BytesIO())
    with pytest.raises(LimitError, match="cells"):
        read(out)


def test_a_subject_spelled_two_ways_is_one():
    data = read(b"station,day,sky\nOslo,1,a\nOSLO,2,b\nOslo,3,a\nRome,1,a\nRome,2,a\n")
    assert (data.names, data.n_pairs) == (["Oslo", "Rome"], 3)
    assert "Read 'OSLO' as 'Oslo'." in data.notes


def test_labels_survive_in_any_script_and_encoding():
    labels = np.array(["été", "=1+1", "<b>x</b>"])[CODES]
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert pairs_of(read(csv(long(labels)).decode().encode(encoding))) == true_pairs(labels)


@given(st.text('ab1,;\t\n" .-NA>#', max_size=60) | st.binary(max_size=40).map(bytes.hex))
def test_any_text_is_read_or_refused_with_a_message(content):
    try:
        assert read(content.encode()).n_pairs > 0
    except (DataError, LimitError) as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize("labels", ["xy", ("start", "state"), ("day", "night")])
@pytest.mark.parametrize("records", [3, 4, 12])
def test_states_that_are_also_usual_names_of_columns_make_no_header(labels, records):
    chance = np.where(np.arange(records) % 2, 0.1, 0.7)[:, None]
    rows = np.where(np.random.default_rng(1).random((records, 40)) < chance, *labels)
    lines = [",".join(f"t{t}" for t in range(40)), *map(",".join, rows)]
    assert read("\n".join(lines).encode()).n_symbols == records * 40
