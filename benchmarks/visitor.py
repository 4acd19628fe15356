"""A visitor without a browser: it says to the server what Streamlit's page would say.

Each request carries the page, the query string, the state of every control, the fragment of the
control that was touched and the hashes of the large messages kept from the last two runs.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

from markovlik.ui.assets import FOLDER

PATIENCE = 300
"""Seconds after which a request is given up."""
DRAWING = 1 / 30
"""Seconds that a quick browser takes to draw a frame."""
_AGE = 2
_ADDRESS = re.compile('mk-notice-address" data-json="([^"]*)"')
_CONTROLS = ("slider", "selectbox", "button_group", "number_input", "checkbox", "file_uploader")
_FINISHED = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


@dataclass
class Control:
    state: WidgetState
    fragment: str
    element: Any


class Visitor:
    """One tab at one page. `figures`, `words` and `errors` are what its last run brought."""

    def __init__(self, url: str, page: str, query: str = "") -> None:
        self.url, self.page, self.query = url, page, query
        self.controls: dict[str, Control] = {}
        self.figures: dict[str, int] = {}
        self.words: list[str] = []
        self.errors: list[str] = []
        self._kept: dict[str, tuple[int, ForwardMsg]] = {}
        self.settings: dict[str, str] = {}
        self._script = self._session = self._token = ""
        self._runs = 0

    async def open(self) -> "Visitor":
        address = self.url.replace("http", "ws", 1) + "/_stcore/stream"
        self._socket = await connect(
            address, max_size=None, ping_interval=None, proxy=None, open_timeout=PATIENCE
        )
        await self.run()
        if self.errors or not self.figures:
            raise RuntimeError(f"{self.page} did not open on a figure: {self.errors}")
        return self

    async def close(self) -> None:
        await self._socket.close()

    def value(self, key: str) -> float:
        return self.controls[key].state.double_array_value.data[0]

    async def move(self, key: str, value: float) -> bool:
        """Move a slider. True if the run ended, without an error, on that value and a new plot."""
        control, before = self.controls[key], self.figures
        control.state.double_array_value.data[:] = [value]
        written = self.settings.get(key)
        await self.run(control.fragment)
        now = self.settings.get(key)  # a default is left out of the URL
        taken = now != written and (now is None or abs(float(now) - value) < 1e-9)
        redrawn = any(figure != before.get(name) for name, figure in self.figures.items())
        return taken and redrawn and not self.errors

    async def drag(self, key: str, position: Callable[[], float], until: float) -> int:
        """Hold a slider until this time, as browser/drag.js does. Returns the number of frames."""
        place = urlsplit(self.url)
        reader, writer = await asyncio.open_connection(place.hostname, place.port)
        asked = {"token": self._token, "classes": [f"st-key-{key}"]}
        asked["label"], frames = self.controls[key].element.label, 0
        while (start := time.monotonic()) < until:
            body = json.dumps(asked | {"values": [position()]})
            head = f"POST /{FOLDER}/frame HTTP/1.1\r\nHost: {place.netloc}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            length = int(headers.partition("content-length:")[2].split()[0])
            frames += bool(json.loads(await reader.readexactly(length))["figures"])
            await asyncio.sleep(start + DRAWING - time.monotonic())
        writer.close()
        return frames

    async def upload(self, name: str, content: bytes) -> None:
        """Choose a file in the page's upload box, and wait for the page's answer."""
        request = BackMsg()
        request.file_urls_request.request_id = name
        request.file_urls_request.session_id = self._session
        request.file_urls_request.file_names.append(name)
        await self._socket.send(request.SerializeToString())
        place = (await self._until("file_urls_response")).file_urls_response.file_urls[0]
        await asyncio.to_thread(self._put, place.upload_url, name, content)
        box = next(control for key, control in self.controls.items() if key.startswith("files_"))
        box.state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=place.file_id, file_urls=place
        )
        await self.run(box.fragment)

    async def run(self, fragment: str = "") -> None:
        request = BackMsg()
        state = request.rerun_script
        state.query_string, state.fragment_id = self.query, fragment
        state.page_script_hash, state.page_name = self._script, "" if self._script else self.page
        held = (control.state for control in self.controls.values())
        state.widget_states.widgets.extend(one for one in held if one.WhichOneof("value"))
        state.cached_message_hashes.extend(self._kept)
        context = state.context_info
        context.url, context.locale = f"{self.url}/{self.page}", "en-US"
        context.timezone, context.timezone_offset = "UTC", 0
        context.is_embedded, context.color_scheme = False, "light"
        self.figures, self.words, self.errors = {}, [], []
        self._drawn: set[str] = set()
        await self._socket.send(request.SerializeToString())
        while (end := (await self._until("script_finished")).script_finished) not in _FINISHED:
            if end == ForwardMsg.FINISHED_WITH_COMPILE_ERROR:
                raise RuntimeError(f"{self.page} does not compile.")
        if end == ForwardMsg.FINISHED_SUCCESSFULLY:
            self.controls = {k: c for k, c in self.controls.items() if k in self._drawn}
        self._runs += 1
        self._kept = {h: kept for h, kept in self._kept.items() if self._runs - kept[0] <= _AGE}

    def _put(self, path: str, name: str, content: bytes) -> None:
        head = f'--end\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        parts: Any = iter([head.encode(), memoryview(content), b"\r\n--end--\r\n"])
        with requests.Session() as http:
            http.trust_env = False
            http.get(f"{self.url}/_stcore/health", timeout=PATIENCE)
            headers = {
                "X-Xsrftoken": str(http.cookies["_streamlit_xsrf"]),
                "Content-Type": "multipart/form-data; boundary=end",
            }
            reply = http.put(self.url + path, parts, headers=headers, timeout=PATIENCE)
            reply.raise_for_status()

    async def _until(self, wanted: str) -> ForwardMsg:
        async with asyncio.timeout(PATIENCE):
            while True:
                message = ForwardMsg.FromString(await self._socket.recv(decode=False))
                if message.ref_hash:
                    message = self._kept[message.ref_hash][1]
                if message.metadata.cacheable:
                    self._kept[message.hash] = (self._runs, message)
                kind = message.WhichOneof("type")
                if kind == wanted:
                    return message
                if kind == "delta" and message.delta.HasField("new_element"):
                    self._note(message.delta.new_element, message.delta.fragment_id)
                elif kind == "navigation":
                    self._script = message.navigation.page_script_hash
                elif kind == "new_session":
                    self._session = message.new_session.initialize.session_id

    def _note(self, element: Any, fragment: str) -> None:
        kind = element.WhichOneof("type")
        part = getattr(element, kind)
        if kind == "html" and (notice := _ADDRESS.search(part.body)):
            data = json.loads(unquote(notice[1]))
            self.settings, self._token = dict(parse_qsl(data["query"])), data["token"]
        elif kind == "bidi_component" and part.component_name == "plot":
            data = json.loads(part.json)
            self.figures[data["name"]] = hash(data["figure"])
        elif kind == "html":
            self.words.append(part.body)
            self.errors += [part.body] * ('role="alert"' in part.body)
        elif kind == "exception":
            self.errors.append(part.message)
        elif kind in _CONTROLS:
            self._hold(kind, part, fragment)

    def _hold(self, kind: str, part: Any, fragment: str) -> None:
        """A control keeps its state unless it is new or the server sets it."""
        key = part.id.split("-", 2)[2]
        self._drawn.add(key)
        old, told = self.controls.get(key), getattr(part, "set_value", False)
        known = old is not None and old.state.id == part.id
        state = old.state if old and known else WidgetState(id=part.id)
        self.controls[key] = Control(state, fragment, part)
        if not told:
            return
        if kind == "slider" and part.options:
            state.string_array_value.data[:] = part.raw_value
        elif kind == "slider":
            state.double_array_value.data[:] = part.value
        elif kind == "selectbox":
            state.string_value = part.raw_value
        elif kind == "button_group":
            state.string_array_value.data[:] = part.raw_values
        elif kind == "checkbox":
            state.bool_value = part.value
        elif part.data_type == part.INT:
            state.int_value = int(part.value)
        else:
            state.double_value = part.value
