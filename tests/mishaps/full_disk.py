"""Runs on a small disk of its own, so it needs a mount namespace: see test_mishaps.py."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.mishaps.chores import DRAFT, LONG_SEARCH, RUN, assert_sound_records, dice, finish, next_step, take_back
from tests.scripted import ScriptedServer
from tests.support import BUGGY, FIXED, Sandpit

PAGE = 4096
PAGES_FOR_A_RUN = 190


def main(disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)
    os.environ["HAMES_HOME"] = str(disk / "state")
    endings = []
    for pages in dice().sample(range(PAGES_FOR_A_RUN), LONG_SEARCH or 4):
        with ScriptedServer() as server:
            server.always(next_step)
            pit = Sandpit(disk / "project", disk / "state", server)
            pit.write("draft.txt", DRAFT)
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - pages * PAGE))
            said = json.loads(pit.hames(*RUN, "--max-turns", "8").stdout)
            endings.append(said.get("cause") or said["error"]["code"])
            print(pages, endings[-1], said.get("reason") or said["error"]["message"], flush=True)
            assert endings[-1] != "internal"
            assert pit.read("calc.py") in ((FIXED,) if said.get("verified") else (BUGGY, FIXED))

            (disk / "filler").unlink()
            finish(pit)
            assert_sound_records(pit, torn_lines=4)
            take_back(pit)
        for folder in (pit.root, pit.home):
            shutil.rmtree(folder)
    assert set(endings) != {"checks_passed"}, "the disk was never full"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
