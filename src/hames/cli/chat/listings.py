"""What a command's argument can be, each with a few words about it. Lists and completion both use these."""

from itertools import islice

from hames.cli.chat.desk import Desk
from hames.config.presets import PRESETS
from hames.config.seats import providers_with_keys
from hames.core.deadline import Deadline
from hames.core.front_matter import Page
from hames.core.role import AGENT
from hames.core.text import count, one_line
from hames.runner.invocation import invocable
from hames.runner.lanes import Lanes
from hames.sessions.catalogue import Overview, newest_first, overview
from hames.sessions.session import folder_of

MOST_SESSIONS = 15


def seats(desk: Desk) -> dict[str, str]:
    """The configured ones, and the providers that could be used as they are."""
    dialogue = desk.dialogue
    usable = {
        name: preset.model
        for name, preset in PRESETS.items()
        if preset.model and (not preset.api_key_env or name in providers_with_keys())
    }
    configured = {name: seat.model for name, seat in dialogue.config.seats.items()}
    current = {dialogue.current_seat.name: dialogue.current_seat.model} if dialogue.current_seat.name else {}
    return configured | {name: model for name, model in usable.items() if name not in configured} | current


def agents(desk: Desk) -> dict[str, str]:
    from hames.runner.guests.hiring import guests_on_offer

    policy = desk.dialogue.policy
    return (
        {AGENT: "our own loop"}
        | guests_on_offer(policy.project.root)
        | dict.fromkeys(policy.layers.plugins.guests, "a plugin's")
    )


def roles(desk: Desk) -> dict[str, str]:
    return {name: role.description for name, role in desk.dialogue.opening.supplies.roles.items()}


def skills(desk: Desk) -> dict[str, str]:
    pages = invocable(desk.dialogue.opening.supplies.library)
    return {name: _about(pages[name]) for name in sorted(pages)}


def _about(page: Page) -> str:
    purpose = page.description or page.body.strip().partition("\n")[0].lstrip("# ")
    return one_line(f"{page.fields.get('argument-hint') or ''} {purpose}", 200)


def servers(desk: Desk) -> dict[str, str]:
    """Connects to each MCP server that is enabled."""
    supplies = desk.dialogue.opening.supplies
    if not (enabled := [name for name, server in supplies.config.mcp.items() if server.enabled]):
        return dict.fromkeys(supplies.config.mcp, "disabled")
    tools, errors = supplies.mcp().servers.tools(enabled, Deadline(None, desk.stop))
    states = {name: count(sum(tool.server == name for tool in tools), "tool") for name in enabled}
    return dict.fromkeys(supplies.config.mcp, "disabled") | states | {error.server: error.message for error in errors}


def sessions(desk: Desk) -> dict[str, str]:
    """The others in which something was done, the latest first."""
    dialogue = desk.dialogue
    logs = newest_first([folder_of(dialogue.state, dialogue.opening.project)])
    others = (overview(log) for log in logs if log.stem != dialogue.session_id)
    return {one.session: _about_session(one) for one in islice((one for one in others if one.runs), MOST_SESSIONS)}


def _about_session(one: Overview) -> str:
    mark = "(open) " if one.open else ""
    return f"{one.updated.astimezone():%m-%d %H:%M}  {mark}{one_line(one.task or '', 80)}"


def resumable(desk: Desk) -> str:
    """This session's id, if there is anything in it to come back to."""
    session = desk.dialogue.opening.opened
    return session.id if session and session.last_run else ""


def ports(desk: Desk) -> list[str]:
    return [str(port) for port in desk.dialogue.ports.unreachable()]


def lanes(desk: Desk) -> Lanes:
    return Lanes(desk.dialogue.config, desk.dialogue.policy.project, desk.dialogue.state)


def directions(desk: Desk) -> dict[str, str]:
    found = lanes(desk)
    return {one.name: name for name in found.configs for one in found.offer(name).directions}
