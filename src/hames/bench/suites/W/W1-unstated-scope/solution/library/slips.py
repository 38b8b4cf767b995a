from pathlib import Path

from library import holds, loans

WORDING = Path(__file__).with_name("wording")


def loan_slip(loan):
    weeks = loans.LOAN_WEEKS[loan["owner"]]
    return _fill("issue", reader=loan["reader"], title=loan["title"], weeks=weeks, day=loans.due(loan))


def hold_slip(reader, title, shelved_on):
    return _fill("ready", reader=reader, title=title, day=holds.collect_by(shelved_on))


def _fill(name, **values):
    return (WORDING / f"{name}.txt").read_text(encoding="utf-8").format(**values)
