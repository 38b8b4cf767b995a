"""What a task document may hold. Both the validator and the descriptions are made from this."""

from dataclasses import dataclass, field

HUGE = 1e12


@dataclass(frozen=True)
class Parameter:
    """With no `default`, it is required unless it is `optional`."""

    unit: str = ""
    low: float = 0
    high: float = HUGE
    default: float | None = None
    optional: bool = False
    whole: bool = False

    @property
    def expected(self) -> str:
        unit = f" in {self.unit}" * bool(self.unit)
        bounds = f", from {self.low:g} to {self.high:g}" * (self.low > -HUGE)
        return f"a {'whole ' * self.whole}number{unit}{bounds}"


@dataclass(frozen=True)
class Kind:
    about: str
    parameters: dict[str, Parameter] = field(default_factory=dict)
    unit: str = ""  # of a measurement


FREQUENCY = Parameter("Hz", low=1e-3)  # each of these must also be below half the sample rate
AMPLITUDE = Parameter("V", high=1e6, default=1)
LIMITS = dict.fromkeys(("min", "max"), Parameter(low=-HUGE, optional=True))

TIMING = {
    "sample_rate": Parameter("Hz", low=1),
    "duration": Parameter("s", low=1e-9, high=1e6),
    "settle": Parameter("s", high=1e6, default=0),
}
BLOCKS = {
    "sine": Kind("Adds a tone.", {"frequency": FREQUENCY, "amplitude": AMPLITUDE}),
    "chirp": Kind("Adds a linear sweep.", {"start": FREQUENCY, "stop": FREQUENCY, "amplitude": AMPLITUDE}),
    "noise": Kind(
        "Adds white Gaussian noise. The same seed gives the same samples.",
        {"rms": Parameter("V", high=1e6), "seed": Parameter(high=1e9, default=0, whole=True)},
    ),
    "fir_lowpass": Kind(
        "A Hamming-windowed sinc filter, 6 dB down at the cutoff.",
        {"cutoff": FREQUENCY, "taps": Parameter(low=3, high=1023, default=63, whole=True)},
    ),
    "iir_lowpass": Kind("A second-order Butterworth filter, 3 dB down at the cutoff.", {"cutoff": FREQUENCY}),
    "iir_highpass": Kind("A second-order Butterworth filter, 3 dB down at the cutoff.", {"cutoff": FREQUENCY}),
    "quantiser": Kind(
        "An ideal converter, which clips at plus and minus full_scale.",
        {"bits": Parameter(low=1, high=32, whole=True), "full_scale": Parameter("V", 1e-6, 1e6, default=1)},
    ),
}
MEASURES = {
    "rms": Kind("The root mean square of the output.", LIMITS, "V"),
    "snr": Kind("The output without noise and quantisers, against the error that they add.", LIMITS, "dB"),
    "peak_frequency": Kind("Where the output's spectrum is highest.", LIMITS, "Hz"),
    "level": Kind("The amplitude at one frequency. 0 dB is 1 V.", {"frequency": FREQUENCY} | LIMITS, "dB"),
}
SOURCES = {"sine", "chirp"}
IMPAIRMENTS = {"noise", "quantiser"}

FORMAT = """\
A task document is YAML. The signal starts as silence and passes through the chain in order.
description: optional text
sample_rate: 48e3
duration: 0.25
settle: 0.01  # optional: seconds at the start that are not measured
chain:
  - {block: sine, frequency: 1e3}
measurements:
  - {measure: rms, min: 0.7, max: 0.71}  # min and max are optional pass limits"""


def overview() -> str:
    return "\n".join(
        [FORMAT, "Blocks:", *map(_described, BLOCKS.items()), "Measures:", *map(_described, MEASURES.items())]
    )


def _described(entry: tuple[str, Kind]) -> str:
    name, kind = entry
    parameters = [
        f"{key} ({one.unit or 'whole'}{'' if one.default is None else f', default {one.default:g}'})"
        for key, one in kind.parameters.items()
        if key not in LIMITS
    ]
    takes = f" Takes {', '.join(parameters)}." * bool(parameters)
    return f"- {name}: {kind.about}{takes}" + f" In {kind.unit}." * bool(kind.unit)
