"""Searches the session's log, which still has whatever compaction took out of the conversation."""

from collections import deque

from hames.core.text import count, one_line
from hames.sessions.catalogue import transcript
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, spec

MOST_FINDS = 10
CHARACTERS_AROUND = 500


class HistoryArguments(Arguments, frozen=True):
    query: str


def history(arguments: HistoryArguments, context: Context) -> Output:
    if not (words := arguments.query.lower().split()):
        raise ToolError("The query is empty.")
    first: list[str] = []
    last: deque[str] = deque(maxlen=MOST_FINDS // 2)
    found = 0
    for speaker, text in transcript(context.session.path):
        is_a_search = text.startswith(("history ", "use_tool history ", "Found "))
        if not is_a_search and all(word in text.lower() for word in words):
            start = max(0, text.lower().find(words[0]) - CHARACTERS_AROUND)
            found += 1
            (first if found <= MOST_FINDS // 2 else last).append(
                f"[{speaker}] {one_line(text[start : start + 4 * CHARACTERS_AROUND], 2 * CHARACTERS_AROUND)}"
            )
    heading = f"Found {count(found, 'record')}." + " These are the first and the last." * (found > MOST_FINDS)
    return Output(context.fitted("\n\n".join([heading, *first, *last])))


TOOL = Tool(
    spec("history", "Search this session's full log for records that hold every word of query.", {"query": "string"}),
    HistoryArguments,
    history,
)
