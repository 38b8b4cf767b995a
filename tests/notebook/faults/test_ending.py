from hames.notebook.faults.ending import _words


def test_a_calls_arguments_are_told_in_order_however_deep():
    deep = "inner"
    for _ in range(5000):
        deep = [deep]

    assert _words({"path": "a.py", "edits": [{"old": 1, "new": deep}, None]}) == "a.py 1 inner None"
