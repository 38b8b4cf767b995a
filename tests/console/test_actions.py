"""What a person can do from a browser."""

import json
import threading

import pytest
from playwright.sync_api import expect

from hames.core.project import Project
from tests.cli.chat.conftest import Terminal
from tests.console.browsing import PATIENCE_MS
from tests.scripted import Turn, say
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, bash, wait_until

pytestmark = pytest.mark.xdist_group("console")


def start(visit, pit, text, **fields):
    page = visit.go(f"projects/{Project.around(pit.root).key}")
    page.fill("[name=text]", text)
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    visit.press("Start a run")
    return page


def test_a_run_is_started_followed_live_approved_steered_and_continued(pit, open_console):
    pit.configure("permissions.ask = ['touch']")
    go_on = threading.Event()
    pit.server.script(bash("touch yes"), bash("touch no"), lambda request: go_on.wait(60) and FIX, DONE, say("Twice."))
    visit = open_console()
    page = start(visit, pit, "Fix the sum.", check=CHECK, seat="nowhere")
    visit.see("There is no seat 'nowhere'", ".refusal")
    assert (page.input_value("[name=text]"), [*pit.home.glob("sessions/*/*")]) == ("Fix the sum.", [])
    page.fill("[name=seat]", "")
    page.fill("[name=max_usd]", "-1")
    visit.press("Start a run")
    visit.see("The limit must be", ".refusal")
    page.fill("[name=max_usd]", "")
    visit.press("Start a run")

    visit.see("touch yes", ".question code")
    visit.press("Allow")
    visit.see("touch no", ".question")
    page.fill("[name=reason]", "Leave that alone.")
    visit.press("Allow")
    visit.see("A reason goes only with a refusal", ".refusal")
    visit.press("Refuse")
    wait_until(lambda: len(pit.server.requests) == 3)
    visit.see("running", "#standing")
    page.fill("textarea", "Keep it short.")
    page.keyboard.press("Control+Enter")
    visit.see("Sent.", "#asks")
    visit.see("$0.000280; 2 requests", "#standing")
    go_on.set()
    visit.see("success (verified)", "#standing")
    visit.see("return a + b", "#inspector .added")

    assert [(pit.root / name).exists() for name in ("yes", "no")] == [True, False]
    assert all(text in pit.server.requests[-1].text for text in ("Leave that alone.", "Keep it short."))
    page.locator("#standing[data-live='0']").wait_for()
    page.fill("textarea", "How often did you ask?")
    visit.press("Send")
    visit.see("no-op", "#standing")
    assert page.locator("#rows > ol > li").count() == len(pit.events())


def test_a_run_that_is_out_of_money_waits_under_its_own_title_and_goes_on_with_more(pit, open_console):
    session = pit.work(task="Fix the sum.", max_usd=0).session
    pit.resume(task="go on")
    pit.work(DONE, task="go on")
    visit = open_console()
    visit.go().locator(".item").get_by_role("link", name="Fix the sum.").click()
    pit.server.forget()
    pit.server.script(FIX, DONE)
    visit.page.fill("[name=max_usd]", "$1")
    visit.press("Send")
    visit.see("success", "#standing")
    assert session in visit.page.url
    visit.press("Send")
    visit.see("Type a message.", ".refusal")


def test_a_run_can_be_stopped(pit, open_console):
    pit.configure("hooks.SessionEnd = [{ hooks = [{ type = 'command', command = 'sleep 1' }] }]")  # a slow close
    pit.server.script(Turn("Thinking", cut_at=0.5, then="hang"))
    visit = open_console()
    start(visit, pit, "Take your time.")
    visit.press("Stop")
    visit.see("blocked", "#standing")
    assert not any(words in visit.page.inner_text("#asks") for words in ("Stop", "next step", "elsewhere"))
    assert pit.events("outcome")[0]["outcome"]["cause"] == "interrupted"


@pytest.mark.parametrize("command", ["run", "chat"])
def test_a_question_at_a_terminal_is_answered_and_its_session_gets_mail(pit, open_console, command):
    pit.configure("permissions.ask = ['touch']")
    pit.server.script(bash("touch yes"), DONE)
    terminal = Terminal(pit.root, command, "Touch it.")
    try:
        terminal.see("touch yes")
        wait_until(lambda: pit.events("asking"))
        visit = open_console()
        visit.go()
        visit.follow("Touch it.")
        visit.page.fill("textarea", "Main has moved.")
        visit.press("Send")
        visit.see("1 message unread", "#standing")
        visit.press("Allow")
        terminal.see("success")
    finally:
        terminal.process.close(force=True)
    assert (pit.root / "yes").exists()
    assert [event["sender"] for event in pit.events("user") if "Main has moved." in event["text"]] == ["session"]


def test_a_claim_is_rejected_worked_again_and_accepted(pit, open_console):
    task = json.loads(pit.hames("task", "new", "Fix the sum", "--check", CHECK, "--json").stdout)["id"]
    pit.work(FIX, DONE, task="", task_id=task)
    visit = open_console()
    page = visit.go()
    visit.follow("Fix the sum")
    visit.see("On the code as it is now.")
    assert "`" not in page.inner_text("main")
    visit.press("Reject")
    visit.see("Say what is wrong", ".refusal")
    page.fill("[name=findings]", "It has no comment.\n\nIt has no test.")
    visit.press("accept")
    visit.see("Findings go only with a rejection", ".refusal")
    visit.press("Reject")

    pit.server.forget()
    pit.server.script(bash("echo '# adds' >> calc.py"), DONE)
    visit.press("Start a run")
    visit.see("success", "#standing")
    assert "It has no test." in pit.server.requests[-1].text
    visit.follow(f"task {task}")
    pit.write("calc.py", BUGGY)
    visit.press("accept")
    visit.see("the acceptance is refused", ".refusal")
    output = page.locator("#output pre", has_text="wrong sum")
    expect(output).to_be_in_viewport(ratio=1)
    assert output.evaluate("pre => pre.clientWidth > 700 && pre.scrollHeight == pre.clientHeight")
    pit.write("calc.py", FIXED)
    visit.press("accept")
    visit.see("Accepted by human")

    assert page.locator(".strip b").all_inner_texts() == ["created", "claimed", "rejected", "claimed", "accepted"]
    assert page.locator("section:has(h2:text('Runs')) tbody tr").count() == 2
    visit.see("in 4 requests")


def test_a_direction_is_picked_from_previews_that_run_nothing_and_read_nothing(pit, open_console, site):
    page = f"<link rel=stylesheet href=look.css><h1>$n</h1><img src={site.url}/x><script>alert(1)</script>"
    files = {"direction.md": "Be $n.", "preview.html": page, "look.css": "h1 { width: 7px }"}
    make = "mkdir -p $d" + "".join(f'; echo "{text}" > $d/{name}' for name, text in files.items())
    pit.work(bash(f"for n in bold calm; do d=.agents/lanes/design/1/$n; {make}; done"), DONE, lane="design")
    folder = pit.root / ".agents/lanes/design/1/bold"
    (folder / "link").symlink_to(pit.root / "calc.py")
    (folder / ".env").write_text("KEY=dummy")
    visit = open_console()
    visit.go()
    visit.follow("The design lane")
    expect(visit.page.frame_locator("iframe").first.locator("h1")).to_have_css("width", "7px", timeout=PATIENCE_MS)
    preview = visit.page.locator("iframe").first.evaluate("frame => frame.src")
    visit.press("Pick calm")
    visit.see("picked", ".badge")
    assert json.loads(pit.hames("lane", "list", "--json").stdout)["lanes"][0]["picked"] == "calm"

    for name in ("link", ".env", "..%2Fcalm%2Fdirection.md", "%2E%2E%2F" * 5 + "calc.py", "%00"):
        assert visit.context.request.get(preview.replace("preview.html", name)).status == 404
    visit.page.goto(preview)
    assert visit.page.evaluate("origin") == "null"
    assert site.visits == []
    assert any("sandboxed" in trouble for trouble in visit.troubles)
    blocked = ("sandboxed", "Content Security Policy", site.url)
    visit.troubles[:] = [trouble for trouble in visit.troubles if not any(words in trouble for words in blocked)]
