"""The scripts that the browser runs: plotly.js, and the modules in browser/."""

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

_MODULES = {
    path.name: path.read_bytes() for path in Path(__file__).with_name("browser").glob("*.js")
}
_MARK = zlib.crc32(b"".join(sorted(_MODULES.values())))
FOLDER = f"markovlik-{plotly.__version__}-{_MARK:08x}"
"""Its name changes with its scripts, so a browser may keep them for good."""


def component(module: str, function: str) -> Any:
    """A Streamlit component that calls a function of a module in browser/.

    Streamlit sends a component's script with each of its updates, so this one only imports.
    """
    source = f'import(new URL("{FOLDER}/{module}.js", location))'
    script = f"export default async (component) =>\n(await {source}).{function}(component)"
    return st.components.v2.component(function, js=script, isolate_styles=False)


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
