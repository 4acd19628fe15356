"""The way to a model: a small picture of the plain chain, and of what each cause does."""

import numpy as np

from markovlik.explain.causes import LAYERS, Cause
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
    """A caption and a figure for each row of `found.way`. Effects are those of the final model.

    >>> import markovlik as mk
    >>> [caption for caption, _ in pictures(mk.explain("AAB" * 100))]
    ['The share of each move.', 'The chance of each next state, by context.']
    """
    pairs = found.data.counts(2)
    moves = diagram(np.nan_to_num(row_shares(pairs)), found.data.states, tallest=HEIGHT)
    added = map(found.cause, found.way.index[1:])
    each = [("The share of each move.", moves), *(_effect(found, x) for x in added)]
    return [(caption, amend(figure, height=HEIGHT)) for caption, figure in each]


def _effect(found: Explanation, cause: Cause) -> tuple[str, Figure]:
    fit = found.fit
    if cause.kind in LAYERS:
        return f"Where the {cause.kind} differ most.", hidden.laws(fit, ROWS)
    if cause.kind == "memory":
        terms = fit.term_effects.design.variables.values() if fit.terms else ()
        name = next((term.name for term in terms if isinstance(term, Earlier)), None)
    else:
        name = found.recipe.term_name(cause)
    if name is None:
        own = fit if isinstance(fit.solution, ContextSolution) else fit_order(found.data, 2)
        caption = "The chance of each next state, by context."
        return caption, causes.contexts(own.solution, ROWS + 2)
    whose = f", in {fit.hidden.noun} 1" if fit.has_layer else ""
    return f"The moves that change most with {name}{whose}.", covariates.strongest(fit, name)
