"""The dashboard under test: in-process with AppTest, and served to a real Chromium.

The fixtures reach every test through conftest.py. `visit(path)` opens a page as a new visitor.
"""

import html
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from support import ROOT

PATIENCE = 60_000  # milliseconds


def app_test(page, **settings):
    """Run a page, named by its URL path, through app.py with these settings in its URL."""
    from streamlit.testing.v1 import AppTest
    from streamlit.util import calc_hash

    class Tab(AppTest):
        """Stands in for browser/address.js: `query_params` is the address bar."""

        address = None

        def _run(self, *given, **options):
            if self.address not in (None, self.query_params) and not self._page_hash:
                visit = self.session_state["_visit"]
                visit.settings, visit.shown = dict(self.query_params), dict.fromkeys(visit.shown)
                visit.instead = {}
            super()._run(*given, **options)
            told = max(notices(self, "address"), key=lambda data: data["messages"])
            self.address = dict(parse_qsl(told["query"], keep_blank_values=True))
            self.query_params = dict(self.address)
            return self

    app = Tab(ROOT / "tests" / "entry.py", default_timeout=120)
    app._page_hash = calc_hash(page)  # a deep link; switch_page would run the start page first
    app.query_params.update({key: str(value) for key, value in settings.items()})
    return app.run()


def words(app):
    """All that an AppTest page says through the kit, table cells included, as plain text."""
    assert not app.exception, app.exception[0].value
    bodies = " ".join(element.proto.body for element in app.main.get("html"))
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", bodies)).split())


def errors(app):
    """The error messages on an AppTest page."""
    bodies = "".join(element.proto.body for element in app.main.get("html"))
    return [html.unescape(text) for text in re.findall(r'role="alert">([^<]*)', bodies)]


def figures(app):
    """The figures on an AppTest page, by key, as dicts with `data` and `layout`."""
    return {data["name"]: json.loads(data["figure"]) for data in components(app, "plot")}


def components(app, name):
    """The data of each of our components of one kind on an AppTest page."""
    protos = (element.proto for element in app.get("bidi_component"))
    return [json.loads(proto.json) for proto in protos if proto.component_name == name]


def notices(app, kind):
    """The data of each notice of one kind on an AppTest page."""
    bodies = "".join(element.proto.body for element in app.get("html"))
    found = re.findall(f'mk-notice-{kind}" data-json="([^"]*)"', bodies)
    return [json.loads(unquote(data)) for data in found]


@contextmanager
def serve(script=ROOT / "app.py", *more):
    """A new server on a free loopback port, which has had no request. Yields (url, process)."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", str(script), *flags, *more]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, "no server started"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.kill()
        process.wait()


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch_options():
    return {"executable_path": chromium_path(), "args": ["--disable-gpu"]}


@contextmanager
def launch():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options())


def open_page(chromium, url, width=1280, height=720, **options):
    """A new visitor at `url`, in a browser context of their own."""
    return arrive(chromium.new_page(viewport={"width": width, "height": height}, **options), url)


def clear_storage(page, url):
    """Make the site at `url` a stranger to this page's browser, apart from its cached scripts."""
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
    stores = {"origin": origin, "storageTypes": "local_storage,cookies"}
    page.context.new_cdp_session(page).send("Storage.clearDataForOrigin", stores)


def arrive(page, url):
    """Take a new page to `url`. `page.requests` and `page.failures` list requests and JS errors."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    page.set_default_timeout(PATIENCE)
    page.requests, page.failures = [], []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("pageerror", lambda error: page.failures.append(error.stack or error.message))
    if url:
        page.goto(url)
        page.wait_for_selector("h1")
        settle(page)
    return page


def settle(page, rest=400):
    """Wait until the script has been at rest for `rest` ms and every visible figure is drawn.

    After an action prefer Playwright's `expect`, which waits for the very change.
    """
    page.evaluate("window.restless = performance.now()")
    page.wait_for_function(
        """(rest) => {
          const undrawn = [...document.querySelectorAll('.live:not([data-draws])')];
          const idle = document.querySelector('[data-test-script-state=notRunning]');
          const loading = document.querySelector('[data-testid=stSkeleton]');
          const unmounted = document.querySelector('[class*=st-key-plot_]:not(:has(.live))');
          const busy = !idle || loading || unmounted ||
            undrawn.some(plot => plot.clientWidth);
          if (busy) window.restless = performance.now();
          return performance.now() - window.restless > rest;
        }""",
        arg=rest,
        polling=50,
    )


def send_file(page, file):
    """Upload a path or a payload. Each upload gets a new box, and the old one lasts out the run."""
    from playwright.sync_api import expect

    box = page.locator(".st-key-data_bar input[type=file]")
    expect(box).to_have_count(1)
    box.set_input_files(file)


def settings(page):
    """The settings in the address bar."""
    return dict(parse_qsl(urlsplit(page.url).query, keep_blank_values=True))


def save(page, label):
    """Press the first button that saves this format, and give the file's path."""
    with page.expect_download() as download:
        page.get_by_role("button", name=re.compile(f"^(download icon )?{label}$")).first.click()
    return download.value.path()


def plot(page, key):
    """The Plotly element of `live.plot(key=key)`: `.evaluate("p => p.layout")` reads it."""
    return page.locator(f'.live[data-name="{key}"] .js-plotly-plot')


def slider(page, key):
    """The slider with this key: `.press("ArrowRight")` moves it and `.input_value()` reads it."""
    return page.locator(f".st-key-{key} input[type=range]")


@pytest.fixture(scope="session")
def chromium():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Chromium on PATH")
    with launch() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(chromium):
    with serve() as (url, _):
        yield url


@pytest.fixture(scope="session")
def profile(chromium, tmp_path_factory):
    """A browser context that keeps compiled scripts on disk, which nearly halves a page's cost."""
    folder = tmp_path_factory.mktemp("profile")
    with chromium.browser_type.launch_persistent_context(folder, **launch_options()) as context:
        yield context


@pytest.fixture
def visit(chromium, profile, server):
    """`visit("kimura?alpha=0.1", width=390)` gives a Playwright page, closed after the test.

    A test's first visitor uses `profile`, unless options ask for another kind of browser.
    """
    pages = []

    def visit(path="", width=1280, height=720, **options):
        size = {"width": width, "height": height}
        if pages or options:
            page = chromium.new_page(viewport=size, **options)
        else:
            page = profile.new_page()
            page.set_viewport_size(size)
            clear_storage(page, server)
        pages.append(page)
        return arrive(page, f"{server}/{path}")

    yield visit
    # Streamlit catches an error in a component's script, and shows it in the component's place.
    faults = []
    for page in pages:
        faults += page.locator(".stBidiComponent .stAlertContainer").all_inner_texts()
        if page.context is profile:
            for tab in profile.pages[1:]:  # the first is the blank one that it was launched with
                tab.goto("about:blank")  # what it stores on leaving must not reach the next test
                tab.close()
        else:
            page.context.close()
        faults += page.failures
        faults += [f"A request for {url}" for url in page.requests if leaves(url, server)]
    assert not faults, "\n".join(faults)


def leaves(request, server):
    return not request.startswith((f"{server}/", "data:", "blob:"))


def hold(page, key, *shares):
    """Take a slider's first thumb, and drag it to these shares of its track without letting go.

    Returns where the drag began.
    """
    page.locator(f".st-key-{key}").scroll_into_view_if_needed()
    track = page.locator(f".st-key-{key} [role=group]").bounding_box()
    thumb = slider(page, key).first.locator("xpath=../..").bounding_box()
    start, level = thumb["x"] + thumb["width"] / 2, thumb["y"] + thumb["height"] / 2
    page.mouse.move(start, level)
    page.mouse.down()
    for share in shares:
        page.mouse.move(track["x"] + share * track["width"], level)
    return start, level


def pixel(page, x, y):
    """Where a point of the first panel of contours is on the screen."""
    return plot(page, "contours").evaluate(
        """(plot, [x, y]) => {
          const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
          return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
        }""",
        [x, y],
    )
