"""The `lane` tool: a child with tools and MCP servers that its parent never carries."""

from hames.agent.padding import padding_in
from hames.core.errors import HamesError
from hames.core.events import ToolSpec
from hames.runner import scopes
from hames.runner.children import Child, seat_for
from hames.runner.delegation import run_children, with_template
from hames.runner.lanes import Round, with_references
from hames.runner.supplies import Supplies
from hames.runner.workshop import RunContext
from hames.tools.base import Arguments, Output, Tool, ToolError


class LaneArguments(Arguments, frozen=True):
    name: str
    brief: str
    references: list[str] | None = None
    scope: list[str] | None = None


def lane(arguments: LaneArguments, context: RunContext) -> Output:
    shop = context.shop
    lanes = shop.supplies.lanes
    try:
        visit = Round(lanes, arguments.name)
        role = shop.supplies.role(visit.role, may_compare=visit.has_directions)
        seat = seat_for(role, context)
    except HamesError as error:
        raise ToolError(error.message) from None
    if problem := padding_in(arguments.brief, may_compare=visit.has_directions):
        raise ToolError(f"The lane was not started: {problem}.")
    if visit.has_directions and (objection := context.gate.objection(f"{visit.folder}/direction")):
        raise ToolError(f"The lane was not started: {visit.folder} {objection}.")
    named = (scopes.from_top(name, shop.project) for name in arguments.scope or ["."])
    scope = [visit.folder] if visit.has_directions else list(named)
    task = visit.task(with_references(arguments.brief, arguments.references or []))
    child = Child(arguments.brief, with_template(task, role.read_only, scope, context), role, seat, scope, lane=visit)
    output = run_children([child], context)
    if output.failed or not visit.has_directions:
        return output
    context.tab.holds.insert(0, lanes.hold(visit.name))
    return Output(f"{output.text}\n\nA person must now pick one. Finish what doesn't depend on that, and stop.")


def make_tool(supplies: Supplies) -> Tool:
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    name = {"type": "string", "enum": list(supplies.config.lanes)}
    properties = {"name": name, "brief": text, "references": texts, "scope": texts}
    about = (
        "Hand a brief to a specialist with tools of its own. references are files or URLs for it to look at. "
        "A design lane writes directions for a person to pick from; any other may change what is in scope."
    )
    parameters = {"type": "object", "properties": properties, "required": ["name", "brief"]}
    return Tool(ToolSpec("lane", about, parameters), LaneArguments, lane, writes=True)
