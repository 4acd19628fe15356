"""`markovlik fit`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik import models
from markovlik.analysis.result import KINDS, Analysis, analyse
from markovlik.chains.dynamics.result import fitted_chain
from markovlik.cli.reading import SEQUENCES, read_sequences
from markovlik.cli.shared import OUTPUT, listing, percentages, take, write
from markovlik.cli.verbs import VERBS, Verbs
from markovlik.composite.names import as_methods
from markovlik.composite.pieces import METHODS
from markovlik.io import ProbabilitiesError, ending_question
from markovlik.models.registry import REGISTRY
from markovlik.models.typed import parameters_in


@click.command()
@SEQUENCES
@click.option(
    "--model", type=click.Choice(list(REGISTRY)), help="Default: general; k80 for --sites."
)
@click.option("--matrix", metavar="ROWS", help="Your own model, such as 'rest, a; a*b, rest'.")
@click.option(
    "--range",
    "ranges",
    type=(str, float, float),
    multiple=True,
    metavar="NAME LOW HIGH",
    help="For a parameter of --matrix. Default: 0 1.",
)
@click.option(
    "--ql-order",
    type=int,
    help="Symbols in each of QL's windows. Default: 2, or 3 for noisy_two_state.",
)
@click.option("--pl-order", default=1, show_default=True, help="Symbols that PL judges together.")
@click.option(
    "--method",
    "further",
    multiple=True,
    metavar="PIECES",
    help="A further composite likelihood, such as 'p(0,1) + 0.5 p(1|0,3)'.",
)
@click.option("--interval", type=click.Choice(KINDS), help="In place of the default intervals.")
@click.option("--confidence-level", default=0.95, show_default=True)
@listing("--absorbing", help="States that cannot be left, such as death.")
@click.option("--all", "whole", is_flag=True, help="Print every table, not the short answer.")
@VERBS
@OUTPUT
def fit(
    files: tuple[str, ...], form: str | None, report: str | None, whole: bool, **options: Any
) -> None:
    """Fit a chain by ML, PL and QL, and check it."""
    name, matrix, ranges = (options.pop(key) for key in ("model", "matrix", "ranges"))
    if (name and matrix) or (ranges and not matrix):
        raise click.ClickException("Give either --model, or --matrix with any --range.")
    verbs = Verbs.take(options)
    orders = take(options, "ql_order", "pl_order")
    settings = orders | take(options, "confidence_level")
    settings |= {"kind": options.pop("interval"), "absorbing": options.pop("absorbing") or ()}
    settings["methods"] = [*METHODS, *options.pop("further")]
    as_methods(settings["methods"], **orders)  # refuses a faulty one before any file is read
    try:
        data = read_sequences(files, options)
    except ProbabilitiesError as error:
        if name or matrix or len(files) > 1:
            raise
        chain = fitted_chain(error, absorbing=settings["absorbing"])
        return write(verbs.apply(chain, chain, options), form, report, dict)
    if question := ending_question(data):
        raise question
    model = REGISTRY[name].build(data.states) if name else None
    if matrix:
        matrix = matrix.replace(";", "\n")
        bounds = dict.fromkeys(parameters_in(matrix), (0, 1)) | {x: (a, b) for x, a, b in ranges}
        model = models.custom(matrix, bounds)
    result = analyse(data, model, **settings)
    used = verbs.apply(result, result.chain if isinstance(result, Analysis) else result.ml, options)
    form = form or ("text" if whole else None)
    if form or report:
        with percentages("Fitting") as progress:
            result.fit_all(progress=progress)
    if (form or report) and isinstance(result, Analysis):
        with percentages("Comparing models") as progress:
            result.rankings(progress=progress)

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.fit import overview

        return overview(result)

    write(used, form, report, figures)
