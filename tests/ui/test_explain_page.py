import json
import re

import numpy as np
import pytest
from browser import app_test, errors, figures, plot, settle, words
from playwright.sync_api import expect
from support import public

import markovlik as mk


def upload(app, name, content):
    return app.file_uploader[0].set_value([(name, content, "text/csv")]).run()


@pytest.mark.parametrize(
    ("settings", "figure"),
    [
        ({}, "contexts"),
        ({"cause": "first order"}, "diagram"),
        ({"cause": "season", "season.columns": "wind", "at.season": "2014-07-01"}, "along"),
        ({"cause": "trend"}, "along"),
        ({"cause": "regimes"}, "posterior"),
        ({"cause": "covariates", "view": "spells"}, "spells"),
        ({"cause": "regimes", "view": "shares"}, "shares"),
    ],
)
def test_each_model_opens_and_its_python_gives_it(settings, figure, capsys):
    app = app_test("explain", **settings)
    assert words(app) and figure in figures(app) and not errors(app) and not app.toast
    exec(app.code[0].value, names := {})
    found = mk.explain(names["data"])
    assert found.headline in words(app)
    assert type(names["fit"]) is type(found.fits[settings.get("cause", found.best)])
    if "at.season" in settings:
        chance = names["fit"].matrix_at(season="2014-07-01").loc["rain", "sun"]
        assert f"rain sun {chance:.4g}" in words(app)


def test_classes_of_hostile_labels_stay_text():
    rng = np.random.default_rng(1)
    rows = np.where(rng.random((60, 40)) < rng.choice([0.1, 0.7], (60, 1)), "<b>x</b>", "=y")
    table = [",".join(f"t{t}" for t in range(40)), *map(",".join, rows)]
    app = upload(app_test("explain"), "rows.csv", "\n".join(table).encode())
    assert "records that differ" in words(app) and "classes_laws" in figures(app)
    for cause in ("classes", "first order", "trend", "memory"):
        for view in ("model", "spells", "shares"):
            app.radio(key="cause").set_value(cause).run()
            app.query_params["view"] = view
            assert words(app.run()) and not errors(app)
            drawn = [[x["data"], x["layout"] | {"meta": 0}] for x in figures(app).values()]
            assert "<b>x" not in json.dumps(drawn)


def test_rainfall_needs_one_click_and_school_leavers_none():
    app = upload(app_test("explain"), "rain.csv", public("sanmartino.csv").read_bytes())
    next(button for button in app.button if "_answer_cut" in (button.key or "")).click().run()
    assert "best explained by the season" in words(app) and "along" in figures(app)
    upload(app, "mvad.csv", public("mvad.csv").read_bytes())
    assert "712 records" in words(app) and "best explained by the season" in words(app)


def test_in_a_browser_a_failed_verdict_leads_here_and_a_row_opens_its_model(visit):
    page = visit("fit?data=seattle")
    page.get_by_role("link", name="Find a model that holds").click()
    expect(plot(page, "contexts")).to_be_visible()
    page.get_by_text("A season", exact=True).dblclick()
    expect(page).to_have_url(re.compile("cause=season"))
    settle(page)
    page.reload()
    expect(plot(page, "along")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="JSON").click()
    tables = json.loads(saved.value.path().read_text("utf-8"))
    assert "season=1" in tables["Model"]["text"] and tables["Odds ratios"]["rows"]
    page.go_back()
    expect(page.locator("h1")).to_have_text("Fit a chain")
