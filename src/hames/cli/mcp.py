import contextlib
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from hames.cli.groups import Group
from hames.cli.output import json_option, print_json, print_result, write_line
from hames.cli.run_flags import trust_option
from hames.config.paths import state_folder
from hames.core.deadline import Deadline
from hames.core.errors import HamesError, UsageError
from hames.core.programs import host_environment
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.core.text import clean, count, one_line, suggestion
from hames.extensions.mcp.servers import ServerError, Servers
from hames.extensions.mcp.settings import Settings, transport_of
from hames.guard.environment import for_servers
from hames.runner.policy import Policy

LOGIN_SECONDS = 300
LONGEST_LOGIN_SECONDS = 1800
HINTS = dict.fromkeys(
    ("add", "remove"), "A server is a table [mcp.NAME] in config.toml, with a command or a url. See docs/mcp.md."
)


@click.group(cls=Group, hints=HINTS)
def mcp() -> None:
    """Check MCP servers, and log in to them.

    \b
      hames mcp list
      hames mcp login tracker
    """


@mcp.command("list")
@click.option("--tools", "with_tools", is_flag=True, help="Name each server's tools.")
@trust_option
@json_option
def list_servers(with_tools: bool, trust_project: bool, as_json: bool) -> int:
    """Connect to each enabled server, and show what it offers or why it failed.

    \b
      hames mcp list --tools
    """
    policy = Policy(Project.around(Path()), state_folder(), trust_project)
    config, secrets = policy.layers.config, Secrets()
    environment = for_servers(config, policy.project.root, secrets)
    root, objection = policy.project.root, partial(policy.script_objection, policy.project.root)
    with contextlib.closing(Servers(config.mcp, root, state_folder(), environment, secrets, objection)) as servers:
        tools, errors = servers.tools([name for name, server in config.mcp.items() if server.enabled], Deadline())
    failures = {error.server: error.message for error in errors}
    rows, width = [], max(map(len, config.mcp), default=0)
    for name, server in config.mcp.items():
        names = [f"mcp__{name}__{tool.name}" for tool in tools if tool.server == name]
        transport, failure = transport_of(server), failures.get(name)
        row = {"name": name, "transport": transport, "enabled": server.enabled, "error": failure}
        row["tool_count"] = len(names) if server.enabled and not failure else None
        rows.append(row | {"tools": names} if with_tools else row)
        if not as_json:
            state = failure or (count(len(names), "tool") if server.enabled else "disabled")
            write_line(sys.stdout, f"{name:{width}}  {transport:5}  {state}", fg="red" if failure else None)
            for tool in names if with_tools else ():
                write_line(sys.stdout, f"  {one_line(tool, 300)}")
    if as_json:
        print_json(
            {"servers": rows, "untrusted": {clean(str(path)): keys for path, keys in policy.layers.held.items()}}
        )
    else:
        if not rows:
            write_line(sys.stdout, "There are no MCP servers. Add one to config.toml as [mcp.NAME].")
        policy.report_held_keys(lambda text: write_line(sys.stdout, text, fg="yellow"))
    return 1 if failures else 0


@mcp.command()
@click.argument("name")
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@click.option(
    "--max-seconds", metavar="N", type=float, default=LOGIN_SECONDS, show_default=True, help="Limit the wait."
)
@trust_option
@json_option
def login(name: str, no_browser: bool, max_seconds: float, trust_project: bool, as_json: bool) -> int:
    """Authorise hames at a server that uses OAuth.

    \b
      hames mcp login tracker
    """
    if not 0 < max_seconds <= LONGEST_LOGIN_SECONDS:
        raise UsageError("bad_usage", f"--max-seconds must be above 0, and at most {LONGEST_LOGIN_SECONDS}.")
    settings = _remote_server(name, trust_project)
    if "authorization" in map(str.lower, settings.config.headers):
        message = f"The MCP server '{name}' has an Authorization header, which a login would not replace. Remove it."
        raise UsageError("bad_usage", message)
    from hames.extensions.mcp.oauth import log_in

    def show(page: str, link: str) -> None:
        write_line(sys.stderr, f"To log in to {name}, open this within {max_seconds:g} s:\n{page}")
        if not no_browser:
            _open_browser(link, settings.folder)

    with _failing_as("mcp_login_failed"):
        log_in(settings, show, max_seconds)
    print_result({"server": name, "logged_in": True}, f"Logged in to {name}.", as_json)
    return 0


@mcp.command()
@click.argument("name")
@trust_option
@json_option
def logout(name: str, trust_project: bool, as_json: bool) -> int:
    """Forget a server's tokens, and ask it to revoke them.

    \b
      hames mcp logout tracker
    """
    settings = _remote_server(name, trust_project)
    from hames.extensions.mcp.oauth import log_out

    with _failing_as("mcp_logout_failed"):
        had_tokens, revoked = log_out(settings)
    if as_json:
        print_json({"server": name, "logged_in": False, "had_tokens": had_tokens, "revoked": revoked})
    elif had_tokens:
        caveat = "" if revoked else " The server did not revoke the tokens."
        write_line(sys.stdout, f"Logged out of {name}.{caveat}")
    else:
        write_line(sys.stdout, f"You were not logged in to {name}.")
    return 0


def _remote_server(name: str, trust_project: bool) -> Settings:
    policy = Policy(Project.around(Path()), state_folder(), trust_project)
    servers = policy.layers.config.mcp
    if name not in servers:
        is_held = any(key.split(".")[0] == "mcp" for keys in policy.layers.held.values() for key in keys)
        hint = " The project's servers need: hames trust" if is_held else suggestion(name, list(servers))
        raise UsageError("bad_usage", f"There is no MCP server '{one_line(name, 40)}'.{hint or ' See: hames mcp list'}")
    if not servers[name].url:
        raise UsageError("bad_usage", f"The MCP server '{name}' is a command, so it has no login. Give it keys in env.")
    return Settings(name, servers[name], policy.project.root, state_folder(), {}, Secrets())


@contextlib.contextmanager
def _failing_as(code: str) -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        raise HamesError(code, error.message) from None


def _open_browser(link: str, project: Path) -> None:
    """In a process of its own, so that it can't write on our output, and with no TERM, so that it isn't lynx."""
    quiet = subprocess.DEVNULL
    command, variables = [sys.executable, "-I", "-m", "webbrowser", link], host_environment(project) | {"TERM": ""}
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=variables, start_new_session=True)
