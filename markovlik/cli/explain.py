"""`markovlik explain`: the search for causes, or the one model that the options ask for."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from markovlik.cli.reading import SEQUENCES, read_sequences
from markovlik.cli.shared import OUTPUT, listing, percentages, save, take, write
from markovlik.cli.verbs import VERBS, Verbs
from markovlik.explain.search import explain as search
from markovlik.summary import to_csv
from markovlik.transitions.fitting import fit_covariates, fit_hidden, fit_mixture, fit_order


@click.command()
@SEQUENCES
@listing("--covariates", help="Columns that the chances depend on; A:B is an interaction.")
@listing("--categorical", help="Numeric columns whose values are codes.")
@click.option("--season", type=int, help="Fit a season with this many harmonics.")
@click.option("--period", type=float, help="Its length. Default: a year.")
@click.option("--trend", is_flag=True, default=None, help="Fit a trend.")
@click.option("--time-in-state", is_flag=True, help="Fit an effect of the spell's duration.")
@click.option(
    "--shared", is_flag=True, default=None, help="Give each term the same effects from every state."
)
@click.option(
    "--fill",
    is_flag=True,
    default=None,
    help="Replace a missing value by the column's mean or commonest level.",
)
@click.option("--order", type=int, help="Fit this order; in each class or regime, if any.")
@click.option("--merge-contexts", is_flag=True, help="With --order alone: a variable length.")
@click.option("--classes", type=int, help="Fit this many latent classes of records.")
@click.option("--regimes", type=int, help="Fit a hidden Markov model with this many regimes.")
@click.option("--starts", type=int, help="Starting points for --classes or --regimes.")
@click.option("--assignments", metavar="FILE", help="Write the classes or the segments as CSV.")
@click.option("--all", "whole", is_flag=True, help="Print the best model too.")
@VERBS
@OUTPUT
def explain(
    files: tuple[str, ...], form: str | None, report: str | None, whole: bool, **options: Any
) -> None:
    """Say why one first-order chain fails, or fit a model that may hold."""
    path, verbs = options.pop("assignments"), Verbs.take(options)
    function, settings = _asked(options, verbs.seed)
    if path and function not in (fit_mixture, fit_hidden):
        raise click.UsageError("--assignments needs --classes or --regimes.")
    data = read_sequences(files, options)
    with percentages("Fitting") as progress:
        result = function(data, **settings, progress=progress)
    if path:
        save(path, to_csv(result.assignments))

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.causes import overview

        return overview(result)

    used = verbs.apply(result, result.fit if function is search else result, options)
    write(used, form or ("text" if whole else None), report, figures)


def _asked(options: dict[str, Any], seed: int | None) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Remove the options of a model. Gives the function that they ask for, and its settings."""
    terms = take(options, "covariates", "categorical", "season", "period", "trend")
    terms |= take(options, "shared", "fill")
    if options.pop("time_in_state"):
        terms["duration"] = True
    layer, order = take(options, "classes", "regimes"), take(options, "order")
    starts, merge = take(options, "starts"), options.pop("merge_contexts")
    rng = {} if seed is None else {"rng": seed}
    if len(layer) > 1:
        raise click.UsageError("A model has --classes or --regimes, but not both.")
    if merge and (terms or layer or not order):
        raise click.UsageError("--merge-contexts needs --order, and no other cause.")
    if layer:
        return (
            fit_mixture if "classes" in layer else fit_hidden,
            layer | order | terms | starts | rng,
        )
    if starts:
        raise click.UsageError("--starts needs --classes or --regimes.")
    if terms:
        return fit_covariates, terms | order
    return (fit_order, order | {"merge": merge}) if order else (search, rng)
