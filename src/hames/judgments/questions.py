"""A question, in System One's own shapes."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from hames.core.text import folded, one_line

MOST_OPTIONS, MOST_LEVELS = 255, 10
YES_NO = {"true": ("true", "yes", "y", "1"), "false": ("false", "no", "n", "0")}

Content = str | dict[str, Any] | list[Any]
Temperature = Annotated[float, Meta(ge=0.01, le=100)]


class Question(Struct, frozen=True, dict=True):
    type: Literal["choice", "score", "noul"]
    instructions: Content | None = None
    criteria: dict[str, Content | None] | list[Content] | None = None
    temperatures: dict[str, Temperature] = field(default_factory=dict)  # by seat. It is ours, and is never sent

    @cached_property
    def menu(self) -> dict[str, Content | None]:
        """Each option by the name that its probability has, with its description. TOML has no null, so "" is none."""
        given = self.criteria or {}
        if isinstance(given, list):
            if self.type == "score":
                return {str(level): words for level, words in enumerate(given)}
            return dict.fromkeys(map(str, given))
        return {name: given.get(name) or None for name in (YES_NO if self.type == "noul" else given)}

    @cached_property
    def words(self) -> str:
        return " ".join(map(as_text, [self.instructions, *self.menu, *self.menu.values()]))

    @cached_property
    def as_sent(self) -> dict[str, Any]:
        criteria = self.criteria and (self.criteria if self.type == "score" else self.menu)
        fields = {"type": self.type, "instructions": self.instructions, "criteria": criteria}
        return {name: value for name, value in fields.items() if value}

    def option_named(self, text: str) -> str | None:
        """For a label or a rule as a person writes it. A level may go by its number or by its words."""
        if text in self.menu:
            return text
        spellings: dict[str, tuple[str, ...]] = {name: (name,) for name in self.menu}
        if self.type == "noul":
            spellings |= YES_NO
        elif self.type == "score":
            spellings = {name: (name, f"{name}.0", as_text(words)) for name, words in self.menu.items()}
        found = [name for name, ways in spellings.items() if _plain(text) in map(_plain, ways)]
        return found[0] if len(found) == 1 else None

    def problem(self) -> str | None:
        """What its types can't say."""
        given = self.criteria
        try:
            json.dumps([self.instructions, given], allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError):
            return "holds something that is not plain data, such as a date. Put it in quotes"
        if self.type == "noul":
            if isinstance(given, list) or set(given or ()) - set(YES_NO):
                return 'takes criteria = { true = "…", false = "…" }, or none'
            return None if self.instructions or any(self.menu.values()) else "needs instructions or criteria"
        if self.type == "score":
            if not isinstance(given, list) or not 2 <= len(given) <= MOST_LEVELS or not all(given):
                return f"needs criteria: a list of 2 to {MOST_LEVELS} levels, the lowest first"
            return None
        if not given or not 2 <= len(given) <= MOST_OPTIONS:
            return f"needs criteria: 2 to {MOST_OPTIONS} options, as a list of names or a table of their descriptions"
        if not all(isinstance(name, str) and name.strip() for name in given):
            return "has an option with no name"
        twice = next((name for name in self.menu if list(given).count(name) > 1), None)
        return f"lists the option '{one_line(twice, 60)}' twice" if twice else None


def as_text(content: Content | None) -> str:
    if content is None:
        return ""
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def _plain(text: str) -> str:
    return " ".join(folded(text).replace("_", " ").split())
