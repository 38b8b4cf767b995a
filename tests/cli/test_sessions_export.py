"""`hames sessions export`: where it writes, and what it refuses."""

import json
import os

from tests.sessions.atif_support import export, steps_of, validate
from tests.support import DONE, FIX, contents


def test_stdout_and_a_file_hold_the_same(pit):
    session = pit.work(FIX, DONE, task="Fix \x1b[2Jthe \u202esum").session
    pit.write("out.json", "an older export")

    printed = pit.hames("sessions", "export", f" {session[:6].upper()}", "--json").stdout
    report = json.loads(pit.hames("sessions", "export", session, "--output", "out.json", "--json").stdout)

    assert printed.isascii()
    assert "\x1b" not in printed
    assert json.loads(printed) == json.loads(pit.read("out.json"))
    path, steps = pit.root / "out.json", len(json.loads(printed)["steps"])
    assert report == {"session": session, "output": str(path), "steps": steps, "images": [], "damaged": 0}
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_validator_rejects_a_corrupted_export(pit, tmp_path):
    pit.work(FIX, DONE)
    trajectory = export(pit)
    steps_of(trajectory, "reply")[0]["tool_calls"][0]["tool_call_id"] = "another"
    (tmp_path / "corrupted.json").write_text(json.dumps(trajectory))

    judged = validate(tmp_path / "corrupted.json")

    assert judged.returncode == 1
    assert "references source_call_id" in judged.stderr


def test_a_refusal_names_its_cause_and_writes_nothing(pit):
    session = pit.work(DONE).session
    log = pit.log_path()
    log.with_name("abc.jsonl").write_text('{"event": {"version": 99}}\n')
    os.mkfifo(pit.root / "pipe")
    (pit.root / "link").symlink_to(log)
    before = contents(pit.root) | contents(pit.home)

    for name, output, words in [
        ("zzz", "out.json", "There is no session"),
        ("abc", "out.json", "format version 99"),
        (session, ".", "not a plain file"),
        (session, "pipe", "not a plain file"),
        (session, "gone/out.json", "There is no folder"),
        (session, "link", "own state folder"),
    ]:
        done = pit.hames("sessions", "export", name, "--output", output, "--json")
        assert (done.returncode, words in json.loads(done.stdout)["error"]["message"]) == (2, True)

    assert contents(pit.root) | contents(pit.home) == before
