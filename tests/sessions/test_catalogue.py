import os

from hames.sessions.catalogue import newest_first


def test_a_log_that_is_gone_hides_no_other(tmp_path):
    for age, name in enumerate(("new", "old")):
        (tmp_path / f"{name}.jsonl").touch()
        os.utime(tmp_path / f"{name}.jsonl", (0, 1000 - age))
    (tmp_path / "gone.jsonl").symlink_to("nowhere")

    assert [log.stem for log in newest_first([tmp_path, tmp_path / "no such folder"])] == ["new", "old"]
