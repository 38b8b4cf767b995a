"""The loop: ask the model, run its calls, repeat until it claims to be done. It knows no provider and no terminal."""

from collections.abc import Callable

from hames.agent.caller import CONTEXT_ADVICE, Caller
from hames.agent.mode import Voice
from hames.agent.prompt import prompt
from hames.agent.repetition import CallWatch, RunawayTextError
from hames.core.events import Reply, RequestFailed, ToolCall, ToolResult, ToolStarted, UserMessage
from hames.core.outcome import Ending
from hames.core.text import count, one_line
from hames.models.request import Request
from hames.sessions.session import Session
from hames.tools.toolbox import CUT_OFF, Toolbox, subject_of

CUT_OFF_REPLIES_ALLOWED = 3


class Loop:
    def __init__(
        self,
        session: Session,
        mode: Voice,
        caller: Caller,
        toolbox: Toolbox,
        max_turns: int,
        before_tools: Callable[[], object],
    ) -> None:
        self.answer = ""
        self._session = session
        self._mode = mode
        self._caller = caller
        self._toolbox = toolbox
        self._max_turns = max_turns
        self._before_tools = before_tools
        self._calls = CallWatch()
        self._turns = self._cut_off_in_a_row = 0
        self._text_ran_away = False

    def work(self) -> None:
        """Returns at a claim of done. Every other way out is an `Ending`."""
        while True:
            reply = self._next_reply()
            if reply is None:
                continue
            self.answer = self._mode.answer(reply) or self.answer
            if reply.stop != "end":
                self._handle_early_stop(reply)
                continue
            self._cut_off_in_a_row = 0
            if not reply.calls:
                self._remark_on(reply)
                return
            results = [self._run(call) for call in reply.calls]
            if self._mode.is_claim(results):
                return
            self._watch_for_loop(reply, results)

    def _next_reply(self) -> Reply | None:
        if self._turns == self._max_turns:
            limit = count(self._max_turns, "turn")
            raise Ending(
                "turn_limit", f"The limit of {limit} was reached. Go on with --continue, or raise --max-turns."
            )
        self._turns += 1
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

    def _handle_early_stop(self, reply: Reply) -> None:
        """Even a call that parses may be missing its end, so none is run."""
        for call in reply.calls:
            self._session.record(ToolResult(call.id, CUT_OFF, failed=True))
        if reply.stop == "refusal":
            raise Ending("provider_refused", f"The model refused the task. {one_line(reply.text, 300)}".strip())
        if reply.stop == "context":
            raise Ending("context_limit", f"The model's context is full. {CONTEXT_ADVICE}")
        self._cut_off_in_a_row += 1
        if self._cut_off_in_a_row == CUT_OFF_REPLIES_ALLOWED:
            fix = "Raise the seat's max_output or context, or split the task."
            raise Ending("output_limit", f"{CUT_OFF_REPLIES_ALLOWED} replies in a row were cut off. {fix}")
        self._session.notice("The reply was cut off at the output limit.")
        if not reply.calls:
            self._session.record(UserMessage(prompt("cut_off"), "harness"))

    def _remark_on(self, claim: Reply) -> None:
        if not claim.text.strip():
            self._session.notice("The model's last reply was empty, which counts as a claim of done.")
        elif claim.text.rstrip().endswith("</tool_call>"):
            fix = "Turn on the server's tool parser, or set guided = true for the seat."
            self._session.notice(f"The model wrote a tool call as text, so it was not run. {fix}")

    def _run(self, call: ToolCall) -> ToolResult:
        self._before_tools()
        self._session.record(ToolStarted(call.id, call.name, subject_of(call)))
        try:
            result = self._toolbox.run(call)
        except Ending as ending:
            self._session.record(ToolResult(call.id, f"The run ended here: {ending.reason}"))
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
