"""The explain page's first screen and its controls: the search, the way, and the causes to tick."""

from dataclasses import dataclass, replace

import streamlit as st

from markovlik.data import Data
from markovlik.explain.causes import LAYERS, PAST, TERMS, Cause, Recipe
from markovlik.explain.choice import Choice
from markovlik.explain.result import Explanation
from markovlik.explain.search import explain
from markovlik.explain.trials import STARTS
from markovlik.limits import (
    MAX_CLASSES,
    MAX_DEFAULT_ORDER,
    MAX_HARMONICS,
    MAX_PAGE_HIDDEN_WITH_TERMS,
    MAX_REGIMES,
)
from markovlik.plots.style import Figure
from markovlik.plots.way import pictures
from markovlik.summary import Result, Section
from markovlik.text import percent, several
from markovlik.ui import kit, live
from markovlik.ui.screens.visible import TINTS

OWN_CYCLE = Cause("season", "other cycle", 1, 12.0)
"""For data without dates, a cycle whose length the visitor sets."""
_ORDERS = {0: "Independent symbols", 1: "A first-order chain"}


@dataclass(frozen=True, eq=False, repr=False)
class Explained(Result):
    """What a download holds: the search's answer, and then the model that is ticked."""

    found: Explanation
    choice: Choice

    def sections(self) -> list[Section]:
        return [*self.found.brief(), *self.choice.sections()]


def search(data: Data, seed: int) -> Explanation:
    """Made once for these data and this seed, with the best model so far in view."""
    place = st.empty()

    def so_far(model: str) -> None:
        with place:
            kit.say(f"The best model so far: {model}.", "info")

    with kit.progress("Searching for the causes") as progress:
        found = kit.remember(
            "explanation",
            (data, seed),
            lambda: explain(data, rng=seed, progress=progress, so_far=so_far),
        )
    place.empty()
    return found


def way(found: Explanation) -> dict[str, Figure]:
    """The plain model, and then each cause with its gain and its effect. Gives the figures."""
    if not found.causes:
        return {}
    with kit.progress("Drawing each cause's effect"):
        drawn = kit.remember("way", found, lambda: pictures(found))
    plain, *added = found.way.to_dict("records")
    steps = [(plain["model"].capitalize(), several(plain["parameters"], "parameter") + ".")]
    for cause, row in zip(map(found.cause, found.way.index[1:]), added, strict=True):
        title = cause.settings if cause.kind in LAYERS else cause.name
        steps.append((f"+ {title}", _gain(row["gain in BIC"], row["gain, %"] / 100)))
    abreast = len(steps) if len(steps) <= 4 else 3
    for i, ((title, gain), (caption, figure)) in enumerate(zip(steps, drawn, strict=True)):
        if i % abreast == 0:
            columns = st.columns(abreast, gap="small")
        with columns[i % abreast], st.container(gap="xxsmall", border=True, height="stretch"):
            kit.show(Section(title, gain, notes=[caption]))
            live.plot(figure, key=f"way_{i}", alt=caption)
    return dict(drawn)


def _gain(bic: float, share: float) -> str:
    loss = f"Log loss {'down' if share >= 0 else 'up'} {percent(abs(share))}"
    return f"{loss}, BIC {'down' if bic >= 0 else 'up'} {abs(bic):,.0f}."


def tick(found: Explanation) -> tuple[list[Cause], dict[str, int]]:
    """The causes that are ticked, each with its settings, and the other arguments of `choose`."""
    offered = {label: found.cause(label) for label in found.offered}
    if not (found.data.times and found.data.times.dates):
        offered[OWN_CYCLE.label] = OWN_CYCLE
    named = kit.url().get("cause", "")
    if named not in offered and (alone := found.alone(named)):  # a row of the ranking
        kit.go({"cause": [x.label for x in alone.causes], "chain.order": alone.base})
    labels = kit.choices(
        "Tick causes on and off",
        offered,
        [cause.label for cause in found.found],
        key="cause",
        kind="ticks",
        format_func=kit.literal,
        help="The model with these causes is fitted and checked. At first they are those found.",
    )
    ticked = [cause for label, cause in offered.items() if label in labels]
    with_terms = any(cause.kind in TERMS for cause in ticked)
    causes = [_sized(cause, with_terms) for cause in Recipe.of(ticked).causes]
    with kit.popover("More settings", key="more_settings", icon=":material/tune:"):
        settings = _settings(found, causes)
        on_chain = Recipe.of(causes, settings.get("order", 1)).order > 0
        return [_shaped(cause, on_chain, len(causes) == 1) for cause in causes], settings


def _sized(cause: Cause, with_terms: bool) -> Cause:
    if cause == OWN_CYCLE:
        about = "The length of the cycle, in the units of the times or else in steps."
        period = kit.number("Period", 2.0, 1e6, cause.period, 1.0, key="period", help=about)
        cause = replace(cause, period=period)
    boxes = {
        "classes": (
            "Classes",
            2,
            MAX_CLASSES,
            "classes",
            "Each record belongs to one latent class.",
        ),
        "regimes": ("Regimes", 2, MAX_REGIMES, "regimes", "The states of a hidden Markov model."),
        "memory": ("Order", 1, MAX_DEFAULT_ORDER, "order", "How many states back it remembers."),
        "season": (
            f"Harmonics of the {cause.name}",
            1,
            MAX_HARMONICS,
            f"{cause.name}.harmonics",
            "Waves in each cycle. One is a smooth rise and fall; more give it shape.",
        ),
    }
    if cause.kind not in boxes:
        return cause
    label, least, most, key, about = boxes[cause.kind]
    if with_terms and cause.kind in LAYERS:
        most = max(MAX_PAGE_HIDDEN_WITH_TERMS, cause.size)
        about += f" With terms, more than {most} can take minutes: fit those in Python."
    return replace(cause, size=kit.number(label, least, most, cause.size, key=key, help=about))


def _settings(found: Explanation, causes: list[Cause]) -> dict[str, int]:
    settings, layer = {}, next((cause.kind for cause in causes if cause.kind in LAYERS), None)
    if not any(cause.kind in PAST for cause in causes):
        key = f"{layer or 'chain'}.order"
        settings["order"] = kit.choice(
            "Under the causes", _ORDERS, found.base(causes), key=key, kind="radio"
        )
    if layer:
        about = "The likelihood can have several peaks. More starts take longer, and miss fewer."
        counts = [STARTS, 50, 200]
        settings["starts"] = kit.choice("Starts", counts, key="starts", kind="buttons", help=about)
    return settings


def _shaped(cause: Cause, on_chain: bool, alone: bool) -> Cause:
    if cause.kind == "memory" and alone:
        about = "Contexts that the data cannot tell apart share their chances."
        merged = kit.toggle("Merge contexts", cause.merged, key="merge", help=about)
        return replace(cause, merged=merged)
    if cause.kind in TERMS and on_chain:
        label = kit.literal(f"Share {cause.label}")
        about = "A shared effect on the next state is the same whatever the present state is."
        shared = kit.toggle(label, cause.shared, key=f"{cause.label}.shared", help=about)
        return replace(cause, shared=shared)
    return cause


def chosen(found: Explanation, causes: list[Cause], settings: dict[str, int]) -> Choice:
    """Fit the model that is ticked, and say whether it holds."""
    with kit.progress("Fitting and checking"):
        choice = kit.remember(
            "choice", (found, causes, settings), lambda: found.choose(causes, **settings)
        )
        said, tint = choice.trial.failure, TINTS["fails"]
        if not said:
            verdict = choice.verdict
            said, tint = verdict.headline, TINTS[verdict.grade]
            if choice.fit is not found.fit:  # whose reasons are at the top of the page
                said += f" {verdict.reasons}"
    kit.show(Section(f"Ticked: {choice.gist()}"))
    kit.say(f"{said} {choice.standing}", tint)
    return choice
