"""Parsing and evaluation of predictions about the surprisal of regions, in SyntaxGym's notation."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bertology_gui.errors import InputError

MAX_NESTING = 50
MAX_LENGTH = 10_000

_TOKEN = re.compile(r"\s*(?:\(\s*(\d{1,4}|\*)\s*;\s*%([^%]+)%\s*\)|(\d+\.?\d*|\.\d+)|(\S))")
_CLOSING_BRACKETS = {"(": ")", "[": "]"}
# The binary operators, from the lowest precedence to the highest.
_PRECEDENCE_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {"&": operator.and_, "|": operator.or_},
    {"<": operator.lt, ">": operator.gt, "=": lambda left, right: abs(left - right) <= 1e-3 + 1e-5 * abs(right)},
    {"+": operator.add, "-": operator.sub},
)
_OPERATIONS = {symbol: operation for precedence in _PRECEDENCE_LEVELS for symbol, operation in precedence.items()}


class RegionReference(NamedTuple):
    """A reference to the surprisal of a region in a condition. `region` counts from 1; None is the whole sentence."""

    region: int | None
    condition: str


@dataclass(frozen=True)
class Formula:
    """A parsed prediction. `postfix_tokens` has its operands and operator symbols in postfix order."""

    text: str
    postfix_tokens: tuple[RegionReference | float | str, ...]

    @property
    def references(self) -> list[RegionReference]:
        return [token for token in self.postfix_tokens if isinstance(token, RegionReference)]

    def is_satisfied(self, get_surprisal: Callable[[RegionReference], float]) -> bool:
        """Evaluate the formula, with `get_surprisal` supplying the value of each region reference."""
        stack: list[Any] = []
        for token in self.postfix_tokens:
            if isinstance(token, str):
                stack[-2:] = [_OPERATIONS[token](*stack[-2:])]
            else:
                stack.append(get_surprisal(token) if isinstance(token, RegionReference) else token)
        return bool(stack[0])


def _build_token(region: str, condition: str, number: str, symbol: str) -> RegionReference | float | str:
    """Convert the groups of a `_TOKEN` match to a region reference, a number or a symbol."""
    if region:
        return RegionReference(None if region == "*" else int(region), condition)
    return float(number) if number else symbol


class _FormulaParser:
    """A recursive-descent parser. Each private method returns whether its expression is boolean rather than numeric."""

    def __init__(self, text: str) -> None:
        matches = _TOKEN.findall(text.replace("−", "-").strip())
        # A stack, with the next token last.
        self._tokens = [_build_token(*groups) for groups in reversed(matches)]
        self.postfix_tokens: list[RegionReference | float | str] = []

    def parse_tokens(self) -> None:
        """Parse all tokens into `postfix_tokens`. Raises ValueError unless they form one boolean expression."""
        is_boolean = self._parse_expression(0, 0)
        if self._tokens:
            raise ValueError("something follows its end")
        if not is_boolean:
            raise ValueError("it compares nothing")

    def _parse_expression(self, precedence: int, depth: int) -> bool:
        if precedence == len(_PRECEDENCE_LEVELS):
            return self._parse_operand(depth)
        is_boolean = self._parse_expression(precedence + 1, depth)
        while self._tokens and self._tokens[-1] in _PRECEDENCE_LEVELS[precedence]:
            symbol = self._tokens.pop()
            is_right_boolean = self._parse_expression(precedence + 1, depth)
            needs_booleans = precedence == 0
            if is_boolean != needs_booleans or is_right_boolean != needs_booleans:
                raise ValueError(f"{symbol} needs {'numbers' if precedence else 'comparisons'} on both sides")
            self.postfix_tokens.append(symbol)
            is_boolean = precedence < 2
        return is_boolean

    def _parse_operand(self, depth: int) -> bool:
        token = self._tokens.pop() if self._tokens else "its end"
        if token == "-" and self._tokens and isinstance(number := self._tokens.pop(), float):
            token = -number
        if not isinstance(token, str):
            self.postfix_tokens.append(token)
            return False
        if token not in _CLOSING_BRACKETS:
            raise ValueError(f"a region such as (3;%gap%) should come before {token}")
        if depth == MAX_NESTING:
            raise ValueError(f"it has more than {MAX_NESTING} levels of brackets")
        is_boolean = self._parse_expression(0, depth + 1)
        if not self._tokens or self._tokens.pop() != _CLOSING_BRACKETS[token]:
            raise ValueError("a bracket is not closed")
        return is_boolean


def parse_formula(text: str) -> Formula:
    """Parse one formula. Raises InputError if it is malformed or longer than MAX_LENGTH characters."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A prediction has more than {MAX_LENGTH:,} characters.")
    parser = _FormulaParser(text)
    try:
        parser.parse_tokens()
    except ValueError as error:
        raise InputError(f"The prediction “{text[:200]}” cannot be read: {error}.") from error
    return Formula(text, tuple(parser.postfix_tokens))


def parse_formulas(text: str) -> list[Formula]:
    """Parse formulas that are separated by semicolons."""
    return [parse_formula(segment.strip()) for segment in re.split(r";(?!\s*%)", text) if segment.strip()]
