"""The shapes that a guided turn may take: as a grammar, as a JSON schema, and read back from either."""

import re

from msgspec import Struct, field

from hames.agent.guided.definitions import Definition
from hames.core.events import Json
from hames.models.wires.base import parse_arguments

ANSWER = "Answer: "
READ = "I need to read `"
REPAIR = "The bug in the source code is in `"
CHANGE = "I will change `"
FENCE = "```"
EXTRA_LINES = 12
NEW_PATH = re.compile(r"([\w-]+/)*[\w-]+\.\w+", re.ASCII)
DOCSTRING = re.compile(r'[^\n]*:\n(\s*"""(?s:.*?)"""\n)')

RULES = r"""
why ::= sentence (" " sentence){1,3}
sentence ::= ([^.\n] | "." [a-z0-9_*+])+ "."
fence ::= "```" [a-z]* "\n"
imports ::= (("import " | "from ") [^\n]+ "\n"+){0,2}
brief-why ::= clause (" " clause){0,2}
clause ::= ([^.\n] | "." [a-z0-9_*+]){1,300} "."
anything ::= [^\x00]+
rest ::= [^\n]* "\n"
file ::= "\n\nHere is the whole file:\n\n" code
addition ::= "\n\nHere is the new code:\n\n" code
code ::= fence ([^`\n] rest | "`" [^`\n] rest | "\n")+ "```"
new-path ::= ([a-zA-Z0-9_-]+ "/")* [a-zA-Z0-9_-]+ "." [a-z]+
"""


class Offer(Struct):
    """What the model may do in one turn. A target is a definition, or None for the whole file of that name."""

    lead: str
    targets: dict[str, Definition | None]
    readable: list[str] = field(default_factory=list)
    extendable: list[str] = field(default_factory=list)  # files that can take a new definition without a rewrite
    new_files: bool = False
    answer: bool = False
    short_answer: bool = False


class Turn(Struct, frozen=True):
    action: str  # answer, read or write
    target: str = ""
    text: str = ""
    code: str = ""


def grammar(offer: Offer) -> str:
    """The wording is what small models write unprompted. Forcing them into JSON makes them write worse code."""
    # A repair gains from a second sentence. In a plain change, one that is forced on the model runs on as junk.
    why = "why" if offer.lead == REPAIR else "brief-why"
    changes = [
        f"{_literal(name + '`')} {why} {'addition' if name in offer.extendable else _code(target)}"
        for name, target in offer.targets.items()
    ]
    if offer.new_files:
        changes.append(f'new-path "`" {why} file')
    choices = [f"{_literal(offer.lead)} ({' | '.join(changes)})"] if changes else []
    if offer.readable:
        choices.append(f'{_literal(READ)} ({" | ".join(map(_literal, offer.readable))}) "`."')
    if offer.answer:
        choices.append(f"{_literal(ANSWER)} {'clause' if offer.short_answer else 'anything'}")
    return f"root ::= {' | '.join(choices)}{RULES}"


def schema(offer: Offer) -> Json:
    actions = {"write": offer.targets or offer.new_files, "read": offer.readable, "answer": offer.answer}
    names = [*offer.targets, *offer.readable]
    if offer.answer:
        names.append("")
    properties = {
        "action": {"type": "string", "enum": [action for action, offered in actions.items() if offered]},
        "target": {"type": "string"} | ({} if offer.new_files else {"enum": names}),
        "text": {"type": "string"},
        "code": {"type": "string"},
    }
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def parse(text: str, offer: Offer) -> Turn | None:
    """None unless the turn is one that was offered: not every server enforces a shape."""
    turn = _from_json(text) or _from_prose(text.strip())
    if turn is None:
        return None
    writable = turn.target in offer.targets or (offer.new_files and NEW_PATH.fullmatch(turn.target))
    offered = {"answer": offer.answer, "read": turn.target in offer.readable, "write": writable and turn.code.strip()}
    return turn if offered.get(turn.action) else None


def _from_json(text: str) -> Turn | None:
    fields = parse_arguments(text) or {}
    values = [fields.get(name, "") for name in Turn.__struct_fields__]
    return Turn(*values) if fields and all(isinstance(value, str) for value in values) else None


def _from_prose(text: str) -> Turn | None:
    if text.startswith(ANSWER.strip()):
        return Turn("answer", text=text.removeprefix(ANSWER.strip()).strip())
    if text.startswith(READ):
        return Turn("read", text.split("`")[1])
    change = re.fullmatch(rf"([^`]*`([^`]+)`.*)\n\n.*:\n\n{FENCE}[a-z]*\n((?s:.*)){FENCE}", text)
    return Turn("write", change[2], change[1], change[3]) if change else None


def _code(target: Definition | None) -> str:
    """One definition and no more, with its docstring kept and no new comment lines to ramble in."""
    if target is None:
        return "file"
    lines = target.text.split("\n")
    docstring = DOCSTRING.match(target.text + "\n")
    margins = [re.sub(r"\S.*", "", line) for line in lines[1:] if line.strip()]
    inner = min((margin for margin in margins if len(margin) > len(target.margin)), key=len, default=None)
    fresh = [_literal(inner) + r" [ \t]* [^ \t\n#/`] rest"] if inner else []
    if any(line.lstrip().startswith((")", "}", "]")) for line in lines):
        fresh.append(_literal(target.margin) + r" [)}\]] rest")
    kept = {line for line in lines[1:] if line.strip() and not re.match(rf"{inner}\s*[^\s#/`]", line)}
    line = " | ".join([*fresh, r'"\n"', *(_literal(line + "\n") for line in sorted(kept))])
    opening = _literal((target.container + "\n" if target.container else "") + target.header)
    imports = "imports" if target.path.endswith(".py") else ""
    body = f"rest {_literal(docstring[1]) if docstring else ''} ({line}){{0,{len(lines) + EXTRA_LINES}}}"
    return rf'"\n\nHere is the corrected code:\n\n" fence {imports} {opening} {body} "{FENCE}"'


def _literal(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda special: f"\\x{ord(special[0]):02x}", text) + '"'
