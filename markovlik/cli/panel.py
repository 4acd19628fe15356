"""`markovlik panel`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.cli.reading import TABLE, source
from markovlik.cli.shared import OUTPUT, listing, percentages, save, take, write
from markovlik.panel import Panel, fit_panel, read_panel
from markovlik.panel.terms import is_column
from markovlik.summary import Extended, Section, to_csv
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
    help=(
        "A column that acts on all rates, or on the moves listed. A:B is an interaction. May be "
        "repeated."
    ),
)
@listing("--categorical", help="Numeric columns whose values are codes.")
@click.option("--season", type=int, help="Let the rates follow a cycle with this many harmonics.")
@click.option("--period", type=float, help="The length of that cycle. Default: a year of dates.")
@click.option("--trend", is_flag=True, help="Let the rates follow a trend.")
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
@click.option("--score", metavar="FILE", help="Also print the log-likelihood of these visits.")
@click.option("--simulate", metavar="FILE", help="Write visits simulated from the fit as CSV.")
@click.option("--seed", type=int, default=1, show_default=True, help="For --simulate.")
@OUTPUT
def panel(file: str, form: str | None, report: str | None, **options: Any) -> None:
    """Fit a continuous-time chain to visits at irregular times."""
    settings = take(options, "allowed", "absorbing", "exact", "change_times", "changing")
    settings |= take(options, "exact_times", "until", "misclassified", "first_true")
    settings |= take(options, "season", "period", "trend")
    settings["censored"] = {code: split(states) for code, states in options.pop("censored")}
    times, path = options.pop("prevalence"), options.pop("true_states")
    settings["equal"] = [split(moves) for moves in options.pop("equal")]
    effects, new, simulated, seed = map(options.pop, ("covariates", "score", "simulate", "seed"))
    reading = take(options, *list(options))
    with percentages("Reading", file) as progress:
        visits = read_panel(source(file), **reading, progress=progress)
    settings["covariates"] = dict(_effect(text, visits) for text in effects)
    with percentages("Fitting") as progress:
        result = fit_panel(visits, **settings, progress=progress)
    if path:
        save(path, to_csv(result.true_states().table))
    if simulated:
        save(simulated, to_csv(result.simulate(rng=seed).to_frame()))
    more: list[Section] = [result.prevalence(times)] if times else []
    if new:
        reading |= {role: name for role, name in visits.columns.items() if name}
        more += result.score(read_panel(source(new), **reading)).sections()

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.panel import overview

        return overview(result)

    write(Extended(result, more), form, report, figures)


def _effect(text: str, visits: Panel) -> tuple[str, list[str] | None]:
    """The term and the moves of `--covariate`. The term runs on as long as its parts are known."""
    parts, known = text.split(":"), 1
    for part in map(str.strip, parts[1:]):
        if not (is_column(visits, part) or part in ("season", "trend")):
            break
        known += 1
    return ":".join(parts[:known]), split(":".join(parts[known:])) or None
