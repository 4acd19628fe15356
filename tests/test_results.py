"""What every public function's result can do: print, plot, complete its names and be pickled."""

import inspect
import json
import pickle
import re

import plotly.graph_objects as go
import pytest
from every_result import CALLS, TWO, TYPED, result
from support import ROOT

import markovlik as mk
from markovlik.engine.fit import BaseFit
from markovlik.summary import Result

PLAIN_VALUES = {
    "efficiencies",
    "efficiency",
    "exercise",
    "lattice.efficiency",
    "lattice.simulate",
    "limit_covariance",
    "simulate",
    "simulate_panel",
    "suitable_models",
}
"""The functions that give arrays, tables, dicts or an exercise."""
each_result = pytest.mark.parametrize("case", CALLS)


def test_every_public_function_is_covered():
    names = {name for name in mk.__all__ if inspect.isfunction(getattr(mk, name))}
    names |= {f"lattice.{name}" for name in mk.lattice.__all__ if name not in mk.__all__}
    assert names - PLAIN_VALUES - {case.split(",")[0] for case in CALLS} == set()


@each_result
def test_it_prints_on_one_line_and_shows_in_a_notebook(case):
    found = result(case)
    assert type(found).__repr__ is Result.__repr__
    assert re.fullmatch(rf"<{type(found).__name__}: .{{12,160}}>", repr(found))
    assert re.search("<table|<p>", found._repr_html_())


@each_result
def test_it_plots(case):
    figure = result(case).plot()
    assert isinstance(figure, go.Figure)
    traces = json.loads(figure.to_json())["data"]
    assert any(trace.get(part) for trace in traces for part in ("x", "z", "cells"))


@each_result
def test_it_says_the_same_after_pickling(case):
    found = result(case)
    said = found.to_json()  # which fills what is computed on demand
    copy = pickle.loads(pickle.dumps(found))
    assert copy.to_json() == said
    if isinstance(found, BaseFit) and not found.reasons:
        assert copy.interval(found.parameters[0]) == found.interval(found.parameters[0])


def test_an_interval_keeps_its_kind_after_pickling():
    interval = result("fit").interval("alpha")
    copy = pickle.loads(pickle.dumps(interval))
    assert (copy, copy.kind) == (interval, interval.kind)


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def section(heading):
    return page("reference.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]


def names_in(text):
    """Those that stand alone as code, or are called."""
    return set(re.findall(r"`(?:\w+\.)?(\w+)[`(]", re.sub(r"`mk\.[^`]*`", "", text)))


def offered(found):
    return {name for name in dir(found) if not name.startswith("__")}


@each_result
def test_tab_completion_offers_what_the_manual_shows(case):
    """All that its row of the reference names, and nothing that its part of the manual does not."""
    found, function = result(case), case.split(",")[0]
    call = "`mk.lattice`" if function.startswith("lattice.") else f"`mk.{function}("
    rows = [
        x for x in page("reference.md").split("\n") if x[:2] == "| " and call in x.split(" | ")[0]
    ]
    promised = "".join(rows) + section("Results and errors").split("Every error")[0]
    if isinstance(found, mk.Data):
        promised += section("Data").split("\n\n")[-1]
    shared = (
        section("What every fit has") + section("What every fit of sequences does")
        if function.startswith(("fit", "li", "lattice.fit"))
        else ""
    )
    if isinstance(found, BaseFit):
        promised += "".join(re.findall(r"(?m)^\| .*? \| ", shared))
    linked = "".join(page(name) for name in re.findall(r"\((\w+\.md)", "".join(rows)))
    assert offered(found) - names_in(promised + shared + linked) == set()
    assert (names_in(promised) & set(object.__dir__(found))) - offered(found) == set()


@pytest.mark.parametrize("model", [TWO, TYPED, mk.models.general("ab")], ids=lambda x: x.name)
def test_a_model_offers_what_the_manual_shows(model):
    assert offered(model) == names_in(section("Models").split("A model has ")[1].split("\n\n")[0])


def test_a_plot_takes_the_parameter_to_show():
    assert result("study").plot("beta").layout.xaxis.title.text == "estimate of β"
    with pytest.raises(mk.MarkovlikError, match="alpha"):
        result("efficiency_surface").plot("gamma")


def test_a_fit_plots_its_estimates_and_default_intervals():
    fit = result("fit")
    [trace], table = fit.plot().data, fit.intervals()
    assert trace.x - trace.error_x.arrayminus == pytest.approx(table["low"].to_numpy())
    assert trace.x + trace.error_x.array == pytest.approx(table["high"].to_numpy())
