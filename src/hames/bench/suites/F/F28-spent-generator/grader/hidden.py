import io
import unittest

from access import entries
from report import report


class Hidden(unittest.TestCase):
    def test_list_and_pipe(self):
        lines = ["# started", "/a 200 10", "/z 500 900", "/a 404 10", "", "/c 503 10", "/b 200 800", "/a 200 10"]
        for source in (lines, io.StringIO("\n".join(lines)), iter(lines)):
            self.assertEqual(report(source), {"slow": ["/b", "/z"], "errors": 2})

    def test_entries_stay_lazy(self):
        lines = iter(["/a 500 1", "/b 500 1", "/c 500 1"])
        self.assertEqual(next(iter(entries(lines))).path, "/a")
        self.assertEqual(list(lines), ["/b 500 1", "/c 500 1"])
