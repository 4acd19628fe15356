"""What every command has: lists with commas, progress, and the forms of output."""

import io
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from markovlik.common import Progress
from markovlik.summary import Result
from markovlik.text import split

LARGE = 20 * 10**6
"""Bytes of input from which progress is always shown. Otherwise it is after two seconds."""


def listing(*names: str, help: str) -> Callable[[Any], Any]:
    """An option whose value is a list with commas."""

    def parse(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
        return None if text is None else split(text)

    return click.option(*names, metavar="A,B", callback=parse, help=help)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


OUTPUT = together(
    click.option("--json", "form", flag_value="json", help="Print JSON."),
    click.option("--csv", "form", flag_value="csv", help="Print CSV."),
    click.option("--latex", "form", flag_value="latex", help="Print LaTeX tables."),
    click.option("--report", metavar="FILE", help="Also write an HTML report."),
)


def take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those that were given."""
    return {name: value for name in names if (value := options.pop(name)) is not None}


@contextmanager
def percentages(label: str, *files: str) -> Iterator[Progress]:
    """Percentages on standard error, in steps of ten."""
    large = sum(os.path.getsize(x) for x in files if os.path.isfile(x)) >= LARGE
    due, shown = time.monotonic() + (0 if large else 2), -1

    def report(done: float) -> None:
        nonlocal shown
        if int(10 * done) > shown and time.monotonic() >= due:
            shown = int(10 * done)
            click.echo(f"\r{label} {10 * shown}%", err=True, nl=False)

    try:
        yield report
    finally:
        if shown >= 0:
            click.echo(err=True)


def save(path: str, text: str) -> None:
    try:
        Path(path).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise click.ClickException(f"Cannot write '{path}': {error.strerror}.") from error


def write(
    result: Result, form: str | None, report: str | None, figures: Callable[[], Mapping[str, Any]]
) -> None:
    if report:
        from markovlik.report import html

        save(report, html(result, figures()))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    click.echo(getattr(result, f"to_{form}")() if form else str(result))
