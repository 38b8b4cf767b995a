"""Searches the session's log, which still has whatever compaction took out of the conversation."""

from collections import deque

from hames.core.text import count
from hames.sessions.catalogue import transcript
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, spec

MOST_FINDS = 10
CHARACTERS_AROUND = 500


class HistoryArguments(Arguments, frozen=True):
    query: str


def history(arguments: HistoryArguments, context: Context) -> Output:
    if not (words := arguments.query.lower().replace('"', " ").split()):
        raise ToolError("The query is empty.")
    first: list[str] = []
    last: deque[str] = deque(maxlen=MOST_FINDS // 2)
    found = 0
    for speaker, text in transcript(context.session.path):
        is_a_search = text.startswith(("history ", "use_tool history ", "Found "))
        if not is_a_search and all(word in text.lower() for word in words):
            start = max(0, _best_place(text.lower(), words) - CHARACTERS_AROUND)
            found += 1
            kept = first if found <= MOST_FINDS // 2 else last
            kept.append(f"[{speaker}] {text[start : start + 2 * CHARACTERS_AROUND]}")
    heading = f"Found {count(found, 'record')}."
    if found > MOST_FINDS:
        heading += " These are the first and the last."
    return Output(context.fitted("\n\n".join([heading, *first, *last])))


def _best_place(text: str, words: list[str]) -> int:
    """Of the whole phrase, or else of its rarest word."""
    phrase = text.find(" ".join(words))
    return phrase if phrase >= 0 else text.find(min(words, key=text.count))


TOOL = Tool(
    spec("history", "Search this session's full log for records that hold every word of query.", {"query": "string"}),
    HistoryArguments,
    history,
)
