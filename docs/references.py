"""Writes commands.md and config-keys.md from the code. Run it with `make docs`."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from pathlib import Path

import click
from msgspec import NODEFAULT, Struct
from msgspec import inspect as kinds

from hames.cli.main import hames
from hames.config.schema import Config

MADE = "<!-- Made from the code by `make docs`. -->"
NOUNS = {kinds.StrType: "text", kinds.BoolType: "true or false", kinds.AnyType: "anything"}
FAR = 10**6  # a bound beyond this only guards against overflow


def commands():
    intro = "This is each command's `--help`. [Exit codes and `--json`](interfaces.md#commands) are the same for all."
    contexts = list(_contexts(click.Context(hames, info_name="hames", terminal_width=118, **hames.context_settings)))
    sections = [f"## {one.command_path}\n\n```text\n{_help(one)}\n```" for one in contexts]
    return "\n\n".join([MADE, "# Commands", intro, *sections]) + "\n"


def _help(context):
    lines = [line for line in context.get_help().splitlines() if "Show this message and exit." not in line]
    return "\n".join(lines).removesuffix("\n\nOptions:").replace("Options:\n\n", "")


def _contexts(context):
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if not (command := group.get_command(context, name)).hidden:
                yield from _contexts(click.Context(command, context, name))


def config_keys():
    intro = "Every key of `config.toml`. [Config and seats](config.md) says where that is, and how its layers merge."
    return "\n\n".join([MADE, "# Config keys", intro, *_tables(kinds.type_info(Config), "", set())]) + "\n"


def _tables(table, place, seen):
    seen.add(table.cls)
    meanings = _docstrings(table.cls)
    rows = [_row(field, meanings[field.name]) for field in table.fields if field.name in meanings]
    heading = [f"## {place}", inspect.getdoc(table.cls)] if place else []
    yield "\n\n".join([*heading, "\n".join(["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows])])
    for field in table.fields:
        inner = list(_inner_tables(field.type, f"{place}.{field.name}".lstrip(".")))
        if not inner and field.name not in meanings:
            raise ValueError(f"{table.cls.__name__}.{field.name} has no docstring")
        for kind, name in inner:
            if kind.cls not in seen and field.name != "price":
                yield from _tables(kind, name, seen)


def _inner_tables(kind, place):
    match kind:
        case kinds.StructType():
            yield kind, place
        case kinds.DictType():
            yield from _inner_tables(kind.value_type, f"{place}.NAME")
        case kinds.ListType():
            yield from _inner_tables(kind.item_type, f"{place}[]")
        case kinds.UnionType():
            for one in kind.types:
                yield from _inner_tables(one, place)


def _docstrings(cls):
    body = ast.parse(inspect.getsource(cls)).body[0].body
    pairs = pairwise(body)
    return {one.target.id: text.value.value for one, text in pairs if isinstance(text, ast.Expr)}


def _row(field, meaning):
    is_plain = field.default not in (NODEFAULT, None, "") and not isinstance(field.default, Struct)
    default = f"`{json.dumps(field.default)}`" if is_plain else ""
    cells = [f"`{field.name}`", _takes(field.type), "Required" if field.required else default, meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _takes(kind):
    match kind:
        case kinds.UnionType():
            return " or ".join(_takes(one) for one in kind.types if not isinstance(one, kinds.NoneType))
        case kinds.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case kinds.ListType():
            return f"list of {_takes(kind.item_type)}"
        case kinds.DictType() | kinds.StructType():
            return "table"
        case kinds.IntType() | kinds.FloatType():
            noun = "integer" if isinstance(kind, kinds.IntType) else "number"
            is_bounded = kind.ge is not None and kind.le is not None and kind.le < FAR
            return f"{noun} from {kind.ge:g} to {kind.le:g}" if is_bounded else noun
    return NOUNS[type(kind)]


if __name__ == "__main__":
    for name, page in {"commands.md": commands, "config-keys.md": config_keys}.items():
        Path(sys.argv[1], name).write_text(page(), encoding="utf-8")
