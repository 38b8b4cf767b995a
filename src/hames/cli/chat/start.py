"""Puts the chat together, and takes it down again however it ends."""

import asyncio
import contextlib
import shlex
import signal
import sys

from hames.cli import signals
from hames.cli.chat import listings, paint
from hames.cli.chat.composer import Composer
from hames.cli.chat.controller import Controller
from hames.cli.chat.desk import Desk
from hames.cli.chat.history import ProjectHistory
from hames.cli.chat.questions import Questions
from hames.cli.chat.terminal import StrayText
from hames.cli.chat.view import View
from hames.cli.chat.window import Window
from hames.cli.output import write
from hames.core.version import VERSION
from hames.runner.options import Options


def converse(options: Options, message: str) -> int:
    view = View()
    view.say(f"hames {VERSION}. /help lists the commands and keys.", dim=True)
    questions = Questions(view)
    desk = Desk(options, view, questions)
    history = ProjectHistory(desk.dialogue.state / "typed" / f"{desk.dialogue.policy.project.key}.jsonl")
    started_in = desk.dialogue.policy.project.start
    controller = Controller(desk, history)
    try:
        composer = Composer(controller, questions, history)
        window = Window(controller, questions, composer)
        view.wake, controller.leave, controller.put_back = window.app.invalidate, window.leave, composer.put_back
        with contextlib.redirect_stderr(StrayText(view)), contextlib.suppress(EOFError):
            asyncio.run(_attend(window, controller, message))
    finally:
        view.wake = lambda: None
        controller.close()
    if controller.fatal:
        raise controller.fatal
    if (session := listings.resumable(desk)) and desk.folder.exists():  # a worktree with no work in it has gone
        way_there = f"cd {shlex.quote(str(desk.folder))} && " if desk.folder != started_in else ""
        view.gap()
        view.add(paint.plain(f"To go on: {way_there}hames --resume {session}", dim=True))
    write(sys.stdout, "".join(f"{line}\n" for line in view.take_frame()[0]))
    return 0


async def _attend(window: Window, controller: Controller, message: str) -> None:
    loop = asyncio.get_running_loop()

    def leave() -> None:
        """It stays in place afterwards, so that a second signal can't cut the tidying short."""
        if not loop.is_closed():
            loop.call_soon_threadsafe(window.leave)

    def begin() -> None:
        window.app.create_background_task(window.keep_time())
        controller.begin(message)

    signals.catch(leave, signal.SIGTERM, signal.SIGHUP)
    await window.app.run_async(pre_run=begin, set_exception_handler=False)
