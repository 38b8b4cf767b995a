"""An answer from the console, for a question that waits in any hames. It is kept where no sandbox can reach it."""

import os
import re
import time
from pathlib import Path

import msgspec

from hames.config.paths import state_folder
from hames.core.asking import Answer, Question
from hames.core.errors import HamesError
from hames.core.files import private_folder, write_atomically

POLL_SECONDS = 0.2
PATIENCE_SECONDS = 5


def new_id() -> str:
    return os.urandom(8).hex()


def deliver(id: str, answer: Answer) -> None:
    """It is taken back if nobody comes for it, so that it can't answer later than the person meant."""
    if re.fullmatch(r"[0-9a-f]{16}", id):
        path = private_folder(state_folder() / "answers") / id
        write_atomically(path, msgspec.json.encode(answer))
        patience = time.monotonic() + PATIENCE_SECONDS
        while path.exists() and time.monotonic() < patience:
            time.sleep(POLL_SECONDS / 4)
        if not _claimed(path):
            return
    raise HamesError("not_asking", "Nothing took that answer. If it still waits, as in an editor, answer it there.")


def take(question: Question) -> Answer | None:
    data = _claimed(state_folder() / "answers" / question.id) if question.id else None
    return msgspec.json.decode(data, type=Answer) if data else None


def _claimed(path: Path) -> bytes | None:
    """Of the asker and the console, only one can remove it."""
    try:
        data = path.read_bytes()
        path.unlink()
    except FileNotFoundError:
        return None
    return data
