"""What holds for the intervals of every family."""

import numpy as np
import pytest

import markovlik as mk
from markovlik.panel import example


def chain(n):
    codes = np.random.default_rng(1).choice(list("abc"), n, p=[0.5, 0.3, 0.2])
    return "".join(codes)


FITS = {
    "short": lambda: mk.fit(chain(60)),
    "on an edge": lambda: mk.fit("aabbbcaabcccabbca" * 3),
    "long": lambda: mk.fit(chain(5000)),
    "PL": lambda: mk.fit(mk.examples.onegin(), mk.models.two_state(), "PL"),
    "order": lambda: mk.fit_order(chain(2000), 2),
    "season": lambda: mk.fit_covariates(chain(2000), season=1, period=7),
    "regimes": lambda: mk.fit_hidden("aaaaaaabaaaaaabaabbbbbabbbbbbbab" * 30, 2),
    "panel": lambda: mk.fit_panel(example.cohort(), allowed=example.MOVES, exact=["dead"]),
    "lattice": lambda: mk.lattice.fit(mk.lattice.simulate([0, 0.2], (40, 40), rng=1)),
}


@pytest.mark.parametrize("family", FITS)
def test_neither_spelling_nor_asking_for_the_reported_kind_changes_an_interval(family):
    fit = FITS[family]()
    for name in fit.estimate.dropna().index[:2]:
        found = fit.interval(name)
        arrows = name.replace(" → ", "→").replace("→", "->"), name.replace("→", " → ")
        for typed in (*arrows, f" {name} ", name.replace(", ", ",")):
            again = fit.interval(typed)
            assert (again, again.kind) == (found, found.kind)
        assert fit.interval(name, kind=found.kind) == pytest.approx(found, abs=1e-9)


def test_a_kind_that_does_not_apply_is_refused_with_those_that_do():
    with pytest.raises(mk.MarkovlikError, match="kind must be one of 'normal', 'profile'"):
        FITS["PL"]().interval("alpha", kind="binomial")
