from pathlib import Path

from starlette.responses import Response

from hames.console.files import ProjectFiles, Shown, untrusted
from hames.console.site import Asked, Routes, Site
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.runner.lanes import Direction, Lanes
from hames.upkeep.looking import policy_at


def lane(site: Site, asked: Asked) -> Response:
    one, lanes = lanes_of(site, asked)
    offer, base = lanes.offer(asked["lane"]), ("projects", one.key, "lanes", asked["lane"])
    previews = [
        [Shown(name, site.url(*base, number, name)) for name in (Path(path).name for path in direction.previews)]
        for number, direction in enumerate(offer.directions)
    ]
    return site.render("lane", project=one, lane=asked["lane"], offer=offer, previews=previews)


def preview(site: Site, asked: Asked) -> Response:
    """A preview may use the files beside it, and no others."""
    one, lanes = lanes_of(site, asked)
    number, name = asked.number("direction"), asked["name"]
    found: list[Direction] = lanes.offer(asked["lane"]).directions[number : number + 1]
    files = ProjectFiles(one.root, policy_at(one.start, site.state).layers.config)
    if not found or files.path(path := f"{found[0].folder}/{name}") != one.root / path:
        raise UsageError("no_file", "That direction has no such file.")
    folder = site.url("projects", one.key, "lanes", asked["lane"], number, "")
    return untrusted(name, files.read(path), " ".join(f"http://{host}{folder}" for host in site.hosts))


def lanes_of(site: Site, asked: Asked) -> tuple[Project, Lanes]:
    one = site.projects.named(asked["project"])
    lanes = Lanes(policy_at(one.start, site.state).layers.config, one, site.state)
    lanes.config(asked["lane"])
    return one, lanes


ROUTES: Routes = [
    ("/projects/{project}/lanes/{lane}", lane),
    ("/projects/{project}/lanes/{lane}/{direction}/{name}", preview),
]
