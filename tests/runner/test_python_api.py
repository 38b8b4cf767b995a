import msgspec
import pytest

import hames
from tests.support import BUGGY, CHECK, DONE, FIX


def test_the_outcome_is_the_commands_and_nothing_is_printed(pit, server, capfd):
    server.script(FIX, DONE, FIX, DONE)
    printed = pit.run("fix it", "--check", CHECK)
    pit.write("calc.py", BUGGY)
    server.forget()

    outcome = hames.run("fix it", checks=[CHECK], cwd=pit.root)

    extras = {"exit": outcome.exit_code, "stderr": printed["stderr"], "session": printed["session"]}
    assert msgspec.to_builtins(outcome) | extras == printed
    assert capfd.readouterr() == ("", "")


def test_one_check_may_be_a_string(pit, server):
    server.script(DONE)
    assert [check.command for check in hames.run("hi", checks="true", cwd=pit.root).checks] == ["true"]


def test_a_run_that_cannot_start_raises(pit):
    with pytest.raises(hames.HamesError, match="is not a folder"):
        hames.run("hi", cwd=pit.root / "calc.py")


@pytest.mark.parametrize("argument", [{"resume": True}, {"checks": [["pytest"]]}, {"max_usd": "1"}, {"max_turns": "3"}])
def test_an_argument_of_the_wrong_type_is_named(pit, argument):
    with pytest.raises(hames.HamesError, match=next(iter(argument))):
        hames.run("fix it", cwd=pit.root, **argument)
