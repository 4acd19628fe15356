"""The panel page's data: the simulated cohort, or the visitor's upload read as visits."""

from markovlik.io.questions import NONE
from markovlik.panel import Panel, example, read_panel
from markovlik.text import several
from markovlik.ui import upload


def _describe(panel: Panel) -> str:
    if panel is example.cohort():
        return f"{panel.description}; time in years."
    roles = ", ".join(f"{role} '{name}'" for role, name in panel.columns.items() if name)
    said = f"Read {roles}: {panel.description}."
    if panel.n_single:
        return f"{said} With only one visit: {several(panel.n_single, 'subject')}."
    return said


def _offers(panel: Panel) -> upload.OptionValues:
    others = [*panel.covariates, *panel.unusable]
    columns = [*filter(None, panel.columns.values()), *others]
    choices = {"subject": [*columns, NONE], "time": columns, "state": columns}
    sheets = {"sheet": panel.sheets} if len(panel.sheets) > 1 else {}
    return panel.columns, choices | {"categorical": others} | sheets


VISITS = upload.Reader(
    read_panel, "panel", _describe, _offers, preview=lambda x: (x.head, x.reading())
)
COHORT = upload.Example("Example: a simulated cohort", "mk.panel.example.cohort()", example.cohort)


def load_visits() -> upload.Loaded[Panel]:
    """Draw the data bar and return the visits, or stop with the reason why there are none."""
    return upload.load(VISITS, {"cohort": COHORT}, "cohort")
