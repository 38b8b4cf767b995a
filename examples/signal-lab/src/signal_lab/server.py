"""The simulator's process: JSON-RPC 2.0, a message a line, until its input ends. It knows nothing of hames."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from signal_lab.catalogue import overview
from signal_lab.document import InvalidDocumentError, Step, parse
from signal_lab.measures import Bench
from signal_lab.plots import line_plot

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
INVALID_DOCUMENT, NOT_WRITTEN = 1, 2
PLOTTED_SAMPLES = 1000
PLOTTED_DECIBELS = 160

Json = dict[str, Any]


def describe(text: str | None = None) -> str:
    """A document with its defaults filled in or, with none, the format."""
    if text is None:
        return overview()
    task = parse(text)
    size = f"{task.samples:,} samples at {task.sample_rate:g} Hz, of which {task.unmeasured:,} are left to settle."
    steps = ["Chain:", *map(_spelled, task.chain), "Measurements:", *map(_spelled, task.measurements)]
    return "\n".join([task.description, size, *steps]).strip()


def validate(text: str) -> Json:
    task = parse(text)
    return {"samples": task.samples, "blocks": len(task.chain), "measurements": len(task.measurements)}


def run(text: str, results: str, waveform: str, spectrum: str) -> None:
    """The last three are the files to write."""
    task = parse(text)
    bench, rate = Bench(task), task.sample_rate
    reports = [bench.report(step) for step in task.measurements]
    verdicts = [report["passed"] for report in reports if report["passed"] is not None]
    record = {
        "version": 1,
        "document_sha256": hashlib.sha256(text.encode()).hexdigest(),
        "passed": all(verdicts) if verdicts else None,
        "measurements": reports,
    }
    shown, floor = bench.output[:PLOTTED_SAMPLES], max(bench.spectrum) - PLOTTED_DECIBELS
    times = task.unmeasured / rate, (task.unmeasured + len(shown) - 1) / rate
    files = {
        waveform: line_plot(shown, times, "Time (s)", "Output (V)"),
        spectrum: line_plot([max(floor, one) for one in bench.spectrum], (0, rate / 2), "Frequency (Hz)", "Level (dB)"),
        results: json.dumps(record, indent=2, allow_nan=False) + "\n",
    }
    Path(results).unlink(missing_ok=True)  # it is written last, so it never stands beside another run's plots
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")


METHODS: dict[str, Callable[..., object]] = {"describe": describe, "validate": validate, "run": run}


def respond(line: bytes) -> Json | list[Json] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {"jsonrpc": "2.0", "id": None} | _error(PARSE_ERROR, "The line is not JSON.")
    if isinstance(message, list) and message:
        return [reply for reply in map(_reply, message) if reply] or None
    return _reply(message)


def _reply(request: object) -> Json | None:
    if not isinstance(request, dict) or request.get("jsonrpc") != "2.0" or not isinstance(request.get("method"), str):
        return {"jsonrpc": "2.0", "id": None} | _error(INVALID_REQUEST, "That is not a JSON-RPC 2.0 request.")
    outcome = _call(request["method"], request.get("params", {}))
    return {"jsonrpc": "2.0", "id": request["id"]} | outcome if "id" in request else None


def _call(name: str, params: Any) -> Json:
    if name not in METHODS:
        return _error(NO_METHOD, f"The methods are {', '.join(METHODS)}.")
    try:
        signature = inspect.signature(METHODS[name])
        bound = signature.bind(*params) if isinstance(params, list) else signature.bind(**params)
    except TypeError as error:
        return _error(INVALID_PARAMS, str(error))
    try:
        return {"result": METHODS[name](**bound.arguments)}
    except InvalidDocumentError as error:
        return _error(INVALID_DOCUMENT, f"The document is not valid:\n{error}")
    except OSError as error:
        return _error(NOT_WRITTEN, f"{error.filename} can't be written: {error.strerror}.")
    except Exception as error:
        return _error(INTERNAL_ERROR, f"The simulator failed: {error!r}")


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}


def _spelled(step: Step) -> str:
    return " ".join(["-", step.kind, *(f"{name}={value:.10g}" for name, value in step.values.items())])


if __name__ == "__main__":
    for received in sys.stdin.buffer:
        if received.strip() and (response := respond(received)):
            print(json.dumps(response), flush=True)
