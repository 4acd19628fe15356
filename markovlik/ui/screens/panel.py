"""The views of the panel page. Each draws itself, and returns what the downloads should add."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.errors import MarkovlikError
from markovlik.panel import Panel, PanelFit, compare_panels, example, fit_panel
from markovlik.plots import panel as plots
from markovlik.plots.chain import diagram
from markovlik.plots.style import Figure
from markovlik.summary import Result, Section
from markovlik.ui import kit, live
from markovlik.ui.screens import panel_model
from markovlik.ui.screens.panel_model import Options

MOST_CANDIDATES = 6
LONGEST_GAP = 2.5


@dataclass(frozen=True)
class Shown:
    """The tables, figures and Python lines of a view."""

    sections: list[Section] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    code: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """What the downloads hold: the fit, its checks, and whatever else the view shows."""

    fit: PanelFit
    shown: Shown

    def sections(self) -> list[Section]:
        ends = self.fit.end_states()
        every = [Section("Summary", f"{self.fit.answer} {ends.text}"), *self.fit.sections()]
        every += [*self.shown.sections, self.fit.prevalence(), ends]
        return list({section.title: section for section in every}.values())

    def figures(self) -> dict[str, Figure]:
        return plots.overview(self.fit) | self.shown.figures


def rates(fit: PanelFit) -> Shown:
    kit.say(fit.answer, "answer")
    at, time, arguments = _setting(fit)
    found = fit.rates(at, time=time)
    figures = {"Rates": diagram(fit.generator_at(at, time=time), fit.model.states, rates=True)}
    left, right = st.columns([1, 1.75], gap="small")
    with left:
        alt = "The states, with an arrow for each move and its fitted rate."
        live.plot(figures["Rates"], key="panel_diagram", alt=alt, table=found.flat())
    with right:
        kit.show(found)
    if not (ratios := fit.hazard_ratios()).table.empty:
        kit.show(ratios)
        figures["Hazard ratios"] = plots.hazard_ratios(ratios.table)
        alt = "Each hazard ratio with its 95% interval, against a line at 1."
        live.plot(figures["Hazard ratios"], key="hazard_ratios", alt=alt, table=ratios.flat())
    stays = fit.sojourn_times(at, time=time)
    kit.show([stays, fit.overview(), *fit.panel.sections()])
    if not arguments:
        return Shown(figures=figures)
    chosen = [replace(s, heading=f"{s.title} at the chosen values") for s in (found, stays)]
    code = [f"print(fit.{method}({arguments[2:]}))" for method in ("rates", "sojourn_times")]
    return Shown(list(chosen), figures, code)


def over_time(fit: PanelFit) -> Shown:
    states = [
        s for s, final in zip(fit.model.states, fit.model.absorbing, strict=True) if not final
    ]
    longest = float(f"{8 * np.median(fit.panel.gaps):.1g}")
    left, right = st.columns([1, 2.5], gap="medium")
    with left:
        start = kit.choice("Starting in", states, key="from", help="The state at the start.")
    with right:
        about = "How long after the start. P(t) = exp(Qt) gives the chance of each state then."
        t = kit.slider("Time t", 0.0, longest, longest / 4, longest / 100, key="t", help=about)
    at, time, arguments = _setting(fit)
    curves = kit.remember(
        "panel_curves", (fit, at, time), lambda: fit.curves(longest, at, time=time)
    )
    figure = plots.probabilities(curves, fit.model.states, start, t)
    alt = f"The probability of each state against time, starting in {start}, with 95% bands."
    live.plot(figure, key="panel_probabilities", alt=alt, table=lambda: curves.xs(start, level=1))
    kit.show(found := fit.probabilities(t, at, time=time))
    code = [f"print(fit.probabilities({t:g}{arguments}))"]
    return Shown([found], {f"P(t) from {start}": figure}, code)


def checks(fit: PanelFit) -> Shown:
    with kit.progress("Finding what the model expects"):
        shown = kit.remember("panel_checks", fit, lambda: _checked(fit))
    (shares, ends), figures = shown.sections, shown.figures
    kit.say(ends.text, "answer")
    kit.say("If the model is right, the points (observed) follow the lines (expected).")
    alt = "The observed and expected share of subjects in each state over time."
    live.plot(figures["Prevalence"], key="prevalence", alt=alt, table=shares.flat())
    kit.show(Section("", notes=shares.notes))
    kit.show(Section(ends.title, "Where intervals end, by their length. Hollow points are sparse."))
    alt = "Observed and expected shares of end states by gap, for each starting state."
    live.plot(figures["End states"], key="end_states", alt=alt, table=ends.flat())
    kit.show(replace(ends, heading="", text=""))
    return shown


def _checked(fit: PanelFit) -> Shown:
    shares, ends = fit.prevalence(), fit.end_states()
    figures = {
        "Prevalence": plots.prevalence(shares.table),
        "End states": plots.end_states(ends.table, fit.model.states),
    }
    return Shown([shares, ends], figures, ["print(fit.prevalence())", "print(fit.end_states())"])


def compare(fit: PanelFit, panel: Panel, options: Options) -> Shown:
    kept: dict[str, Options] = kit.remember("panel_kept", panel, dict)
    known = kept | panel_model.variations(panel, options)
    rates = fit.rates().table
    weakest = (rates["rate"] / rates["SE"]).sort_values(na_position="first").index
    simpler = [f"without {column}" for column in fit.model.covariates]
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
    columns = list({c: 0 for model in models.values() for c in model.get("covariates", {})})
    common, fits = panel.complete(columns), {}
    earlier: dict[str, PanelFit] = kit.remember("panel_candidates", (panel, options, columns), dict)
    for name, model in models.items():
        try:
            if name not in earlier:
                with kit.progress(f"Fitting: {name}") as progress:
                    earlier[name] = fit_panel(common, **model, progress=progress)
            fits[name] = earlier[name]
        except MarkovlikError as error:
            kit.say(f"No fit {name}. {error}", "warning")
    for name in set(earlier) - set(fits):
        del earlier[name]
    result = compare_panels(fits)
    kit.say(f"Lowest AIC: {result.best}. Lowest BIC: {result.table['BIC'].idxmin()}.", "answer")
    kit.show(result)
    if common is not panel:
        kit.say(f"All candidates use the same visits. {common.notes[-1]}", "note")
    calls = [f"    {name!r}: {panel_model.written(models[name], 'common')}," for name in fits]
    code = [f"common = panel.complete({columns!r})", "print(mk.compare_panels({", *calls, "}))"]
    return Shown(result.sections(), code=code)


def lesson(side: DeltaGenerator, stage: DeltaGenerator) -> None:
    """One process on two schedules."""
    with side, st.container(gap="xsmall"):
        about = "The time Δ between visits on this schedule. Each follows 1,000 simulated subjects."
        first = kit.slider("Gap of schedule A", 0.1, LONGEST_GAP, 0.3, 0.1, key="a", help=about)
        second = kit.slider("Gap of schedule B", 0.1, LONGEST_GAP, 1.5, 0.1, key="b", help=about)
        seed = kit.number("Seed", 0, 10**6, 1, key="seed", help="Fixes the random numbers.")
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


def _setting(fit: PanelFit) -> tuple[dict[str, Any], float | None, str]:
    """Controls for the covariates' values and the period; also these as further arguments."""
    at, time = {}, None
    with st.container(horizontal=True):
        for name, reference in fit.reference.items():
            values, label = fit.panel.covariates[name], f"At {kit.literal(name)}"
            more: Options = {"key": f"at_{name}", "help": "The subject described.", "width": 160}
            own = [column for column in fit.model.columns if column.name == name]
            if isinstance(reference, str):
                levels = [column.level for column in own]
                value: Any = kit.choice(label, [reference, *levels], **more)
            else:
                low, high = float(values.min()), float(values.max())
                value = kit.number(label, low, high, reference, own[0].step, format="%.5g", **more)
            if value != reference:
                at[name] = value
        if len(cuts := fit.model.cuts.tolist()):
            starts = {-1: "the start"} | {i: f"{cut:g}" for i, cut in enumerate(cuts)}
            about = "Rates differ between periods, so choose when to begin."
            period = kit.choice("From time", starts, key="period", help=about, width=160)
            time = None if period < 0 else cuts[period]
    return at, time, f", at={at!r}" * bool(at) + f", time={time!r}" * (time is not None)
