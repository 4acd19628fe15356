"""Running a call in another process, so that it cannot hold up the other visitors."""

import os
import pickle
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from markovlik.common import Progress
from markovlik.errors import LimitError, MarkovlikError

T = TypeVar("T")
_outside = threading.Lock()


def elsewhere(function: Callable[..., T], *given: Any, progress: Progress, **options: Any) -> T:
    """`function(*given, progress=progress, **options)`, in a new process that ends with the call.

    The call and its result, or its MarkovlikError, pass through pipes and never touch the disk.
    One such process runs at a time, which bounds their memory.
    """
    while not _outside.acquire(timeout=0.25):
        progress(0.0)
    try:
        return cast(T, _ask((function, given, options), progress))
    finally:
        _outside.release()


def _ask(call: tuple, progress: Progress) -> object:
    # -P keeps the working folder, where a user may have a random.py, off the child's path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()"]
    path = [sysconfig.get_path("stdlib"), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    child = subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    asking, answering = cast(tuple[IO[bytes], IO[bytes]], (child.stdin, child.stdout))
    try:
        _send(call, asking)
        while isinstance(message := pickle.load(answering), float):
            progress(message)
    except (EOFError, OSError, pickle.UnpicklingError):
        raise LimitError(
            "The server could not finish this job. Its log gives the reason, unless memory ran "
            "out. Try a part of the data, or the `markovlik` command on your own computer."
        ) from None
    finally:
        child.kill()
        with suppress(OSError), child:
            pass
    if isinstance(message, MarkovlikError):
        raise message
    return message[0]


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _work() -> None:
    """The child's side, which `_ask` starts by name."""
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr
    function, given, options = pickle.load(sys.stdin.buffer)
    try:
        _send([function(*given, progress=lambda done: _send(float(done), pipe), **options)], pipe)
    except MarkovlikError as error:
        _send(error, pipe)
