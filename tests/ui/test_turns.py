import threading
import time

import pytest

from markovlik.ui import turns


def started(job):
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread


def visit():
    with turns.turn():
        pass


def test_a_run_waits_for_the_one_ahead_even_if_that_fails(monkeypatch):
    monkeypatch.setattr(turns, "HEAD_START", 600)
    with pytest.raises(KeyError), turns.turn():
        visit()  # nested, so it must not wait for itself
        thread = started(visit)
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


def queued(count):
    while len(turns._waiting) < count:
        time.sleep(0.001)


def test_a_move_goes_before_the_frames_that_were_waiting(monkeypatch):
    monkeypatch.setattr(turns, "HEAD_START", 600)
    order, threads = [], []

    def run(name):
        with turns.turn(urgent=name == "move"):
            order.append(name)

    with turns.turn():
        for name in ("first frame", "second frame", "move"):
            threads.append(started(lambda name=name: run(name)))
            queued(len(threads))
    for thread in threads:
        thread.join(30)
    assert order == ["move", "first frame", "second frame"]


def test_a_run_that_gave_way_goes_before_moves_that_come_much_later(monkeypatch):
    monkeypatch.setattr(turns, "HEAD_START", 600)
    monkeypatch.setattr(turns, "DEFERRED", 0)
    order, inside, leave = [], threading.Event(), threading.Event()

    def first_move():
        with turns.turn():
            inside.set()
            leave.wait(30)

    def later_move():
        with turns.turn():
            order.append("later move")

    def job():
        with turns.turn():
            started(first_move)
            queued(1)
            turns._thread.run.since -= 600
            turns.give_way()
            order.append("job")

    threads = [started(job)]
    assert inside.wait(30)
    threads.append(started(later_move))
    queued(2)
    leave.set()
    for thread in threads:
        thread.join(30)
    assert order[0] == "job" and len(order) == 2


def test_long_jobs_take_turns_while_a_move_waits_for_none(monkeypatch):
    monkeypatch.setattr(turns, "HEAD_START", 0)
    monkeypatch.setattr(turns, "_WORKING", -1)
    resumed = threading.Event()

    def job():
        with turns.turn():
            turns.give_way()
            resumed.set()

    with turns.turn():
        turns.give_way()
        started(job)
        move = started(visit)
        move.join(30)
        assert not move.is_alive() and not resumed.wait(0.1)
    assert resumed.wait(30)
