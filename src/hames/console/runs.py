"""The runs that the console has started, each on a thread of its own."""

import threading
from concurrent.futures import Future

from msgspec import Struct

from hames.core.asking import Answer, Question
from hames.core.deadline import Deadline, Stop
from hames.core.errors import HamesError
from hames.core.events import Event, Progress, RunStarted
from hames.core.outcome import Ending
from hames.runner.dialogue import Dialogue
from hames.runner.options import Options, validate_task
from hames.sessions import answers

MOST_AT_ONCE = 8


class Live(Struct):
    dialogue: Dialogue
    stop: Stop
    thread: threading.Thread
    is_closing: bool = False


class Runs:
    def __init__(self) -> None:
        self._live: list[Live] = []
        self._lock = threading.Lock()

    def start(self, options: Options) -> str:
        """Returns its session's id once the run has begun, or raises what kept it from beginning."""
        validate_task(options.task, can_go_on=options.resuming or options.task_id is not None)
        begun, stop = Future[str](), Stop()

        def show(event: Event | Progress) -> None:
            if isinstance(event, RunStarted) and not begun.done():
                begun.set_result(dialogue.opening.session.id)

        def ask(question: Question) -> Answer:
            deadline = dialogue.tab.deadline if dialogue.tab else Deadline(stop=stop)
            while question.id:  # one without is in no log, so no page shows it
                if answer := answers.take(question):
                    return answer
                deadline.sleep(answers.POLL_SECONDS)
            return Answer(False)

        with self._lock:
            if len(self._live) >= MOST_AT_ONCE:
                raise HamesError("too_many_runs", f"The console runs {MOST_AT_ONCE} at once. Wait for one to end.")
            dialogue = Dialogue(options, show, ask)
            live = Live(dialogue, stop, threading.Thread(target=lambda: self._work(live, options.task, begun)))
            self._live.append(live)
        live.thread.start()
        return begun.result()

    def steer(self, session: str, text: str) -> bool:
        """False if the session is not running here. By then it is no longer open here either."""
        with self._lock:
            if (live := self._of(session)) and not live.is_closing:
                live.dialogue.steer(text)
                return True
        if live:
            live.thread.join()
        return False

    def stop(self, session: str) -> None:
        if not (live := self._of(session)):
            raise HamesError("not_running", "That session is not running in this console. Stop it where it runs.")
        live.stop.request()

    def has(self, session: str) -> bool:
        return bool(self._of(session))

    def unread(self, session: str) -> int:
        return live.dialogue.steering.qsize() if (live := self._of(session)) else 0

    def close(self) -> None:
        for live in (running := list(self._live)):
            live.stop.request()
        for live in running:
            live.thread.join()

    def _of(self, session: str) -> Live | None:
        return next((live for live in self._live if live.dialogue.session_id == session), None)

    def _work(self, live: Live, text: str | None, begun: Future[str]) -> None:
        dialogue = live.dialogue
        try:
            dialogue.settle_trust(ask=False)  # which is for `hames trust`, with its diff
            dialogue.begin()
            while text is not None:
                dialogue.send(text, stop=live.stop)
                text = self._next(live)
        except Exception as error:
            if not begun.done():
                begun.set_exception(error)
            elif isinstance(error, HamesError | Ending):
                dialogue.opening.session.notice(f"That message started no run: {error}")
            else:
                raise
        finally:
            live.is_closing = True
            try:
                dialogue.close()
            finally:
                with self._lock:
                    self._live = [other for other in self._live if other is not live]

    def _next(self, live: Live) -> str | None:
        """What came too late for the run starts another. Under the lock, so that nothing comes after the last look."""
        with self._lock:
            unread = "\n\n".join(typed.text for typed in live.dialogue.take_unread())
            live.is_closing = not unread or live.stop.requested.is_set()
        if unread and live.is_closing:
            live.dialogue.opening.session.notice(f"The run was stopped before it read: {unread}")
        return None if live.is_closing else unread
