"""Tools that cost nothing until they are wanted. Two fixed tools find and call them, however many there are."""

from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec import Struct

from hames.core.events import Json, ToolCall
from hames.core.text import clip, one_line, suggestion
from hames.models.wires.base import parse_arguments
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, spec

FIND, USE = "find_tool", "use_tool"
MOST_SCHEMAS = 3
MOST_NAMES = 20
MAX_DESCRIPTION_CHARACTERS = 4000


class Source(Struct, frozen=True):
    """Some tools, which are loaded only if `name` is asked for, or a tool whose name starts with `prefix`."""

    name: str
    label: str  # as the prefix names it
    prefix: str
    load: Callable[[Context], Sequence[Tool]]
    prepare: Callable[[list[str], Context], object] | None = None  # readies several sources at once


class FindArguments(Arguments, frozen=True):
    query: str


class Shelf:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        labels = one_line(", ".join(source.label for source in sources), 400)
        about = f"Get more tools by name or keywords: {labels}."
        self.pair = [
            Tool(spec(FIND, about, {"query": "string"}), FindArguments, self._find),
            Tool(spec(USE, f"Call a tool from {FIND}.", {"name": "string", "arguments": "object"}), None, _misused),
        ]

    def get(self, name: str, context: Context) -> Tool | None:
        return next((tool for tool in self._near(name, context) if tool.spec.name == name), None)

    def nearest(self, name: str, context: Context) -> str:
        return suggestion(name, [tool.spec.name for tool in self._near(name, context)])

    def _near(self, name: str, context: Context) -> Iterator[Tool]:
        return (tool for source in self._sources if name.startswith(source.prefix) for tool in source.load(context))

    def _find(self, arguments: FindArguments, context: Context) -> Output:
        from hames.core.ranking import ranked

        query = arguments.query.strip()
        words = query.lower().replace(",", " ").split()
        named = [one for one in self._sources if one.name.lower() in words or query.startswith(one.prefix)]
        tools, problems = _gather(named or self._sources, context)
        exact = [tool for tool in tools if tool.spec.name.lower() in words]
        hits = [tools[hit.index] for hit in ranked(query, [(tool.spec.name, tool.spec.description) for tool in tools])]
        shown = exact or hits[:MOST_SCHEMAS]
        others = [tool.spec.name for tool in (hits or tools) if tool not in shown]
        guidance = dict.fromkeys(tool.guidance for tool in shown if tool.guidance)
        parts = [*map(_described, shown), *guidance, *map(str, problems)]
        if others and not exact:
            more = f", and {len(others) - MOST_NAMES} more" if len(others) > MOST_NAMES else ""
            parts.append(f"{'Also' if shown else 'Nothing matches. There are'}: {', '.join(others[:MOST_NAMES])}{more}")
        flaw = problems[0].flaw if len(problems) == 1 and not shown else None
        return Output(context.fitted("\n\n".join(parts) or "There are no such tools."), flaw=flaw)


def unwrapped(call: ToolCall) -> ToolCall:
    """The call that a `use_tool` stands for, so that hooks, rules and the screen see the real one."""
    name, arguments = ((call.arguments or {}).get(key) for key in ("name", "arguments"))
    if call.name != USE or not isinstance(name, str) or set(call.arguments or ()) - {"name", "arguments"}:
        return call
    inner = parse_arguments(arguments) if isinstance(arguments, str) else arguments or {}
    return ToolCall(call.id, name, inner) if isinstance(inner, dict) else call


def _misused(arguments: Json, context: Context) -> Output:
    raise ToolError(f'Not run: {USE} takes {{"name": "TOOL", "arguments": {{…}}}}.', "malformed_call")


def _gather(sources: Sequence[Source], context: Context) -> tuple[list[Tool], list[ToolError]]:
    for prepare in dict.fromkeys(source.prepare for source in sources if source.prepare):
        prepare([source.name for source in sources if source.prepare == prepare], context)
    tools: list[Tool] = []
    problems: list[ToolError] = []
    for source in sources:
        try:
            tools += source.load(context)
        except ToolError as error:
            problems.append(error)
    return tools, problems


def _described(tool: Tool) -> str:
    about = clip(tool.spec.description, MAX_DESCRIPTION_CHARACTERS)
    return f"{tool.spec.name}: {about}\nArguments: {msgspec.json.encode(tool.spec.parameters).decode()}"
