"""The flags that say how a file is read."""

import sys
from typing import Any

import click

from markovlik.cli.shared import listing, percentages, together
from markovlik.data import Data
from markovlik.io import CODINGS, LAYOUTS, read
from markovlik.text import split

TABLE = together(
    click.option("--subject", metavar="COLUMN", help="Whose row it is, or '(none)'."),
    click.option("--time", metavar="COLUMN", help="When the row was seen, or '(none)'."),
    listing("--states", help="All the states, in order."),
    listing("--missing", help="The markers of a missing value, in place of the usual ones."),
    click.option(
        "--merge",
        nargs=2,
        multiple=True,
        metavar="NEW A,B",
        callback=lambda _, __, given: {new: split(old) for new, old in given} or None,
        help="Read these states as one. May be repeated.",
    ),
    click.option("--encoding", help="Of the text, such as cp1251. Default: UTF-8, or else cp1252."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--header", type=int, metavar="LINE", help="Of the column names; 0 for none."),
    click.option("--dates", type=click.Choice(["day first", "month first", "year first"])),
)
SEQUENCES = together(
    click.argument("files", nargs=-1, required=True),
    click.option("--layout", type=click.Choice(LAYOUTS)),
    click.option("--state", multiple=True, metavar="COLUMN", help="The states. May be repeated."),
    TABLE,
    click.option("--group", metavar="COLUMN", help="Groups to test for equal matrices."),
    click.option("--cut", metavar="A,B", help="Where to cut measurements into classes."),
    click.option("--step", type=float, help="The gap in time that is one step."),
    click.option("--coding", type=click.Choice(CODINGS), help="What one symbol is."),
    listing("--records", help="The records to read, by name."),
    listing("--sites", help="Two aligned records, to read down the sites."),
    click.option("--pool", is_flag=True, help="Read all of a set of near-identical records."),
)


def source(file: str) -> Any:
    return ("standard input", sys.stdin.buffer.read()) if file == "-" else file


def read_sequences(files: tuple[str, ...], options: dict[str, Any]) -> Data:
    options["state"] = list(options["state"]) or None
    with percentages("Reading", *files) as progress:
        return read([source(file) for file in files], **options, progress=progress)
