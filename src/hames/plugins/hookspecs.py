"""The hooks that a plugin may implement. Each may leave out any argument that it doesn't need."""

from typing import Any

import pluggy

from hames.plugins import Context, Guest, Panel, Role, Tool, Wire

hookspec = pluggy.HookspecMarker("hames")


@hookspec
def hames_config() -> dict[str, Any] | None:
    """A layer of config, below the user's."""


@hookspec
def hames_tools(settings: dict[str, Any]) -> list[Tool] | None: ...


@hookspec
def hames_prompt(role: str, settings: dict[str, Any]) -> str | None:
    """A section of the system prompt."""


@hookspec
def hames_roles(settings: dict[str, Any]) -> list[Role] | None: ...


@hookspec
def hames_wires(settings: dict[str, Any]) -> list[Wire] | None: ...


@hookspec
def hames_guests(settings: dict[str, Any]) -> list[Guest] | None: ...


@hookspec
def hames_policy(tool: str, arguments: dict[str, Any], context: Context) -> str | None:
    """The reason to refuse this call, if there is one."""


@hookspec
def hames_panels(context: Context) -> list[Panel] | None:
    """For the console's page of `context.project`."""
