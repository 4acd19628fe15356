"""The reader and the examples of the pages for sequences."""

from collections.abc import Mapping
from functools import cache

import pandas as pd

from markovlik import examples
from markovlik.data import Data, in_time_order
from markovlik.io import ending_question, read
from markovlik.text import listed, several
from markovlik.ui.upload.bar import Example
from markovlik.ui.upload.loading import Loaded, OptionValues, Reader, load


def _describe(data: Data) -> str:
    states = f"{several(len(data.states), 'state')}: {listed(data.states)}"
    return f"Layout: {data.layout}; {data.description}; {states}."


def _offers(data: Data) -> OptionValues:
    choices = dict(data.choices)
    if "dates" in data.detected:
        choices["dates"] = ["day first", "month first", "year first"]
    if "sites" in choices:
        choices["pool"] = []
    if len(choices.get("records", [])) < 2:
        choices = {x: v for x, v in choices.items() if x not in ("records", "sites", "pool")}
    if in_time_order(data):
        choices.setdefault("until", data.states)
    return data.detected, choices


def _preview(data: Data) -> tuple[pd.DataFrame | None, list[str]]:
    return data.head, data.reading(4)


SEQUENCES = Reader(
    read,
    "data",
    _describe,
    _offers,
    together=True,
    preview=_preview,
    pending=ending_question,
    formats="CSV, Excel, Stata, SPSS, R, text or FASTA, one file or several",
)
EXAMPLES = {
    "onegin": Example(
        "Example: Markov's Onegin counts", "mk.examples.onegin()", cache(examples.onegin)
    ),
    "mitochondrion": Example(
        "Example: human mitochondrion", "mk.examples.mitochondrion()", cache(examples.mitochondrion)
    ),
    "seattle": Example(
        "Example: Seattle's weather", "mk.examples.seattle()", cache(examples.seattle)
    ),
}


def load_data(
    default: str = "onegin", more: Mapping[str, Example] | None = None, *, matrices: bool = False
) -> Loaded[Data]:
    """`load` for sequences, with the usual examples and any `more`."""
    return load(SEQUENCES._replace(matrices=matrices), EXAMPLES | dict(more or {}), default)
