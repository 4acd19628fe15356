"""Random steps on every page, after which all that can be taken away agrees with the screen.

MARKOVLIK_WALK="7,40" takes 40 steps on each page from seed 7, for a longer search.
"""

import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from browser import arrive, save, settle
from walk import Runs, Walker

from app import PAGES
from markovlik.panel.example import cohort_table

SEED, STEPS = map(int, os.environ.get("MARKOVLIK_WALK", "1,5").split(","))
QUICK = {"finite_samples": "?replicates=50", "wrong_model": "?replicates=50"}
NUMBER = re.compile(r"(?<![\w.])\d[\d,]*\.\d+(?![\de])")


def uploads(path):
    """Simulated files of different shapes: other states, other columns and other layouts."""
    rng = np.random.default_rng(1)

    def table(states, subjects, times):
        rows = pd.MultiIndex.from_product([range(subjects), range(times)], names=["id", "time"])
        return pd.DataFrame({"state": rng.choice(list(states), len(rows))}, rows).reset_index()

    def grid(size):
        return "\n".join(" ".join(row) for row in rng.choice(["0", "1"], size))

    if path == "lattice":
        files = {"square.txt": grid((12, 12)), "strip.txt": grid((4, 30))}
    elif path == "panel":
        cohort = cohort_table(subjects=60)
        files = {
            "cohort.csv": cohort,
            "two.csv": table("ab", 30, 4),
            "three.csv": table("xyz", 40, 5),
        }
    else:
        files = {
            "sky.txt": " ".join(rng.choice(["sun", "rain"], 200)),
            "gene.fasta": ">gene\n" + "".join(rng.choice(list("ACGT"), 600)),
            "people.csv": table("xyz", 30, 8).assign(sex=lambda rows: rows["id"] % 2),
        }
    texts = {name: x if isinstance(x, str) else x.to_csv(index=False) for name, x in files.items()}
    return [{"name": x, "mimeType": "text/plain", "buffer": texts[x].encode()} for x in texts]


def plain(text):
    return " ".join(text.split())


def printed(page, capsys):
    """What the page's Python lines print, if it has any."""
    blocks = page.locator(".stCode code").all_text_contents()
    capsys.readouterr()
    for lines in blocks:
        if "import markovlik" in lines:
            exec(lines, {})
    return plain(capsys.readouterr().out)


def missing(cells, content):
    """The decimals in these cells that are no number of the JSON, nor its percentage, rounded."""
    held = np.abs(np.array(re.findall(r"\d+\.?\d*(?:e-?\d+)?", content), float))
    held = np.concatenate([held, 100 * held])
    lost = []
    for text in NUMBER.findall(" ".join(cells)):
        half = 0.5001 * 10.0 ** -len(text.partition(".")[2])
        if not (np.abs(held - float(text.replace(",", ""))) <= half).any():
            lost.append(text)
    return lost


@pytest.fixture(scope="module")
def tab(profile):
    page = arrive(profile.new_page(), None)
    page.set_viewport_size({"width": 1280, "height": 1000})
    yield Runs(page)
    page.goto("about:blank")
    page.close()


@pytest.mark.parametrize("path", [path for section in PAGES.values() for path in section])
def test_settings_hold_and_what_is_taken_away_is_the_screen(
    path, tab, server, capsys, tmp_path, monkeypatch
):
    walker = Walker(tab, f"{path} {SEED}", uploads(path))
    walker.open(f"{server}/{'' if path == 'start' else path}{QUICK.get(path, '')}")
    walker.walk(STEPS)
    page = walker.page
    settle(page)
    where = f"{page.url} after {walker.steps}"
    assert not page.get_by_test_id("stException").count(), where
    failures, page.failures[:] = list(page.failures), []
    assert not failures, where

    for file in walker.files:
        (tmp_path / file["name"]).write_bytes(file["buffer"])
    monkeypatch.chdir(tmp_path)
    answers = list(map(plain, page.locator(".answer").all_text_contents()))
    if not page.locator(".mk-say.error").count() and (output := printed(page, capsys)):
        assert not [answer for answer in answers if answer.rstrip(".") not in output], where

    if page.locator("[class*=st-key-download_]").count():
        cells = page.locator(".mk-section td:visible").all_inner_texts()
        content = json.dumps(json.loads(save(page, "JSON").read_bytes()), ensure_ascii=False)
        assert not missing([*cells, *answers], content), where

    screen, address = walker.screen(), page.url
    walker.open(address)

    def same():
        assert walker.screen() == screen, where
        assert page.url == address, where

    walker.eventually(same)
