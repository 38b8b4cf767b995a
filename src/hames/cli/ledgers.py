"""The ledger, as a command uses it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hames.config.paths import state_folder
from hames.core.errors import HamesError
from hames.ledger.store import Ledger


@contextmanager
def open_ledger(read_only: bool = False) -> Iterator[Ledger]:
    with explaining_ledger_errors(), closing(Ledger(state_folder(), read_only)) as ledger:
        yield ledger


@contextmanager
def explaining_ledger_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        fix = "Nothing in it is lost. Check that the disk has room, and try again."
        raise HamesError("system_error", f"Can't use the ledger in {state_folder()}: {error}. {fix}") from None
