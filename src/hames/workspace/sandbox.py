"""One session's sandbox: its boundary, its backend, its ways out, and what has been granted."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from hames.config.paths import config_file
from hames.config.policy_files import policy_paths, scripts_run_outside
from hames.config.schema import Backend, Config, SandboxConfig
from hames.config.seats import key_variables
from hames.core.background import Background
from hames.core.files import locked, private_folder, remove_folder, try_lock
from hames.core.project import TASKS, Project
from hames.core.secrets import Secrets
from hames.guard import environment, layout
from hames.guard.boundary import Boundary
from hames.guard.git_layout import GitLayout, git_layout
from hames.guard.network import Network
from hames.guard.probe import choose_backend
from hames.guard.secret_files import SecretFiles

SUPERVISOR = Path(__file__).with_name("supervisor.py")


class Sandbox:
    def __init__(
        self,
        project: Project,
        state: Path,
        config: Config,
        read_only: bool,
        secrets: Secrets,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        self.project = project
        self.state = state
        self.secrets = secrets
        self._config = config
        self.lent: list[Path] = []
        self.network = Network(project.root)
        probe = Background(lambda: choose_backend(config.sandbox.backend, project.root))
        git = Background(lambda: git_layout(project.root))
        with probe, git:  # both are waits for a process
            secret_files = SecretFiles(project.root, config.sandbox.secrets)
            self.environment = environment.without_secrets(key_variables(config), config.sandbox.env, secrets)
            meanwhile()
        kind, program, self.passed_over = probe.result()
        self.boundary = Boundary(project.root, secret_files, secrets, read_only)
        self.folder, self._lock = _claim_folder(state / "tmp")
        self.backend = kind(program, self.boundary, self.folder)
        self._caches = private_folder(state / "caches" / project.key)
        self._applied: set[tuple[str, str]] = set()
        self._lay_out(state, config, git.result())
        self.grant(config.sandbox, project.root)

    @property
    def confines(self) -> bool:
        return self.backend.name != "none"

    def reach_programs(self, commands: Iterable[str]) -> None:
        self.boundary.add(layout.named_programs(self.project.root, commands), "read")

    def lend(self, folder: Path) -> None:
        """Makes a folder readable even inside a secret one, as ~/.claude/skills is."""
        self.lent.append(folder)
        self.boundary.grant(folder, "read")

    def grant(self, grants: SandboxConfig, folder: Path) -> None:
        """Paths are from `folder`. Each is resolved once, so that a link swapped in later leads nowhere new."""
        self.network.hosts.update(host.lower() for host in grants.hosts)
        self.network.ports.update(grants.ports)
        for access, names in (("read", grants.read), ("write", grants.write)):
            for name in names:
                path = folder / os.path.expanduser(name)
                if (access, str(path)) not in self._applied and os.path.exists(path):
                    self._applied.add((access, str(path)))
                    self.boundary.grant(path, "write" if access == "write" else "read")

    def show(self, path: Path) -> None:
        """Makes a program readable, wherever it is installed."""
        self.boundary.add([path], "read")
        if self.boundary.denial(Path(os.path.realpath(path)), write=False):
            self.lend(path)

    def twin(self, online: bool, read_only: bool = False, backend: Backend | None = None) -> "Sandbox":
        """Another that sees the same, apart from our private folders. If `online`, it has the same ways out."""
        settings = replace(self._config.sandbox, backend=backend or self.backend.name, write=[])
        config, read_only = replace(self._config, sandbox=settings), read_only or self.boundary.read_only
        twin = Sandbox(self.project, self.state, config, read_only, self.secrets)
        twin._read_like(self, online)
        return twin

    def _read_like(self, other: "Sandbox", online: bool) -> None:
        private = (other.folder.parent.parent, self.project.root)
        zones = list(other.boundary.zones.items())
        seen = [path for path, access in zones if access != "hidden" and not any(map(path.is_relative_to, private))]
        self.boundary.add([path for path in seen if self.boundary.access(path) is None], "read")
        for folder in other.lent:
            self.lend(folder)
        self.environment = other.environment
        self.network.hosts = set(other.network.hosts if online else ())
        self.network.ports = set(other.network.ports if online else ())

    def write_like(self, other: "Sandbox") -> None:
        """Has the grants of the other, and none of its seals that they lift."""
        for path, access in other.boundary.granted.items():
            self.boundary.grant(path, access)

    def variables(self) -> dict[str, str]:
        if not self.confines:
            return self.environment
        caches = {
            name: path
            for name, path in environment.cache_variables(self._caches).items()
            if name not in self.environment or self.boundary.access(Path(self.environment[name])) != "write"
        }
        no_locks = {"GIT_OPTIONAL_LOCKS": "0"} if self.boundary.read_only else {}
        return self.environment | caches | no_locks | {"TMPDIR": str(self.backend.temp_inside)}

    def preparation(self) -> str | None:
        """A command that lends cargo the user's downloads and settings, as links. It is run inside."""
        theirs = Path(self.environment.get("CARGO_HOME") or Path.home() / ".cargo")
        uses_cargo = any((folder / "Cargo.toml").exists() for folder in self.project.folders)
        if not self.confines or not uses_cargo or not theirs.is_dir():
            return None
        source, target = shlex.quote(str(theirs)), shlex.quote(str(self._caches / "cargo"))
        copy_downloads = f"cp -Rsn {source}/registry/cache {source}/registry/index {target}/registry"
        return f"mkdir -p {target}/registry; {copy_downloads}; cp -sn {source}/config* {target}"

    def remove_planted_redirect(self) -> bool:
        """With a `commondir` file, the user's own git would take its config and hooks from somewhere unsealed."""
        if not self._redirect or not os.path.lexists(self._redirect):
            return False
        with contextlib.suppress(OSError):
            self._redirect.unlink()
        return True

    def close(self) -> None:
        self.network.close()
        self.remove_planted_redirect()
        remove_folder(self.folder)
        os.close(self._lock)

    def _lay_out(self, state: Path, config: Config, git: GitLayout) -> None:
        boundary, root = self.boundary, self.project.root
        boundary.add([root, *git.folders], "read" if boundary.read_only else "write")
        boundary.add([*layout.toolchains(root), *git.readable, SUPERVISOR], "read")
        boundary.add(layout.SYSTEM_SECRETS, "hidden")
        boundary.hide_our_own(state, config_file().parent)
        boundary.add([private_folder(self.backend.temp), self._caches], "write")
        boundary.run_outside = {path.resolve() for path in scripts_run_outside(config, root)}
        policy = [config_file(), root / TASKS, *policy_paths(self.project, config.trust.files), *boundary.run_outside]
        boundary.sealed.update(Path(os.path.realpath(path)) for path in (*git.sealed, *policy))
        for name, value in git.settings:
            self.secrets.add_setting("", f"{name} {value}")
        self._redirect = None
        if git.folders:
            boundary.git_exclude = git.folders[-1] / "info" / "exclude"
            self._redirect = git.folders[-1] / "commondir" if self.confines else None


def _claim_folder(parent: Path) -> tuple[Path, int]:
    """A new folder, locked while this session lives. Those that a killed hames left are removed."""
    with locked(private_folder(parent) / "lock"):
        for stale in (path for path in parent.iterdir() if path.is_dir()):
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(stale, os.O_RDONLY)
                if try_lock(descriptor):
                    remove_folder(stale)
                os.close(descriptor)
        folder = private_folder(parent / os.urandom(4).hex())
        lock = os.open(folder, os.O_RDONLY)
        try_lock(lock)
    return folder, lock
