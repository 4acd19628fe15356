"""The scripts that the browser runs: plotly.js, and the modules in browser/.

A route of our own serves them packed, and to be kept for good. Where a host does not pass that
route, the browser takes them from Streamlit's route for components.
"""

import gzip
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import plotly
import streamlit as st
from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from streamlit.components.v1 import declare_component

_BROWSER = Path(__file__).with_name("browser")
_MODULES = {path.name: path.read_bytes() for path in _BROWSER.glob("*.js")}
_MARK = zlib.crc32(b"".join(sorted(_MODULES.values())))
FOLDER = f"markovlik-{plotly.__version__}-{_MARK:08x}"
"""Its name changes with its scripts, so a browser may keep them for good."""


def component(module: str, function: str) -> Any:
    """A Streamlit component that calls a function of a module in browser/.

    Streamlit sends a component's script with each of its updates, so this one only imports.
    The route is chosen once for a tab, since the modules share their state. The function may return
    a clean-up, for when the component has left the page. Streamlit also asks for one when an update
    overtakes another, which must not take the figure away.
    """
    script = f"""
const from = (folder, name) => import(new URL(`${{folder}}/${{name}}.js`, location));
const [own, spare] = ["{FOLDER}", "{_spare_folder()}"];
window.markovlikFolder ??= from(own, "address").then(() => own, () => spare);
export default async (component) => {{
  const cleanUp = await (await from(await markovlikFolder, "{module}")).{function}(component);
  return () => component.parentElement.isConnected || cleanUp?.();
}};"""
    return st.components.v2.component(function, js=script, isolate_styles=False)


@cache
def _spare_folder() -> str:
    """Have Streamlit serve the modules, and plotly.js where browser/plot.js looks for it."""
    declare_component("plotly", path=Path(plotly.__file__).with_name("package_data"))
    return f"component/{declare_component('browser', path=_BROWSER).name}"


@cache
def content(name: str, *, packed: bool) -> bytes:
    plain = _MODULES.get(name) or get_plotlyjs().encode()
    return gzip.compress(plain, compresslevel=4) if packed else plain


def _script(request: Request) -> Response:
    if (name := request.path_params["name"]) not in ("plotly.js", *_MODULES):
        return Response(status_code=404)
    accepted = request.headers.get("Accept-Encoding", "").replace(" ", "").split(",")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if packed := "gzip" in accepted:
        headers["Content-Encoding"] = "gzip"
    return Response(content(name, packed=packed), media_type="text/javascript", headers=headers)


ROUTE = Route(f"/{{base:path}}{FOLDER}/{{name}}", _script)
