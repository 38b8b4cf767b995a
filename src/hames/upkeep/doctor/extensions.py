"""Whether hooks and MCP servers could start, and hooks would be reached. None is run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from hames.config.policy_files import from_the_top
from hames.core.secrets import Secrets
from hames.core.text import count, one_line
from hames.extensions.hooks.matchers import slips
from hames.extensions.mcp.remote import UnusableError
from hames.extensions.mcp.settings import Settings
from hames.guard.environment import for_servers
from hames.upkeep.doctor.subject import Findings, Problem, Subject
from hames.upkeep.looking import NO_PROJECT

PLAIN_PATH = r"""["']?([\w.~-]*/[\w./-]+)["']?(\s|$)"""  # with no more of the shell's syntax


def check(subject: Subject) -> Findings:
    config = subject.config
    yield from (Problem(*slip) for slip in slips(config.hooks, subject.supplies.tool_names))
    yield from _hook_problems(subject)
    yield from _server_problems(subject)
    servers = sum(server.enabled for server in config.mcp.values())
    yield f"{count(len(config.every_hook), 'hook')} and {count(servers, 'MCP server')} are in force."


def _hook_problems(subject: Subject) -> Iterator[Problem]:
    for hook in subject.config.every_hook:
        if not (found := re.match(PLAIN_PATH, from_the_top(hook.command).strip())):
            continue
        named = os.path.expanduser(found[1])
        if subject.project == NO_PROJECT and not os.path.isabs(named):
            continue
        path, about = subject.project.root / named, f"The hook `{one_line(hook.command, 100)}` can't start:"
        if not os.path.isfile(path):
            yield Problem(f"{about} there is no {found[1]}.", "Correct its command, or remove the hook.")
        elif not os.access(path, os.X_OK):
            yield Problem(f"{about} {found[1]} is not executable.", f"chmod +x {found[1]}")


def _server_problems(subject: Subject) -> Iterator[Problem]:
    root, secrets = subject.project.root, Secrets()
    environment = for_servers(subject.config, root, secrets)
    for name, server in subject.config.mcp.items():
        if not (server.enabled and server.command):
            continue
        settings = Settings(name, server, root, subject.state, environment, secrets)
        with suppress(UnusableError):  # a missing variable is the check of keys' to report
            settings.command(), settings.variables()
            try:
                settings.program()
            except UnusableError as error:
                fix = f"Put that right, or disable the server in {subject.layers.sources['mcp', name][-1]}."
                yield Problem(str(settings.error(str(error))), fix)
