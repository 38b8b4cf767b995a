import click

from hames.cli.groups import Group
from hames.cli.task.reading import list_tasks, log, search, show, stats
from hames.core.project import TASKS

# Writing needs the sandbox, which takes longer to import than reading may take.
WRITING = dict.fromkeys(("new", "handoff", "accept", "reject"), "hames.cli.task.writing")
ENDINGS = ("close", "done", "finish", "complete", "drop", "abandon", "cancel", "delete", "remove", "rm")
HOW_IT_ENDS = f"A task ends with `handoff --done` and then `accept`. To drop one, delete its folder in {TASKS}."


@click.group(
    cls=Group, late=WRITING, commands=[show, list_tasks, log, search, stats], hints=dict.fromkeys(ENDINGS, HOW_IT_ENDS)
)
def task() -> None:
    """Keep tasks in the project, and hand them from agent to agent.

    \b
      hames task new "Fix the login" --check "pytest -q"
      hames task show k3m9
      hames task handoff k3m9 --expect 0 --agent claude --summary "Mended the cookie's path." --done
      hames task accept k3m9 --agent human
    """
