"""What the server does apart from pages: it serves plotly.js and the look, and warms up."""

import gc
import gzip
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from markovlik.plots.style import to_json
from markovlik.ui.explorer import views
from markovlik.ui.live import PLOTLY_JS

_HERE = Path(__file__).parent
STYLE = f"<style>{(_HERE / 'style.css').read_text(encoding='utf-8')}</style>"
LOGO = (_HERE / "logo.svg").read_text(encoding="utf-8")
ICON = LOGO.replace('viewBox="0 0 168 32"', 'viewBox="0 -6 44 44"')


@cache
def _packed() -> bytes:
    return gzip.compress(get_plotlyjs().encode(), compresslevel=4)


def _plotly(request: Request) -> Response:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_packed(), media_type="text/javascript", headers=headers)


ROUTES = [Route("/{base:path}" + PLOTLY_JS, _plotly)]


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    """Do the slow first things before any visitor is let in."""
    _packed()
    for subject in views.defaults():
        view = subject.view()
        to_json(view.contours(view.plane().shared(), None))
        to_json(view.curves(view.line().shared(), None))
    import_module("markovlik.ui.explorer.page")
    gc.freeze()  # later collections then skip everything loaded so far
    gc.set_threshold(20_000)  # by default a slider move sets off several
    yield
