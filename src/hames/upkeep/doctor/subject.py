"""What a check is given, and what it gives back."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from hames.config.layers import Layers
from hames.config.paths import state_folder
from hames.config.schema import Config
from hames.core.secrets import Secrets
from hames.runner.policy import Policy
from hames.runner.supplies import Supplies
from hames.upkeep.looking import project_at


class Problem(Struct, frozen=True):
    text: str
    fix: str


Findings = Iterator[Problem | str]  # a text says what was looked at, and is shown if the check passes


class NotRunError(Exception):
    """What the check needs is broken, and another check reports that."""


class Subject:
    """The set-up as a run from `folder` would find it. Asking for a config that can't be read ends the check."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.state = state_folder()
        self.project = project_at(folder, self.state)
        self._stack = stack
        self._policy: Policy | None = None

    def read_config(self) -> None:
        self._policy = Policy(self.project, self.state)

    @property
    def policy(self) -> Policy:
        if not self._policy:
            raise NotRunError("It needs the config.")
        return self._policy

    @property
    def layers(self) -> Layers:
        return self.policy.layers

    @property
    def config(self) -> Config:
        return self.layers.config

    @cached_property
    def supplies(self) -> Supplies:
        supplies = Supplies(self.config, self.policy, self.project, self.state, Secrets())
        return self._stack.enter_context(closing(supplies))
