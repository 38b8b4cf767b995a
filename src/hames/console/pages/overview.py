from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from starlette.responses import Response

from hames.console.projects import key_of
from hames.console.site import Asked, Routes, Site
from hames.ledger.query import Query
from hames.ledger.report import report
from hames.ledger.store import Ledger
from hames.sessions.catalogue import logs_in, overview
from hames.upkeep.status.observing import observe
from hames.upkeep.status.sections import sections
from hames.upkeep.status.waiting import Waiting

MOST_WAITING, MOST_RECENT = 20, 8
DRAWN_APART = ("Running", "Waiting", "Budget")


def page(site: Site, asked: Asked) -> Response:
    status = observe(site.folder, site.state, now := datetime.now(UTC))
    today = now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    starts = {"Today": today, "7 days": today - timedelta(6), "30 days": today - timedelta(29)}
    with closing(Ledger(site.state)) as ledger:
        spent = [
            (name, start.date(), report(ledger, Query(by=("agent",), since=start.timestamp())).total)
            for name, start in starts.items()
        ]
    waiting = status.waiting if asked["all"] else status.waiting[:MOST_WAITING]
    return site.render(
        "overview",
        status=status,
        spent=spent,
        waiting=[(one, _address(site, one)) for one in waiting],
        sections=[one for one in sections(status) if one.label not in DRAWN_APART],
        recent=[overview(Path(log)) for _, log in logs_in(site.state.glob("sessions/*"))[:MOST_RECENT]],
    )


def _address(site: Site, one: Waiting) -> str | None:
    if one.kind in ("question", "run"):
        return site.url("sessions", one.id)
    if not one.project or one.kind == "worktree":
        return None
    return site.url("projects", key_of(one.project), "tasks" if one.kind == "task" else "lanes", one.id)


ROUTES: Routes = [("/", page)]
