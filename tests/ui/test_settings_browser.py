"""Controls, figure and URL agree, through Back, reloads and double clicks."""

import re

import pytest
from browser import hold, pixel, plot, settings, settle, slider
from playwright.sync_api import expect

import markovlik as mk


def test_back_returns_to_a_lesson_as_it_was_left_and_next_opens_at_the_top(visit):
    page = visit("lessons?lesson=longer", width=390, height=600)
    slider(page, "order").press("End")
    expect(page).to_have_url(re.compile("lesson=longer&order=100$"))
    page.get_by_role("link", name="Explore the random walk").click()
    expect(plot(page, "curves")).to_be_visible()
    assert settings(page) == {"order": "100", "k": "10", "plot": "curves"}
    page.go_back()
    expect(slider(page, "order")).to_have_attribute("aria-valuetext", "100")
    expect(plot(page, "longer")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Next").click()
    expect(plot(page, "misread")).to_be_visible()
    expect(page.locator("h1")).to_be_in_viewport()
    page.go_back()
    expect(plot(page, "longer")).to_be_visible()
    assert settings(page) == {"lesson": "longer", "order": "100"}


def test_back_straight_after_next_never_leaves_the_page_behind(visit):
    page = visit("lessons?lesson=longer", width=390, height=600)
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 2})
    for _ in range(5):
        page.get_by_role("button", name="Next").click()
        expect(page).to_have_url(re.compile("lesson=noise"))
        expect(plot(page, "misread")).to_be_visible()
        page.go_back()
        expect(plot(page, "longer")).to_be_visible()
        settle(page)
        assert settings(page) == {"lesson": "longer"}


def test_back_from_a_simulation_keeps_the_explorers_ranges(visit):
    page = visit("own_model")
    hold(page, "range-theta-b", 0.1)
    page.mouse.up()
    expect(page).to_have_url(re.compile("range.theta.b"))
    settle(page)
    address, ends = page.url, plot(page, "contours").evaluate("p => p.layout.xaxis.range")
    page.get_by_role("link", name="Check this point by simulation").click()
    expect(page.locator("h1")).to_have_text("Finite samples")
    page.go_back()
    expect(plot(page, "contours")).to_be_visible()
    assert plot(page, "contours").evaluate("p => p.layout.xaxis.range") == ends
    assert page.url == address


def test_each_topic_is_one_step_for_back_and_forward(visit):
    page = visit("methods")
    topics, seen = page.locator(".st-key-topic button"), []
    for i in (0, 1, 2):
        topics.nth(i).click()
        expect(page).not_to_have_url(seen[-1][0] if seen else "about:blank")
        settle(page)
        seen.append((page.url, page.locator(".stMarkdown").first.inner_text()))
    for step, i in ((page.go_back, 1), (page.go_back, 0), (page.go_forward, 1)):
        step()
        expect(page.locator(".stMarkdown").first).to_have_text(seen[i][1], use_inner_text=True)
        assert page.url == seen[i][0]


def test_double_clicks_leave_sliders_numbers_and_link_at_one_point(visit):
    page = visit("two_state")
    for i, pause in enumerate((0, 30, 80, 150, 250)):
        alpha, beta = 0.15 * (i + 1), 0.8 - 0.1 * i
        page.mouse.click(*pixel(page, alpha - 0.1 * (i % 2), beta))
        page.wait_for_timeout(pause)
        page.mouse.click(*pixel(page, alpha, beta))
        page.wait_for_function(
            "alpha => Math.abs(new URLSearchParams(location.search).get('alpha') - alpha) < 0.01",
            arg=alpha,
        )
        settle(page)
        theta = [float(settings(page)[name]) for name in ("alpha", "beta")]
        assert [float(slider(page, name).input_value()) for name in ("alpha", "beta")] == theta
        said = mk.compare_methods(mk.models.two_state(), theta).sentence()
        expect(page.locator(".answer")).to_have_text(said)


def test_the_dark_theme_outlasts_a_reload_on_another_page(visit):
    page = visit("")
    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_text("Dark").click()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Formulas and sources").click()
    expect(page.locator("h1")).to_have_text("Methods")
    page.reload()
    expect(page.locator("h1")).to_have_text("Methods")
    expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(20, 20, 28)")


def test_leaving_before_the_address_has_a_listener_is_no_error(visit):
    page = visit("methods")
    script = next(url for url in page.requests if url.endswith("/address.js"))
    page.evaluate(
        """async (script) => {
          await import(`${script}?again`); // a copy that no component has used yet
          for (const name of ["popstate", "pagehide"]) dispatchEvent(new Event(name));
        }""",
        script,
    )
    settle(page)
    assert not page.failures


def test_back_undoes_a_preset_whose_states_and_bounds_then_leave_with_it(visit):
    page = visit("own_model")
    matrix = page.get_by_label("Transition matrix", exact=True)
    first = matrix.input_value()
    for step in (page.go_back, lambda: matrix.fill("rest, mu\nb, rest") or matrix.blur()):
        page.get_by_role("button", name="HKY").click()
        expect(slider(page, "theta-kappa")).to_be_attached()
        settle(page)
        step()
        expect(slider(page, "theta-b")).to_be_attached()
        settle(page)
        expect(page.get_by_label("States", exact=True)).to_have_value("")
        assert settings(page).keys() <= {"own.matrix"}
        assert matrix.input_value() == settings(page).get("own.matrix", first)


@pytest.mark.parametrize(("path", "name"), [("kimura", "contours"), ("wrong_model", "errors")])
def test_a_zoom_is_in_the_link_until_it_is_reset(visit, path, name):
    def ranges(page):
        read = "p => ['xaxis', 'yaxis', 'xaxis2', 'yaxis2'].flatMap(a => p._fullLayout[a].range)"
        return plot(page, name).evaluate(read)

    page = visit(path)
    whole = ranges(page)
    plot(page, name).locator("[data-title='Zoom in']").click()
    expect(page).to_have_url(re.compile(f"zoom.{name}="))
    settle(page)
    near = ranges(page)
    assert near[1] - near[0] == pytest.approx((whole[1] - whole[0]) / 2, rel=1e-3)
    page.reload()
    expect(plot(page, name)).to_be_visible()
    settle(page)
    assert ranges(page) == pytest.approx(near)
    plot(page, name).locator("[data-title='Reset axes']").click()
    expect(page).not_to_have_url(re.compile("zoom"))
    assert ranges(page) == pytest.approx(whole)


def test_back_resets_a_control_in_a_closed_popover_for_good(visit):
    page = visit("fit")
    page.get_by_text("Counts", exact=True).click()
    expect(page).to_have_url(re.compile("view=counts"))
    page.get_by_text("Orders and intervals").first.click()
    slider(page, "order").press("ArrowRight")
    expect(page).to_have_url(re.compile("order=3"))
    page.locator("h1").click()
    expect(slider(page, "order")).not_to_be_attached()
    page.go_back()
    expect(plot(page, "intervals")).to_be_visible()
    for view, name in (("Profiles", "profiles"), ("Forecast, score, simulate", "forecast")):
        page.get_by_text(view, exact=True).click()
        expect(plot(page, name)).to_be_visible()
        assert settings(page) == {"view": name}
    page.get_by_text("Orders and intervals").first.click()
    expect(slider(page, "order")).to_have_value("2")
