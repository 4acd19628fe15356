"""The flags that say how a file is read."""

import sys
from typing import Any

import click

from markovlik.cli.shared import listing, percentages, together
from markovlik.data import Data
from markovlik.io import CODINGS, LAYOUTS, read
from markovlik.io.layouts.published import RESCALE
from markovlik.io.layouts.tallies import TOTALS
from markovlik.io.times import ORDERS
from markovlik.text import split

FILE = together(
    listing("--states", help="All the states, in order. Of a grid's two, the second is +1."),
    listing("--missing", help="The markers of a missing value, in place of the usual ones."),
    click.option(
        "--merge",
        nargs=2,
        multiple=True,
        metavar="NEW A,B",
        callback=lambda _, __, given: {new: split(old) for new, old in given} or None,
        help="Read these states as one. May be repeated.",
    ),
    click.option("--cut", metavar="A,B", help="Where to cut measurements into classes."),
    click.option("--where", metavar="COLUMN=A,B", help="Keep only the rows with these values."),
    click.option(
        "--sep", metavar="MARK", help="The separator of cells or states: ';', '>' or 'space'."
    ),
    click.option(
        "--encoding", help="The text's encoding, such as cp1251. Default: UTF-8, or else cp1252."
    ),
    click.option("--sheet", help="The sheet of a workbook, or the object in an .rda file."),
    click.option(
        "--header", type=int, metavar="LINE", help="The line of the column names; 0 for none."
    ),
)
TABLE = together(
    click.option("--subject", metavar="COLUMN", help="Whose row it is, or '(none)'."),
    click.option("--time", metavar="COLUMN", help="When the row was seen, or '(none)'."),
    listing("--events", help="For each event its two columns, as 'time: flag'."),
    FILE,
    click.option("--dates", type=click.Choice(list(ORDERS))),
)
SEQUENCES = together(
    click.argument("files", nargs=-1, required=True),
    click.option("--layout", type=click.Choice(LAYOUTS)),
    click.option("--state", multiple=True, metavar="COLUMN", help="The states. May be repeated."),
    TABLE,
    click.option("--group", metavar="COLUMN", help="Groups to test for equal matrices."),
    click.option("--step", metavar="GAP", help="The time that is one step; 'event' or 'weekday'."),
    click.option("--weight", metavar="COLUMN", help="How many times each row was seen."),
    click.option("--stop", metavar="COLUMN", help="When each row's spell ends."),
    click.option("--duration", metavar="COLUMN", help="How long each row's spell lasts."),
    listing("--until", help="Stop each record at the first of these states."),
    click.option("--end", metavar="STATE", help="Other records' last step, or '(none)'."),
    click.option("--totals", type=click.Choice([*TOTALS, RESCALE]), help="For a matrix's sums."),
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
