"""The few rows at the bottom that are redrawn: the live text, the input and the status line. The rest scrolls away."""

import asyncio
import time

from prompt_toolkit.filters import to_filter
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.layout import BufferControl, CompletionsMenu, Dimension, FormattedTextControl, HSplit, Layout
from prompt_toolkit.layout import Window as Pane
from prompt_toolkit.layout.processors import TabsProcessor
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from hames.cli.chat import paint
from hames.cli.chat.composer import Composer
from hames.cli.chat.controller import Controller
from hames.cli.chat.questions import Questions
from hames.cli.chat.terminal import FramedOutput, ReflowingApplication
from hames.core.text import one_line
from hames.runner.dialogue import Gauge
from hames.runner.wording import run_cost

TICK_SECONDS = 0.125
ESCAPE_SECONDS = 0.05  # how long an Esc may still turn out to start an Alt key
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MENU_ROWS = 6
PLAN_OFFER = "Implement this plan? Send y, or say what to change. /approve does it later."
STYLE = {
    "prompt": "bold ansicyan",
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:default reverse",
    "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default fg:default",
    "scrollbar.background": "bg:default",
    "scrollbar.button": "bg:ansibrightblack",
}


class Window:
    def __init__(self, controller: Controller, questions: Questions, composer: Composer) -> None:
        self._controller, self._questions, self._composer = controller, questions, composer
        self._desk, self._output = controller.desk, FramedOutput()
        self.app = ReflowingApplication(
            self._layout(),
            Style.from_dict(STYLE),
            key_bindings=composer.bindings(),
            color_depth=ColorDepth.DEPTH_4_BIT if paint.has_colour() else ColorDepth.DEPTH_1_BIT,
            erase_when_done=True,
            min_redraw_interval=0.02,
            before_render=lambda _: self._begin_frame(),
            after_render=lambda _: self._end_frame(),
            output=self._output,
        )
        self.app.ttimeoutlen = self.app.timeoutlen = ESCAPE_SECONDS

    def leave(self) -> None:
        if self.app.future and not self.app.future.done():
            self.app.exit()

    async def keep_time(self) -> None:
        was_moving = False
        while True:
            await asyncio.sleep(TICK_SECONDS)
            is_moving = self._controller.busy_since is not None or self._composer.is_about_to_quit
            if is_moving or was_moving:
                self.app.invalidate()
            was_moving = is_moving

    def _layout(self) -> Layout:
        search = SearchToolbar(ignore_case=True, backward_search_prompt="history: ")
        control = BufferControl(
            self._composer.buffer,
            [TabsProcessor(char1=" ", char2=" ")],
            search_buffer_control=search.control,
            preview_search=True,
        )
        entry = Pane(
            control,
            height=lambda: Dimension(min=1, max=max(1, self._output.get_size().rows // 2)),
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=lambda line, wraps: [("class:prompt", "  " if line or wraps else "> ")],
        )
        above = Pane(FormattedTextControl(lambda: ANSI("\n".join(self.app.live_lines))), dont_extend_height=True)
        below = Pane(FormattedTextControl(lambda: ANSI(self._status())), height=1)
        menu = CompletionsMenu(max_height=MENU_ROWS)
        menu.content.dont_extend_height = to_filter(True)  # type: ignore[attr-defined]
        return Layout(HSplit([above, entry, search, menu, below, Pane(height=Dimension(preferred=0))]), entry)

    def _begin_frame(self) -> None:
        self._composer.follow_questions()
        finished, live = self._desk.view.take_frame()
        self._output.in_frame = not self.app.is_done
        if finished:
            self.app.renderer.erase()
            self._output.write_raw("".join(f"{line}\r\n" for line in finished))
        rows = self._output.get_size().rows
        typed = min(self._composer.buffer.document.line_count, rows // 2)
        self.app.live_lines = [*live, *self._state_lines()][-max(1, rows - typed - 3) :]

    def _end_frame(self) -> None:
        self._output.in_frame = False
        self._output.flush()

    def _state_lines(self) -> list[str]:
        controller, desk, view = self._controller, self._desk, self._desk.view
        if question := self._questions.live_lines(has_draft=bool(self._composer.buffer.text)):
            return question
        if controller.busy_since is None:
            return ["", *(paint.prose(PLAN_OFFER, fg="yellow", bold=True) if desk.offers_plan else ())]
        seconds = time.monotonic() - controller.busy_since
        doing = "stopping" if desk.stop.requested.is_set() else f"{view.activity}, {seconds:.0f} s (Esc interrupts)"
        lines = ["", paint.cut(f"{SPINNER[int(seconds / TICK_SECONDS) % len(SPINNER)]} {doing}", fg="cyan")]
        if view.detail.strip():
            lines += paint.prose(f"  {one_line(view.detail[-400:], 400)}", dim=True)[-2:]
        lines += [paint.cut(f"  at the next step: {text}", dim=True) for text in [*desk.steered][-3:]]
        return lines + [paint.cut(f"  afterwards: {text}", dim=True) for text in [*controller.waiting][-3:]]

    def _status(self) -> str:
        if self._composer.is_about_to_quit:
            return paint.cut("Press Ctrl-C again to leave.", fg="yellow")
        return paint.cut(status_line(self._desk.gauge, paint.width()), dim=True) if self._desk.gauge else ""


def status_line(gauge: Gauge, width: int) -> str:
    """A long name gives way to the figures."""
    cache = "-" if gauge.cache_hit_rate is None else f"{gauge.cache_hit_rate:.0%}"
    totals = gauge.totals
    cost = run_cost(totals.cost_usd)
    if totals.unpriced_requests and totals.cost_usd is not None:
        cost += "+"
    rest = f" · {gauge.role} · context {_context(gauge)} · cache {cache} · {cost}"
    return one_line(gauge.seat, max(8, width - len(rest))) + rest


def _context(gauge: Gauge) -> str:
    if gauge.window:
        return f"{(gauge.tokens or 0) / gauge.window:.0%} of {gauge.window / 1000:.0f}k"
    if gauge.tokens is None:
        return "-"
    return f"{gauge.tokens / 1000:.1f}k" if gauge.tokens >= 1000 else str(gauge.tokens)
