"""The methods page typesets, and its formulas give the library's numbers."""

import numpy as np
import pytest
from browser import app_test, settle

import markovlik as mk
from markovlik.chains import equilibrium
from markovlik.chains.result import SHORT
from markovlik.numerics import chain

TOPICS = ["objectives", "models", "limit_laws", "intervals", "order", "panel_data"]


def text(topic):
    return app_test("methods", topic=topic).markdown[-1].value


@pytest.mark.parametrize("m", [2, 5])
def test_the_limit_laws_as_written(m):
    model, theta = mk.models.kimura4(), np.array([0.05, 0.11, 0.2, 0.3])

    def gradient(f):
        steps = 1e-6 * np.eye(4)
        ends = [[np.log(f(model.matrix(theta + sign * h))) for h in steps] for sign in (1, -1)]
        return np.moveaxis(np.subtract(*ends), 0, -1) / 2e-6

    def mean(law, x, y):
        return np.einsum("w,wi,wj->ij", law.ravel(), x.reshape(-1, 4), y.reshape(-1, 4))

    P = model.matrix(theta)
    pi = chain.stationary(P)
    pairs = pi[:, None] * P
    u, v, w = gradient(lambda P: P), gradient(chain.stationary), gradient(lambda P: P @ P)
    J0, s = mean(pairs, u, u), u[:, :, None] + u[None] - w[:, None]
    C = np.einsum("ab,bc,cd,abci,bcdj->ij", pairs, P, P, s, s)
    J = 2 * J0 - mean(pairs @ P, w, w)
    h = np.linalg.solve(np.eye(4) - P + pi, v)
    t = (m - 1) * u + h[None] - (P @ h)[:, None]
    laws = {
        "ML": (J0, J0),
        "PL": (J, J + C + C.T),
        "QL": (mean(pi, v, v) + (m - 1) * J0, mean(pairs, t, t)),
    }
    for method, (J, K) in laws.items():
        expected = np.linalg.inv(J) @ K @ np.linalg.inv(J)
        found = mk.limit_covariance(model, theta, method, ql_order=m)
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_thresholds_are_the_librarys():
    assert f"p < {equilibrium.LEVEL}" in text("objectives")
    assert f"fewer than {SHORT + 1} symbols" in text("intervals")


def test_sources_say_what_is_reconstructed():
    assert "after Hjort and Varin" in text("sources")
    assert "The Kimura matrix" in text("sources")


def test_every_formula_is_typeset(visit):
    from playwright.sync_api import expect

    page = visit("methods")
    for topic in TOPICS:
        page.get_by_text(topic.replace("_", " ").capitalize(), exact=True).first.click()
        expect(page.locator(".katex-display")).to_have_count(text(topic).count("$$") // 2)
        settle(page)
        assert not page.locator(".katex-error").count()
        assert "$" not in page.get_by_test_id("stMain").inner_text()
