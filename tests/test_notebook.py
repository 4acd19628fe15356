"""The manual's notebook runs in a real kernel, and what its text says is what its cells find."""

import nbformat
from nbclient import NotebookClient
from support import ROOT

CLAIMS = """
extremes = mk.efficiency(model, [[0.02, 0.02], [0.98, 0.98]], "PL")
assert (extremes < 0.2).all() and (mk.efficiency(model, fit.estimate, "PL") > 0.85).all()
assert (fit.robust_se / fit.se > 1.5).all()
assert "season" in str(fit.check()) and seasonal.aic < fit.aic - 10
droughts = mk.spell_lengths(fit).table.loc["dry", 14]
assert droughts["seen"] > 2 * droughts["expected"]
assert "season" not in str(mk.fit(fit.simulate(rng=1), model).check())
print(seasonal.check(), mk.explain(days))
"""


def test_the_notebook_runs_and_shows_tables_and_figures():
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code), "outputs would go out of date: clear them"

    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, timeout=600).execute(cwd=ROOT)
    for cell in code:
        assert not [output for output in cell.outputs if output.get("name") == "stderr"]
        plots = cell.source.endswith(".plot()")
        assert ("application/vnd.plotly.v1+json" if plots else "text/html") in cell.outputs[-1].data
