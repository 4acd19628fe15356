import threading

import pytest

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
