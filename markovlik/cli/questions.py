"""A question about a file, with each answer as flags that can be pasted into the command."""

import shlex
from collections.abc import Mapping
from typing import Any

from markovlik.io import ChoiceError


def asked(error: ChoiceError) -> str:
    """The question, and then a line for each answer.

    >>> print(asked(ChoiceError("Which holds the states?", "state", {"sky": "sun", "air x": ""})))
    Which holds the states?
    Run the command again with one of these added, the likeliest first:
      --state sky  (sun)
      --state 'air x'
    """
    lines = [error.question]
    offers = [x for x in error.shown if not x.panel]
    lines += [f"Run `markovlik panel FILE` for {x.about}." for x in error.shown if x.panel]
    begin = "Or run this" if len(lines) > 1 else "Run the"
    which = "one of these added, the likeliest first" if len(offers) > 1 else "this added"
    lines.append(f"{begin} command again with {which}:")
    lines += [f"  {flags(x.options)}" + (f"  ({x.about})" if x.about else "") for x in offers]
    if rest := len(error.answers) - len(error.shown):
        lines.append(f"  and {rest:,} more")
    return "\n".join(lines)


def flags(options: Mapping[str, Any]) -> str:
    """Keywords of the library as a shell takes them.

    >>> print(flags({"state": ["t1", "t2"], "missing": ["-9", "NA"], "merge": {"sn": "sun"}}))
    --state t1 --state t2 --missing -9,NA --merge sun sn
    """
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, Mapping):
            for old, new in value.items():
                words += [flag, new, _with_commas([old])]
        elif not isinstance(value, list):
            words += [flag, str(value)]
        elif name == "state":
            for column in value:
                words += [flag, column]
        else:
            words += [flag, _with_commas(value)]
    return shlex.join(words)


def _with_commas(entries: list[str]) -> str:
    """What `text.split` takes apart again."""
    return ",".join('"' + x.replace('"', '""') + '"' if {",", '"'} & set(x) else x for x in entries)
