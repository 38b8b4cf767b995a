"""The fields that every command of `hames task` reports of a task."""

from hames.notebook.tasks.task import Task, status_of


def summary(found: Task) -> dict[str, object]:
    last, heads = found.entries[-1] if found.entries else None, found.heads
    return {
        "id": found.id,
        "revision": found.revision,
        "status": status_of(heads),
        "title": found.title,
        "agent": last and last.agent,
        "updated": last and last.time,
        "diverged": len(heads) > 1,
    }
