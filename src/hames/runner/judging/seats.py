"""Which seat judges, and through which back end."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hames.config.presets import PRESETS
from hames.config.schema import Config
from hames.config.seats import default_seat, resolve_seat
from hames.core.errors import HamesError, UsageError
from hames.core.seat import JUDGING_WIRES, Seat
from hames.core.text import clean
from hames.judgments.backend import Backend
from hames.judgments.labels import Labels, no_logprobs
from hames.judgments.questions import Question
from hames.judgments.system_one import SystemOne

if TYPE_CHECKING:
    from hames.judgments.classifier import Classifier

THINK_BY_DEFAULT = ("deepseek", "zai")


def default_judge(config: Config) -> str:
    has_key = os.environ.get(PRESETS["typesafe"].api_key_env or "", "").strip()
    return config.judge.seat or ("typesafe" if has_key and not config.seats else default_seat(config)[0])


def judging_seat(config: Config, name: str, needs_key: bool = True) -> Seat:
    """A chat seat is asked on the chat wire, with its thinking off: the first token has to be the answer."""
    name = clean(name)
    is_file = name not in config.seats and name.lower().endswith(".npz") and not name.startswith("classifier/")
    name = os.path.relpath(os.path.expanduser(name)) if is_file else name  # one name, for its temperature's sake
    seat = replace(resolve_seat(config, f"classifier/{name}" if is_file else name, needs_key=False), name=name)
    if seat.wire not in JUDGING_WIRES:
        if "chat" not in seat.offered_wires:
            raise no_logprobs(seat, f'speaks {seat.wire}. If its server has the chat wire too, set wires = ["chat"]')
        if seat.provider == "anthropic":
            raise no_logprobs(seat, "is on Anthropic, which gives none")
        effort = "none" if seat.effort or seat.provider in THINK_BY_DEFAULT else None
        url, body = seat.wire_urls.get("chat", seat.base_url), seat.body if seat.wire == "chat" else {}
        seat = replace(seat, wire="chat", base_url=url, effort=effort, body=body)
    return replace(seat, api_key=resolve_seat(config, name).api_key) if needs_key and seat.api_key_env else seat


def require_downloaded(model: str) -> None:
    from hames.models.local.server import place_of

    if not place_of(model).exists():
        raise HamesError("model_not_found", f"{model} is not downloaded. The first `hames judge` does that.")


def backend_for(seat: Seat, questions: Mapping[str, Question], rotations: int) -> Backend:
    if seat.wire == "classifier":
        classifier = classifier_of(seat)
        classifier.require_fit(questions)
        return classifier
    return SystemOne(seat) if seat.wire == "systemone" else Labels(seat, rotations)


def classifier_of(seat: Seat) -> "Classifier":
    if not (file := Path(seat.model).expanduser()).is_file():
        problem = f"Seat '{seat.name}' is the classifier {file}, which is missing."
        raise UsageError("bad_classifier", f"{problem} An absolute path is written classifier//path/model.npz.")
    require_extra()
    from hames.judgments.classifier import Classifier

    return Classifier(file)


def require_extra() -> None:
    if not find_spec("sklearn"):
        fix = 'In your hames clone, run pip install ".[classifier]".'
        raise UsageError("classifier_extra_missing", f"A classifier needs scikit-learn. {fix}")
