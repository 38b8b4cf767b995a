"""The simulation: each block takes the signal so far, and returns the next."""

import math
import random
from collections.abc import Callable, Iterable
from functools import partial
from operator import mul

from signal_lab.document import Step

Signal = list[float]


def simulate(chain: Iterable[Step], rate: float, samples: int) -> Signal:
    signal = [0.0] * samples
    for step in chain:
        signal = PROCESSORS[step.kind](signal, rate, **step.values)
    return signal


def sine(signal: Signal, rate: float, frequency: float, amplitude: float) -> Signal:
    return chirp(signal, rate, frequency, frequency, amplitude)


def chirp(signal: Signal, rate: float, start: float, stop: float, amplitude: float) -> Signal:
    rise = (stop - start) / (2 * len(signal))  # phase is the integral of frequency, hence the half
    return [x + amplitude * math.sin(math.tau * (start + rise * n) * n / rate) for n, x in enumerate(signal)]


def noise(signal: Signal, rate: float, rms: float, seed: float) -> Signal:
    generator = random.Random(int(seed))
    return [x + generator.gauss(0, rms) for x in signal]


def fir_lowpass(signal: Signal, rate: float, cutoff: float, taps: float) -> Signal:
    size = int(taps)
    angles = [math.tau * cutoff / rate * (n - (size - 1) / 2) for n in range(size)]
    window = [0.54 - 0.46 * math.cos(math.tau * n / (size - 1)) for n in range(size)]
    weights = [w * (math.sin(angle) / angle if angle else 1) for w, angle in zip(window, angles, strict=True)]
    gain, padded = sum(weights), [0.0] * (size - 1) + signal
    return [sum(map(mul, weights, padded[n : n + size])) / gain for n in range(len(signal))]


def butterworth(signal: Signal, rate: float, cutoff: float, *, highpass: bool) -> Signal:
    """By the bilinear transform, warped so that the cutoff is exact."""
    k = math.tan(math.pi * cutoff / rate)
    a0, a1, a2 = 1 + math.sqrt(2) * k + k * k, 2 * (k * k - 1), 1 - math.sqrt(2) * k + k * k
    b0, b1 = (1, -2) if highpass else (k * k, 2 * k * k)
    x1 = x2 = y1 = y2 = 0.0
    output = []
    for x in signal:
        y = (b0 * (x + x2) + b1 * x1 - a1 * y1 - a2 * y2) / a0
        x1, x2, y1, y2 = x, x1, y, y1
        output.append(y)
    return output


def quantiser(signal: Signal, rate: float, bits: float, full_scale: float) -> Signal:
    codes = 2 ** (int(bits) - 1)  # on each side of zero
    step = full_scale / codes
    return [(max(-codes, min(codes - 1, math.floor(x / step))) + 0.5) * step for x in signal]


PROCESSORS: dict[str, Callable[..., Signal]] = {
    "sine": sine,
    "chirp": chirp,
    "noise": noise,
    "fir_lowpass": fir_lowpass,
    "iir_lowpass": partial(butterworth, highpass=False),
    "iir_highpass": partial(butterworth, highpass=True),
    "quantiser": quantiser,
}
