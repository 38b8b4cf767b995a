"""A second agent, with a fresh context and a read-only sandbox, that tries to break the worker's claim."""

import contextlib
import re

from msgspec.structs import replace

from hames.agent.prompt import prompt
from hames.agent.review_mode import ReviewMode, read_verdict
from hames.core import events
from hames.core.events import CheckFinished, Reply, Reviewed, UserMessage
from hames.core.outcome import Ending, Review
from hames.core.seat import Seat
from hames.core.text import clip
from hames.runner.workshop import Tab, Workshop, load_instructions, make_loop, output_limit
from hames.sessions.session import Session
from hames.tools.blocked import BLOCKED
from hames.workspace.approvals import Approvals
from hames.workspace.gate import Gate
from hames.workspace.grants import Grants
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell

MAX_TURNS = 40
MAX_DIFF_CHARACTERS = 200_000
MAX_CHECK_CHARACTERS = 4000
RUN_WIDE_CAUSES = ("cost_limit", "time_limit")
SHOWN = (events.ToolStarted, events.RequestStarted, events.RequestFailed, events.StillRunning, events.Notice)


def review(
    shop: Workshop, tab: Tab, seat: Seat, tree: str, patch: str, checks: list[CheckFinished]
) -> tuple[Review, bool]:
    """The review, and whether the reviewer gave a verdict at all."""
    shop.session.notice(f"Reviewing the change, on seat '{seat.name}'.")
    with contextlib.ExitStack() as stack:
        own = _read_only_workshop(shop, stack)
        gate = Gate(own.shell, own.rules, own.grants, (), None)
        tools = [tool for tool in own.tools if tool is not BLOCKED]
        mode = ReviewMode(shop.project, seat, tools)
        own.session.record(mode.prefix(load_instructions(own, seat, gate)))
        own.session.record(UserMessage(_question(tab, seat, patch, checks), "harness"))
        try:
            make_loop(own, tab, seat, mode, mode.tools, gate, MAX_TURNS).work()
        except Ending as ending:
            if ending.cause in RUN_WIDE_CAUSES:
                raise
            passed, findings = None, f"The reviewer stopped: {ending.reason}"
        else:
            last = own.session.conversation.messages[-1]
            assert isinstance(last, Reply)
            passed, findings = read_verdict(last.text)
            if passed is None:
                findings = f"The reviewer gave no verdict. {findings}".strip()
    result = Review(seat.name, bool(passed), findings or ("" if passed else "The reviewer gave no reason."))
    shop.session.record(Reviewed(result, tree, own.session.id))
    return result, passed is not None


def _read_only_workshop(shop: Workshop, stack: contextlib.ExitStack) -> Workshop:
    """It may read what the worker may, asks nobody for more, and has no network."""

    def show(event: events.Event | events.Progress) -> None:
        if isinstance(event, SHOWN):
            shop.session.show(event)

    session = stack.enter_context(contextlib.closing(Session.create(shop.state, shop.project, show, "reviews")))
    session.secrets = shop.session.secrets
    config = replace(shop.config, sandbox=replace(shop.config.sandbox, backend=shop.shell.sandbox.backend.name))
    sandbox = stack.enter_context(contextlib.closing(Sandbox(shop.project, shop.state, config, True, session.secrets)))
    sandbox.read_like(shop.shell.sandbox)
    shell = stack.enter_context(contextlib.closing(Shell(sandbox, session.outputs, session.notice)))
    grants = Grants(sandbox, Approvals(None, session.record), lambda text: None)
    return replace(shop, session=session, shell=shell, grants=grants)


def _question(tab: Tab, seat: Seat, patch: str, checks: list[CheckFinished]) -> str:
    room = min(MAX_DIFF_CHARACTERS, seat.context or MAX_DIFF_CHARACTERS)
    limit = min(MAX_CHECK_CHARACTERS, output_limit(seat) // 8)
    reports = [f"`{check.result.command}` passed:\n{_fenced(clip(check.output, limit))}" for check in checks]
    task = tab.run.brief.task
    return prompt("review_task", task=task, checks="\n\n".join(reports) or "None.", diff=_fenced(clip(patch, room)))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.strip()}\n{fence}"
