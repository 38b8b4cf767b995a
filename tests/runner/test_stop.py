"""A run that another thread stops keeps what it had got."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from hames.core.deadline import Stop
from hames.core.events import TextDelta
from hames.runner.dialogue import Dialogue
from hames.runner.options import Options
from tests.scripted import say
from tests.support import DONE, bash, wait_until


def test_the_model_is_reminded_of_what_it_was_saying(pit, server):
    stop = Stop()
    server.script(say("First point. Second point.", cut_at=0.5, then="hang"), DONE)

    with closing(
        Dialogue(Options(folder=pit.root), lambda e: isinstance(e, TextDelta) and stop.request(), None)
    ) as chat:
        chat.begin()
        assert chat.send("Explain", stop=stop).cause == "interrupted"
        chat.send("Not that")

    assert "You had written:\n\nFirst" in server.requests[1].text
    assert server.refusals == []


def test_a_commands_output_so_far_is_kept(pit, server):
    stop = Stop()
    server.script(bash("echo so far; sleep 0.3; touch started; sleep 600"))

    with closing(Dialogue(Options(folder=pit.root), lambda event: None, None)) as chat, ThreadPoolExecutor() as pool:
        chat.begin()
        outcome = pool.submit(chat.send, "Go", stop=stop)
        wait_until((pit.root / "started").exists)
        stop.request()
        assert outcome.result().cause == "interrupted"

    assert pit.events("result")[0]["text"] == "so far\n[Interrupted by the user, and killed]"
