"""The packages that a plain install leaves out."""

from importlib.util import find_spec
from typing import Literal

from hames.core.errors import UsageError

NEEDS = {
    "bench": ("The bench's statistics need", ("numpy", "scipy", "matplotlib")),
    "cluster": ("A sweep on a cluster needs", ("distributed",)),
}


def require_extra(extra: Literal["bench", "cluster"]) -> None:
    who, modules = NEEDS[extra]
    if missing := [module for module in modules if not find_spec(module)]:
        fix = f'In your hames clone, run pip install ".[{extra}]".'
        raise UsageError(f"{extra}_extra_missing", f"{who} the {extra} extra, for {', '.join(missing)}. {fix}")
