"""Taking a result away, with whatever the visitor has seen of it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import streamlit as st

from markovlik import report
from markovlik.plots.style import Figure
from markovlik.summary import Extended, Result, Section
from markovlik.ui import kit, save
from markovlik.ui.upload import Loaded


@dataclass(frozen=True)
class Shown:
    """What a view adds to its page's result: tables, figures by caption, and their Python."""

    sections: list[Section] = field(default_factory=list)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    code: list[str] = field(default_factory=list)

    def __add__(self, other: "Shown") -> "Shown":
        figures = {**self.figures, **other.figures}
        return Shown(self.sections + other.sections, figures, self.code + other.code)


def seen(result: object, view: str, shown: Shown) -> list[Shown]:
    """Every view of this result that the visitor has opened, each as it was last shown."""
    views: dict[str, Shown] = kit.remember("seen", (result,), dict)
    views[view] = shown
    return list(views.values())


def downloads(
    result: Result,
    figures: Callable[[], Mapping[str, Figure]],
    code: Iterable[str],
    name: str,
    *,
    title: str = "markovlik report",
    loaded: Loaded | None = None,
    views: Iterable[Shown] = (),
    more: Callable[[], list[Section]] = list,
) -> None:
    """A row of buttons for the HTML report, CSV, JSON, LaTeX and the Python script.

    Parameters
    ----------
    figures, code
        The result's own figures by caption, and the lines that compute it.
    name
        The stem of the files' names.
    loaded
        The data. Every file says how they were read, and an upload's name joins the files' names.
    views
        What else the visitor has been shown, from `seen`.
    more
        Further tables, which are made only for a download.
    """
    views, source = list(views), loaded.name if loaded else ""
    stem = "_".join([*re.findall(r"\w+", source.partition(".")[0]), name])
    title = f"{title}: {source}" if source else title
    script = "\n".join([*code, *(line for view in views for line in view.code)]) + "\n"

    def whole() -> Extended:
        added = [*more(), *(section for view in views for section in view.sections)]
        return Extended(result, [*added, loaded.reading] if loaded else added)

    def html() -> str:
        drawn = {caption: x for view in views for caption, x in view.figures.items()}
        return report.html(whole(), {**figures(), **drawn}, script, title)

    formats: dict[str, tuple[str, Callable[[], str], str]] = {
        "Report": ("html", html, "Tables, figures and code in one HTML file that works offline."),
        "CSV": ("csv", lambda: whole().to_csv(), "Every table, at full precision."),
        "JSON": ("json", lambda: whole().to_json(), "Every table, at full precision."),
        "LaTeX": ("tex", lambda: whole().to_latex(), "Every table, for a paper."),
        "Python": ("py", lambda: script, "A script that repeats the analysis."),
    }
    with st.container(horizontal=True, gap="xsmall"):
        for label, (suffix, make, about) in formats.items():
            save.button(
                label, make, f"{stem}.{suffix}", key=f"download_{name}_{suffix}", help=about
            )
