"""Sharing one Python process among a class.

Streamlit gives each run a thread, and threads that run together spend much of their time passing
Python's lock about. So runs queue, long jobs rejoin the queue as they go, and work that would hold
the lock for seconds goes to another process (elsewhere.py).
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

HEAD_START = 0.15
"""Seconds for which a new run has the process to itself, and a long job runs at a time."""
DEFERRED = 0.3
"""Seconds for which later moves may pass a run that has given way. With no such bound, it would
never finish on a server that has more moves than it can serve."""
_WORKING = 0.01
"""Seconds of computing in that time. A job with less has been waiting, as for another process."""

_lock, _thread = threading.RLock(), threading.local()


@dataclass(eq=False)
class _Run:
    due: float
    fresh: bool = True
    long: bool = False
    since: float = 0.0
    worked: float = 0.0
    called: threading.Condition = field(default_factory=lambda: threading.Condition(_lock))


_waiting: list[_Run] = []
_running: list[_Run] = []


@contextmanager
def turn(*, urgent: bool = True) -> Iterator[None]:
    """Wait for this run's turn: if it is not urgent, until no other waits. Turns may be nested."""
    if getattr(_thread, "run", None):
        yield
        return
    _thread.run = run = _Run(time.monotonic() if urgent else math.inf)
    try:
        _queue(run)
        yield
    finally:
        _thread.run = None
        with _lock:
            _running.remove(run)
            _call_next()


def give_way() -> None:
    """Once this run's time is over, go to the back of the queue. Long jobs run one at a time."""
    run = getattr(_thread, "run", None)
    if run and time.monotonic() >= run.since + HEAD_START:
        with _lock:
            _running.remove(run)
            run.due, run.fresh = max(run.due, time.monotonic() + DEFERRED), False
            run.long = time.thread_time() > run.worked + _WORKING
            _call_next()
            _queue(run)


def _queue(run: _Run) -> None:
    with _lock:
        _waiting.append(run)
        while (delay := _delay(run)) != 0:
            run.called.wait(delay)
        _waiting.remove(run)
        _running.append(run)
        run.since, run.worked = time.monotonic(), time.thread_time()
        _call_next()


def _next() -> _Run | None:
    taken = any(run.long for run in _running)
    ready = (run for run in _waiting if not (run.long and taken))
    return min(ready, key=lambda run: run.due, default=None)


def _call_next() -> None:
    """Only that run is woken. To wake them all would cost most when the queue is longest."""
    if run := _next():
        run.called.notify()


def _delay(run: _Run) -> float | None:
    """The seconds until this run may start; None if it is not the next."""
    if run is not _next():
        return None
    starts = [other.since + HEAD_START - time.monotonic() for other in _running if other.fresh]
    return max([0, *starts])
