"""The lessons' claims, each against a computed number, and the pages that show them."""

import re
from urllib.parse import parse_qsl

import numpy as np
import pytest
from browser import app_test, components, errors, figures, plot, settle, slider, words

import markovlik as mk
from markovlik.composite.scores import Scores
from markovlik.exercises import EXERCISES
from markovlik.theory import teaching
from markovlik.ui.lessons import LESSONS, experiments, objectives

STEPS = {step.key: step for lesson in LESSONS.values() for step in lesson.steps}
TWO = mk.models.two_state()


def says(key, right, *phrases):
    """The step takes this prediction as right, and its texts hold these computed phrases."""
    step = STEPS[key]
    assert right in step.options[step.right]
    for phrase in phrases:
        assert phrase in f"{step.scene} {step.explanation}"


def walk(k, p, method, order=2):
    return mk.efficiency(mk.models.reflecting_walk(k), [p], method, ql_order=order)[0]


def test_onegin():
    def fits(keep):
        data = teaching.fade_memory(mk.examples.onegin(), keep)
        return [mk.fit(data, TWO, method).estimate.to_numpy() for method in ("ML", "PL", "QL")]

    (ml, pl, ql), erased = fits(1), fits(0)
    assert ql == pytest.approx(ml, abs=1e-4)
    assert (pl - ml > 0.04).all()
    assert np.array(erased) == pytest.approx(np.array([ml] * 3), abs=1e-4)
    triples = mk.examples.onegin().counts(3)
    assert (teaching.fade_memory(mk.examples.onegin(), 1).counts(3) == triples).all()
    once, twice = triples[:, 1, 1] / triples[:, 1].sum(axis=1)
    says("onegin", "PL moves", f"vowel–consonant {once:.0%}", f"only {twice:.0%}")


def test_windows():
    assert objectives.SHORT[8:11] == "010"
    lone = teaching.windows(objectives.SHORT, TWO, objectives.SWITCH).loc[10, ["ML", "PL", "QL"]]
    assert lone.tolist() == pytest.approx([0.2, 0.04 / 0.68, 0.1])
    says("windows", lone.astype(float).idxmin(), f"chance {lone.ML:g}", f"{lone.PL:.3f}")


def test_windows_and_penalties_add_up_to_the_objectives():
    text, model = "GATTACAGGCTAACG", mk.models.kimura4()
    thetas = [[0.2, 0.25, 0.3, 0.2], [0.1, 0.2, 0.15, 0.4]]
    logs = [np.log(teaching.windows(text, model, t)[["ML", "PL", "QL"]]).sum() for t in thetas]
    change = teaching.penalties(text, model, thetas).diff().iloc[1]
    assert change[:3].tolist() == pytest.approx(((logs[1] - logs[0]) / [1, 2, 1]).tolist())
    fit = mk.fit(objectives.SHORT, TWO, "PL")
    assert np.log(teaching.windows(objectives.SHORT, TWO, fit.estimate).PL).sum() == pytest.approx(
        fit.objective
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda: teaching.fade_memory("0110", 2),
        lambda: teaching.windows([list("0110"), list("01")], TWO, [0.2, 0.2]),
        lambda: teaching.windows([0, 1, None, 1], TWO, [0.2, 0.2]),
        lambda: teaching.penalties("0110", TWO, [[0.0, 0.2]]),
        lambda: teaching.penalties("01", TWO, [[0.2, 0.2]]),
    ],
)
def test_bad_input(call):
    with pytest.raises(mk.MarkovlikError):
        call()


def test_penalties():
    alphas = np.linspace(0.05, 0.5, 91)

    def table(n):
        data = mk.simulate(TWO, objectives.SWITCH, n, rng=1)
        return teaching.penalties(data, TWO, {"alpha": alphas, "beta": 0.2})

    short, long = table(3000), table(30_000)
    assert (long.iloc[-1] / short.iloc[-1]).between(7, 14).all()
    assert alphas[long[["ML", "PL", "QL"]].idxmax()] == pytest.approx([0.2] * 3, abs=0.011)
    beta_known = mk.models.custom(objectives.BETA_KNOWN.matrix, {"alpha": (0, 1)})
    assert all(value < 0.9 for value in mk.efficiencies(beta_known, [0.2]).values())
    says("penalties", "keep pace")


def test_sticky():
    assert mk.efficiency(TWO, [0.5, 0.5], "PL") == pytest.approx([1, 1])
    assert mk.efficiency(TWO, [0.01, 0.01], "PL")[0] < 0.1
    for switch in (0.01, 0.3):
        between = teaching.windows("0011", TWO, [switch, switch]).PL.dropna()
        assert between.tolist() == pytest.approx([0.5, 0.5])
    says("sticky", "Over ten times")


def test_barriers():
    fair = [walk(k, 0.5, "PL") for k in (4, 6, 10, 20, 80)]
    assert fair[0] == pytest.approx(0.5)
    assert (np.diff(fair) < 0).all() and fair[-1] < 0.005
    assert walk(80, 0.2, "PL") > 0.3
    model, theta = mk.models.reflecting_walk(10), np.array([0.3])
    s = Scores(model.matrix(theta), model.derivative(theta))
    score = s.u[0][:, :, None] + s.u[0][None] - s.w(2)[0][:, None, :]
    first, _, last = np.nonzero((s.P[:, :, None] * s.P > 0) & (np.abs(score) > 1e-12))
    assert set(zip(first + 1, last + 1, strict=True)) == {(2, 2), (9, 9)}
    says("barriers", "toward 0")


def test_longer():
    found = {m: walk(10, 0.3, "QL", m) for m in (2, 3, 4, 10, 20, 100)}
    assert (np.diff(list(found.values())) > 0).all()
    phrases = f"of {found[2]:.2f}", f"{found[10]:.2f} at m = 10", f"{found[100]:.3f} at m = 100"
    says("longer", "approaches ML", *phrases)


def test_drift():
    result = experiments.drift()
    assert result.epsilons[-1] == 0.1
    nearest = np.array(["ML", "PL", "QL"])[np.abs(result.bias[:, -1]).argmin(axis=0)]
    assert nearest.tolist() == ["QL", "QL", "PL", "PL"]
    assert (np.abs(result.bias[2, :, :2]) <= np.abs(result.bias[:, :, :2])).all()
    ml, pl, ql = result.law_error[:, -1]
    says("drift", nearest[2], f"misplaces {ql:.1%}", f"{ml:.1%} for ML", f"{pl:.0%} for PL")


def test_trust():
    rows = experiments.wrong_study(0.1).rows("gamma")
    assert rows.coverage.tolist() == pytest.approx([0.85, 0.85], abs=0.04)
    assert rows.robust_coverage.tolist() == pytest.approx([0.95, 0.95], abs=0.03)
    assert experiments.drift().limits["QL"][-1].model_coverage[2] == pytest.approx(0.85, abs=0.01)
    says("trust", "85%", f"{rows['limit']['QL']:.2f} and not {experiments.KIMURA['gamma']}")


def test_precision():
    here, later = (mk.compare_methods(TWO, [0.05, 0.1], n) for n in (1000, 4000))
    assert later.half_width("PL") == pytest.approx(here.half_width("PL") / 2)
    ml, pl, ql = (f"about {round(here.needed(m)[0], -2):,.0f}" for m in ("ML", "PL", "QL"))
    says("precision", "4,000", f"ML and QL need {ml}", f"ML and QL need {ql}", f"PL {pl}")


def test_short():
    long, short = (experiments.short_study(n).rows("alpha") for n in (5000, 200))
    assert (long.sd / long.limit_sd).between(0.9, 1.1).all()
    assert short.sd["ML"] / short.limit_sd["ML"] < 1.3
    assert 1 / 3 < short.no_estimate["PL"] / experiments.REPLICATES < 0.45
    chains = mk.simulate(TWO, [0.05, 0.1], 200, experiments.REPLICATES, rng=1)
    switches = chains[:, 1:] != chains[:, :-1]
    lone = (switches[:, 1:] & switches[:, :-1]).sum(axis=1)
    assert lone.mean() == pytest.approx(1, abs=0.15)
    assert (lone == 0).sum() == short.no_estimate["PL"]
    expected = 199 * (2 / 3 * 0.05 + 1 / 3 * 0.1)
    assert switches.sum(axis=1).mean() == pytest.approx(expected, abs=0.6)
    says("short", "no estimate", f"expect {expected:.0f} switches")


@pytest.mark.parametrize("key", STEPS)
def test_a_step_is_short(key):
    step = STEPS[key]
    assert len(" ".join([step.scene, step.prediction, step.explanation]).split()) <= 120


def follow(link):
    """The page behind a link. A study's speed is not at issue, so it gets few replicates."""
    settings = dict(parse_qsl(link.proto.query_string, keep_blank_values=True))
    return app_test(link.proto.page, **settings | {"replicates": 20})


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_explains_after_a_prediction_and_its_links_and_python_work(name):
    steps, app = LESSONS[name].steps, app_test("lessons", lesson=name)
    drawn = [*(data["name"] for data in components(app, "hop")), *figures(app)]
    keys = [step.key for step in steps]
    assert [key for key in drawn if key in keys] == keys
    assert not errors(app) and "Pseudo-likelihood predicts" in words(app)
    assert not any(step.explanation in words(app) for step in steps)
    step = steps[-1]
    app.radio(f"guess.{step.key}").set_value(step.right).run()
    assert f"Yes. {step.explanation}" in words(app)
    app.radio(f"guess.{step.key}").set_value((step.right + 1) % 3).run()
    assert f"The answer is “{step.options[step.right]}”" in words(app)
    assert not any(key.startswith("guess") for key in app.query_params)
    app.segmented_control("lesson").set_value("gallery").run()
    app.segmented_control("lesson").set_value(name).run()
    assert step.explanation in words(app)
    for code in app.code:
        exec(code.value, {})
    for link in app.get("page_link"):
        page = follow(link)
        assert words(page) and not errors(page) and not page.toast


def test_every_lesson_has_its_exercise():
    assert list(EXERCISES) == list(LESSONS)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_marks_its_exercise_and_then_shows_the_working(name):
    task, app = mk.exercise(name, 7), app_test("lessons", lesson=name, seed=7)
    scene, last = (" ".join(text.split()) for text in (task.scene, task.working[-1]))
    assert scene in words(app) and last not in words(app)
    app.text_input(f"answer.{name}.7").set_value(f"{task.answer:.4g}")
    app.button(f"send.answer.{name}.7").click().run()
    assert "is right." in words(app) and last in words(app)


def test_the_gallery_has_the_seven_figures():
    shown = figures(app_test("lessons", lesson="gallery"))
    assert [name[-3:] for name in shown] == ["5_1", "5_2", "5_3", "5_4", "5_5", "7_1", "7_2"]
    assert all(figure["data"] for figure in shown.values())


def test_a_lesson_in_the_browser(visit):
    from playwright.sync_api import expect

    page = visit("lessons")
    page.get_by_text("PL moves to ML and QL").click()
    expect(page.get_by_text("PL counts triples")).to_be_visible()
    expect(plot(page, "onegin")).to_contain_text("0.919")
    slider(page, "keep").press("Home")
    expect(plot(page, "onegin")).not_to_contain_text("0.919")
    page.get_by_role("button", name=re.compile("Next")).last.click()
    expect(plot(page, "windows")).to_contain_text("1 between 1 and 1")
    settle(page)
    assert "lesson=windows" in page.url
