"""The small language of claim rules and findings: comparisons between cited values.

What was not measured is NaN. Whatever depends on it is NaN too, and holds neither way.
"""

import ast
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from paperlib.paper.errors import PaperError, suggestion
from paperlib.paper.records.values import Value

_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "min": min, "max": max}
_ENDS = {"low": 0, "high": 1}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda top, bottom: top / bottom if bottom else math.nan,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
# Past this many values, only one is moved at a time.
_MOST_CORNERS = 6


class UnknownValueError(PaperError):
    """A rule or a page names a value that was not cited."""


def look_up(name: str, values: Mapping[str, Value]) -> Value:
    if name not in values:
        raise UnknownValueError(f"No value is cited as {name!r}. {suggestion(name, values)}")
    return values[name]


class Rule:
    """An expression such as ``abs(next.probe.beta) < SLOPE_ZERO``, bound to its values."""

    def __init__(self, text: str, values: Mapping[str, Value]) -> None:
        self.text = text
        try:
            self.tree = ast.parse(" ".join(text.split()), mode="eval").body
        except SyntaxError as error:
            raise PaperError(f"The rule `{text}` is not an expression: {error.msg}.") from None
        self.values = {name: look_up(name, values) for name in _names(self.tree)}

    def holds(self, node: ast.expr | None = None) -> bool:
        """Whether the rule, or a part of it, is known to be true."""
        return _is_true(self.evaluate(node or self.tree))

    def evaluate(self, node: ast.expr) -> Any:
        """The value of a part of the rule."""
        return self._evaluate(node, {})

    def unmeasured(self) -> list[str]:
        """The names that have no value, or lack an interval whose end the rule asks for."""
        calls = (node for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        ends = {name for call in calls if ast.unparse(call.func) in _ENDS for name in _names(call)}
        return [
            name
            for name, value in self.values.items()
            if value.value is None or (name in ends and not value.interval)
        ]

    def borderline(self) -> bool:
        """Whether the answer changes when the values move within their tolerances."""
        loose = {name: value.tolerance for name, value in self.values.items() if value.tolerance}
        moves = [{name: step} for name, size in loose.items() for step in self._steps(name, size)]
        if len(loose) <= _MOST_CORNERS:
            corners = itertools.product(*[(-size, size) for size in loose.values()])
            moves += [dict(zip(loose, corner, strict=True)) for corner in corners]
        answer = self.holds()
        return any(_is_true(self._evaluate(self.tree, move)) != answer for move in moves)

    def spanning(self) -> list[str]:
        """The values whose interval holds a number that would change the answer."""
        answer, found = self.holds(), []
        for name, value in self.values.items():
            low, high = value.interval or (0, 0)
            # Between the ends, a rule on a value's size turns at 0.
            others = [low, high, min(max(0, low), high)] if value.interval else []
            # Each is taken for the truth, so a rule on an interval's end turns too.
            known = [{"value": other, "interval": (other, other)} for other in others]
            moved = [{name: value.model_copy(update=each)} for each in known]
            if any(Rule(self.text, self.values | each).holds() != answer for each in moved):
                found.append(name)
        return found

    def _steps(self, name: str, size: float) -> list[float]:
        value = self.values[name].value
        to_zero = [-value] if isinstance(value, int | float) and abs(value) < size else []
        return [-size, size, *to_zero]

    def _evaluate(self, node: ast.expr, moved: Mapping[str, float]) -> Any:
        def of(child: ast.expr) -> Any:
            return self._evaluate(child, moved)

        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                value = self.values[name].value
                if isinstance(value, str):
                    return value
                return math.nan if value is None else value + moved.get(name, 0)
            case ast.Call(
                func=ast.Name(id=end), args=[ast.Name() | ast.Attribute() as of_what]
            ) if end in _ENDS:
                name = ast.unparse(of_what)
                interval = self.values[name].interval or (math.nan, math.nan)
                return interval[_ENDS[end]] + moved.get(name, 0)
            case ast.Call(func=ast.Name(id=function), args=arguments) if function in _FUNCTIONS:
                return _apply(_FUNCTIONS[function], *map(of, arguments))
            case ast.BoolOp(op=joint, values=parts):
                return _join(map(of, parts), decisive=isinstance(joint, ast.Or))
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return _apply(_OPERATORS[type(sign)], of(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _apply(_OPERATORS[type(sign)], of(left), of(right))
            case ast.Compare(ops=signs) if all(type(sign) in _OPERATORS for sign in signs):
                pairs = itertools.pairwise(map(of, [node.left, *node.comparators]))
                links = zip(signs, pairs, strict=True)
                answers = (_apply(_OPERATORS[type(sign)], *pair) for sign, pair in links)
                return _join(answers, decisive=False)
        raise PaperError(
            f"The rule `{self.text}` cannot use `{ast.unparse(node)}`. Rules have cited names, "
            "arithmetic, comparisons, and, or, not, abs, min, max, low and high."
        )


def _is_unknown(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _is_true(answer: Any) -> bool:
    return bool(answer) and not _is_unknown(answer)


def _apply(function: Callable[..., Any], *operands: Any) -> Any:
    return math.nan if any(map(_is_unknown, operands)) else function(*operands)


def _join(answers: Iterable[Any], *, decisive: bool) -> bool | float:
    """``or``, which one true answer decides, or ``and``, which one false answer does."""
    otherwise: bool | float = not decisive
    for answer in answers:
        if _is_unknown(answer):
            otherwise = math.nan
        elif bool(answer) == decisive:
            return decisive
    return otherwise


def _names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name | ast.Attribute):
        yield ast.unparse(node)
        return
    for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
        yield from _names(child)
