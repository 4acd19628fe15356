"""From data, a hidden model and a method to an estimate, or to the reason why there is none."""

import numpy as np

from markovlik.chains.hidden import search
from markovlik.chains.hidden.composite import WordObjective
from markovlik.chains.hidden.counts import WordCounts
from markovlik.chains.hidden.likelihood import HiddenLikelihood
from markovlik.chains.hidden.objective import HiddenObjective
from markovlik.chains.hidden.result import HiddenModelFit
from markovlik.common import Progress, stage
from markovlik.composite.pieces import Method, quasi
from markovlik.composite.words import HiddenInformation
from markovlik.data import Data, Sequences
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, Outcome
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.limits import MAX_HIDDEN_SYMBOLS
from markovlik.models import HiddenModel
from markovlik.numerics.linalg import diagonal, positive_inverse
from markovlik.prediction.timeline import with_whole_gaps

TRIES = 3
SHORT = 20_000
"""Up to this many steps, or words, a fit can afford `TRIES` starts in each range of memory."""


def fit(data: Data, model: HiddenModel, method: Method, progress: Progress) -> HiddenModelFit:
    """The data's states are already in the model's order."""
    if len(seen := np.flatnonzero(data.counts(1))) < 2:
        raise DataError(f"Every symbol is {data.states[seen[0]]!r}, which shows no hidden states.")
    if method.is_likelihood:
        best = _by_likelihood(data, model, stage(progress, 0, 0.9))
    else:
        model.check_width(method.width, method.label)
        best = _by_words(data, model, method, stage(progress, 0, 0.9))
    if not best.found[0]:
        raise NoEstimateError(_reason(best, method))
    found = HiddenModelFit(data, model, method, Sandwich(best))
    if np.isnan(found.theta).all():
        raise NoEstimateError(
            f"{method.name} cannot identify any parameter of the {model.name} model from these "
            "data: its objective is the same along a whole range of values. Use more data, or "
            "longer runs."
        )
    return found


def _by_likelihood(data: Data, model: HiddenModel, progress: Progress) -> Maxima:
    if not isinstance(data, Sequences):
        raise NoEstimateError(
            "ML of a hidden model needs the sequences themselves, since no table of counts holds "
            "all that they say. Give the sequences, or fit a table of triples by QL."
        )
    if data.n_symbols > MAX_HIDDEN_SYMBOLS:
        raise LimitError(
            f"ML can fit a hidden model to {MAX_HIDDEN_SYMBOLS:,} symbols, not "
            f"{data.n_symbols:,}. Use QL of a high order, which only counts words."
        )
    likelihood = HiddenLikelihood(model, with_whole_gaps(data))
    if not np.isfinite(likelihood.height(model.probes[0])):
        raise DataError(_IMPOSSIBLE.format(model.name))
    pilot = WordCounts.of_data(data, search.pilot(model, data.runs[1].max()))
    symbols, tries = data.counts(2).sum(axis=0)[None], _tries(data.n_pairs)
    return search.by_likelihood(
        likelihood, WordObjective.of(model, pilot), symbols, tries, progress
    )


def _by_words(data: Data, model: HiddenModel, method: Method, progress: Progress) -> Maxima:
    if not data.n_windows(method.width):
        longest = "a table of counts holds at most 3, or 2 if it has no triples"
        if isinstance(data, Sequences):
            longest = f"the longest run has {data.runs[1].max():,}"
        raise NoEstimateError(
            f"{method.label} needs {method.width} symbols in a row, and {longest}. Use a narrower "
            "method, or give longer sequences."
        )
    if reason := why_unidentified(model, method):
        raise NoEstimateError(reason)
    objective = WordObjective.of(model, WordCounts.of_data(data, method))
    if np.isnan(objective.value(model.probes[:1])[0]):
        raise DataError(_IMPOSSIBLE.format(model.name))
    return search.by_words(objective, _tries(max(data.n_pairs, objective.cells)), progress)


def why_unidentified(model: HiddenModel, method: Method) -> str:
    """The reason why no data would do for this composite likelihood; empty if some would."""
    J = HiddenInformation(model, model.probes[:1]).moments([method, quasi(3)])[0][0]
    if np.isfinite(positive_inverse(J[0], 1e-12 * method.scale * diagonal(J[1]))).all():
        return ""
    advice = "Add a piece of neighbouring sites, or make any negative weights smaller."
    if method.width < model.ql_order:
        advice = f"That takes a piece that spans {model.ql_order} sites, as QL of that order has."
    return f"{method.label} cannot tell the parameters of the {model.name} model apart. {advice}"


def _tries(size: int) -> int:
    return TRIES if size <= SHORT else 1


_IMPOSSIBLE = (
    "The data hold a run of symbols that the {} model rules out. Choose another model, or check "
    "the order of the states."
)


def _reason(best: Maxima[HiddenObjective], method: Method) -> str:
    other = "a simpler model" if method.is_likelihood else "a wider window, or ML"
    if best.outcome[0] == Outcome.UNCONVERGED:
        return f"{method.label} did not converge to a maximum for these data. Try {other}."
    if best.objective.stuck(best.theta)[0]:
        return (
            f"{method.label} has no proper maximum here: it keeps rising as the chances of a "
            "switch fall to 0, since it sees no sign that the hidden states are ever left. Use "
            f"more data, or try {other}."
        )
    return (
        f"{method.label} has no proper maximum here: it keeps rising as the chance of a word that "
        "was seen falls to 0. Use QL or ML."
    )
