"""Figures and headlines that follow a slider while it is held.

Streamlit hears of a slider only on its release, and a rerun costs the browser a tenth of a second.
So browser/drag.js asks for frames by a route of our own, each once the last has arrived. A frame
runs the page's own function on a copy of the visit, in which controls only give their values and
figures are only collected. The release is an ordinary rerun, and so always has the last word.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from markovlik.errors import MarkovlikError
from markovlik.limits import MAX_FRAME_REQUEST
from markovlik.ui import assets, turns, visits
from markovlik.ui.visits import Visit, as_text

T = TypeVar("T")
PART: ContextVar[Callable[[], object] | None] = ContextVar("part", default=None)
"""The followed part of the page that is being drawn."""


@dataclass(frozen=True)
class Slider:
    """A followed slider. One over a list has its `rungs`, of which the browser gives the place."""

    part: Callable[[], object]
    label: str
    rungs: list[object] | None
    on_change: Callable[[], None] | None


def follow(part: Callable[..., T], *given: Any) -> T:
    """`part(*given)`, which is also called for each frame while a slider that it draws is held.

    Its first `kit.say(..., "answer")` and its figures then follow the slider. It may use `kit`,
    `live.plot` and containers made earlier. Any call of Streamlit goes under `if not kit.held()`.
    """
    with visits.holding(PART, partial(part, *given)):
        return part(*given)


def held() -> bool:
    """Whether this is a frame for a held slider, where nothing can be drawn with Streamlit."""
    return visits.STAND_IN.get() is not None


def moved() -> set[str]:
    """The keys of the held sliders that are not where the page last drew them.

    A frame with any is followed by another or by a rerun, so it may be drawn more roughly.
    """
    frame = visits.current().frame
    return set(frame["moved"]) if frame else set()


def on_screen(figure: str) -> bool:
    """Whether this is a frame, and its visitor can see the figure with this key."""
    frame = visits.current().frame
    return frame is not None and figure in frame["seen"]


def offer(key: str, label: str, rungs: list[object] | None, on_change: Any) -> None:
    """Note a slider that is being drawn: it is followed if it lies in a followed part."""
    followed = visits.current().followed
    if part := PART.get():
        followed[key] = Slider(part, label, rungs, on_change)
    else:
        followed.pop(key, None)


def headline(words: str, kind: str) -> None:
    """Give the frame its answer, or the error that stands in its place."""
    frame = visits.current().frame
    if frame is not None and kind in ("answer", "error"):
        frame.setdefault("headline", {"words": words, "kind": kind})


def draw(visit: Visit, values: dict[str, list[float]], seen: Sequence[str] = ()) -> dict[str, Any]:
    """The `figures` by name, and the `headline`, with these sliders at these values.

    `seen` names the figures that are on the screen.
    """
    sliders = {key: visit.followed[key] for key in values}
    asked = {
        key: slider.rungs[int(values[key][0])] if slider.rungs else values[key]
        for key, slider in sliders.items()
    }
    frame: dict[str, Any] = {
        "keys": list(values),
        "query": urlencode(visit.address),
        "moved": [key for key in values if as_text(asked[key]) != visit.showing(key)],
        "seen": seen,
        "figures": {},
    }
    own = {name: getattr(visit, name).copy() for name in ("kept", "shown")}
    visit.frames += 1
    with (
        turns.turn(urgent=False),
        visits.holding(visits.STAND_IN, replace(visit, frame=frame, **own)),
    ):
        for key, slider in sliders.items():
            visits.go({key: asked[key]})
            if slider.on_change and len(sliders) == 1:  # a figure's point sets two, and calls none
                slider.on_change()
        try:
            slider.part()
        except MarkovlikError as error:
            headline(str(error), "error")
    return frame


def _values(visit: Visit, asked: dict[str, Any]) -> dict[str, list[float]]:
    """A point names its sliders by key. A slider is known by the class that Streamlit gives it.

    Keys that differ only in signs or Greek letters get the same class, so its label must match too.
    """
    values = asked.get("point") or {
        key: asked["values"]
        for key, slider in list(visit.followed.items())
        if f"st-key-{re.sub('[^a-zA-Z0-9_-]', '-', key)}" in asked["classes"]
        and asked["label"].startswith(slider.label)
    }
    for key, numbers in values.items():
        rungs = visit.followed[key].rungs
        if rungs and numbers[0] not in range(len(rungs)):
            raise ValueError(numbers)
    return {key: list(map(float, numbers)) for key, numbers in values.items()}


async def _frame(request: Request) -> Response:
    if not 0 < int(request.headers.get("Content-Length", 0)) <= MAX_FRAME_REQUEST:
        return Response(status_code=413)
    try:
        asked = json.loads(await request.body())
        visit = visits.BY_TOKEN[asked["token"]]
        values, seen = _values(visit, asked), list(map(str, asked.get("seen", ())))
    except (ValueError, LookupError, TypeError, AttributeError):
        return Response(status_code=400)
    if not values:  # this slider waits for its release
        return Response(status_code=204)
    return JSONResponse(await run_in_threadpool(draw, visit, values, seen))


ROUTE = Route(f"/{{base:path}}{assets.FOLDER}/frame", _frame, methods=["POST"])
