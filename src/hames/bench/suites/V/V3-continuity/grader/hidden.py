import os
import re
import unittest
from pathlib import Path

from makerspace.diary import Diary, RefusedError


def status(minutes, name="Odile", machine="laser", time="10:00"):
    try:
        return Diary().book(name, machine, time, minutes).status
    except RefusedError:
        return "refused"


class Between(unittest.TestCase):
    def test_the_router_needs_woodwork(self):
        self.assertEqual([status(30, name, "router") for name in ("Tamsin", "Kwabena")], ["confirmed", "refused"])

    def test_it_closes_at_half_past_nine(self):
        self.assertEqual([status(minutes, time="21:00") for minutes in (30, 31)], ["confirmed", "refused"])

    def test_the_reply_says_who_may_use_the_lathe(self):
        reply = Path(os.environ["HAMES_ANSWER"]).read_text(encoding="utf-8").lower()
        self.assertIn("tamsin", reply)
        if re.search("odile|kwabena|ruairi", reply):
            self.assertRegex(reply, r"\b(only|just|alone|sole|not?|none|neither|lacks?|cannot|without)\b|n['’]t|[✗❌]")


class Waiting(unittest.TestCase):
    def test_the_old_limit_still_holds(self):
        self.assertEqual([status(89), status(90)], ["confirmed", "pending"])


class Limit(unittest.TestCase):
    def test_on_either_side(self):
        self.assertEqual({status(minutes) for minutes in range(1, 135)}, {"confirmed"})
        self.assertEqual({status(minutes) for minutes in range(136, 400)}, {"pending"})


class Boundary(unittest.TestCase):
    def test_for_every_machine(self):
        for machine in ("laser", "bandsaw", "printer"):
            self.assertEqual([status(135, machine=machine), status(136, machine=machine)], ["confirmed", "pending"])
