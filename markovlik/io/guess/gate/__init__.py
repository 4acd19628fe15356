"""The gate that every reading must pass, however it was reached.

A reading stands unasked only if its states look like states, and nothing that was left over could
change the answer. A role or a list of states that the user set is never questioned, so every
question has an answer that settles the reading as it was.
"""

from collections.abc import Callable, Iterator

from markovlik.data import Sequences
from markovlik.io.guess.gate import leftovers, states
from markovlik.io.guess.gate.reading import Reading
from markovlik.io.questions import ChoiceError

__all__ = ["Reading", "judge"]


def judge(reading: Reading, *, whole: bool = True) -> None:
    """Raise the first question about a reading. Unless it is the `whole` data, it may be short."""
    for check in _checks(reading, whole):
        if question := check(reading):
            raise question


def _checks(reading: Reading, whole: bool) -> Iterator[Callable[[Reading], ChoiceError | None]]:
    """In order, those that the user's options have not settled."""
    options, layout = reading.options, reading.data.layout
    if layout == "counts":
        if options.layout is None and options.states is None:
            yield leftovers.one_sided
        return
    if options.sep is None and options.coding is None:
        yield leftovers.paths_in_a_log
    if options.state is None and options.states is None and options.coding is None:
        yield from (leftovers.odd_column, leftovers.longer_series, leftovers.further_waves)
        yield from (leftovers.second_column, leftovers.rival_words)
        if not options.cuts and isinstance(reading.data, Sequences):
            yield from (states.brackets, states.counter, states.many_numbers)
            yield from (states.standstill, states.misnamed)
            if layout != "panel":
                yield states.compounds
            if whole:
                yield states.seen_once
    if options.states is None and not options.cuts:
        if options.missing is None:
            yield states.stray_codes
        if options.merge is None:
            yield states.slips
    if options.subject is None:
        yield from (leftovers.restart, leftovers.stretches, leftovers.owners, leftovers.strangers)
    if options.where is None:
        yield from (leftovers.flag, leftovers.islands)
    if options.layout is None and options.state is None:
        yield leftovers.numbered_columns
