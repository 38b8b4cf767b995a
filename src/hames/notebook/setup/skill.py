"""One copy of the skill, where Codex and dsh look, and a link to it where Claude Code does."""

import os
import re
from pathlib import Path

from hames.config.policy_files import SKILL_FOLDERS
from hames.notebook.memory.markdown import BOM
from hames.notebook.setup import marks
from hames.notebook.setup.plan import MAX_BYTES, Obstacle, Plan, wording

SKILL = "task-handoff"
CLAUDE_SKILLS, SHARED_SKILLS = SKILL_FOLDERS
LINK, FOLDER = f"{CLAUDE_SKILLS}/{SKILL}", f"{SHARED_SKILLS}/{SKILL}"
FILE = f"{FOLDER}/SKILL.md"
MARK = marks.MARKDOWN.format("hames:skill {}")


def add_skill(plan: Plan) -> None:
    with plan.attempt(FILE):
        text, body = plan.read(FILE), wording("skill.md")
        mark = _mark_in(text)
        if not mark and (theirs := _users_own(plan, text)):
            plan.warnings.append(f"{theirs} is your own, so ours was not added. Rename yours to have both.")
            return
        after = f"{body}\n\n{MARK.format(marks.stamp(body))}\n"
        if mark and _is_edited(mark):
            plan.warnings.append(f"{FILE} has been edited, so it stays as it is.")
        is_kept = mark and (_is_edited(mark) or mark["hash"] == marks.fingerprint(body))
        plan.put(plan.real(FILE), text, text if is_kept else after)
        with plan.attempt(LINK):
            _add_link(plan)


def remove_skill(plan: Plan) -> None:
    with plan.attempt(FILE):
        text = plan.read(FILE)
        mark = _mark_in(text)
        if mark and _is_edited(mark):
            plan.warnings.append(f"{FILE} has been edited, so it stays, and so does its link.")
        elif mark or not _users_own(plan, text):
            plan.put(plan.real(FILE), text, None)
            with plan.attempt(LINK):
                if _is_linked(plan) and (link := _link_place(plan)) and link.is_symlink():
                    plan.put(link, os.readlink(link), None, is_link=True)


def _add_link(plan: Plan) -> None:
    if not (link := _link_place(plan)):
        return
    if _is_linked(plan):
        plan.placed.append(link)
    elif os.path.lexists(link):
        raise Obstacle(f"it is not a link to {FOLDER}, so Claude Code won't get that skill. Delete or rename it")
    elif not next(folder for folder in link.parents if os.path.lexists(folder)).is_dir():
        raise Obstacle(f"{CLAUDE_SKILLS} can't be a folder, since a file is in the way")
    else:
        plan.put(link, None, os.path.relpath(plan.real(SHARED_SKILLS) / SKILL, link.parent), is_link=True)


def _link_place(plan: Plan) -> Path | None:
    """None where the user's own links already make the two one folder."""
    link = plan.real(CLAUDE_SKILLS) / SKILL
    return None if link in (plan.real(SHARED_SKILLS) / SKILL, plan.real(FOLDER)) else link


def _is_linked(plan: Plan) -> bool:
    return os.path.realpath(plan.root / LINK) == os.path.realpath(plan.root / FOLDER)


def _users_own(plan: Plan, unmarked: str | None) -> str | None:
    if unmarked is not None:
        return FOLDER
    return next((name for name in (FOLDER, LINK) if holds_skill(plan.root / name)), None)


def holds_skill(folder: Path) -> bool:
    return any(path.name.lower() == "skill.md" for path in folder.glob("*.[mM][dD]"))


def is_ours(folder: Path) -> bool:
    """Whether `hames init` wrote the skill there."""
    file = folder / "SKILL.md"
    if not os.path.isfile(file) or file.stat().st_size > MAX_BYTES:
        return False
    return bool(_mark_in(file.read_text(encoding="utf-8", errors="replace")))


def _mark_in(text: str | None) -> re.Match[str] | None:
    return next(marks.lines_like(MARK.format(marks.STAMP), text or ""), None)


def _is_edited(mark: re.Match[str]) -> bool:
    body = mark.string[: mark.start()] + mark.string[mark.end() :]
    return marks.is_edited(body.removeprefix(BOM), mark, FILE)
