import json

import numpy as np
import pytest
from causes import seasonal, two_kinds
from click.testing import CliRunner

import markovlik as mk
from markovlik import cli


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "sky.csv": seasonal(),
        "new.csv": seasonal(40, seed=5),
        "kinds.csv": two_kinds(labels="xy"),
        "more.csv": two_kinds(4, seed=9, labels="xy"),
        "matrix.csv": b",dry,wet\ndry,0.9,0.1\nwet,0.5,0.5\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return lambda line: CliRunner().invoke(cli.main, line.split())


def tables(result):
    assert result.exit_code == 0, result.stderr or result.exception
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("command", "fitting"),
    [
        ("fit sky.csv", mk.fit),
        ("explain sky.csv", lambda data: mk.explain(data, rng=4).fit),
        ("explain sky.csv --order 2", lambda data: mk.fit_order(data, 2)),
    ],
)
def test_the_flags_give_what_the_library_gives(run, command, fitting):
    flags = "--forecast 3 --score new.csv --simulate out.csv --seed 4 --merge rain wet"
    found, merge = tables(run(f"{command} {flags} --json")), {"wet": "rain"}
    fit = fitting(mk.read("sky.csv", merge=merge))
    ahead = [row[2] for row in found["Forecast"]["rows"]]
    np.testing.assert_allclose(ahead, fit.forecast(steps=3).to_numpy().ravel())
    assert found["Score"]["text"] == fit.score(mk.read("new.csv", merge=merge)).sentence
    np.testing.assert_array_equal(mk.read("out.csv").codes, fit.simulate(rng=4).codes)
    assert "The log-likelihood of 39 steps" in run(f"{command} {flags}").stdout


def test_a_column_is_set_and_new_records_get_their_classes(run):
    line = "explain sky.csv --covariates wind --forecast 1 --after wet --at wind 9 --json"
    chances = mk.fit_covariates(mk.read("sky.csv"), ["wind"]).matrix_at(wind=9).loc["wet"]
    np.testing.assert_allclose([row[2] for row in tables(run(line))["Forecast"]["rows"]], chances)
    found = tables(run("explain kinds.csv --classes 2 --order 0 --score more.csv --json"))
    assert [row[1] for row in found["Membership of the new data"]["rows"]] in (
        [1, 2] * 2,
        [2, 1] * 2,
    )


def test_a_published_matrix_forecasts_scores_and_simulates(run):
    flags = "--forecast 2 --after wet --score new.csv --simulate out.csv --length 50 --first wet"
    found = tables(run(f"fit matrix.csv {flags} --seed 1 --json"))
    assert [row[2] for row in found["Forecast"]["rows"]] == pytest.approx([0.5, 0.5, 0.7, 0.3])
    loglik = (mk.read("new.csv").counts(2) * np.log([[0.9, 0.1], [0.5, 0.5]])).sum()
    assert found["Score"]["rows"] == [["weather", 39, 0, pytest.approx(loglik)]]
    simulated = mk.read("out.csv").to_frame()
    assert len(simulated) == 50 and simulated["state"][0] == "wet"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("fit sky.csv --after wet", "--after needs --forecast"),
        ("fit sky.csv --forecast 2 --after fog", "Start from some of the states"),
        ("fit sky.csv --forecast 2 --at wind 3", "has no column 'wind'"),
        ("fit sky.csv --simulate out.csv --length 3000000", "at most 2,000,000 rows"),
        ("fit matrix.csv --forecast 2", "Say where to start"),
        ("fit matrix.csv --simulate out.csv", "give --length"),
    ],
)
def test_a_faulty_request_says_what_to_mend(run, line, said):
    result = run(line)
    assert result.exit_code and said in result.stderr
