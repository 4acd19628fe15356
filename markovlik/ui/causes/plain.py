"""The first-order chain, with which the other models are compared."""

from typing import Any

from markovlik.chains.dynamics.result import fitted_chain
from markovlik.chains.result import Fit
from markovlik.data import Data
from markovlik.plots.chain import MOST_DRAWN
from markovlik.summary import Section
from markovlik.ui import kit
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import chain


def controls(data: Data, options: dict[str, Any], key: str) -> dict[str, Any]:
    return options


def view(fit: Fit) -> Shown:
    fitted = kit.remember("plain_chain", fit, lambda: fitted_chain(fit))
    text = "The chance of moving from the row's state to the column's"
    if len(fitted.states) > MOST_DRAWN:
        chain.picture(fitted, Section("", f"{text}.", fit.matrix))
    else:
        text += ", with its 95% interval."
        chain.picture(fitted, chain.matrix_html(fitted, text, fit.matrix_interval()))
    return Shown(code=["print(fit.matrix)"])
