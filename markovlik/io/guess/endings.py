"""Whether the end of a record is an outcome, which only the user can say.

A visitor who leaves a shop takes a step that the log does not hold. Without that step every chance
is one among those who go on, and in the long run all of them buy.
"""

import numpy as np

from markovlik.data.dataset import Data
from markovlik.io.questions import EVENT, NONE, Answer, ChoiceError

OFFERED = 3
"""States that are offered as the outcome."""
FEWEST_RECORDS, FINAL, ELSEWHERE = 20, 0.8, 0.1
"""Records with no times are a log if there are so many, some state is last this often when it is
seen, and this share of them end in other states."""


def ending_question(data: Data) -> ChoiceError | None:
    """What to ask of an event log that was read with neither `until` nor `end`; else None.

    >>> from markovlik.io import read
    >>> log = read(b"id,time,page\\n1,0,cart\\n1,7,buy\\n2,3,cart\\n2,4,cart\\n", step="event")
    >>> ending_question(log).answers[0].options
    {'until': 'buy', 'end': 'left'}
    """
    events = data.detected.get("step") == EVENT
    paths = data.times is None and data.detected.get("coding") == "words"
    if not (events or paths) or len(data.starts) < 2 or {"until", "end"} & {*data.detected}:
        return None
    last, records = data.last_states(), len(data.starts)
    if not last[data.counts(2).any(axis=1)].any():  # the log holds each record's outcome
        return None
    final = last / np.maximum(data.counts(1), 1)
    likeliest = [i for i in np.lexsort((-last, -final.round(1)))[:OFFERED] if last[i]]
    elsewhere = records - last[final >= FINAL].sum()
    if not events and not (records >= FEWEST_RECORDS and ELSEWHERE <= elsewhere / records < 1):
        return None
    end = next(x for x in ("left", "ended", "(end)") if x not in data.states)
    outcomes = [
        Answer(
            f"Count '{data.states[i]}'",
            f"a record stops at its first '{data.states[i]}'; any other ends in '{end}'",
            options={"until": data.states[i], "end": end},
        )
        for i in likeliest
    ]
    others = [
        Answer("They stop for good", f"every record ends in '{end}'", options={"end": end}),
        Answer("They go on unseen", "the records were only cut short", options={"end": NONE}),
    ]
    return ChoiceError(
        f"What does it mean when one of these {records:,} records ends? If it stops for good, as "
        "when a visitor leaves, that is a step too, and it changes every chance.",
        "end",
        [outcomes[0], *others, *outcomes[1:]] if final.max() >= 0.5 else [*others, *outcomes],
    )
