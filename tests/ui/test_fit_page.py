import csv
import json
import re

import numpy as np
import pytest
from browser import app_test, errors, figures, send_file, settle, words
from playwright.sync_api import expect
from support import DATA, INPUTS, public, reference

LABELS = ["=1+1", "<b>x</b>", "[a](b)"]


def upload(app, name, content):
    return app.file_uploader[0].set_value([(name, content, "text/plain")]).run()


def control(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def drop(page, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    send_file(page, file)


def save(page, button):
    with page.expect_download() as saved:
        page.get_by_role("button", name=button).first.click()
    return saved.value.path()


def test_every_view_draws_and_its_python_repeats_it(capsys):
    app = app_test("fit", data="mitochondrion", model="k80", order=3, level=0.9)
    drawn = set()
    for view in ("estimates", "profiles", "checks", "models", "chain", "counts", "forecast"):
        app.query_params["view"] = view
        assert words(app.run()) and not errors(app)
        drawn |= set(figures(app))
    assert drawn == {"intervals", "profiles", "residuals", "ranking", "diagram", "forecast"}
    app.text_area(key="new_sequence_0").set_value("acgtta").run()
    exec(app.code[0].value, {})
    printed = capsys.readouterr().out
    assert "ql_order=3" in app.code[0].value and "90% profile" in printed
    said = re.search(r"log-likelihood of 5 steps is -\d\.\d+", printed)
    assert said and said[0] in words(app)


def test_bad_files_get_a_clear_message_and_a_good_one_then_works():
    app = app_test("fit")
    bad = {b"": "is empty", bytes(range(256)) * 9: "not a text file", b"AAAAAA": "only one state"}
    for content, said in bad.items():
        assert said in errors(upload(app, "x.txt", content))[0] and not app.exception
    assert "14 symbols" in words(upload(app, "x.txt", b"WWDWDDDWSWDSSW")) and not errors(app)


def test_a_click_answers_a_question_and_settings_outlive_an_error_and_the_page():
    rng = np.random.default_rng(1)
    rows = zip(rng.choice(["sun", "rain", "fog"], 80), rng.choice(["up", "down"], 80), strict=True)
    table = "day,sky,market\n" + "\n".join(f"{i},{a},{b}" for i, (a, b) in enumerate(rows))
    app = upload(app_test("fit"), "days.csv", table.encode())
    control(app.button, "sky").click().run()
    control(app.text_input, "Merge states").set_value("rain, fog -> dull").run()
    assert "2 states: 'dull', 'sun'" in words(app)
    control(app.text_input, "States, in order").set_value("sun, snow").run()
    assert "'dull'" in errors(app)[0]
    assert control(app.selectbox, "Role of sky").value == ("state", False)
    control(app.text_input, "States, in order").set_value("sun, dull").run()
    assert "state='sky', merge={'dull': ['rain', 'fog']}" in app.code[0].value
    app.switch_page("../pages/order.py").run()
    assert "2 states: 'sun', 'dull'" in words(app)


def test_the_columns_of_a_wide_file_can_be_picked_one_by_one():
    app = upload(app_test("fit"), "wide.csv", (INPUTS / "wide_trailing_blanks.csv").read_bytes())
    *columns, last = [x for x in app.selectbox if x.value == ("state", False)]
    last.set_value(("", False)).run()
    kept = [x.label.removeprefix("Role of ") for x in columns]
    assert words(app) and len(kept) > 1 and f"state={kept!r}" in app.code[0].value


def test_an_alignment_can_be_read_down_its_sites():
    content = f">a\n{'ACGT' * 30}\n>b\n{'ACGT' * 27}{'GCGA' * 3}\n".encode()
    app = upload(app_test("fit"), "two.fasta", content)
    assert "only the first, 'a', was read" in words(app)
    control(app.multiselect, "Down the sites: from, to").set_value(["a", "b"]).run()
    distance = -np.log(1 - 9 / 120) / 2 - np.log(1 - 6 / 120) / 4
    assert f"{distance:.4g} substitutions per site" in words(app)


def test_uneven_times_lead_to_the_panel_page_with_the_file():
    app = upload(app_test("fit"), "visits.csv", (INPUTS / "panel_iso_dates.csv").read_bytes())
    assert "panel" in app.get("page_link")[0].proto.label and not app.exception
    app.switch_page("../pages/panel.py").run()
    assert app.selectbox(key="data").value == "own"


def test_a_genome_is_uploaded_and_stays_with_its_visitor(visit):
    page, other = visit("fit"), visit("fit")
    assert page.locator(".mk-matrix").bounding_box()["y"] < 500
    send_file(page, DATA / "lambda_phage.fasta")
    other.get_by_role("button", name="Paste").click()
    other.get_by_role("textbox", name="A sequence").fill("sun sun rain sun fog rain rain sun")
    other.get_by_role("button", name="Read it").click()
    expect(page.locator("body")).to_contain_text("1 record, 48,502 symbols")
    expect(other.locator("body")).to_contain_text("3 states: 'fog', 'rain', 'sun'")
    settle(page)
    page.locator(".st-key-model input").click()
    page.get_by_role("option", name="Kimura, four parameters").click()
    page.get_by_text("Standard errors, and notes").click()
    expect(page.locator("table").last).to_contain_text("robust")
    head, *rows = page.locator("table").last.evaluate(
        "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )
    for method in ("ML", "PL", "QL"):
        known = reference("fits")["fits"][1]["estimate"][method]
        assert [float(row[head.index(method)]) for row in rows] == pytest.approx(known, abs=6e-5)
    drop(page, "empty.txt", b" ")
    expect(page.get_by_role("alert")).to_contain_text("empty.txt is empty")
    drop(page, "short.txt", b"ACGTTGCAACGGT")
    expect(page.locator("body")).to_contain_text("13 symbols")
    settle(page)
    shown = [page.locator(f".st-key-{key} input").input_value() for key in ("data", "level")]
    assert shown == ["short.txt", "95%"]
    assert "48,502" not in other.content() and "rain" not in page.inner_text("table")


def test_hostile_labels_stay_text_on_the_page_and_in_every_download(visit, tmp_path):
    page = visit("fit?view=chain")
    states = np.random.default_rng(1).choice(LABELS, 300)
    drop(page, "odd.csv", "\n".join(["state", *states]).encode())
    expect(page.locator('.live[data-name="diagram"]')).to_contain_text(LABELS[1])
    settle(page)
    assert all(label in page.locator("table").first.inner_text() for label in LABELS)
    assert not page.locator('b:text-is("x"), a[href="b"]').count()

    cells = [
        x for row in csv.reader(save(page, "CSV").read_text("utf-8-sig").splitlines()) for x in row
    ]
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    assert set(json.loads(save(page, "JSON").read_text())["Data"]["columns"][1:]) == set(LABELS)
    assert r"\textless{}b\textgreater{}x" in save(page, "LaTeX").read_text()
    assert "mk.read('odd.csv')" in save(page, "Python").read_text()

    report = tmp_path / "report.html"
    report.write_bytes(save(page, "Report").read_bytes())
    assert "<h1>A fitted chain: odd.csv</h1>" in report.read_text(encoding="utf-8")
    offline = page.context.browser.new_page(offline=True)
    offline.goto(report.as_uri())
    expect(offline.locator(".js-plotly-plot").last).to_contain_text(LABELS[1])
    assert all(label in offline.locator("table").first.inner_text() for label in LABELS)
    assert not offline.locator('b:text-is("x"), a[href="b"]').count()
    offline.context.close()


def test_an_alignment_offers_its_distance_beside_the_model():
    app = upload(app_test("fit"), "mice.fasta", public("woodmouse.fasta").read_bytes())
    control(app.multiselect, "Distance between two records").set_value(["No305", "No304"]).run()
    assert "substitutions per site" in words(app)
    assert control(app.multiselect, "Down the sites: from, to").value == ["No305", "No304"]


def test_a_fault_in_a_typed_model_is_shown_beside_it_and_a_button_mends_the_size():
    app = app_test("fit", model="own")
    assert "4 states, but the data have 2" in app.columns[1].get("html")[0].proto.body
    control(app.button, "Start from 2 states").click().run()
    assert not errors(app) and "intervals" in figures(app)


def test_the_link_to_the_panel_page_carries_the_file(visit):
    page = visit("fit")
    send_file(page, public("cav.csv"))
    page.get_by_role("link", name="Fit it on the panel page").click()
    expect(page.locator("body")).to_contain_text("622 subjects, 2,224 intervals")
    expect(page.locator('.live[data-name="panel_diagram"]')).to_be_visible()
