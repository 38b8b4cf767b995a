"""Words for a mistake in a TOML file. None repeats a value, since it may be a secret."""

import re
import tomllib
import unicodedata
from typing import Literal, get_args, get_origin

import msgspec

from hames.config.schema import Config, Hook, HookGroup, RoleConfig, SeatConfig, Table, subtables
from hames.core.seat import Price
from hames.core.text import suggestion

USUAL_FIX = 'Text goes in straight quotes: key = "value".'
FIX_BY_ERROR = {
    r"Cannot (overwrite|declare)|Duplicate": "A key or a [table] can stand only once. Merge the two.",
    r"Unescaped|Invalid hex": "Text with a backslash goes in single quotes: key = 'a\\b'.",
    r"Unclosed|Unterminated|Illegal character '\\n'|end of document\)": "Look for a missing quote, bracket or comma.",
}
FIX_BY_LINE = {
    r"```|~~~": "Remove the lines of Markdown's code fence.",
    r"<{7}|={7}|>{7}": "Resolve the merge conflict.",
    r"//|/\*|;": "A comment starts with #.",
    r"\{\\rtf": "It is rich text. Save it as plain text.",
    r"[\w.-]+\s*:": "A key is followed by =, and not by a colon.",
    r"[^=]+=\s*(?i:true|false|yes|no|on|off)\s*(#|$)": "A switch is true or false, in lower case. Text goes in quotes.",
    r"[^=]+=\s*\$?\d[\d., ]*[A-Za-z%]?\s*(#|$)": "A number has no unit, comma or leading zero: 128000, or 0.25.",
}


def syntax_problem(error: Exception, text: str) -> str:
    """The parser says where it stopped, and seldom why."""
    if not isinstance(error, tomllib.TOMLDecodeError):
        return "it is nested too deep." if isinstance(error, RecursionError) else "a number has too many digits."
    line = character = ""
    if place := re.search(r"at line (\d+), column (\d+)\)$", str(error)):
        line = text.split("\n")[int(place[1]) - 1]
        character = line[int(place[2]) - 1 : int(place[2])]
    if character.strip("\t") and not character.isprintable():
        name = unicodedata.name(character, "control character").lower()
        return f"{error}. An invisible character is there: U+{ord(character):04X}, {name}. Remove it."
    fixes = [fix for pattern, fix in FIX_BY_ERROR.items() if re.search(pattern, str(error))]
    fixes += [fix for pattern, fix in FIX_BY_LINE.items() if re.match(pattern, line.strip()[:200])]
    return f"{error}. {fixes[0] if fixes else USUAL_FIX}"


def value_problem(error: msgspec.ValidationError, kind: Table) -> tuple[str, str]:
    """The key in a table of this kind, and what is wrong with its value."""
    problem, _, location = str(error).partition(" - at `$")
    name = location.strip("`.")
    annotation = kind.__annotations__.get(name)
    if get_origin(annotation) is Literal:
        problem = f"Expected one of {', '.join(get_args(annotation))}"
    elif "matching regex" in problem:
        problem = "It is empty"
    problem = re.sub(r" \| null|^Object ", "", problem).replace("`object`", "a table").replace("`", "'")
    return name, problem[0].lower() + problem[1:]


def key_hint(key: str, value: object, kind: Table, top: Table | None) -> str:
    """A real key in the wrong table is a commoner slip than its nearest spelling suggests."""
    if top and key in top.__struct_fields__:
        return f" Move '{key}' above the first [table] in the file."
    if kind is HookGroup and key in Hook.__struct_fields__:
        return f" It belongs one level down: {{matcher, hooks: [{{{key}}}]}}."
    is_ours = kind in (Config, SeatConfig, Price, RoleConfig, *subtables(Config).values())
    if not is_ours:
        return suggestion(key, list(kind.__struct_fields__))
    if kind not in (Config, Price) and key in Config.__struct_fields__:
        return f" Move '{key}' above the first [table] in the file."
    if kind is SeatConfig and isinstance(value, dict) and "model" in value:
        return ' A seat name with a dot goes in quotes: [seats."glm-5.3"].'
    if kind is Price and isinstance(value, dict):
        return ' A model name with a dot goes in quotes: [prices."gpt-5.4"].'
    for name, table in (subtables(Config) | {"seats.NAME": SeatConfig}).items():
        if key in table.__struct_fields__ and kind is not Price:
            return f" Move '{key}' under a [{name}] table."
    return suggestion(key, list(kind.__struct_fields__))
