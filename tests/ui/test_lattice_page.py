import re
from urllib.parse import parse_qsl

from browser import app_test, errors, figures, hold, plot, settle, words
from playwright.sync_api import expect

import markovlik as mk
from markovlik.summary import number


def test_the_trade_off_is_the_library_s_and_its_python_repeats_it(capsys):
    app = app_test("lattice", alpha=0.1, beta=0.3, width=4, columns=3)
    result = mk.lattice.tradeoff([0.1, 0.3], 4)
    assert result.sentence(3) in words(app) and set(figures(app)) == {"cost", "contours", "field"}
    exec(app.code[0].value, {})
    assert capsys.readouterr().out == f"{result.sentence(3)} {result.advice()}\n{result.table}\n"


def test_a_grid_is_fitted_and_a_bad_one_leaves_it():
    def upload(cells):
        content = "\n".join(",".join(map(str, row)) for row in cells).encode()
        return app.file_uploader[0].set_value([("grid.csv", content, "text/csv")]).run()

    app, cells = app_test("lattice", mode="data"), mk.lattice.simulate([0, 0.3], (8, 30), rng=1)
    assert mk.lattice.compare(mk.examples.endive()).answer in words(app)
    beta = number(mk.lattice.fit(cells, "ML").estimate["beta"])
    assert beta in words(upload(cells))
    assert "labels" in errors(upload([[0, 1, 2]] * 4))[0] and beta in words(app)


def test_in_a_browser_the_field_and_the_headline_follow_a_held_slider(visit):
    page = visit("lattice")
    answer = page.locator(".answer").first
    cells = "p => JSON.stringify(JSON.parse(p.parentElement.parentElement.live.figure).data[0].z)"
    said, field = answer.inner_text(), plot(page, "field").evaluate(cells)
    hold(page, "beta", 0.45)
    expect(answer).not_to_have_text(said)
    redrawn = f"([p, before]) => ({cells})(p) !== before"
    page.wait_for_function(redrawn, arg=[plot(page, "field").element_handle(), field])
    page.mouse.up()
    expect(page).to_have_url(re.compile("beta="))
    settle(page)
    said = answer.inner_text()
    page.get_by_text("Fit a grid").dblclick()
    expect(answer).to_contain_text("Exact ML gives")
    page.go_back()
    expect(answer).to_have_text(said)
    page.reload()
    expect(answer).to_have_text(said)


def test_a_wide_strip_s_costs_wait_pale_for_the_release(visit):
    page = visit("lattice?width=9")
    answer, costs = page.locator(".answer"), page.locator('.live[data-name="cost"]')
    hold(page, "beta", 0.5)
    expect(answer).to_contain_text("Let go of the slider")
    expect(costs).to_have_class(re.compile("live-stale"))
    page.mouse.up()
    expect(answer).to_contain_text(mk.lattice.tradeoff([0, 0.2], 9).sentence(2))
    expect(costs).not_to_have_class(re.compile("live-stale"))


def test_a_wide_strip_has_its_own_curve_and_says_that_the_contours_do_not():
    app = app_test("lattice", width=9, columns=6, beta=0.43)
    result = mk.lattice.tradeoff([0, 0.43], 9)
    assert f"{result.sentence(6)} {result.advice()}" in words(app) and not app.toast
    assert figures(app)["cost"]["data"][1]["x"] == [512]
    title, readout = (x["text"] for x in figures(app)["contours"]["layout"]["annotations"])
    assert title.endswith("at width 6")
    assert f"{mk.lattice.efficiency([0, 0.43], 6, 6)[1]:.3g}" in readout


def test_the_lesson_s_link_opens_the_lesson_s_own_strip():
    links = [x.proto.query_string for x in app_test("lessons", lesson="lattice").get("page_link")]
    [settings] = [dict(parse_qsl(x)) for x in links if "width=8" in x]
    said = mk.lattice.tradeoff([0, 0.4], 8).sentence(int(settings["columns"]))
    assert said in words(app_test("lattice", **settings))
