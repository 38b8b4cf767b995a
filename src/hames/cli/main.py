"""The `hames` command. A subcommand's module is imported only when it is used."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from hames.cli.output import is_terminal, lost_output, print_json, replace_closed_streams, write
from hames.core import errand
from hames.core.errors import HamesError, UsageError, our_fault, system_error
from hames.core.outcome import EXIT_INTERRUPTED, Ending
from hames.core.text import clean, printable
from hames.core.version import VERSION

COMMANDS = [
    "chat",
    "run",
    "undo",
    "sessions",
    "judge",
    "init",
    "task",
    "memory",
    "faults",
    "lane",
    "cost",
    "gateway",
    "prefix",
    "tune",
    "bench",
    "mcp",
    "acp",
    "trust",
    "config",
    "breaker",
    "doctor",
    "status",
    "schedule",
    "console",
    "demo",
    "completion",
]


class LazyGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0].startswith("-"):
            is_chat = args[0] not in ("-h", "--help", "--version", "--")
        else:  # a single word may be a mistyped command
            is_chat = (not args or len(args[0].split()) > 1) and sys.stdin.isatty() and is_terminal(sys.stdout)
        if is_chat and not ctx.resilient_parsing and any(word in COMMANDS for word in args):
            from hames.cli.hints import refuse_flags_before_command

            refuse_flags_before_command(args, COMMANDS)
        return super().parse_args(ctx, ["chat", *args] if is_chat else args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:  # which is when a shell is completing the line
            from hames.cli.hints import no_command

            raise no_command(args, COMMANDS)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from hames.cli.groups import write_commands

        write_commands(self, ctx, formatter)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"hames.cli.{name}"), name)
        return command


@click.group(cls=LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="hames %(version)s")
@click.pass_context
def hames(context: click.Context) -> None:
    """Work a coding task, prove the result and price every call.

    With no command, it starts a chat, and takes the options of `hames chat`.

    \b
      hames
      hames "why does the login test fail?"
      hames run "fix the failing test" --check "pytest -q"
    """
    if not context.invoked_subcommand:
        from hames.cli.stdin import is_piped

        if is_piped():
            raise UsageError("bad_usage", "Piped input needs a command, as in: … | hames run. See hames --help.")
        click.echo(context.get_help())


def main() -> NoReturn:
    replace_closed_streams()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, signal.default_int_handler)
    try:
        exit_code = _carry_out(sys.argv[1:])
        if lost_output:
            write(sys.stderr, f"hames: Can't write the result: {lost_output[0].strerror}.\n")
        gc.freeze()  # or Python searches every object for garbage on its way out
        sys.exit(exit_code or len(lost_output))
    except HamesError as error:
        _fail(error.code, error.message, error.exit_code)
    except click.UsageError as error:
        from hames.cli.hints import explained

        _fail("bad_usage", explained(error, hames, sys.argv[1:]), UsageError.exit_code)
    except Ending as ending:  # outside a run, such as a snapshot that fails in undo
        _fail(ending.cause, ending.reason, 1)
    except OSError as error:
        _fail("system_error", system_error(error).message, 1)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", "Interrupted.", EXIT_INTERRUPTED)
    except Exception as error:
        if os.environ.get("HAMES_DEBUG"):
            raise
        _fail("internal", our_fault(error), 1)


def _carry_out(arguments: list[str]) -> int | None:
    if arguments and arguments[0] in errand.COMMANDS:
        from hames.cli.errand import ask_parent

        if (exit_code := ask_parent(arguments)) is not None:
            return exit_code
    if "_HAMES_COMPLETE" in os.environ:
        from hames.cli.shells import mend_completion

        mend_completion()
    result: int | None = hames.main(prog_name="hames", standalone_mode=False)
    return result


def _fail(code: str, message: str, exit_code: int) -> NoReturn:
    if "--json" in sys.argv[1:]:
        print_json({"error": {"code": code, "message": clean(message)}})
    else:
        write(sys.stderr, f"hames: {printable(' '.join(message.splitlines()))}\n")
    sys.exit(exit_code)
