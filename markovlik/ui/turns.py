"""Sharing one Python process among a class.

Streamlit gives each run a thread, and threads that run together spend much of their time passing
Python's lock about. So runs queue, long jobs rejoin the queue as they go, and work that would hold
the lock for seconds goes to another process (elsewhere.py).
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

HEAD_START = 0.15
"""Seconds for which a new run has the process to itself, and a long job runs at a time."""
_WORKING = 0.01
"""Seconds of computing in that time. A job with less has been waiting, as for another process."""


@dataclass(eq=False)
class _Run:
    urgent: bool
    fresh: bool = True
    long: bool = False
    since: float = 0.0
    worked: float = 0.0


_waiting: list[_Run] = []
_running: list[_Run] = []
_changed, _thread = threading.Condition(), threading.local()


@contextmanager
def turn(*, urgent: bool = True) -> Iterator[None]:
    """Wait for this run's turn. Urgent runs go first, each kind in order. Turns may be nested."""
    if getattr(_thread, "run", None):
        yield
        return
    _thread.run = run = _Run(urgent)
    try:
        _queue(run)
        yield
    finally:
        _thread.run = None
        with _changed:
            _running.remove(run)
            _changed.notify_all()


def give_way() -> None:
    """Once this run's time is over, go to the back of the queue. Long jobs run one at a time."""
    run = getattr(_thread, "run", None)
    if run and time.monotonic() >= run.since + HEAD_START:
        with _changed:
            _running.remove(run)
            run.urgent = run.fresh = False
            run.long = time.thread_time() > run.worked + _WORKING
            _changed.notify_all()
            _queue(run)


def _queue(run: _Run) -> None:
    with _changed:
        _waiting.append(run)
        while (delay := _delay(run)) != 0:
            _changed.wait(delay)
        _waiting.remove(run)
        _running.append(run)
        run.since, run.worked = time.monotonic(), time.thread_time()
        _changed.notify_all()


def _delay(run: _Run) -> float | None:
    """The seconds until this run may start; None if it is not the next."""
    taken = any(other.long for other in _running)
    ready = (other for other in _waiting if not (other.long and taken))
    if run is not max(ready, key=lambda other: other.urgent, default=None):
        return None
    starts = [other.since + HEAD_START - time.monotonic() for other in _running if other.fresh]
    return max([0, *starts])
