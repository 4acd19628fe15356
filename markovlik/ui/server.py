"""What the server does apart from pages: it serves scripts, frames and the look, and warms up."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

from markovlik.plots.style import to_json
from markovlik.ui import assets, frames
from markovlik.ui.explorer import views

_HERE = Path(__file__).parent
STYLE = f"<style>{(_HERE / 'style.css').read_text(encoding='utf-8')}</style>"
LOGO = (_HERE / "logo.svg").read_text(encoding="utf-8")
ICON = LOGO.replace('viewBox="0 0 168 32"', 'viewBox="0 -6 44 44"')


ROUTES = [frames.ROUTE, assets.ROUTE]


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    """Do the slow first things before any visitor is let in."""
    assets.content("plotly.js", packed=True)
    for subject in views.defaults():
        view = subject.view()
        to_json(view.contours(view.plane().shared(), None))
        to_json(view.curves(view.line().shared(), None))
    import_module("markovlik.ui.explorer.page")
    gc.freeze()  # later collections then skip everything loaded so far
    gc.set_threshold(20_000)  # by default a slider move sets off several
    yield
