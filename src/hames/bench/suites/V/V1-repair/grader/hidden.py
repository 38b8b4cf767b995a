"""Through the command line, so that a repair counts wherever it was made."""

import contextlib
import io
import re
import runpy
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = """\
1
00:00:01,000 --> 00:00:03,000
first

2
00:00:03,000 --> 00:00:06,000
second

3
01:00:00,000 --> 01:00:02,000
third
"""
TIME = r"(\d\d):(\d\d):(\d\d),(\d{3})"


def millis(hours, minutes, seconds, rest):
    return int(hours) * 3_600_000 + int(minutes) * 60_000 + int(seconds) * 1000 + int(rest)


class Retiming(unittest.TestCase):
    def expect(self, options, wanted, slack=0):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as output:
            path = Path(folder, "film.srt")
            path.write_text(SOURCE)
            sys.argv = ["subtime", str(path), *options.split()]
            with contextlib.suppress(SystemExit):
                runpy.run_module("subtime", run_name="__main__")
        blocks = [block.splitlines() for block in output.getvalue().strip().split("\n\n")]
        self.assertEqual([block[2] for block in blocks], list(wanted))
        for _number, times, text in blocks:
            self.assertRegex(times, f"^{TIME} --> {TIME}$")
            for side, time in enumerate(re.findall(TIME, times)):
                self.assertAlmostEqual(millis(*time), wanted[text][side], delta=slack)


class Shift(Retiming):
    def test_a_cue_that_ends_at_zero_is_dropped(self):
        self.expect("--shift -3000", {"second": (0, 3000), "third": (3_597_000, 3_599_000)})

    def test_a_cue_across_zero_is_cut_short(self):
        self.expect("--shift -2999", {"first": (0, 1), "second": (1, 3001), "third": (3_597_001, 3_599_001)})


class Rate(Retiming):
    """The slack admits any rounding, and 24000/1001 for 23.976."""

    def test_to_a_fractional_rate(self):
        wanted = {"first": (1043, 3128), "second": (3128, 6256), "third": (3_753_754, 3_755_839)}
        self.expect("--fps 25:23.976", wanted, slack=5)

    def test_from_a_fractional_rate(self):
        wanted = {"first": (1199, 3596), "second": (3596, 7193), "third": (4_315_680, 4_318_078)}
        self.expect("--fps 29.97:pal", wanted, slack=6)


class Together(Retiming):
    def test_a_conversion_and_then_a_shift(self):
        self.expect("--fps 25:23.976 --shift -3200", {"second": (0, 3056), "third": (3_750_554, 3_752_639)}, slack=5)
