"""The folders that everyday work needs, found from this machine and this project."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field

from hames.core.programs import host_environment, host_program

SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix /gnu /snap /var/lib/dpkg /run/current-system "  # noqa: SIM905
    "/System /Library /Applications /private/etc /private/var/db /private/var/select".split()
)
SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
IN_HOME = (
    ".pyenv .rye .rustup .cargo .nvm .volta .bun .deno .asdf .sdkman .rbenv .gem .ghcup .opam .dotnet go "  # noqa: SIM905
    ".m2/repository miniconda3 anaconda3 miniforge3 micromamba .conda .virtualenvs .local/bin .local/lib .local/pipx "
    ".local/share/uv .local/share/pipx .local/share/mise .local/share/pnpm .local/share/fnm .local/share/virtualenvs "
    ".cache/pypoetry/virtualenvs .cache/ms-playwright .config/git .config/pip .pip .config/uv .config/go".split()
)
PATH_VARIABLE = re.compile(
    r"(PYTHON|NODE_|GO|LD_LIBRARY_|LIBRARY_|C|CLASS|PKG_CONFIG_|GEM_)PATH|(JAVA|RUSTUP|CARGO|CUDA|GEM|ANDROID)_HOME"
    r"|VIRTUAL_ENV|CONDA_PREFIX|(PYENV_|GO|DOTNET_)ROOT|NVM_DIR|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)"
    r"|PIP_(CERT|FIND_LINKS|CONFIG_FILE|CONSTRAINT)|GIT_SSL_CAINFO"
)
GIT_SEALED = ("hooks", "config", "config.worktree", "commondir", "gitdir")


class GitLayout(Struct):
    folders: list[Path] = field(default_factory=list)
    sealed: list[Path] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    settings: list[tuple[str, str]] = field(default_factory=list)


def toolchains(root: Path) -> Iterator[str]:
    """Where programs and libraries live. The rest of the home folder stays out of sight."""
    yield from SYSTEM
    candidates = [sys.prefix, sys.base_prefix, os.path.realpath(sys.executable)]
    candidates.append(str(Path(__file__).parents[2]))  # or an editable install's `hames` can't start in there
    candidates += [f"{Path.home()}/{name}" for name in IN_HOME]
    candidates += [path for folder in os.get_exec_path() for path in (folder, install_of(folder))]
    for name, value in os.environ.items():
        if PATH_VARIABLE.fullmatch(name):
            candidates += value.split(os.pathsep)
    yield from modest(candidates, root)


def named_programs(root: Path, commands: Iterable[str]) -> Iterator[str]:
    """The programs that the user's checks name by an absolute path, with their libraries."""
    paths = [path for command in commands for path in re.findall(r"(?<![^\s'\"=])/[^\s'\";|&]+", command)]
    programs = [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]
    installs = [install_of(folder) for folder in map(os.path.dirname, programs) if folder.endswith("/bin")]
    return modest([*installs, *programs], root)


def modest(paths: Iterable[str], root: Path) -> Iterator[str]:
    """Nothing that holds the home folder, and nothing in the project, where a link could lead anywhere."""
    home = os.path.realpath(Path.home())
    for path in dict.fromkeys(paths):
        if os.path.isabs(path) and not f"{path}/".startswith(f"{root}/") and os.path.exists(path):
            real = os.path.realpath(path)
            if real != "/tmp" and not f"{home}/".startswith(real.rstrip("/") + "/"):
                yield path


def git_layout(root: Path) -> GitLayout:
    layout = GitLayout()
    command = [host_program("git", root) or "git", "config", "--list", "--show-origin", "-z"]
    listing = subprocess.run(command, cwd=root, env=host_environment(root), capture_output=True).stdout
    fields = os.fsdecode(listing).split("\0")
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        name, _, value = entry.partition("\n")
        layout.settings.append((name, value))
        if origin.startswith("file:"):
            layout.sealed.append(root / origin.removeprefix("file:"))
            layout.readable += modest([str(layout.sealed[-1])], root)
        if name in ("core.hookspath", "core.excludesfile", "core.attributesfile", "commit.template") and value:
            path = root / os.path.expanduser(value)
            layout.readable += modest([str(path)], root)
            if name == "core.hookspath" and path != root:
                layout.sealed.append(path)
    if folders := git_folders(root):
        own, common = layout.folders = folders
        with contextlib.suppress(OSError):  # only what exists can be sealed
            (common / "hooks").mkdir()
        inner = [*common.glob("worktrees/*"), *_modules(common)]
        layout.sealed += [folder / name for folder in (own, common, *inner) for name in GIT_SEALED]
        if (root / ".git").is_file():
            layout.sealed.append(root / ".git")
    return layout


def git_folders(root: Path) -> list[Path]:
    """The checkout's own, and the one that all its worktrees share. None outside git."""
    own = _git_folder(root)
    return [own, _pointed_at(own / "commondir") or own] if own else []


def worktrees(root: Path) -> list[Path]:
    """Every checkout of the repository. The main one comes first, unless the repository is bare."""
    if not (folders := git_folders(root)):
        return []
    common = folders[-1]
    links = filter(None, map(_pointed_at, sorted(common.glob("worktrees/*/gitdir"))))
    return [
        path.parent for path in (common, *links) if path.name == ".git" and git_folders(path.parent)[1:] == [common]
    ]


def _git_folder(root: Path) -> Path | None:
    """A .git file is believed only if the folder that it names is git's, and names this project back."""
    if (root / ".git").is_dir():
        return (root / ".git").resolve()
    folder = _pointed_at(root / ".git")
    if not folder or not (folder / "HEAD").is_file():
        return None
    return folder if _pointed_at(folder / "gitdir") in (None, root / ".git") else None


def _pointed_at(file: Path) -> Path | None:
    if not file.is_file():
        return None
    return (file.parent / os.fsdecode(file.read_bytes()).strip().removeprefix("gitdir: ")).resolve()


def _modules(git_folder: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            children[:] = [name for name in children if name == "modules"]
            yield Path(folder)


def install_of(programs: str) -> str:
    """The folder around a bin holds its libraries. ~/.local holds far more, so its parts are listed instead."""
    parent, name = os.path.split(programs.rstrip("/"))
    has_libraries = name in ("shims", ".bin") or (name == "bin" and os.path.isdir(f"{parent}/lib"))
    return parent if has_libraries and os.path.basename(parent) != ".local" else programs
