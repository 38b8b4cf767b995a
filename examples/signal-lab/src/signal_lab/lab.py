"""What the five tools do. Every path is judged by `context.path` before it is read, or given to the simulator."""

import hashlib
import json
from pathlib import Path
from typing import Any

from hames.plugins import Context, Panel, Result
from signal_lab.client import LabError, Simulator

SUFFIX = ".signal.yaml"
MAX_DOCUMENT_BYTES = 64_000
MAX_PANELS = 10
MAX_RESULTS_BYTES = 1_000_000
OUTPUTS = {"results": "results.json", "waveform": "waveform.svg", "spectrum": "spectrum.svg"}
VERDICTS = {True: "Every limit is met.", False: "A limit is NOT met.", None: "No limits are set."}


class Lab:
    """Made for one call. What lasts is in `context.state`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._validated: dict[Path, str] = context.state.setdefault("validated", {})

    def list_documents(self, folder: str = ".") -> str:
        if not (place := self._context.path(folder)).is_dir():
            raise LabError(f"{folder} is not a folder.")
        names = sorted(str(Path(folder, path.name)) for path in place.glob(f"*{SUFFIX}"))
        return "\n".join(names) or f"{folder} has no *{SUFFIX} file. signal_describe gives the format."

    def describe(self, path: str | None = None) -> str:
        return str(self._simulator().call("describe", **{"text": self._document(path)} if path else {}))

    def validate(self, path: str) -> str:
        text = self._document(path)
        size = self._simulator().call("validate", text=text)
        self._validated[self._context.path(path)] = _digest(text)
        return f"{path} is valid. " + ", ".join(f"{name}: {number}" for name, number in size.items())

    def run(self, path: str) -> str:
        text = self.validated_text(path)  # again, since a background job may have changed it after the policy looked
        files = {key: str(self._output(path, name, write=True)) for key, name in OUTPUTS.items()}
        self._simulator().call("run", text=text, **files)
        return f"Ran {path}, and wrote {self._folder(path)}. signal_results says whether it passed."

    def results(self, path: str) -> Result:
        files = [self._output(path, name) for name in OUTPUTS.values()]
        if not all(file.is_file() for file in files):
            raise LabError(f"{path} has no results in {self._folder(path)}. Call signal_run first.")
        try:
            record = json.loads(_read(files[0], files[0].name, MAX_RESULTS_BYTES))
            lines = [VERDICTS[record["passed"]], *map(_measurement, record["measurements"])]
            is_stale = record["document_sha256"] != _digest(self._document(path))
        except (ValueError, LookupError, TypeError):
            raise LabError(f"The results of {path} are damaged. Call signal_run again.") from None
        if is_stale:
            raise LabError(f"{path} has changed since its results were made. Validate it, and run it again.")
        return Result("\n".join([*lines, f"Plots are in {self._folder(path)}."]), artifacts=files)

    def panels(self) -> list[Panel]:
        """For the documents in the project's top folder, and in those just below it."""
        top = self._context.project
        paths = sorted(path.relative_to(top) for depth in ("", "*/") for path in top.glob(f"{depth}*{SUFFIX}"))
        return [self._panel(str(path)) for path in paths[:MAX_PANELS]]

    def _panel(self, path: str) -> Panel:
        try:
            verdict, *measurements, _ = self.results(path).text.splitlines()
        except LabError as error:
            return Panel(title=path, text=str(error), files=[path])
        table = [["Measure", "Result"], *(line.split(" = ", 1) for line in measurements)]
        plots = [str(self._folder(path) / OUTPUTS[name]) for name in ("waveform", "spectrum")]
        return Panel(title=path, text=verdict, table=table, files=[*plots, path])

    def validated_text(self, path: str) -> str:
        text, digest = self._document(path), self._validated.get(self._context.path(path))
        if digest != _digest(text):
            why = "has changed since it was validated" if digest else "has not been validated"
            raise LabError(f"{path} {why}. Call signal_validate first.")
        return text

    def _document(self, path: str) -> str:
        return _read(self._context.path(path), path, MAX_DOCUMENT_BYTES)

    def _folder(self, path: str) -> Path:
        """Beside the document, so that an agent whose scope is that folder may write there."""
        return Path(path).parent / str(self._context.settings["results"]) / Path(path).name.removesuffix(SUFFIX)

    def _output(self, path: str, name: str, write: bool = False) -> Path:
        return self._context.path(str(self._folder(path) / name), write)

    def _simulator(self) -> Simulator:
        state = self._context.state
        if "simulator" not in state:
            state["simulator"] = Simulator(self._context.settings["timeout"])
            self._context.on_close(state["simulator"].close)
        simulator: Simulator = state["simulator"]
        return simulator


def _read(path: Path, name: str, limit: int) -> str:
    try:
        if not path.is_file():
            raise LabError(f"There is no file {name}. signal_list names the documents.")
        if path.stat().st_size > limit:
            raise LabError(f"{name} is over the limit of {limit:,} bytes.")
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise LabError(f"{name} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise LabError(f"{name} can't be read: {error.strerror}.") from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _measurement(report: dict[str, Any]) -> str:
    where = f" at {report['frequency']:g} Hz" if "frequency" in report else ""
    value = "undefined" if report["value"] is None else f"{report['value']:.6g} {report['unit']}"
    limits = ", ".join(f"{key} {report[key]:g}" for key in ("min", "max") if key in report)
    verdict = f": {'pass' if report['passed'] else 'FAIL'} ({limits})" * bool(limits)
    return f"{report['measure']}{where} = {value}{verdict}"
