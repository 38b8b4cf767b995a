import pytest

from tests.scripted import call
from tests.support import BUGGY, CHECK, DONE, FIX, bash


@pytest.mark.parametrize("path", ["calc.py", "docs/../calc.py", "docs/link"])
def test_an_edit_out_of_scope_is_refused(pit, path):
    (pit.write("docs/a.md", "").parent / "link").symlink_to("../calc.py")
    steps = call("edit", path=path, old="-", new="+"), call("write", path="docs/new/b.md", content="b")
    outcome = pit.work(*steps, DONE, scope=["docs/"])
    assert "outside the scope" in pit.results()[0]
    assert (outcome.state, outcome.changed, pit.read("calc.py")) == ("success", ["docs/new/b.md"], BUGGY)


def test_a_change_out_of_scope_by_the_shell_prevents_success(pit, server):
    outcome = pit.work(FIX, bash("touch stray"), *[DONE] * 3, scope=["*.py"], checks=[CHECK])
    assert (outcome.state, outcome.cause, outcome.verified) == ("stalled", "out_of_scope", False)
    assert "stray" in server.requests[-1].last


def test_it_can_be_put_right(pit):
    outcome = pit.work(FIX, bash("touch stray"), DONE, bash("rm stray"), DONE, scope=["*.py"], checks=[CHECK])
    assert (outcome.state, outcome.changed) == ("success", ["calc.py"])


def test_a_continued_run_keeps_its_scope(pit):
    pit.work(bash("touch stray"), call("blocked", reason="Hm"), scope=["*.py"])
    assert pit.resume(*[DONE] * 3).cause == "out_of_scope"


def test_a_report_that_the_checks_write_is_not_a_stray(pit):
    assert pit.work(FIX, DONE, scope=["calc.py"], checks=[f"{CHECK} && touch report.xml"]).state == "success"


def test_a_pattern_is_from_the_starting_folder(pit):
    folder = pit.write("sub/a.py", "").parent
    steps = call("write", path="a.py", content="a"), call("write", path="../calc.py", content="")
    assert pit.work(*steps, DONE, scope=["*.py"], folder=folder).changed == ["sub/a.py"]


def test_a_misspelt_scope_is_named(pit):
    pit.write("app/[id]/page.tsx", "")
    pit.work(DONE, scope=["scr/**", "clac.py", "calc.py", "*.md", "app/new*/x", "app/[id]/page.tsx", "!gone/**", "."])
    warnings = [event["text"] for event in pit.events() if "scope's" in event.get("text", "")]
    assert [text.split("`")[1] for text in warnings] == ["scr", "clac.py"]


def test_a_run_that_its_scope_kept_from_any_change_is_blocked(pit):
    outcome = pit.work(FIX, DONE, scope=["*.pyy"])
    assert (outcome.state, outcome.cause) == ("blocked", "permission_refused")
    assert "calc.py is outside the scope of this run, which is **/*.pyy" in outcome.reason
    assert pit.resume(FIX, DONE, scope=["*.py"]).changed == ["calc.py"]
