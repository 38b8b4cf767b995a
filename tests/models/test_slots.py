import json

from tests.models.support import work
from tests.scripted import Raw, say
from tests.support import wait_until


def test_the_cap_holds_across_processes_and_a_kill_frees_the_slot(pit, server):
    pit.configure(concurrency=2)
    server.script(Raw(then="hang"), Raw(then="hang"), say("Done."))
    holders = [pit.start("run", f"Task {number}") for number in range(2)]
    try:
        wait_until(lambda: len(server.requests) == 2, 60)
        assert work(pit, max_seconds=0.3).cause == "time_limit"
        with pit.start("run", "--json", "--max-seconds", "60", "Third task") as waiting:
            assert waiting.stderr.readline().startswith("Another session is writing")
            assert waiting.stderr.readline() == "Waiting for a free slot: seat 'test' allows 2.\n"
            assert len(server.requests) == 2
            holders[0].kill()
            assert json.load(waiting.stdout)["answer"] == "Done."
    finally:
        for holder in holders:
            holder.kill()
            holder.communicate()
