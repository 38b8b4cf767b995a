"""What plugins add to a project's page. One that fails costs only its own panels."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from hames.console.files import ProjectFiles
from hames.core.errors import UsageError
from hames.plugins import Panel
from hames.plugins.installed import FAILURES, Plugins, described

HOOK = "hames_panels"


class Looking:
    """A plugin's `Context`, for as long as one page takes."""

    def __init__(
        self, project: Path, settings: dict[str, Any], files: ProjectFiles, stack: contextlib.ExitStack
    ) -> None:
        self.project, self.settings = project, settings
        self.state: dict[str, Any] = {}
        self._files, self._stack = files, stack

    def path(self, name: str, write: bool = False) -> Path:
        if write:
            raise UsageError("no_file", f"{name} can't be changed, since a panel only looks.")
        return self._files.path(name)

    def on_close(self, close: Callable[[], object]) -> None:
        self._stack.callback(close)


def panels_of(plugins: Plugins, root: Path, files: ProjectFiles) -> list[Panel]:
    panels: list[Panel] = []
    for name in plugins.implementing(HOOK):
        try:
            with contextlib.ExitStack() as stack:
                given = plugins.call(name, HOOK, context=Looking(root, plugins.settings_of(name), files, stack))
            panels += msgspec.convert(msgspec.to_builtins(given or []), list[Panel])  # which checks their types
        except FAILURES as error:
            panels.append(Panel(title=f"The plugin '{name}' failed", text=described(error)))
    return panels
