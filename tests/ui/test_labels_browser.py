"""No label of any figure covers another, on a wide screen or a phone, measured in the browser."""

import numpy as np
import pandas as pd
import pytest
from browser import open_page, settle
from every_result import CALLS, result

import markovlik as mk
from markovlik.plots import chain, covariates, dispatch, efficiency, lattice
from markovlik.plots.style import to_json

WIDTHS = (1280, 560, 330)
LABELS = (
    ".annotation-text, .textpoint text, .bartext, .legendtext, .live-levels span, [class$=title]"
)
OVERLAPS = f"""figure => {{
  const labels = [...figure.querySelectorAll("{LABELS}")]
    .filter(label => label.textContent && !label.matches("g"));
  const boxes = labels.map(label => label.getBoundingClientRect());
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  // A line's box is taller than its letters.
  const meet = (a, b) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 4;
  return labels.flatMap((one, i) => labels.slice(0, i).filter((_, j) => meet(boxes[i], boxes[j]))
    .map(other => `${{one.textContent}} | ${{other.textContent}}`));
}}"""
SPILLS = """figure => {
  const plot = figure.querySelector(".js-plotly-plot");
  const fills = [...plot.querySelectorAll(".js-fill")].filter(x => x.getAttribute("d"));
  const disc = document.createElementNS("http://www.w3.org/2000/svg", "path");
  disc.setAttribute("d", "M" + fills.at(-1).getAttribute("d").split("M")[1]);
  const { width } = fills.at(-1).parentNode.appendChild(disc).getBBox();
  disc.remove();
  return [...plot.querySelectorAll(".annotation")]
    .filter(note => plot.layout.annotations[note.dataset.index].name === "state")
    .map(note => note.querySelector("text"))
    .map(name => [name.textContent, name.getBoundingClientRect().width / width]);
}"""
VIEWS = [
    "",
    "two_state?measure=ratio&more=chain",
    "kimura?plot=curves&more=regions",
    "random_walk?plot=curves&k=10&at=3,4,5,6,8,10,15,25",
    "random_walk?plot=curves&y=order&at=2,100&measure=ratio",
    "lattice?beta=0.6",
    "lattice?mode=data",
    "wrong_model",
    "fit?view=chain",
    "panel",
    "lessons?lesson=gallery",
]


def overlaps(page):
    page.locator(".live[data-draws]:visible").first.wait_for()
    figures = page.locator(".live[data-draws]:visible").all()
    assert figures
    return {x.get_attribute("data-name"): y for x in figures if (y := x.evaluate(OVERLAPS))}


@pytest.mark.parametrize("view", VIEWS)
def test_no_labels_meet_on_a_page(visit, view):
    page = visit(view)
    assert overlaps(page) == {}
    page.set_viewport_size({"width": 360, "height": 720})
    settle(page)
    assert overlaps(page) == {}


@pytest.fixture(scope="module")
def drawn(chromium, server):
    """Draws a figure as the dashboard does, at each width in turn."""
    page = open_page(chromium, f"{server}/lattice?mode=data")
    frame = page.locator('.live[data-name="grid"]')
    frame.locator(".main-svg").first.wait_for()

    def drawn(figure):
        for width in WIDTHS:
            before = frame.get_attribute("data-draws")
            frame.evaluate(
                """async (frame, [figure, width]) => {
                  frame.style.width = `${width}px`;
                  frame.parentElement.live.preview(figure);
                  await new Promise(requestAnimationFrame);
                  await new Promise(requestAnimationFrame);
                }""",
                [to_json(figure), width],
            )
            assert frame.get_attribute("data-draws") != before
            yield frame

    yield drawn
    assert not page.failures
    page.context.close()


@pytest.mark.parametrize("case", CALLS)
def test_no_labels_meet_in_a_result_s_figure(drawn, case):
    for frame in drawn(dispatch.drawn(result(case))):
        assert frame.evaluate(OVERLAPS) == []


def test_the_measure_sees_labels_that_meet(drawn):
    figure = lattice.efficiency_against_cost(mk.lattice.tradeoff([0, 0.4], 4))
    figure["layout"]["annotations"].append(figure["layout"]["annotations"][1] | {"text": "over"})
    for frame in drawn(figure):
        assert frame.evaluate(OVERLAPS) == ["over | ML"]


@pytest.mark.parametrize(("sizes", "named_when_wide"), [([3, 4], False), ([2, 100], True)])
def test_each_curve_is_named_on_it_or_in_a_legend(drawn, sizes, named_when_wide):
    axes = {"p": np.linspace(0.01, 0.99, 99), "ql_order": sizes}
    surface = mk.efficiency_surface(mk.models.reflecting_walk(k=10), [0.5], axes)
    names = [f"order {size}" for size in sizes]
    for width, frame in zip(WIDTHS, drawn(efficiency.curves(surface, ["p"])), strict=True):
        where = ".annotation-text" if named_when_wide and width > 520 else ".legendtext"
        assert frame.locator(where).all_text_contents()[-2:] == names


NAMES = ["unemployed", "in further education", "school", "training scheme", "WORKING", "就業中の人"]


@pytest.mark.parametrize("k", [2, 3, 4, 6])
@pytest.mark.parametrize("names", [NAMES, ["sun", "rain", "fog", "snow", "drizzle", "hail"]])
def test_names_stay_inside_their_discs_and_can_all_be_read(drawn, names, k):
    matrix = np.random.default_rng(k).dirichlet(np.ones(k), k)
    for frame in drawn(chain.diagram(matrix, names[:k])):
        shares = frame.evaluate(SPILLS)
        assert len(shares) == k and [name for name, share in shares if not 0 < share < 1] == []
        assert frame.evaluate(OVERLAPS) == []
        said = "".join(frame.locator(".annotation-text").all_text_contents()).replace(" ", "")
        assert [name for name in names[:k] if name.replace(" ", "") not in said] == []


def test_a_plot_by_group_names_every_group_even_one_with_no_estimate(drawn):
    groups = ["agricultural work", "clerical", "managerial", "technical", "unemployed"]
    paths = mk.simulate(mk.models.two_state(), [0.3, 0.4], 100, 5, rng=1)
    paths[[0, -1]] = "0"
    who, when = np.indices(paths.shape).reshape(2, -1)
    table = pd.DataFrame({"id": who, "t": when, "x": paths.ravel(), "job": np.array(groups)[who]})
    fit = mk.fit_covariates(mk.read(table, subject="id", time="t", state="x"), ["job"])
    for frame in drawn(covariates.along(fit, "job")):
        ticks = frame.locator(".xtick text:visible, .x2tick text:visible").all_text_contents()
        assert [tick[:8] for tick in ticks] == 2 * [group[:8] for group in groups]
