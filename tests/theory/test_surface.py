import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plotly.graph_objects import Figure
from support import reference

import markovlik as mk
from markovlik.plots import chain, efficiency, style
from markovlik.plots.efficiency import LADDER
from markovlik.theory.comparison import _times
from markovlik.ui.explorer import views
from markovlik.ui.explorer.presets import PAPER, paper_figure

KIMURA = [0.03, 0.04, 0.12, 0.14]


def test_each_cell_of_a_surface_is_the_efficiency_at_its_point():
    model = mk.models.kimura4()
    axes = {"gamma": [0.1, 0.5, 0.7], "alpha": [0.02, 0.2]}
    table = mk.efficiency_surface(model, KIMURA, axes, ql_order=3).table()
    for row in table.to_dict("records"):
        theta = [row["alpha"], 0.04, row["gamma"], 0.14]
        valid = 2 * row["alpha"] + row["gamma"] < 1
        expected = mk.efficiency(model, theta, "QL", ql_order=3)[3] if valid else np.nan
        assert row["QL efficiency, delta"] == pytest.approx(expected, nan_ok=True)


def test_a_grid_computed_in_parts_is_joined_in_order():
    model, ticks = mk.models.kimura4(), np.linspace(0.01, 0.3, 120)
    surface = mk.efficiency_surface(model, KIMURA, {"alpha": ticks, "beta": ticks})
    expected = mk.efficiency(model, [ticks[7], ticks[111], 0.12, 0.14], "PL")
    np.testing.assert_allclose(surface.efficiency["PL"][7, 111], expected)


def test_the_second_axis_can_be_the_size_of_the_model_or_the_order():
    walk = mk.models.reflecting_walk
    by_size = mk.efficiency_surface(walk, [0.5], {"p": [0.2, 0.4], "k": [4, 9]})
    by_order = mk.efficiency_surface(walk(9), [0.5], {"p": [0.2, 0.4], "ql_order": [2, 5]})
    assert by_size.values("PL", "p")[0, 1] == pytest.approx(mk.efficiency(walk(9), 0.2, "PL")[0])
    expected = mk.efficiency(walk(9), 0.4, "QL", ql_order=5)[0]
    assert by_order.values("QL", "p")[1, 1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (mk.models.two_state(), "every row of the matrix is free"),
        (mk.models.reflecting_walk(3), "every row of the matrix is free"),
        (mk.models.k80(), "stationary law does not depend"),
        (mk.models.equicorrelation(p=[0.3, 0.6, 0.1]), "stationary law does not depend"),
        (mk.models.kimura4(), ""),
    ],
)
def test_a_surface_of_ones_has_its_reason(model, reason):
    name = model.parameters[0]
    said = mk.efficiency_surface(model, model.example, {name: [0.1, 0.2]}).why_one("QL", name)
    assert reason in said and bool(said) == bool(reason)


@pytest.mark.parametrize(
    "axes", [{}, {"nope": [0.1]}, {"alpha": []}, {"alpha": ["a"]}, {"alpha": [0.1], "k": [3]}, 3]
)
def test_bad_axes_are_refused(axes):
    with pytest.raises(mk.MarkovlikError):
        mk.efficiency_surface(mk.models.two_state(), [0.1, 0.1], axes)


def test_comparison_matches_the_binomial_closed_form():
    # In a fair two-state chain half of the steps leave from the first state.
    found = mk.compare_methods(mk.models.two_state(), [0.2, 0.2], 800, margin=0.02)
    assert found.se("ML")[0] == pytest.approx(np.sqrt(0.2 * 0.8 / 400))
    assert found.needed("ML")[0] == np.ceil(2 * 0.2 * 0.8 * (1.959964 / 0.02) ** 2)


def test_an_ellipse_holds_its_share_of_the_limit_law():
    found = mk.compare_methods(mk.models.kimura4(), KIMURA, 500, confidence_level=0.9)
    covariance = found.covariance["PL"][np.ix_([2, 0], [2, 0])] / 500
    outline = found.ellipse("PL", "gamma", "alpha").T - [0.12, 0.03]
    draws = np.random.default_rng(1).multivariate_normal([0, 0], covariance, 20_000)
    (edge_x, edge_y), (x, y) = np.diff(outline, axis=0).T, (draws[:, None] - outline[:-1]).T
    inside = (edge_x[:, None] * y - edge_y[:, None] * x > 0).all(axis=0)
    assert inside.mean() == pytest.approx(0.9, abs=0.008)


def test_the_sentence_follows_the_reference_values():
    point = reference("efficiency")["points"][0]
    alpha, beta = (f"{1 / value:.1f}" for value in point["efficiency"]["PL"])
    assert mk.compare_methods(mk.models.two_state(), point["theta"]).sentence() == (
        f"PL needs {alpha} times as much data as ML for α here, and {beta} times for β. "
        "QL loses nothing."
    )


@given(st.floats(-8, 6))
def test_a_ratio_is_never_rounded_to_one(exponent):
    excess = 10.0**exponent
    assert float(_times(1 + excess).replace(",", "")) - 1 == pytest.approx(excess, rel=0.34)


@pytest.mark.parametrize("options", [{"n": 0}, {"margin": 0}, {"confidence_level": 95}])
def test_bad_comparisons_are_refused(options):
    with pytest.raises(mk.MarkovlikError):
        mk.compare_methods(mk.models.two_state(), [0.1, 0.1], **options)


def test_contours_put_x_across_and_mark_the_exact_value():
    view = views.kimura(mk.models.kimura4()).view(y="gamma", measure="ratio")
    here = mk.compare_methods(view.subject.model, KIMURA)
    figure = Figure(view.contours(view.plane().run(), here))
    pl = figure.data[0]
    theta = [pl.x[3], 0.04, pl.y[8], 0.14]
    ratio = np.exp(np.interp(pl.z[8, 3], range(len(LADDER)), np.log(LADDER)))
    assert ratio == pytest.approx(1 / mk.efficiency(here.model, theta, "PL")[0], rel=1e-6)
    assert (figure.layout.shapes[0].xanchor, figure.layout.shapes[0].yanchor) == (0.03, 0.12)
    assert figure.layout.annotations[2].text == "<b>17.4</b>"


def test_a_soaring_variance_ratio_has_bands_up_to_its_top_that_darken():
    view = views.two_state().view(measure="ratio")
    surface = view.plane().run()
    pl = Figure(view.contours(surface, None)).data[0]
    levels = LADDER[int(pl.contours.start) : int(pl.contours.end) + 2]
    assert (
        levels[0] == 1.1
        and levels[-2] < surface.values("PL", "alpha", ratio=True).max() <= levels[-1]
    )
    assert list(pl.colorbar.ticktext[:5]) == ["1.1", "1.25", "1.5", "2", "3"]
    lightness = [sum(map(int, colour[4:-1].split(","))) for _, colour in pl.colorscale]
    assert (np.diff(lightness) < 0).all()


def test_a_move_along_an_axis_reuses_the_surface_and_no_other_does():
    subject = views.kimura(mk.models.kimura4())
    assert subject.view().plane() == subject.view(alpha=0.1, beta=0.01).plane()
    assert len({subject.view(**s).plane() for s in ({}, {"gamma": 0.2}, {"order": 3})}) == 3
    laws = ([0.3, 0.6, 0.1], [0.2, 0.6, 0.2], [0.3, 0.5, 0.2])
    jobs = [views.equicorrelation(mk.models.equicorrelation(p=p)).view().plane() for p in laws]
    assert jobs[0] == jobs[1] != jobs[2]


def test_each_method_keeps_its_colour_and_dashes():
    view = views.walk(mk.models.reflecting_walk()).view()
    for trace in Figure(efficiency.curves(view.line().run(), ["p"])).data[1:]:
        assert trace.line.color == style.COLOURS[trace.name]
        assert trace.line.dash == style.DASHES[trace.name]


def test_the_papers_figures_have_their_panels_and_curves():
    counts = {number: len(paper_figure(number)[0]["data"]) for number in PAPER}
    assert counts == {"5.1": 2, "5.2": 3, "5.3": 3, "5.4": 6, "5.5": 5}
    lowest = [min(trace["y"]) for trace in paper_figure("5.5")[0]["data"]]
    assert lowest == sorted(lowest) and lowest[-1] > 0.99


@pytest.mark.parametrize("k", [2, 4, 12, 13, 100])
def test_a_diagram_lists_every_move_and_keeps_labels_literal(k):
    states = ["<i>a", *map(str, range(1, k))]
    walk = np.eye(k, k=1) * 0.4 + np.eye(k, k=-1) * 0.6
    assert len(chain.diagram(walk, states)["layout"]["meta"]["numbers"]) == 2 * (k - 1)
    for matrix in (walk, np.full((k, k), 1 / k)):
        drawn = str(chain.diagram(matrix, states)["data"])
        assert "&lt;i&gt;a" in drawn and "<i>" not in drawn


def test_a_familys_axis_must_come_last():
    with pytest.raises(mk.MarkovlikError, match="keyword last"):
        mk.efficiency_surface(mk.models.reflecting_walk, [0.3], {"k": [6, 15], "p": [0.5]})


def test_contour_labels_can_be_read_on_every_band():
    def luminance(rgb):  # as WCAG 2 defines it
        c = np.array(rgb, float) / 255
        linear = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722]

    ticks = np.linspace(0.001, 0.2, 15)
    surface = mk.efficiency_surface(
        mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14], {"alpha": ticks, "beta": ticks}
    )
    traces = [x for x in efficiency.contours(surface, ["alpha"])["data"] if "contours" in x]
    assert traces
    for trace in traces:
        ink = luminance(list(bytes.fromhex(trace["contours"]["labelfont"]["color"][1:])))
        bands = [luminance(colour[4:-1].split(",")) for _, colour in trace["colorscale"]]
        assert (min(bands) + 0.05) / (ink + 0.05) >= 4.5
