"""Controls for the values of a model's terms."""

from collections.abc import Iterable

import streamlit as st

from markovlik.transitions.seasons import Season
from markovlik.transitions.terms import Category, Term
from markovlik.ui import kit


def values_of(terms: Iterable[Term], key: str, unset: str = "") -> dict[str, str]:
    """A control for each term. Gives the values that were set. `unset` says what stands otherwise,
    if that is not the usual value."""
    values = {}
    with st.container(horizontal=True):
        for term in terms:
            label, usual = kit.literal(term.name), unset or term.write(term.usual)
            own = f"{key}.{term.name}"
            if isinstance(term, Category):
                levels = dict.fromkeys([usual, *term.levels])
                value = kit.choice(label, list(levels), key=own, width=180, help="The group.")
            else:
                about = _wanted(term)
                value = kit.text(label, key=own, width=180, help=about, placeholder=usual).strip()
            if value not in ("", usual):
                values[term.name] = value
    return values


def _wanted(term: Term) -> str:
    if not term.dates:
        return "A number."
    if isinstance(term, Season):
        return "A place in the cycle, such as January, Monday or 18:30; or a date."
    return "A date, such as 2015-07-31."
