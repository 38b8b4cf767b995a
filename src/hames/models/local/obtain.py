"""Download a model that is not in the cache yet, and convert it if the hub has no GGUF of it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from hames.core.errors import HamesError, UsageError
from hames.models.local import download
from hames.models.local.catalogue import Entry, gigabytes, memory_needed
from hames.models.local.download import HubFile

Tell = Callable[[str], None]


def obtain_hub_gguf(repository: str, name: str, target: Path, tell: Tell) -> None:
    file = download.look_up(repository, name)
    if file is None:
        message = f"The hub does not serve {repository}/{name}. Check the name, or set HF_TOKEN if the model is gated."
        raise UsageError("model_not_found", message)
    _download({target: file}, file.size, 0, tell)


def obtain_catalogue_model(entry: Entry, target: Path, tell: Tell) -> None:
    if entry.gguf and (published := download.look_up(*entry.gguf)):
        _download({target: published}, published.size, 0, tell)
        return
    from hames.models.local.convert import convert

    source = target.with_suffix(".source")
    source.mkdir(exist_ok=True)
    _download({source / file.name: file for file in _weight_files(entry)}, entry.gguf_bytes, entry.gguf_bytes, tell)
    tell("Converting the weights to GGUF. This happens once.")
    draft = target.with_suffix(".partial")
    convert(source, draft, entry.quantisation)
    draft.replace(target)
    shutil.rmtree(source)


def _weight_files(entry: Entry) -> list[HubFile]:
    weights = [name for name in download.file_names(entry.weights) if name.endswith(".safetensors") and "/" not in name]
    files = [download.look_up(entry.weights, name) for name in ("config.json", "tokenizer.json", *weights)]
    if not weights or None in files:
        raise HamesError("download_failed", f"The hub does not serve the weights of {entry.weights}. Try another seat.")
    return [file for file in files if file]


def _download(files: dict[Path, HubFile], model_bytes: int, conversion_bytes: int, tell: Tell) -> None:
    path, first = next(iter(files.items()))
    total = sum(file.size for file in files.values())
    missing = sum(download.bytes_missing(file, path) for path, file in files.items())
    size = gigabytes(total) if missing == total else f"the last {gigabytes(missing)} of {gigabytes(total)}"
    tell(f"Downloading {size} from {first.repository}. The model needs about {memory_needed(model_bytes)} of memory.")
    if (free := shutil.disk_usage(path.parent).free) < missing + conversion_bytes:
        needed = gigabytes(missing + conversion_bytes)
        message = f"{path.parent} has {gigabytes(free)} free, and the model needs {needed}. Free some space."
        raise HamesError("disk_full", message)
    for path, file in files.items():
        download.download(file, path)
