import os
import threading

import pytest

import markovlik as mk
from markovlik.common import silent
from markovlik.errors import LimitError
from markovlik.io import ChoiceError
from markovlik.ui import turns


def started(job):
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread


def visit():
    with turns.turn():
        pass


@pytest.mark.parametrize("later", [visit, turns.give_way])
def test_a_run_waits_for_the_one_ahead_even_if_that_fails(monkeypatch, later):
    monkeypatch.setattr(turns, "HEAD_START", 600)
    with pytest.raises(KeyError), turns.turn():
        visit()  # nested, so it must not wait for itself
        thread = started(later)
        thread.join(0.1)
        assert thread.is_alive()
        raise KeyError
    thread.join(30)
    assert not thread.is_alive()


def test_a_run_keeps_its_place_during_its_head_start(monkeypatch):
    monkeypatch.setattr(turns, "HEAD_START", 600)
    ahead = threading.Event()

    def job():
        with turns.turn():
            behind = started(visit)
            behind.join(0.1)
            turns.give_way()  # queueing again here would wait for a run that waits for this one
            ahead.set()
        behind.join(30)

    thread = started(job)
    assert ahead.wait(30)
    thread.join(30)


def test_a_slow_run_holds_nobody_beyond_its_head_start():
    with turns.turn():
        thread = started(visit)
        thread.join(30)
        assert not thread.is_alive()


def test_another_process_reads_the_same_data_and_reports_progress():
    file, seen = ("a.csv", b"id,time,state\n1,1,a\n1,2,b\n1,3,b\n2,1,b\n2,2,a\n"), []
    data = turns.elsewhere(mk.read, [file], states=["b", "a"], progress=seen.append)
    assert data.states == ["b", "a"] and data.counts(2).tolist() == [[1, 1], [1, 0]]
    assert seen[-1] == 1


def test_a_question_from_another_process_keeps_its_choices():
    file = ("a.csv", b"id,time,state\n1,1,a\n1,2,b\n")
    with pytest.raises(ChoiceError) as caught:
        turns.elsewhere(mk.read, file, state="sky", progress=silent)
    assert caught.value.option == "state" and "state" in caught.value.choices


def vanish(progress):
    os._exit(1)


def test_a_process_that_dies_gives_a_message():
    with pytest.raises(LimitError, match="could not finish"):
        turns.elsewhere(vanish, progress=silent)
