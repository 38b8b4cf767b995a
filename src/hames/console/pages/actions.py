"""Each does what a command does, through the same function."""

import getpass
import math
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from hames.console.pages.lanes import lanes_of
from hames.console.site import Asked, Routes, Site
from hames.console.trajectory.reading import trajectory_of
from hames.core.asking import Answer
from hames.core.errors import HamesError, UsageError
from hames.core.text import decode, one_line
from hames.ledger.store import Ledger
from hames.notebook.tasks.entry import HUMAN
from hames.notebook.tasks.moves import Refused
from hames.runner.options import Options, validate_task
from hames.runner.tasks.clerk import Clerk
from hames.runner.tasks.writing import draft
from hames.sessions import answers, inbox
from hames.sessions.catalogue import find_anywhere, is_open


def start(site: Site, asked: Asked) -> str:
    options = Options(
        task=asked["text"],
        task_id=asked["task"] or None,
        folder=site.projects.named(asked["project"]).start,
        checks=[check] if (check := asked["check"].strip()) else [],
        seat=asked["seat"].strip() or None,
        agent=asked["agent"].strip() or None,
        max_usd=_limit(asked),
        review=bool(asked["review"]),
    )
    return site.url("sessions", site.runs.start(options))


def send(site: Site, asked: Asked) -> None:
    """A session that runs elsewhere gets a letter, which has no authority. Any other gets the user's own words."""
    log, text = find_anywhere(site.state, asked["session"], with_children=False), asked["text"]
    validate_task(text, can_go_on=True)
    if not text.strip():
        if not trajectory_of(log).is_unfinished or is_open(log):
            raise UsageError("bad_usage", "Type a message. Only a run that ended unfinished can go on without one.")
    elif site.runs.steer(log.stem, text):
        return
    elif is_open(log):
        inbox.send(log, f"{getpass.getuser()}, at the console", text)
        return
    if began := trajectory_of(log).start:
        site.runs.start(Options(task=text, folder=Path(began.project), resume=log.stem, max_usd=_limit(asked)))
    else:
        raise HamesError("no_session", f"The log of {log.stem} doesn't say where its project is.")


def stop(site: Site, asked: Asked) -> None:
    site.runs.stop(asked["session"])


def answer(site: Site, asked: Asked) -> None:
    if asked["answer"] == "yes" and asked["reason"].strip():
        raise UsageError("bad_usage", "A reason goes only with a refusal. Refuse, or clear it to allow.")
    answers.deliver(asked["question"], Answer(asked["answer"] == "yes", reason=asked["reason"]))


def judge(site: Site, asked: Asked) -> None:
    findings = tuple(line.strip() for line in asked["findings"].splitlines() if line.strip())
    if asked["verdict"] == "accept":
        if findings:
            raise UsageError("bad_usage", "Findings go only with a rejection. Reject it, or clear them to accept.")
        entry = draft(kind="accept", agent=HUMAN)
    elif findings:
        entry = draft(kind="reject", agent=HUMAN, findings=findings)
    else:
        raise UsageError("bad_usage", "Say what is wrong, so that the next worker can mend it.")
    clerk = Clerk(Options(folder=site.projects.named(asked["project"]).root), None, lambda event: None)
    try:
        clerk.add(asked["task"], entry, asked.number("revision"))
    except Refused as refusal:
        if refusal.missed:
            raise HamesError(refusal.code, "The task has moved on, so nothing was written. Load it again.") from None
        raise


def pick(site: Site, asked: Asked) -> None:
    """The lane may have left new directions since the page was made."""
    lanes, (number, _, folder) = lanes_of(site, asked)[1], asked["direction"].partition(":")
    offered = {str(place): one.folder for place, one in enumerate(lanes.offer(asked["lane"]).directions, 1)}
    if offered.get(number) != folder:
        raise HamesError("unknown_direction", "The lane has other directions now. Load this page again.")
    lanes.pick(number, asked["lane"])


def import_logs(site: Site, asked: Asked) -> str:
    """In a process of its own, since an import forks."""
    before = _imported(site)
    command = [sys.executable, "-P", "-m", "hames", "cost", "--since", "today", "--csv"]
    done = subprocess.run(command, cwd=site.folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise HamesError("system_error", one_line(decode(done.stderr), 500))
    chosen = {name: asked[name] for name in ("by", "days", "show")}
    return site.url("spend", **chosen, imported=max(0, _imported(site) - before))


def _imported(site: Site) -> int:
    with closing(Ledger(site.state)) as ledger:
        ((number,),) = ledger.execute("SELECT count(origin) FROM requests")
    return int(number)


def _limit(asked: Asked) -> float | None:
    if not (text := asked["max_usd"].strip().removeprefix("$")):
        return None
    with suppress(ValueError):
        if 0 <= (limit := float(text)) < math.inf:
            return limit
    raise UsageError("bad_usage", "The limit must be a number of dollars, 0 or more, such as 0.50.")


ROUTES: Routes = [
    ("/projects/{project}/start", start, "POST"),
    ("/projects/{project}/tasks/{task}/judge", judge, "POST"),
    ("/projects/{project}/lanes/{lane}/pick", pick, "POST"),
    ("/sessions/{session}/send", send, "POST"),
    ("/sessions/{session}/stop", stop, "POST"),
    ("/questions/{question}", answer, "POST"),
    ("/spend/import", import_logs, "POST"),
]
