"""The way to a model: a small picture of the plain chain, and of what each cause does."""

import numpy as np

from markovlik.explain.causes import LAYERS, Cause, Recipe
from markovlik.explain.result import Explanation
from markovlik.numerics.linalg import row_shares
from markovlik.plots import causes, covariates, hidden
from markovlik.plots.chain import diagram
from markovlik.plots.style import Figure, amend
from markovlik.transitions.contexts.solution import ContextSolution
from markovlik.transitions.fitting import fit_order
from markovlik.transitions.terms import Earlier

HEIGHT, ROWS = 240, 4


def pictures(found: Explanation) -> list[tuple[str, Figure]]:
    """A caption and a figure for each row of `found.way`. An effect is that in the row's own model.

    >>> import markovlik as mk
    >>> [caption for caption, _ in pictures(mk.explain("AAB" * 100))]
    ['The share of each move.', 'The chance of each next state, by context.']
    """
    pairs = found.data.counts(2)
    moves = diagram(np.nan_to_num(row_shares(pairs)), found.data.states, tallest=HEIGHT)
    each = [("The share of each move.", moves)]
    for label, trial in list(found.steps.items())[1:]:
        each.append(_effect(found, trial.recipe, found.cause(label)))
    return [(caption, amend(figure, height=HEIGHT)) for caption, figure in each]


def _effect(found: Explanation, recipe: Recipe, cause: Cause) -> tuple[str, Figure]:
    fit = found.trials.fit(recipe)
    if cause.kind in LAYERS:
        return f"Where the {cause.kind} differ most.", hidden.laws(fit, ROWS)
    if cause.kind == "memory":
        terms = fit.term_effects.design.variables.values() if fit.terms else ()
        name = next((term.name for term in terms if isinstance(term, Earlier)), None)
    else:
        name = recipe.term_name(cause)
    if name is None:
        own = fit if isinstance(fit.solution, ContextSolution) else fit_order(found.data, 2)
        assert isinstance(own.solution, ContextSolution)
        caption = "The chance of each next state, by context."
        return caption, causes.contexts(own.solution, ROWS + 2)
    return f"The moves that change most with {name}.", covariates.strongest(fit, name)
