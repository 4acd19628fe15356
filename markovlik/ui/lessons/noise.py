"""The lesson on a chain seen through noise, where no window holds all the information."""

from markovlik.theory.comparison import compare_methods
from markovlik.theory.windows import efficiency_by_window, method_of
from markovlik.ui import kit
from markovlik.ui.explorer import hidden, views
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

ERRORS = [0.001, 0.01, 0.05, 0.1, 0.2, 0.3]
_MODEL = "model = mk.models.noisy_two_state()"


def _misread() -> Onward:
    about = "The chance that a state is recorded as the other one."
    error = kit.choice("Chance of misreading", ERRORS, key="error", kind="slider", help=about)
    settings = {"theta.error": error}
    view = views.noisy().view(**settings)
    model, theta = views.built("noisy_two_state"), list(view.theta)
    kit.say(view.compare().sentence(view.estimated), "answer")
    hidden.strip(model, view, key="misread", steps=150)
    hidden.window_curves(efficiency_by_window(model, theta), view, key="by_window", height=220)
    python = [_MODEL, f"print(mk.compare_methods(model, {theta}))"]
    return Onward("noisy", "Explore the noisy chain", settings, python)


def _lags() -> Onward:
    about = "Each symbol is paired with every one up to this many steps later."
    lag = kit.slider("Longest lag", 2, 11, 3, key="lag", help=about)
    view, method = views.noisy().view(), method_of("pairs", lag + 1)
    model, theta = views.built("noisy_two_state"), list(view.theta)
    kept = compare_methods(model, theta, methods=[method]).efficiency(method.name)[0]
    kit.say(f"Pairs up to lag {lag} keep {kept:.1%} of ML's efficiency for α.", "answer")
    curves = efficiency_by_window(model, theta, lag + 1)
    hidden.window_curves(curves, view, key="lags", height=HEIGHT)
    kit.say(hidden.KEY, "note")
    python = [_MODEL, f"print(mk.efficiency_by_window(model, {theta}, {lag + 1}))"]
    return Onward("noisy", "Explore the noisy chain", {}, python)


THROUGH_NOISE = Lesson(
    "Through noise",
    "What if some of the states are misread?",
    (
        Step(
            "misread",
            "A chain switches with chances α = 0.05 and β = 0.1, and there QL loses nothing. Now "
            "each state may be misread, with a chance that is estimated too. Pairs cannot tell "
            "three parameters apart, so QL takes triples.",
            "One state in five is misread. How much of ML's efficiency does QL keep?",
            ("Nearly all", "About half", "About an eighth"),
            2,
            "In a chain that is seen, the last state says everything, and a longer window only "
            "changes a weight. Through noise, a lone symbol may be two switches or one "
            "misreading, and only a longer past can tell. Triples keep 13%, and windows of 6 keep "
            "63%. Each further site doubles the number of patterns to count.",
            _misread,
        ),
        Step(
            "lags",
            "There is a cheaper way to look far. Multiply the joint laws of all pairs of symbols "
            "up to some lag: each lag adds only four counts. One state in five is misread.",
            "What does the efficiency do as more lags are added?",
            ("It rises toward 1", "It peaks and then falls", "It falls from the start"),
            1,
            "It peaks at lag 8. Pairs that lie further apart say little about a switch, yet each "
            "gets a full vote, so they add more noise than news. Whole windows keep improving. "
            "And once their patterns are counted, a fit takes no longer for more data, while ML "
            "reads every symbol at each step of its search.",
            _lags,
        ),
    ),
)
