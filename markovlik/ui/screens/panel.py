"""The views of the panel page. Each draws itself, and returns what the downloads should add."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.data.columns import YEAR
from markovlik.data.visits import UNITS
from markovlik.errors import MarkovlikError
from markovlik.io import ChoiceError
from markovlik.panel import Panel, PanelFit, compare_panels, example, fit_panel
from markovlik.panel.compare import difference
from markovlik.panel.tables import At
from markovlik.plots import panel as plots
from markovlik.summary import Section, to_csv
from markovlik.text import split
from markovlik.ui import kit, live, save
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import panel_model
from markovlik.ui.screens.panel_model import FitOptions

MOST_CANDIDATES = 6
LONGEST_GAP = 2.5
DAYS = {"years": YEAR, "months": YEAR / 12, "weeks": 7.0, "days": 1.0, "hours": 1 / 24}


def ask(error: ChoiceError) -> None:
    """Whether the rows are visits or moves."""
    kit.say(error.question, "info")
    with st.container(horizontal=True):
        st.button("Yes, it is a log of moves", on_click=kit.go, args=({"rows": "moves"},))
        st.button("No, they are visits", on_click=kit.go, args=({"rows": "visits"},))


def rates(fit: PanelFit) -> Shown:
    top = st.container(gap="xsmall")
    at, time = _setting(fit)
    with top:
        kit.say(fit.answer_at(at, time=time), "answer")
        if fit.cautions:
            kit.say(" ".join(fit.cautions), "warning")
    found = fit.rates(at, time=time)
    figures = {}
    left, right = st.columns([1, 1.75], gap="small")
    below = st.container()
    with left:
        alt = "The states, with an arrow for each move and its fitted rate."
        live.plot(plots.rates(fit, at, time), key="panel_diagram", alt=alt, table=found.flat())
    with below if "remark" in found.table else right:  # beside the diagram, remarks are cut off
        kit.show(found)
    if not (ratios := fit.hazard_ratios()).table.empty:
        kit.show(ratios)
        figures["Hazard ratios"] = plots.hazard_ratios(ratios.table)
        alt = "Each hazard ratio with its 95% interval, against a line at 1."
        live.plot(figures["Hazard ratios"], key="hazard_ratios", alt=alt, table=ratios.flat())
    kit.show(fit.misclassification() if len(fit.model.errors) else [])
    kit.show(fit.first_states() if len(fit.model.first_states) > 1 else [])
    kit.show([fit.sojourn_times(at, time=time), fit.next_states(at, time=time)])
    if fit.model.absorbing.any() and not fit.model.clocks:
        kit.show(fit.time_in_states(None, at, time=time))
    with st.expander("The measures of fit, what is assumed, and the visits"):
        kit.show([fit.overview(), *fit.panel.sections()])
    return Shown(figures=figures)


def over_time(fit: PanelFit) -> Shown:
    states = [
        s for s, final in zip(fit.model.states, fit.model.absorbing, strict=True) if not final
    ]
    left, right = st.columns([1, 2.5], gap="medium")
    with left:
        start = kit.choice("Starting in", states, key="from", help="The state at the start.")
    reach = 8 * fit.panel.median_gap
    with right, st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.container()
        unit, size = _unit(fit.panel, reach)
        longest = float(f"{reach / size:.1g}")
        step = 10.0 ** np.floor(np.log10(longest / 20)).item()
        usual, title = float(f"{round(longest / 4 / step) * step:g}"), f"time t, in {unit}"
        about = "How long after the start. P(t) = exp(Qt) gives the chance of each state then."
        with place:
            label = kit.literal(f"Time t, in {unit}")
            chosen = kit.slider(label, 0.0, longest, usual, step, key="t", help=about)
    t, (at, time) = float(f"{chosen * size:.9g}"), _setting(fit)

    def in_units() -> pd.DataFrame:
        return fit.curves(longest * size, at, time=time).rename(lambda x: x / size, level="t")

    with kit.progress("Following the rates"):
        curves = kit.remember("panel_curves", (fit, at, time, size), in_units)
    figure = plots.probabilities(curves, fit.model.states, start, chosen, title)
    alt = f"The probability of each state against time, starting in {start}, with 95% bands."
    live.plot(figure, key="panel_probabilities", alt=alt, table=lambda: curves.xs(start, level=1))
    spent = replace(fit.time_in_states(t, at, time=time), key="Time in states within t")
    found = [fit.probabilities(t, at, time=time), spent]
    kit.show(found)
    given = ", ".join([f"{t:.9g}", *_arguments(at, time)])
    code = [f"print(fit.{method}({given}))" for method in ("probabilities", "time_in_states")]
    return Shown(list(found), {f"P(t) from {start}": figure}, code)


def _unit(panel: Panel, reach: float) -> tuple[str, float]:
    """The unit in which t is chosen, and its length on the panel's scale. Dates have a menu."""
    if panel.origin is None:
        return f"{panel.unit}s" if panel.unit in UNITS else f"units of '{panel.columns['time']}'", 1
    usual = next((name for name, days in DAYS.items() if reach >= 2 * days), "hours")
    about = "The unit of the slider and the figure. The tables are in days."
    unit = kit.choice("Unit", list(DAYS), usual, key="t_unit", help=about, width=120)
    return unit, DAYS[unit]


def true_states(fit: PanelFit) -> Shown:
    if fit.model.sure.all():
        where = "“How states were recorded” allows for censored and misclassified visits."
        kit.say(f"In this model every state is as it was recorded. {where}", "info")
        return Shown()
    with kit.progress("Finding the likeliest paths"):
        found = kit.remember("panel_paths", fit, fit.true_states)
    table = found.table
    kit.say(found.text, "answer")
    about = "A subject's label. With none, the visits at which path and record differ are shown."
    wanted = kit.text("Subject", key="subject", help=about, width=220).strip()
    rows = table["subject"] == wanted if wanted else table["recorded"] != table["likeliest"]
    none = "" if rows.any() or not wanted else f"There is no subject {wanted!r}."
    kit.show(Section("", none, table[rows].reset_index(drop=True), found.notes))
    save.button("All visits as CSV", lambda: to_csv(table), "true_states.csv", key="all_visits")
    return Shown([found], code=["print(fit.true_states())"])


def checks(fit: PanelFit) -> Shown:
    top = st.container()
    about = "Times since the first visit, with commas between. By default they span the follow-up."
    times = split(
        kit.text("Prevalence at", key="times", help=about, placeholder="1, 2, 5", width=260)
    )
    with kit.progress("Finding what the model expects"):
        shown = kit.remember("panel_checks", (fit, times), lambda: _checked(fit, times))
        verdict = kit.remember("panel_verdict", fit, fit.check)
    (shares, ends), figures = shown.sections, shown.figures
    with top:
        kit.say(verdict.headline, "answer")
        kit.say(f"{verdict.reasons} {verdict.advice}".strip())
    kit.say("If the model is right, the points (observed) follow the lines (expected).")
    alt = "The observed and expected share of subjects in each state over time."
    live.plot(figures["Prevalence"], key="prevalence", alt=alt, table=shares.flat())
    kit.show(replace(shares, heading="") if times else Section("", notes=shares.notes))
    kit.show(Section(ends.title, "Where intervals end, by their length. Hollow points are sparse."))
    alt = "Observed and expected shares of end states by gap, for each starting state."
    live.plot(figures["End states"], key="end_states", alt=alt, table=ends.flat())
    kit.show(replace(ends, heading=""))
    return Shown([Section("Verdict", str(verdict))], code=["print(fit.check())"]) + shown


def _checked(fit: PanelFit, times: list[Any]) -> Shown:
    shares, ends = fit.prevalence(times or None), fit.end_states()
    figures = {
        "Prevalence": plots.prevalence(shares.table),
        "End states": plots.end_states(ends.table, fit.model.states),
    }
    code = [f"print(fit.prevalence({times or ''}))", "print(fit.end_states())"]
    return Shown([shares, ends], figures, code)


def compare(fit: PanelFit, panel: Panel, options: FitOptions) -> Shown:
    kept: dict[str, FitOptions] = kit.remember("panel_kept", panel, dict)
    known = kept | panel_model.variations(panel, options)
    rates = fit.rates().table
    weakest = (rates["rate"] / rates["SE"]).sort_values(na_position="first").index
    simpler = [f"without {term.name}" for term in fit.model.design.terms[::-1]]
    simpler += ["constant rates", "no equal rates"]
    simpler += [f"without {move}" for move in weakest]
    default = ["with arm", "with mild → dead"] if panel is example.cohort() else []
    default = [x for x in (*kept, *default, *simpler) if x in known][: len(kept) + 2]

    left, right = st.columns([4, 1.2], vertical_alignment="bottom")
    with left:
        about = "Each differs from the current model in one respect, or is one that you kept."
        names = kit.choices("Compare with", known, default, key="against", help=about)
    right.button(
        "Keep this model",
        help="Keep the current model as a candidate, then change it in any way.",
        on_click=lambda: kept.update({f"kept model {len(kept) + 1}": options}),
        disabled=options in kept.values() or len(kept) >= MOST_CANDIDATES,
        width="stretch",
    )
    if len(names) > MOST_CANDIDATES:
        kit.say(f"Only the first {MOST_CANDIDATES} are fitted; Python has no limit.", "warning")
    models = {"current": options} | {name: known[name] for name in names[:MOST_CANDIDATES]}
    named = {name for model in models.values() for name in model.get("covariates", {})}
    columns = [name for name in panel.covariates if name in named]
    common = panel.complete(columns)
    fits: dict[str, PanelFit] = {}
    earlier: dict[str, PanelFit] = kit.remember("panel_candidates", (panel, options, columns), dict)
    for name, model in models.items():
        try:
            if name not in earlier:
                with kit.progress(f"Fitting: {name}") as progress:
                    earlier[name] = fit_panel(common, **model, progress=progress)
        except MarkovlikError as error:
            kit.say(f"No fit {name}. {error}", "warning")
            continue
        first = next(iter(fits), name)
        if reason := difference(earlier[first], earlier[name]):
            why = f"it and '{first}' cannot be compared: {reason}"
            kit.say(f"'{name}' is left out, as {why}", "warning")
        else:
            fits[name] = earlier[name]
    for name in set(earlier) - set(models):
        del earlier[name]
    result = compare_panels(fits)
    summary, *tables = result.sections()
    kit.say(result.sentence, "answer")
    kit.show(tables)
    if common is not panel:
        kit.say(f"All candidates use the same visits. {common.notes[-1]}", "note")
    calls = [f"    {name!r}: {panel_model.written(models[name], 'common')}," for name in fits]
    code = [f"common = panel.complete({columns!r})", "print(mk.compare_panels({", *calls, "}))"]
    return Shown([replace(summary, key="Comparison"), *tables], code=code)


def lesson(side: DeltaGenerator, stage: DeltaGenerator) -> None:
    """One process on two schedules."""
    with side, st.container(gap="xsmall"):
        about = "The time Δ between visits on this schedule. Each follows 1,000 simulated subjects."
        first = kit.slider("Gap of schedule A", 0.1, LONGEST_GAP, 0.3, 0.1, key="a", help=about)
        second = kit.slider("Gap of schedule B", 0.1, LONGEST_GAP, 1.5, 0.1, key="b", help=about)
        seed = kit.seed()
        st.latex(r"P(s+t)=P(s)\,P(t)")
        kit.say(
            "This is Chapman–Kolmogorov: a long gap is several short ones in a row. So a raw share "
            "belongs to its gap, while one set of rates Q gives P(Δ) = exp(QΔ) for every gap."
        )
        kit.say(
            "This needs visits that the state does not trigger. If people come because they feel "
            "ill, the fitted rates are biased.",
            "info",
        )
    result = example.two_schedules(first, second, rng=seed)
    shares, fitted = result.table["share who fell ill"], result.table["fitted rate"]
    answer = (
        f"Between visits, {shares['A']:.0%} fall ill on schedule A and {shares['B']:.0%} on B. "
        f"The fitted rates are {fitted['A']:.2f} and {fitted['B']:.2f}; truly {example.FALL}."
    )
    with stage:
        kit.say(answer, "answer")
        figure = plots.schedules(result, LONGEST_GAP + 0.1)
        live.plot(figure, key="schedules", alt=f"Two raw shares on two fitted curves. {answer}")
        kit.show(replace(result.sections()[0], heading=""))
        call = f"print(mk.panel.example.two_schedules({first:g}, {second:g}, rng={seed}))"
        kit.python(["import markovlik as mk", call])


def last_setting(fit: PanelFit) -> dict[str, Any]:
    """The `at` and the `time` that a view of this fit last showed, which the downloads take."""
    return kit.remember("panel_setting", fit, dict)


def printed(at: At = None, time: float | None = None) -> str:
    """The line that prints the fit at a setting."""
    given = ", ".join(_arguments(at, time))
    return f"print(fit.summary({given}))" if given else "print(fit)"


def _arguments(at: At, time: float | None) -> list[str]:
    given = {"at": at or None, "time": time}
    return [f"{name}={x!r}" for name, x in given.items() if x is not None]


def _setting(fit: PanelFit) -> tuple[dict[str, Any], float | None]:
    """Controls for the covariates' values and the time."""
    at, time = {}, None
    with st.container(horizontal=True):
        for name, reference in fit.reference.items():
            values, label = fit.panel.covariates[name], f"At {kit.literal(name)}"
            more: FitOptions = {"key": f"at_{name}", "help": "The subject described.", "width": 160}
            term: Any = fit.model.covariates[name]
            if isinstance(reference, str):
                value: Any = kit.choice(label, term.levels, **more)
            else:
                low, high = float(values.min()), float(values.max())
                value = kit.number(label, low, high, reference, term.step, format="%.5g", **more)
            if value != reference:
                at[name] = value
        if fit.model.clocks:
            about = "Rates follow the time. Give a number or, for dates, one such as 2024-01-31."
            typed = kit.text("At time", key="time", help=about, width=160, placeholder="Reference")
            time = fit.panel.as_time(typed.strip()) if typed.strip() else None
        elif len(cuts := fit.model.cuts.tolist()):
            starts = {-1: "the start"} | {i: f"{cut:g}" for i, cut in enumerate(cuts)}
            about = "Rates differ between periods, so choose when to begin."
            period = kit.choice("From time", starts, key="period", help=about, width=160)
            time = None if period < 0 else cuts[period]
    last_setting(fit).update(at=at, time=time)
    return at, time
