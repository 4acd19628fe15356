"""`markovlik panel`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.cli.reading import TABLE, source
from markovlik.cli.shared import OUTPUT, listing, percentages, save, take, write
from markovlik.panel import fit_panel, read_panel
from markovlik.summary import Extended, to_csv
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
@click.option(
    "--exact-times",
    type=bool,
    is_flag=False,
    flag_value=True,
    help="Every row is the moment of a move. With False, rows are visits.",
)
@click.option("--until", metavar="TIME", help="With exact times, when the log ends.")
@click.option(
    "--censored",
    nargs=2,
    multiple=True,
    metavar="CODE A,B",
    help="A visit with this code was in one of these states. May be repeated.",
)
@listing("--misclassified", help="Errors of recording, such as 1-2 for a true 1 recorded as 2.")
@click.option("--first-true", is_flag=True, help="First visits are never misclassified.")
@listing("--prevalence", help="Also print the shares of the states at these times.")
@click.option("--true-states", metavar="FILE", help="Write each visit's likeliest state as CSV.")
@OUTPUT
def panel(file: str, form: str | None, report: str | None, **options: Any) -> None:
    """Fit a continuous-time chain to visits at irregular times."""
    settings = take(options, "allowed", "absorbing", "exact", "change_times", "changing")
    settings |= take(options, "exact_times", "until", "misclassified", "first_true")
    settings["censored"] = {code: split(states) for code, states in options.pop("censored")}
    times, path = options.pop("prevalence"), options.pop("true_states")
    settings["equal"] = [split(moves) for moves in options.pop("equal")]
    effects = (text.partition(":") for text in options.pop("covariates"))
    settings["covariates"] = {name: split(moves) or None for name, _, moves in effects}
    with percentages("Reading", file) as progress:
        visits = read_panel(source(file), **take(options, *list(options)), progress=progress)
    with percentages("Fitting") as progress:
        result = fit_panel(visits, **settings, progress=progress)
    if path:
        save(path, to_csv(result.true_states().table))

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.panel import overview

        return overview(result)

    write(Extended(result, [result.prevalence(times)] if times else []), form, report, figures)
