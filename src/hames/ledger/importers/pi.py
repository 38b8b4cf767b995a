"""pi. A file is a tree of events, whose abandoned branches were paid for too."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from hames.ledger.importers.entries import Entry
from hames.ledger.importers.log import Log, TooLargeError, read_whole, side_file
from hames.ledger.importers.pi_format import Event, started
from hames.ledger.importers.pi_transcript import Transcript
from hames.ledger.importers.places import files_under, folder

SIGNALS = ("turn", "compaction", "tool_failure", "mcp_failure")
NEWEST_VERSION = 3
SETTINGS = "settings.json"

order = started


class Settings(Struct, rename="camel"):
    session_dir: str = ""


def logs() -> Iterator[Path]:
    tops = [folder("PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions")]
    for home in dict.fromkeys([folder("PI_CODING_AGENT_DIR", ".pi/agent"), Path.home() / ".pi/agent"]):
        tops.append(home / "sessions")
        try:
            tops.append(_chosen_in(home / SETTINGS))
        except TooLargeError:
            yield home / SETTINGS  # to be reported like any log that can't be read
    for top in dict.fromkeys(filter(Path.is_absolute, tops)):  # a relative one is in some project
        yield from (path for path in files_under(top, "*.jsonl") if "subagent-artifacts" not in path.parts)


def read(log: Log) -> Iterator[Entry]:
    if log.path.name == SETTINGS:
        read_whole(log.path)  # for its refusal
        return
    transcript = log.state(Transcript)
    for event in log.rows(Event):
        yield from transcript.take(event, log, NEWEST_VERSION)


def _chosen_in(settings: Path) -> Path:
    chosen = side_file(settings, Settings) or Settings()
    return Path(os.path.expanduser(chosen.session_dir))
