from hames.core.secrets import MARKER
from hames.core.text import clean, count
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, file_errors, load, save, spec

BOM = "\ufeff"


class WriteArguments(Arguments, frozen=True):
    path: str
    content: str


def write(arguments: WriteArguments, context: Context) -> Output:
    path, name = context.resolve(arguments.path, write=True), arguments.path
    with file_errors(name):
        content, before = arguments.content, None
        if path.exists():
            before = load(path, name)
            if MARKER in content and context.shell.sandbox.secrets.redact(before) != before:
                raise ToolError(f"{name} holds a secret that you saw as {MARKER}, and this would lose it. Use edit.")
            content = _in_style_of(before, content)
            context.gate.replacing(path, name)
        save(path, name, content)
    context.wrote(path, name, before, content)
    lines = count(len(arguments.content.splitlines()), "line")
    return Output(f"{'Created' if before is None else 'Replaced'} {name} ({lines}).")


def _in_style_of(before: str, content: str) -> str:
    """`read` shows neither a BOM nor CRLF, so the model can't know to write them."""
    if "\0" in before or (clean(before) != before and not content.isascii()):
        raise ToolError("This file is not UTF-8, and rewriting it would change its encoding. Use edit, or bash.")
    if "\r" not in content and 2 * before.count("\r\n") > before.count("\n"):
        content = content.replace("\n", "\r\n")
    return BOM + content.removeprefix(BOM) if before.startswith(BOM) and content else content


WRITE = Tool(
    spec("write", "Create a file, or replace all of it.", {"path": "string", "content": "string"}),
    WriteArguments,
    write,
    writes=True,
)
