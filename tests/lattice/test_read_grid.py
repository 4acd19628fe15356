import json

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, ROOT, public

import markovlik as mk
from markovlik.errors import DataError

SPINS = np.array([[1, 1, 1, 1], [1, -1, 0, -1], [-1, -1, 1, 1], [1, -1, -1, 1], [-1, 1, -1, 1]])
FRAME = pd.DataFrame(np.choose(SPINS + 1, [0, np.nan, 1]))
WORDS = FRAME.replace({0: "healthy", 1: "ill"})
LIST = WORDS.stack().dropna().rename_axis(["row", "col"]).rename("state").reset_index()


FORMS = {
    "bare": FRAME.to_csv(header=False, index=False),
    "words": WORDS.to_csv(header=False, index=False, sep=";"),
    "pandas": FRAME.to_csv(),
    "header": WORDS.add_prefix("V").to_csv(index=False),
    "titled": "Field 3, June\n\n" + WORDS.add_prefix("V").to_csv(),
    "named rows": WORDS.set_axis([*"ABCD"], axis=1).rename_axis("row").to_csv(),
    "spaces": FRAME.to_csv(header=False, index=False, sep=" ", na_rep="NA"),
    "letters": "YYYY\nYN?N\nNNYY\nYNNY\nNYNY\n",
    "digits": "1111\n10.0\n0011\n1001\n0101\n",
    "list": LIST.sample(frac=1, random_state=1).to_csv(index=False),
    "list with an index": LIST.to_csv(),
    "bare list": LIST.to_csv(header=False, index=False),
    "other names": LIST.set_axis(["bed", "plant", "state"], axis=1).to_csv(index=False),
    "metres": LIST.assign(row=LIST.row * 2.5 + 1, col=(LIST.col / 3).round(3)).to_csv(index=False),
    "x and y": LIST.rename(columns={"row": "y", "col": "x"}).iloc[:, ::-1].to_csv(index=False),
    "lettered rows": LIST.assign(row=np.take([*"ABCDE"], LIST.row)).to_csv(index=False),
    "frame": WORDS,
    "frame of a list": LIST,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_grid(form):
    source = FORMS[form]
    grid = mk.read_grid(source.encode() if isinstance(source, str) else source)
    assert grid.spins.tolist() == SPINS.tolist()


def test_the_shipped_field():
    grid = mk.read_grid(ROOT / "markovlik" / "examples" / "endive.csv")
    assert (np.choose(grid.spins > 0, grid.labels) == mk.examples.endive()).all()


def test_an_empty_row_or_column_keeps_its_neighbours_apart():
    expected = [[1, 0, -1], [0, 0, 0], [-1, 0, -1], [1, 0, 1]]
    assert mk.read_grid(b"1,,0\n,,\n0,,0\n1,,1\n").spins.tolist() == expected
    listed = b"row,col,v\n1,1,1\n2,1,0\n4,1,1\n4,2,0\n"
    assert mk.read_grid(listed).spins.tolist() == [[1, 0], [-1, 0], [0, 0], [1, -1]]


def test_cells_named_x_and_y_are_cells():
    assert mk.read_grid(b"x,y,x\ny,,x\nx,x,y\n").shape == (3, 3)


def test_a_code_for_missing_cells():
    assert mk.read_grid(b"1,0,9\n0,0,1\n", missing=9).spins.tolist() == [[1, -1, 0], [-1, -1, 1]]


def test_it_asks_which_column_holds_the_values():
    source = LIST.assign(sprayed=LIST.row > 2)
    with pytest.raises(mk.ChoiceError) as asked:
        mk.read_grid(source)
    assert (asked.value.option, asked.value.choices[:2]) == ("value", ["state", "sprayed"])
    assert mk.read_grid(source, value="state").spins.tolist() == SPINS.tolist()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0,1,2\n0,1,1\n1,0,0\n2,2,0\n", "3 labels"),
        ("0,1,2\n0,1,1\n1,0,0\n", "3 labels"),
        ("0,1,1\n1,0,1\n2,1,0\n", "3 labels"),
        ("a,a\na,a\n", "one colour"),
        ("0,1,1\n1,0\n1,1,0\n", "ragged: line 2 has 2 cells"),
        ("0 1 1\n1 0 0 1\n1 1 0\n", "ragged: line 2 has 4 cells"),
        ("YNN\nNY\nNNY\n", "ragged: line 2"),
        ("row,col,v\n1,1,0\n1,2,1\n1,1,1\n", "lines 2 and 4"),
        ("row,col,v\n1,1,0\n,2,1\n", "line 3, column 'row' is empty"),
        ("row,col,v\n1,1,0\n2,1,1\n3.4,1,1\n", "3.4 is not on an even grid"),
        ("row,col,v\n1,1,0\n2,1,1\n999,1,1\n", "999 is not on an even grid"),
    ],
)
def test_faults_are_named(text, reason):
    with pytest.raises(DataError, match=reason):
        mk.read_grid(text.encode())


def test_a_raster_declares_its_own_missing_code():
    grid = mk.read_grid(INPUTS / "raster_nodata_a.asc")
    cells = json.loads((INPUTS / "expected.json").read_text("utf-8"))["raster_nodata_a.asc"][
        "cells"
    ]
    assert grid.spins.tolist() == [[{"0": -1, "1": 1, None: 0}[x] for x in row] for row in cells]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("X..X\n.XX.\nX.X.\n", {}),
        ("a b b a\nb a a b\na b a b\n", {"states": ["b", "a"]}),
        ("2,0,0,1\n0,1,2,0\n1,0,1,0\n", {"merge": {"ill": [1, 2]}}),
        ("7,5;0,2;1,1;9\n2;6,1;8;3\n5,5;4;6;0\n", {"cut": 5}),
        (",0,1,2,3\n0,7.5,0.2,1.1,9\n1,2,6.1,8,3\n2,5.5,4,6,0\n", {"cut": 5}),
    ],
)
def test_two_colours_by_any_option(text, options):
    expected = [[1, -1, -1, 1], [-1, 1, 1, -1], [1, -1, 1, -1]]
    assert mk.read_grid(text.encode(), **options).spins.tolist() == expected


def test_it_asks_which_of_two_fields_to_read():
    with pytest.raises(mk.ChoiceError, match="a grid for each 'field'") as asked:
        mk.read_grid(public("pepper.csv"), column="quadrat")
    grid = mk.read_grid(public("pepper.csv"), column="quadrat", **asked.value.answers[1].options)
    table = pd.read_csv(public("pepper.csv")).query("field == 'F2'")
    assert ((grid.spins > 0).ravel() == (table["disease"] == "Y")).all()
