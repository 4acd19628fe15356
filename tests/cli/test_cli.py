import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import DATA, INPUTS, ROOT, public, reference

from markovlik import cli

LAMBDA = DATA / "lambda_phage.fasta"


def run(*arguments, **options):
    return CliRunner().invoke(cli.main, list(map(str, arguments)), **options)


def as_json(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr or result.exception
    return json.loads(result.stdout)


def column(section, name):
    return [row[section["columns"].index(name)] for row in section["rows"]]


def test_fit_gives_the_reference_estimates_and_shows_progress_apart(monkeypatch):
    monkeypatch.setattr(cli.shared, "LARGE", 1000)
    result = run("fit", LAMBDA, "--model", "kimura4", "--json")
    estimates, known = json.loads(result.stdout)["Estimates"], reference("fits")["fits"][1]
    for method in ("ML", "PL", "QL"):
        np.testing.assert_allclose(column(estimates, method), known["estimate"][method], atol=1e-6)
    assert "Reading 100%" in result.stderr


def test_reading_options_reach_the_reader():
    merges = ["--merge", "R", "A,G", "--merge", "Y", "C,T", "--states", "Y,R"]
    found = as_json("fit", INPUTS / "dna_multi_record.fasta", *merges)
    assert found["Data"]["rows"] == [["Y", 2, 4], ["R", 5, 3]]
    piped = as_json("fit", "-", "--missing", "x", input="a b x b a a b")
    assert piped["Data"]["rows"] == [["a", 1, 2], ["b", 1, 0]]


def test_a_typed_model_and_a_report(tmp_path):
    report = tmp_path / "report.html"
    options = ["--matrix", "rest, a/2; a/2, rest", "--range", "a", 0, 2, "--report", report]
    found = as_json("fit", "-", *options, input="aabbbabaab")
    assert column(found["Estimates"], "ML") == pytest.approx([2 * 5 / 9], abs=1e-6)
    assert "Plotly.newPlot" in report.read_text(encoding="utf-8")


def test_a_panel_report_has_its_figures(tmp_path):
    as_json("panel", INPUTS / "panel_iso_dates.csv", "--report", report := tmp_path / "panel.html")
    assert "<figcaption>Prevalence" in report.read_text(encoding="utf-8")


def test_order_finds_a_planted_memory(tmp_path):
    options = ["--max-order", 3, "--confirm", "--report", tmp_path / "order.html"]
    assert as_json("order", "-", *options, input="xxyy" * 50)["Order"]["text"].startswith("Order 2")


def test_panel_matches_msm():
    options = ["--allow", "1-2,1-4,2-1,2-3,2-4,3-2,3-4", "--exact", 4, "--time", "years"]
    found = as_json("panel", public("cav.csv"), *options, "--state", "state")
    loglik = column(found["Continuous-time fit"], "log-likelihood")[0]
    assert -2 * loglik == pytest.approx(3968.798, abs=1e-2)


@pytest.mark.parametrize(
    ("arguments", "content", "said"),
    [
        (["fit", "-"], b"", "empty"),
        (["order", "-"], bytes(range(256)) * 9, "not a text file"),
        (["fit", "-"], b"AAAAAAAA", "only one state"),
        (["fit", "absent.csv"], b"", "Cannot open"),
        (["fit", "-", "--model", "k80"], b"xyxxy", "has the states"),
        (["fit", "-", "--ql-order", 1], b"xyxxy", "at least 2"),
        (["fit", "-", "--report", "absent/report.html"], b"xyxxy", "Cannot write"),
        (["panel", INPUTS / "panel_duplicate_time.csv"], b"", "s2"),
    ],
)
def test_bad_input_gives_one_message_and_fails(arguments, content, said):
    result = run(*arguments, input=content)
    assert (result.exit_code, result.stdout) == (1, "")
    assert said in result.stderr and result.stderr.count("\n") == 1


EVENTS = "id,ill_day,ill,dead_day,dead\n" + "".join(
    f"{i},{i + 1},{i % 2},{2 * i + 5},{int(i % 3 > 0)}\n" for i in range(30)
)
WEATHER = "state\n" + "sun\nrain\nrain\nsun\nsun\n" * 20


@pytest.mark.parametrize(
    ("arguments", "content", "first"),
    [
        (["order", "-"], WEATHER + "rainn\nsun\n", "--merge rain rainn"),
        (["order", "-"], "state\n" + "1\n2\n2\n3\n1\n-99\n3\n" * 20, "--missing "),
        (["order", "-", "--state", "z"], WEATHER, "--state state"),
        (["panel", "-", "--exact-times=True"], EVENTS, "--events 'ill_day: ill,dead_day: dead'"),
    ],
    ids=["merge", "missing", "state", "events"],
)
def test_the_first_answer_to_a_question_can_be_pasted(arguments, content, first):
    result = run(*arguments, input=content)
    assert (result.exit_code, result.stdout) == (1, "")
    line = result.stderr.splitlines()[2].strip().split("  (")[0]
    assert line.startswith(first)
    kept = [x for x in arguments if x not in ("--state", "z")]
    assert run(*kept, *shlex.split(line), input=content).exit_code == 0


def test_uneven_times_lead_to_the_panel_command():
    lines = run("fit", INPUTS / "panel_iso_dates.csv").stderr.splitlines()
    assert lines[1].startswith("Run `markovlik panel FILE`") and "--step event" in lines[3]


def test_a_subcommand_loads_neither_streamlit_nor_plotly():
    command = [sys.executable, "-X", "importtime", "-m", "markovlik", "fit", "-"]
    done = subprocess.run(command, input=b"xyxxyyx", capture_output=True, cwd=ROOT, check=True)
    assert done.stdout.startswith(b"Verdict") and b"markovlik.cli" in done.stderr
    assert b"streamlit" not in done.stderr and b"plotly" not in done.stderr


def test_panel_flags_for_exact_times_and_uncertain_visits(tmp_path):
    def loglik(name, *flags):
        path = str(DATA / "peers" / name)
        done = CliRunner().invoke(cli.main, ["panel", path, "--subject=subject", *flags, "--json"])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)["Continuous-time fit"]["rows"][0][0], done.stdout

    msm = pd.read_csv(DATA / "peers" / "msm.csv", index_col=[0, 1])["values"]
    asked = CliRunner().invoke(cli.main, ["panel", str(DATA / "peers" / "moves.csv")])
    assert asked.exit_code == 1 and "--exact-times" in asked.output
    found, _ = loglik("moves.csv", "--exact-times")
    assert -2 * found == pytest.approx(float(msm["exact_times", "minus2loglik"]), abs=1e-4)
    flags = "--state both --allow 1-2,1-4,2-1,2-3,3-2,3-4 --exact 4"
    flags += " --equal 2-1,3-2 --prevalence 1,2"
    flags += " --censored 98 2,3 --censored 99 1,2,3 --misclassified 1-2,2-1,2-3,3-2"
    flags += " --first-true"
    found, printed = loglik("visits.csv", *flags.split(), f"--true-states={tmp_path / 'true.csv'}")
    assert -2 * found == pytest.approx(float(msm["both", "minus2loglik"]), abs=1e-4)
    assert {row[0] for row in json.loads(printed)["Prevalence"]["rows"]} == {1, 2}
    assert set(pd.read_csv(tmp_path / "true.csv")["likeliest"]) == {1, 2, 3, 4}
