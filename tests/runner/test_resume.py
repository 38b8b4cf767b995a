import signal

import pytest

from hames.core.errors import HamesError
from hames.core.events import ToolResult, ToolStarted
from hames.sessions.conversation import EFFECT_UNKNOWN, NOT_RUN
from tests.scripted import Call, Turn, call, say
from tests.support import CHECK, DONE, FIX, bash, is_running, pid_in, wait_until

BLOCKED = call("blocked", reason="Which sum?")


@pytest.fixture
def signals_reach_children():
    """A test run in the background, or under nohup, would pass on its ignored signals."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGINT, signal.SIGHUP)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def three_calls(hang_at=None):
    hang = "; echo $$ > .git/pid; sleep 600"
    commands = [f"echo {number} | tee -a ran" + hang * (number == hang_at) for number in range(3)]
    return Turn(calls=[Call("bash", {"command": command}) for command in commands], reasoning="All at once.")


@pytest.mark.usefixtures("signals_reach_children")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.parametrize("point", range(3))
def test_parallel_calls_that_were_stopped_are_answered_and_never_run_again(pit, server, wire, point, number):
    pit.configure(wire=wire)
    server.script(three_calls(point))
    with pit.start("run", "go") as process:
        pid = pid_in(pit.root / ".git/pid")
        process.send_signal(number)
        screen, _ = process.communicate()
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert f"blocked: Interrupted. Go on with: hames run --resume {pit.log_path().stem}" in screen
    wait_until(lambda: not is_running(pid))

    outcome = pit.resume(DONE)

    assert server.requests[-1].results == [*"012"[:point], EFFECT_UNKNOWN, *[NOT_RUN] * (2 - point)]
    assert pit.read("ran").split() == list("012"[: point + 1])
    assert outcome.changed == ["ran"]


@pytest.mark.parametrize(("kind", "results"), [(ToolStarted, [EFFECT_UNKNOWN]), (ToolResult, ["0"])])
def test_an_interruption_between_two_steps_leaves_the_calls_paired(pit, server, kind, results):
    def interrupt(event):
        if isinstance(event, kind):
            raise KeyboardInterrupt

    assert pit.work(three_calls(), show=interrupt).exit_code == 130
    pit.resume(DONE)
    assert server.requests[-1].results == [*results, NOT_RUN, NOT_RUN]


@pytest.mark.usefixtures("signals_reach_children")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_stopping_hames_in_mid_reply_ends_its_background_jobs(pit, server, tmp_path, number):
    server.script(bash("echo $$ > .git/pid; sleep 600", background=True), say("Hm", cut_at=0.5, then="hang"))
    with pit.start("run", "go") as process:
        pid = pid_in(pit.root / ".git/pid")
        wait_until(lambda: len(server.requests) == 2)
        assert is_running(pid)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    wait_until(lambda: not is_running(pid))
    assert pit.resume(DONE).state == "no-op"


def test_calls_after_blocked_are_not_run(pit, server):
    pit.work(Turn(calls=BLOCKED.calls + FIX.calls))
    assert pit.resume(DONE, task="The first.").changed == []
    assert (server.requests[-1].results[1], server.requests[-1].last) == (NOT_RUN, "The first.")


def test_a_resumed_session_sends_the_prefix_that_it_began_with(pit, server, wire):
    pit.configure(wire=wire)
    pit.write("AGENTS.md", "Use tabs.")
    pit.work(DONE)
    pit.write("AGENTS.md", "Use spaces.")
    pit.resume(DONE, task="more", folder=pit.write("sub/x", "").parent)  # the server refuses any other prefix
    assert "Use tabs." in server.requests[1].text
    assert "Use spaces." not in server.requests[1].text


def test_continuing_keeps_the_goal_and_the_starting_tree(pit):
    first = pit.work(FIX, checks=[CHECK], max_turns=1)
    outcome = pit.resume(call("read", path="calc.py"), DONE)
    assert (outcome.session, outcome.cause, outcome.changed) == (first.session, "checks_passed", ["calc.py"])
    assert outcome.requests == 2


@pytest.mark.parametrize(
    ("earlier", "options", "checks"),
    [
        (BLOCKED, {}, ["true"]),
        (BLOCKED, {"no_check": True}, []),
        (BLOCKED, {"checks": [":"]}, [":"]),
        (DONE, {}, []),
    ],
)
def test_a_new_task_inherits_only_an_unmet_goal(pit, earlier, options, checks):
    pit.work(earlier, checks=["true"])
    assert [check.command for check in pit.resume(DONE, task="next", **options).checks] == checks


def test_resume_takes_a_prefix_of_the_id_and_continue_the_latest(pit):
    older, newer = (pit.work(DONE, task=task).session for task in ("one", "two"))
    assert pit.resume(DONE).session == newer
    assert pit.work(DONE, task="", resume=older[:8].upper()).session == older


def test_a_session_that_cannot_be_found_is_explained(pit, tmp_path):
    def refusal(**options):
        with pytest.raises(HamesError) as refused:
            pit.work(task="", **options)
        return refused.value.message

    assert "no session to continue" in refusal(continue_last=True)
    session = pit.work(DONE).session
    for unknown in ("zzz", "", "*", "../x", "a" * 500):
        assert "There is no session" in refusal(resume=unknown)
    (tmp_path / "other").mkdir()
    assert f"belongs to {pit.root}" in refusal(resume=session, folder=tmp_path / "other")
    pit.log_path().with_stem(session[:4] + "z").touch()
    assert "Give more of it" in refusal(resume=session[:4])


def test_no_check_carries_over(pit):
    pit.configure('checks = ["false"]')
    assert pit.work(FIX, no_check=True, max_turns=1).cause == "turn_limit"
    assert pit.resume(DONE).cause == "unverified"
