"""The sentences and the tables' notes of an `Explanation`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from markovlik.explain.trials import TIE, Trial
from markovlik.summary import Section
from markovlik.text import joined, percent

if TYPE_CHECKING:
    from markovlik.explain.result import Explanation


def headline(found: "Explanation") -> str:
    if found.found:
        nouns = [
            "".join([x.noun, *(f" (or equally by {other})" for other in found.tied_with(x))])
            for x in found.found
        ]
        return f"These data are best explained by {joined(nouns)}."
    plain = "one first-order chain" if found.recipe.base else "independent symbols"
    close = [x for x in found.best_alone.values() if x.recipe.causes and not x.failure]
    if nouns := [x.recipe.causes[0].noun for x in close if x.bic < found.final.bic]:
        return (
            f"It is a tie between {plain} and {joined(nouns, 'or')}, so the simpler model is "
            "chosen."
        )
    return f"No cause explains these data better than {plain}."


def reasons(found: "Explanation") -> str:
    """How much the causes matter, how clear the choice is, and what is left."""
    parts = []
    if found.found:
        plain = found.plain
        gain = found.share(plain.held_out_loss - found.final.held_out_loss)
        beside = "one first-order chain" if plain.recipe.base else "independence"
        parts.append(
            f"Compared with {beside}, this model lowers the log loss of predicting new steps "
            f"by about {percent(gain)}, and BIC by {plain.bic - found.final.bic:,.0f}."
        )
    for cause, instead, _ in found.rivals:
        other = joined(x.noun for x in instead)
        parts.append(
            f"A model with {other} in place of {cause.noun} fits about as well, so the data "
            "cannot tell which is right."
        )
    left = found.remainder
    if left.failed:
        parts.append(f"The chosen model does not explain everything. {left.reasons}")
    elif left.grade == "holds":
        parts.append("The chosen model passes its checks.")
    else:
        parts.append("The data are too few to check the chosen model.")
    return " ".join(parts)


def way_section(found: "Explanation") -> Section:
    text = (
        "Each cause is added to those above it. Its gain in % is the fall in the log loss of "
        "predicting new steps."
    )
    return Section("Causes added", text, found.way, _key_to(found.steps.values()))


def ranking_section(found: "Explanation") -> Section:
    notes = _key_to(found.ranked.values())
    notes += [f"The cause '{cause}' is not ranked. {why}" for cause, why in found.skipped.items()]
    notes += [
        f"The cause '{name}' cannot be chosen. {x.failure}"
        for name, x in found.best_alone.items()
        if x.failure
    ]
    text = (
        f"Every model scores the same {found.data.n_pairs:,} steps. The lowest BIC is best, but "
        f"a cause is added only if it lowers BIC by {TIE:g} or more."
    )
    return Section("Causes ranked", text, found.table, notes)


def columns_section(found: "Explanation") -> Section:
    text = "How much each column lowers BIC. A gain below 0 means that it raises BIC."
    return Section("Columns", text, found.columns)


def _key_to(trials: Iterable[Trial]) -> list[str]:
    """The meaning of each setting that these models have."""
    recipes = [trial.recipe for trial in trials if trial.recipe.causes]
    causes = [cause for recipe in recipes for cause in recipe.causes]
    notes = []
    if any(cause.shared for cause in causes):
        notes.append("A shared term has the same effect whatever the present state.")
    if any(cause.coded for cause in causes):
        notes.append("A column taken as codes has an effect for each of its values.")
    if any(recipe.order == 0 for recipe in recipes):
        notes.append("In a model of order 0, the next state does not depend on the present one.")
    if any(cause.merged for cause in causes):
        notes.append("With merged contexts, histories that predict alike share their chances.")
    return notes
