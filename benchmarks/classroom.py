"""A class on one server: `python -m benchmarks.classroom [--only SCENE ...] [--minutes 20]`.

Fifty visitors share the four efficiency pages. Each moves one of its page's sliders every 2 s, to
a random value. A move is timed from when it was due, and it is served if the run ends on that value
and a changed figure before the visitor's next move. In the scene "drag" and in a soak, ten of them
also hold a slider and sweep it between their moves. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import random
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection

import numpy as np
import psutil

from benchmarks.harness import ROOT, report
from benchmarks.visitor import PATIENCE, Visitor
from markovlik.limits import MAX_CELLS, MAX_UPLOAD
from markovlik.ui.screens.experiments import LENGTHS, REPLICATES

VISITORS, DRAGGING, PERIOD = 50, 10, 2.0
MOST_RATIO, MOST_MEMORY = 10, 1e9
MOST_GROWTH = 0.05
"""Memory has levelled off if it grows by less than this share in the second half of a soak."""
SLIDERS: dict[str, dict[str, tuple[float, float]]] = {
    "two_state": {"alpha": (0.01, 0.99), "beta": (0.01, 0.99)},
    "equicorrelation": {
        "rho": (0.01, 0.99),
        "p1": (0.05, 0.35),
        "p2": (0.05, 0.6),
        "order": (2, 100),
    },
    "random_walk": {"p": (0.01, 0.99), "k": (3, 100), "order": (2, 100)},
    "kimura": {
        "alpha": (0.005, 0.2),
        "beta": (0.005, 0.2),
        "gamma": (0.005, 0.55),
        "delta": (0.005, 0.55),
        "order": (2, 100),
    },
}
"""Where each slider is moved: any values from these ranges make a valid chain."""


@dataclass
class Move:
    seconds: float
    answered: bool
    frames: int = 0

    @property
    def served(self) -> bool:
        return self.answered and self.seconds < PERIOD


@contextmanager
def serve() -> Iterator[tuple[str, psutil.Process]]:
    """A new server on a free loopback port, from the moment that it says it is ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", "app.py", *flags]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + PATIENCE
        while not _ready(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The server did not start.")
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()


def _ready(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        try:
            connection.request("GET", "/_stcore/health")
        except ConnectionRefusedError:
            return False
        return connection.getresponse().status == 200


async def move(visitor: Visitor, rng: random.Random, due: float, drags: bool = False) -> Move:
    """With `drags` the slider is held, and swept over its range, until its release is due."""
    key, (low, high) = rng.choice(list(SLIDERS[visitor.page].items()))
    step = visitor.controls[key].element.step
    ticks = range(round(low / step), round(high / step) + 1)
    tick = next(t for t in rng.sample(ticks, 2) if t != round(visitor.value(key) / step))

    def position() -> float:
        return round(ticks[int(len(ticks) * (time.monotonic() / PERIOD % 1))] * step, 12)

    frames = await visitor.drag(key, position, due) if drags else 0
    await asyncio.sleep(due - time.monotonic())
    answered = await visitor.move(key, round(tick * step, 12))
    return Move(time.monotonic() - due, answered, frames)


class Room:
    """A server and its visitors. `missed` lists the targets that did not hold."""

    def __init__(self, url: str, server: psutil.Process) -> None:
        self.url, self.server, self.rng = url, server, random.Random(1)
        self.visitors: list[Visitor] = []
        self.missed: list[str] = []
        self.lone = float("nan")

    def check(self, what: str, holds: bool, figure: str, detail: str) -> None:
        report(what, figure + ("" if holds else ", MISSED"), detail)
        if not holds:
            self.missed.append(what)

    def cpu(self) -> float:
        return sum(self.server.cpu_times()[:2])

    async def alone(self) -> None:
        """The server's first visitor, on each page in turn."""
        ready, moves, opening = time.monotonic(), [], 0.0
        for page in SLIDERS:
            visitor = await Visitor(self.url, page).open()
            opening = opening or time.monotonic() - ready
            for _ in range(30):
                moves.append(await move(visitor, self.rng, time.monotonic() + 0.02))
            await visitor.close()
        self.lone = float(np.median([m.seconds for m in moves]))
        first = opening + moves[0].seconds
        detail = f"the page {opening:.2f} s, the move {1e3 * moves[0].seconds:.0f} ms"
        self.check("A new server's first move", first < PERIOD, f"{first:.2f} s", detail)
        detail = f"{sum(m.served for m in moves)} of {len(moves)} moves served"
        served = all(m.served for m in moves)
        self.check("A lone visitor", served, f"median {1e3 * self.lone:.0f} ms", detail)

    async def enter(self) -> None:
        start, pages = time.monotonic(), list(SLIDERS)
        arrivals = (Visitor(self.url, pages[i % len(pages)]).open() for i in range(VISITORS))
        self.visitors = await asyncio.gather(*arrivals)
        report(f"{VISITORS} visitors arriving at once", f"{time.monotonic() - start:.1f} s")

    async def lesson(
        self, what: str, meanwhile: Awaitable[str], *, strict: bool, dragging: int = 0
    ) -> None:
        """The class moves its sliders until `meanwhile` ends. `strict` adds the target ratio."""
        start, used, moves = time.monotonic(), self.cpu(), list[Move]()
        task = asyncio.ensure_future(meanwhile)

        async def pupil(visitor: Visitor, rng: random.Random) -> None:
            due, drags = start + rng.uniform(0, PERIOD), visitor in self.visitors[:dragging]
            while not task.done():  # every wait in it is bounded by PATIENCE or --minutes
                moves.append(await move(visitor, rng, due, drags))
                due += PERIOD
                while due < time.monotonic():  # a move that could not be made was not served
                    moves.append(Move(time.monotonic() - due, False))
                    due += PERIOD

        seeds = [random.Random(self.rng.random()) for _ in self.visitors]
        await asyncio.gather(*map(pupil, self.visitors, seeds))
        served = sum(m.served for m in moves)
        median, slow, worst = np.percentile([m.seconds for m in moves], [50, 95, 100])
        load = (self.cpu() - used) / (time.monotonic() - start)
        self.check(
            what,
            served == len(moves) and (not strict or slow <= MOST_RATIO * self.lone),
            f"{served:,} of {len(moves):,} moves served, "
            f"95th percentile {slow / self.lone:.1f} × the lone median",
            f"median {1e3 * median:.0f} ms, 95th {1e3 * slow:.0f} ms, worst {1e3 * worst:.0f} ms; "
            f"{load:.2f} cores; {self.server.memory_info().rss / 1e6:.0f} MB; {task.result()}",
        )
        if dragging:
            rate = sum(m.frames for m in moves) / dragging / (time.monotonic() - start)
            report("Each held slider", f"{rate:.1f} frames a second")

    async def study(self) -> str:
        query = f"model=kimura6&n={LENGTHS[-1]}&replicates={REPLICATES[-1]}"
        start = time.monotonic()
        visitor = await Visitor(self.url, "finite_samples", query).open()
        await visitor.close()
        if "To share the server" not in "".join(visitor.words):
            raise RuntimeError("This study is under the page's cap, so it is not the largest.")
        return f"the study took {time.monotonic() - start:.0f} s"

    async def fit(self, name: str, content: bytes, symbols: int) -> str:
        visitor = await Visitor(self.url, "fit").open()
        start = time.monotonic()
        await visitor.upload(name, content)
        await visitor.close()
        if visitor.errors or not visitor.figures or f"{symbols:,}" not in "".join(visitor.words):
            raise RuntimeError(f"{name} was not fitted: {visitor.errors}")
        return f"{len(content) / 1e6:.0f} MB took {time.monotonic() - start:.0f} s"

    async def soak(self, minutes: int) -> str:
        sizes = []
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            sizes.append(self.server.memory_info().rss)
            report(f"Memory after {minute} min", f"{sizes[-1] / 1e6:.0f} MB")
        growth = sizes[-1] / sizes[(minutes - 1) // 2] - 1
        holds = max(sizes) < MOST_MEMORY and growth < MOST_GROWTH
        detail = f"{growth:+.1%} in the second half"
        self.check("Memory", holds, f"at most {max(sizes) / 1e6:.0f} MB", detail)
        return f"{minutes} min"


def fasta() -> tuple[bytes, int]:
    """Simulated DNA in lines of 60, as large as an upload may be, and its number of symbols."""
    shape = ((MAX_UPLOAD - 100) // 61, 61)
    codes = np.random.default_rng(1).integers(4, size=shape, dtype=np.uint8)
    lines = np.frombuffer(b"ACGT", np.uint8)[codes]
    lines[:, -1] = ord("\n")
    return b">simulated\n" + lines.tobytes(), 60 * len(lines)


def table() -> tuple[bytes, int]:
    """Simulated visits, 100 to a subject, with as many cells as a table may have."""
    rng, subjects = np.random.default_rng(1), MAX_CELLS // 300 - 1
    row = "".join(f"subject000000,{day:02},?\n" for day in range(100)).encode()
    lines = np.tile(np.frombuffer(row, np.uint8).reshape(100, -1), (subjects, 1, 1))
    digits = np.arange(subjects)[:, None] // 10 ** np.arange(5, -1, -1) % 10
    lines[..., 7:13] += digits[:, None].astype(np.uint8)
    lines[..., -2] = rng.integers(ord("a"), ord("e"), lines.shape[:2], np.uint8)
    return b"subject,time,state\n" + lines.tobytes(), 100 * subjects


FILES: dict[str, Callable[[], tuple[bytes, int]]] = {"fasta": fasta, "csv": table}
SCENES = ["class", "drag", "study", *FILES]


async def run(room: Room, scenes: list[str], minutes: int, seconds: int) -> None:
    await room.alone()
    await room.enter()
    lesson = partial(room.lesson, strict=False)
    if minutes:
        await lesson("The class, ten dragging", room.soak(minutes), dragging=DRAGGING)
    if "class" in scenes:
        await room.lesson("The class", asyncio.sleep(seconds, f"{seconds} s"), strict=True)
    if "drag" in scenes:
        wait = asyncio.sleep(seconds, f"{seconds} s")
        await lesson("The class, ten dragging", wait, dragging=DRAGGING)
    if "study" in scenes:
        await lesson("Beside the largest study", room.study())
    for kind in filter(scenes.__contains__, FILES):
        what = f"Beside the largest {kind.upper()} file"
        await lesson(what, room.fit(f"simulated.{kind}", *FILES[kind]()))
    await asyncio.gather(*(visitor.close() for visitor in room.visitors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENES, help="run only these scenes")
    parser.add_argument("--minutes", type=int, default=0, help="soak, and report the memory")
    parser.add_argument("--seconds", type=int, default=30, help='of the scenes "class" and "drag"')
    options = parser.parse_args()
    with serve() as (url, server):
        room = Room(url, server)
        scenes = options.only or ([] if options.minutes else SCENES)
        asyncio.run(run(room, scenes, options.minutes, options.seconds))
    sys.exit(bool(room.missed))


if __name__ == "__main__":
    main()
