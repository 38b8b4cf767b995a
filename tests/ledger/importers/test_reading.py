from hames.core.usage import Usage
from hames.ledger.importers.entries import Call
from hames.ledger.importers.reading import Batch


def sighting(**known):
    return Call(**{"key": "k", "time": 1, "session": "s", "folder": None, "model": None} | known)


def test_a_later_sighting_in_the_same_batch_names_what_the_first_did_not():
    batch = Batch("dsh")
    batch.add(sighting(usage=Usage(input=5)))
    batch.add(sighting(usage=Usage(output=2), model="m", provider="p"))

    assert batch.calls == {"k": sighting(usage=Usage(input=5, output=2), model="m", provider="p")}
