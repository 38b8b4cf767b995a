import json

import pytest

from hames.agent.guided.turn import CHANGE, Offer, grammar
from tests.scripted import Turn, say
from tests.scripted.referee import check_request
from tests.support import BUGGY, CHECK, FIXED

WRONG = "def add(a, b):\n    return a * b\n"
SUITE = "python -S -m unittest"
TWO_TESTS = """import unittest
from calc import add, double
class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
    def test_double(self):
        self.assertEqual(double(4), 8)
"""


def turn(action, target="", code="", text="Because."):
    return say(json.dumps({"action": action, "target": target, "text": text, "code": code}))


def write(target, code):
    return turn("write", target, code)


def offered(request, field):
    return request.body["response_format"]["json_schema"]["schema"]["properties"][field].get("enum")


@pytest.fixture(autouse=True)
def guided(pit):
    pit.configure(guided=True)


def after_rewind(server, step):
    """The server would take a rewound conversation for a rewritten one."""

    def respond(request):
        server.forget()
        return step

    return respond


def test_the_check_runs_first_and_the_run_ends_as_soon_as_it_passes(pit, server, wire):
    pit.configure(guided=True, wire=wire)

    outcome = pit.work(write("add", FIXED), checks=[CHECK])

    assert (outcome.state, outcome.verified, outcome.requests, outcome.answer) == ("success", True, 1, "Because.")
    assert "wrong sum" in server.requests[0].text
    assert BUGGY in server.requests[0].text
    assert "tools" not in server.requests[0].body
    check_request(server.requests[0])


def test_one_function_is_replaced_and_the_rest_keeps_its_bytes(pit):
    before = "\ufeff# café\r\ndef add(a, b):\r\n    return a - b\r\n\r\n\r\ndef other():\r\n    return 1\r\n"
    pit.write("calc.py", before)

    outcome = pit.work(write("add", FIXED + "def other():\n    return 2\n"), checks=[CHECK])

    assert outcome.state == "success"
    assert pit.read("calc.py") == before.replace("a - b", "a + b")


def test_a_fix_that_does_not_help_is_taken_back_and_the_question_asked_again(pit, server):
    seen = []

    def second(request):
        seen.append(pit.read("calc.py"))
        return write("add", FIXED)

    outcome = pit.work(write("add", WRONG), second, checks=[CHECK])

    assert outcome.state == "success"
    assert seen == [BUGGY]
    assert server.requests[1].messages == server.requests[0].messages


def test_when_nothing_helps_the_tree_is_left_as_it_was_with_its_evidence(pit):
    outcome = pit.work(*[write("add", WRONG)] * 10, checks=[CHECK])

    assert (outcome.state, outcome.cause, outcome.changed) == ("stalled", "checks_failed", [])
    assert [check.exit_code for check in outcome.checks] == [1]
    assert pit.read("calc.py") == BUGGY


def test_a_fix_that_mends_some_tests_is_kept(pit, server):
    pit.write("calc.py", BUGGY + "def double(a):\n    return a\n")
    pit.write("test_calc.py", TWO_TESTS)

    first = after_rewind(server, write("add", FIXED))
    outcome = pit.work(first, write("double", "def double(a):\n    return 2 * a\n"), checks=[SUITE])

    assert outcome.state == "success"
    assert "a + b" in server.requests[1].text


def test_every_other_try_must_look_somewhere_new(pit, server):
    pit.write("calc.py", BUGGY + "def double(a):\n    return 2 * a\n")
    pit.write("test_calc.py", TWO_TESTS)

    pit.work(write("add", WRONG), write("double", WRONG), write("add", FIXED), checks=[SUITE])

    assert [offered(request, "target") for request in server.requests] == [
        ["add", "double"],
        ["double"],
        ["add", "double"],
    ]


@pytest.mark.parametrize(
    "target", ["test_calc.py", "test_add", "pytest.ini", "conftest.py", "../outside.py", ".git/x.py"]
)
@pytest.mark.parametrize("checks", [[SUITE], []])
def test_only_what_was_offered_can_be_written(pit, server, target, checks):
    pit.write("calc.py", BUGGY + "def double(a):\n    return 2 * a\n")
    pit.write("test_calc.py", TWO_TESTS)

    outcome = pit.work(write(target, "pass\n"), task="fix test_calc.py", checks=checks, max_turns=1)

    assert outcome.changed == []
    assert not (pit.root / "../outside.py").exists()
    assert not (pit.root / ".git/x.py").exists()


@pytest.mark.parametrize("bad", [say("not a turn"), turn("answer"), Turn(text='{"action": "wri', stop="length")])
def test_a_turn_of_the_wrong_shape_is_one_more_failed_try(pit, bad):
    assert pit.work(bad, write("add", FIXED), checks=[CHECK]).state == "success"


def test_a_missing_module_can_be_created(pit):
    (pit.root / "calc.py").unlink()

    outcome = pit.work(write("calc.py", FIXED), checks=[CHECK])

    assert (outcome.state, outcome.changed) == ("success", ["calc.py"])


def test_a_question_is_answered_and_can_change_nothing(pit, server):
    outcome = pit.work(turn("answer", text="It subtracts."), task="What does add do?")

    assert (outcome.state, outcome.answer) == ("no-op", "It subtracts.")
    assert offered(server.requests[0], "action") == ["answer"]
    assert BUGGY in server.requests[0].text


def test_a_file_that_was_not_shown_can_be_read(pit, server):
    pit.write("test_calc.py", TWO_TESTS)

    outcome = pit.work(turn("read", "test_calc.py"), turn("answer", text="Two."), task="How many tests are there?")

    assert outcome.answer == "Two."
    assert "def test_double" not in server.requests[0].text
    assert "def test_double" in server.requests[1].last


def test_with_no_check_a_change_ends_unverified(pit):
    outcome = pit.work(write("add", FIXED), turn("answer", text="Fixed."), task="make add add")

    assert (outcome.state, outcome.verified, outcome.changed, outcome.answer) == (
        "success",
        False,
        ["calc.py"],
        "Fixed.",
    )


def test_checks_that_already_passed_do_not_end_the_task_and_a_change_that_breaks_them_is_taken_back(pit, server):
    pit.write("calc.py", FIXED)
    double = "def double(a):\n    return 2 * a\n"
    steps = write("add", WRONG), write("calc.py", double), turn("answer")

    outcome = pit.work(*steps, task="add a function double", checks=[CHECK])

    assert (outcome.state, outcome.verified, outcome.requests) == ("success", True, 3)
    assert pit.read("calc.py") == f"{FIXED}\n\n{double}"
    assert offered(server.requests[1], "action") == ["write"]


def test_paths_are_the_projects_when_started_in_a_subfolder(pit):
    folder = pit.write("docs/notes.txt", "notes\n").parent

    assert pit.work(write("add", FIXED), checks=[f"cd .. && {CHECK}"], folder=folder).changed == ["calc.py"]


def test_a_session_can_move_between_guided_and_free_seats(pit, server):
    pit.work(write("add", WRONG), checks=[CHECK], max_turns=1)
    pit.configure()
    server.forget()
    pit.resume(say("I can't."), max_turns=1)
    assert "tools" in server.requests[-1].body
    pit.configure(guided=True)
    server.forget()

    assert pit.resume(write("add", FIXED)).state == "success"


def test_a_failure_that_leads_to_no_source_ends_blocked_before_any_spend(pit):
    (pit.root / "calc.py").unlink()

    outcome = pit.work(checks=["false"])

    assert (outcome.state, outcome.requests) == ("blocked", 0)


def test_tests_that_sit_beside_the_code_are_not_on_offer(pit, server):
    pit.write("calc.py", BUGGY + "def test_add():\n    assert add(2, 3) == 5\ntest_add()\n")

    pit.work(*[write("add", WRONG)] * 5, checks=["python -S calc.py"], max_turns=5)

    assert {name for request in server.requests for name in offered(request, "target")} == {"add"}


def test_an_edit_that_the_user_makes_while_the_model_thinks_is_not_overwritten(pit):
    def slow_fix(request):
        pit.write("calc.py", BUGGY + "# mine\n")
        return write("add", FIXED)

    assert pit.work(slow_fix, checks=[CHECK]).state == "blocked"
    assert pit.read("calc.py") == BUGGY + "# mine\n"


@pytest.mark.parametrize(
    ("task", "actions"), [("It subtracts. Fix it.", ["write"]), ("Thanks. Add is fine now?", ["write", "answer"])]
)
def test_after_an_answer_an_order_to_change_cannot_be_answered_in_words(pit, server, task, actions):
    pit.work(turn("answer"), task="What does add do?")
    pit.resume(write("add", FIXED), turn("answer"), task=task)
    assert offered(server.requests[1], "action") == actions


def test_the_prose_of_a_plain_change_is_bounded():
    root, *rules = grammar(Offer(CHANGE, {"calc.py": None}, new_files=True)).splitlines()
    assert " why " not in root
    assert "{1,300}" in next(rule for rule in rules if rule.startswith("clause"))
