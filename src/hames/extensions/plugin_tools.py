"""Plugins' tools and policy checks, as the toolbox takes them."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hames import plugins
from hames.core.events import Artifact, Json, Notice, ToolCall, ToolResult, ToolSpec
from hames.core.files import private_folder, read_real
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.text import clean, one_line
from hames.plugins.installed import FAILURES, Plugins, broken, described
from hames.tools.base import Context, Output, Tool, ToolError
from hames.tools.images import as_image
from hames.workspace.gate import RefusedError

MAX_ARTIFACT_BYTES = 100 * 2**20
OURS = (Ending, RefusedError, ToolError)  # these pass through a plugin's code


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
        self._schemas: dict[str, Json] = {}
        for plugin, tool in installed.each("hames_tools", plugins.Tool):
            if tool.name in taken or tool.name.startswith("mcp__"):
                raise broken(plugin, f"has a bad tool '{tool.name}': the name is taken")
            self._schemas[tool.name] = tool.parameters
            spec = ToolSpec(tool.name, tool.description, tool.parameters)
            self.tools.append(Tool(spec, None, partial(self._run, plugin, tool), not tool.read_only, tool.guidance))
            if tool.on_demand:
                self.on_demand.add(tool.name)

    def check_arguments(self, call: ToolCall) -> None:
        if schema := self._schemas.get(call.name):
            import jsonschema

            try:
                jsonschema.validate(call.arguments, schema)
            except jsonschema.ValidationError as error:
                problem = f"Not run: {one_line(error.message, 300)}, at {error.json_path}."
                raise ToolError(problem, "malformed_call") from None
            except Exception as error:
                raise ToolError(f"Not run: the schema of {call.name} is broken: {described(error)}") from None

    def refusal(self, call: ToolCall, context: Context) -> str | None:
        """A policy that fails refuses."""
        for plugin in self._installed.implementing("hames_policy"):
            asked = {"tool": call.name, "arguments": deepcopy(call.arguments), "context": self._view(plugin, context)}
            try:
                reason = context.deadline.wait_for(partial(self._installed.call, plugin, "hames_policy", **asked))
            except OURS:
                raise
            except FAILURES as error:
                reason = f"its policy is broken: {described(error)}"
                context.session.notice(f"The plugin '{plugin}' refused a call, since {reason}")
            if reason:
                return f"Refused by the plugin '{plugin}': {reason}"
        return None

    def close(self) -> None:
        self._closers.close()

    def _view(self, plugin: str, context: Context) -> View:
        def path(name: str, write: bool = False) -> Path:
            found = context.resolve(str(name), write)
            if write and context.changes:
                context.changes.note_write(found)
            return found

        def on_close(close: Callable[[], object]) -> None:
            self._closers.callback(_close, plugin, close, context)

        return View(self._project.root, self._installed.settings_of(plugin), self._states[plugin], path, on_close)

    def _run(self, plugin: str, tool: plugins.Tool, arguments: Json, context: Context) -> Output:
        def run() -> plugins.Result | str:
            with self._locks[plugin]:
                context.deadline.enforce()  # the run may have ended during the wait for the lock
                return tool.run(deepcopy(arguments), self._view(plugin, context))  # type: ignore[arg-type]

        context.gate.tool(tool.name, msgspec.json.encode(arguments).decode())
        try:
            result = context.deadline.wait_for(run)
            result = result if isinstance(result, plugins.Result) else plugins.Result(result)
            if not isinstance(result.text, str):
                raise TypeError(f"it must return a str or a Result, not {type(result.text).__name__}")
            return _output(result, context)
        except OURS:
            raise
        except FAILURES as error:
            raise ToolError(f"{tool.name} failed: {described(error)}") from None


class PluginPolicy(Struct):
    """Watches calls. No policy sees arguments that the tool would not take."""

    tools: PluginTools
    context: Context

    def before(self, call: ToolCall) -> ToolCall:
        self.tools.check_arguments(call)
        if reason := self.tools.refusal(call, self.context):
            raise RefusedError(reason)
        return call

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult:
        return result


def _close(plugin: str, close: Callable[[], object], context: Context) -> None:
    """The outcome is made by now, and must still reach the caller."""
    try:
        close()
    except FAILURES as error:
        text = f"The plugin '{plugin}' failed to close: {described(error)}"
        context.session.show(Notice(context.session.secrets.redact(text)))


def _output(result: plugins.Result, context: Context) -> Output:
    """The tool has acted, so its text goes back even if an artifact is missing."""
    lines, image = [result.text if result.text.strip() else "(no output)"], None
    for path in [Path(result.artifacts)] if isinstance(result.artifacts, str | Path) else result.artifacts:
        try:
            data = _keep(path, context)
        except (RefusedError, ToolError, OSError) as error:
            lines.append(f"[The artifact {path} was not kept. {error}]")
            continue
        if context.images and not image:
            with suppress(ToolError):  # it is no image that a model takes
                image = as_image(data, "")
    return Output(context.fitted("\n".join(lines)), result.failed or len(lines) > 1, image)


def _keep(path: Path, context: Context) -> bytes:
    """Records a copy, since the next run of the tool may overwrite the file."""
    source, session = context.resolve(str(path)), context.session
    if not source.is_file() or source.stat().st_size > MAX_ARTIFACT_BYTES:
        raise ToolError(f"It is not on disk, or is over {MAX_ARTIFACT_BYTES // 2**20} MiB.")
    data = read_real(source)
    digest = hashlib.sha256(data).hexdigest()
    copy = private_folder(session.outputs / "artifacts") / f"{digest[:12]}-{clean(source.name)[-60:]}"
    copy.write_bytes(data)
    root = context.shell.sandbox.project.root
    name = source.relative_to(root) if source.is_relative_to(root) else source
    session.record(Artifact(clean(str(name)), str(copy.relative_to(session.outputs)), len(data), digest))
    return data
