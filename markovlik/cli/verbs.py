"""The flags that use a fitted model: to forecast, to score new data and to simulate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import click

from markovlik.chains.dynamics.result import FittedChain, fitted_chain
from markovlik.chains.result import Fit
from markovlik.cli.reading import source
from markovlik.cli.shared import percentages, save, together
from markovlik.io import read
from markovlik.prediction.files import check_rows, reading_options, simulated_csv
from markovlik.prediction.verbs import SequenceFit
from markovlik.summary import Extended, Result, Section, as_text

VERBS = together(
    click.option("--forecast", type=int, metavar="STEPS", help="Forecast so many steps."),
    click.option(
        "--after",
        metavar="A,B",
        help="The states from which the forecast starts. Default: the end of the data.",
    ),
    click.option(
        "--at",
        nargs=2,
        multiple=True,
        metavar="COLUMN VALUE",
        help="A column's value in the forecast. May be repeated.",
    ),
    click.option("--score", metavar="FILE", help="Score new data, read with the same flags."),
    click.option("--simulate", metavar="FILE", help="Write simulated data as CSV."),
    click.option(
        "--length",
        type=int,
        help="Simulate one record of this length. Default: records like the data's.",
    ),
    click.option("--first", metavar="STATE", help="That record's first state."),
    click.option("--seed", type=int, help="Of all that is random."),
)
_NEEDS = {"after": "forecast", "at": "forecast", "length": "simulate", "first": "simulate"}


@dataclass(frozen=True, eq=False, repr=False)
class Used(Extended):
    """A result with a forecast or a score, which its short answer holds too."""

    def __str__(self) -> str:
        return f"{self.result}\n\n{as_text(self.more)}"


@dataclass(frozen=True)
class Verbs:
    """The values of the flags."""

    forecast: int | None
    after: str | None
    at: tuple[tuple[str, str], ...]
    score: str | None
    simulate: str | None
    length: int | None
    first: str | None
    seed: int | None

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Verbs":
        """Remove them from a command's options."""
        for flag, needed in _NEEDS.items():
            if options[flag] not in (None, ()) and options[needed] is None:
                raise click.UsageError(f"--{flag} needs --{needed}.")
        return cls(**{name: options.pop(name) for name in cls.__dataclass_fields__})

    def apply(
        self, result: Result, model: SequenceFit | FittedChain, reading: Mapping[str, Any]
    ) -> Result:
        """Write any simulated data, and give the result with any forecast and score.

        `reading` has the options with which the fitted data were read.
        """
        if isinstance(model, Fit):
            model = fitted_chain(model)  # whose forecasts have intervals
        fit = model.fit if isinstance(model, FittedChain) else model
        fitted = None if fit is None else fit.data
        states = model.states if isinstance(model, FittedChain) else model.data.states
        more: list[Section] = []
        if self.forecast is not None:
            more += model.forecast_table(self.after, self.forecast, dict(self.at)).sections()
        if self.score is not None:
            options = reading_options(states, fitted, reading)
            with percentages("Reading", self.score) as progress:
                new = read(source(self.score), **options, progress=progress)
            more += model.score(new).sections()
            more.append(Section("New data", new.description, notes=new.notes))
        if self.simulate is not None:
            if self.length is None and fitted is None:
                raise click.UsageError("To simulate from a matrix, give --length.")
            check_rows(self.length or (fitted.n_symbols if fitted else 0))
            simulated = model.simulate(n=self.length, start=self.first, rng=self.seed)
            save(self.simulate, simulated_csv(simulated))
        return Used(result, more) if more else result
