"""`markovlik order`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.cli.reading import SEQUENCES, read_sequences
from markovlik.cli.shared import OUTPUT, percentages, take, write
from markovlik.order import select_order


@click.command()
@SEQUENCES
@click.option("--max-order", type=int, help="The highest order tried.")
@click.option("--level", default=0.05, show_default=True, help="Chance of too high an answer.")
@click.option("--confirm", is_flag=True, help="Also run within-context permutation.")
@click.option("--randomise", is_flag=True, help="Also run the randomisation test.")
@click.option("--surrogates", type=int, help="How many each of those draws.")
@click.option("--seed", "rng", type=click.IntRange(0), default=1, show_default=True)
@click.option("--all", "whole", is_flag=True, help="Print what other rules say too.")
@OUTPUT
def order(
    files: tuple[str, ...], form: str | None, report: str | None, whole: bool, **options: Any
) -> None:
    """Find how many symbols back a sequence remembers."""
    settings = take(options, "max_order", "level", "confirm", "randomise", "surrogates", "rng")
    data = read_sequences(files, options)
    with percentages("Testing") as progress:
        result = select_order(data, **settings, progress=progress)
    form = form or ("text" if whole else None)
    if form or report:
        with percentages("Comparing methods") as progress:
            result.compare(progress=progress)

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.order import evidence

        return {"The evidence for each order, against its limit.": evidence(result)}

    write(result, form, report, figures)
