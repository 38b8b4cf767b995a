"""The loop: ask the model, run its calls, repeat until it claims to be done. It knows no provider and no terminal."""

from collections.abc import Callable

from hames.agent.caller import Caller
from hames.agent.compaction import Compactor
from hames.agent.mode import Voice
from hames.agent.prompt import prompt
from hames.agent.repetition import CallWatch, RunawayTextError
from hames.agent.turns import Turns
from hames.core.events import Reply, RequestFailed, ToolCall, ToolResult, ToolStarted, UserMessage
from hames.core.outcome import Ending
from hames.core.text import one_line
from hames.models.endings import CONTEXT_ADVICE
from hames.models.request import Request
from hames.sessions.session import Session
from hames.tools.shelf import unwrapped
from hames.tools.toolbox import CUT_OFF, Toolbox, subject_of

CUT_OFF_REPLIES_ALLOWED = 3
OVERFLOWS_ALLOWED = 2
CUT_SHORT = "The run ended here: "  # opens the result of a call that never finished


class Loop:
    """`take_news` records the messages that have arrived for the model, and says whether there were any."""

    def __init__(
        self,
        session: Session,
        mode: Voice,
        caller: Caller,
        toolbox: Toolbox,
        turns: Turns,
        compactor: Compactor | None,
        before_tools: Callable[[], object] = lambda: None,
        take_news: Callable[[], bool] = lambda: False,
    ) -> None:
        self.answer = ""
        self._session = session
        self._mode = mode
        self._caller = caller
        self._toolbox = toolbox
        self._turns = turns
        self._compactor = compactor
        self._before_tools = before_tools
        self._take_news = take_news
        self._calls = CallWatch()
        self._cut_off_in_a_row = self._overflows_in_a_row = 0
        self._text_ran_away = False

    def work(self) -> None:
        """Returns at a claim of done. Every other way out is an `Ending`."""
        while True:
            try:
                reply = self._next_reply()
            except Ending as ending:
                self._recover_from(ending)
                continue
            if reply is None:
                continue
            self.answer = self._mode.answer(reply) or self.answer
            if reply.stop != "end":
                self._handle_early_stop(reply)
                continue
            self._cut_off_in_a_row = self._overflows_in_a_row = 0
            if not reply.calls:
                if self._take_news():
                    continue
                self._remark_on(reply)
                return
            results = [self._run(call) for call in reply.calls]
            if self._mode.is_claim(results):
                return
            self._watch_for_loop(reply, results)

    def _next_reply(self) -> Reply | None:
        self._turns.take()
        self._take_news()
        if self._compactor:
            self._compactor.make_room()
        conversation = self._session.conversation
        assert conversation.prefix
        request = Request(conversation.prefix, conversation.for_request(), self._session.id, shape=self._mode.shape())
        try:
            reply = self._mode.interpret(self._caller.ask(request))
        except RunawayTextError:
            self._session.record(RequestFailed("runaway", "the reply kept repeating itself"))
            if self._text_ran_away:
                raise Ending("loop", "The model kept repeating the same text, after a warning.") from None
            self._text_ran_away = True
            self._warn_of_loop()
            return None
        self._session.record(reply)
        return reply

    def _recover_from(self, ending: Ending) -> None:
        if ending.cause != "context_limit" or not self._compactor or self._overflows_in_a_row == OVERFLOWS_ALLOWED:
            raise ending
        self._overflows_in_a_row += 1
        if not self._compactor.after_overflow():
            raise ending

    def _handle_early_stop(self, reply: Reply) -> None:
        """Even a call that parses may be missing its end, so none is run."""
        for call in reply.calls:
            self._session.record(ToolResult(call.id, CUT_OFF, failed=True))
        if reply.stop == "refusal":
            raise Ending("provider_refused", f"The model refused the task. {one_line(reply.text, 300)}".strip())
        if reply.stop == "context":
            self._session.record(UserMessage(prompt("cut_off"), "harness"))
            return self._recover_from(Ending("context_limit", f"The model's context is full. {CONTEXT_ADVICE}"))
        self._cut_off_in_a_row += 1
        if self._cut_off_in_a_row == CUT_OFF_REPLIES_ALLOWED:
            fix = "Raise the seat's max_output or context, or split the task."
            raise Ending("output_limit", f"{CUT_OFF_REPLIES_ALLOWED} replies in a row were cut off. {fix}")
        self._session.notice("The reply was cut off at the output limit.")
        if not reply.calls:
            self._session.record(UserMessage(prompt("cut_off"), "harness"))
        return None

    def _remark_on(self, claim: Reply) -> None:
        if not claim.text.strip():
            self._session.notice("The model's last reply was empty, which counts as a claim of done.")
        elif claim.text.rstrip().endswith("</tool_call>"):
            fix = "Turn on the server's tool parser, or set guided = true for the seat."
            self._session.notice(f"The model wrote a tool call as text, so it was not run. {fix}")

    def _run(self, call: ToolCall) -> ToolResult:
        self._before_tools()
        self._session.record(ToolStarted(call.id, unwrapped(call).name, subject_of(unwrapped(call))))
        try:
            result = self._toolbox.run(call)
        except Ending as ending:
            self._session.record(ToolResult(call.id, CUT_SHORT + ending.reason))
            raise
        self._session.record(result)
        return result

    def _watch_for_loop(self, reply: Reply, results: list[ToolResult]) -> None:
        self._calls.see(reply.calls, results)
        if self._calls.stalled:
            last = f"{reply.calls[-1].name} {one_line(subject_of(reply.calls[-1]), 80)}".strip()
            raise Ending("loop", f"The same calls kept giving the same results, after a warning. The last was: {last}")
        if self._calls.needs_warning:
            self._warn_of_loop()

    def _warn_of_loop(self) -> None:
        self._session.notice("The model is repeating itself, and has been warned.")
        self._session.record(UserMessage(prompt("loop"), "harness"))
