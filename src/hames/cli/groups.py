"""A command that has subcommands."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from hames.core.errors import UsageError
from hames.core.text import one_line, suggestion


class Group(click.Group):
    """`late` gives the module of each subcommand that is slow to import. `hints` answer names that people may guess."""

    def __init__(
        self, late: Mapping[str, str] | None = None, hints: Mapping[str, str] | None = None, **settings: Any
    ) -> None:
        super().__init__(no_args_is_help=False, **settings)
        self._late = late or {}
        self._hints = hints or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._late, *self.commands]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self._late:
            return self.commands.get(name)
        command: click.Command = getattr(import_module(self._late[name]), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_commands(self, ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and not self.invoke_without_command and not ctx.resilient_parsing:
            names = ", ".join(self.list_commands(ctx))
            raise UsageError("bad_usage", f"Give a command: {names}. See hames {self.name} --help.")
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            typed = one_line(args[0], 40)
            hint = f" {self._hints[typed]}" if typed in self._hints else suggestion(typed, names)
            hint = hint or f" Give one of: {', '.join(names)}. See hames {self.name} --help."
            raise UsageError("bad_usage", f"There is no command '{self.name} {typed}'.{hint}")
        return super().resolve_command(ctx, args)


def write_commands(group: click.Group, ctx: click.Context, formatter: click.HelpFormatter) -> None:
    """Each with its first sentence. That is wrapped, where click would cut it off."""
    commands = {name: group.get_command(ctx, name) for name in group.list_commands(ctx)}
    rows = [(name, one.get_short_help_str(sys.maxsize)) for name, one in commands.items() if one and not one.hidden]
    with formatter.section("Commands"):
        formatter.write_dl(rows)
