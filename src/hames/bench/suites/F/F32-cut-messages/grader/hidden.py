import unittest

from chat import messages
from wire import LineReader


class Hidden(unittest.TestCase):
    def test_every_cut(self):
        data = "café\r\n€5 \U0001f600\r\n\r\na\rb\r\rc\n\nd\r\n\ne".encode()
        expected = ["café\n€5 \U0001f600", "a\nb", "c", "d", "e"]
        for cut in range(len(data) + 1):
            self.assertEqual(list(messages([data[:cut], data[cut:]])), expected, cut)
        self.assertEqual(list(messages(bytes([byte]) for byte in data)), expected)

    def test_a_stream_that_stops_inside_a_character(self):
        self.assertEqual(list(messages([b"caf", b"\xc3"])), ["caf\ufffd"])

    def test_a_line_is_handed_over_at_once(self):
        reader = LineReader()
        self.assertEqual([reader.feed(chunk) for chunk in (b"a\r", b"\n", b"\n", b"b\n")], [["a"], [], [""], ["b"]])
        self.assertEqual(reader.close(), [])
