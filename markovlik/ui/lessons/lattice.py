"""A lesson: on a lattice ML is costly, and that is what PL is for."""

from functools import cache

from markovlik.lattice.tradeoff import BlockTradeoff, tradeoff
from markovlik.plots.lattice import efficiency_against_cost
from markovlik.ui import kit, live
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

THETA, WIDEST = [0.0, 0.4], 8


@cache
def _strip(width: int, most: int) -> BlockTradeoff:
    return tradeoff(THETA, width, range(most + 1))


def _show(key: str, width: int, columns: int, most: int) -> Onward:
    result = _strip(width, most)
    said = result.sentence(columns)
    kit.say(said, "answer")
    figure = efficiency_against_cost(result, chosen=columns, height=HEIGHT)
    live.plot(figure, key=key, alt=f"Efficiency against cost. {said}", table=result.table)
    settings = {"width": width, "columns": columns}
    python = [f"print(mk.lattice.tradeoff({THETA}, width={width}))"]
    return Onward("lattice", "Explore the lattice", settings, python)


def _wider() -> Onward:
    about = "The rows of the strip. One row is a two-state chain."
    return _show("wider", kit.slider("Width w", 1, WIDEST, 1, key="width", help=about), 0, 0)


def _blocks() -> Onward:
    about = "0 is Besag's PL, of single sites."
    columns = kit.slider("Columns in a block, b", 0, 4, 0, key="columns", help=about)
    return _show("blocks", WIDEST, columns, 4)


WHY_NOT_ML = Lesson(
    "Why not always ML?",
    "If PL loses so much, why would anyone use it?",
    (
        Step(
            "wider",
            "Plants in a bed are healthy or ill, and each tends to be like its four neighbours, "
            "with strength β = 0.4. The likelihood needs a sum over every way to colour the bed. "
            "Besag's PL needs only each plant given its neighbours. In one row, ML costs double.",
            "With 8 rows, how many times costlier is ML than PL?",
            ("8", "16", "256"),
            2,
            "Each row doubles it, since the sum keeps track of every colouring of a column. At 30 "
            "rows it is a billion. PL's cost for each plant stays the same, and at 8 rows it "
            "still keeps 43% of ML's efficiency. In a chain PL can only lose. Here it can be the "
            "only estimate there is.",
            _wider,
        ),
        Step(
            "blocks",
            "There is a middle way. Block PL takes b whole columns at a time, given the two beside "
            "them. Its cost for each plant is b × 2ᵇ, however wide the bed. This one has 8 rows.",
            "Blocks of 4 columns cost a quarter of ML. How much of its efficiency do they keep?",
            ("A quarter", "About half", "90%"),
            2,
            "A block loses only what happens at its two edges, so the first few columns buy most "
            "of the efficiency. QL is no such shortcut: the joint law of even two neighbours needs "
            "the same sum as ML.",
            _blocks,
        ),
    ),
)
