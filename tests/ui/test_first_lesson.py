"""The first lesson: its claims, its two tables, and the token in a browser."""

import itertools
import json
import re

import numpy as np
import pytest
from browser import app_test, components, hold, settle, slider, words
from hypothesis import given
from hypothesis import strategies as some
from playwright.sync_api import expect
from scipy.stats import binom, chi2

import markovlik as mk
from markovlik.theory import teaching
from markovlik.ui.lessons import weather

STEPS = {step.key: step for step in weather.FIRST.steps}
TWO = mk.models.two_state()


def right(key):
    return STEPS[key].options[STEPS[key].right]


@given(some.text("abc", min_size=2, max_size=30))
def test_running_counts_are_those_of_each_prefix(text):
    table = teaching.running(list(text), "cab")
    for n, (a, b) in itertools.product(table.index, itertools.product("abc", repeat=2)):
        moves = list(itertools.pairwise(text[:n]))
        count, total = moves.count((a, b)), text[: n - 1].count(a)
        assert table.at[n, f"N({a}, {b})"] == count
        estimate = count / total if total else np.nan
        assert table.at[n, f"P({a}, {b})"] == pytest.approx(estimate, nan_ok=True)
        assert table.at[n, f"share({a})"] == pytest.approx(text[:n].count(a) / n)


def test_the_likelihood_of_leaving_is_binomial_however_long_the_record():
    chances = np.linspace(0, 1, 21)
    for n in (14, 20_000):
        data = mk.as_data(mk.simulate(TWO, [0.2, 0.35], n, rng=21, start=0))
        stays, leaves = data.counts(2)[0]
        logs = binom.logpmf(leaves, stays + leaves, [*chances, leaves / (stays + leaves)])
        found = teaching.leaving(data, 0, chances)["relative"]
        assert found.tolist() == pytest.approx(np.exp(logs[:-1] - logs[-1]).tolist())


@pytest.mark.parametrize(
    "call",
    [
        lambda: teaching.running("0120", "01"),
        lambda: teaching.running([0, 1, None, 1]),
        lambda: teaching.leaving("0001", 1, [0.5]),
        lambda: teaching.leaving("0001", 2, [0.5]),
        lambda: teaching.leaving("0001", 0, [1.5]),
    ],
)
def test_bad_input(call):
    with pytest.raises(mk.MarkovlikError):
        call()


def test_three_days_in_four_are_sunny():
    days = mk.simulate(TWO, [0.1, 0.3], 200_000, rng=1)[0]
    spells = {"0": [], "1": []}
    for state, run in itertools.groupby(days):
        spells[state].append(len(list(run)))
    assert (days == "0").mean() == pytest.approx(0.75, abs=0.01) and right("hop") == "Three in four"
    assert [np.mean(spells[x]) for x in "01"] == pytest.approx([10, 10 / 3], rel=0.03)


def test_the_fortnight_and_its_likelihood():
    data = weather.hidden(weather.FORTNIGHT)
    assert data.pairs.loc["sun", ["sun", "rain"]].tolist() == [6, 2]
    assert weather.inferred(weather.FORTNIGHT)[0] == 0.25 and right("likelihood") == "2 in 8"
    assert teaching.leaving(data, "sun", 0.4)["relative"].item() == pytest.approx(2 / 3, abs=0.01)
    said = words(app_test("lessons", lesson="chain", guess=0.3))
    assert f"0.30² × 0.70⁶ = {0.3**2 * 0.7**6:.3g}." in said


def test_the_interval_is_cut_at_a_seventh_and_narrows_around_the_truth():
    for days in weather.LENGTHS:
        ends = weather.inferred(days)[1]
        heights = teaching.leaving(weather.hidden(days), "sun", ends)["relative"].tolist()
        assert heights == pytest.approx([np.exp(-chi2.ppf(0.95, 1) / 2)] * 2, rel=1e-3)
        assert heights == pytest.approx([1 / 7] * 2, abs=0.005)
    assert ends[0] < weather.HIDDEN[0] < ends[1] < 0.25 and "true" in right("narrowing")
    records = mk.simulate(TWO, weather.HIDDEN, 2000, 600, rng=1)
    caught = [teaching.leaving(x, 0, weather.HIDDEN[0])["relative"].item() > 1 / 7 for x in records]
    assert np.mean(caught) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("theta", [(0.01, 0.99), (0.99, 0.01), (0.1, 0.3)])
def test_the_token_follows_the_path_that_the_python_draws(theta):
    app = app_test("lessons", lesson="chain", alpha=theta[0], beta=theta[1], dice=5)
    record, names = json.loads(components(app, "hop")[0]["record"]), {}
    exec(app.code[0].value, names)
    assert [weather.STATES[int(x)] for x in record["path"]] == names["days"].tolist()
    assert record["pi"] == pytest.approx(theta[1] / sum(theta))


def counted(theta, days):
    path = weather.simulated(theta, 1)[:days]
    moves = list(itertools.pairwise(path))
    return [f"{moves.count(move):,}" for move in itertools.product(weather.STATES, repeat=2)]


def test_the_token_travels_and_the_counts_follow_a_held_slider(visit):
    page = visit("lessons?lesson=chain")
    page.wait_for_function("document.querySelector('.hop-token').getAttribute('r') < 10")
    expect(page.locator(".hop-diagram .hop-taken")).to_have_count(1)
    page.wait_for_function("document.querySelectorAll('.hop-tape i').length > 2")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Restart").click()
    page.get_by_role("button", name="+1,000").click()
    expect(page.locator(".hop caption")).to_have_text("Moves counted by day 1,001")
    expect(page.locator(".hop td")).to_have_text(counted([0.3, 0.45], 1001))
    row = teaching.running(weather.simulated([0.3, 0.45], 1)).loc[1001]
    estimates = [f"{row[name]:.2f}" for name in ("P(sun, rain)", "P(rain, sun)", "share(sun)")]
    expect(page.locator(".hop figcaption b")).to_have_text(estimates)

    hold(page, "alpha", 0.5, 0.8)
    expect(slider(page, "alpha")).not_to_have_value("0.3")
    alpha = float(slider(page, "alpha").input_value())
    expect(page.locator(".hop td")).to_have_text(counted([alpha, 0.45], 1001))
    assert "alpha" not in page.url
    page.mouse.up()
    expect(page).to_have_url(re.compile(f"alpha={alpha}"))

    page.get_by_role("button", name="+1,000").dblclick()
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    expect(page.locator(".hop td")).to_have_text(counted([alpha, 0.45], weather.DAYS))


def test_with_reduced_motion_it_waits_for_the_keyboard_on_a_phone(visit):
    page = visit("lessons?lesson=chain", width=360, height=700, reduced_motion="reduce")
    page.get_by_role("button", name="Play").focus()
    settle(page)
    expect(page.locator(".hop caption")).to_have_text("Moves counted by day 1")
    for key in ("Tab", "Enter", "Space", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".hop td").all_inner_texts() == counted([0.3, 0.45], 103)
    today = weather.simulated([0.3, 0.45], 1)[102]
    expect(page.locator(".hop [role=status]")).to_contain_text(f"Day 103: {today}.")
    assert page.locator(".hop").evaluate("hop => hop.scrollWidth <= hop.clientWidth")
