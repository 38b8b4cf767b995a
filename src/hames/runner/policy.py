"""The config that a run goes by, and what has to be said about it first."""

import contextlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from hames.config.layers import Layers
from hames.config.paths import config_file
from hames.config.policy_files import scripts_of, scripts_run_outside
from hames.config.schema import GUARDED_EVENTS, Config
from hames.config.trust import Baseline, Drift, fingerprint
from hames.core.asking import Approver, Question
from hames.core.errors import HamesError
from hames.core.events import Diff, Listener
from hames.core.project import Project
from hames.core.text import clean, listed
from hames.guard.secret_files import SecretFiles


class Policy:
    def __init__(self, project: Project, state: Path, trust_project: bool = False) -> None:
        self.project = project
        self.baseline = Baseline(state, project)
        self.texts: dict[Path, str] = {}  # each project config, as it was read
        self._state = state
        self._secret_files = cache(SecretFiles)
        self._trusted_once: set[tuple[Path, str]] = set()
        self._trusts_all = trust_project
        self.layers = Layers(project, self._is_trusted)
        self._trusts_all = False  # what is written during the run is not covered
        self._scripts_once = {self.name(path): fingerprint(path) for path in self._scripts()} if trust_project else {}
        self._stamp = self._config_stamp()

    @property
    def holds_checks(self) -> bool:
        return any("checks" in keys for keys in self.layers.held.values())

    def lapsed_guards(self) -> list[str]:
        """The files whose guard hooks the user has relied on, and which have changed so that they would not run."""
        layers, guards = self.layers, {f"hooks.{event}" for event in GUARDED_EVENTS}
        paths = [path for path, keys in layers.held.items() if guards.intersection(keys)]
        paths += [path for path in layers.unreadable if path.name != ".mcp.json"]
        return [self.name(path) for path in paths if self.baseline.was_ever_trusted(path)]

    def untrusted(self) -> dict[str, str]:
        """The text of each project config that has not been trusted as it stands."""
        texts = self.texts.items()
        return {self.name(path): text for path, text in texts if not self.baseline.is_trusted(path, text)}

    def trust(self) -> None:
        """The texts that were read and shown, whatever the files hold by now."""
        self.baseline.trust(self.texts.items())
        self.layers = Layers(self.project, self._is_trusted)

    def ask_for_trust(self, approver: Approver, show: Listener) -> bool:
        patch = "".join(Drift(name, None, text).patch() for name, text in self.untrusted().items())
        show(Diff(patch, title="This project's config can run commands, and is not trusted"))
        if trusted := approver(Question("Trust this config, now and in later runs")).granted:
            if not self.baseline.exists:
                self.baseline.accept(self.current_files(self.baseline, everywhere=True))
            self.trust()
            files = self.current_files(self.baseline, everywhere=False)
            self.baseline.accept_new({name: files[name] for name in map(self.name, self._scripts()) if name in files})
        return trusted

    def script_objection(self, root: Path, command: str) -> str | None:
        """To running a hook or a server in `root` now. Not every sandbox can seal a script, and none a missing one."""
        for path in scripts_of(command, root):
            name = clean(str(path.relative_to(root)))
            baseline = Baseline(self._state, self.project)  # afresh, since the user may just have run `hames trust`
            if baseline.exists and not baseline.holds(name, path) and self._scripts_once.get(name) != fingerprint(path):
                return f"its script {name} is new or changed, and waits for `hames trust`"
        return None

    def name(self, path: Path) -> str:
        return clean(os.path.relpath(path, self.project.root))

    def current_files(self, baseline: Baseline, everywhere: bool) -> dict[str, str]:
        config, root = self.layers.config, self.project.root
        secret_files = self._secret_files(root, (*config.sandbox.secrets,))

        def may_show(path: Path) -> bool:
            """A link in a cloned project could lead to any file of the user's."""
            places = [place for place in (path, *path.parents) if root in place.parents]
            is_ours = bool(places) or path.parent == config_file().parent
            return is_ours and not any(secret_files.names(str(place), place.name) for place in places)

        return baseline.current(config, may_show, everywhere)

    def report_held_keys(self, notice: Callable[[str], None]) -> None:
        for remark in self.layers.remarks:
            notice(remark)
        for path, keys in self.layers.held.items():
            notice(f"{self.name(path)} is not trusted, so these keys do nothing: {listed(keys)}. See: hames trust")

    def report_drift(self, notice: Callable[[str], None], show: Listener) -> Callable[[], None]:
        """The project's until `hames trust`, and the user's own once. The result reports what has drifted since."""
        users = Baseline(self._state, None)
        files = self.current_files(users, everywhere=False)
        drift = users.drift(files)
        if drift and users.exists:
            _report(drift, f"Changed in {config_file().parent} since the last run", "", notice, show)
        if drift or not users.exists:
            users.accept(files)
        files = self.current_files(self.baseline, everywhere=not self.baseline.exists)
        if not self.baseline.exists:
            self.baseline.accept(dict(files))
        elif drift := self.baseline.drift(files):
            _report(drift, "Policy files have drifted", " Accept that with: hames trust", notice, show)

        def report_new_drift() -> None:
            now = self.current_files(self.baseline, everywhere=False)
            if names := [name for name in sorted({*now, *files}) if now.get(name) != files.get(name)]:
                notice(f"Policy files changed during the run: {listed(names)}. Review them with: hames trust")
            files.clear()
            files.update(now)

        return report_new_drift

    def changed_config(self, notice: Callable[[str], None]) -> Config | None:
        """The config, if the user has edited or trusted one since the last call."""
        if (stamp := self._config_stamp()) == self._stamp:
            return None
        self._stamp = stamp
        try:
            self.baseline = Baseline(self._state, self.project)
            return Layers(self.project, self._is_trusted).config
        except HamesError as error:
            notice(f"The config has changed, and can't be used: {error.message}")
            return None

    def _scripts(self) -> list[Path]:
        return scripts_run_outside(self.layers.config, self.project.root)

    def _is_trusted(self, path: Path, text: str) -> bool:
        self.texts[path] = text
        if self._trusts_all:
            self._trusted_once.add((path, text))
        return (path, text) in self._trusted_once or self.baseline.is_trusted(path, text)

    def _config_stamp(self) -> list[tuple[int, int, int]]:
        stamp = []
        for path in (*self.layers.files, self.baseline.path):
            with contextlib.suppress(OSError):
                info = path.stat()
                stamp.append((info.st_ino, info.st_size, info.st_mtime_ns))
        return stamp


def _report(drift: list[Drift], heading: str, fix: str, notice: Callable[[str], None], show: Listener) -> None:
    """The diff is shown but not logged, since a config can hold a token."""
    notice(f"{heading}: {listed([f'{one.path} ({one.change})' for one in drift])}.{fix}")
    show(Diff("".join(one.patch() for one in drift), title="The drift"))
