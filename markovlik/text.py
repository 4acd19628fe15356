"""Lists and counts, as people type them and as they read them."""

import csv
from collections.abc import Iterable, Sequence


def split(text: str) -> list[str]:
    """The entries between commas. Quotes keep a comma inside an entry.

    >>> split('low, "1,000+" , high,')
    ['low', '1,000+', 'high']
    """
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row if cell.strip()]


def listed(values: Sequence[object], most: int = 8) -> str:
    """The first few values, quoted and shortened, for a message.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    texts = [str(value) for value in values[:most]]
    shown = ", ".join(f"'{text if len(text) <= 40 else text[:39] + '…'}'" for text in texts)
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def joined(parts: Iterable[str], word: str = "and") -> str:
    """A list as it is said.

    >>> joined("abc"), joined("ab", "or"), joined("a")
    ('a, b and c', 'a or b', 'a')
    """
    *first, last = parts
    return f"{', '.join(first)} {word} {last}" if first else last


def call(function: str, /, *arguments: object, **options: object) -> str:
    """A call as Python. The `arguments` are code, and the `options` are values.

    >>> call("mk.fit", "data", method="PL")
    "mk.fit(data, method='PL')"
    """
    named = [f"{name}={value!r}" for name, value in options.items()]
    return f"{function}({', '.join([*map(str, arguments), *named])})"


def several(count: int, noun: str) -> str:
    """A count with its noun.

    >>> several(1, "record"), several(1200, "record")
    ('1 record', '1,200 records')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """A share with two significant digits, however small it is.

    >>> percent(0.123), percent(0.00042), percent(0.999)
    ('12%', '0.042%', '100%')
    """
    return f"{float(f'{100 * share:.2g}'):g}%"
