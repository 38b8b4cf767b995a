"""Allow, ask and deny rules. They are a convenience; the sandbox is the boundary."""

import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from hames.config.schema import PermissionsConfig
from hames.guard.commands import UNKNOWN, Command

SHORT_FLAGS = re.compile(r"-[a-zA-Z]+")
LONG_FLAGS = {"--force": "f", "--recursive": "r"}


class Rules:
    def __init__(self, config: PermissionsConfig, approved: Sequence[str]) -> None:
        self.config = config
        self._approved = list(approved)

    def approve(self, rule: str) -> None:
        self._approved.append(rule)

    def tighten(self, edited: PermissionsConfig) -> None:
        """Rules are only added in mid-session, since a command may be what edited the config."""
        deny, ask = [*self.config.deny, *edited.deny], [*self.config.ask, *edited.ask]
        self.config = replace(self.config, deny=deny, ask=ask)

    def denying(self, command: Command) -> str | None:
        if rule := _first_that_catches(self.config.deny, command):
            return f"the rule deny = '{rule}'"
        return "permissions.default" if self.config.default == "deny" and not self._is_listed(command) else None

    def asking(self, command: Command) -> tuple[str, str] | None:
        """Why a person is needed, and the rule for --allow that would stand in for one."""
        if self._is_approved(command):
            return None
        if rule := _first_that_catches(self.config.ask, command):
            return None if rule in self._approved else (f"matches the rule ask = '{rule}'", rule)
        if self._may_hide_a_rule(command):
            return "is put together as it runs, so the rules can't judge it", rule_for(command)
        if self.config.default == "ask" and not self._is_listed(command):
            return "matches no allow rule", rule_for(command, words=2)
        return None

    def allows(self, command: Command, at_stake: Sequence[str] = ()) -> bool:
        """A rule that names one of the files `at_stake` is no leave for others that follow it."""
        rules = [_words(rule) for rule in (*self._approved, *self.config.allow) if begins(rule, command)]
        return any(len(words) == len(command.words) or words[-1] not in at_stake for words in rules)

    def approves(self, rule: str) -> bool:
        return rule in self._approved or "*" in self._approved

    def _is_approved(self, command: Command) -> bool:
        return any(begins(rule, command) for rule in self._approved)

    def _is_listed(self, command: Command) -> bool:
        return command.only_wraps or self.allows(command)

    def _may_hide_a_rule(self, command: Command) -> bool:
        rules = [_words(rule) for rule in (*self.config.deny, *self.config.ask)]
        if re.search(rf"[{UNKNOWN}*?{{]", command.program):
            return bool(rules)
        subcommand = next((word for word in command.words[1:] if not word.startswith("-")), "")
        return UNKNOWN in subcommand and any(
            rule[0] == command.program and not all(word.startswith("-") for word in rule[1:]) for rule in rules
        )


def rule_for(command: Command, words: int = 6) -> str:
    parts = [re.sub(rf"(?s){UNKNOWN}|\n.*", "*", word) for word in command.words[:words]]
    return " ".join(shlex.quote(part) if re.search(r"[\s'\"\\]|^$", part) else part for part in parts)


def catches(rule: str, command: Command) -> bool:
    """Generous, as a rule that forbids should be: any path to the program, and options in any order or grouping."""
    program, *wanted = _words(rule)
    arguments = command.words[1:]
    if not fnmatchcase(command.program, program) and command.words[0] != program:
        return False
    names_subcommand = program == "git" and wanted and not wanted[0].startswith("-")
    if names_subcommand and not fnmatchcase("".join(arguments[:1]), wanted[0]):
        return False
    letters = set("".join(word for word in arguments if SHORT_FLAGS.fullmatch(word)))
    letters.update(LONG_FLAGS.get(word, "") for word in arguments)
    if program in ("rm", "cp") and letters & {"r", "R"}:
        letters |= {"r", "R"}
    operands = iter(word.removeprefix("./") for word in arguments if not word.startswith("-"))
    for word in wanted:
        if SHORT_FLAGS.fullmatch(word) and len(word) <= 4:
            found = set(word[1:]) <= letters
        elif word.startswith("-"):
            found = any(fnmatchcase(argument.partition("=")[0], word) or argument == word for argument in arguments)
        else:
            found = word == "*" or any(fnmatchcase(operand, word.removeprefix("./")) for operand in operands)
        if not found:
            return False
    return True


def _first_that_catches(rules: Iterable[str], command: Command) -> str | None:
    return next((rule for rule in rules if catches(rule, command)), None)


def begins(rule: str, command: Command) -> bool:
    """Strict, as a rule that permits should be: the command starts with these words."""
    words = _words(rule)
    if len(words) > 1 and words[-1] == "*":
        words.pop()
    pairs = zip(command.words, words, strict=False)
    return len(command.words) >= len(words) and all(word == part or fnmatchcase(word, part) for word, part in pairs)


def _words(rule: str) -> list[str]:
    rule = re.sub(r"[^\S\n\t]", " ", rule)  # a pasted no-break space would join two words, and the rule match nothing
    if re.fullmatch(r"mcp__((?!__)\S)+", rule):  # a server's name stands for all of its tools
        return [rule if rule.endswith("*") else f"{rule}__*"]
    try:
        return shlex.split(rule) or [""]
    except ValueError:  # an apostrophe
        return rule.split()
