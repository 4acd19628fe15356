"""One small call of every public function that gives a result, for the tests that cover them all.

The data are simulated, apart from the examples that ship.
"""

from functools import cache

import numpy as np

import markovlik as mk
from markovlik.panel.example import cohort_table

TWO, THETA = mk.models.two_state(), [0.2, 0.3]
NOISY = mk.models.noisy_two_state()
TYPED = mk.models.custom("rest, a; a*exp(-b), rest", {"a": (0, 1), "b": (-1, 1)}, states="01")


def records(count=12, n=60, rng=1):
    return mk.as_data(mk.simulate(TWO, THETA, n, count, rng=rng))


def sequence():
    return mk.simulate(TWO, THETA, 1500, rng=1)[0]


def groups():
    return {"first": records(), "second": records(rng=2)}


def alignment():
    first, second = mk.simulate(mk.models.k80(), [0.03, 0.1], 2, 600, rng=1).T
    fasta = f">a\n{''.join(first)}\n>b\n{''.join(second)}\n"
    return mk.read(fasta.encode(), sites=("a", "b"))


def visits():
    return mk.read_panel(cohort_table(subjects=80))


def grid():
    return mk.lattice.simulate([0.0, 0.3], (4, 60), rng=1)


def normal_loglik(theta, y):
    return -len(y) * np.log(theta[1]) - ((y - theta[0]) ** 2).sum() / (2 * theta[1] ** 2)


def normal_sample(theta, rng):
    return rng.normal(*theta, 20)


def own_likelihood():
    y = normal_sample([1, 2], np.random.default_rng(1))
    return mk.likelihood(normal_loglik, normal_sample, y, [0.0, 1.0], rng=1)


AXIS = [0.1, 0.2, 0.3, 0.4]
CALLS = {
    "analyse": lambda: mk.analyse(sequence(), TWO),
    "as_data": records,
    "check_chain": lambda: mk.check_chain(sequence()),
    "check_constancy": lambda: mk.check_constancy(sequence()),
    "check_first_order": lambda: mk.check_first_order(sequence()),
    "check_groups": lambda: mk.check_groups(groups()),
    "check_independence": lambda: mk.check_independence(sequence()),
    "conversion": lambda: mk.conversion(mk.read(b"a b c\na b\nb a", until="c", end="left")),
    "read_typed": lambda: mk.read_typed("a, b, a", "ab"),
    "compare_groups": lambda: mk.compare_groups(groups()),
    "compare_methods": lambda: mk.compare_methods(TWO, THETA, 500),
    "compare_methods, one parameter": lambda: mk.compare_methods(mk.models.jc69(), [0.1], 500),
    "compare_models": lambda: mk.compare_models(sequence(), [TWO, mk.models.independence("01")]),
    "compare_orders": lambda: mk.compare_orders(records(3, 400)),
    "compare_panels": lambda: mk.compare_panels(
        {"plain": result("fit_panel"), "by arm": result("fit_panel, a covariate")}
    ),
    "composite.best": lambda: mk.composite.best(TYPED, [0.3, 0.2], mk.composite.pairs(3)),
    "confidence": lambda: mk.confidence(result("fit"), "pi(1)"),
    "context_table": lambda: mk.context_table(sequence(), 2),
    "counts": lambda: mk.counts([[30, 10], [10, 50]]),
    "efficiency_by_window": lambda: mk.efficiency_by_window(NOISY, [*THETA, 0.1], 5),
    "efficiency_surface": lambda: mk.efficiency_surface(TWO, THETA, {"alpha": AXIS, "beta": AXIS}),
    "efficiency_surface, one axis": lambda: mk.efficiency_surface(TWO, THETA, {"alpha": AXIS}),
    "evolutionary_distance": lambda: mk.evolutionary_distance(mk.fit(alignment(), mk.models.k80())),
    "explain": lambda: mk.explain(records()),
    "fit": lambda: mk.fit(sequence(), TWO),
    "fit, hidden": lambda: mk.fit(mk.simulate(NOISY, NOISY.example, 500, rng=1), NOISY),
    "fit, general": lambda: mk.fit(records()),
    "fit, typed by PL": lambda: mk.fit(sequence(), TYPED, "PL"),
    "fit, by a design": lambda: mk.fit(sequence(), TWO, mk.composite.pairs(3)),
    "fit, reversible": lambda: mk.fit(sequence(), "reversible"),
    "fit, a test": lambda: result("fit").test("pi(1)", 0.5),
    "fit_covariates": lambda: mk.fit_covariates(sequence(), trend=True),
    "fit_hidden": lambda: mk.fit_hidden(sequence(), 2),
    "fit_mixture": lambda: mk.fit_mixture(records(), 2),
    "fit_order, a score": lambda: result("fit_order").score(records()),
    "fit_order, a forecast": lambda: result("fit_order").forecast_table("01"),
    "fit_order, a check": lambda: result("fit_order").check(),
    "fit_order": lambda: mk.fit_order(sequence(), 2),
    "fit_panel": lambda: mk.fit_panel(visits(), exact="dead"),
    "fit_panel, a covariate": lambda: mk.fit_panel(visits(), exact="dead", covariates=["arm"]),
    "fit_panel, rates": lambda: result("fit_panel").rates(),
    "fit_panel, hazard ratios": lambda: result("fit_panel, a covariate").hazard_ratios(),
    "fit_panel, true states": lambda: result("fit_panel").true_states(),
    "fit_panel, prevalence": lambda: result("fit_panel").prevalence(),
    "fit_panel, end states": lambda: result("fit_panel").end_states(),
    "fitted_chain": lambda: mk.fitted_chain(result("fit")),
    "fitted_chain, published": lambda: mk.fitted_chain([[0.9, 0.1], [0.3, 0.7]]),
    "godambe": lambda: mk.godambe(TWO, THETA, mk.composite.pairs(2)),
    "goodness_of_fit": lambda: mk.goodness_of_fit(mk.fit(sequence(), mk.models.independence("01"))),
    "lattice.compare": lambda: mk.lattice.compare(grid()),
    "lattice.fit": lambda: mk.lattice.fit(grid()),
    "lattice.fit, PL": lambda: mk.lattice.fit(grid(), "PL"),
    "lattice.tradeoff": lambda: mk.lattice.tradeoff([0.0, 0.3], 3),
    "least_false": lambda: mk.least_false(TYPED, [[0.8, 0.2], [0.3, 0.7]], "QL"),
    "likelihood": own_likelihood,
    "order_by_length": lambda: mk.order_by_length(sequence()),
    "order_recovery": lambda: mk.order_recovery(1, 200, replicates=3, rng=1),
    "read": lambda: mk.read(b"day,weather\n1,sun\n2,rain\n3,rain\n4,sun\n5,sun\n"),
    "read_grid": lambda: mk.read_grid(b"0,1,1\n1,1,0\n0,0,1\n"),
    "read_panel": visits,
    "regression_study": lambda: mk.regression_study(replicates=50, rng=1),
    "robustness": lambda: mk.robustness(TWO, THETA, mk.departures.second_order, [0, 0.05, 0.1]),
    "select_order": lambda: mk.select_order(sequence(), 3),
    "shares_over_time": lambda: mk.shares_over_time(mk.fit(records())),
    "spell_lengths": lambda: mk.spell_lengths(result("fit")),
    "study": lambda: mk.study(TWO, THETA, 100, 50, rng=1),
    "sweep": lambda: mk.sweep(TWO, THETA, [50, 100], 50, rng=1),
    "tradeoff": lambda: mk.tradeoff(TYPED, [0.3, 0.2], [[0.9, 0.1], [0.5, 0.5]]),
    "tail_errors": lambda: mk.tail_errors(TWO, THETA, "alpha", 50, replicates=40, rng=1),
}
"""By the function's name in `mk`. What follows a comma tells several cases apart."""


@cache
def result(case):
    return CALLS[case]()
