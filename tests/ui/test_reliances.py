"""What the pages take from Streamlit beyond its public interface is still there."""

import re
import tomllib
from pathlib import Path

import streamlit
from support import ROOT


def test_every_option_in_the_config_is_one_of_streamlits():
    def names(table, prefix=""):
        for key, value in table.items():
            yield from (
                names(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]
            )

    options = list(names(tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())))
    assert "runner.fastReruns" in options
    for option in options:
        streamlit.get_option(option)  # raises for one that does not exist


def test_the_markup_that_we_name_is_in_streamlits_scripts():
    def text(folder, *suffixes):
        return "".join(x.read_text("utf-8") for x in folder.rglob("*") if x.suffix in suffixes)

    ours = text(ROOT / "markovlik" / "ui", ".py", ".js", ".css")
    named = set(re.findall(r"\bst[A-Z]\w+|data-stale|data-test-\w+-state", ours))
    theirs = text(Path(streamlit.__file__).with_name("static"), ".js")
    assert len(named) > 10 and not [name for name in named if name not in theirs]


def test_each_test_that_the_manual_names_exists():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert named and not [name for name in named if f"def {name}(" not in tests]
