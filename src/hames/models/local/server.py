"""Start and stop the embedded llama.cpp server for a `local/…` seat."""

import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from hames.config.paths import models_folder
from hames.core.errors import HamesError, UsageError
from hames.core.files import alone_with
from hames.core.seat import Seat
from hames.core.secrets import harmless_variables
from hames.core.text import decode, one_line, suggestion
from hames.models.local.catalogue import CATALOGUE

HUB_GGUF = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)/(?P<name>(\w[\w.-]*/)*\w[\w.-]*\.gguf)")
MAX_THREADS = 8  # generation is bound by memory bandwidth, so more threads only contend
PROMPT_CACHE_MIB = 1024
GET_EXTRA = """In your hames clone, run pip install ".[local]"; or set a provider's key, such as ANTHROPIC_API_KEY."""


def has_extra() -> bool:
    return all(find_spec(module) for module in ("xllamacpp", "huggingface_hub", "gguf"))


def require_local_extra() -> None:
    if not has_extra():
        raise UsageError("local_extra_missing", f"The embedded model needs the local extra. {GET_EXTRA}")


@contextlib.contextmanager
def embedded(seat: Seat, tell: Callable[[str], None], many_prompts: bool = False) -> Iterator[Seat]:
    """Yields the seat with the address and key of its running server. One conversation needs no cache of prompts."""
    require_local_extra()
    path = model_file(seat.model, tell)
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UsageError("not_gguf", f"{path} is not a GGUF file. Name one, or a catalogue model.")
    entry = CATALOGUE.get(seat.model.lower())
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    key = secrets.token_urlsafe(32)
    settings: dict[str, object] = {
        "path": str(path),
        "context": seat.context,
        "threads": min(cores, MAX_THREADS),
        "key": key,
        "cache_mib": PROMPT_CACHE_MIB if many_prompts else 0,
        "template": Path(__file__).with_name("chatml.jinja").read_text(encoding="utf-8") if entry else "",
        "template_options": entry.template_options if entry else {"enable_thinking": False},
    }
    tell(f"Loading {seat.model}.")
    with _server(path, settings) as address:
        yield replace(seat, base_url=f"{address}/v1", api_key=key)


def place_of(model: str) -> Path:
    """`model` is a catalogue entry, a GGUF file, or OWNER/REPOSITORY/FILE.gguf on the hub."""
    entry, on_hub = CATALOGUE.get(model.lower()), HUB_GGUF.fullmatch(model)
    if not entry and os.path.isfile(os.path.expanduser(model)):
        return Path(model).expanduser().resolve()
    if not entry and not on_hub:
        hint = "" if model.endswith(".gguf") else suggestion(model, list(CATALOGUE))
        problem = f"'{model}' is not a file, a catalogue model or OWNER/REPOSITORY/FILE.gguf.{hint}"
        raise UsageError("model_not_found", f"{problem} An absolute path is written local//path/model.gguf.")
    return models_folder() / (f"{model.lower()}.gguf" if entry else model.replace("/", "--"))


def model_file(model: str, tell: Callable[[str], None]) -> Path:
    """It is downloaded if it is not there."""
    if (target := place_of(model)).exists():
        return target

    from hames.models.local import obtain

    target.parent.mkdir(parents=True, exist_ok=True)
    with alone_with(target.with_suffix(".lock")) as is_alone:
        if not is_alone:
            raise HamesError("download_busy", f"Another hames is downloading {model}. Run this again when it is done.")
        if entry := CATALOGUE.get(model.lower()):
            obtain.obtain_catalogue_model(entry, target, tell)
        elif on_hub := HUB_GGUF.fullmatch(model):
            obtain.obtain_hub_gguf(on_hub["repository"], on_hub["name"], target, tell)
    return target


@contextlib.contextmanager
def _server(path: Path, settings: dict[str, object]) -> Iterator[str]:
    ready_read, ready_write = os.pipe()
    with open(ready_read, "rb") as ready, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hames.models.local.serve"],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[ready_write],
            # OpenMP's long spin makes generation several times slower as soon as anything else wants a core.
            env={"GOMP_SPINCOUNT": "5000"} | harmless_variables(),
            start_new_session=True,
        )
        os.close(ready_write)
        with process:
            try:
                assert process.stdin
                process.stdin.write(json.dumps(settings | {"ready_descriptor": ready_write}).encode() + b"\n")
                process.stdin.flush()
                if not (address := decode(ready.readline()).strip()):
                    log.seek(0)
                    raise _failure(path, decode(log.read()))
                yield address
            finally:
                process.kill()


def _failure(path: Path, log: str) -> HamesError:
    if "libgomp" in log:
        return HamesError("local_server_failed", "llama.cpp needs OpenMP. Install your system's libgomp1 or libgomp.")
    lines = log.strip().splitlines() or ["it ended without a message; there may be too little memory"]
    cause = next((line for line in lines if re.search(r"error|invalid|failed", line, re.I)), lines[-1])
    return HamesError("local_server_failed", f"Can't load {path}: {one_line(cause, 200)}. Is it a whole GGUF file?")
