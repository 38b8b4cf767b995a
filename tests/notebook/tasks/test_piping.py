import json

from tests.support import DONE, bash


def test_piped_text_gets_out_of_a_run(pit):
    pit.work(bash("echo 'Keep the API: Σ.' | hames task new Later --goal -"), DONE)

    [task] = json.loads(pit.hames("task", "list", "--json").stdout)["tasks"]
    assert "Keep the API: Σ." in pit.hames("task", "show", task["id"]).stdout
