"""Maximum, pseudo- and quasi-likelihood inference for Markov chains."""

from markovlik import composite, examples, lattice, models
from markovlik.analysis.checks import (
    check_chain,
    check_constancy,
    check_first_order,
    check_groups,
    check_independence,
)
from markovlik.analysis.conversion import conversion
from markovlik.analysis.distance import evolutionary_distance
from markovlik.analysis.goodness import goodness_of_fit
from markovlik.analysis.groups import compare_groups
from markovlik.analysis.ranking import compare_models, suitable_models
from markovlik.analysis.result import analyse
from markovlik.analysis.visible import shares_over_time, spell_lengths
from markovlik.chains.confidence import confidence
from markovlik.chains.dynamics.result import fitted_chain
from markovlik.chains.fitting import fit
from markovlik.data import Data
from markovlik.errors import MarkovlikError
from markovlik.exercises import exercise
from markovlik.explain.search import explain
from markovlik.io import (
    ChoiceError,
    ProbabilitiesError,
    UnevenTimesError,
    as_data,
    counts,
    read,
    read_typed,
)
from markovlik.lattice import read_grid
from markovlik.order import compare_orders, order_by_length, select_order
from markovlik.own_likelihood import likelihood
from markovlik.panel import compare_panels, fit_panel, read_panel, simulate_panel
from markovlik.simulation.paths import simulate
from markovlik.simulation.recovery import order_recovery
from markovlik.simulation.regression import regression_study
from markovlik.simulation.studies import study, sweep
from markovlik.simulation.tails import tail_errors
from markovlik.theory import departures, teaching
from markovlik.theory.comparison import compare_methods
from markovlik.theory.godambe import godambe
from markovlik.theory.laws import efficiencies, efficiency, limit_covariance
from markovlik.theory.least_false import least_false
from markovlik.theory.robustness import robustness
from markovlik.theory.surface import efficiency_surface
from markovlik.theory.tradeoff import tradeoff
from markovlik.theory.windows import efficiency_by_window
from markovlik.transitions.fitting import (
    context_table,
    fit_covariates,
    fit_hidden,
    fit_mixture,
    fit_order,
)

__all__ = [
    "ChoiceError",
    "Data",
    "MarkovlikError",
    "ProbabilitiesError",
    "UnevenTimesError",
    "analyse",
    "as_data",
    "check_chain",
    "check_constancy",
    "check_first_order",
    "check_groups",
    "check_independence",
    "compare_groups",
    "compare_methods",
    "compare_models",
    "compare_orders",
    "compare_panels",
    "composite",
    "confidence",
    "context_table",
    "conversion",
    "counts",
    "departures",
    "efficiencies",
    "efficiency",
    "efficiency_by_window",
    "efficiency_surface",
    "evolutionary_distance",
    "examples",
    "exercise",
    "explain",
    "fit",
    "fit_covariates",
    "fit_hidden",
    "fit_mixture",
    "fit_order",
    "fit_panel",
    "fitted_chain",
    "godambe",
    "goodness_of_fit",
    "lattice",
    "least_false",
    "likelihood",
    "limit_covariance",
    "models",
    "order_by_length",
    "order_recovery",
    "read",
    "read_grid",
    "read_panel",
    "read_typed",
    "regression_study",
    "robustness",
    "select_order",
    "shares_over_time",
    "simulate",
    "simulate_panel",
    "spell_lengths",
    "study",
    "suitable_models",
    "sweep",
    "tail_errors",
    "teaching",
    "tradeoff",
]
