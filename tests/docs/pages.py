import re
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (TOP / "README.md", TOP / "AGENTS.md", *sorted(TOP.glob("docs/*.md")))}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(PAGES[page].read_text()) if language in languages]


def command_lines(page, language):
    """Those that call hames. In a `console` block they follow a prompt, and stand among their output."""
    lines = [line for text in blocks(page, language) for line in text.replace("\\\n", "").splitlines()]
    typed = lines if language == "sh" else [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in typed if re.search(r"(^|\| )hames( |$)", line)]
