"""Each exercise, solved again from its own words by another route; the marking; the sheets."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as some

import markovlik as mk
from markovlik.cli import main
from markovlik.exercises import EXERCISES
from markovlik.exercises.base import Exercise

TWO = mk.models.two_state()
SEEDS = [0, 1, 2, 3, 4711, 10**12]
KEPT = {
    "chain": 0.1671258,
    "onegin": 132.0,
    "windows": -7.475569,
    "loss": 43.6576,
    "longer": 12.0,
    "noise": 0.1699545,
    "wrong": 0.137931,
    "composite": 49.2,
    "enough": 1110.182,
    "lattice": 71010.31,
}
each_seed = pytest.mark.parametrize("seed", SEEDS)


def decimals(text):
    return [float(number) for number in re.findall(r"\d+\.\d+", text)]


@each_seed
def test_chain(seed):
    task = mk.exercise("chain", seed)
    days = task.scene.split("\n")[1].split()
    P = mk.fit(days).matrix
    assert len(days) == 30
    assert task.answer == pytest.approx(P.loc["S", "S"] * P.loc["S", "R"] * P.loc["R", "R"])


@each_seed
def test_onegin(seed):
    task = mk.exercise("onegin", seed)
    triples = task.data.to_numpy().reshape(2, 2, 2)
    assert triples.sum() == 1998
    faded = mk.teaching.fade_memory(mk.counts(triples.sum(axis=2), triples), 0)
    assert task.answer == pytest.approx(faded.counts(3)[1, 1, 1], abs=0.5)


@each_seed
def test_windows(seed):
    task = mk.exercise("windows", seed)
    switch = decimals(task.scene)[0]
    x = np.array(re.search(r"([01] ){6}[01]", task.scene)[0].split(), int)

    def chance(path):
        return np.where(np.diff(path) != 0, switch, 1 - switch).prod()

    flipped = [chance(x ^ (np.arange(7) == place)) for place in range(1, 6)]
    assert task.answer == pytest.approx(np.log(chance(x) / (chance(x) + flipped)).sum())


@each_seed
def test_composite(seed):
    task = mk.exercise("composite", seed)
    window, sites, between, apart = map(float, re.findall(r"\d+(?:\.\d+)?", task.scene)[:4])
    method = window * mk.composite.joint(range(int(sites))) + apart * mk.composite.joint(0, 2)
    method += between * mk.composite.conditional(1, given=(0, 2))
    assert task.answer == pytest.approx(method.lags[1])


@each_seed
def test_loss(seed):
    task = mk.exercise("loss", seed)
    n = int(re.search(r"([\d,]+) symbols", task.scene)[1].replace(",", ""))
    chains = mk.simulate(TWO, decimals(task.scene), n, 400, rng=1)
    switches = chains[:, 1:] != chains[:, :-1]
    lone = (switches[:, 1:] & switches[:, :-1]).sum(axis=1)
    assert task.answer == pytest.approx(lone.mean(), abs=4 * lone.std() / 20)


def test_longer():
    for seed in range(200):
        task = mk.exercise("longer", seed)
        lead, penalty = (round(10 * float(x)) for x in re.findall(r"by (\d+(?:\.\d)?)", task.scene))
        assert (task.answer - 2) * lead < penalty < (task.answer - 1) * lead


def test_ql_of_order_m_is_m_minus_one_copies_of_ml_and_a_penalty():
    model = mk.models.reflecting_walk(6)
    data = mk.simulate(model, [0.4], 20_000, rng=1)
    fit = mk.fit(data, model, "QL", ql_order=5)
    P, pairs = model.matrix(fit.estimate), mk.as_data(data).counts(2)
    law = np.linalg.matrix_power((P + np.eye(6)) / 2, 2000)[0]
    parts = 4 * pairs[P > 0] @ np.log(P[P > 0]) + pairs.sum(axis=1) @ np.log(law)
    assert fit.objective == pytest.approx(parts, rel=5 / 20_000)


@each_seed
def test_noise(seed):
    """The model at that error, with the switches that suit one lag, gives both correlations."""
    task = mk.exercise("noise", seed)
    first, second = decimals(task.scene)
    switch = (1 - first / (1 - 2 * task.answer) ** 2) / 2
    triples = mk.models.noisy_two_state().shares(np.array([switch, switch, task.answer]), 3)
    x, y, z = 2 * np.indices((2, 2, 2)).reshape(3, -1) - 1
    assert [triples @ (x * y), triples @ (x * z)] == pytest.approx([first, second])


@each_seed
def test_wrong(seed):
    task = mk.exercise("wrong", seed)
    model = mk.models.custom("rest, a; a, rest", {"a": (0, 1)})
    limit = mk.least_false(model, TWO.matrix(decimals(task.scene)), "ML")
    assert task.answer == pytest.approx(limit.estimate["a"])


@each_seed
def test_enough(seed):
    task = mk.exercise("enough", seed)
    here = mk.compare_methods(TWO, decimals(task.scene), margin=decimals(task.question)[0])
    assert np.ceil(task.answer) == here.needed("ML")[0]
    assert f"{task.answer * here.se('PL')[0] ** 2 / here.se('ML')[0] ** 2:,.0f}" in task.working[-1]


@each_seed
def test_lattice(seed):
    task = mk.exercise("lattice", seed)
    found = re.search(r"(\d) rows and ([\d,]+) plants.*b = (\d)", task.scene)
    width, plants, columns = (int(x.replace(",", "")) for x in found.groups())
    beta, kept = decimals(task.scene)
    row = mk.lattice.tradeoff([0, beta], width, [columns]).table.iloc[0]
    assert kept == pytest.approx(row["efficiency, beta"], abs=0.005)
    assert task.answer == pytest.approx(row["cost per site"] * plants / kept)


@pytest.mark.parametrize("lesson", EXERCISES)
def test_seeds_give_their_own_sound_exercises(lesson):
    tasks = [mk.exercise(lesson, seed) for seed in range(30)]
    assert str(mk.exercise(lesson, 29)) == str(tasks[29])
    assert len({str(task) for task in tasks}) >= 25
    for task in tasks:
        assert np.isfinite(task.answer) and task.answer != 0
        assert task.check(f"{task.answer:.3g}").right
        assert not task.check(task.answer * (1.01 + task.tolerance)).right
        assert not any(step in str(task) for step in task.working)
        worked = re.findall(r"-?\d[\d,]*(?:\.\d+)?", " ".join(task.working).replace("−", "-"))
        assert any(task.check(number.rstrip(",")).right for number in worked)
    for hint in tasks[0].slips:
        assert any(hint in str(task.check(task.slips[hint])) for task in tasks)


def test_printed_sheets_keep_their_answers():
    """A sheet outlives an upgrade of NumPy or of markovlik, so a seed's numbers must not move."""
    answers = {lesson: mk.exercise(lesson, 4711).answer for lesson in KEPT}
    assert answers == pytest.approx(KEPT, rel=1e-5)


@pytest.mark.parametrize(
    ("answer", "typed"),
    [
        *((0.25, x) for x in ["0.25", " .25 ", "0,25", "0,250", "25%", "25 %", "1/4", "α = 0.251"]),
        *((0.25, x) for x in ["0.5²", "0,5 × 0,5", "1 ÷ 4", "1/4 ≈ 0.25", "2.5e-1", 0.25]),
        *((2700, x) for x in ["2700", "2,700", "2.700", "2 700", "2\u202f700", "2'700", "2,700.0"]),
        *((1234567.8, x) for x in ["1,234,567.8", "1.234.567,8"]),
        *((-1.386, x) for x in ["−1.39", "ln(0.25)", "2*log(1/2)", "-1,386"]),
    ],
)
def test_an_answer_is_read_as_people_type_it(answer, typed):
    assert Exercise("", "", answer, []).check(typed).right


@pytest.mark.parametrize("typed", ["0.253", "25", "-0.25", "0.025", "0.2"])
def test_a_wrong_answer_is_wrong(typed):
    mark = Exercise("", "", 0.25, []).check(typed)
    assert not mark.right and str(mark) == f"{typed} is not it."


@pytest.mark.parametrize(
    "typed", ["", "about 3", "1/0", "nan", "9^9^9", "__import__('os')", "1" * 501, "0.2 0.3", None]
)
def test_what_is_no_number_is_refused(typed):
    with pytest.raises(mk.MarkovlikError, match=r"cannot be read as a number|at most 500"):
        mk.exercise("loss").check(typed)


@given(some.text("0123456789.,%=^*/()+-e ln²'"))
def test_any_text_is_marked_or_refused(typed):
    try:
        mark = Exercise("", "", 3.0, []).check(typed)
    except mk.MarkovlikError:
        return
    assert np.isfinite(mark.value) and mark.right == (abs(mark.value - 3) <= 0.03)


@pytest.mark.parametrize(("lesson", "seed"), [("nope", 1), ([], 1), ("loss", -1), ("loss", 0.5)])
def test_a_bad_lesson_or_seed_is_named(lesson, seed):
    with pytest.raises(mk.MarkovlikError, match=r"no lesson|seed must be"):
        mk.exercise(lesson, seed)


def test_the_command_writes_the_sheets_and_the_answers(tmp_path):
    folder = tmp_path / "week" / "1"
    done = CliRunner().invoke(main, ["exercises", "3-5,4", "4711", "--folder", str(folder)])
    assert done.exit_code == 0 and "4 sheets" in done.stdout
    table = pd.read_csv(folder / "answers.csv")
    assert table.seed.unique().tolist() == [3, 4, 5, 4711] and len(table) == 4 * len(EXERCISES)
    sheets, answers = (
        html.unescape((folder / f"{name}.html").read_text(encoding="utf-8"))
        for name in ("sheets", "answers")
    )
    for row in table.itertuples():
        task = mk.exercise(row.lesson, row.seed)
        assert row.answer == pytest.approx(task.answer) and row.lowest <= row.answer <= row.highest
        assert task.scene in sheets and task.scene in answers
        assert all(step in answers and step not in sheets for step in task.working)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["5-3"], "rising range"),
        (["anna"], "'anna'"),
        ([","], "at least one seed"),
        (["1-999999999"], "at most 5,000"),
        (["99999999999999"], "seed can be at most"),
        (["1", "--lessons", "loss,nope"], "no lesson 'nope'"),
    ],
)
def test_the_command_names_bad_input_and_writes_nothing(tmp_path, given, message):
    done = CliRunner().invoke(main, ["exercises", *given, "--folder", str(tmp_path / "out")])
    assert done.exit_code and message in done.stderr and not (tmp_path / "out").exists()
