"""The `markovlik` command: the dashboard, or a summary of one analysis."""

from pathlib import Path
from typing import Any

import click

from markovlik.cli import exercises, explain, fit, lattice, order, panel
from markovlik.cli.questions import asked
from markovlik.errors import MarkovlikError
from markovlik.io import ChoiceError


class _Commands(click.Group):
    """Flags with no subcommand go to Streamlit, and a MarkovlikError becomes one message."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        launch = not args or (args[0].startswith("-") and args[0] not in ("--help", "-h"))
        return super().parse_args(ctx, ["dashboard", *args] if launch else args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ChoiceError as error:
            message = asked(error)
        except MarkovlikError as error:
            message = str(error)
        raise click.ClickException(message)


@click.group(
    cls=_Commands,
    commands=[
        fit.fit,
        explain.explain,
        order.order,
        panel.panel,
        lattice.lattice,
        exercises.exercises,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
def main() -> None:
    """Composite likelihood for Markov chains: ML, PL, QL and methods of your own.

    With no command, open the dashboard. Flags such as --server.port 8080 go to Streamlit.
    """


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def dashboard(flags: tuple[str, ...]) -> None:
    """Open the dashboard, passing FLAGS to Streamlit."""
    from streamlit.web.cli import main as streamlit

    package = Path(__file__).parents[1]
    folder = package / "_app" if (package / "_app").is_dir() else package.parent
    streamlit(["run", str(folder / "app.py"), *flags], prog_name="streamlit")
