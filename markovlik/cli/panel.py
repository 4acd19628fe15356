"""`markovlik panel`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.cli.reading import TABLE, source
from markovlik.cli.shared import OUTPUT, listing, percentages, take, write
from markovlik.panel import fit_panel, read_panel
from markovlik.text import split


@click.command()
@click.argument("file")
@click.option("--state", metavar="COLUMN", help="The states.")
@TABLE
@listing("--allow", "allowed", help="The moves, such as 1-2,2-3. Default: all that were seen.")
@listing("--absorbing", help="States that cannot be left.")
@listing("--exact", help="Absorbing states whose time is that of entry, such as death.")
@click.option("--equal", multiple=True, metavar="1-2,2-3", help="Moves that share one rate.")
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COLUMN[:MOVES]",
    help="It acts on all rates, or on these. May be repeated.",
)
@listing("--categorical", help="Numeric columns whose values are codes.")
@listing("--change-time", "change_times", help="Times at which the rates change.")
@listing("--changing", help="The moves whose rates change then. Default: all.")
@OUTPUT
def panel(file: str, form: str | None, report: str | None, **options: Any) -> None:
    """Fit a continuous-time chain to visits at irregular times."""
    settings = take(options, "allowed", "absorbing", "exact", "change_times", "changing")
    settings["equal"] = [split(moves) for moves in options.pop("equal")]
    effects = (text.partition(":") for text in options.pop("covariates"))
    settings["covariates"] = {name: split(moves) or None for name, _, moves in effects}
    with percentages("Reading", file) as progress:
        visits = read_panel(source(file), **take(options, *list(options)), progress=progress)
    with percentages("Fitting") as progress:
        result = fit_panel(visits, **settings, progress=progress)

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.panel import overview

        return overview(result)

    write(result, form, report, figures)
