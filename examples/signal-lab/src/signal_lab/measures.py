"""Runs a task's chain, and measures what comes out."""

import cmath
import math
from functools import cached_property
from typing import Any

from signal_lab.blocks import Signal, simulate
from signal_lab.catalogue import IMPAIRMENTS, MEASURES
from signal_lab.document import Step, Task

FLOOR = 1e-15  # below this, an amplitude is rounding error


class Bench:
    """A measure is None where it has no meaning, as the peak of silence has none."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.output = self._measured_part(task.chain)

    def report(self, step: Step) -> dict[str, Any]:
        settings = dict(step.values)
        low, high = settings.pop("min", -math.inf), settings.pop("max", math.inf)
        value = getattr(self, step.kind)(**settings)
        has_limits = settings != step.values
        passed = (value is not None and low <= value <= high) if has_limits else None
        return {"measure": step.kind, **step.values, "value": value, "unit": MEASURES[step.kind].unit, "passed": passed}

    def rms(self) -> float:
        return _rms(self.output)

    def snr(self) -> float | None:
        ideal = self._ideal
        wanted, error = _rms(ideal), _rms([x - y for x, y in zip(self.output, ideal, strict=True)])
        return 20 * math.log10(wanted / error) if wanted and error else None

    def level(self, frequency: float) -> float:
        turn = -1j * math.tau * frequency / self._task.sample_rate
        return _decibels(abs(sum(x * cmath.exp(turn * n) for n, x in enumerate(self._windowed))))

    def peak_frequency(self) -> float | None:
        levels = self.spectrum
        if (highest := max(levels)) <= _decibels(0):
            return None
        peak, offset = levels.index(highest), 0.0
        if 0 < peak < len(levels) - 1:  # a parabola through three bins finds a peak that lies between two
            before, after = levels[peak - 1], levels[peak + 1]
            offset = (before - after) / (2 * (before - 2 * highest + after))
        return (peak + offset) / (len(levels) - 1) * self._task.sample_rate / 2

    @cached_property
    def spectrum(self) -> list[float]:
        """In dB, evenly from 0 Hz to the Nyquist frequency."""
        size = 1 << (len(self.output) - 1).bit_length()
        bins = _fft([*self._windowed, *[0j] * (size - len(self.output))])
        return [_decibels(abs(one)) for one in bins[: size // 2 + 1]]

    @cached_property
    def _ideal(self) -> Signal:
        return self._measured_part([step for step in self._task.chain if step.kind not in IMPAIRMENTS])

    @cached_property
    def _windowed(self) -> Signal:
        """A Hann window, scaled so that a tone's bin holds its amplitude."""
        size = len(self.output)
        return [x * 2 * (1 - math.cos(math.tau * n / size)) / size for n, x in enumerate(self.output)]

    def _measured_part(self, chain: list[Step]) -> Signal:
        return simulate(chain, self._task.sample_rate, self._task.samples)[self._task.unmeasured :]


def _rms(signal: Signal) -> float:
    return math.sqrt(math.fsum(x * x for x in signal) / len(signal))


def _decibels(amplitude: float) -> float:
    return 20 * math.log10(max(amplitude, FLOOR))


def _fft(values: list[complex]) -> list[complex]:
    if len(values) == 1:
        return values
    turn = -1j * math.tau / len(values)
    odd = [one * cmath.exp(turn * k) for k, one in enumerate(_fft(values[1::2]))]
    pairs = list(zip(_fft(values[::2]), odd, strict=True))
    return [a + b for a, b in pairs] + [a - b for a, b in pairs]
