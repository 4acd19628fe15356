"""`markovlik exercises`."""

import re
from pathlib import Path

import click

from markovlik.cli.shared import listing, percentages, save
from markovlik.exercises.sheets import sheets
from markovlik.limits import MAX_SHEETS
from markovlik.summary import to_csv
from markovlik.text import several


def _seeds(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[int]:
    seeds: dict[int, None] = {}
    for word in " ".join(given).replace(",", " ").split():
        ends = re.fullmatch(r"(\d{1,20})(?:[-–](\d{1,20}))?", word)
        if not ends or (first := int(ends[1])) > (last := int(ends[2] or first)):
            raise click.BadParameter(
                f"{word!r:.60} is neither a whole number nor a rising range such as 1-30."
            )
        if len(seeds) + last - first >= MAX_SHEETS:
            raise click.BadParameter(f"One run can write sheets for at most {MAX_SHEETS:,} seeds.")
        seeds |= dict.fromkeys(range(first, last + 1))
    if not seeds:
        raise click.BadParameter("Give at least one seed, or a range such as 1-30.")
    return list(seeds)


@click.command()
@click.argument("seeds", nargs=-1, required=True, callback=_seeds)
@listing("--lessons", help="The lessons, by their names in a link. Default: all.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="exercises",
    show_default=True,
    help="Where to write sheets.html, answers.html and answers.csv.",
)
def exercises(seeds: list[int], lessons: list[str] | None, folder: Path) -> None:
    """Write the lessons' exercises and answers for SEEDS, such as 1-30 or 4711 4712."""
    with percentages("Drawing") as progress:
        drawn = sheets(seeds, lessons, progress=progress)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot make '{folder}': {error.strerror}.") from error
    written = {
        "sheets.html": (f"{several(len(seeds), 'sheet')} to print", drawn.html(working=False)),
        "answers.html": ("the same, with the working", drawn.html(working=True)),
        "answers.csv": ("the answers that count as right", to_csv(drawn.answers)),
    }
    for name, (about, text) in written.items():
        save(str(folder / name), text)
        click.echo(f"{folder / name}: {about}")
