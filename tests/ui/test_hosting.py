"""Two copies behind nginx on loopback, started and configured as docs/teaching.md says."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from browser import hold, leaves, open_page, plot, save, send_file, serve, settings, settle, slider
from playwright.sync_api import expect
from support import ROOT

import markovlik as mk

MANUAL = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
SECTION = MANUAL.split("\n## Serving behind nginx\n")[1].split("\n## ")[0]
COMMANDS, SITE = re.findall(r"(?ms)^```\w+\n(.*?)^```", SECTION)
NAME = "stats.localhost"  # Chromium takes it for loopback, and to Streamlit it is a foreign name
OUR_ROUTES = "/markovlik/markovlik-"
MAIN = """daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    log_format copies "$cookie_markovlik $upstream_addr $status $request_method $uri";
    access_log access.log copies;
    client_body_temp_path spool;
    proxy_temp_path spool;
    fastcgi_temp_path spool;
    uwsgi_temp_path spool;
    scgi_temp_path spool;
    {sites}
}}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def swap(text, changes):
    for old, new in changes.items():
        assert old in text, f"the manual no longer has {old}"
        text = text.replace(old, new)
    return text


@contextmanager
def nginx(folder, port):
    process = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        deadline = time.monotonic() + 60
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, "nginx did not start"
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def hosting(folder):
    """`url` is the manual's site. `strict` is the same, but refuses the dashboard's own routes."""
    if not shutil.which("nginx"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no nginx on PATH")
    certify = f"openssl req -x509 -nodes -newkey rsa:2048 -subj /CN={NAME} -keyout key -out pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    changes = {"/etc/ssl/certs/stats.pem": "pem", "/etc/ssl/private/stats.key": "key"}
    changes["stats.example.edu"] = NAME

    with ExitStack() as running:
        copies = {}
        for command in COMMANDS.splitlines():
            _, flag, port, *flags = shlex.split(command)
            assert flag == "--server.port" and "127.0.0.1" in flags
            url, process = running.enter_context(serve(ROOT / "app.py", *flags))
            changes[f"127.0.0.1:{port};"] = f"{url.removeprefix('http://')};"
            copies[url.removeprefix("http://")] = process

        ports = free_port(), free_port()
        shared, opening, server = swap(SITE, changes).rpartition("server {")
        refusal = f"location {OUR_ROUTES} {{ return 404; }}"
        sites = [
            opening + swap(server, {"listen 443 ssl;": f"listen 127.0.0.1:{port} ssl; {extra}"})
            for port, extra in zip(ports, ("", refusal), strict=True)
        ]
        (folder / "nginx.conf").write_text(MAIN.format(sites=shared + "".join(sites)))
        running.enter_context(nginx(folder, ports[1]))
        url, strict = (f"https://{NAME}:{port}/markovlik" for port in ports)
        yield SimpleNamespace(url=url, strict=strict, copies=copies, folder=folder)


@pytest.fixture(scope="module")
def host(chromium, tmp_path_factory):
    with hosting(tmp_path_factory.mktemp("nginx")) as running:
        yield running


@contextmanager
def visitor(chromium, base, path, cookies=None):
    page = open_page(chromium, f"{base}/{path}", ignore_https_errors=True, storage_state=cookies)
    try:
        yield page
        assert not page.failures and not page.locator(".stBidiComponent .stAlertContainer").count()
        assert not [request for request in page.requests if leaves(request, base)]
    finally:
        page.context.close()


def served(host, page):
    """From nginx's log, the copy, status, method and path of each of this visitor's requests."""
    [cookie] = [x["value"] for x in page.context.cookies() if x["name"] == "markovlik"]
    lines = (host.folder / "access.log").read_text().splitlines()
    return [line.split()[1:] for line in lines if line.startswith(cookie)]


def marked(page):
    """The guess that the first lesson's likelihood shows."""
    return plot(page, "likelihood").evaluate("p => p.data[1].x[0]")


def test_new_visitors_are_shared_out_and_a_deep_link_opens_on_either_copy(host, chromium):
    cookies = {}
    for _ in range(30):  # each goes to either copy with even chances
        page = chromium.new_page(ignore_https_errors=True)
        for _ in range(2):
            page.goto(f"{host.url}/_stcore/health")
        cookies[served(host, page)[0][0]] = page.context.storage_state()
        page.context.close()
        if len(cookies) == len(host.copies):
            break
    assert set(cookies) == set(host.copies)

    for copy, state in cookies.items():
        with visitor(chromium, host.url, "lessons?lesson=longer&order=10", state) as page:
            expect(slider(page, "order")).to_have_attribute("aria-valuetext", "10")
            expect(plot(page, "longer")).to_be_visible()
            assert {request[0] for request in served(host, page)} == {copy}


def test_a_figure_follows_a_held_slider_and_links_stay_under_the_path(host, chromium):
    with visitor(chromium, host.url, "lessons?lesson=chain") as page:
        hold(page, "guess", 0.3, 0.25)
        expect(slider(page, "guess")).not_to_have_value("0.6")
        guess = float(slider(page, "guess").input_value())
        expect(page.get_by_text(f"The likelihood is {guess:.2f}²")).to_be_visible()
        assert "guess" not in settings(page)
        page.mouse.up()
        expect(page).to_have_url(f"{host.url}/lessons?lesson=chain&guess={guess}")
        frames = [status for _, status, _, path in served(host, page) if path.endswith("/frame")]
        assert set(frames) == {"200"}

        page.get_by_role("link", name="Explore this chain").click()
        expect(plot(page, "contours")).to_be_visible()
        assert page.url.startswith(f"{host.url}/two_state")


def test_without_our_routes_figures_draw_and_a_slider_waits_for_its_release(host, chromium):
    with visitor(chromium, host.strict, "lessons?lesson=chain") as page:
        expect(page.locator(".hop-tape i").nth(1)).to_be_visible()
        with page.expect_response(re.compile("/frame$")) as asked:
            hold(page, "guess", 0.3, 0.25)
        assert not asked.value.ok
        settle(page)
        guess = float(slider(page, "guess").input_value())
        assert marked(page) == 0.6 != guess
        page.mouse.up()
        expect(page).to_have_url(f"{host.strict}/lessons?lesson=chain&guess={guess}")
        settle(page)
        assert marked(page) == guess
        ours = [status for _, status, _, path in served(host, page) if path.startswith(OUR_ROUTES)]
        assert set(ours) == {"404"}


def test_an_upload_and_a_download_pass(host, chromium):
    bases = "".join(mk.simulate(mk.models.k80(), [0.2, 0.3], 3_000_000, rng=1)[0])
    file = {"name": "simulated.fasta", "mimeType": "text/plain", "buffer": f">x\n{bases}".encode()}
    with visitor(chromium, host.url, "fit") as page:
        spooled = (host.folder / "spool").stat().st_mtime_ns
        send_file(page, file)
        expect(page.get_by_text("3,000,000").first).to_be_visible()
        settle(page)
        saved = json.loads(save(page, "JSON").read_text(encoding="utf-8"))
        assert "3,000,000" in json.dumps(saved["Data"])
        assert (host.folder / "spool").stat().st_mtime_ns == spooled


def test_the_other_copy_takes_over(chromium, tmp_path):
    with hosting(tmp_path) as host, visitor(chromium, host.url, "lessons?lesson=longer") as page:
        [copy] = {copy for copy, *_ in served(host, page)}
        slider(page, "order").press("End")
        expect(page).to_have_url(re.compile("order=100$"))
        settle(page)
        with page.expect_websocket() as again:
            host.copies[copy].kill()
        again.value.wait_for_event("framereceived")
        settle(page)
        slider(page, "order").press("ArrowLeft")
        expect(page).to_have_url(re.compile("lesson=longer&order=20$"))
