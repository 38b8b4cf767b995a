import pytest

from tests.scripted import Call, Turn
from tests.support import DONE


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (
            Call("grep", {"pattern": "x"}),
            "There is no tool 'grep'. The tools are read, edit, write, bash, blocked, find_tool",
        ),
        (Call("write", {"path": "f"}), "missing required field `content`. write takes path, content."),
        (Call("write", {"path": "f", "content": "x", "append": True}), "unknown field `append`"),
        (Call("write", {"path": "f", "content": None}), "got `null`"),
        (Call("write", '{"path": "f", "content": "x'), "cut off"),
        (Call("write", {}), "cut off"),
        (Call("bash", {"command": ["touch", "f"]}), "got `array`"),
        (Call("bash", {"command": "touch f", "timeout": -1}), "timeout"),
        (Call("use_tool", {"name": "history", "arguments": '{"query": "x'}), "use_tool takes"),
        (Call("use_tool", {"name": "history", "arguments": "[" * 20_000}), "use_tool takes"),
    ],
)
def test_a_bad_call_is_not_run_and_the_model_is_told_why(pit, server, call, said):
    outcome = pit.work(Turn(calls=[call]), DONE)
    assert said in server.requests[1].last
    assert outcome.state == "no-op"
