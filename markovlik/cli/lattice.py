"""`markovlik lattice`."""

from collections.abc import Mapping
from typing import Any

import click

from markovlik.cli.reading import FILE, source
from markovlik.cli.shared import OUTPUT, percentages, take, write
from markovlik.lattice import compare, fit, read_grid


@click.command()
@click.argument("file")
@click.option("--row", metavar="COLUMN", help="In a list of cells, each cell's row.")
@click.option("--column", metavar="COLUMN", help="Likewise its column.")
@click.option("--value", metavar="COLUMN", help="Likewise its label.")
@FILE
@click.option(
    "--method",
    type=click.Choice(["PL", "ML"], case_sensitive=False),
    help="Default: Besag's PL, block PL and exact ML side by side.",
)
@click.option(
    "--columns",
    type=int,
    help="The columns in each of PL's blocks; 0 for single sites. Default: 2, or 0 with --method.",
)
@OUTPUT
def lattice(
    file: str, method: str | None, form: str | None, report: str | None, **options: Any
) -> None:
    """Fit Ising's model to a grid of two labels."""
    blocks = take(options, "columns")
    with percentages("Reading", file) as progress:
        grid = read_grid(source(file), **options, progress=progress)
    with percentages("Fitting") as progress:
        blocks["progress"] = progress
        result = fit(grid, method, **blocks) if method else compare(grid, **blocks)

    def figures() -> Mapping[str, Any]:
        from markovlik.plots.lattice import field

        return {"The grid": field(grid.spins, grid.labels)}

    write(result, form, report, figures)
