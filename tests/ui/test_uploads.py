"""What becomes of uploads: they are shown, asked about, kept, and at last forgotten."""

import gc
import threading
import weakref

import numpy as np
import pytest
from browser import app_test, words

from markovlik.ui.upload import sources

SKIES = np.random.default_rng(1).choice(["sun", "rain", "fog"], 300)
WEATHER = "\n".join(["day,sky", *(f"{i},{x}" for i, x in enumerate(SKIES))]).encode()


def upload(app, name, content):
    app.file_uploader[0].set_value([(name, content, "text/plain")]).run()
    return words(app)


def click(app, label):
    next(x for x in app.button if x.label.replace("\\", "").startswith(label)).click().run()
    return words(app)


def labels(app):
    return [button.label for button in app.button]


def script(app):
    return app.code[-1].value


def test_a_message_in_place_of_data_leaves_the_earlier_upload_with_its_settings():
    app = app_test("fit")
    upload(app, "sky.csv", WEATHER)
    mark = app.query_params["upload"]
    app.selectbox(key="model").select_index(1).run()
    before = app.query_params
    assert "occur only once" in upload(app, "denied.txt", b"Access denied")
    upload(app, "other.txt", b"a b a b b a")
    menu = app.selectbox(key="data")
    assert menu.options[:3] == ["other.txt", "denied.txt (not read)", "sky.csv"]
    menu.set_value(mark).run()
    assert app.query_params == before and "300 symbols" in words(app)


def test_the_oldest_upload_makes_room_only_for_one_that_can_be_read(monkeypatch):
    monkeypatch.setattr(sources, "MAX_UPLOAD", len(WEATHER) + 5)
    app = app_test("fit")
    upload(app, "sky.csv", WEATHER)
    upload(app, "denied.txt", b"Access denied")
    assert "sky.csv" in app.selectbox(key="data").options
    upload(app, "other.txt", b"a b a b b a")
    assert [x for x in app.selectbox(key="data").options if "Example" not in x] == ["other.txt"]


@pytest.mark.parametrize("onward", ["accept", "move on"])
def test_a_new_table_is_in_view_until_it_is_accepted_or_left(onward):
    app = app_test("fit")
    upload(app, "sky.csv", WEATHER)
    assert "Looks right" in labels(app.run())
    if onward == "accept":
        click(app, "Looks right")
    else:
        app.selectbox(key="model").select_index(1).run()
    assert "Looks right" not in labels(app)


@pytest.mark.parametrize("page", ["fit", "order", "explain", "small_samples", "panel"])
def test_forgetting_frees_the_upload_with_no_further_run(page):
    """Streamlit keeps every callback for the whole visit, so none may refer to the data."""
    app = app_test(page)
    upload(app, "sky.csv", WEATHER)
    (held,) = app.session_state["_desk"].uploads.values()
    files, (read,) = held.files, (weakref.ref(x.outcome) for x in held.readings.values())
    del held
    gc.disable()  # the server seldom collects, so the page must not count on it
    try:
        click(app, "Forget my data")
        for thread in threading.enumerate():
            if thread.name == sources.SWEEPER:
                thread.join()
        assert read() is None and not files
    finally:
        gc.enable()


def test_a_click_log_is_asked_about_its_ends_and_then_leads_with_the_rate():
    app = app_test("fit")
    log = b"home cart buy\nhome cart\nhome home\ncart home\n" * 10 + b"home buy home\n"
    assert "one of these 41 records ends" in upload(app, "log.txt", log)
    assert "Of 41 records, 26.8% reach 'buy'" in click(app, "Count 'buy'")
    assert "until='buy'" in script(app) and "end='left'" in script(app)


def test_a_published_matrix_with_no_row_for_default(tmp_path, monkeypatch, capsys):
    content = b"from,A,B,D\nA,85.5,8.5,1\nB,10,70,10\n"
    (tmp_path / "ratings.csv").write_bytes(content)
    monkeypatch.chdir(tmp_path)
    app = app_test("fit")
    assert "fall short of 100" in upload(app, "ratings.csv", content)
    click(app, "Rescale")
    next(x for x in app.text_input if x.label == "States, in order").set_value("D, B, A").run()
    app.selectbox(key="start").select("B").run()
    assert "At step 1:" in words(app)
    app.multiselect(key="absorbing").select("D").run()
    assert "At step 10:" in words(app)
    exec(script(app), found := {})
    np.testing.assert_allclose(found["chain"].P[:2], [[1, 0, 0], [1 / 9, 7 / 9, 1 / 9]])


def test_a_typed_sequence_is_read_by_the_fitted_states():
    app = app_test("fit", view="forecast")
    upload(app, "sky.csv", WEATHER)
    next(x for x in app.text_area if "new sequence" in x.label).set_value("sun, rain, sun").run()
    assert "log-likelihood of 2 steps" in words(app)
