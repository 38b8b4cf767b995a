"""Reads a task document, and names every fault with its line.

It works on YAML's nodes, not on loaded values, which have lost their lines and repeated keys, and hold 1e3 as text.
"""

import difflib
import math
from collections.abc import Collection
from dataclasses import dataclass

import yaml

from signal_lab.catalogue import BLOCKS, FREQUENCY, IMPAIRMENTS, MEASURES, SOURCES, TIMING, Kind, Parameter

FEWEST_SAMPLES, MOST_SAMPLES = 16, 2**18
MOST_STEPS = 32
MOST_FIR_PRODUCTS = 50_000_000
MOST_PROBLEMS = 20

Fields = dict[str, yaml.Node]


class InvalidDocumentError(Exception):
    """Its text has a line for each problem."""


@dataclass(frozen=True)
class Step:
    kind: str
    values: dict[str, float]


@dataclass(frozen=True)
class Task:
    description: str
    sample_rate: float
    samples: int
    unmeasured: int
    chain: list[Step]
    measurements: list[Step]


def parse(text: str) -> Task:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InvalidDocumentError(f"line {line}: not valid YAML: {problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidDocumentError("not valid YAML: it holds control characters, or is nested too deeply.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InvalidDocumentError("a task document needs the keys sample_rate, duration, chain and measurements.")
    reader = _Reader()
    task = reader.task(root)
    if problems := [f"line {line}: {problem}" for line, problem in sorted(reader.problems)]:
        more = [f"and {len(problems) - MOST_PROBLEMS} more."] * (len(problems) > MOST_PROBLEMS)
        raise InvalidDocumentError("\n".join([*problems[:MOST_PROBLEMS], *more]))
    return task


class _Reader:
    def __init__(self) -> None:
        self.problems: set[tuple[int, str]] = set()
        self._nyquist = math.inf

    def task(self, root: yaml.MappingNode) -> Task:
        fields = self._fields(root, "the document", ["description", *TIMING, "chain", "measurements"])
        timing = self._numbers(root, "the document", fields, TIMING)
        rate = timing.get("sample_rate", 0)
        self._nyquist = rate / 2 or math.inf
        task = Task(
            description=_text(fields.get("description")),
            sample_rate=rate,
            samples=round(rate * timing.get("duration", 0)),
            unmeasured=round(rate * timing.get("settle", 0)),
            chain=self._steps(fields.get("chain", root), "chain", "block", BLOCKS),
            measurements=self._steps(fields.get("measurements", root), "measurements", "measure", MEASURES),
        )
        if rate and "duration" in timing:
            self._check_size(task, fields)
        if not self.problems:
            self._check_sense(task, fields)
        return task

    def _check_size(self, task: Task, fields: Fields) -> None:
        products = task.samples * sum(step.values.get("taps", 0) for step in task.chain)
        if not FEWEST_SAMPLES <= task.samples <= MOST_SAMPLES:
            limit = f"It must be from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}"
            self._fault(fields["duration"], f"sample_rate times duration is {task.samples:,} samples. {limit}.")
        elif task.samples - task.unmeasured < FEWEST_SAMPLES:
            self._fault(fields["settle"], f"settle leaves under {FEWEST_SAMPLES} samples to measure. Shorten it.")
        elif products > MOST_FIR_PRODUCTS:
            self._fault(fields["chain"], f"samples times taps is over {MOST_FIR_PRODUCTS:,}. Use fewer of either.")

    def _check_sense(self, task: Task, fields: Fields) -> None:
        kinds = {step.kind for step in task.chain}
        if not kinds & {*SOURCES, "noise"}:
            self._fault(fields["chain"], "the chain is silent. Add a sine, a chirp or noise.")
        elif any(step.kind == "snr" for step in task.measurements) and not (kinds & SOURCES and kinds & IMPAIRMENTS):
            self._fault(fields["measurements"], "snr needs a sine or a chirp, and noise or a quantiser.")

    def _steps(self, node: yaml.Node, name: str, key: str, kinds: dict[str, Kind]) -> list[Step]:
        example = f"`- {key}: {next(iter(kinds))}`"
        if not isinstance(node, yaml.SequenceNode) or not 1 <= len(node.value) <= MOST_STEPS:
            self._fault(node, f"'{name}' must be a list of 1 to {MOST_STEPS} items, such as {example}.")
            return []
        steps = []
        for item in node.value:
            pairs = item.value if isinstance(item, yaml.MappingNode) else ()
            kind = next((_text(value) for one, value in pairs if _text(one) == key), "")
            if not kind:
                self._fault(item, f"each item of '{name}' needs the key '{key}', as in {example}.")
            elif kind not in kinds:
                self._fault(item, f"there is no {key} {kind[:40]!r}. {_nearest(kind, kinds)}")
            else:
                parameters = kinds[kind].parameters
                values = self._numbers(item, kind, self._fields(item, kind, [key, *parameters]), parameters)
                if values.get("min", -math.inf) > values.get("max", math.inf):
                    self._fault(item, f"the min of {kind} is above its max, so it could never pass.")
                steps.append(Step(kind, values))
        return steps

    def _fields(self, node: yaml.Node, owner: str, known: list[str]) -> Fields:
        fields: Fields = {}
        for key, value in node.value:
            if (name := _text(key)) not in known:
                self._fault(key, f"{owner} has no key {name[:40]!r}. {_nearest(name, known)}")
            elif name in fields:
                self._fault(key, f"{owner} has '{name}' twice. Remove one.")
            else:
                fields[name] = value
        return fields

    def _numbers(self, node: yaml.Node, owner: str, fields: Fields, wanted: dict[str, Parameter]) -> dict[str, float]:
        values = {}
        for name, parameter in wanted.items():
            if name in fields:
                if (value := self._number(fields[name], name, parameter)) is not None:
                    values[name] = value
            elif parameter.default is not None:
                values[name] = parameter.default
            elif not parameter.optional:
                self._fault(node, f"{owner} needs '{name}': {parameter.expected}.")
        return values

    def _number(self, node: yaml.Node, name: str, parameter: Parameter) -> float | None:
        try:
            value = float(_text(node))
        except ValueError:
            value = math.nan
        if not parameter.low <= value <= parameter.high or (parameter.whole and value % 1):
            written = f", not {_text(node)[:40]!r}" * bool(_text(node))
            self._fault(node, f"'{name}' must be {parameter.expected}{written}.")
            return None
        if parameter is FREQUENCY and value >= self._nyquist:
            alias = abs(math.remainder(value, 2 * self._nyquist))
            effect = f", and would alias to {alias:g} Hz" * (name != "cutoff" and alias != value)
            problem = f"{name} {value:g} Hz is not below the Nyquist frequency, {self._nyquist:g} Hz{effect}"
            self._fault(node, f"{problem}. Lower it, or raise sample_rate above {2 * value:g}.")
        return value

    def _fault(self, node: yaml.Node, problem: str) -> None:
        self.problems.add((node.start_mark.line + 1, problem))


def _text(node: yaml.Node | None) -> str:
    return str(node.value).strip() if isinstance(node, yaml.ScalarNode) else ""


def _nearest(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(known)}."
