"""Two lessons: what PL and QL lose when the model is right."""

from markovlik.ui import kit, live
from markovlik.ui.explorer import views
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step


def _python(view: views.View) -> list[str]:
    call = f"mk.compare_methods(model, {list(view.theta)}, ql_order={view.ql_order})"
    return [f"model = {view.subject.model.code}", f"print({call})"]


def _sticky() -> Onward:
    about = "The chance of leaving either state. A small one makes long stays."
    chances = [0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01]
    switch = kit.choice(
        "Chance of a switch, α = β", chances, key="switch", kind="slider", help=about
    )
    settings = {"alpha": switch, "beta": switch, "of": "alpha"}
    settings |= {"range.alpha": (0.0, 0.55), "range.beta": (0.0, 0.55)}
    view = views.two_state().view(**settings)
    here, surface = view.compare(), view.plane().shared()
    said = here.sentence(view.estimated)
    kit.say(said, "answer")
    live.plot(
        view.contours(surface, here, height=HEIGHT),
        key="sticky",
        alt=f"Contours of PL's efficiency over α and β, lowest where β is small. {said}",
        table=lambda: view.table(surface),
    )
    return Onward("two_state", "Explore the two-state chain", settings, _python(view))


def _walk(key: str, k: int, settings: dict[str, object]) -> Onward:
    view = views.walk(views.built("reflecting_walk", k=k)).view(**settings)
    here = view.compare()
    surface = view.line().shared()
    said = here.sentence()
    kit.say(said, "answer")
    live.plot(
        view.curves(surface, here, height=HEIGHT),
        key=key,
        alt=f"Each method's efficiency against p in a walk on {k} states. {said}",
        table=lambda: view.table(surface),
    )
    settings = settings | {"k": k, "plot": "curves"}
    return Onward("random_walk", "Explore the random walk", settings, _python(view))


def _barriers() -> Onward:
    k = kit.slider("Number of states k", 4, 20, 4, key="k", help="The length of the walk.")
    return _walk("barriers", k, {"p": 0.5})


def _longer() -> Onward:
    about = "m is the number of neighbouring symbols in each of QL's windows."
    orders = [2, 3, 4, 10, 20, 100]
    order = kit.choice("Order of QL, m", orders, key="order", kind="slider", help=about)
    return _walk("longer", 10, {"p": 0.3, "order": order})


LOSS = Lesson(
    "Why PL loses",
    "PL looks at more neighbours than ML. How can it know less?",
    (
        Step(
            "sticky",
            "Efficiency is ML's variance over a method's: at 0.25, the method needs four times "
            "the data. When each symbol is a fair coin toss, PL loses nothing. Now make the chain "
            "sticky.",
            "At a switching chance of 0.01, how much data does PL need to match ML?",
            ("About the same", "About twice as much", "Over ten times as much"),
            2,
            "What is given cannot be learnt from. Between a 0 and a 1, PL is told that a switch "
            "happened, and only guesses where. It learns how often switches happen from lone "
            "symbols, as in 010, and a sticky chain hardly ever makes one.",
            _sticky,
        ),
        Step(
            "barriers",
            "A walk on k states steps up with chance p and down otherwise. At either end it "
            "bounces back. The dots mark the fair walk, with p = ½.",
            "As the walk gets longer, what happens to PL's efficiency there?",
            ("It recovers toward 1", "It stays near ½", "It falls toward 0"),
            2,
            "Between a 4 and a 6 the walk must be at 5. Between two 5s it went up and down, or "
            "down and up: even odds, whatever p is. Only a bounce breaks that tie, so PL learns at "
            "the barriers alone. A long, fair walk is seldom there, while one with drift hugs a "
            "barrier.",
            _barriers,
        ),
    ),
)

LONGER = Lesson(
    "Longer windows",
    "Can QL win back what it loses?",
    (
        Step(
            "longer",
            "QL of order m multiplies the joint laws of all windows of m neighbours. In this walk "
            "on ten states, which steps up with chance p, windows of two have an efficiency of "
            "0.74 at p = 0.3.",
            "Longer windows overlap more, and count each step again and again. What does that do?",
            ("QL gets worse", "QL approaches ML", "QL overtakes ML"),
            1,
            "A window holds one first state and m − 1 steps. So QL is m − 1 copies of the "
            "log-likelihood plus a single penalty, and copies do not move a peak. The penalty's "
            "weight shrinks, and efficiency reaches 0.91 at m = 10 and 0.998 at m = 100.",
            _longer,
        ),
    ),
)
