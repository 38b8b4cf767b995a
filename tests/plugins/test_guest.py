import pytest

from tests.support import BUGGY, CHECK, FIXED

REPAIR = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"


@pytest.fixture
def visit(pit, install):
    """The guest is a shell script, with its task in $1."""

    def visit(script, *flags, task="fix it"):
        install(guests=f"[Guest(name='visitor', command=['sh', '-c', {script!r}, 'sh', '{{task}}'])]")
        return pit.run(task, "--agent", "visitor", *flags)

    return visit


def test_the_checks_decide_the_cost_is_unknown_and_undo_works(pit, visit):
    (pit.home / "config.toml").unlink()  # a guest needs no seat
    outcome = visit(f"{REPAIR}; echo Mended.", "--check", CHECK)
    wanted = {"agent": "visitor", "seat": None, "cause": "checks_passed", "verified": True, "answer": "Mended."}
    wanted |= {"changed": ["calc.py"], "cost_usd": None, "unpriced_requests": 1}
    assert {key: outcome[key] for key in wanted} == wanted
    assert pit.read("calc.py") == FIXED
    assert pit.hames("undo").returncode == 0
    assert pit.read("calc.py") == BUGGY


def test_a_failure_is_handed_back_with_the_task(pit, visit):
    script = f'case "$1" in "fix it"*"wrong sum"*) {REPAIR};; *) echo "# tried" >> calc.py;; esac'
    outcome = visit(script, "--check", "printf 'a\\0b'; " + CHECK.replace("wrong sum", 'wrong " "sum'))
    assert (outcome["cause"], outcome["requests"]) == ("checks_passed", 2)


def test_a_claim_of_success_counts_for_nothing(visit):
    outcome = visit("echo '# tried' >> calc.py; echo All tests pass.", "--check", CHECK)
    assert (outcome["verified"], outcome["checks"][0]["exit_code"]) == (False, 1)
    assert outcome["exit"] != 0


def test_a_crash_is_blocked_even_if_the_work_was_done(visit):
    outcome = visit(f"{REPAIR}; echo out of memory >&2; exit 7", "--check", CHECK)
    assert (outcome["state"], outcome["cause"], outcome["changed"]) == ("blocked", "guest_failed", ["calc.py"])
    assert outcome["reason"] == "visitor exited 7: out of memory"


def test_the_task_stays_text(pit, visit):
    task = 'it\'s $(touch made) `touch made` "{task}" é'
    assert visit('printf %s "$1"', task=task)["answer"] == task
    assert not (pit.root / "made").exists()


def test_a_guest_is_told_its_role(visit):
    answer = visit('printf %s "$1"', "--role", "plan")["answer"]
    assert answer.startswith("Your job is to plan")
    assert "fix it" in answer


def test_a_guest_is_in_the_sandbox(pit, visit, outside, sandbox):
    outcome = visit(f"cat {outside}/diary; {REPAIR}; true", "--read-only", "--sandbox", sandbox)
    assert "calc.py" in outcome["answer"]
    assert "private words" not in outcome["answer"]
    assert pit.read("calc.py") == BUGGY


def test_the_time_limit_ends_a_guest(visit):
    assert visit("sleep 600", "--max-seconds", "1")["cause"] == "time_limit"


def test_a_budget_and_an_unknown_guest_are_refused(pit, install):
    install(guests="[Guest(name='visitor', command=['touch', 'came', '{task}'])]")
    done = pit.hames("run", "fix it", "--agent", "visitor", "--max-usd", "1")
    assert (done.returncode, "can't see what visitor spends" in done.stderr) == (2, True)
    assert "Did you mean 'visitor'?" in pit.hames("run", "fix it", "--agent", "vistor").stderr
    assert not (pit.root / "came").exists()


def test_a_resumed_session_stays_with_its_guest(install, play):
    install(guests='[Guest(name="echo", command=["echo", "{task}"])]')
    play(flags=["--agent", "echo"])
    assert play(flags=["--continue"])["agent"] == "echo"
