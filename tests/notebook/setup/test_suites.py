import subprocess

import pytest

SCRIPT = '{"scripts": {"test": "vitest run"}}'
UNITTEST = "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        pass\n"


@pytest.fixture
def found(init, pit):
    (pit.root / "Makefile").unlink()

    def plan_for(files, start=""):
        init.lay_out(files)
        return init.preview(start=start).plan

    return plan_for


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "\ufeff[tool.pytest.ini_options]\r\n"}, "python3 -m pytest -q"),
        ({"requirements-dev.txt": "pytest>=8", "poetry.lock": ""}, "poetry run python -m pytest -q"),
        ({"pytest.ini": "", "uv.lock": ""}, "uv run --no-sync python -m pytest -q"),
        ({"tests/a/test_a.py": "def test_a(): pass", ".venv/pyvenv.cfg": ""}, ".venv/bin/python -m pytest -q"),
        ({"pytest.ini": "", "src/lib/__init__.py": ""}, "PYTHONPATH=src python3 -m pytest -q"),
        ({"manage.py": "from django.core import management"}, "python3 manage.py test"),
        ({"package.json": "\ufeff" + SCRIPT}, "npm test"),
        ({"package.json": SCRIPT, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": SCRIPT, "bun.lockb": b"\0"}, "bun run test"),
        ({"package.json": '{"packageManager": "yarn@4.1.0", ' + SCRIPT[1:], "bun.lock": ""}, "yarn test"),
        ({"Cargo.toml": "[package]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace"),
        ({"go.mod": ""}, "go test ./..."),
        ({"pom.xml": ""}, "mvn -q test"),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw -q test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew test"),
        ({"App.sln": ""}, "dotnet test"),
        ({"makefile": "check test : all\r\n"}, "make test"),
    ],
)
def test_the_usual_ecosystems(found, files, command):
    plan = found(files)
    assert (plan.checks, plan.warnings) == ([command], [])


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
        {"package.json": '{"scripts": ["test"]}'},
        {"Makefile": ".PHONY: test\ntest := 1\ntest ::= 2\ntest-all:\n\ttest -f a: b\n# test:\n"},
        {"pyproject.toml": "# one day, pytest\n"},
    ],
)
def test_with_none_it_says_so_and_writes_no_config(found, files):
    plan = found(files)
    assert plan.checks == []
    assert plan.warnings[0].startswith("No test command was found")
    assert ".hames/config.toml" not in [change.name for change in plan.changes.values()]


def test_a_damaged_package_file_is_named(found):
    assert found({"package.json": '{"a": 1,}'}).warnings[0].startswith("package.json was passed over: it is not valid")


def test_the_projects_own_target_wins_and_the_others_are_named(found):
    plan = found({"Makefile": "test:\n", "go.mod": "", "package.json": SCRIPT})
    assert plan.checks == ["make test"]
    assert plan.warnings[0].endswith("go test ./...; npm test")


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"test_a.py": UNITTEST}, ""),
        ({"tests/a_test.py": UNITTEST}, ""),
        ({"test/test_a.py": UNITTEST}, ""),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, ""),
        ({'-it\'s $(a) "б"/test_a.py': UNITTEST}, '-it\'s $(a) "б"'),  # noqa: RUF001
    ],
)
def test_a_unittest_command_really_finds_the_tests(found, pit, files, start):
    [command] = found(files, start).checks
    assert "Ran 1 test" in subprocess.run(command, shell=True, cwd=pit.root, capture_output=True, text=True).stderr
