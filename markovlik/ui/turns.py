"""Sharing one Python process among a class.

Streamlit gives each run a thread, and threads that run together spend much of their time passing
Python's lock about. So runs queue, long jobs rejoin the queue as they go, and work that would hold
the lock for seconds goes to another process (elsewhere.py).
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

HEAD_START = 0.15
"""Seconds for which a run has the process to itself. The next one then starts beside it."""


@dataclass
class _Place:
    begun: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    since: float = 0.0


_queue: list[_Place] = []
_joining, _thread = threading.Lock(), threading.local()


@contextmanager
def turn() -> Iterator[None]:
    """Wait for those who came earlier, each for at most its head start. Turns may be nested."""
    if getattr(_thread, "inside", False):
        yield
        return
    with _queued():
        _thread.inside, _thread.until = True, time.monotonic() + HEAD_START
        try:
            yield
        finally:
            _thread.inside = False


def give_way() -> None:
    """Once this run's head start is over, let the runs that are now waiting go first."""
    if time.monotonic() >= getattr(_thread, "until", 0):
        with _queued():
            pass


@contextmanager
def _queued() -> Iterator[None]:
    place = _Place()
    with _joining:
        ahead, _queue[:] = _queue[:], [place]
    for other in ahead:
        other.begun.wait()
        other.ended.wait(other.since + HEAD_START - time.monotonic())
    place.since = time.monotonic()
    place.begun.set()
    try:
        yield
    finally:
        place.ended.set()
