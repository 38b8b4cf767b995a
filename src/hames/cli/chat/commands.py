"""The slash commands. Each is answered here, and returns what it said for the log."""

import re
from collections.abc import Callable

from msgspec import Struct

from hames.agent.prompt import prompt
from hames.cli.chat import diffs, listings, reports, trust
from hames.cli.chat.desk import Desk
from hames.cli.chat.reports import listed, said, table
from hames.cli.undo import extent, path_lines
from hames.core.errors import HamesError, UsageError
from hames.core.role import PLAN
from hames.runner.invocation import SLASH_WORD, is_path, unknown_command
from hames.runner.wording import worked_by

OTHER_NAMES = {  # as other agents have them
    "": "help",
    "exit": "quit",
    "new": "clear",
    "model": "seat",
    "context": "cost",
    "status": "cost",
    "rewind": "undo",
}
BARE_WORDS = {"exit": "/quit", "quit": "/quit", "help": "/help"}  # which nobody means for the model
KEYS = """\
Enter sends, or steers a run. Alt-Enter, Ctrl-J or a last \\ adds a line.
Esc interrupts. Ctrl-R searches history. Ctrl-G opens your editor.
@ names a file. Ctrl-V pastes an image. Shift-Tab turns planning on or off.
!COMMAND runs in your own shell. !!COMMAND keeps it from the model."""


class Command(Struct, frozen=True):
    argument: str
    purpose: str
    act: Callable[[Desk, str], str]
    choices: Callable[[Desk], dict[str, str]] = lambda desk: {}


def perform(desk: Desk, line: str) -> bool:
    """False if the line is for the model: a message, a path, or one of the user's skills and commands."""
    if not (found := SLASH_WORD.fullmatch(line)):
        return False
    name, argument = found[1].lower(), (found[2] or "").strip()
    if name not in COMMANDS and name not in listings.skills(desk):
        desk.dialogue.read_library_again()
    own = listings.skills(desk)
    if name not in COMMANDS and (name in own or (name not in OTHER_NAMES and is_path(f"/{found[1]}"))):
        return False
    try:
        if not (command := COMMANDS.get(OTHER_NAMES.get(name, name))):
            raise unknown_command(name, [*COMMANDS, *own, *OTHER_NAMES], "/help lists them.")
        if argument and not command.argument:
            raise UsageError("bad_usage", f"/{name} takes no argument.")
        answer = command.act(desk, argument)
    except HamesError as error:
        desk.dialogue.log_fast_path(line, error.message)
        raise
    if answer:
        desk.dialogue.log_fast_path(line, answer)
    return True


def _help(desk: Desk, _: str) -> str:
    text = table(desk, {f"/{name} {command.argument}": command.purpose for name, command in COMMANDS.items()})
    desk.view.say(KEYS, dim=True)
    return text


def _seat(desk: Desk, name: str) -> str:
    if not name:
        return table(desk, listings.seats(desk), desk.dialogue.current_seat.name)
    desk.dialogue.use_seat(name)
    seat = desk.dialogue.current_seat
    return said(desk, f"The seat is now {seat.name} ({seat.model}). The conversation goes with you.")


def _agent(desk: Desk, words: str) -> str:
    dialogue = desk.dialogue
    if not words:
        return table(desk, listings.agents(desk), dialogue.agent_name)
    name, _, seat = words.partition(" ")
    dialogue.use_agent(name, seat.strip() or None)
    return said(desk, f"From now on, the work is done {worked_by(dialogue.agent_name, dialogue.current_seat.name)}.")


def _role(desk: Desk, name: str) -> str:
    dialogue = desk.dialogue
    if not name:
        return table(desk, listings.roles(desk), dialogue.role_name)
    dialogue.use_role(name)
    limit = ", which changes nothing" if dialogue.opening.supplies.role(name).read_only else ""
    return said(desk, f"The role is now {dialogue.role_name}{limit}.")


def _plan(desk: Desk, task: str) -> str:
    """The controller sends the task, as it does any message."""
    return _role(desk, PLAN)


def _approve(desk: Desk, _: str) -> str:
    if not desk.dialogue.plan:
        raise UsageError("no_plan", "The last run left no plan. Make one with /plan TASK.")
    desk.run(lambda: desk.dialogue.implement_plan(desk.stop))
    return ""


def _continue(desk: Desk, _: str) -> str:
    session = desk.dialogue.opening.opened
    if not session or not session.last_run or (session.last_outcome and not session.last_outcome.exit_code):
        raise UsageError("bad_usage", "There is no unfinished run to go on with.")
    desk.send("")
    return ""


def _undo(desk: Desk, flag: str, redo: bool = False) -> str:
    if flag not in ("", "--force"):
        raise UsageError("bad_usage", "/undo takes --force, or nothing.")
    reversal = desk.dialogue.undo(redo, force=bool(flag))
    desk.view.say_lines(path_lines(reversal))
    return said(desk, f"{'Redid' if redo else 'Undid'} {extent(reversal)}.")


def _diff(desk: Desk, _: str) -> str:
    if not (patch := desk.dialogue.patch()):
        return said(desk, "No run of this session has left a change.")
    desk.view.add(diffs.whole(patch))
    return patch


def _clear(desk: Desk, _: str) -> str:
    earlier = listings.resumable(desk)
    desk.clear()
    way_back = f" To go back: /resume {earlier}" if earlier else ""
    return said(desk, f"This is a new session.{way_back}")


def _compact(desk: Desk, focus: str) -> str:
    desk.view.doing("compacting")
    return "" if desk.dialogue.compact(focus, desk.stop) else said(desk, "There is too little to compact.")


def _resume(desk: Desk, session: str) -> str:
    others = listings.sessions(desk) if len(session) < 3 else {}
    if not session and not others:
        return said(desk, "This project has no other session.")
    if not session:
        text = table(desk, {f"{number:2} {one}": about for number, (one, about) in enumerate(others.items(), 1)})
        desk.view.say("Take one up with /resume NUMBER or /resume ID.", dim=True)
        return text
    session = {str(number): one for number, one in enumerate(others, 1)}.get(session, session)
    if session == desk.dialogue.session_id:
        return said(desk, "That is this session.")
    desk.resume(session)
    return "Resumed."


def _thinking(desk: Desk, _: str) -> str:
    desk.view.shows_thinking = not desk.view.shows_thinking
    return said(desk, f"The model's reasoning is now {'shown' if desk.view.shows_thinking else 'hidden'}.")


def _init(desk: Desk, _: str) -> str:
    if desk.dialogue.opening.supplies.role(desk.dialogue.role_name).read_only:
        raise UsageError("bad_usage", "This role can't write AGENTS.md. First switch with /role implement.")
    desk.send(prompt("write_agents_md"))
    return ""


def _port(desk: Desk, number: str) -> str:
    if not re.fullmatch(r"[0-9]{1,9}", number):
        found = ", ".join(listings.ports(desk))
        hint = f" Servers listen on {found}." if found else ""
        raise UsageError("bad_usage", f"Give a port, as in /port 3000.{hint}")
    desk.dialogue.ports.publish(int(number))
    idle = "" if desk.dialogue.ports.is_served(int(number)) else " Nothing listens there yet."
    return said(desk, f"http://localhost:{int(number)} is open to the sandbox until this session ends.{idle}")


def _pick(desk: Desk, direction: str) -> str:
    from hames.cli.lane import lane_lines

    if not direction:
        return listed(desk, lane_lines(listings.lanes(desk)))
    _, chosen = listings.lanes(desk).pick(direction)
    return said(desk, f"Picked {chosen.name}. It is the contract from the next run on.")


def _quit(desk: Desk, _: str) -> str:
    desk.wants_to_quit = True
    return "Quit." if desk.dialogue.session_id else ""


COMMANDS: dict[str, Command] = {
    "help": Command("", "List the commands and keys", _help),
    "seat": Command("[NAME]", "List the seats, or switch to one", _seat, listings.seats),
    "agent": Command("[NAME [SEAT]]", "List the agents, or hand over to one", _agent, listings.agents),
    "role": Command("[NAME]", "List the roles, or switch to one", _role, listings.roles),
    "plan": Command("[TASK]", "Make a plan, and change nothing", _plan),
    "approve": Command("", "Implement the plan", _approve),
    "continue": Command("", "Go on with an unfinished run", _continue),
    "undo": Command("[--force]", "Take back the last run's changes", _undo),
    "redo": Command("", "Take back the last undo", lambda desk, _: _undo(desk, "", redo=True)),
    "diff": Command("", "Show the last run's changes in full", _diff),
    "clear": Command("", "Start a new session, and end background jobs", _clear),
    "compact": Command("[FOCUS]", "Shorten the conversation", _compact),
    "resume": Command("[ID]", "List this project's sessions, or take one up", _resume, listings.sessions),
    "cost": Command("", "Show what this session has cost", reports.cost),
    "prefix": Command("[ROLE]", "Itemise what is sent before any work", reports.prefix, listings.roles),
    "skills": Command(
        "", "List your skills and commands, each a /NAME", lambda desk, _: reports.skills(desk, COMMANDS)
    ),
    "mcp": Command("", "List the MCP servers, each with its tools or its failure", reports.servers),
    "trust": Command(
        "", "Review the project's config and policy files", lambda desk, _: said(desk, trust.review(desk))
    ),
    "init": Command("", "Have an AGENTS.md written for this project", _init),
    "thinking": Command("", "Show or hide the model's reasoning", _thinking),
    "output": Command("", "Show the last tool result in full", reports.output),
    "port": Command("N", "Let your browser reach a server in the sandbox", _port),
    "pick": Command("[DIRECTION]", "List a lane's directions, or pick one", _pick, listings.directions),
    "quit": Command("", "Leave, as Ctrl-D does", _quit),
}
