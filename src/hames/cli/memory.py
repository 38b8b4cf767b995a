"""`hames memory`."""

import sys
from pathlib import Path

import click

from hames.cli.groups import Group
from hames.cli.output import json_option, print_json, warn, write_line
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.text import clean, clip, count, one_line
from hames.notebook.memory.folder import Finding, Folder
from hames.notebook.memory.retrievals import Retrievals
from hames.workspace.location import find_project

MOST_SHOWN = 5
SHOWN_CHARACTERS = 4000


HINTS = dict.fromkeys(("list", "show"), "The notes are listed in .agents/memory/MEMORY.md. Or use: hames memory search")


@click.group(cls=Group, hints=HINTS)
def memory() -> None:
    """Keep what later sessions must know, as notes in .agents/memory.

    \b
      hames memory add "Use pnpm, never npm." --why "CI reads only pnpm's lock file."
      hames memory search package manager
      hames memory lint --fix
    """


@memory.command()
@click.argument("text")
@click.option("--why", metavar="TEXT", default="", help="The reason, by which a reader can tell when it applies.")
@click.option("--name", metavar="NAME", default="", help="For the file and for [[links]]. By default, its first words.")
@json_option
def add(text: str, why: str, name: str, as_json: bool) -> int:
    """Write one rule or fact as a note, and list it in the index.

    \b
      hames memory add "Use pnpm, never npm." --why "CI reads only pnpm's lock file."
    """
    from hames.notebook.memory import adding
    from hames.notebook.redaction import known_secrets
    from hames.runner.policy import Policy

    project = find_project(Path(), state_folder())
    secrets = known_secrets(project.root, Policy(project, state_folder()).layers.config)
    added = adding.add(Folder(project.root), secrets, text, why, name)
    if as_json:
        print_json(added)
        return 0
    write_line(sys.stdout, str(added))
    warn(added.warnings)
    return 0


@memory.command()
@click.argument("words", nargs=-1, required=True)
@json_option
def search(words: tuple[str, ...], as_json: bool) -> int:
    """Print the notes that fit these words best.

    \b
      hames memory search package manager
    """
    from hames.notebook.memory.folder import misread
    from hames.notebook.memory.search import matching, own_lines

    if not (query := " ".join(words).strip()):
        raise UsageError("bad_usage", "Give a word to look for: hames memory search WORDS")
    folder = _folder()
    contents, index = folder.contents(), own_lines(folder.index())
    found = matching([*contents.notes, index] if index.body else contents.notes, query)
    shown, warnings = found[:MOST_SHOWN], [f"{one.file}: {one.message}" for one in contents.unreadable]
    warnings += [f"{one.file}:{one.line}: {one.message}" for one in misread(contents.notes)]
    Retrievals(folder, state_folder()).record(note.name for note in shown)
    rows = [{"name": clean(note.stem), "file": note.file, "summary": note.hook, "text": note.body} for note in shown]
    if as_json:
        print_json({"notes": rows, "matches": len(found), "warnings": warnings})
        return 0
    for note in shown:
        write_line(sys.stdout, one_line(note.file, 500), bold=True)
        lines = clip(note.body or note.hook, SHOWN_CHARACTERS).splitlines()
        write_line(sys.stdout, "".join(f"    {line}".rstrip() + "\n" for line in lines))
    best = f" These are the best {MOST_SHOWN}." if len(found) > MOST_SHOWN else ""
    write_line(sys.stdout, f"Found {len(found):,} among {count(len(contents.notes), 'note')}.{best}", dim=True)
    warn(warnings)
    return 0


@memory.command()
@click.option("--fix", is_flag=True, help="First mend what needs no judgment: the index, and misspelt links.")
@json_option
def lint(fix: bool, as_json: bool) -> int:
    """Report what has gone wrong in the notes, and exit 1 if anything has. It calls no model.

    \b
      hames memory lint
      hames memory lint --fix
    """
    from hames.notebook.memory import structure
    from hames.notebook.memory.lint import lint

    folder = _folder()
    uses = Retrievals(folder, state_folder()).uses()
    fixed = structure.fix(folder) if fix else []
    notes, findings = lint(folder, uses)
    if as_json:
        print_json({"notes": notes, "findings": findings, "fixed": fixed})
        return int(bool(findings))
    for line in (*(f"Fixed {one}" for one in fixed), *map(str, findings)):
        write_line(sys.stdout, one_line(line, 1000))
    write_line(sys.stdout, _tally(notes, findings), dim=True)
    return int(bool(findings))


def _tally(notes: int, findings: list[Finding]) -> str:
    fixable = sum(finding.fixable for finding in findings)
    problems = count(len(findings), "problem") if findings else "No problem"
    hint = f" --fix mends {fixable:,}." if fixable else ""
    return f"{problems} in {count(notes, 'note')}.{hint}"


def _folder() -> Folder:
    return Folder(find_project(Path(), state_folder()).root)
