"""Data and their settings belong together: each case in a real browser."""

import csv
import html
import json
import re
import shutil
import subprocess
from urllib.parse import parse_qsl, urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
from browser import send_file, settle
from playwright.sync_api import expect

import markovlik as mk

SKIES = np.random.default_rng(1).choice(["été", "pluie", "brume"], 300)
WEATHER = "\n".join(["sky", *SKIES]).encode()


def dna(seed):
    return f">r\n{''.join(np.random.default_rng(seed).choice(list('ACGT'), 400))}\n".encode()


def drop(page, name, content, then):
    """Upload a file, and wait for the page to say this."""
    send_file(page, {"name": name, "mimeType": "text/plain", "buffer": content})
    says(page, then)


def says(page, words):
    expect(page.locator("body")).to_contain_text(words)
    settle(page)


def pick(page, key, option):
    page.locator(f".st-key-{key} input").scroll_into_view_if_needed()
    settle(page)  # or the scrolling would close the menu
    page.locator(f".st-key-{key} input").click()
    page.get_by_role("option", name=option).click()
    settle(page)


def shown(page, key):
    return page.locator(f".st-key-{key} input").input_value()


def menu(page, title):
    page.get_by_test_id("stTopNavSection").filter(has_text="Your data").first.click()
    page.get_by_role("menuitem", name=title).click()
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


def merge(page, text):
    if not (box := page.get_by_role("textbox", name="Merge states")).is_visible():
        page.get_by_text("Change how it is read").click()
    box.fill(text)
    return box


def save(page, button):
    with page.expect_download() as saved:
        page.locator("[class*=st-key-download_]").get_by_role("button", name=button).first.click()
    return saved.value.path()


def settings(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def test_bad_input_leaves_the_good_file_and_forgetting_leaves_nothing(visit, server):
    page = visit("fit?view=forecast")
    drop(page, "sky.csv", WEATHER, "3 states")
    merge(page, "pluie, brume -> gris").press("Enter")
    says(page, "2 states: 'gris', 'été'")
    drop(page, "empty.txt", b" ", "empty.txt is empty")
    says(page, "2 states: 'gris', 'été'")
    page.get_by_role("button", name="Paste").click()
    page.get_by_role("button", name="Read it").click()
    says(page, "Nothing was pasted")
    says(page, "2 states: 'gris', 'été'")
    page.keyboard.press("Escape")

    typed = page.get_by_role("textbox", name="How likely is a new sequence?")
    typed.fill("gris gris été")
    typed.press("Control+Enter")
    says(page, "log-likelihood of 2 steps")
    save(page, "Report")
    with urlopen(f"{server}/_stcore/metrics") as reply:
        held = re.findall(r"(?i)(?:upload|media)[^\n]*} (\d+)", reply.read().decode())
    assert not any(map(int, held))
    page.get_by_role("button", name="Forget my data").click()
    says(page, "'vowel'")
    assert "gris" not in page.content() + page.url and not typed.input_value()


def test_a_file_keeps_its_own_model_and_the_next_file_does_not_get_it(visit):
    page = visit("fit")
    drop(page, "a.fasta", dna(1), "400 symbols")
    pick(page, "model", "Kimura 1980")
    menu(page, "Choose the order")
    says(page, "400 symbols")
    menu(page, "Fit a chain")
    assert shown(page, "model") == "Kimura 1980 (K80)" and settings(page)["model"] == "k80"
    pick(page, "data", "human mitochondrion")
    assert shown(page, "model") == "General chain"
    pick(page, "data", "a.fasta")
    assert shown(page, "model") == "Kimura 1980 (K80)"
    drop(page, "b.fasta", dna(2) + b"ACG\n", "403 symbols")
    assert shown(page, "model") == "General chain" and "model" not in settings(page)
    for _ in range(2):  # to an address that was written for the first file
        page.go_back()
        settle(page)
    says(page, "400 symbols")
    assert settings(page)["model"] == "k80"


@pytest.mark.parametrize(
    ("path", "key", "value"),
    [("fit", "model", "Independence"), ("small_samples", "model", "Independence")],
)
def test_a_reload_asks_for_the_file_and_then_applies_its_settings(visit, path, key, value):
    page = visit(path)
    drop(page, "sky.csv", WEATHER, "3 states")
    merge(page, "pluie, brume -> gris").press("Enter")
    says(page, "2 states: 'gris', 'été'")
    pick(page, key, value)
    page.wait_for_url(lambda address: f"{key}=" in address)
    before = settings(page)
    page.reload()
    says(page, "needs your own data")
    assert settings(page) == before
    drop(page, "sky.csv", WEATHER, "2 states: 'gris', 'été'")
    assert shown(page, key) == value and settings(page) == before


def test_a_typed_model_waits_for_data(visit):
    page = visit("own_model?own.matrix=rest,a,a;a,rest,a;a,a,rest")
    page.get_by_role("link", name="Fit it to data").click()
    says(page, "needs your own data")
    assert not page.get_by_role("alert").count()
    drop(page, "sky.csv", WEATHER, "3 states")
    a = np.mean(SKIES[1:] != SKIES[:-1]) / 2
    assert json.loads(save(page, "JSON").read_text("utf-8"))["Estimates"]["rows"][0][:2] == [
        "a",
        pytest.approx(a),
    ]


def test_downloads_are_never_stale_and_hold_all_that_was_seen(visit):
    page = visit("fit?view=forecast&steps=7")
    drop(page, "sky.csv", WEATHER, "3 states")
    merge(page, "pluie, brume -> gris")  # and no Enter
    content = save(page, "CSV").read_bytes()
    assert content.startswith("\ufeff".encode())  # or Excel would garble what is not ASCII
    text = content.decode("utf-8-sig")
    assert "gris→été" in text and "pluie→" not in text
    assert "merge={'gris': ['pluie', 'brume']}" in text

    settle(page)
    page.get_by_text("Counts", exact=True).click()
    says(page, "Steps from the row's state")
    assert "The chance of each state after 'gris'" in html.unescape(
        save(page, "Report").read_text("utf-8")
    )
    menu(page, "Choose the order")
    page.get_by_text("Contexts", exact=True).click()
    says(page, "Find a context")
    page.get_by_text("Evidence", exact=True).click()
    says(page, "Conditional mutual information")
    assert any(
        key.startswith("Fitted chain") for key in json.loads(save(page, "JSON").read_text("utf-8"))
    )


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_csv_goes_into_libreoffice_and_one_comes_out_of_it(visit, tmp_path):
    def convert(source, kind, *flags):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        folder = tmp_path / f"from_{source.suffix[1:]}"
        command = [
            "soffice",
            profile,
            *flags,
            "--headless",
            "--convert-to",
            kind,
            "--outdir",
            folder,
        ]
        subprocess.run([*command, source], check=True, capture_output=True, timeout=120)
        return next(folder.glob(f"{source.stem}.*"))

    def through(source):
        opened = convert(source, "ods", "--infilter=CSV:44,34,76")  # commas, quotes and UTF-8
        return convert(opened, "csv:Text - txt - csv (StarCalc):59,34,76")

    (given := tmp_path / "sky.csv").write_bytes("\ufeff".encode() + WEATHER)
    page = visit("fit")
    drop(page, "sky.csv", through(given).read_bytes(), "3 states: 'brume', 'pluie', 'été'")
    back = through(shutil.copy(save(page, "CSV"), tmp_path / "fit.csv"))
    rows = list(csv.reader(back.read_text("utf-8").splitlines(), delimiter=";"))
    estimate = next(row[1] for row in rows if row[0] == "pluie→été")
    assert float(estimate) == pytest.approx(mk.fit(SKIES).estimate["pluie→été"])
