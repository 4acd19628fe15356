"""`markovlik explain`: the ranking of causes, or the one model that the options ask for."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.causes.candidate import FAMILIES
from markovlik.causes.search import explain as rank_causes
from markovlik.cli.reading import SEQUENCES, read_sequences
from markovlik.cli.shared import OUTPUT, listing, percentages, save, take, write
from markovlik.summary import to_csv


@click.command()
@SEQUENCES
@listing("--covariates", help="Fit a chain that depends on these columns.")
@listing("--categorical", help="Numeric columns whose values are codes.")
@click.option("--season", type=int, help="Fit a season with this many harmonics.")
@click.option("--period", type=float, help="Its length. Default: a year.")
@click.option("--trend", is_flag=True, default=None, help="Fit a trend.")
@click.option("--order", type=int, help="Fit this order; with --regimes, 0 or 1 in each.")
@click.option("--merge-contexts", is_flag=True, help="With --order alone: a variable length.")
@click.option("--classes", type=int, help="Fit this many classes of records.")
@click.option("--regimes", type=int, help="Fit this many regimes along the sequences.")
@click.option("--assignments", metavar="FILE", help="Write the classes or the segments as CSV.")
@click.option("--all", "whole", is_flag=True, help="Print the best model too.")
@OUTPUT
def explain(
    files: tuple[str, ...], form: str | None, report: str | None, whole: bool, **options: Any
) -> None:
    """Say why one first-order chain fails, or fit a model that may hold."""
    path = options.pop("assignments")
    cause, settings = _asked(options)
    if path and cause not in ("classes", "regimes"):
        raise click.UsageError("--assignments needs --classes or --regimes.")
    data = read_sequences(files, options)
    with percentages("Fitting") as progress:
        result = FAMILIES.get(cause, rank_causes)(data, **settings, progress=progress)
    if path:
        save(path, to_csv(result.assignments))

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.causes import overview

        return overview(result)

    write(result, form or ("text" if whole else None), report, figures)


def _asked(options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Remove the options of a model. Gives its family, if they name one, and its settings."""
    families = {
        "covariates": take(options, "covariates", "categorical", "season", "period", "trend"),
        "classes": take(options, "classes"),
        "regimes": take(options, "regimes"),
    }
    named = {cause: settings for cause, settings in families.items() if settings}
    order, merge = take(options, "order"), options.pop("merge_contexts")
    if len(named) > 1 or (order and "classes" in named):
        raise click.UsageError(
            "Ask for one model: classes, regimes, or else covariates with any season and trend."
        )
    if merge and (named or not order):
        raise click.UsageError("--merge-contexts needs --order, and no other model.")
    for cause, settings in named.items():
        return cause, settings | order
    return ("memory", order | {"merge": merge}) if order else ("", {})
