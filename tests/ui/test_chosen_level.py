"""Every interval on the fit page is at the level that the visitor chose."""

import pytest
from browser import app_test, figures, words

import markovlik as mk


def test_the_long_run_and_its_python_are_at_the_chosen_level():
    app = app_test("fit", view="chain", level=0.8)
    assert "limits of 80% intervals" in words(app) and "95% interval" not in words(app)
    names = {}
    exec(app.code[-1].value, names)
    low, _ = mk.fitted_chain(names["result"].ml).interval("stationary", confidence_level=0.8)
    assert f"{low.iat[0, 0]:.4g}" in words(app)
    assert f"{low.iat[0, 0]:.4g}" in str(names["result"].chain)


def test_the_profiles_are_cut_at_the_chosen_level():
    figure = figures(app_test("fit", view="profiles", level=0.8))["profiles"]
    assert figure["layout"]["shapes"][0]["y0"] == pytest.approx(-(1.28155**2) / 2, abs=1e-4)
