"""What a plugin may use. docs/plugins.md describes each name, and the hooks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from hames.core.role import Role

__all__ = ["Context", "Guest", "Panel", "Result", "Role", "Tool", "Wire"]


class Context(Protocol):
    """One plugin's view of one session."""

    @property
    def project(self) -> Path: ...

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def state(self) -> dict[str, Any]:
        """The plugin's own, until hames closes the session."""

    def path(self, name: str, write: bool = False) -> Path:
        """Resolves a path from the model as the file tools do. A refusal ends the call, and goes to the model."""

    def on_close(self, close: Callable[[], object]) -> None: ...


class Result(Struct, frozen=True):
    text: str
    failed: bool = False
    artifacts: Sequence[Path] = ()


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any], Context], Result | str]
    guidance: str = ""
    read_only: bool = False
    on_demand: bool = False


class Wire(Struct, frozen=True, kw_only=True):
    """A translation to and from OpenAI's chat completions, so that a plugin needs no type of ours."""

    name: str
    path: str
    request: Callable[[dict[str, Any]], dict[str, Any]]
    response: Callable[[Iterator[bytes]], Iterable[dict[str, Any]]]


class Guest(Struct, frozen=True, kw_only=True):
    """A program that works a task in the sandbox. The word "{task}" in its command stands for the task."""

    name: str
    command: Sequence[str]


class Panel(Struct, frozen=True, kw_only=True):
    """For a project's page in the console. It is data, so none of it can be markup."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()  # the first row is the heading
    files: Sequence[str] = ()  # from the project's top
