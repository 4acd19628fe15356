import os

import pytest

import markovlik as mk
from markovlik.common import silent
from markovlik.errors import LimitError
from markovlik.io import ChoiceError
from markovlik.ui.upload.elsewhere import elsewhere


def test_another_process_reads_the_same_data_in_any_folder(tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    file, seen = ("a.csv", b"id,time,state\n1,1,a\n1,2,b\n1,3,b\n2,1,b\n2,2,a\n"), []
    data = elsewhere(mk.read, [file], states=["b", "a"], progress=seen.append)
    assert data.states == ["b", "a"] and data.counts(2).tolist() == [[1, 1], [1, 0]]
    assert seen[-1] == 1


def test_a_question_from_another_process_keeps_its_choices():
    file = ("a.csv", b"id,time,state\n1,1,a\n1,2,b\n")
    with pytest.raises(ChoiceError) as caught:
        elsewhere(mk.read, file, state="sky", progress=silent)
    assert caught.value.option == "state" and "state" in caught.value.choices


def vanish(progress):
    os._exit(1)


def test_a_process_that_dies_gives_a_message():
    with pytest.raises(LimitError, match="could not finish"):
        elsewhere(vanish, progress=silent)
