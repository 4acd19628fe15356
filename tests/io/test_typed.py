"""Typed text is read by the known states, and a separator that is given is obeyed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import public
from test_read_files import runs

from markovlik import read, read_typed
from markovlik.errors import DataError

SKIES = ["sun", "rain", "light rain", "sun-shower", "1", "12", "-1", "a, b"]


@given(
    st.lists(st.lists(st.sampled_from(SKIES), min_size=1, max_size=6), min_size=1, max_size=4),
    st.sampled_from([" ", ", ", ",", "\t", ";", " > ", " -> ", "→", "|"]),
)
def test_typed_states_come_back_whatever_parts_them(records, mark):
    data = read_typed("\n".join(map(mark.join, records)), SKIES)
    assert (runs(data), data.states) == (records, SKIES)


@pytest.mark.parametrize(
    ("text", "states", "coding", "expected"),
    [
        ("Sun, NA, RAIN, sun.", SKIES, None, [["sun"], ["rain", "sun"]]),
        ("['sun', 'rain']", SKIES, None, [["sun", "rain"]]),
        ("ABA\n\nB b", "AB", None, ["ABA", "BB"]),
        ("aAa", "Aa", None, ["aAa"]),
        ("acgNNta", "ACGT", "dna", ["ACG", "TA"]),
        (">one\nACG\nTA\n>two\nGG", "ACGT", "dna", ["ACGTA", "GG"]),
        ("Be, a bee.", "abe", "letters", ["beabee"]),
        ("to a", ["vowel", "consonant"], "vowels", [["consonant", "vowel", "vowel"]]),
        ("vowel vowel", ["vowel", "consonant"], "vowels", [["vowel", "vowel"]]),
    ],
)
def test_typed_text(text, states, coding, expected):
    assert runs(read_typed(text, states, coding=coding)) == [list(x) for x in expected]


def test_a_typed_word_that_is_no_state_is_named():
    with pytest.raises(DataError, match=r"Line 2 .* 'sunny'"):
        read_typed("sun rain\nrain, sunny, sun", SKIES)


@pytest.mark.parametrize(
    ("file", "sep", "expected"),
    [
        (b"a_b_c\nc_a\n", "_", ["abc", "ca"]),
        (b"path\na_b\nc_a\n", "_", ["ab", "ca"]),
        (b"id,path\n1,a|b\n2,c|a\n", "|", ["ab", "ca"]),
        (b"id:state\n1:a\n1:b\n1:a\n2:b\n2:b\n2:a\n", ":", ["aba", "bba"]),
        (b"id;state\n1;a\n1;b\n1;a\n", ";", ["aba"]),
        (b"x-y z\nz x-y\n", "space", [["x-y", "z"], ["z", "x-y"]]),
        (b"page\na>b\nb>a\na>b\n", "(none)", [["a>b", "b>a", "a>b"]]),
    ],
)
def test_a_separator_is_obeyed(file, sep, expected):
    assert runs(read(file, sep=sep)) == [list(x) for x in expected]


def test_hyphens_within_the_names_of_pages():
    data = read(public("msnbc.txt"))
    assert (len(data.states), len(data.starts), data.n_symbols) == (17, 323, 27_380)


def test_rows_with_no_id_are_numbered_from_one():
    assert read(b"A title\n\nt1,t2,t3\na,b,a\n\n,,\nb,b,a\n").names == ["1", "3"]
