"""How far back does a sequence remember?"""

from functools import partial

import streamlit as st

from markovlik.data import Sequences
from markovlik.order import select_order
from markovlik.plots.order import evidence
from markovlik.text import call
from markovlik.ui import kit, visits
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import order
from markovlik.ui.upload import load_data

VIEWS = {
    "evidence": ("Evidence", order.evidence),
    "length": ("Length", order.length),
    "contexts": ("Contexts", order.contexts),
    "parts": ("Side by side", order.parts),
}


def settings() -> dict:
    """The options of `select_order` that differ from its defaults."""
    highest = kit.choice(
        "Highest order tried",
        {0: "As the data allow"} | {m: str(m) for m in range(1, 16)},
        key="max_order",
        help="Order m means that a symbol depends on the m before it. By default m goes up until "
        "the possible histories outnumber the observations.",
    )
    confirm = kit.toggle(
        "Confirm by permutation",
        key="confirm",
        help="Repeat each test against tables redrawn within each context. It should agree.",
    )
    with st.expander("Another test", expanded="randomise" in visits.current().settings):
        randomise = kit.toggle(
            "Randomisation test",
            key="randomise",
            help="Papapetrou and Kugiumtzis' test: compare the conditional mutual information with "
            "that of shuffled sequences. It does not change the answer.",
        )
    options = {"max_order": highest, "confirm": confirm, "randomise": randomise}
    options = {name: value for name, value in options.items() if value}
    if confirm or randomise:
        about = "More surrogates give finer p-values and take longer."
        options["surrogates"] = kit.choice(
            "Surrogates", [299, 999, 4999], 999, key="draws", help=about
        )
        options["rng"] = kit.seed()
    return options


def analyse() -> None:
    if visits.current().settings.get("view") == "methods":  # such a link opens the fold
        visits.write({"view": "evidence"})
        st.session_state[order.OTHER_RULES] = True
    loaded = load_data("mitochondrion")
    data = loaded.data
    side, stage = st.columns([1, 3.6], gap="medium")
    with side, st.container(gap="xsmall"):
        options = settings()
    with stage, st.container(gap="xsmall", key="result"), kit.guard():
        job = partial(select_order, data, **options)
        result = kit.compute("Testing each order", "order", (data, options), job)
        with st.container(gap="xxsmall"):
            kit.say(f"{result.headline}.", "answer")
            kit.say(" ".join([result.caveat, *result.notes]))
            if result.order > 1 and isinstance(data, Sequences):
                loaded.link("explain", "Compare memory with the other causes")
        view = kit.tabs({key: label for key, (label, _) in VIEWS.items()}, key="view")
        code = ["import markovlik as mk", "", loaded.code]
        code += [f"result = {call('mk.select_order', 'data', **options)}", "print(result.answer)"]
        shown = Shown()
        with kit.guard():
            shown = VIEWS[view][1](result)
        caption = "Conditional mutual information and p-values by order"
        with side:
            downloads(
                result,
                lambda: {caption: evidence(result)},
                code,
                "order",
                title="The order of the chain",
                loaded=loaded,
                views=seen(result, view, shown),
            )
        kit.python([*code, *shown.code])


with st.container(horizontal=True, vertical_alignment="center"):
    kit.header("Choose the order", "How far back does the sequence remember?")
    mode = kit.tabs({"data": "Your data", "teaching": "Simulated chains"}, key="mode")
(analyse if mode == "data" else order.teaching)()
