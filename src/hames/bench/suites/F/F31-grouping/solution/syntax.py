"""From text to a tree of numbers and (operator, left, right).

Arithmetic groups as in Python, with ^ written for **.
"""

import re

LEVELS = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2, "^": 3}


def parse(text):
    tokens = re.findall(r"\d+(?:\.\d+)?|\S", text)
    tree = expression(tokens, 1)
    if tokens:
        raise ValueError(f"unexpected {tokens[0]}")
    return tree


def expression(tokens, lowest):
    left = operand(tokens)
    while tokens and LEVELS.get(tokens[0], 0) >= lowest:
        operator = tokens.pop(0)
        level = LEVELS[operator] if operator == "^" else LEVELS[operator] + 1
        left = (operator, left, expression(tokens, level))
    return left


def operand(tokens):
    if not tokens:
        raise ValueError("unexpected end")
    token = tokens.pop(0)
    if token == "-":
        return ("-", 0, expression(tokens, LEVELS["^"]))
    if token == "(":
        tree = expression(tokens, 1)
        if not tokens or tokens.pop(0) != ")":
            raise ValueError("missing )")
        return tree
    return float(token)
