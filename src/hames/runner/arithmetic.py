"""Plain arithmetic, which needs no model."""

import ast
import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal

PLAIN = re.compile(r"(?:what is|what's|calculate)? *([\d .+*/%^()-]+?) *[=?]*", re.I | re.A)
DATE_OR_RANGE = re.compile(r"\d+(-\d+)+|\d+/\d+/\d+")  # such as a reply that names lines or options
PERCENTAGE = re.compile(r"% *[-+]")  # "50% + 10" asks for no remainder
MAX_CHARACTERS = 200
DIGITS = 40
WORKING_DIGITS = 400  # so that a sum of large and small numbers loses nothing
OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.FloorDiv: lambda left, right: (left / right).to_integral_value(decimal.ROUND_FLOOR),
    ast.Mod: lambda left, right: (left % right + right) % right,
}


def calculate(text: str) -> str | None:
    """None for anything that might be meant otherwise, a bare number included."""
    text = text.strip().replace("\N{MULTIPLICATION SIGN}", "*").replace("\N{DIVISION SIGN}", "/")
    if len(text) > MAX_CHARACTERS or DATE_OR_RANGE.fullmatch(text) or not (found := PLAIN.fullmatch(text)):
        return None
    source = found[1].strip().replace("^", "**")
    if PERCENTAGE.search(source):
        return None
    try:
        tree = ast.parse(source, mode="eval").body
        if not any(isinstance(node, ast.BinOp) for node in ast.walk(tree)):
            return None
        with decimal.localcontext(prec=WORKING_DIGITS) as context:
            context.traps[decimal.Underflow] = True
            value = _value(tree, source).normalize(decimal.Context(prec=DIGITS))
    except ZeroDivisionError:
        return "undefined"
    except decimal.Overflow:
        return "too large to work out"
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        return None
    if value and value.adjusted() < DIGITS - WORKING_DIGITS:  # what rounding left of 1/3*3 - 1
        return None
    if not value.is_finite():
        return "undefined"
    return f"{value:zf}" if abs(value.adjusted()) < DIGITS else f"{value:e}"


def may_be_a_score(text: str) -> bool:
    """Such as 10/10, which may be said to the model as well as asked."""
    return bool(re.fullmatch(r"[\d.]+/\d+", text.strip()))


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()):
            return Decimal(ast.get_source_segment(source, node) or "")
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _value(node.operand, source) * (-1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp() if type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)](_value(node.left, source), _value(node.right, source))
    raise ValueError
