"""Why a rule holds or fails, in words and with its numbers."""

import ast
import itertools
from collections.abc import Iterator

from paperlib.paper.claims.rules import Rule
from paperlib.paper.records.values import write_number

_SYMBOLS = {"tau": "τ", "beta": "β", "r2": "R²", "rho": "ρ"}
# What a comparison says when it holds, and when it fails.
_WORDS: dict[type, tuple[str, str]] = {
    ast.Lt: ("is under", "is not under"),
    ast.LtE: ("is at most", "is over"),
    ast.Gt: ("is above", "is not above"),
    ast.GtE: ("is at least", "is under"),
    ast.Eq: ("is", "is not"),
    ast.NotEq: ("is not", "is"),
}
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}


def reasons(rule: Rule) -> str:
    """The comparisons that decide a rule, such as ``τ −0.24 is not within 0.2 of 0``."""
    if missing := rule.unmeasured():
        return "; ".join(_lack(rule, name) for name in missing)
    return "; ".join(dict.fromkeys(each.rstrip(",") for each in _deciding(rule, rule.tree)))


def spans(rule: Rule) -> list[str]:
    """A sentence for each value whose interval lies on both sides of the rule's limit."""
    return [
        f"the interval of {_label(rule, name)} {rule.values[name].text(interval=True)} "
        "spans the limit"
        for name in rule.spanning()
    ]


def _lack(rule: Rule, name: str) -> str:
    lack = "was not measured" if rule.values[name].value is None else "has no interval"
    return f"{_label(rule, name)} {lack}"


def _deciding(rule: Rule, node: ast.expr) -> Iterator[str]:
    answer = rule.holds(node)
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from _deciding(rule, operand)
        case ast.BoolOp(values=parts):
            for part in parts:
                if rule.holds(part) == answer:
                    yield from _deciding(rule, part)
        case ast.Compare(left=first, ops=signs, comparators=rest):
            for sign, (left, right) in zip(signs, itertools.pairwise([first, *rest]), strict=True):
                if rule.holds(ast.Compare(left, [sign], [right])) == answer:
                    sides = _extreme(rule, left), _extreme(rule, right)
                    yield _comparison(rule, type(sign), *sides, held=answer)
        case ast.Name() | ast.Attribute():
            yield _side(rule, node, None)


def _comparison(rule: Rule, sign: type, left: ast.expr, right: ast.expr, *, held: bool) -> str:
    if _is_limit(left) and not _is_limit(right):
        sign, left, right = _MIRRORED.get(sign, sign), right, left
    style = _style_that_parts(rule.evaluate(left), rule.evaluate(right))
    limit = _side(rule, right, style)
    match left:
        case ast.Call(func=ast.Name(id="abs"), args=[inner]) if sign in _MIRRORED:
            within = held == (sign in (ast.Lt, ast.LtE))
            return f"{_side(rule, inner, style)} is {'' if within else 'not '}within {limit} of 0"
    return f"{_side(rule, left, style)} {_WORDS[sign][not held]} {limit}"


def _extreme(rule: Rule, node: ast.expr) -> ast.expr:
    """The argument that a ``min`` or ``max`` picks."""
    match node:
        case ast.Call(func=ast.Name(id="min" | "max" as function), args=arguments):
            pick = min if function == "min" else max
            return _extreme(rule, pick(arguments, key=rule.evaluate))
    return node


def _side(rule: Rule, node: ast.expr, style: str | None) -> str:
    result = rule.evaluate(node)
    if _is_limit(node):
        return f"“{result}”" if isinstance(result, str) else write_number(result, "g")
    number = f"“{result}”" if isinstance(result, str) else write_number(result, style)
    match node:
        case ast.Name() | ast.Attribute():
            name = ast.unparse(node)
            return f"{_label(rule, name)} {number if style else rule.values[name].text()}"
        case ast.Call(func=ast.Name(id="low" | "high" as end), args=[inner]):
            return f"the {end} end of {_label(rule, ast.unparse(inner))}, {number},"
    text = ast.unparse(node)
    for name in sorted(rule.values, key=len, reverse=True):
        text = text.replace(name, _label(rule, name))
    return f"{text} = {number}"


def _is_limit(node: ast.expr) -> bool:
    """Whether a side holds only numbers and the upper-case names of limits."""
    return all(each.id.isupper() for each in ast.walk(node) if isinstance(each, ast.Name))


def _style_that_parts(left: object, right: object) -> str | None:
    """More digits, where the usual two would write different numbers alike."""
    if not (isinstance(left, float) and isinstance(right, int | float)) or left == right:
        return None
    digits = next(
        n for n in itertools.count(2) if f"{abs(left):.{n}g}" != f"{right:.{n}g}" or n > 6
    )
    return f".{digits}g" if digits > 2 else None


def _label(rule: Rule, name: str) -> str:
    """A name's last segment as a symbol, and whatever tells it from the rule's other values."""
    *path, last = name.split(".")
    others = [other.split(".") for other in rule.values if not other.isupper()]
    own = [segment for segment in path if not all(segment in other for other in others)]
    symbol = " ".join(_SYMBOLS.get(word, word) for word in last.split("_"))
    return f"{symbol} ({', '.join(own).replace('_', ' ')})" if own else symbol
