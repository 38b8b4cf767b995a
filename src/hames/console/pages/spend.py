from collections import defaultdict
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta

from msgspec.structs import replace
from starlette.responses import Response

from hames.console.chart import MOST_SERIES, stacked, start_of
from hames.console.site import Asked, Routes, Site
from hames.core.errors import UsageError
from hames.ledger.query import END_OF_TIME, UNKNOWN, Query
from hames.ledger.report import Row, report, reports
from hames.ledger.store import Ledger
from hames.runner.options import Options
from hames.runner.prefix_audit import audit
from hames.runner.sitting import Sitting
from hames.sessions.catalogue import overview
from hames.upkeep.looking import policy_at
from hames.upkeep.tuner.audit import Audit
from hames.upkeep.tuner.wording import DONE, described

KEYS = ("model", "agent", "project", "task")
SPANS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "A year", "all": "All"}
MOST_ROWS, SESSIONS_A_PAGE = 100, 50
LONGEST_BY_PERIOD = {"day": 92, "week": 730}  # days


def trend(site: Site, asked: Asked) -> Response:
    key, span = _choice(asked, "by", KEYS), _choice(asked, "days", ("30", *SPANS))
    today = datetime.now(UTC).astimezone().date()
    with closing(Ledger(site.state)) as ledger:
        first = _first_day(ledger, today) if span == "all" else today - timedelta(int(span) - 1)
        period = next((name for name, days in LONGEST_BY_PERIOD.items() if (today - first).days < days), "month")
        query = replace(_query(site, Asked({})), since=_midnight(first), by=(period, key))
        parts, by_key, by_period = reports(ledger, query, [query.by, (key,), (period,)])
    show = _choice(asked, "show", ("", "cost", "tokens")) or ("cost" if by_key.total["cost_usd"] else "tokens")
    amount = _tokens if show == "tokens" else _cost
    chart = stacked(parts.rows, period, key, amount, first, today)
    changes = [one for one in Audit(site.state).entries if one.time.timestamp() >= query.since]
    tuned = defaultdict(list)
    for change in changes:
        start = max(first, start_of(period, change.time.astimezone().date()))
        tuned[start].append((change.time, f"{DONE[change.action]} {described(change)}"))
    return site.render(
        "spend",
        key=key,
        keys=[(one, one.capitalize()) for one in KEYS],
        chosen={name: asked[name] for name in ("by", "days", "show")},
        imported=asked.number("imported") if asked["imported"] else None,
        span=span,
        spans=SPANS,
        show=show,
        first=first,
        period=period,
        chart=chart,
        rest=MOST_SERIES,
        report=by_key,
        rows=sorted(by_key.rows, key=amount, reverse=True)[:MOST_ROWS],
        periods={row[period]: row for row in by_period.rows},
        tuned=dict(tuned),
    )


def sessions(site: Site, asked: Asked) -> Response:
    """Those behind a figure. An imported session has no log of ours, so it has no trajectory."""
    query, start = _query(site, asked), asked.number("from")
    with closing(Ledger(site.state)) as ledger:
        found = report(ledger, replace(query, by=("session", "agent", "project"), page=(start, SESSIONS_A_PAGE)))
    rows = [(row, overview(log) if (log := site.projects.log_of(row["session"])) else None) for row in found.rows]
    filters = {name: asked[name] for name in ("since", "until", *KEYS) if asked[name]}
    return site.render("spend_sessions", rows=rows, report=found, filters=filters, start=start, size=SESSIONS_A_PAGE)


def prefix(site: Site, asked: Asked) -> Response:
    projects = site.projects.all()
    project = site.projects.named(asked["project"]) if asked["project"] else next(iter(projects), None)
    found = None
    if project:
        with closing(Sitting(Options(folder=project.start), lambda event: None, None)) as sitting:
            found = audit(sitting, [])
            sitting.policy.report_held_keys(found.notices.append)
    return site.render("prefix", audit=found, project=project, projects=projects)


def _query(site: Site, asked: Asked) -> Query:
    try:
        since = _midnight(date.fromisoformat(asked["since"])) if asked["since"] else 0
        until = _midnight(date.fromisoformat(asked["until"]) + timedelta(1)) if asked["until"] else END_OF_TIME
    except (ValueError, OverflowError):
        raise UsageError("bad_usage", "A date is written like 2026-09-02.") from None
    exactly = {key: None if asked[key] == UNKNOWN else asked[key] for key in KEYS if asked[key]}
    plans = policy_at(site.folder, site.state).layers.config.subscriptions
    return Query(since=since, until=until, exactly=exactly, subscriptions=plans)


def _choice(asked: Asked, name: str, choices: tuple[str, ...]) -> str:
    if (given := asked[name] or choices[0]) not in choices:
        raise UsageError("bad_usage", f"'{name}' is one of: {', '.join(filter(None, dict.fromkeys(choices)))}.")
    return given


def _first_day(ledger: Ledger, today: date) -> date:
    ((earliest,),) = ledger.execute("SELECT min(time) FROM requests")
    return min(today, datetime.fromtimestamp(earliest, UTC).astimezone().date()) if earliest else today


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def _cost(row: Row) -> float:
    return float(row["cost_usd"] or 0)


def _tokens(row: Row) -> float:
    return float(sum(row[name] or 0 for name in ("input", "cache_read", "cache_write", "output")))


ROUTES: Routes = [("/spend", trend), ("/spend/sessions", sessions), ("/spend/prefix", prefix)]
