"""The test command, as `checks` in the project's config."""

import json
import shlex
import tomllib

from hames.config.load import Document, as_loaded
from hames.config.policy_files import PROJECT_CONFIG
from hames.notebook.setup import marks
from hames.notebook.setup.marks import TOML
from hames.notebook.setup.plan import Obstacle, Plan
from hames.notebook.setup.suites import Folder, commands_for


def add_checks(plan: Plan) -> None:
    """Checks that are there stay, even ours, since another machine may have reason to guess otherwise."""
    with plan.attempt(PROJECT_CONFIG):
        text, path = plan.read(PROJECT_CONFIG), plan.real(PROJECT_CONFIG)
        if (checks := settings_in(text).get("checks")) is not None:
            plan.checks = [check if isinstance(check, str) else check["command"] for check in checks]
            plan.put(path, text, text)
        elif part := marks.find_marked(text or "", TOML, PROJECT_CONFIG):
            if part.is_edited:
                plan.warnings.append(f"The block in {PROJECT_CONFIG} has been edited, so it stays as it is.")
        elif not (commands := _test_commands(plan)):
            plan.warnings.append(f'No test command was found. Put yours in {PROJECT_CONFIG}: checks = ["COMMAND"]')
        else:
            plan.checks = commands[:1]
            block = marks.marked(f"checks = {json.dumps(plan.checks, ensure_ascii=False)}", TOML)
            plan.put(path, text, marks.added(text, block, first=True))  # after a [table] it would belong to that
            if others := "; ".join(commands[1:]):
                plan.warnings.append(f"Other test commands were found, which you can add to the checks: {others}")


def remove_checks(plan: Plan) -> None:
    with plan.attempt(PROJECT_CONFIG):
        text = plan.read(PROJECT_CONFIG) or ""
        if not (part := marks.find_marked(text, TOML, PROJECT_CONFIG)):
            return
        after = marks.without(text, part)
        if part.is_edited:
            plan.warnings.append(f"The block in {PROJECT_CONFIG} has been edited, so it stays.")
        elif settings_in(after) == {key: value for key, value in settings_in(text).items() if key != "checks"}:
            plan.put(plan.real(PROJECT_CONFIG), text, after)  # otherwise the marks were inside a string


def settings_in(text: str | None) -> Document:
    try:
        return tomllib.loads(as_loaded(text or ""))
    except tomllib.TOMLDecodeError as error:
        raise Obstacle(f"it would not be valid TOML ({error})") from None


def _test_commands(plan: Plan) -> list[str]:
    """Those of the project's top, or else of the first folder on the way down to the user that has any."""
    for path in plan.project.folders:
        name = str(path.relative_to(plan.root))
        if name.isprintable() and (commands := commands_for(Folder(plan, path))):
            if path == plan.root:
                return commands
            return [f"cd {shlex.quote(f'./{name}')} && {command}" for command in commands]
    return []
