"""A model of the next state, part by part: its hidden layer, its terms or its contexts.

The fit is `fit` in the Python lines.
"""

from dataclasses import replace

import streamlit as st

from markovlik.chains.dynamics.result import fitted_chain
from markovlik.chains.result import Fit
from markovlik.plots import causes, covariates, hidden
from markovlik.plots.chain import MOST_DRAWN
from markovlik.summary import Section
from markovlik.transitions.contexts.solution import ContextSolution
from markovlik.transitions.result import TransitionFit
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import chain
from markovlik.ui.screens.decoding import decoded
from markovlik.ui.screens.term_values import values_of


def view(fit: Fit | TransitionFit) -> Shown:
    if isinstance(fit, Fit):
        return _chain(fit)
    if isinstance(fit.solution, ContextSolution):
        return _contexts(fit.solution)
    if fit.withheld:
        kit.show(fit.hidden.comparison_section())
        return Shown(code=["print(fit.comparison)"])
    shown = _layer(fit) if fit.has_layer else Shown()
    if fit.terms:
        return shown + _terms(fit)
    if not fit.has_layer:
        kit.show(fit.brief()[0])
    return shown


def _chain(fit: Fit) -> Shown:
    fitted = kit.remember("plain_chain", fit, lambda: fitted_chain(fit))
    text = "The chance of moving from the row's state to the column's"
    if len(fitted.states) > MOST_DRAWN:
        chain.picture(fitted, Section("", f"{text}.", fit.matrix))
    else:
        text += ", with its 95% interval."
        chain.picture(fitted, chain.matrix_html(fitted, text, fit.matrix_interval()))
    return Shown(code=["print(fit.matrix)"])


def _contexts(solution: ContextSolution) -> Shown:
    kit.say(f"{solution.answer} A context is read from its oldest state on.")
    alt = "The chance of each next state after each context."
    live.plot(
        causes.contexts(solution), key="contexts", alt=alt, table=lambda: solution.table().table
    )
    return Shown(code=["print(fit.table())"])


def _layer(fit: TransitionFit) -> Shown:
    plural, decoding = fit.hidden.plural, fit.hidden.decoding
    for caution in fit.cautions:
        kit.say(caution, "warning")
    shown = decoded(decoding, plural)
    key = f"Separation runs from 0, where the data cannot tell the {plural} apart, to 1."
    kit.show(Section(f"The {plural}", table=fit.hidden.overview(), notes=[key]))
    alt = f"The chances in which the {plural} differ most, with their intervals."
    live.plot(hidden.laws(fit), key=f"{plural}_laws", alt=alt, table=fit.intervals)
    fold = st.expander("All estimates, and the search", key="estimates", on_change="rerun")
    if fold.open:
        with fold:
            kit.say(fit.hidden.about_search, "note")
            kit.show([fit.estimates_section("", []), fit.hidden.comparison_section()])
    own = "fit.switches, fit.emissions" if plural == "regimes" else "*fit.matrices"
    return Shown(code=[f"print(fit.shares, {own}, fit.assignments, sep='\\n')"]) + shown


def _terms(fit: TransitionFit) -> Shown:
    effects = fit.term_effects
    with kit.progress("Testing each term") as progress:
        fit.tests(progress=progress)
    kit.say(effects.answer)
    name, *others = effects.design.variables
    if others:
        name = kit.choice("Along", [name, *others], key="along", width=260, help="The term drawn.")
    key = (
        f"The lines are those of {fit.hidden.noun} 1"
        if fit.has_layer
        else "Hollow points were seen"
    )
    key += ", with 95% intervals. Rare moves are not drawn."
    key += " The other terms are held at their means or commonest levels." if others else ""
    alt, figure = f"The chance of each move by {name}. {key}", covariates.along(fit, name)
    live.plot(figure, key="along", alt=alt, table=lambda: fit.along(name).flat())
    kit.say(key, "note")
    shown = Shown(code=["print(fit.tests(), fit.odds_ratios(), sep='\\n')"])
    fold = st.expander("Odds ratios and tests", key="odds", on_change="rerun")
    if fold.open:
        with fold:
            tests, odds = fit.brief()[-2:]
            kit.show([replace(tests, text=""), odds])
            kit.show(fit.differences(name))
    with st.expander("The matrix at chosen values"), kit.guard():
        values = values_of(effects.design.variables.values(), "at")
        table = fit.matrix_table(values)
        kit.show(table)
        shown += Shown([table], code=[f"print(fit.matrix_table({values!r}))"])
    return shown
