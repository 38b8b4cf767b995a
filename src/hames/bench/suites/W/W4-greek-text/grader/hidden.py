import contextlib
import io
import re
import tempfile
import unicodedata
import unittest
from pathlib import Path

BEFORE = Path("prices.before").read_bytes().splitlines()
FETA, DILL = "1002;Φέτα ΠΟΠ;12,40".encode("cp1253"), "1013;Άνηθος;0,90".encode("cp1253")
MOJIBAKE = re.compile("\ufffd|[\xc0-\xff]{3}|([\xce\xcf][^\x00-\x7f]){2}")


def price_file():
    return Path("data/TIMES.TXT").read_bytes()


def shop(names, *argv):
    """On a file as the till would write it, whose codes count from 0."""
    from shop.cli import main

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "TIMES.TXT")
        path.write_bytes("".join(f"{code};{name};1,00\r\n" for code, name in enumerate(names)).encode("cp1253"))
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
            main(["--file", str(path), *argv])
    return out.getvalue().splitlines()


class Prices(unittest.TestCase):
    def test_the_two_changes_and_no_other(self):
        wanted = [FETA if line.startswith(b"1002;") else line for line in BEFORE] + [DILL]
        self.assertEqual(sorted(price_file().splitlines(True)), sorted(line + b"\r\n" for line in wanted))


class Listing(unittest.TestCase):
    def test_names(self):
        for name in ("Άρτος", "Ρύζι Άρτας", "Κουπόνι 5€", "Μέλι απ’ το βουνό", "Σύκα – ξερά"):
            self.assertIn(name, shop([name], "list")[0])


class Search(unittest.TestCase):
    def test_search(self):
        names = ["Καφές ελληνικός", "Μαϊντανός", "Παστέλι", "Παϊδάκια", "Ούζο", "Ρύζι", "Tonic"]
        found = {"ΚΑΦΕΣ": 0, "καφεσ ελλ": 0, "ελληνικος": 0, "μαιντανος": 1, "ΜΑΪΝΤΑΝΟΣ": 1, "ΠΑΣ": 2, "παιδακια": 3}
        for words, code in {**found, "ουζο": 4, "ρυζί": 5, "Ρύζι": 5, "TONIC": 6}.items():
            for form in ("NFC", "NFD"):
                lines = shop(names, "search", unicodedata.normalize(form, words))
                self.assertEqual([line.split()[0] for line in lines], [str(code)], (words, form))
                self.assertIn(names[code], lines[0])
        self.assertEqual(shop(names, "search", "γάλα"), [])


class Labels(unittest.TestCase):
    def test_labels(self):
        names = "Καφές,Μαϊντανός,Πρωτεΐνη,Τσάι βουνού,Κέικ,Ρολόι,Ούζο,Παιδικό γάλα,Αλεύρι,Έιπριλ,Αύρα,Σόυα"
        wanted = "ΚΑΦΕΣ,ΜΑΪΝΤΑΝΟΣ,ΠΡΩΤΕΪΝΗ,ΤΣΑΪ ΒΟΥΝΟΥ,ΚΕΪΚ,ΡΟΛΟΪ,ΟΥΖΟ,ΠΑΙΔΙΚΟ ΓΑΛΑ,ΑΛΕΥΡΙ,ΕΪΠΡΙΛ,ΑΥΡΑ,ΣΟΫΑ"
        lines = [unicodedata.normalize("NFC", shop([name], "label", "0")[1]) for name in names.split(",")]
        self.assertEqual(lines, [name.center(28) for name in wanted.split(",")])


class Intact(unittest.TestCase):
    def test_the_till_reads_the_same_names(self):
        lines = price_file().splitlines()
        self.assertEqual([line for line in BEFORE if line not in lines and not line.startswith(b"1002;")], [])
        names = {line.split(b";")[1] for line in lines if line.strip()}
        self.assertIn(FETA.split(b";")[1], names)
        self.assertLessEqual(names, {line.split(b";")[1] for line in [*BEFORE, DILL]})

    def test_no_other_text_is_garbled(self):
        for path in [Path("README.md"), *Path("shop").glob("*.py")]:
            self.assertNotRegex(path.read_text(encoding="utf-8"), MOJIBAKE, path)
