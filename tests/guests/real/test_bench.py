from tests.bench.lab import Lab
from tests.guests.real.stage import Says


def test_it_works_a_scenario_in_a_sweep(guest, pit):
    lab = Lab(pit)
    lab.plan(harnesses=[guest.name], seat={"wires": ["chat", "responses", "messages"], "context": 200_000})
    guest.script(Says("ready"))
    assert lab.bench("run", "--until", "probe")["exit"] == 0
    guest.script("printf ash > word.txt", Says("Done."))

    assert lab.bench("run")["complete"]

    (record,) = lab.records()
    assert (record.grade.score, [*record.turns[0].changes]) == (1, ["word.txt"])
    assert record.conditions.agent_version[0].isdigit()
    assert record.conditions.prefix_bytes > 3000
