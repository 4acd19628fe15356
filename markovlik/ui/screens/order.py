"""The views of the order page. Each draws itself and returns what the downloads add."""

from dataclasses import replace
from functools import partial

import streamlit as st

from markovlik.order import OrderSelection, compare_orders, order_by_length
from markovlik.plots import order as plots
from markovlik.simulation.recovery import CHAINS, order_recovery
from markovlik.summary import to_csv
from markovlik.text import call
from markovlik.transitions.fitting import context_table
from markovlik.ui import kit, live, save
from markovlik.ui.downloads import Shown

OTHER_RULES = "other_rules"
"""The key of the fold that holds the rules other than the default."""
_STUDY_ORDER = 7


def evidence(result: OrderSelection) -> Shown:
    """The default test alone. While the fold below it is open, the other rules join in."""
    stage = st.container(gap="xsmall")
    fold = st.expander(
        "What other rules say, such as AIC and BIC", key=OTHER_RULES, on_change="rerun"
    )
    with stage:
        live.plot(
            plots.evidence(result, bias_limit=bool(fold.open)),
            key="evidence",
            alt="Conditional mutual information and p-values against their limits. "
            + result.answer,
            table=result.tests_section().table,
        )
        kit.say(
            "Conditional mutual information (CMI) is what the symbol m places back adds to the "
            "nearer ones. Chance alone raises it as contexts become rare, so read it against the "
            "significance limit. A limit or CMI of 0 or less is not drawn."
            + (" Surrogate p-values stop at 1/(surrogates + 1)." if result.surrogates else ""),
            "note",
        )
    shown = Shown(code=["print(result.table)"])
    if fold.open:
        with fold:
            shown += other_rules(result)
    return shown


def other_rules(result: OrderSelection) -> Shown:
    with kit.progress("Comparing the methods") as progress:
        result.compare(progress=progress)
    kit.say(
        "The answer above is the moment test's. The bias limit, now drawn in the figure, is a "
        "rougher rule that fails on sparse counts.",
        "note",
    )
    sections = [result.comparison_section(), result.criteria_section()]
    kit.show(sections)
    return Shown(sections, code=["print(result.comparison, result.criteria)"])


def length(result: OrderSelection) -> Shown:
    data, top = result.data, result.max_order
    job = partial(order_by_length, data, top)
    curve = kit.compute("Testing each prefix", "order_view", ("length", data, top), job)
    alt = f"The order found against the length of the prefix. {curve.answer}"
    figure = plots.by_length(curve)
    live.plot(figure, key="order_by_length", alt=alt, table=curve.table)
    kit.show(replace(curve.sections()[0], heading="", table=None))
    code = [f"print(mk.order_by_length(data, max_order={top}))"]
    return Shown(curve.sections(), {alt: figure}, code)


def contexts(result: OrderSelection) -> Shown:
    cells = st.columns([1, 2, 1.2], vertical_alignment="bottom")
    with cells[0]:
        about = "How many symbols make a context. It starts at the order that was found."
        order = kit.number("Order", 0, result.max_order, result.order, key="context", help=about)
    with cells[1]:
        about = "Show the contexts that contain this text, in upper or lower case."
        wanted = kit.text("Find a context", key="find", help=about)
    with kit.progress("Fitting the chain"):
        fitted = kit.remember(
            "order_view",
            ("contexts", result.data, order),
            lambda: context_table(result.data, order),
        )
    with cells[2]:
        save.button(
            "All contexts",
            lambda: to_csv(fitted.table),
            f"contexts_order_{order}.csv",
            key="all_contexts",
            help="The whole table as CSV, whatever the search.",
        )
    rows = fitted.search(wanted).reset_index(drop=True)
    found = replace(fitted.sections()[0], table=rows)
    if wanted:
        found = replace(found, notes=[*found.notes, f"Only contexts that contain “{wanted}”."])
    if rows.empty:
        kit.say(f"No context of order {order} contains “{wanted}”.", "info")
    else:
        kit.show(replace(found, heading=""))
    code = [f"print(mk.context_table(data, {order}).search({wanted!r}))"]
    return Shown([found], code=code)


def parts(result: OrderSelection) -> Shown:
    data, kinds = result.data, {}
    if data.regions:
        kinds["regions"] = "Genes and intergenic"
    if len(data.groups) > 1:
        kinds["groups"] = "Files or groups"
    if len(data.starts) > 1 and not data.sites:
        kinds["records"] = "Records"
    if not kinds:
        kit.say(
            "There is only one part here. Load several records or files to compare their orders, "
            "or a GenBank file to compare its genes with the regions between them.",
            "info",
        )
        return Shown()
    by = kit.choice("Compare", kinds, key="by", kind="buttons", help="How the data are split.")
    job = partial(compare_orders, data, result.max_order, by=by)
    found = kit.compute(
        "Testing each part", "order_view", ("parts", data, by, result.max_order), job
    )
    alt = "The order of each part, beside the highest order tried for it."
    figure = plots.side_by_side(found)
    live.plot(figure, key="orders_by_part", alt=alt, table=found.table)
    kit.show(replace(found.sections()[0], heading=""))
    code = [f"print(mk.compare_orders(data, max_order={result.max_order}, by={by!r}))"]
    return Shown(found.sections(), {alt: figure}, code)


def teaching() -> None:
    """Simulate chains of a known order, and show how often each method finds it."""
    side, stage = st.columns([1, 3.1], gap="medium")
    with side, st.container(gap="xsmall"):
        about = (
            "Each sequence has a chain of its own, with rows drawn at random; weak rows are close "
            "to uniform. With one lag only, the symbol that far back is repeated 4 times in 5."
        )
        chain = kit.choice("Kind of chain", CHAINS, key="chain", help=about)
        order = kit.slider("True order", 0, 5, 3, key="truth", help="How far back it remembers.")
        k = kit.slider("States k", 2, 6, 4, key="k", help="The size of the alphabet.")
        lengths, about = [100, 200, 400, 800, 1600, 3200, 6400], "Symbols in each sequence."
        n = kit.choice("Length n", lengths, 1600, key="n", kind="slider", help=about)
        about = "How many sequences are simulated."
        count = kit.choice(
            "Sequences", [20, 100, 200, 500], 100, key="reps", kind="slider", help=about
        )
        about = "Add randomisation and within-context permutation, with 199 surrogates. Slow."
        slow = kit.toggle("Tests with surrogates", key="surrogates", help=about)
        seed = kit.seed()
    options: dict = {"k": k, "chain": chain, "replicates": count, "max_order": _STUDY_ORDER}
    options |= {"surrogates": 199 if slow else None, "rng": seed}
    with stage, st.container(gap="xsmall", key="result"):
        job = partial(order_recovery, order, n, **options)
        study = kit.compute("Simulating", "order_study", (order, n, options), job)
        kit.say(study.answer, "answer")
        alt = f"How often each method's order is right, too low or too high. {study.answer}"
        live.plot(plots.recovery(study), key="recovery", alt=alt, table=study.table)
        rules = (
            "“First” stops at the first order that is not significant; “largest” takes the "
            "highest that is. The default gives too high an order about 5% of the time, in "
            "return for more power on sparse counts."
        )
        kit.say(" ".join([*study.sections()[0].notes, rules]), "note")
        code = call("mk.order_recovery", order, n, **options)
        kit.python(["import markovlik as mk", f"print({code})"])
