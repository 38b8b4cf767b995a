"""Guesses a folder's test command from its files. Nothing is run, and no text of theirs goes into the command."""

import json
import os
import re
from itertools import chain, islice
from pathlib import Path

from hames.core.walk import walk
from hames.notebook.setup.plan import Plan

MOST_TESTS_READ = 20
MAKE_TARGET = r"(?m)^(?:[\w.-]+ +){0,9}test(?: +[\w.-]+){0,9} *::?(?![:=])"
TEST_FILE = r"(test_.*|.*_test|tests)\.py"
PYTEST_STYLE = r"(?m)^(?:(?:import|from) pytest|(?:async )?def test)"

Sign = tuple[str, str, str]  # the names of files, a pattern that one must hold, and what that means

TOOLS: list[list[Sign]] = [  # of each list, the first that fits
    [("GNUmakefile [Mm]akefile", MAKE_TARGET, "make test")],
    [("[Jj]ustfile .justfile", r"(?m)^@?test *:(?!=)", "just test")],
    [("Cargo.toml", r"(?m)^[ \t]*\[workspace[].]", "cargo test --workspace"), ("Cargo.toml", "", "cargo test")],
    [("go.mod", "", "go test ./...")],
    [("mvnw", "", "./mvnw -q test"), ("pom.xml", "", "mvn -q test")],
    [("gradlew", "", "./gradlew test"), ("build.gradle* settings.gradle*", "", "gradle test")],
    [("build.sbt", "", "sbt test")],
    [("*.sln *.slnx *.[cf]sproj", "", "dotnet test")],
    [("mix.exs", "", "mix test")],
    [("Package.swift", "", "swift test")],
    [("build.zig", '"test"', "zig build test")],
    [("deno.json*", r'"test"\s*:\s*"', "deno task test"), ("deno.json*", "", "deno test")],
    [("pubspec.yaml", r"sdk:\s*flutter", "flutter test"), ("pubspec.yaml", "", "dart test")],
    [(".rspec", "", "bundle exec rspec"), ("Rakefile", r"TestTask|task\W+test\b|load_tasks", "bundle exec rake test")],
    [("phpunit.*xml*", "", "vendor/bin/phpunit")],
]
PYTHON_RUNNERS: list[Sign] = [
    ("pytest.ini .pytest.ini pytest.toml conftest.py", "", "-m pytest -q"),
    ("pyproject.toml setup.cfg tox.ini Pipfile *requirements*.txt", r"(?m)^[^#\n]*\bpytest\b", "-m pytest -q"),
    ("manage.py", "django", "manage.py test"),
]
PYTHONS: list[Sign] = [
    ("uv.lock", "", "uv run --no-sync python"),  # to sync takes the network, which the sandbox lacks
    (".venv/pyvenv.cfg", "", ".venv/bin/python"),
    ("venv/pyvenv.cfg", "", "venv/bin/python"),
    ("poetry.lock", "", "poetry run python"),
    ("pdm.lock", "", "pdm run python"),
    ("Pipfile", "", "pipenv run python"),
]
NODE_MANAGERS: list[Sign] = [
    *(("package.json", rf'"packageManager"\s*:\s*"{name}@', name) for name in ("npm", "pnpm", "yarn")),
    ("package.json", r'"packageManager"\s*:\s*"bun@', "bun run"),  # `bun test` would ignore the script
    ("pnpm-lock.yaml", "", "pnpm"),
    ("yarn.lock", "", "yarn"),
    ("bun.lock bun.lockb", "", "bun run"),
]


class Folder:
    def __init__(self, plan: Plan, path: Path) -> None:
        self.path = path
        self._plan = plan

    def text(self, name: str | Path) -> str:
        return self._plan.peek(str(self.path / name))

    def warn(self, name: str, why: str) -> None:
        self._plan.warnings.append(f"{self._plan.spell(self.path / name)} was passed over: {why}.")

    def first(self, signs: list[Sign]) -> str | None:
        for names, pattern, meaning in signs:
            paths = (path for name in names.split() for path in self.path.glob(name))
            if any(not pattern or re.search(pattern, self.text(path)) for path in paths):
                return meaning
        return None


def commands_for(folder: Folder) -> list[str]:
    """The likeliest first."""
    return [*filter(None, [*map(folder.first, TOOLS), _python(folder), _node(folder)])]


def _node(folder: Folder) -> str | None:
    try:
        script = json.loads(folder.text("package.json") or "{}").get("scripts", {}).get("test", "").strip()
    except (ValueError, RecursionError) as error:
        folder.warn("package.json", f"it is not valid JSON ({error})")
        return None
    except AttributeError:  # not the shape that has a script
        return None
    return f"{folder.first(NODE_MANAGERS) or 'npm'} test" if script and "no test specified" not in script else None


def _python(folder: Folder) -> str | None:
    runner = folder.first(PYTHON_RUNNERS) or _runner_by_style(folder)
    if not runner:
        return None
    if python := folder.first(PYTHONS):
        return f"{python} {runner}"
    has_packages_in_src = any(folder.path.glob("src/*/__init__.py"))  # which no environment of its own has installed
    return f"PYTHONPATH=src python3 {runner}" if has_packages_in_src else f"python3 {runner}"


def _runner_by_style(folder: Folder) -> str | None:
    below = (Path(entry) for name in ("tests", "test") for entry in walk(folder.path / name))
    paths = chain(sorted(folder.path.iterdir()), below)
    if not (tests := [*islice((one for one in paths if re.fullmatch(TEST_FILE, one.name)), MOST_TESTS_READ)]):
        return None
    text = "\n".join(map(folder.text, tests))
    if re.search(PYTEST_STYLE, text) or "unittest" not in text:
        return "-m pytest -q"
    # unittest looks only in packages and for test*.py, unless it is told otherwise
    top, *deeper = tests[0].relative_to(folder.path).parts
    options = ""
    if deeper and not os.path.exists(folder.path / top / "__init__.py"):
        options += f" -s {top}"
    if not tests[0].name.startswith("test"):
        options += " -p '*_test.py'"
    return f"-m unittest discover{options}" if options else "-m unittest"
