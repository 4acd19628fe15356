import json
import re

import pytest
from browser import (
    app_test,
    components,
    errors,
    figures,
    plot,
    save,
    send_file,
    settle,
    words,
)
from causes import seasonal, stretches, two_kinds
from playwright.sync_api import expect

import markovlik as mk
from markovlik.explain.search import Search


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens a page on a file, which its Python lines then find too."""
    monkeypatch.chdir(tmp_path)

    def open_on(content, page="explain", name="data.csv", **link):
        (tmp_path / name).write_bytes(content)
        app = app_test(page, data="own", **link)
        return app.file_uploader[0].set_value([(name, content, "text/csv")]).run()

    return open_on


def turn(app, key, value):
    app.button_group(key=key).set_value(value).run()
    assert words(app) and not errors(app)
    return app


def saved(app, key):
    app.button(key=key).click().run()
    return components(app, "save")[0]["text"]


def script(app):
    exec(app.code[0].value, names := {})
    return names


def send(app, content, name="new.csv"):
    with open(name, "wb") as file:
        file.write(content)
    return app.file_uploader[1].set_value([(name, content, "text/csv")]).run()


def test_the_way_the_columns_and_each_tick_come_from_one_search(opened, monkeypatch):
    searches, run = [], Search.run
    monkeypatch.setattr(Search, "run", lambda *given: searches.append(run(*given)))
    app = opened(seasonal())
    found = mk.explain(mk.read(seasonal()))
    assert found.causes == ["season"] and found.headline in words(app)
    assert f"BIC down {found.way['gain in BIC'].iloc[1]:,.0f}." in words(app)
    assert {"way_0", "way_1", "along"} <= set(figures(app))
    assert "This is the best model" in words(app)

    plain = found.choose([])
    assert plain.verdict.failed and plain.verdict.reasons in words(turn(app, "cause", []))
    assert plain.standing in words(app) and "diagram" in figures(app)
    turn(app, "cause", ["season", "column wind"])
    assert "no evidence that they change with 'wind'" in words(app)
    assert "wind gains less than its parameters cost" in words(turn(app, "view", "columns"))
    for view in ("checks", "spells", "shares", "ranking", "forecast"):
        assert view in figures(turn(app, "view", view))
    assert len(searches) == 2  # the page's, and this test's own

    app.number_input(key="seed").set_value(3).run()
    assert len(searches) == 3 and "mk.explain(data, rng=3)" in app.code[0].value


@pytest.mark.parametrize(
    ("link", "code", "figure"),
    [
        ({"cause": "season", "season.harmonics": 2, "view": "shares"}, "season=2", "shares"),
        ({"cause": "first order"}, "mk.fit(data)", "diagram"),
        ({"cause": "covariates"}, "covariates=['wind']", "along"),
        ({"cause": "memory", "order": 3, "merge": "true"}, "order=3, merge=True", "contexts"),
        ({"cause": "memory,trend", "order": 3}, "order=3", "along"),
        ({"cause": "regimes", "regimes.order": 0, "starts": 50}, "starts=50", "regimes_posterior"),
    ],
)
def test_a_link_opens_its_model_and_the_python_gives_it(opened, link, code, figure):
    app = opened(seasonal(), **link)
    assert figure in figures(app) and not errors(app) and not app.toast
    assert code in app.code[0].value
    assert script(app)["fit"].check().headline in words(app)


def test_the_season_takes_a_month_and_the_download_has_that_matrix(opened):
    app = opened(seasonal(), **{"at.season": "January"})
    chance = script(app)["fit"].matrix_at(season="January").loc["dry", "wet"]
    assert chance > 0.5 and f"dry wet {chance:.4g}" in words(app)
    tables = json.loads(saved(app, "download_explain_json"))
    assert ["dry", "wet", pytest.approx(chance)] in [row[:3] for row in tables["Matrix"]["rows"]]
    turn(app, "cause", [])
    assert "Odds ratios" not in json.loads(saved(app, "download_explain_json"))


def test_classes_are_downloaded_and_found_for_new_records_and_labels_stay_text(opened):
    app = opened(two_kinds())
    assert "2 latent classes" in words(app) and "classes_membership" in figures(app)
    drawn = [[x["data"], x["layout"] | {"meta": 0}] for x in figures(app).values()]
    assert "<b>x" not in json.dumps(drawn)
    send(turn(app, "view", "forecast"), two_kinds(4, seed=9))
    assert "new_membership" in figures(app)
    tables = json.loads(saved(app, "download_explain_json"))
    fitted, new = (
        [row[1] for row in tables[key]["rows"]]
        for key in ("Membership", "Membership of the new data")
    )
    assert len(fitted) == 60 and new == fitted[:4] and new[0] != new[1]
    simulated = saved(app, "simulated")
    assert ",'=y," in simulated and ",=y" not in simulated
    app.button_group(key="cause").set_value(["classes", "regimes"]).run()
    assert "not both" in errors(app)[0]


def test_the_report_has_the_segments_and_typed_text_gets_its_regimes(opened):
    app = opened(stretches(), name="letters.txt")
    assert "2 hidden regimes" in words(app)
    turn(app, "view", "forecast").text_area[1].set_value("A" * 30 + "C" * 30).run()
    names = script(app)
    assert names["fit"].score(names["new"]).sentence in words(app)
    assert "1 1 30 30" in words(app) and "1 31 60 30" in words(app)
    for key in ("html", "csv"):
        text = saved(app, f"download_explain_{key}")
        assert text.count("The likeliest path of the regimes.") == 2


@pytest.mark.parametrize("page", ["fit", "explain"])
def test_a_new_file_is_read_as_the_fitted_one_and_the_python_repeats_all(opened, page):
    app = opened(seasonal(), page, view="forecast", **{"read.merge": "wet -> rain"})
    send(app, seasonal(40, seed=5, start="2024-01-01"))
    names = script(app)
    model = names["fit"] if page == "explain" else names["result"].ml
    assert names["new"].states == ["dry", "rain"] and "39 steps" in words(app)
    assert model.score(names["new"]).sentence in words(app)
    simulated = mk.read(saved(app, "simulated").encode())
    assert simulated.to_frame().drop(columns="source").equals(names["simulated"])
    assert set(simulated.columns["source"].dropna()) == {"simulated"}

    send(app, b"day,sky\n1,dry\n2,dry\n")
    assert "cannot be read as the fitted data were" in errors(app)[0]
    next(x for x in app.button if x.label == "Forget my data").click().run()
    assert not app.session_state["_desk"].new


def test_a_hidden_model_on_the_fit_page_has_the_same_view(opened):
    app = opened(seasonal(), "fit", view="forecast", model="noisy_two_state")
    app.text_area[1].set_value("dry dry wet wet").run()
    assert {"forecast", "new_posterior"} <= set(figures(app)) and not errors(app)
    names = script(app)
    assert names["result"].ml.score(names["new"]).sentence in words(app)


def test_in_a_browser_ticks_reach_the_link_and_files_come_and_go(visit, tmp_path):
    (tmp_path / "sky.csv").write_bytes(seasonal())
    (tmp_path / "new.csv").write_bytes(seasonal(40, seed=5))
    page = visit("fit")
    send_file(page, tmp_path / "sky.csv")
    page.get_by_role("link", name="Find a model that holds").click()
    expect(plot(page, "way_1")).to_be_visible()
    ticks = page.locator(".st-key-cause")
    ticks.get_by_text("season", exact=True).click()
    expect(plot(page, "diagram")).to_be_visible()
    expect(page).to_have_url(re.compile("cause=(&|$)"))
    ticks.get_by_text("trend", exact=True).click()
    expect(page).to_have_url(re.compile("cause=trend"))
    page.get_by_text("Forecast, score, simulate").click()
    expect(plot(page, "forecast")).to_be_visible()
    settle(page)
    page.locator("input[type=file]").nth(1).set_input_files(tmp_path / "new.csv")
    expect(page.get_by_text("log-likelihood of 39 steps")).to_be_visible()
    assert mk.read(save(page, "Simulated data as CSV").read_bytes()).n_symbols == 1100
    tables = json.loads(save(page, "JSON").read_bytes())
    assert "trend=True" in tables["Model"]["text"] and tables["Score"]["rows"]
    page.go_back()
    expect(plot(page, "along")).to_be_visible()
    page.reload()
    expect(page.get_by_text("needs your own data")).to_be_visible()
    send_file(page, tmp_path / "sky.csv")
    expect(page.get_by_text("Ticked: trend")).to_be_visible()
