"""The options of `mk.read` that say how one file is laid out. None leaves it to be detected."""

from collections.abc import Sequence
from dataclasses import dataclass

from markovlik.io.classes import Classes

MOLECULE_LAYOUTS = ["fasta", "fastq", "genbank"]
TEXT_LAYOUTS = ["text", "lines"]
TABLE_LAYOUTS = ["column", "long", "wide", "columns", "pairs", "counts"]
LAYOUTS = [*TABLE_LAYOUTS, *TEXT_LAYOUTS, *MOLECULE_LAYOUTS]
CODINGS = ["letters", "words", "vowels", "dna", "protein"]


@dataclass(frozen=True)
class Options:
    layout: str | None = None
    subject: str | None = None
    time: str | None = None
    state: str | Sequence[str] | None = None
    group: str | None = None
    sheet: str | None = None
    header: int | None = None
    dates: str | None = None
    step: float | None = None
    coding: str | None = None
    encoding: str | None = None
    classes: Classes | None = None
