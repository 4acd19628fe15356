"""Every public function that reports progress takes None for no progress."""

import inspect

import pytest

import markovlik as mk
from markovlik.summary import Result


def family(kind):
    return [kind, *(below for child in kind.__subclasses__() for below in family(child))]


def public(module):
    for name in getattr(module, "__all__", None) or dir(module):
        found = getattr(module, name)
        if name.startswith("_") or not getattr(found, "__module__", "markovlik").startswith(
            "markovlik"
        ):
            continue
        if inspect.isfunction(found):
            yield found
        elif inspect.ismodule(found) and hasattr(module, "__all__"):
            yield from public(found)


def takes_progress(function):
    found = inspect.signature(function).parameters.get("progress")
    return found is not None and found.kind == found.KEYWORD_ONLY


METHODS = [
    method
    for kind in family(Result)
    for name, method in vars(kind).items()
    if inspect.isfunction(method) and not name.startswith("_")
]
FUNCTIONS = {
    f"{x.__module__}.{x.__qualname__}": x for x in [*public(mk), *METHODS] if takes_progress(x)
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_progress_is_checked_by_the_one_decorator(name):
    with pytest.raises(mk.MarkovlikError, match="progress must be None or a function"):
        FUNCTIONS[name](progress=True)


def test_none_is_no_progress_and_a_function_is_still_called():
    assert len(FUNCTIONS) > 20
    data, shares = mk.simulate(mk.models.two_state(), [0.3, 0.2], 500, rng=1), []
    quiet = mk.fit(data, mk.models.two_state(), "PL", progress=None)
    loud = mk.fit(data, mk.models.two_state(), "PL", progress=shares.append)
    assert quiet.estimate.equals(loud.estimate)
    assert shares
