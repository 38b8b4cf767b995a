"""How skills reach the model: a few names up front, a search for the rest, and a body only when it is wanted."""

import re
import shlex
from collections.abc import Container, Iterable, Mapping

from hames.core.events import Loaded
from hames.core.front_matter import Page
from hames.core.ranking import ranked
from hames.core.text import clean, one_line
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, spec

MAX_LISTING_BYTES = 800
MAX_DESCRIPTION_CHARACTERS = 1024
MOST_OFFERED = 3
MOST_FOUND = 8
LEAST_EVIDENCE = 2  # one word of the name, a rare one of the description, or two others
PLACEHOLDER = re.compile(r"(?<!\\)\$(?:ARGUMENTS\[(\d+)\]|(\d)(?![\d.,]?\d)|ARGUMENTS)")


class SkillArguments(Arguments, frozen=True):
    name: str


class Skills:
    def __init__(self, pages: Mapping[str, Page]) -> None:
        self.pages = [page for page in pages.values() if not page.flag("disable-model-invocation")]
        listing = _listing(self.pages)
        self._all_listed = len(listing.encode()) <= MAX_LISTING_BYTES
        about = "Load a skill's instructions by name, before a task that it fits. Other words search the skills."
        guidance = f"Skills:\n{listing}" if self._all_listed else ""
        self.tool = Tool(spec("skill", about, {"name": "string"}), SkillArguments, self._run, guidance=guidance)

    def offer(self, task: str, already_loaded: Container[tuple[str, str]]) -> str:
        """For a library too large to list. It goes with the task, so the prefix stays as it is."""
        if self._all_listed:
            return ""
        hits = [hit for hit in ranked(task, self._texts()) if hit.evidence >= LEAST_EVIDENCE][:MOST_OFFERED]
        pages = [self.pages[hit.index] for hit in hits if hit.score >= hits[0].score / 2]
        pages = [page for page in pages if ("skill", page.name) not in already_loaded]
        if not pages:
            return ""
        room = MAX_LISTING_BYTES // len(pages)
        lines = (line.encode()[:room].decode(errors="ignore") for line in _listing(pages).splitlines())
        return "\n".join(["Skills that may fit:", *lines])

    def _texts(self) -> list[tuple[str, str]]:
        return [(page.name, f"{page.description} {page.fields.get('when-to-use', '')}") for page in self.pages]

    def _run(self, arguments: SkillArguments, context: Context) -> Output:
        wanted = arguments.name.strip().lower().removeprefix("/")
        if page := next((page for page in self.pages if page.name == wanted), None):
            skill = loaded(page, "", context.output_limit)
            if context.session.conversation.loaded.get(("skill", page.name)) == skill:
                return Output(f"{page.name} is already loaded, above.")
            context.session.record(skill)
            return Output(skill.text)
        if not (found := [self.pages[hit.index] for hit in ranked(wanted, self._texts())[:MOST_FOUND]]):
            raise ToolError(f"No skill matches. Some names: {one_line(', '.join(p.name for p in self.pages), 1500)}")
        return Output(f"Load one by its name:\n{_listing(found, 400)}")


def loaded(skill: Page, arguments: str, limit: int) -> Loaded:
    folder = skill.path.parent.resolve()
    body = with_arguments(skill.body, arguments) if arguments else skill.body.replace("$ARGUMENTS", "")
    body = body.replace("${CLAUDE_SKILL_DIR}", str(folder))
    if len(body) > limit:
        body = f"{body[:limit]}\n[Cut here. The rest is in {folder / skill.path.name}]"
    return Loaded("skill", skill.name, clean(f"# Skill {skill.name}\nIts files are in {folder}\n\n{body}"))


def with_arguments(body: str, arguments: str) -> str:
    """$1 is the first word, unless the text uses $0 too. What is filled in is never searched again."""
    try:
        words = shlex.split(arguments)
    except ValueError:  # an apostrophe
        words = arguments.split()
    first = 0 if any(found[2] == "0" for found in PLACEHOLDER.finditer(body)) else 1

    def value(found: re.Match[str]) -> str:
        if not (found[1] or found[2]):
            return arguments
        position = int(found[1]) if found[1] else int(found[2]) - first
        return words[position] if position < len(words) else found[0]

    return PLACEHOLDER.sub(value, body)


def _listing(pages: Iterable[Page], limit: int = MAX_DESCRIPTION_CHARACTERS) -> str:
    return "\n".join(f"- {page.name}: {one_line(page.description, limit)}" for page in pages)
