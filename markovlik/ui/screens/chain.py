"""A chain to explore, fitted or published: its matrix and its long run.

`name` is the chain's name in the Python lines.
"""

import math
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from markovlik.chains.dynamics.result import FittedChain, LimitTables, fitted_chain
from markovlik.plots.chain import MOST_DRAWN, diagram
from markovlik.plots.style import ACCENT, faint
from markovlik.summary import BLANK, Section, number
from markovlik.text import call
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import verbs
from markovlik.ui.upload import Form, Loaded

_LOOK = """<style>
.mk-section .mk-matrix { width: 100%; border-collapse: separate; border-spacing: 2px; }
.mk-section .mk-matrix :is(td, th) { padding: 0.2rem 0.3rem; text-align: center; line-height: 1.2; }
.mk-section .mk-matrix th { vertical-align: middle; font-size: 0.85rem; }
.mk-section .mk-matrix tbody th { text-align: right; }
.mk-matrix td { border-radius: 0.3rem; font-weight: 600; }
.mk-matrix small { display: block; font-size: 0.75rem; font-weight: 400; }
.mk-matrix.few td { padding-block: 0.6rem !important; font-size: 1.15rem; }
.mk-matrix.few small { font-size: 0.85rem; }
</style>"""


def picture(chain: FittedChain, table: Section | str) -> None:
    """A table, or the HTML of one, beside the chain's diagram."""
    k = len(chain.states)
    left, right = st.columns([1 + k / 7 if k <= MOST_DRAWN else 1, 1], gap="medium")
    with left:
        if isinstance(table, str):
            st.html(table)
        else:
            kit.show(table)
    with right:
        figure = diagram(chain.P, chain.states)
        live.plot(figure, key="diagram", alt=f"The chain. {chain.sentence}")


def matrix_html(chain: FittedChain, text: str, limits: LimitTables | None = None) -> str:
    """The matrix as a table, tinted by its entries, each over its interval."""
    names = [escape(state) for state in chain.states]
    low, high = (chain.P, chain.P) if limits is None else (x.to_numpy() for x in limits)
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    rows = (
        f'<tr><th scope="row">{name}</th>{"".join(map(_cell, *row))}</tr>'
        for name, *row in zip(names, chain.P, low, high, strict=True)
    )
    size = "few" if len(names) <= 4 else ""
    note = f'<p class="note">{escape(chain.sentence)}</p>' if chain.unknown else ""
    return (
        f'{_LOOK}<div class="mk-section"><p>{escape(text)}</p><div class="mk-scroll" tabindex="0">'
        f'<table class="mk-matrix {size}"><thead><tr><th></th>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>{note}</div>"
    )


def _cell(p: float, low: float, high: float) -> str:
    if math.isnan(p):
        return f"<td>{BLANK}</td>"
    tint = f'style="background: {faint(ACCENT, round(0.04 + 0.5 * math.sqrt(p), 2))}"'
    if not low < high:
        return f"<td {tint}>{number(p)}</td>"
    # As many decimals as tell the limits apart, and the estimate from 0 and from 1.
    finest = min(x for x in ((high - low) / 2, p, 1 - p, 0.01) if x > 1e-12)
    places = math.ceil(-math.log10(finest))
    estimate, *ends = (f"{x:.{0 if x in (0, 1) else places}f}" for x in (p, low, high))
    return f"<td {tint}>{estimate}<small>{'–'.join(ends)}</small></td>"


def long_run(chain: FittedChain, name: str, form: Form | None = None) -> Shown:
    with kit.progress("Working out the long run"):
        sections = {x.key: x for x in kit.remember("long_run", chain, chain.sections)}
    kit.say(chain.sentence, "answer")
    if "Absorption" in sections:
        kit.show(sections.pop("Absorption"))
    if form and chain.ending:
        label = kit.literal(f"They stopped for good: end them in “{chain.ending['end']}”")
        st.button(label, on_click=form.set, args=(chain.ending,))
    kit.show(sections.pop(key) for key in ("Stationary law", "Staying") if key in sections)
    with st.expander("Classes and passage times"):
        kit.show(sections.values())
    return Shown(code=[f"print({name})"])


def published(loaded: Loaded[Any]) -> None:
    """The rest of the fit page, for a matrix of probabilities."""
    chain: FittedChain = loaded.data
    lines = ["import markovlik as mk", "", loaded.code]
    if rowless := chain.unknown:
        about = "The matrix has no row for these. Pick those that cannot be left, such as default."
        if absorbing := kit.choices("Absorbing states", rowless, key="absorbing", help=about):
            settings = chain, tuple(absorbing)
            chain = kit.remember(
                "closed", settings, partial(fitted_chain, chain, absorbing=absorbing)
            )
            lines.append(f"chain = {call('mk.fitted_chain', 'chain', absorbing=absorbing)}")
    text = "The chance of moving from the row's state to the column's."
    matrix = Section("", text, pd.DataFrame(chain.P, chain.states, chain.states))
    picture(chain, matrix_html(chain, text) if len(chain.states) <= MOST_DRAWN else matrix)
    view = kit.tabs({"forecast": verbs.LABEL, "chain": "Long run"}, key="view")
    shown = verbs.view(chain, "chain", loaded) if view == "forecast" else long_run(chain, "chain")
    downloads(
        chain,
        lambda: {"The chain.": diagram(chain.P, chain.states)},
        lines,
        "chain",
        title="A chain",
        loaded=loaded,
        views=seen(chain, view, shown),
    )
    kit.python([*lines, *shown.code])
