"""The simulator's numbers, against the textbook's."""

import math

import pytest
import yaml

from signal_lab.document import parse
from signal_lab.measures import Bench

RATE = 48_000


def measure(name, *chain, **settings):
    document = {"sample_rate": RATE, "duration": 0.21, "settle": 0.01, "chain": list(chain)}
    task = parse(yaml.dump(document | {"measurements": [{"measure": name, **settings}]}))
    return Bench(task).report(task.measurements[0])["value"]


def block(kind, **values):
    return {"block": kind, **values}


def sine(frequency, amplitude=1):
    return block("sine", frequency=frequency, amplitude=amplitude)


def test_a_sines_rms_level_and_frequency():
    assert measure("rms", sine(1000, 3)) == pytest.approx(3 / math.sqrt(2))
    assert measure("level", sine(1234.5, 0.1), sine(5000), frequency=1234.5) == pytest.approx(-20, abs=0.001)
    assert measure("peak_frequency", sine(1234.5), sine(5000, 0.5)) == pytest.approx(1234.5, abs=0.1)


def test_a_chirp_is_halfway_at_half_time():
    halfway = 1000 + 8000 * 0.11 / 0.21  # where the window of the measured part is highest
    assert measure("peak_frequency", block("chirp", start=1000, stop=9000)) == pytest.approx(halfway, abs=10)


def test_noise_has_its_rms_and_follows_its_seed():
    first, again, other = (measure("rms", block("noise", rms=0.1, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert first == pytest.approx(0.1, rel=0.02)
    assert measure("snr", sine(1000), block("noise", rms=0.1)) == pytest.approx(10 * math.log10(50), abs=0.2)


@pytest.mark.parametrize("frequency", [500, 2000, 8000])
@pytest.mark.parametrize(("kind", "power"), [("iir_lowpass", 4), ("iir_highpass", -4)])
def test_butterworth_attenuation(frequency, kind, power):
    ratio = math.tan(math.pi * frequency / RATE) / math.tan(math.pi * 2000 / RATE)
    level = measure("level", sine(frequency), block(kind, cutoff=2000), frequency=frequency)
    assert level == pytest.approx(-10 * math.log10(1 + ratio**power), abs=0.001)


@pytest.mark.parametrize("taps", [63, 64])
@pytest.mark.parametrize(("frequency", "low", "high"), [(1000, -0.05, 0.05), (6000, -6.07, -5.97), (8000, -300, -51)])
def test_a_hamming_filters_passband_cutoff_and_stopband(taps, frequency, low, high):
    assert (
        low
        < measure("level", sine(frequency), block("fir_lowpass", cutoff=6000, taps=taps), frequency=frequency)
        < high
    )


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_quantisation_gives_six_decibels_a_bit(bits):
    assert measure("snr", sine(997), block("quantiser", bits=bits)) == pytest.approx(6.02 * bits + 1.76, abs=0.25)


def test_a_quantiser_clips():
    assert measure("rms", sine(997, 1e4), block("quantiser", bits=16, full_scale=2)) == pytest.approx(2, rel=0.001)


def test_silence_has_no_peak_and_no_snr():
    assert measure("peak_frequency", sine(1000, 0)) is None
    assert measure("snr", sine(1000, 0), block("noise", rms=1)) is None
