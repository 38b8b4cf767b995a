"""Plugins' tools and policy checks, as the toolbox takes them."""

import hashlib
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hames import plugins
from hames.core.events import Artifact, Image, Json, ToolCall, ToolResult, ToolSpec
from hames.core.files import private_folder
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.text import clean, one_line
from hames.plugins.installed import Plugins, broken
from hames.tools.base import Context, Output, Tool, ToolError
from hames.tools.read import MAX_IMAGE_BYTES, as_image, image_type
from hames.workspace.gate import RefusedError

MAX_ARTIFACT_BYTES = 100 * 2**20


class View(Struct, frozen=True):
    """The `Context` of the plugin API."""

    project: Path
    settings: dict[str, Any]
    state: dict[str, Any]
    path: Callable[..., Path]
    on_close: Callable[[Callable[[], object]], object]


class PluginTools:
    def __init__(self, installed: Plugins, project: Project, taken: set[str]) -> None:
        self.tools: list[Tool] = []
        self.on_demand: set[str] = set()
        self._installed = installed
        self._project = project
        self._states: dict[str, dict[str, Any]] = {name: {} for name in installed.names}
        self._locks = {name: threading.Lock() for name in installed.names}  # children share a plugin's state
        self._closers = ExitStack()
        for plugin, tool in installed.each("hames_tools", plugins.Tool):
            if tool.name in taken or not re.fullmatch(r"(?!mcp__)[A-Za-z0-9_-]{1,64}", tool.name):
                raise broken(plugin, f"has a tool '{tool.name}', whose name is taken or is not letters, digits and _")
            taken.add(tool.name)
            spec = ToolSpec(tool.name, tool.description, tool.parameters)
            self.tools.append(Tool(spec, None, partial(self._run, plugin, tool), not tool.read_only, tool.guidance))
            self.on_demand.update([tool.name] * tool.on_demand)

    def refusal(self, call: ToolCall, context: Context) -> str | None:
        """A policy that fails refuses."""
        for plugin in self._installed.names:
            try:
                reason = self._installed.call(
                    plugin,
                    "hames_policy",
                    tool=call.name,
                    arguments=call.arguments,
                    context=self._view(plugin, context),
                )
            except (Ending, RefusedError, ToolError):
                raise
            except Exception as error:
                reason = f"its policy is broken: {error!r}"
                context.session.notice(f"The plugin '{plugin}' refused a call, since {reason}")
            if reason:
                return f"Refused by the plugin '{plugin}': {reason}"
        return None

    def close(self) -> None:
        self._closers.close()

    def _view(self, plugin: str, context: Context) -> View:
        settings = self._installed.settings.get(plugin, {})
        return View(self._project.root, settings, self._states[plugin], context.resolve, self._closers.callback)

    def _run(self, plugin: str, tool: plugins.Tool, arguments: Json, context: Context) -> Output:
        import jsonschema

        def run() -> plugins.Result | str:
            with self._locks[plugin]:
                return tool.run(arguments, self._view(plugin, context))  # type: ignore[arg-type]

        try:
            jsonschema.validate(arguments, tool.parameters)
            context.gate.tool(tool.name, msgspec.json.encode(arguments).decode())
            result = context.deadline.wait_for(run)
            result = plugins.Result(result) if isinstance(result, str) else result
            artifacts = [_keep(Path(path), context) for path in result.artifacts]
            return Output(context.fitted(result.text), result.failed, _first_image(artifacts, context))
        except jsonschema.ValidationError as error:
            raise ToolError(f"Not run: {one_line(error.message, 300)}, at {error.json_path}.") from None
        except (Ending, RefusedError, ToolError):
            raise
        except Exception as error:
            raise ToolError(f"{tool.name} failed: {one_line(repr(error), 500)}") from None


class PluginPolicy(Struct):
    """Watches calls."""

    tools: PluginTools
    context: Context

    def before(self, call: ToolCall) -> ToolCall:
        if reason := self.tools.refusal(call, self.context):
            raise RefusedError(reason)
        return call

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult:
        return result


def _keep(path: Path, context: Context) -> Path:
    """A copy, since the next run of the tool may overwrite the file."""
    source, session = context.resolve(str(path)), context.session
    if not source.is_file() or (size := source.stat().st_size) > MAX_ARTIFACT_BYTES:
        raise ToolError(f"The artifact {path} is not on disk, or is over {MAX_ARTIFACT_BYTES // 2**20} MiB.")
    with source.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    copy = private_folder(session.outputs / "artifacts") / f"{digest[:12]}-{clean(source.name)}"
    shutil.copyfile(source, copy)
    root = context.shell.sandbox.project.root
    name = source.relative_to(root) if source.is_relative_to(root) else source
    session.record(Artifact(clean(str(name)), str(copy.relative_to(session.outputs)), size, digest))
    return copy


def _first_image(paths: list[Path], context: Context) -> Image | None:
    for path in paths if context.images else ():
        if path.stat().st_size <= MAX_IMAGE_BYTES and image_type(data := path.read_bytes()):
            return as_image(data, path.name)
    return None
