"""Typed formulas: arithmetic in named values, parsed and never executed.

The text is cut into tokens, and Python's `ast` sees only their outline, with a placeholder for
each name and number. A whitelist turns its tree into NumPy operations on floats.

Every operation is analytic, so Im f(x + ih)/h is the derivative. Where the real function has no
value the result is NaN, for complex input too, although its complex extension may have one.
"""

import ast
import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, NoReturn

import numpy as np

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.limits import MAX_FORMULA_CHARACTERS, MAX_FORMULA_DEPTH

Values = Mapping[str, Array]
Calls = Mapping[str, Callable[..., Array]]


def _divide(a: Array, b: Array) -> Array:
    return a / np.where(b.real == 0, np.nan, b)


def _power(base: Array, exponent: Array) -> Array:
    """A negative base is turned over first: its angle π would swamp the complex step."""
    whole = exponent == np.round(exponent.real)
    side = np.where(base.real < 0, np.where(whole, -1, np.nan), 1)
    missing = np.isnan(side + base + exponent) | ((base.real == 0) & (exponent.real < 0))
    return np.where(missing, np.nan, side**exponent.real * (side * base) ** exponent)


def _log(x: Array) -> Array:
    return np.log(np.where(x.real > 0, x, np.nan))


FUNCTIONS: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "log": _log,
    "sqrt": lambda x: np.sqrt(np.where(x.real >= 0, x, np.nan)),
    "logit": lambda x: _log(x) - _log(1 - x),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "sin": np.sin,
    "cos": np.cos,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
}
_OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: _divide,
    ast.Pow: _power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_NAME = r"[^\W\d²³][^\W²³]*"
_ARROW = r"\s*(?:→|->)\s*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)|(?P<name>{_NAME})"
    r"""|(?P<label>"[^"]*"|'[^']*')|(?P<sign>\*\*|[-+*/^(),−–×·])|(?P<other>\S)"""
)
_SIGNS = {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
)
_SPELLING = dict(enumerate(_GREEK.split(), ord("α")))


def spelled(name: str) -> str:
    """A name in the form in which names are compared.

    >>> spelled("γ₁")
    'gamma1'
    """
    return re.sub(_ARROW, "→", unicodedata.normalize("NFKC", name).translate(_SPELLING))


def is_name(text: object) -> bool:
    """Whether a formula could use `text` as a name."""
    return isinstance(text, str) and text.isidentifier() and bool(re.fullmatch(_NAME, text))


def names_in(text: str) -> list[str]:
    """The names in a text, whether or not it is a valid formula, apart from those of functions.

    >>> names_in("a * exp(b - a) + 1e-3")
    ['a', 'b']
    """
    found = (
        token.group()
        for token in _TOKEN.finditer(text)
        if not text[token.end() :].lstrip().startswith("(")
    )
    return [word for word in dict.fromkeys(found) if is_name(word) and word not in FUNCTIONS]


class _Part(NamedTuple):
    evaluate: Callable[[Values, Calls], Array]
    degree: int
    """0 for a constant, 1 if linear in the names, and 2 otherwise."""


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed formula: its `text`, the `names` it uses, and its `calls` as (name, *labels)."""

    text: str
    names: tuple[str, ...]
    calls: tuple[tuple[str, ...], ...]
    is_call: bool
    """Whether it is one of the calls and no more."""
    _root: _Part

    @property
    def linear(self) -> bool:
        """Whether it is written as a constant plus constant multiples of names."""
        return self._root.degree < 2

    def __call__(self, values: Values, calls: Calls = MappingProxyType({})) -> Array:
        """The value at real or complex arrays, in the broadcast shape of those that it uses."""
        with np.errstate(all="ignore"):
            result = self._root.evaluate(values, calls)
            return np.where(np.isfinite(result), result, np.nan * result)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __reduce__(self) -> tuple[Callable[..., "Formula"], tuple[object, ...]]:
        """It is pickled as its text, and parsed again."""
        return parse, (self.text, self.names, [name for name, *_ in self.calls])


def parse(text: str, names: Iterable[str], calls: Iterable[str] = ()) -> Formula:
    """Read a formula made of numbers, `names`, + − * / ^, brackets and `FUNCTIONS`.

    Parameters
    ----------
    text
        The formula. A Greek letter and its spelling are the same name.
    names
        The names that it may use.
    calls
        Further functions, whose arguments are state labels: bare, or in quotes.

    Examples
    --------
    >>> formula = parse("α / (α + lambda^2)", ["alpha", "beta", "lambda"])
    >>> formula.names, float(formula({"alpha": 0.75, "lambda": 0.5}))
    (('alpha', 'lambda'), 0.75)
    >>> parse('P(A, "6+")', [], ["P"]).calls
    (('P', 'A', '6+'),)
    """
    if not isinstance(text, str):
        raise ModelError(f"A formula must be text, such as '1 - alpha', not {text!r:.60}.")
    if not text.strip():
        raise ModelError("The formula is empty. Type one, such as 1 - alpha.")
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise ModelError(
            f"A formula can have {MAX_FORMULA_CHARACTERS} characters, not {len(text):,}."
        )
    reader = _Reader(text, names, calls)
    tree = reader.outline()
    root = reader.build(tree, 0)
    is_call = isinstance(tree, ast.Call) and spelled(reader.token(tree).group()) in reader.calls
    return Formula(text.strip(), tuple(reader.used), tuple(reader.called), is_call, root)


class _Reader:
    """Token i fills columns 2i and 2i + 1 of the outline, so a node's column gives its token."""

    def __init__(self, text: str, names: Iterable[str], calls: Iterable[str]) -> None:
        self.names = {spelled(name): name for name in names}
        # A name with an arrow, such as H→T, is one token, whatever else it holds.
        moves = sorted((x for x in self.names.values() if "→" in x), key=len, reverse=True)
        whole = "".join(re.escape(x).replace("→", _ARROW) + r"(?!\w)|" for x in moves)
        self.text, self.tokens = text, list(re.finditer(whole + _TOKEN.pattern, text))
        self.calls = {spelled(name): name for name in calls}
        self.used: dict[str, None] = {}
        self.called: dict[tuple[str, ...], None] = {}

    def fail(self, token: re.Match[str], problem: str) -> NoReturn:
        raise ModelError(f"At character {token.start() + 1} of {self.text!r}: {problem}")

    def outline(self) -> ast.expr:
        pieces: list[str] = []
        opened = []
        for token in self.tokens:
            word = token.group()
            piece = _SIGNS.get(word, word) if token.lastgroup == "sign" else "x"
            after_value = bool(pieces) and pieces[-1] in ("x", ")")
            if token.lastgroup == "other":
                self.fail(token, f"{word!r} cannot be used. Use + - * / ^ and round brackets.")
            if piece == "x" and after_value:
                self.fail(token, f"a sign is missing before {word!r}. Write * to multiply.")
            if piece not in ("x", "(", "+", "-") and not after_value:
                self.fail(token, f"a number or a name is missing before {word!r}.")
            if piece == "(":
                opened.append(token)
                if len(opened) > MAX_FORMULA_DEPTH:
                    self.fail(
                        token, f"brackets can be nested {MAX_FORMULA_DEPTH} deep. Simplify it."
                    )
            if piece == ")":
                if not opened:
                    self.fail(token, "this bracket was never opened. Remove it, or add a '('.")
                opened.pop()
            pieces.append(piece)
        if opened:
            self.fail(opened[-1], "this bracket is never closed. Add a ')'.")
        if pieces[-1] not in ("x", ")"):
            self.fail(self.tokens[-1], "a number or a name is missing after this sign.")
        return ast.parse("".join(piece.ljust(2) for piece in pieces), mode="eval").body

    def token(self, node: ast.expr) -> re.Match[str]:
        return self.tokens[node.col_offset // 2]

    def build(self, node: ast.expr, depth: int) -> _Part:
        token = self.token(node)
        if depth > MAX_FORMULA_DEPTH:
            self.fail(token, f"operations can be nested {MAX_FORMULA_DEPTH} deep. Simplify it.")
        match node:
            case ast.Name():
                return self.value(token)
            case ast.UnaryOp(op, operand):
                function, operands = _OPERATORS[type(op)], [operand]
            case ast.BinOp(left, op, right):
                function, operands = _OPERATORS[type(op)], [left, right]
            case ast.Call(ast.Name() as head, operands) if self.token(head).lastgroup == "name":
                name = spelled(self.token(head).group())
                if name in self.calls:
                    return self.call(self.calls[name], operands)
                function = self.function(self.token(head), len(operands))
            case ast.Call():
                self.fail(token, "a sign is missing before the next bracket. Write * to multiply.")
            case _:
                self.fail(token, "a comma cannot be used here. Write decimals with a point.")
        parts = [self.build(operand, depth + 1) for operand in operands]
        steps, degrees = zip(*parts, strict=True)

        def evaluate(values: Values, calls: Calls) -> Array:
            return function(*[step(values, calls) for step in steps])

        if not any(degrees):
            with np.errstate(all="ignore"):
                return self.constant(token, evaluate({}, {}))
        if function in (np.add, np.subtract, np.positive, np.negative):
            return _Part(evaluate, max(degrees))
        scales = function is np.multiply or (function is _divide and not degrees[1])
        return _Part(evaluate, min(sum(degrees), 2) if scales else 2)

    def constant(self, token: re.Match[str], value: Array | float) -> _Part:
        number = np.asarray(value)
        if not np.isfinite(number):
            self.fail(token, "the number that starts here is undefined, or beyond 1e308.")
        return _Part(lambda values, calls: number, 0)

    def value(self, token: re.Match[str]) -> _Part:
        word = token.group()
        if token.lastgroup == "number":
            return self.constant(token, float(word.replace("−", "-")))
        if spelled(word) not in self.names:
            if spelled(word) in FUNCTIONS or spelled(word) in self.calls:
                self.fail(token, f"{word} is a function. Write {word}(...).")
            self.fail(token, f"{word!r} is not a known name. {_choices(word, self.names)}")
        name = self.names[spelled(word)]
        self.used[name] = None
        return _Part(lambda values, calls: np.asarray(values[name]) + 0.0, 1)

    def function(self, token: re.Match[str], count: int) -> Callable[..., Array]:
        word = token.group()
        if spelled(word) in self.names and word not in FUNCTIONS:
            self.fail(token, f"{word} is not a function. Write {word}*(...) to multiply.")
        if word not in FUNCTIONS:
            known = ", ".join([*FUNCTIONS, *self.calls.values()])
            self.fail(
                token, f"{word!r} is no function here. Use * or the smooth functions {known}."
            )
        if count != 1:
            self.fail(token, f"{word} takes one argument. Write decimals with a point.")
        return FUNCTIONS[word]

    def call(self, name: str, arguments: list[ast.expr]) -> _Part:
        labels = []
        for argument in arguments:
            token = self.token(argument)
            if not isinstance(argument, ast.Name):
                self.fail(token, f'{name} takes states. Put a label with signs in quotes: "1-5".')
            labels.append(token.group()[1:-1] if token.lastgroup == "label" else token.group())
        self.called[name, *labels] = None
        return _Part(lambda values, calls: np.asarray(calls[name](*labels)) + 0.0, 2)


def _choices(word: str, names: Mapping[str, str]) -> str:
    usable = {key: name for key, name in names.items() if is_name(name) or "→" in name}
    if close := difflib.get_close_matches(spelled(word), usable, 1, 0.7):
        return f"Did you mean {usable[close[0]]}?"
    listed = ", ".join(list(usable.values())[:12]) + (", …" if len(usable) > 12 else "")
    return f"The names are {listed}." if usable else "No names can be used here."
