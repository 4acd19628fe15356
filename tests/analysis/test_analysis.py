import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plotly.graph_objects import Figure
from support import DATA, INPUTS, public, reference

import markovlik as mk
from markovlik import report
from markovlik.numerics import chain
from markovlik.plots.fit import overview

AWKWARD = [
    "rna.fasta",
    "text_words_last_only.txt",
    "state_named_none.csv",
    "wide_trailing_blanks.csv",
    "counts_labelled.csv",
    "counts_reducible.csv",
]


def complete(result):
    """Every format can be written, and none shows a raw missing value."""
    text = f"{result}\n{result.to_text()}"
    assert not {"nan", "NaN", "None", "<NA>"} & set(text.replace("'None'", "").split()) - set(
        result.data.states
    )
    assert next(iter(json.loads(result.to_json()))) == "Verdict"
    assert all(Figure(figure).data for figure in overview(result).values())
    return text


def test_three_methods_side_by_side_match_the_reference():
    known = reference("fits")["fits"][1]["estimate"]
    result = mk.analyse(mk.read(DATA / "lambda_phage.fasta"), mk.models.kimura4(), ql_order=4)
    for method, name in {"ML": "ML", "PL": "PL", "QL": "QL4"}.items():
        np.testing.assert_allclose(result.estimates[method], known[name], atol=1e-6)
        assert (result.intervals[f"{method} low"] < result.estimates[method]).all()
    assert result.verdict.grade == "fails" and "neighbouring bases" in complete(result)


@pytest.mark.parametrize("name", AWKWARD)
def test_a_small_awkward_file_gets_a_whole_analysis(name):
    result = mk.analyse(mk.read(INPUTS / name))
    assert result.verdict.grade != "holds"  # they are too short to pass anything
    assert all(f"No {method} estimate." in complete(result) for method in result.withheld)


@settings(max_examples=8)
@given(st.text("abc", min_size=3, max_size=12).filter(lambda text: len(set(text)) > 1))
def test_any_short_sequence_gets_estimates_or_reasons(text):
    result = mk.analyse(text)
    assert set(result.fits) | set(result.withheld) == {"ML", "PL", "QL"}
    assert str(result.verdict) and result.chain.sections()


def test_the_verdict_names_the_fault_that_was_simulated():
    two = mk.models.two_state()
    calm, restless = (mk.simulate(two, [p, p], 3000, rng=2).ravel() for p in (0.3, 0.45))
    assert mk.analyse(calm).verdict.grade == "holds"
    assert "change over time" in mk.analyse(np.r_[calm, restless]).verdict.reasons
    files = [(name, " ".join(x).encode()) for name, x in {"a": calm, "b": restless}.items()]
    assert "columns (the groups;" in mk.analyse(mk.read(files)).verdict.reasons
    wrong = mk.analyse(calm, mk.models.independence("01")).verdict
    assert wrong.failed == ["form"] and "a better general chain" in wrong.reasons
    lag_four = np.broadcast_to([[0.8, 0.2], [0.2, 0.8]], (2, 2, 2, 2, 2)).swapaxes(0, 3)
    distant = mk.analyse(chain.sample(lag_four, 3000, rng=1)).verdict
    assert distant.grade == "fails" and "memory" in distant.failed


def test_a_true_chain_seldom_fails():
    paths = mk.simulate(mk.models.two_state(), [0.2, 0.4], 500, replicates=40, rng=1)
    grades = [mk.analyse(path).verdict.grade for path in paths]
    assert grades.count("fails") <= 3 and grades.count("holds") >= 32


def test_life_histories_lose_ql_with_its_reason():
    result = mk.analyse(mk.read(public("holson.csv")))
    assert "equilibrium" in result.withheld["QL"] and "QL" not in result.estimates
    assert result.verdict.explainable


def test_many_states_keep_ml_and_list_only_the_moves_seen():
    result = mk.analyse(np.random.default_rng(1).integers(250, size=3000))
    assert set(result.withheld) == {"PL", "QL"}
    assert (result.estimates["ML"] > 0).all() and "Only moves that were seen" in result.to_text()


def test_hostile_labels_stay_text_in_every_format():
    labels = ["=1+1", "<b>x</b>", "[a](b)", "</script>"]
    result = mk.analyse(np.random.default_rng(1).choice(labels, 300))
    cells = [cell for row in csv.reader(io.StringIO(result.to_csv())) for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    assert set(json.loads(result.to_json())["Fitted matrix"]["columns"][1:]) == set(labels)
    assert r"\textless{}b\textgreater{}x" in result.to_latex()
    page = report.html(result, overview(result), repr(labels), labels[1])
    assert "<b>x</b>" not in page and "&lt;b&gt;x&lt;/b&gt;" in page
    assert page.count("</script>") == 2


def test_progress_moves_while_pl_and_ql_climb():
    shares = []
    mk.analyse(np.random.default_rng(1).integers(5, size=2000), progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    assert min(np.histogram(list(set(shares)), [1 / 3, 2 / 3, 1])[0]) > 5


def test_the_short_answer_fits_a_screen_and_agrees_with_the_tables():
    result = mk.analyse(np.random.default_rng(1).integers(3, size=500), confidence_level=0.9)
    row = result.tables["PL"].loc["1→2"]
    assert f"{row['estimate']:.4g} ({row['low']:.4g} to {row['high']:.4g})" in str(result)
    assert len(str(result).splitlines()) <= 30 < len(result.to_text().splitlines())


@pytest.mark.parametrize("kind", [None, "wald"])
def test_the_short_answer_of_many_states_fits_ml_alone(kind, monkeypatch):
    result = mk.analyse(np.random.default_rng(1).integers(7, size=900), kind=kind)
    monkeypatch.setattr("markovlik.analysis.result.fit", None)
    table, whole = result.brief()[-1].table, result.ml.intervals(kind=kind)
    assert len(table) == 15 and len(str(result).splitlines()) <= 36
    for name, row in whole.loc[table.index].iterrows():
        assert table["ML"][name] == f"{row['estimate']:.4g} ({row['low']:.4g} to {row['high']:.4g})"


def test_advice_names_no_method_that_is_withheld():
    result = mk.analyse(
        [list("aaaabbbbaaaabbbbcccc"), list("aaabbbbbbaaacc"), list("aaaaabbbcccc")]
    )
    assert set(result.withheld) == {"PL", "QL"}
    assert "QL" not in result.withheld["PL"] and "PL" not in result.withheld["QL"]


def test_the_verdict_says_when_it_describes_one_record_alone():
    long, short = chain.sample([[0.8, 0.2], [0.4, 0.6]], 2000, 2, rng=1)
    assert "that record alone" in str(mk.analyse([long, short[:20]]).verdict)
    assert not mk.analyse([long, short, long[::-1]]).verdict.scope


def test_close_records_are_not_called_saturated_under_independence():
    bases = "".join(np.random.default_rng(1).choice(list("ACGT"), 300))
    data = mk.read(f">a\n{bases}\n>b\n{bases[:-4]}AAAA\n".encode(), sites=["a", "b"])
    reason = mk.analyse(data, mk.models.independence(data.states)).distance
    assert "saturated" not in reason and "independence model" in reason


def test_groups_may_be_given_by_name():
    compared = mk.compare_groups({"calm": "aaaaabbb" * 50, "restless": "aabbb" * 80})
    assert compared.differing == ["a→b"] and compared.fits["calm"].estimate["a→b"] == 0.2
