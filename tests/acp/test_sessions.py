"""Opening, choosing, loading, stopping and closing."""

import json

import pytest

from hames.acp import listing
from tests.acp.editor import outcome_of, refused
from tests.scripted import say
from tests.support import BUGGY, CHECK, DONE, FIX, bash, is_running, pid_in, wait_until

SLEEP = bash("echo $$ > pid; exec sleep 300")


def test_bad_requests_are_refused_and_the_server_lives_on(pit, launch):
    editor, cwd = launch(), str(pit.root)
    assert editor.hello.protocol_version == 1
    assert editor.hello.agent_capabilities.load_session
    editor.process.stdin.write(b"not json\n")
    for folder in ("project", f"{cwd}/missing", "/\0"):
        with refused("absolute path"):
            editor.call("new_session", cwd=folder)
    with refused("is not open"):
        editor.prompt("hello", session="../nothing")
    with refused("no session '../nothing'"):
        editor.call("load_session", cwd=cwd, session_id="../nothing")
    with refused("cursor"):
        editor.call("list_sessions", cursor="-1")
    pit.configure(api_key_env="UNSET_KEY")
    with refused("needs a key") as caught:
        editor.new()
    assert (caught.value.code, caught.value.data) == (-32602, {"code": "missing_key"})
    assert not list(pit.home.glob("sessions/*/*"))
    pit.configure()
    editor.new()
    assert editor.prompt("hello", steps=[DONE]).stop_reason == "end_turn"


def test_it_needs_pipes(pit):
    done = pit.hames("acp")
    assert (done.returncode, done.stdout) == (2, "")
    assert "needs pipes" in done.stderr


def test_a_mistyped_seat_is_named_at_the_start_and_opens_no_session(pit, launch):
    assert "no seat" not in pit.hames("acp", "--seat", "test").stderr
    editor = launch("--seat", "tset")
    assert "There is no seat 'tset'. Did you mean 'test'?" in editor.stderr
    with refused("mean 'test'"):
        editor.new()


def test_what_a_plugin_prints_stays_out_of_the_protocol(pit, launch, tmp_path, monkeypatch):
    about = tmp_path / "site/noisy-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: noisy\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[hames]\nnoisy = noisy\n")
    (tmp_path / "site/noisy.py").write_text("import os\nprint('printed')\nos.system('cat; echo echoed')\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    editor = launch()
    editor.new()
    assert editor.stderr.split() == ["printed", "echoed"]


def test_roles_are_modes_and_seats_an_option(pit, launch):
    pit.configure(f'[seats.other]\nmodel = "other-model"\nbase_url = "{pit.server.url}"')
    editor = launch()
    session = editor.new()
    assert editor.opened.modes.current_mode_id == "implement"
    assert {"plan", "explore"} < {mode.id for mode in editor.opened.modes.available_modes}
    for option, value, words in [("role", "plam", "mean 'plan'"), ("seat", "othr", "mean 'other'"), ("x", "y", "'x'")]:
        with refused(words):
            editor.call("set_config_option", session_id=session, config_id=option, value=value)
    editor.call("set_session_mode", session_id=session, mode_id="plan")
    chosen = editor.call("set_config_option", session_id=session, config_id="seat", value="other")
    assert [option.current_value for option in chosen.config_options] == ["plan", "other"]
    editor.prompt("fix it", steps=[FIX, DONE])
    assert pit.server.requests[-1].body["model"] == "other-model"
    assert pit.read("calc.py") == BUGGY


def test_a_session_moves_between_the_terminal_and_the_editor(pit, launch, tmp_path):
    editor, cwd = launch(), str(pit.root)
    editor.new()  # and never used, so not listed
    session = pit.work(FIX, say("Mended."), checks=[CHECK]).session
    listed = editor.call("list_sessions", cwd=cwd).sessions
    assert [(one.session_id, one.title, one.cwd) for one in listed] == [(session, "fix it", cwd)]
    assert editor.call("list_sessions", cwd=str(tmp_path)).sessions == []
    with refused("whole of the session's id"):
        editor.call("load_session", cwd=cwd, session_id=session[:6])

    editor.received.clear()
    editor.call("load_session", cwd=cwd, session_id=session)
    assert editor.text("user_message_chunk") == "fix it"
    assert editor.text().startswith("Mended.\n\n**success (verified):**")
    assert {title: card["status"] for title, card in editor.cards().items()} == dict.fromkeys(
        ["write calc.py", f"check {CHECK}"], "completed"
    )
    editor.received.clear()
    editor.call("resume_session", cwd=cwd, session_id=session)
    assert editor.text("user_message_chunk") == ""
    editor.prompt("and why?", steps=[say("The sign.")], session=session)
    assert "fix it" in pit.server.requests[-1].text

    editor.call("close_session", session_id=session)
    assert "The sign." in pit.hames("sessions", "show", session).stdout
    assert pit.work(DONE, task="thanks", resume=session).session == session


def test_the_list_comes_in_pages(pit, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 1)
    sessions = {pit.work(DONE).session for _ in range(2)}
    first = listing.page_of_sessions(None, None)
    second = listing.page_of_sessions(None, first.next_cursor)
    assert {one.session_id for one in (*first.sessions, *second.sessions)} == sessions
    assert second.next_cursor is None


def test_sessions_run_side_by_side_and_stop_one_at_a_time(pit, launch):
    editor = launch()
    slow, quick = editor.new(), editor.new()
    running = editor.begin("wait", steps=[SLEEP], session=slow)
    pid = pid_in(pit.root / "pid")
    with refused("under way"):
        editor.prompt("and this", session=slow)
    pit.server.forget()
    editor.prompt("hello", steps=[say("Hello.")], session=quick)
    assert "Hello." in editor.text(session=quick)
    assert "Hello." not in editor.text(session=slow)
    assert is_running(pid)

    pit.server.forget()
    editor.call("cancel", session_id=slow)
    following = editor.begin("never mind", steps=[say("Hmm", delay=300)], session=slow)
    response = running.result(60)
    assert (response.stop_reason, outcome_of(response)["cause"]) == ("cancelled", "interrupted")
    wait_until(lambda: not is_running(pid) and pit.server.requests[-1].last == "never mind")
    following.cancel()  # which the package sends as $/cancel_request
    wait_until(lambda: editor.text(session=slow).count("Interrupted") == 2)


@pytest.mark.parametrize("how", ["stdin", "signal"])
def test_its_end_stops_the_run_and_the_sandbox(pit, launch, how):
    editor = launch()
    editor.new()
    editor.begin("wait", steps=[SLEEP])
    pid = pid_in(pit.root / "pid")
    if how == "signal":
        editor.process.terminate()
        editor.wait(editor.process.wait())
    assert editor.hang_up() == 0
    assert not is_running(pid)
    assert json.loads(pit.log_path().read_text().splitlines()[-1])["event"]["outcome"]["cause"] == "interrupted"
