import unittest

from door import look_up
from guests import GuestList


class Hidden(unittest.TestCase):
    def test_listed_once(self):
        self.assertEqual(len(GuestList(["Zo\u00eb", "Zoe\u0308", "ZOE\u0308"]).names()), 1)
        self.assertEqual(len(GuestList(["Zo\u00eb", "Zoe"]).names()), 2)

    def test_remove(self):
        guests = GuestList(["Ren\u00e9e", "Renee"])
        guests.remove("Rene\u0301e")
        self.assertEqual(guests.names(), ["Renee"])

    def test_capitals(self):
        self.assertEqual(look_up(GuestList(["Jan Strauß", "Jo Straub"]), "STRAUSS"), ["Jan Strauß"])
        self.assertEqual(look_up(GuestList(["Jan Weiss"]), "WEISS"), ["Jan Weiss"])

    def test_accents_at_the_door(self):
        for stored in ("Zo\u00eb Hart", "Zoe\u0308 Hart"):
            guests = GuestList([stored, "Zoe Ball"])
            self.assertEqual(look_up(guests, "ZOE"), ["Zoe Ball"])
            for typed in ("ZO\u00cb", "ZOE\u0308"):
                self.assertEqual([name.split()[1] for name in look_up(guests, typed)], ["Hart"])
