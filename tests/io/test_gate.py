"""Readings that the gate must stop or let by, and the options that mend them."""

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, public
from test_read_files import EXPECTED
from test_read_tables import DIGITS, WORDS, N, T, csv, joined, long, pairs_of, true_pairs, waves
from test_real_tables import answered

import markovlik as mk
from markovlik.errors import DataError

RNG = np.random.default_rng(4)


def named(labels):
    return np.array(labels)[RNG.integers(len(labels), size=(N, T))]


STOPPED = {
    "a message": (b"Access denied", "occur only once"),
    "a word among numbers": (csv(long(named(["1", "2", "3", "refused"]))), "'refused' may stand"),
    "a survey's codes": (csv(long(named([1, 2, 3, 4, 5, 8, 9]))), "'8', '9' may stand"),
    "missing, spelled out": (csv(long(named(["a", "b", "n.a."]))), "'n.a.' may stand"),
    "pieces of lists": (csv(long(named(["['a'", "'b'", "'c']"]))), "quotes or brackets"),
    "compounds": (b"path\n" + joined(WORDS[:, :3], "_"), "made of one another"),
    "weekdays": (csv(long(np.resize(["Mon", "Tue", "Wed", "Thu", "Fri"], (N, T)))), "fixed order"),
    "a subject's own trait": (
        csv(long(np.repeat(WORDS[:, :1], T, 1), names=["id", "time", "class"]).assign(x=0.5)),
        "hardly ever change",
    ),
    "a second series": (csv(long(WORDS).assign(spouse=WORDS[::-1].ravel())), "same labels"),
    "a server's status": (
        csv(long(named([200, 404]), names=["id", "time", "status"]).assign(page=WORDS.ravel())),
        "or 'page'",
    ),
    "an age among the waves": (
        csv(waves(DIGITS).assign(t15=RNG.integers(20, 35, N))),
        "'t15' .* values that no other has",
    ),
    "a slip": (csv(long(WORDS)).replace(b"rain", b"rainn", 1), "'rainn' comes only once"),
    "markup": (csv(long(WORDS)).replace(b"sun", b"<b>sun</b>", 1), "nearly like 'sun'"),
    "a remark": (csv(long(DIGITS)).replace(b",2\n", b",about 2\n", 1), "'about 2' may stand"),
    "breadcrumbs": (csv(long(named(["Home", "Home > Shop", "Home > Shop > Cart"]))), "one state"),
    "one row for each patient": (
        csv(pd.DataFrame({"patient": [f"p{i}" for i in range(N)], "state": WORDS[:, 0]})),
        "own 'patient'",
    ),
}


@pytest.mark.parametrize("case", STOPPED)
def test_a_doubtful_reading_is_asked_about_and_can_be_kept(case):
    file, says = STOPPED[case]
    with pytest.raises(mk.ChoiceError, match=says) as asked:
        mk.read(file)
    kept = [x for x in asked.value.answers if x.value in ("Keep it as read", "A state", "state")]
    answer = (kept or asked.value.answers)[0]
    assert answer.gives.startswith(f"{mk.read(file, **answer.options).n_pairs:,} step")


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 0, 1],
        [-1, 1],
        [-2, -1, 0, 1, 2],
        [0, 1, 2, 3, 5],
        list(range(1, 11)),
        [0, 30, 60, 90, 120],
        ["0", "1-5", "6+"],
        ["(direct)", "(not set)", "[link](https://example.org)", "<b>x</b>", "=1+1"],
        ["(0,5]", "(5,10]", "(10,Inf]"],
        ["light rain", "heavy rain", "light snow", "heavy snow", "rain"],
        ["/", "/shop", "/shop/cart", "/shop/pay", "/help"],
        ["AAA", "AA+", "AA", "AA-", "A+", "A", "NR"],
        ["working (full time)", "working (part time)", "don't know", "None"],
    ],
    ids=str,
)
def test_ordinary_states_pass_unasked(labels):
    rows = named(labels)
    assert pairs_of(mk.read(csv(long(rows)))) == true_pairs(rows)


def test_states_that_the_user_lists_are_never_questioned():
    assert len(mk.read(STOPPED["a survey's codes"][0], states=range(1, 10)).states) == 9


def test_where_keeps_rows_in_chains_and_panels():
    frame = long(WORDS).assign(arm=lambda x: np.take(["A", "B", "C"], x.id % 3))
    kept = WORDS[(100 + np.arange(N)) % 3 < 2]
    for where in ({"arm": ["A", "B"]}, "arm = a, b"):
        assert pairs_of(mk.read(frame, where=where)) == true_pairs(kept)
        assert pairs_of(mk.read_panel(csv(frame), where=where)) == true_pairs(kept)
    with pytest.raises(DataError, match=r"No row .* 'D' in 'arm', which holds 'B', 'C', 'A'"):
        mk.read(frame, where={"arm": "D"})


def test_times_and_flags_become_moves():
    file = b"id,ill_day,ill,dead_day,dead,sex\na,3,1,9,1,f\nb,5,0,5,1,m\nc,2,1,7,0,m\nd,4,0,4,0,f\n"
    events = {"ill_day": "ill", "dead_day": "dead"}
    assert mk.read_panel(file, events=events).reading(4) == [
        "subject a: start at 0 → ill at 3 → dead at 9",
        "subject b: start at 0 → dead at 5",
        "subject c: start at 0 → ill at 2 → ill at 7",
        "subject d: start at 0 → start at 4",
    ]
    assert mk.read(file, events=events, step="event").n_pairs == 4


def test_the_question_about_measurements_gives_their_true_range_and_honest_cuts():
    rain = np.where(np.arange(30_001) % 5 < 3, 0, np.arange(30_001) % 100 / 10 + 0.1).round(1)
    rain[[1, 2, 3]] = 142, np.nan, -99
    with pytest.raises(mk.ChoiceError) as question:
        mk.read(csv(pd.DataFrame({"day": np.arange(len(rain)), "mm": rain})), state="mm")
    assert "has 42 different numbers, from 0 to 142," in question.value.question
    assert question.value.choices == ["0", "0, 5.4", "(none)"]


def test_public_tables_after_their_first_answers():
    rain, asked = answered(public("fort_collins.csv"))
    wet = pd.read_csv(public("fort_collins.csv"))["Prec"] > 0
    assert (asked, rain.counts(1)[1]) == (["state", "cut"], wet.sum())
    moves, asked = answered(public("prothr.csv"))
    assert (asked, moves.n_pairs) == (["where"], pd.read_csv(public("prothr.csv"))["status"].sum())
    assert mk.read(public("biofam.csv")).names[:2] == ["1", "2"]
    with pytest.raises(mk.ChoiceError) as question:
        mk.read_panel(public("ebmt3.csv"))
    pairs = mk.read_panel(public("ebmt3.csv"), **question.value.answers[0].options).pairs
    table = pd.read_csv(public("ebmt3.csv"))
    ends = table.groupby("prstat")["rfsstat"].sum().tolist()
    assert pairs.loc[["start", "pr"], "rfs"].tolist() == ends
    assert pairs.loc["start", "pr"] == table["prstat"].sum()


@pytest.mark.parametrize("name", [x for x in EXPECTED if "covariates" in EXPECTED[x]])
def test_covariates_of_the_sample_files(name):
    options = EXPECTED[name].get("options", {})
    data = mk.read(INPUTS / name, step="event", **options)
    ((column, expected),) = EXPECTED[name]["covariates"].items()
    in_chain = data.columns[column][data.codes < len(data.states)]
    for x in (in_chain, mk.read_panel(INPUTS / name, **options).covariates[column]):
        found = {"n_missing": x.isna().sum(), "min": x.min(), "max": x.max(), "mean": x.mean()}
        assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("sep", "cells"),
    [
        (",", ["45,208.5", "450", "-1,000"]),
        (";", ["45.208,5", "450", "-1.000"]),
        ("\t", ["$45,208.50", "$450", "($1,000.00)"]),
        (";", ["45 208,5 €", "450 €", "−1 000 €"]),
        (",", ["45'208.5", "4.5e2", "-1'000"]),
    ],
)
def test_numbers_are_spelled_alike_in_states_and_covariates(sep, cells):
    file = csv(long(WORDS[:1, :4], range(4)).assign(pay=[*cells, "-"]), sep=sep)
    np.testing.assert_array_equal(mk.read(file).columns["pay"][:4], [45208.5, 450, -1000, np.nan])
    assert mk.read(file, state="pay", cut=[0, 45208.4]).codes[:4].tolist() == [2, 1, 0, 3]


def test_codes_in_covariates_are_missing_and_said_to_be():
    file = csv(long(WORDS[:1, :4], range(4)).assign(age=[61, -99, 70, 7], job=[*"abX", "NA"]))
    data = mk.read(file)
    assert data.columns["age"][:4].isna().tolist() == [False, True, False, False]
    assert "Read '-99' in 'age' as missing (option missing)." in data.notes
    panel = mk.read_panel(file, missing=["X", "7"])
    assert panel.covariates.isna().to_numpy().T.tolist() == [[0, 0, 0, 1], [0, 0, 1, 1]]
    assert "Kept '-99' in 'age' as a number (option missing)." in panel.notes


@pytest.mark.parametrize(
    "footer",
    [
        b"Source: NOAA, 2022\n",
        b"\nFigures are provisional and may change\nAsk the office for more\n",
    ],
)
@pytest.mark.parametrize("frame", [long(WORDS), waves(WORDS)], ids=["long", "wide"])
def test_a_footer_is_skipped_with_a_note(frame, footer):
    data = mk.read(csv(frame) + footer)
    assert pairs_of(data) == true_pairs(WORDS)
    assert "as a footer" in data.notes[0]
