import json

import numpy as np
import pandas as pd
import pytest
from browser import (
    app_test,
    errors,
    figures,
    plot,
    save,
    send_file,
    settings,
    settle,
    slider,
    words,
)
from panels import MODEL, cohort_fit, read, simulated
from playwright.sync_api import expect
from support import DATA, INPUTS, public

from markovlik.panel import example, fit_panel
from markovlik.panel.example import cohort_table
from markovlik.summary import number

RICH = {
    "covariates": "arm,age",
    "on_age": "well → dead,severe → dead",
    "one_age": "true",
    "on_arm": "well → mild",
    "equal1": "mild → well,severe → mild",
    "cuts": "3",
    "changing": "well → mild",
    "at_arm": "treated",
    "period": "0",
}


def upload(name, content=None, **settings):
    app = app_test("panel", **settings)
    return (
        app.file_uploader[0]
        .set_value([(name, content or (INPUTS / name).read_bytes(), "text/csv")])
        .run()
    )


def test_opens_on_a_labelled_simulation_with_the_library_s_numbers():
    app = app_test("panel")
    assert "data are simulated" in words(app) and list(figures(app)) == ["panel_diagram"]
    assert all(number(rate) in words(app) for rate in cohort_fit().rates().table["rate"])


@pytest.mark.parametrize("view", ["rates", "time", "checks", "compare", "lesson"])
def test_each_view_and_its_python(view, capsys):
    app = app_test("panel", view=view, against="without arm,constant rates", **RICH)
    text = words(app)
    assert not errors(app) and "nan" not in text.split()
    exec(app.code[0].value, {})
    last_table = capsys.readouterr().out.split("---\n")[-1]
    numbers = [cell for cell in last_table.split() if cell.replace(".", "").isdigit()]
    assert len(numbers) > 4 and all(cell in text for cell in numbers)


def test_the_grid_changes_the_model_and_an_impossible_move_is_named():
    app = app_test("panel").checkbox(key="move_1_3").check().run()
    more = fit_panel(example.cohort(), **MODEL | {"allowed": [*example.MOVES, "mild-dead"]})
    assert number(more.aic) in words(app) and "mild → dead" in str(app.query_params["moves"])
    app.checkbox(key="move_1_0").uncheck().run()
    assert "no path of allowed moves" in errors(app)[0] and app.checkbox(key="move_1_3").value


def test_a_kept_model_is_compared_with_the_next():
    app = app_test("panel", view="compare")
    next(button for button in app.button if button.label == "Keep this model").click().run()
    app.checkbox(key="move_2_0").check().run()
    assert "kept model 1 current" in words(app)


@pytest.mark.parametrize("view", ["rates", "time", "checks", "compare"])
def test_a_tiny_upload_gives_reasons_and_no_nan(view):
    app = upload("panel_iso_dates.csv", view=view)
    assert "With only one visit: 1 subject" in words(app)
    assert not errors(app) and "nan" not in words(app).split()


def test_faults_in_an_upload_are_named_and_questions_are_asked():
    assert "lines 5 and 6: subject 's2'" in errors(upload("panel_duplicate_time.csv"))[0]
    app = upload(
        "a.csv",
        b"id,date,state\na,01/02/2020,<b>x\na,03/04/2020,y\nb,01/02/2020,<b>x\nb,02/02/2020,<b>x\n",
    )
    next(button for button in app.button if button.label == "day first").click().run()
    assert "<b>x → y" in words(app) and "dates='day first'" in app.code[0].value
    assert "<b>x" not in json.dumps(figures(app)["panel_diagram"]["data"])


def test_many_states_have_a_list_of_moves_in_place_of_the_grid():
    table = simulated(np.diag([0.8] * 7, 1), 80, start=np.arange(80) % 7 + 1)
    line = [f"{i} → {i + 1}" for i in range(1, 8)]
    app = upload("eight.csv", table.to_csv(index=False).encode())
    app.multiselect(key="move_list").set_value(line).run()
    assert number(fit_panel(read(table), allowed=line).aic) in words(app)


def test_a_large_upload_is_read_in_another_process_to_the_same_result(monkeypatch):
    here = words(upload("panel_iso_dates.csv"))
    monkeypatch.setattr("markovlik.ui.upload.loading._LARGE", 0)
    assert words(upload("panel_iso_dates.csv")) == here
    assert "lines 5 and 6: subject 's2'" in errors(upload("panel_duplicate_time.csv"))[0]


def test_in_a_browser(visit):
    page = visit("panel?view=time")
    slider(page, "t").press("ArrowRight")
    expect(page.get_by_text("after a time of 1.9 years")).to_be_visible()
    settle(page)
    assert plot(page, "panel_probabilities").evaluate("p => p.layout.shapes[0].x0") == 1.9
    with page.expect_download() as download:
        page.locator(".st-key-download_panel_html button:visible").click()
    report = download.value.path().read_text(encoding="utf-8")
    assert all(part in report for part in ("simulated", "Prevalence", "after a time of 1.9 years"))


def test_cav_is_led_to_exact_deaths_and_to_drop_the_rate_at_zero():
    content = public("cav.csv").read_bytes()
    app = upload("cav.csv", content)
    app.query_params["view"] = "checks"
    assert "If entry to '4' is exactly timed, mark it so." in words(app.run())
    app.query_params["view"] = "compare"
    assert app.run().multiselect(key="against").value == ["without 1 → 3", "without 3 → 1"]


def test_the_headline_follows_the_chosen_values():
    fit = fit_panel(example.cohort(), **MODEL, covariates=["arm"])
    said = words(app_test("panel", covariates="arm", at_arm="treated"))
    assert fit.answer_at({"arm": "treated"}) in said and fit.answer not in said


def test_unticking_a_covariate_s_only_move_does_not_widen_it_to_all():
    app = app_test("panel", covariates="arm", on_arm="well → dead")
    assert "Hazard ratios" in words(app)
    app.checkbox(key="move_0_3").uncheck().run()
    assert "arm is left out" in words(app) and "Hazard ratios" not in words(app)
    assert "'arm': [('well', 'dead')]" in app.checkbox(key="move_0_3").check().run().code[0].value


def test_a_log_of_moves_is_asked_about_and_one_click_answers():
    app = upload("moves.csv", (DATA / "peers" / "moves.csv").read_bytes())
    assert "Is each row the moment of a move?" in words(app) and not errors(app)
    next(button for button in app.button if button.label.startswith("Yes")).click().run()
    fit = fit_panel(read(DATA / "peers" / "moves.csv"), exact_times=True)
    assert all(number(rate) in words(app) for rate in fit.rates().table["rate"])


def test_censored_and_misclassified_visits_give_true_states():
    table = pd.read_csv(DATA / "peers" / "visits.csv")[["subject", "time", "both"]]
    moves, mistakes = ["1 → 2", "1 → 4", "2 → 1", "2 → 3", "3 → 4"], ["1 → 2", "2 → 1", "3 → 2"]
    app = upload("visits.csv", table.to_csv(index=False).encode(), view="states")
    app.query_params.update(codes="98,99", code_98="2,3", moves=",".join(moves), exact="4")
    app.query_params["errors"] = ",".join([*mistakes, "2 → 3"])
    fit = fit_panel(
        read(table, state="both"),
        allowed=moves,
        exact=[4],
        censored={98: [2, 3], 99: [1, 2, 3]},
        misclassified=[*mistakes, "2-3"],
    )
    assert fit.true_states().text in words(app.run()) and not errors(app)
    app.query_params.update(view="checks", times="1, 2.5")
    assert number(fit.prevalence([1, 2.5]).table["expected"].iloc[-1]) in words(app.run())


def test_the_reading_is_shown_under_the_columns_roles():
    app = upload("panel_iso_dates.csv")
    assert "subject s1: well at 22 → ill at 51 → well at 151" in words(app)
    assert {x.label: x.value[0] for x in app.selectbox if x.label.startswith("Role")} == {
        "Role of subject": "subject",
        "Role of date": "time",
        "Role of state": "state",
    }


def test_a_season_an_interaction_and_their_python(capsys):
    chosen = {"covariates": "arm", "season": 1, "interactions": "arm:season", "time": "2.25"}
    moves = {f"on_{term}": "well → mild" for term in ("arm", "season", "arm:season")}
    app = app_test("panel", **chosen, **moves)
    assert not errors(app) and "arm: treated against control × season, cos 1" in words(app)
    exec(app.code[0].value, {})
    answer = " ".join(capsys.readouterr().out.split("\n\n")[0].split()[2:])
    assert "at time 2.25" in answer and answer in words(app)


def test_first_visits_are_fallible_unless_said_to_be_right():
    app = app_test("panel", errors="mild → well")
    assert "First states" in words(app)
    app.toggle(key="first_true").set_value(True).run()
    assert "First states" not in words(app) and "first_true=True" in app.code[0].value


def test_with_dates_one_year_can_be_chosen():
    table = simulated([[0, 0.5], [0.4, 0]], 100)
    table["time"] = pd.to_datetime((table["time"] * 3e7).round(), unit="s")
    app = upload("dated.csv", table.to_csv(index=False).encode(), view="time")
    assert app.slider(key="t").label == "Time t, in years"
    app.slider(key="t").set_value(1.0).run()
    chance = fit_panel(read(table)).matrix(365.2425).iloc[0, 1]
    assert "after a time of 365.243 days" in words(app) and number(chance) in words(app)


def test_a_kept_model_that_cannot_be_compared_leaves_the_others():
    app = app_test("panel", view="compare")
    next(button for button in app.button if button.label == "Keep this model").click().run()
    app.multiselect(key="exact").set_value([]).run()
    assert "'kept model 1' is left out" in words(app) and not errors(app)
    assert "robust ΔAIC" in words(app) and "with arm 0" in words(app)


def test_the_report_is_all_at_the_chosen_value(visit):
    page = visit("panel?covariates=arm&on_arm=well → mild&at_arm=treated")
    report = save(page, "Report").read_text(encoding="utf-8")
    assert report.count("at arm = treated") == 5 and "arm = control" not in report


def test_a_remark_on_a_rate_shows_without_scrolling_sideways(visit):
    page, text = visit("panel"), cohort_table(subjects=60).to_csv(index=False)
    send_file(page, {"name": "few.csv", "mimeType": "text/csv", "buffer": text.encode()})
    expect(remark := page.get_by_role("cell", name="at 0", exact=True).first).to_be_visible()
    settle(page)
    remark.evaluate("cell => cell.closest('table').scrollIntoView({inline: 'start'})")
    expect(remark).to_be_in_viewport(ratio=1)


def test_moves_never_pass_from_one_file_to_another(visit):
    def send(name, rates, **options):
        table = simulated(rates, 60, **options)
        send_file(
            page,
            {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()},
        )
        expect(page.get_by_role("combobox", name="Data")).to_have_value(name)
        settle(page)
        return table

    def untick(move):
        box = page.get_by_role("checkbox", name=move)
        box.locator("xpath=ancestor::label").click()
        expect(box).not_to_be_checked()
        settle(page)

    def ticked():
        return page.locator(".st-key-move_grid input:checked").count()

    page, busy = visit("panel"), 0.3 * np.ones((4, 4))
    send("four.csv", busy)
    untick("1 to 3")
    send("eight.csv", np.diag([0.8] * 7, 1), start=np.arange(60) % 7 + 1)
    line = read(send("line.csv", np.diag([0.4] * 3, 1)))
    for view in ("Over time", "Rates", "Over time", "Rates"):
        page.get_by_text(view, exact=True).first.click()
        settle(page)
    assert "moves" not in settings(page)
    assert ticked() == np.count_nonzero(np.triu(line.counts, 1))
    send("eight again.csv", np.diag([0.8] * 7, 1), start=np.arange(60) % 7 + 1, rng=2)
    send("four again.csv", busy, rng=2)
    untick("1 to 3")
    assert ticked() == 11 == len(settings(page)["moves"].split(","))
