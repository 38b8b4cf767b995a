from collections import Counter
from contextlib import closing
from pathlib import Path

from starlette.responses import Response

from hames.console.files import ProjectFiles, Shown, kind_of, untrusted
from hames.console.panels import panels_of
from hames.console.site import Asked, Routes, Site
from hames.core.errors import HamesError, UsageError
from hames.core.project import Project
from hames.core.text import clip
from hames.ledger.query import Query
from hames.ledger.report import report
from hames.ledger.store import Ledger
from hames.notebook.memory.folder import Folder
from hames.notebook.memory.lint import lint
from hames.notebook.memory.retrievals import Retrievals
from hames.notebook.tasks.store import Notebook
from hames.plugins import Panel
from hames.runner.lanes import Lanes
from hames.sessions.catalogue import logs_in, overview
from hames.upkeep.looking import policy_at

MOST_RECENT, TASKS_A_PAGE = 8, 100
SHOWN_CHARACTERS = 20_000


def projects(site: Site, asked: Asked) -> Response:
    with closing(Ledger(site.state)) as ledger:
        spent = {row["project"]: row for row in report(ledger, Query(by=("project",))).rows}
    rows = [
        (
            one,
            Counter(task.status for task in Notebook(one).tasks()),
            logs_in([site.state / "sessions" / one.key]),
            spent.get(str(one.root)),
        )
        for one in site.projects.all()
    ]
    return site.render("projects", rows=rows)


def project(site: Site, asked: Asked) -> Response:
    one, start = site.projects.named(asked["project"]), asked.number("from")
    layers = policy_at(one.start, site.state).layers
    files, lanes = ProjectFiles(one.root, layers.config), Lanes(layers.config, one, site.state)
    tasks = sorted(Notebook(one).tasks(), key=lambda task: (task.status == "accepted", -task.updated))
    with closing(Ledger(site.state)) as ledger:
        spent = {row["task"]: row for row in report(ledger, Query(by=("task",))).rows} if tasks else {}
    panels = panels_of(layers.plugins, one.root, files)
    return site.render(
        "project",
        project=one,
        tasks=tasks,
        start=start,
        size=TASKS_A_PAGE,
        spent=spent,
        offers={name: offer for name in lanes.configs if (offer := lanes.offer(name)).directions},
        panels=[(panel, _shown(site, one, number, panel, files)) for number, panel in enumerate(panels)],
        recent=[overview(Path(log)) for _, log in logs_in([site.state / "sessions" / one.key])[:MOST_RECENT]],
        seats=list(layers.config.seats),
    )


def panel_file(site: Site, asked: Asked) -> Response:
    one = site.projects.named(asked["project"])
    layers = policy_at(one.start, site.state).layers
    files = ProjectFiles(one.root, layers.config)
    try:
        name = panels_of(layers.plugins, one.root, files)[asked.number("panel")].files[asked.number("place")]
    except IndexError:
        raise UsageError("no_file", "That panel has no such file.") from None
    return untrusted(name, files.read(name))


def memory(site: Site, asked: Asked) -> Response:
    folder = Folder((one := site.projects.named(asked["project"])).root)
    _, findings = lint(folder, Retrievals(folder, site.state).uses())
    return site.render("memory", project=one, notes=folder.contents().notes, findings=findings)


def _shown(site: Site, one: Project, number: int, panel: Panel, files: ProjectFiles) -> list[Shown]:
    shown = []
    for place, name in enumerate(panel.files):
        try:
            text = files.text(name)
            text_in_place = clip(text, SHOWN_CHARACTERS) if kind_of(name) == "text" else None
        except HamesError as error:
            text_in_place = error.message
        shown.append(Shown(name, site.url("projects", one.key, "panels", number, place), text_in_place))
    return shown


ROUTES: Routes = [
    ("/projects", projects),
    ("/projects/{project}", project),
    ("/projects/{project}/memory", memory),
    ("/projects/{project}/panels/{panel}/{place}", panel_file),
]
