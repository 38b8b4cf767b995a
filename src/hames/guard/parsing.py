"""Every command that a shell line would run, however it is chained, substituted or wrapped."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hames.core.text import decode
from hames.guard.commands import UNKNOWN, Command, run_by_find, script_of, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_DEPTH = 8
MAX_UNROLLED = 20
MAX_COMMANDS = 5000
MAX_VALUE_CHARACTERS = 10_000  # of a variable, since one can double another
GIT_OPTIONS_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
# After `!`, `time` or `coproc`, the grammar takes these for a program's name, and what they run for its arguments.
RESERVED = {"!", "{", "}", "if", "then", "fi", "for", "while", "until", "select", "do", "done", "case", "function"}


class UnparsedError(Exception):
    pass


def parse(line: str) -> list[Command]:
    reader = _Reader()
    try:
        reader.read(line, 0)
    except RecursionError:
        raise UnparsedError from None
    return reader.commands


@functools.cache
def _language() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _Reader:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._variables: dict[str, str] = {}
        self._folder = "."
        self._unrolling = False

    def read(self, line: str, depth: int) -> None:
        from tree_sitter import Parser

        root = Parser(_language()).parse(line.replace("\\\n", "").encode(errors="replace")).root_node
        if root.has_error or depth > MAX_DEPTH:
            raise UnparsedError
        self._visit(root, depth)

    def _visit(self, node: Node, depth: int) -> None:
        folder = self._folder
        if node.type == "for_statement":
            return self._loop(node, depth)
        for child in node.named_children:
            self._visit(child, depth)
        match node.type:
            case "command":
                self._command(node, depth)
            case "declaration_command" | "unset_command":
                self._add([_text(child) for child in node.children])
            case "variable_assignment" if node.parent and node.parent.type != "command":
                value, name = node.child_by_field_name("value"), _text(node.named_children[0])
                is_plain = value and node.children[1].type == "=" and name not in self._variables
                word = self._word(value) if value and is_plain else UNKNOWN
                self._variables[name] = word if len(word) <= MAX_VALUE_CHARACTERS else UNKNOWN
            case "file_redirect":
                self._redirect(node)
            case "heredoc_body" if node.parent and not _is_quoted(node.parent):
                seen = (_text(child) for child in node.named_children if child.type != "heredoc_content")
                if _substitutions(_text(node)) > sum(map(_substitutions, seen)):
                    raise UnparsedError  # the grammar misses one that follows an indent
                self._read_backticks(node, depth)
            case "word" | "regex" | "extglob_pattern":
                if re.search(r"(?<!\\)[<>$]\(", _text(node)):
                    raise UnparsedError  # inside ${…}, the grammar takes that substitution for text
                self._read_backticks(node, depth)
            case "command_substitution" if _text(node).startswith("`") and "`" in _text(node)[1:-1]:
                raise UnparsedError  # the grammar pairs inner backticks otherwise than bash does
            case "subshell" | "command_substitution" | "process_substitution":
                self._folder = folder
        return None

    def _read_backticks(self, node: Node, depth: int) -> None:
        """The grammar misses those in a here-document, and in a word inside ${…}."""
        text = re.sub(r"\\\\", "", _text(node))
        if len(parts := re.split(r"(?<!\\)`", text)) % 2 == 0 or (len(parts) > 1 and "\\`" in text):
            raise UnparsedError
        for inner in parts[1::2]:
            self.read(inner, depth + 1)

    def _loop(self, node: Node, depth: int) -> None:
        """The body is read once for each listed value. An inner loop's is not, or they would multiply."""
        name, values = _text(node.named_children[0]), node.children_by_field_name("value")
        for value in values:
            self._visit(value, depth)
        was_unrolling, self._unrolling = self._unrolling, True
        is_short = 0 < len(values) <= MAX_UNROLLED and not was_unrolling
        for word in [self._word(value) for value in values] if is_short else [UNKNOWN]:
            self._variables[name] = word
            self._visit(node.named_children[-1], depth)
        self._variables[name], self._unrolling = UNKNOWN, was_unrolling

    def _command(self, node: Node, depth: int) -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        script = UNKNOWN
        for redirect in _redirects(node):
            parts += redirect.children_by_field_name("destination")[1:]  # arguments, which the grammar misplaces
            parts += redirect.children_by_field_name("argument")
            if redirect.type == "herestring_redirect":
                script = self._word(redirect.named_children[-1])
            elif bodies := [child for child in redirect.children if child.type == "heredoc_body"]:
                script = _text(bodies[0])
        self._run([self._word(part) for part in parts], script, depth)

    def _run(self, words: list[str], stdin: str, depth: int) -> None:
        if len(self.commands) > MAX_COMMANDS or words[0] in RESERVED:
            raise UnparsedError
        program = os.path.basename(words[0])
        if inner := unwrapped(words):
            self._add(words, only_wraps=program not in ("sudo", "doas"))
            self._run([*inner, UNKNOWN] if program == "xargs" else inner, stdin, depth)
        elif (script := script_of(program, words[1:], stdin)) is not None:
            self._add(words, only_wraps=True)
            folder = self._folder
            self.read(script.replace(UNKNOWN, "${unknown}"), depth + 1)
            self._folder = folder
        elif program == "git":
            self._git(words)
        else:
            self._add(words)
            if program in ("cd", "pushd"):
                self._folder = os.path.join(self._folder, words[-1] if words[1:] not in ([], ["-"]) else UNKNOWN)
            elif program == "find":
                for inner in run_by_find(words):
                    self._run(inner, UNKNOWN, depth)

    def _git(self, words: list[str]) -> None:
        """Without its own options, so that the subcommand always comes second."""
        rest, folder = words[1:], self._folder
        while rest[1:] and rest[0].startswith("-"):
            folder = os.path.join(folder, rest[1]) if rest[0] == "-C" else folder
            rest = rest[2 if rest[0] in GIT_OPTIONS_WITH_VALUE else 1 :]
        self.commands.append(Command([words[0], *rest], folder))

    def _redirect(self, node: Node) -> None:
        operator = next(child.type for child in node.children if not child.is_named)
        target = "".join(map(self._word, node.children_by_field_name("destination")[:1]))
        is_stream = target.startswith("/dev/") or not target or (operator.endswith("&") and target.isdigit())
        if ">" in operator and not is_stream:
            self._add([">", target, "(append)"] if ">>" in operator else [">", target])

    def _add(self, words: list[str], only_wraps: bool = False) -> None:
        self.commands.append(Command(words, self._folder, only_wraps))

    def _word(self, node: Node) -> str:
        text = _text(node)
        match node.type:
            case "word" | "number":
                return re.sub(r"\\(.)", r"\1", text)
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string" if "\\" not in text:
                return text[2:-1]
            case "string":
                for child in reversed(node.named_children):
                    if child.type != "string_content":
                        text = text.replace(_text(child).strip(), self._word(child))
                return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
            case "concatenation" | "command_name":
                return "".join(map(self._word, node.children))
            case "command_substitution" if re.fullmatch(r"\$\(mktemp( -d)?\)", text):
                return f"/tmp/tmp.{UNKNOWN}"
            case "simple_expansion" | "expansion":
                value = self._variables.get(text.strip(" ${}"), UNKNOWN)
                return UNKNOWN if re.search(r"\s", value) else value
        return UNKNOWN if node.is_named else text


def _is_quoted(heredoc: Node) -> bool:
    return any(child.type == "heredoc_start" and re.search(r"['\"\\]", _text(child)) for child in heredoc.children)


def _substitutions(text: str) -> int:
    return re.sub(r"\\.", "", text).count("$(")


def _text(node: Node) -> str:
    return decode(node.text or b"")


def _redirects(command: Node) -> Iterator[Node]:
    """The grammar hangs the last command's redirects on the whole list or pipeline."""
    yield from command.children_by_field_name("redirect")
    node = command
    while node.parent and node.parent.type in ("list", "pipeline", "negated_command") and not node.next_named_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        for redirect in node.parent.children_by_field_name("redirect"):
            yield from (redirect, *redirect.children_by_field_name("redirect"))
