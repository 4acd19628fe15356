"""The manual against the code: its examples run, its links resolve and its tables are true."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from urllib.parse import parse_qsl

import pytest
from browser import app_test, errors, words
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest
from support import DATA, ROOT

import markovlik as mk
from markovlik.cli import main
from markovlik.panel.example import cohort_table

DOCS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("path", DOCS, ids=lambda path: path.name)


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return [code for kind, code in FENCE.findall(text(name)) if kind == language]


def rows(name, heading):
    """The cells of the table under a heading, without its header."""
    section = text(name).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line[2:-2].split(" | ") for line in section.split("\n") if line.startswith("| ")][1:]


def anchors(path):
    titles = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", text(path)))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples name. The tables are simulated."""
    model = mk.models.general(["sun", "rain", "fog"])
    days = mk.simulate(model, [0.2, 0.1, 0.3, 0.2, 0.3, 0.3], 400, rng=1)[0]
    lines = ["day,weather", *(f"{day},{state}" for day, state in enumerate(days, 1))]
    (tmp_path / "weather.csv").write_text("\n".join(lines))
    cohort_table(subjects=150).to_csv(tmp_path / "visits.csv", index=False)
    shutil.copy(DATA / "lambda_phage.fasta", tmp_path / "genome.fasta")
    monkeypatch.chdir(tmp_path)


@each_page
def test_the_python_runs(path, folder):
    names = {}
    for code in blocks(path, "python"):
        if "markovlik.ui" in code:
            app = AppTest.from_string(code, default_timeout=60).run()
            assert words(app) and not errors(app)
        else:
            exec(code, names)


@each_page
def test_the_commands_run(path, folder):
    for line in re.findall(
        r"(?m)^markovlik (?:fit|order|panel|explain|lattice|exercises) .*",
        "".join(blocks(path, "sh")),
    ):
        result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0 and result.stdout, f"{line}\n{result.output}"


@each_page
def test_the_links_resolve(path):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", text(path))):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("link", blocks("dashboard.md", "text")[0].split())
def test_a_link_to_the_dashboard_opens_with_all_its_settings(link):
    page, _, query = link[1:].partition("?")
    settings = dict(parse_qsl(query))
    app = app_test(page, **settings)
    assert words(app) and not errors(app) and not app.toast
    assert all(key in app.session_state for key in settings)


@pytest.mark.parametrize(
    ("page", "settings"),
    [
        ("own_model", {"more": "python"}),
        *(("fit", {"view": view}) for view in ("profiles", "checks", "models", "chain", "counts")),
    ],
)
def test_the_python_of_a_view_runs(page, settings):
    exec(app_test(page, **settings).code[0].value, {})


def test_every_page_is_listed():
    listed = {path.strip("`/") or "start" for path, _ in rows("dashboard.md", "Pages")}
    assert listed == {path.stem for path in (ROOT / "pages").glob("*.py")}


def test_the_reference_has_every_public_name_and_no_other():
    reference = text("reference.md")
    assert set(re.findall(r"`mk\.(\w+)", reference)) == set(mk.__all__)
    assert [name for name in mk.models.__all__ if f"`{name}(" not in reference] == []


@pytest.mark.parametrize("command", list(main.commands))
def test_every_flag_is_described(command):
    manual = "".join(map(text, DOCS))
    for flag in (x for option in main.commands[command].params for x in option.opts):
        assert not flag.startswith("--") or re.search(f"`({flag}[ `]|{flag[2:]}`)", manual), flag


def test_each_example_of_a_layout_is_read_as_that_layout():
    for layout, _, example in rows("input.md", "Layouts"):
        assert mk.read(example.strip("`").replace("⏎", "\n").encode()).layout == layout.strip("`")


def test_each_stated_limit_is_one_of_the_constants():
    known = {value for name, value in vars(mk.limits).items() if name.isupper()}
    for heading in re.findall(r"(?m)^## (.*)", text("limits.md")):
        for what, limit in rows("limits.md", heading):
            one = re.fullmatch(r"([\d,]+)( MB| times)?", limit)
            assert one, f"{what}: a row states one limit"
            stated = int(one[1].replace(",", "")) * (mk.limits.MB if one[2] == " MB" else 1)
            assert stated in known, what


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads(text(ROOT / "pyproject.toml"))["project"]["version"]
    assert f"\nversion: {version}\n" in text(ROOT / "CITATION.cff")
    assert re.findall(r"(?m)^## (.*)", text(ROOT / "CHANGELOG.md"))[0] == version
    assert set(re.findall(r"markovlik[ -](\d+\.\d+\.\d+)", text(ROOT / "README.md"))) == {version}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_the_table_of_layers():
    layers = [ROOT / place.strip("`") for place, _ in rows("architecture.md", "Layout")]
    depth = {layer.stem: i for i, layer in enumerate(layers)}
    assert {x.stem for x in (ROOT / "markovlik").glob("[a-z]*.py")} <= set(depth)
    assert {x.parent.name for x in (ROOT / "markovlik").glob("*/__init__.py")} <= set(depth)
    for layer in layers:
        for path in layer.rglob("*.py") if not layer.suffix else [layer]:
            for package, part, *_ in (f"{name}.".split(".") for name in imported(path)):
                if (path.name, part) == ("summary.py", "plots"):
                    continue  # the lazy call of Result.plot
                if part == "analysis" and any(map(path.match, ["panel/result.py", "verbs.py"])):
                    continue  # the lazy calls of `check`
                if package == "markovlik" and part:
                    assert depth[part] >= depth[layer.stem], f"{path} imports {part}"
                if package == "streamlit":
                    assert depth[layer.stem] <= depth["cli"], f"{path} imports Streamlit"


def test_the_library_loads_neither_streamlit_nor_plotly():
    code = "import sys, markovlik; assert not {'streamlit', 'plotly'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize(
    "line",
    [
        "fit genome.fasta --model k80",
        "order weather.csv",
        "panel visits.csv --exact dead --covariate arm --prevalence 1",
        "explain weather.csv",
    ],
)
def test_every_key_of_json_is_listed(line, folder):
    listed = dict(rows("reference.md", "JSON"))[f"`{line.split()[0]}`"]
    for key in json.loads(CliRunner().invoke(main, [*line.split(), "--json"]).stdout):
        assert f"`{re.sub('by [PQ]L', 'by ML', key)}`" in listed
