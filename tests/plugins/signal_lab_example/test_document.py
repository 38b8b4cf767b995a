import pytest

from signal_lab.catalogue import FORMAT
from signal_lab.document import InvalidDocumentError, parse

GOOD = """\
sample_rate: 8e3
duration: 1
chain:
  - block: sine
    frequency: 1e3
measurements:
  - measure: rms
"""


def problems(text):
    with pytest.raises(InvalidDocumentError) as raised:
        parse(text)
    return str(raised.value)


@pytest.mark.parametrize("written", ["1e3", "1.0E+3", "1_000", "'1000'", "01000", "1000.  # Hz"])
def test_numbers_as_people_write_them(written):
    task = parse("\ufeff" + GOOD.replace("1e3", written).replace("\n", "\r\n"))
    assert task.chain[0].values == {"frequency": 1000, "amplitude": 1}


def test_the_format_that_the_model_is_shown_is_valid():
    assert parse(FORMAT.split("\n", 1)[1]).samples == 12_000


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("frequency", "freqency", "line 5: sine has no key 'freqency'. Did you mean 'frequency'?"),
        ("frequency", "hz", "Use one of: block, frequency, amplitude."),
        ("sample_rate", "sampleRate", "line 1: the document has no key 'sampleRate'. Did you mean 'sample_rate'?"),
        ("sine", "quantizer", "line 4: there is no block 'quantizer'. Did you mean 'quantiser'?"),
        ("block: sine", "type: sine", "line 4: each item of 'chain' needs the key 'block'"),
        (
            "1e3",
            "5e3",
            "line 5: frequency 5000 Hz is not below the Nyquist frequency, 4000 Hz, and would alias to 3000 Hz",
        ),
        ("1e3", "4e3", "4000 Hz. Lower it, or raise sample_rate above 8000."),
        ("1e3", "1 kHz", "line 5: 'frequency' must be a number in Hz, from 0.001 to 1e+12, not '1 kHz'."),
        ("1e3", "nan", "not 'nan'"),
        ("1e3", "[1, 2]", "'frequency' must be a number"),
        ("1e3", "1e3\n    frequency: 2", "line 6: sine has 'frequency' twice"),
        ("1e3", "1e3\n  - {block: quantiser, bits: 7.5}", "'bits' must be a whole number, from 1 to 32"),
        ("duration: 1", "duration: 3600", "line 2: sample_rate times duration is 28,800,000 samples"),
        ("duration: 1", "duration: 1\nsettle: 1", "line 3: settle leaves under 16 samples"),
        ("1e3", "1e3" + "\n  - {block: fir_lowpass, cutoff: 1, taps: 1000}" * 7, "samples times taps is over"),
        ("1e3", "1e3" + "\n  - {block: noise, rms: 1}" * 32, "a list of 1 to 32 items"),
        ("rms", "rms\n    min: 2\n    max: 1", "could never pass"),
        ("rms", "snr", "snr needs a sine or a chirp, and noise or a quantiser"),
        ("sine\n    frequency", "iir_lowpass\n    cutoff", "the chain is silent"),
        ("    frequency", "\tfrequency", "line 5: not valid YAML"),
        ("chain:", "chain: &all\n  - *all", "each item of 'chain' needs the key 'block'"),
        (GOOD, "", "needs the keys sample_rate"),
        (GOOD, "- " * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named(old, new, problem):
    assert problem in problems(GOOD.replace(old, new))


def test_every_fault_is_named_at_once_in_order():
    found = problems(GOOD.replace("1e3", "fast").replace("rms", "rsm").replace("duration: 1", "duration: -1"))
    assert [line.partition(":")[0] for line in found.splitlines()] == ["line 2", "line 5", "line 7"]
