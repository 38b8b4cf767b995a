"""What a hook's exit code and output mean, in the convention that Claude Code and Codex share."""

import re
from typing import Literal

import msgspec
from msgspec import Struct, field

from hames.core.events import Json
from hames.core.text import clip, last_lines, one_line
from hames.extensions.hooks.firing import Ruling
from hames.extensions.hooks.processes import Ended

BLOCKS = 2
MAX_TEXT_CHARACTERS = 10_000
TAKE_PLAIN_TEXT = ("SessionStart", "UserPromptSubmit")
# Python and the shell exit 2 for these too.
NEVER_STARTED = re.compile(r"can't open file|^\S*sh: .*(syntax error|unexpected EOF|cannot open)", re.I | re.M)


class Behaviour(Struct):
    behavior: Literal["allow", "deny"]
    message: str | None = None


class Specific(Struct, rename="camel"):
    permission_decision: Literal["allow", "deny", "ask"] | None = None
    permission_decision_reason: str | None = None
    updated_input: Json | None = None
    additional_context: str | None = None
    decision: Behaviour | None = None


class Answer(Struct, rename="camel"):
    go_on: bool = field(default=True, name="continue")
    stop_reason: str | None = None
    system_message: str | None = None
    decision: Literal["approve", "allow", "block", "deny"] | None = None
    reason: str | None = None
    hook_specific_output: Specific = field(default_factory=Specific)


def read_answer(event: str, ended: Ended, is_guard: bool) -> tuple[Ruling, str]:
    """With what the hook wants the user to be told."""
    if ended.exit_code is None:
        return Ruling(broken=f"it gave no answer in {ended.seconds:.0f} s"), ""
    if ended.exit_code == BLOCKS and not NEVER_STARTED.search(ended.stderr):
        return Ruling(block=_short(ended.stderr or ended.stdout) or "It gave no reason."), ""
    if ended.exit_code:
        complaint = last_lines(ended.stderr, 200)
        return Ruling(broken=f"it exited {ended.exit_code}" + (f" ({complaint})" if complaint else "")), ""
    if not ended.stdout.startswith("{"):
        if event in TAKE_PLAIN_TEXT:
            return Ruling(context=_short(ended.stdout)), ""
        if not (ended.stdout and is_guard):
            return Ruling(), ""
    try:
        answer = msgspec.json.decode(ended.stdout, type=Answer)
    except (msgspec.DecodeError, RecursionError) as error:
        return Ruling(broken=f"it printed '{one_line(ended.stdout, 60)}', which is no answer ({error})"), ""
    return _ruling(answer), _short(answer.system_message)


def _ruling(answer: Answer) -> Ruling:
    specific = answer.hook_specific_output
    inner = specific.decision
    decisions = {answer.decision, specific.permission_decision, inner and inner.behavior}
    reason = specific.permission_decision_reason or answer.reason or (inner.message if inner else None)
    ruling = Ruling(context=_short(specific.additional_context), updated=specific.updated_input)
    if decisions & {"block", "deny"}:
        ruling.block = _short(reason) or "It gave no reason."
    if not answer.go_on:
        ruling.halt = _short(answer.stop_reason) or "it gave no reason."
    if "ask" in decisions:
        ruling.decision = "ask"
    elif decisions & {"approve", "allow"}:
        ruling.decision = "allow"
    return ruling


def _short(text: str | None) -> str:
    return clip((text or "").strip(), MAX_TEXT_CHARACTERS)
