"""The figure of a table that is a result by itself, chosen by the table's columns."""

from markovlik.plots import intervals, panel
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, GREY, Figure, faint, figure, text
from markovlik.summary import Table


@figure_of.register
def table_figure(result: Table) -> Figure:
    """Seen against expected, or the first column with its intervals, or else the cells."""
    table = result.table
    if {"observed", "expected"} <= set(table):
        if table.index.names == ["time", "state"]:
            return panel.prevalence(table)
        if table.index.names == ["from", "gap", "to"]:
            return panel.end_states(table, list(table.index.unique("to")))
    if {"low", "high"} <= set(table):
        first = str(table.select_dtypes("number").columns[0])
        if first == "ratio":
            return panel.hazard_ratios(table)
        joint = "→" if table.index.names == ["from", "to"] else " · "
        names = [joint.join(map(str, x)) for x in table.index.to_frame().to_numpy()]
        shown = table[["low", "high"]].assign(estimate=table[first])
        return intervals.first_rows(shown, names, f"{text(first)}, with its interval")
    columns, cells, _ = result.shown()
    header = {"values": [text(x) for x in columns], "fill": {"color": faint(ACCENT)}}
    body = [[text(x) for x in column] for column in zip(*cells, strict=True)]
    trace = {"header": header, "cells": {"values": body, "fill": {"color": faint(GREY, 0.08)}}}
    return figure([trace | {"type": "table"}], margin={"l": 8, "r": 8, "t": 8, "b": 8})
