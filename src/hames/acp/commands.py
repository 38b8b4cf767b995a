"""What is answered without a run: three commands of our own, and arithmetic."""

from acp import schema

from hames.acp.menus import label
from hames.core.deadline import Stop
from hames.core.errors import UsageError
from hames.core.text import count, listed, one_line
from hames.runner.assignment import Typed
from hames.runner.dialogue import Dialogue
from hames.runner.invocation import SLASH_WORD, invocable, is_path, unknown_command
from hames.runner.wording import spend

DESCRIPTIONS_AND_HINTS = {
    "compact": ("Shorten the conversation.", "what the summary should keep"),
    "undo": ("Restore what this session's last run changed.", "--redo or --force"),
    "cost": ("Show what this session has cost.", ""),
}


def on_offer(dialogue: Dialogue) -> schema.AvailableCommandsUpdate:
    theirs = {
        name: (page.description or page.body, page.fields.get("argument-hint") or "arguments")
        for name, page in invocable(dialogue.opening.supplies.library).items()
    }
    commands = [
        schema.AvailableCommand(
            name=name,
            description=label(about),
            input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=label(hint))) if hint else None,
        )
        for name, (about, hint) in sorted((theirs | DESCRIPTIONS_AND_HINTS).items())
    ]
    return schema.AvailableCommandsUpdate(available_commands=commands)


def answer_locally(dialogue: Dialogue, typed: Typed, stop: Stop) -> str | None:
    """None if it is for the model."""
    name, arguments = [*typed.text.split(maxsplit=1), "", ""][:2]
    match name.lower():
        case "/compact":
            answer = "The model will get the shorter conversation."
            answer = answer if dialogue.compact(arguments, stop) else "There is too little to compact."
        case "/undo":
            answer = _undo(dialogue, arguments)
        case "/cost":
            answer = f"This session: {spend(dialogue.gauge().totals)}"
        case _:
            _refuse_unknown_command(dialogue, typed.text)
            return None if typed.images else dialogue.calculate(typed.text)
    dialogue.log_fast_path(typed.text, answer)
    return answer


def _refuse_unknown_command(dialogue: Dialogue, text: str) -> None:
    """Or the model would be paid to answer a slip."""
    if not (found := SLASH_WORD.fullmatch(text.strip())) or is_path(f"/{found[1]}"):
        return
    name, supplies = found[1].lower(), dialogue.opening.supplies
    if name not in invocable(supplies.library):
        dialogue.read_library_again()
    if name not in (own := invocable(supplies.library)):
        raise unknown_command(name, [*DESCRIPTIONS_AND_HINTS, *own], "Type / to see them.")


def _undo(dialogue: Dialogue, flag: str) -> str:
    if flag not in ("", "--redo", "--force"):
        raise UsageError("bad_usage", "/undo takes --redo, --force or nothing. For more, see: hames undo --help")
    reversal = dialogue.undo(redo=flag == "--redo", force=flag == "--force")
    done, paths = "Redid" if flag == "--redo" else "Undid", list(reversal.plan.steps)
    lines = [f'{done} "{one_line(reversal.entry.task, 60)}": {count(len(paths), "path")}. {listed(paths)}']
    return "\n".join([*lines, *(f"Left {path}, which {why}." for path, why in reversal.plan.left.items())])
