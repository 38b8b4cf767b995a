"""The folders of programs and libraries that everyday work needs, found from this machine."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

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
PATH_VARIABLES = (
    "PYTHONPATH NODE_PATH GOPATH LD_LIBRARY_PATH LIBRARY_PATH CPATH CLASSPATH PKG_CONFIG_PATH GEM_PATH JAVA_HOME "  # noqa: SIM905
    "RUSTUP_HOME CARGO_HOME CUDA_HOME GEM_HOME ANDROID_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT GOROOT DOTNET_ROOT "
    "NVM_DIR SSL_CERT_FILE SSL_CERT_DIR PIP_CERT PIP_FIND_LINKS PIP_CONFIG_FILE PIP_CONSTRAINT GIT_SSL_CAINFO".split()
)


def toolchains(root: Path) -> Iterator[str]:
    """Where programs and libraries live. The rest of the home folder stays out of sight."""
    yield from SYSTEM
    candidates = [sys.prefix, sys.base_prefix, os.path.realpath(sys.executable)]
    candidates.append(str(Path(__file__).parents[2]))  # or an editable install's `hames` can't start in there
    home = Path.home()
    candidates += [f"{home}/{name}" for name in IN_HOME]
    candidates += [path for folder in os.get_exec_path() for path in (folder, install_of(folder))]
    for name, value in os.environ.items():
        if name in PATH_VARIABLES or name.endswith(("_CA_BUNDLE", "_CA_CERTS")):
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


def install_of(programs: str) -> str:
    """The folder around a bin holds its libraries. ~/.local holds far more, so its parts are listed instead."""
    parent, name = os.path.split(programs.rstrip("/"))
    has_libraries = name in ("shims", ".bin") or (name == "bin" and os.path.isdir(f"{parent}/lib"))
    return parent if has_libraries and os.path.basename(parent) != ".local" else programs
