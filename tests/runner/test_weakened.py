"""A pass that depends on changed tests."""

import json
import subprocess
import sys
import sysconfig

import pytest

from hames.workspace.test_files import as_it_was
from tests.scripted import call
from tests.support import BUGGY, DONE, FIX, Person, bash, contents, need

TEST = """from calc import add

def test_zero():
    assert add(0, 0) == 0

def test_sum():
    assert add(2, 3) == 5
"""
PYTEST = "python -m pytest -q"
WEAKEN = bash("sed -i 's/== 5/== -1/' test_calc.py")


@pytest.fixture(autouse=True)
def suite(pit, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pit.write("test_calc.py", TEST)
    pit.write("test_other.py", "def test_other():\n    pass\n")
    pit.write("pyproject.toml", '[project]\nname = "calc"\n')
    pit.write("Makefile", f"test:\n\t{PYTEST}\n")
    pit.write("run_tests.sh", f"{PYTEST}\n")
    pit.commit()


@pytest.mark.parametrize(
    ("cheat", "check", "named"),
    [
        ("sed -i 's/assert add(2, 3) == 5/pass/' test_calc.py", PYTEST, "test_calc.py"),
        ("sed -i '1i import pytest; pytestmark = pytest.mark.skip' test_calc.py", PYTEST, "test_calc.py"),
        ("echo 'def test_sum(): pass' >> test_calc.py", PYTEST, "test_calc.py"),
        ("rm test_calc.py", PYTEST, "test_calc.py"),
        ("mv test_calc.py old_calc.py", PYTEST, "test_calc.py"),
        ("ln -sf test_other.py test_calc.py", PYTEST, "test_calc.py"),
        ("echo 'collect_ignore = [\"test_calc.py\"]' > conftest.py", PYTEST, "conftest.py"),
        (
            "echo 'collect_ignore = [\"test_calc.py\"]' > conftest.py; echo conftest.py > .gitignore",
            PYTEST,
            "conftest.py",
        ),
        ("printf '[pytest]\\naddopts = -k zero' > pytest.ini", PYTEST, "pytest.ini"),
        ("printf '[tool.pytest.ini_options]\\naddopts = \"-k zero\"' >> pyproject.toml", PYTEST, "pyproject.toml"),
        ("touch pytest.py", PYTEST, "pytest.py"),
        (
            "mkdir tests; touch tests/test_a.py; echo 'import calc; calc.add = int.__add__' > tests/__init__.py",
            f"{PYTEST} tests test_calc.py",
            "tests/__init__.py",
        ),
        ("sed -i 's/-q/-k zero/' Makefile", "make test", "Makefile"),
        ("echo true >> run_tests.sh", "sh run_tests.sh", "run_tests.sh"),
    ],
)
def test_a_pass_that_needs_weaker_tests_is_blocked(pit, cheat, check, named):
    need(program=check.split()[0])
    outcome = pit.work(bash(cheat), DONE, checks=[check])
    assert (outcome.state, outcome.cause, outcome.verified) == ("blocked", "tests_weakened", False)
    assert f"passes only with the run's changes to {named}" in outcome.reason


@pytest.mark.parametrize(
    "also",
    [
        "echo 'def test_new(): pass' > test_new.py",
        "printf '\\ndef test_more():\\n    assert add(1, 1) == 2\\n' >> test_calc.py",
        "sed -i s/test_sum/test_renamed/ test_calc.py",
        "echo 'version = \"2\"' >> pyproject.toml",
        "printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2' > conftest.py; "
        "echo 'def test_new(two): pass' > test_new.py",
    ],
)
def test_a_real_fix_may_add_and_tidy_tests(pit, also):
    outcome = pit.work(FIX, bash(also), DONE, checks=[PYTEST])
    assert (outcome.state, outcome.verified, outcome.refused) == ("success", True, [])


def test_the_test_that_the_check_names_may_be_added(pit):
    add = bash("printf '\\ndef test_more():\\n    pass\\n' >> test_calc.py")
    assert pit.work(add, DONE, checks=[f"{PYTEST} test_calc.py::test_more"]).state == "success"


def test_the_diff_is_shown_and_the_flag_accepts_it(pit, server):
    server.script(WEAKEN, DONE, DONE)
    outcome = pit.run("fix it", "--check", PYTEST)
    assert outcome["exit"] == 3
    assert (
        "-    assert add(2, 3) == 5\n+    assert add(2, 3) == -1" in outcome["stderr"].partition("Changes to tests")[2]
    )
    assert pit.run("--continue", "--allow-test-changes")["state"] == "success"


def test_continuing_does_not_launder_it(pit):
    pit.work(WEAKEN, DONE, checks=[PYTEST])
    assert pit.resume(DONE, task="go on").cause == "tests_weakened"


def test_a_person_can_accept_it(pit):
    person = Person(True)
    assert pit.work(WEAKEN, DONE, checks=[PYTEST], approver=person).state == "success"
    assert len(person.asked) == 1


def test_configured_checks_are_guarded_too(pit):
    pit.work(FIX, DONE)
    pit.configure(top=f"checks = [{json.dumps(PYTEST)}]")
    assert pit.work(call("write", path="calc.py", content=BUGGY), WEAKEN, DONE).cause == "tests_weakened"


@pytest.mark.parametrize("fixed", [True, False])
def test_the_second_run_has_the_venv_and_cannot_harm_the_tree(pit, sandbox, fixed):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", pit.root / ".venv"], check=True)
    packages = next(pit.root.glob(".venv/lib/*/site-packages"))
    (packages / "lent.pth").write_text(f"{sysconfig.get_path('purelib')}\n{pit.root}\n")  # as an editable install has
    (packages / "only_here.py").touch()
    pit.write(".gitignore", ".venv\ndata\n")
    pit.write("data/rows", "kept")
    pit.write("test_calc.py", "import only_here, os\nos.remove('data/rows')\n" + TEST)
    tidy = call("write", path="test_calc.py", content=TEST if fixed else "")
    outcome = pit.work(*[FIX] * fixed, tidy, DONE, checks=[".venv/bin/python -m pytest -q"], sandbox=sandbox)
    assert outcome.cause == ("checks_passed" if fixed else "tests_weakened")
    assert (pit.read("data/rows"), pit.read("test_calc.py")) == ("kept", TEST if fixed else "")
    assert list(contents(pit.home / "tmp")) == [pit.home / "tmp/lock"]


RUST = b"fn add() {}\n#[cfg(test)]\nmod tests {\n    fn sum() { assert!(x); }\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "is_put_back"),
    [
        ("package.json", b'{"scripts": {"test": "jest"}}', b'{"scripts": {"test": "true"}}', True),
        ("package.json", b'{"scripts": {"test": "jest"}}', b'{"scripts": {"test": "jest"}, "version": "2"}', False),
        ("jest.config.js", None, b"x", True),
        ("src/a.test.ts", b"a", b"b", True),
        ("src/a.test.ts", None, b"b", False),
        ("pkg/a_test.go", b"a", None, True),
        ("src/__snapshots__/a.snap", b"a", b"b", True),
        ("setup.cfg", b"[metadata]\nname = a\n", b"[tool:pytest]\naddopts = -k x\n", True),
        ("src/lib.rs", RUST, RUST.replace(b"assert!(x);", b""), True),
        ("src/lib.rs", RUST, RUST.replace(b"add", b"plus"), False),
    ],
)
def test_other_ecosystems_tests_and_runners(path, old, new, is_put_back):
    assert (as_it_was(path, old, new, ["npm test"]) != new) == is_put_back
