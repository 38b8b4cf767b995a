"""The input: its text, and what each key does."""

import asyncio
import time
from collections.abc import Callable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.history import History
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from hames.cli.chat.completion import Completions, unfinished
from hames.cli.chat.controller import Controller
from hames.cli.chat.images import clipboard_image, dropped_paths
from hames.cli.chat.pastes import Pastes
from hames.cli.chat.questions import Questions
from hames.core.errors import HamesError, system_error
from hames.core.role import IMPLEMENT, PLAN

SHIFT_ENTER = ("\x1b[27;2;13~", "\x1b[13;2u")  # as xterm and kitty report it
SECOND_PRESS_SECONDS = 2


class Composer:
    def __init__(self, controller: Controller, questions: Questions, history: History) -> None:
        self._controller, self._desk, self._questions = controller, controller.desk, questions
        self._draft: Document | None = None  # set aside while a question is answered
        self._pastes = Pastes()
        self._quit_until = 0.0
        self.buffer = Buffer(
            history=history,
            completer=ThreadedCompleter(Completions(self._desk)),
            complete_while_typing=True,
            tempfile_suffix=".md",
            on_text_changed=lambda _: questions.hear_typing(),
        )
        ANSI_SEQUENCES.update(dict.fromkeys(SHIFT_ENTER, Keys.ControlJ))

    @property
    def is_about_to_quit(self) -> bool:
        return time.monotonic() < self._quit_until

    def put_back(self, text: str) -> None:
        self._restore_draft()
        if text:
            self.buffer.document = Document("\n".join(filter(None, [text, self.buffer.text])))

    def follow_questions(self) -> None:
        """A question can also end with no answer."""
        if not self._questions.open:
            self._restore_draft()

    def bindings(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self.buffer
        has_menu, is_empty = Condition(lambda: bool(buffer.complete_state)), Condition(lambda: not buffer.text)

        def bind(*names: str, act: Callable[[KeyPressEvent], object], only: Condition | None = None) -> None:
            @keys.add(*names, filter=has_focus(buffer) if only is None else has_focus(buffer) & only)
            def handle(event: KeyPressEvent) -> None:
                act(event)  # prompt_toolkit would await what it returns, if it could

        bind("enter", act=lambda _: self._enter())
        bind("c-j", act=lambda _: buffer.insert_text("\n"))
        bind("escape", "enter", act=lambda _: buffer.insert_text("\n"))
        bind("escape", act=lambda _: self._escape())
        bind("c-c", act=lambda _: self._cancel())
        bind("c-d", act=lambda _: self._controller.leave(), only=is_empty)
        bind("c-g", act=lambda _: self._edit())
        bind("c-z", act=lambda event: event.app.suspend_to_background())
        bind("c-v", act=lambda event: event.app.create_background_task(self._paste_clipboard()))
        bind(Keys.BracketedPaste, act=lambda event: self._paste(event.data))
        bind("backspace", act=lambda _: self._rub_out(), only=has_menu)
        bind("tab", act=lambda _: self._complete())
        bind("s-tab", act=lambda _: self._switch_planning(), only=Condition(lambda: not has_menu()))
        return keys

    def _enter(self) -> None:
        buffer, menu = self.buffer, self.buffer.complete_state
        if menu and menu.current_completion:
            buffer.complete_state = None
        elif menu and unfinished(buffer.document, menu.completions):
            buffer.apply_completion(menu.completions[0])
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif (text := self._pastes.expanded(buffer.text)).strip():
            if self._questions.take(text):
                buffer.reset()
                self._restore_draft()
            else:
                self._clear()
                self._controller.submit(text)

    def _clear(self) -> None:
        """History outlives the markers, so it gets the pastes themselves."""
        self.buffer.text = self._pastes.expanded(self.buffer.text)
        self.buffer.reset(append_to_history=True)

    def _edit(self) -> None:
        self.buffer.text = self._pastes.expanded(self.buffer.text)
        self.buffer.open_in_editor()

    def _escape(self) -> None:
        if self.buffer.complete_state:
            self.buffer.cancel_completion()
        else:
            self._restore_draft()
            self._controller.interrupt()

    def _cancel(self) -> None:
        if self._controller.busy_since is not None and not self._desk.stop.requested.is_set():
            self._restore_draft()
            self._controller.interrupt()
        elif self.buffer.text:
            self._clear()
        elif self.is_about_to_quit:
            self._controller.leave()
        else:
            self._quit_until = time.monotonic() + SECOND_PRESS_SECONDS

    def _complete(self) -> None:
        menu = self.buffer.complete_state
        if menu and menu.completions:
            self.buffer.apply_completion(menu.current_completion or menu.completions[0])
        elif self._questions.open:
            self._set_draft_aside()
        else:
            self.buffer.start_completion(select_first=True)

    def _rub_out(self) -> None:
        self.buffer.delete_before_cursor()
        self.buffer.start_completion()

    def _switch_planning(self) -> None:
        if self._desk.gauge:
            self._controller.submit(f"/role {IMPLEMENT if self._desk.dialogue.role_name == PLAN else PLAN}")

    def _set_draft_aside(self) -> None:
        self._restore_draft()
        self._draft = self.buffer.document
        self.buffer.reset()
        self._questions.hear_typing()

    def _restore_draft(self) -> None:
        """Whatever was typed meanwhile goes on a line after it."""
        if (draft := self._draft) is not None:
            self._draft, since = None, self.buffer.text
            self.buffer.reset(Document("\n".join(filter(None, [draft.text, since]))) if since else draft)

    def _paste(self, text: str) -> None:
        text, images = text.replace("\r\n", "\n").replace("\r", "\n"), self._controller.images
        wants_a_path = self.buffer.text.startswith("!") or self.buffer.document.char_before_cursor == "@"
        paths = [] if wants_a_path or not self._desk.gauge else dropped_paths(text, self._desk.folder)
        if not paths or not self._attach(lambda: " ".join(map(images.add_file, paths))):
            self.buffer.insert_text(self._pastes.collapsed(text), fire_event=False)

    async def _paste_clipboard(self) -> None:
        if self._desk.gauge:
            reading = asyncio.ensure_future(asyncio.to_thread(clipboard_image, self._desk.folder))
            await asyncio.wait([reading])
            reading.exception()  # reported below, unless the seat's own refusal comes first
            self._attach(lambda: self._controller.images.add(reading.result(), "The clipboard's image"))

    def _attach(self, add: Callable[[], str]) -> bool:
        try:
            self._desk.dialogue.require_images()
            self.buffer.insert_text(f"{add()} ")
        except (HamesError, OSError) as error:
            self._desk.view.complain(str(system_error(error) if isinstance(error, OSError) else error))
            return False
        return True
