"""The hooks: all that hames sees of the lab."""

from collections.abc import Callable
from typing import Any

import pluggy

from hames.plugins import Context, Panel, Result, Role, Tool
from signal_lab.client import LabError
from signal_lab.lab import SUFFIX, Lab

hookimpl = pluggy.HookimplMarker("hames")


def _tool(
    name: str, method: Callable[..., Result | str], about: str, guidance: str = "", optional: str | None = None
) -> Tool:
    """Each takes one argument: `path`, unless an `optional` one is named."""

    def run(arguments: dict[str, Any], context: Context) -> Result | str:
        try:
            return method(Lab(context), **arguments)
        except LabError as error:
            return Result(str(error), failed=True)

    parameters = {
        "type": "object",
        "properties": {optional or "path": {"type": "string"}},
        "required": [] if optional else ["path"],
        "additionalProperties": False,
    }
    return Tool(
        name=name,
        description=about,
        parameters=parameters,
        run=run,
        guidance=guidance,
        read_only=method is not Lab.run,
        on_demand=True,  # a role that names a tool gets it at once; every other pays only for the name
    )


TOOLS = [
    _tool("signal_list", Lab.list_documents, "List the signal task documents in a folder.", optional="folder"),
    _tool(
        "signal_describe",
        Lab.describe,
        "Describe a signal task document or, with no path, the format and every block and measure.",
        "Call signal_describe with no path before you write a task document.",
        optional="path",
    ),
    _tool("signal_validate", Lab.validate, "Check a signal task document, and name each fault with its line."),
    _tool(
        "signal_run",
        Lab.run,
        "Simulate a signal task document, and write its results and plots.",
        "signal_run is refused until signal_validate has passed the document as it now stands.",
    ),
    _tool(
        "signal_results",
        Lab.results,
        "Read the measurements of a signal task document's last run, and keep them and its plots as artifacts.",
        "Report only numbers that signal_results gave, with their units.",
    ),
]


@hookimpl
def hames_config() -> dict[str, Any]:
    return {"plugins": {"signal-lab": {"results": "results", "timeout": 60}}}


@hookimpl
def hames_tools(settings: dict[str, Any]) -> list[Tool]:
    if unknown := sorted(settings.keys() - {"results", "timeout"}):
        raise ValueError(f"there is no setting {unknown[0]}, only results and timeout")
    if not isinstance(settings["results"], str):
        raise ValueError("the setting results must be a folder's name")
    if not isinstance(settings["timeout"], int | float) or not 0 < settings["timeout"] <= 86400:
        raise ValueError("the setting timeout must be a number of seconds, up to a day")
    return TOOLS


@hookimpl
def hames_prompt(settings: dict[str, Any]) -> str:
    return f"A *{SUFFIX} file is a simulation task. Never edit the generated {settings['results']} folder beside it."


@hookimpl
def hames_roles() -> list[Role]:
    role = Role(
        name="signal-engineer",
        description="Designs a signal chain, and proves it by simulation.",
        instructions="Turn the requirement into pass limits, then change the chain to meet them. Never loosen one.",
        tools=["read", "edit", "write", *(tool.name for tool in TOOLS)],
    )
    return [role]


@hookimpl
def hames_policy(tool: str, arguments: dict[str, Any], context: Context) -> str | None:
    if tool == "signal_run":
        try:
            Lab(context).validated_text(arguments["path"])
        except LabError as error:
            return str(error)
    return None


@hookimpl
def hames_panels(context: Context) -> list[Panel]:
    return Lab(context).panels()
