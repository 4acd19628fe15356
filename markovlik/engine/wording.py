"""The sentences of every fit: what its intervals are, and why a number is missing."""

from collections.abc import Mapping, Sequence

from markovlik.common import Array
from markovlik.summary import number
from markovlik.text import listed, several

KINDS = {
    "robust": "profile",
    "profile": "profile",
    "rstar": "r*",
    "robust rstar": "r*",
    "wald": "Wald",
    "normal": "normal",
    "wilson": "Wilson",
    "binomial": "Clopper–Pearson",
}
"""Each kind of interval in words."""
MOST_REASONS, MOST_IN_GIST = 12, 4

NOT_IDENTIFIED = "Other values of it fit these data equally well."
PROFILE_FOR_RSTAR = (
    "r* is unavailable because a fitted probability is 0, or a parameter is not identified. The "
    "interval given instead is the profile's, widened to the exact limit at a count of zero."
)
NO_WALD_STATISTIC = "Wald's statistic is unavailable on the edge, where the SE is 0."
NO_RSTAR_STATISTIC = (
    "r* is unavailable, because one of the two fits has a probability of 0 or an "
    "irregular likelihood. There r is only a rough guide: use the default interval."
)


def reasons(by_parameter: Mapping[str, str]) -> list[str]:
    """A note for each reason, with all the parameters that it leaves without an estimate."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in by_parameter.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"{listed(names)}: {reason}" for reason, names in by_reason.items()][:MOST_REASONS]


def on_edge(parameters: Sequence[str], pinned: list[int]) -> str:
    """`pinned` numbers the parameters whose SE is 0."""
    names = [parameters[i] for i in pinned[:8]] + pinned[8:]  # the rest are counted
    return (
        f"On the edge of the valid range: {listed(names)}. An SE of "
        "0 there does not mean certainty: use the interval."
    )


def intervals(kind: str, level: float, *, widened: bool) -> str:
    description = f"{100 * level:g}% {KINDS[kind]} intervals"
    if widened:
        description += ", widened where the robust error is the larger"
    return description


def no_interval(kind: str, method: str) -> str:
    """The reason, to follow a colon."""
    if kind == "wald":
        return "on the edge of the valid range the SE is 0. Use the default interval."
    return f"{method}'s profile is too irregular to follow that far in these data."


def too_many_profiles(most: float, parameters: int) -> str:
    return (
        f"At most {most} parameters are profiled at once, and there are "
        f"{parameters:,}. Ask for one at a time, or use the default intervals."
    )


def out_of_reach(name: str, value: float, estimate: float, reached: float) -> str:
    return (
        f"No valid fit was found in which {name} is {value:g}: from the estimate, "
        f"{number(estimate)}, its profile could be followed only to "
        f"{number(reached)}. Test a value that the model allows."
    )


def higher_maximum(name: str) -> str:
    return (
        f"The likelihood has several maxima, and the profile of {name} "
        "meets a higher one than the estimate. Fit again from another start."
    )


def adjusted_r(method: str) -> str:
    return f"r* is not defined for {method}; r is rescaled to have variance 1."


def no_rstar_interval(method: str) -> str:
    return f"r* is not defined for this {method} fit. Use kind='profile'."


def estimates(text: str, objective: float, description: str) -> str:
    """What stands above the table of estimates, after some `text`."""
    return f"{text} The objective is {number(objective)}. Low and high are {description}.".strip()


def gist(method: str, parameters: Sequence[str], theta: Array) -> str:
    """The method and the first few estimates."""
    pairs = zip(parameters[:MOST_IN_GIST], theta, strict=False)
    values = ", ".join(f"{name} = {number(value)}" for name, value in pairs)
    more = ", …" if len(parameters) > MOST_IN_GIST else ""
    return f"{method}, {values}{more}"


def measures(size: int, unit: str, parameters: int, loglik: float, bic: float) -> str:
    return (
        f"{several(size, unit)}, {several(parameters, 'parameter')}, "
        f"log-likelihood {number(loglik)}, BIC {number(bic)}."
    )
