"""The options of `markovlik explain` that ask for one fit of classes or of regimes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from markovlik.cli.shared import together
from markovlik.common import Progress
from markovlik.data import Data
from markovlik.hidden.fits import HiddenFit, MixtureFit
from markovlik.hidden.fitting import fit_hidden, fit_mixture
from markovlik.summary import to_csv

OPTIONS = together(
    click.option("--classes", type=int, help="Fit this many classes of records."),
    click.option("--regimes", type=int, help="Fit this many regimes along the sequences."),
    click.option(
        "--regime-order",
        type=click.IntRange(0, 1),
        help="1 makes each regime a chain. [default: 0]",
    ),
    click.option(
        "--assignments", metavar="FILE", help="Write the records' classes, or the segments, as CSV."
    ),
)


def asked(options: dict[str, Any]) -> Callable[[Data, Progress], HiddenFit | MixtureFit] | None:
    """Remove these options, and return what makes the fit that they ask for, if any."""
    names = "classes", "regimes", "regime_order", "assignments"
    classes, regimes, order, path = (options.pop(name) for name in names)
    if classes is not None and regimes is not None:
        raise click.UsageError("Give --classes or --regimes, not both.")
    if order is not None and regimes is None:
        raise click.UsageError("--regime-order needs --regimes.")
    if classes is None and regimes is None:
        if path is not None:
            raise click.UsageError("--assignments needs --classes or --regimes.")
        return None

    def run(data: Data, progress: Progress) -> HiddenFit | MixtureFit:
        fit: HiddenFit | MixtureFit
        if regimes is None:
            fit = fit_mixture(data, classes, progress=progress)
        else:
            fit = fit_hidden(data, regimes, order or 0, progress=progress)
        if path is not None:
            try:
                Path(path).write_text(to_csv(fit.assignments), encoding="utf-8", newline="")
            except OSError as error:
                raise click.ClickException(f"Cannot write '{path}': {error.strerror}.") from error
        return fit

    return run
