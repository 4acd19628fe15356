"""Which figure a result's `plot()` gives. Each is registered beside the function that draws it."""

import pkgutil
from functools import singledispatch
from importlib import import_module
from typing import Any

import plotly.graph_objects as go

from markovlik import plots
from markovlik.plots.style import PAPER, Figure, amend


@singledispatch
def figure_of(result: object, *arguments: Any, **options: Any) -> Figure:
    """The main figure of a result, by its type."""
    raise NotImplementedError(f"No figure is registered for {type(result).__name__}.")


def drawn(result: object, *arguments: Any, **options: Any) -> Figure:
    """`figure_of`, once every module of `plots` has registered its figures."""
    for module in pkgutil.iter_modules(plots.__path__, f"{plots.__name__}."):
        import_module(module.name)
    return figure_of(result, *arguments, **options)


def plot(result: object, *arguments: Any, **options: Any) -> go.Figure:
    """That figure for use outside the dashboard, on its own paper so that any notebook suits it."""
    return go.Figure(amend(drawn(result, *arguments, **options), paper_bgcolor=PAPER))
