import io

import numpy as np
import pandas as pd
import pytest
from browser import app_test, errors, figures, plot, words
from playwright.sync_api import expect

import markovlik as mk


def genbank():
    """A simulated genome whose one gene repeats AACC, between two stretches of random bases."""
    noise = "".join(np.random.default_rng(1).choice(list("acgt"), 600))
    bases = noise[:300] + "aacc" * 150 + noise[300:]
    rows = (f"{i + 1:>9} {bases[i : i + 60]}" for i in range(0, len(bases), 60))
    head = [
        "LOCUS       TOY                     1200 bp    DNA     linear   SYN 01-JAN-2020",
        "FEATURES             Location/Qualifiers",
        "     gene            301..900",
        "     CDS             301..900",
        "ORIGIN",
    ]
    return "\n".join([*head, *rows, "//", ""]).encode()


def uploaded(name, content, **settings):
    app = app_test("order", **settings)
    return app.file_uploader[0].set_value([(name, content, "text/plain")]).run()


def printed(app, capsys):
    exec(app.code[0].value, {})
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({}, "significance limit"),
        ({"view": "methods", "max_order": 4, "confirm": "true", "draws": 299}, "Peres–Shields"),
        ({"view": "length"}, "does not prove long memory"),
        ({"view": "contexts", "find": "gcg"}, "CGCG"),
        ({"view": "contexts", "find": "(<b>"}, "contains “(<b>”"),
        ({"view": "parts"}, "only one part"),
    ],
)
def test_each_view_answers_and_its_python_gives_the_same(settings, shown, capsys):
    app = app_test("order", **settings)
    assert shown in words(app) and not errors(app)
    answer = printed(app, capsys).splitlines()[0]
    assert answer.startswith("Order 4") and answer in words(app)


@pytest.mark.parametrize(("settings", "opened"), [({}, False), ({"view": "methods"}, True)])
def test_the_other_rules_are_behind_a_fold_that_a_link_can_open(settings, opened):
    app = app_test("order", max_order=5, **settings)
    curves = [trace.get("name") for trace in figures(app)["evidence"]["data"]]
    assert "Order 4" in words(app) and not app.toast
    assert ("Peres–Shields" in words(app)) == ("bias limit" in curves) == opened


def test_a_table_of_counts_says_what_it_cannot_do():
    app = app_test("order", data="onegin", view="length")
    assert "Order 2 or more" in words(app) and "no prefixes" in errors(app)[0]
    assert "no sequence to shuffle" in errors(app_test("order", data="onegin", randomise="true"))[0]


def test_genes_against_intergenic_regions():
    app = uploaded("toy.gb", genbank(), view="parts")
    assert "genes 600 2" in words(app) and "intergenic 600 0" in words(app)


def test_record_names_stay_text():
    fasta = b"><b>x</b>\n" + b"AC" * 99 + b"\n>y\n" + b"AACC" * 70 + b"\n"
    app = uploaded("two.fasta", fasta, view="parts")
    assert "<b>x</b> 198 1" in words(app) and "y 280 2" in words(app)
    assert figures(app)["orders_by_part"]["layout"]["yaxis"]["ticktext"][0].startswith("&lt;b")


def test_teaching_shows_the_librarys_study(capsys):
    app = app_test("order", mode="teaching", chain="lag", k=2, reps=20, n=400)
    study = mk.order_recovery(3, 400, chain="lag", replicates=20, rng=1)
    assert study.answer in words(app) and "Simulated" in words(app)
    assert printed(app, capsys).strip() == str(study)


def test_in_a_browser_the_answer_leads_and_contexts_download(visit):
    page = visit("order")
    expect(page.get_by_text("Order 4: the last 4 symbols")).to_be_in_viewport()
    expect(plot(page, "evidence")).to_be_in_viewport(ratio=0.8)
    page.get_by_text("Contexts", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="All contexts").click()
    table = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert table["count"].sum() == mk.examples.mitochondrion().n_symbols - 4
    assert "view=contexts" in page.url
