from collections.abc import Iterator
from contextlib import closing

from msgspec import Struct
from starlette.responses import Response

from hames.console.files import Shown
from hames.console.site import Asked, Routes, Site
from hames.console.trajectory.inspector import files_at
from hames.console.trajectory.reading import Row, trajectory_of
from hames.console.undoing import mark_of
from hames.core import events
from hames.ledger.query import Query
from hames.ledger.report import report
from hames.ledger.store import Ledger
from hames.notebook.tasks.briefing import Briefing
from hames.notebook.tasks.code import Code
from hames.notebook.tasks.store import Notebook
from hames.notebook.tasks.telling import VERBS, advice_on, verdict_of
from hames.upkeep.looking import policy_at
from hames.workspace.history import Entry, entries_of

MOST_FILES = 12


class TaskRun(Struct):
    session: str
    began: Row
    ended: Row | None = None

    def undone(self, entries: list[Entry]) -> str:
        """Runs that build on each other share the first one's undo record, so it is found by time."""
        match self.began.event, self.ended:
            case _, Row(time=end, event=events.RunEnded(outcome=outcome)) if outcome.changed != []:
                own = sorted((one for one in entries if one.time < end), key=lambda one: one.time)[-1:]
            case events.RunStarted(id=id), None:
                own = [one for one in entries if one.run == id]
            case _:
                own = []
        return mark_of(one for one in own if one.undone and one.undone.time > self.began.time)


def page(site: Site, asked: Asked) -> Response:
    project = site.projects.named(asked["project"])
    task = Notebook(project).task(asked["task"])
    with closing(Ledger(site.state)) as ledger:
        spent = report(ledger, Query(by=("session", "agent"), exactly={"task": task.id}))
    named = (*(entry.session for entry in task.entries), *(row["session"] for row in spent.rows))
    sessions = [id for id in dict.fromkeys(named) if id]
    runs = sorted((run for id in sessions for run in _runs(site, id, task.id)), key=lambda run: -run.began.time)
    return site.render(
        "task",
        project=project,
        task=task,
        verbs=[
            ("claimed" if entry.done else "blocked" if entry.blockers else VERBS[entry.kind]) for entry in task.entries
        ],
        briefing=Briefing(task, Code(project, site.state)),
        verdict_of=verdict_of,
        advice_on=advice_on,
        spent=spent,
        runs=runs,
        undo_entries=entries_of(site.state, project.key, sessions),
        elsewhere=[row for row in spent.rows if not any(run.session == row["session"] for run in runs)],
        files=_files(site, runs),
        seats=list(policy_at(project.start, site.state).layers.config.seats),
    )


def _runs(site: Site, session: str, task: str) -> Iterator[TaskRun]:
    log, run = site.projects.log_of(session), None
    for row in trajectory_of(log).rows if log else ():
        if isinstance(row.event, events.RunStarted):
            run = TaskRun(session, row) if row.event.brief.task_id == task else None
            if run:
                yield run
        elif run and isinstance(row.event, events.RunEnded):
            run.ended = row


def _files(site: Site, runs: list[TaskRun]) -> list[Shown]:
    """The latest of each name."""
    files: dict[str, Shown] = {}
    for run in runs:
        if len(files) < MOST_FILES and (log := site.projects.log_of(run.session)):
            found = trajectory_of(log)
            for row in reversed(found.rows[run.began.number : run.ended.number + 1 if run.ended else None]):
                if isinstance(row.event, events.Artifact | events.RunEnded):
                    files |= {one.name: one for one in files_at(site, found, row.number) if one.name not in files}
    return list(files.values())[:MOST_FILES]


ROUTES: Routes = [("/projects/{project}/tasks/{task}", page)]
