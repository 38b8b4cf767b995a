"""What a person sees, piped and on a terminal."""

import contextlib
import os
import pty
import re
import subprocess
import sys

import pytest

from hames.cli import screen
from tests.scripted import call, say
from tests.support import CHECK, DONE, FIX, FIXED, bash

HOSTILE = "\x1b]0;title\x07\x1b[2J\x1b[5mX\x9b2J\x1bc"
OUR_CODES = re.compile(r"\x1b\[(?:K|[012]m|22m|3\dm)")


def on_terminal(pit, *arguments):
    other_end, terminal = pty.openpty()
    shown = b""
    with pit.start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal), open(other_end, "rb", 0) as output:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := output.read(4096):
                shown += chunk
    return shown.decode()


def test_piped_results_and_progress_are_plain_and_apart(pit, server):
    server.script(call("read", path="nope.py"), FIX, say("Fixed the sign.", reasoning="Private."))
    done = pit.hames("run", "fix it", "--check", CHECK)
    assert re.sub(r"index .*\n", "", done.stdout).splitlines() == [
        "Fixed the sign.",
        "",
        "diff --git a/calc.py b/calc.py",
        "--- a/calc.py",
        "+++ b/calc.py",
        "@@ -1,2 +1,2 @@",
        " def add(a, b):",
        "-    return a - b",
        "+    return a + b",
        "",
        f"check passed: {CHECK}",
        "success (verified): 1 file changed, and every check passed.",
        "$0.000420; 3 requests, 300 tokens in (0 cached), 60 out",
        f"seat test; sandbox {pit.best_sandbox()}; session {pit.log_path().stem}",
    ]
    progress = "> read nope.py\n  nope.py: No such file or directory.\n> write calc.py\n"
    assert done.stderr.startswith(f"{progress}> check {CHECK}\n  passed in ")


@pytest.mark.parametrize(
    ("steps", "flags", "code", "shown"),
    [
        ([FIX, DONE], [], 0, "success (unverified): "),
        ([say("It subtracts.", usage=None)], [], 0, "no-op: Nothing changed.\ncost unknown; 1 request, tokens unknown"),
        ([FIX, DONE], ["--require-verified"], 3, "blocked: "),
        ([DONE] * 4, ["--check", CHECK], 4, "  AssertionError: wrong sum\nstalled: "),
        ([DONE], ["--check", "no-such-program"], 3, "\nThe fix belongs in the check. `hames faults` lists this run as"),
        ([FIX], ["--max-turns", "1"], 5, "+    return a + b\n\nexhausted: "),
    ],
)
def test_each_state_has_its_line_and_exit_code(pit, server, steps, flags, code, shown):
    server.script(*steps)
    done = pit.hames("run", "fix it", *flags)
    assert done.returncode == code
    assert shown in done.stdout


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=str)
def test_a_terminal_gets_colour_unless_it_declines(pit, server, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    server.script(FIX, DONE)
    shown = on_terminal(pit, "run", "fix it", "--check", CHECK)
    assert "success (verified)" in shown
    assert ("\x1b[32m+    return a + b" in shown) == (not variables)


def test_escape_codes_from_the_model_files_and_commands_never_reach_the_terminal(pit, server):
    write = call("write", path=f"name{HOSTILE}", content=HOSTILE)
    stop = call("blocked", reason=HOSTILE)
    server.script(write, bash(f"cat name*; false {HOSTILE!r}"), call("read", path=HOSTILE), say(HOSTILE), stop)
    shown = on_terminal(pit, "run", "go", "--check", "cat name*; false")
    assert "check failed" in shown
    assert re.findall("[\x07\x1b\x9b]", OUR_CODES.sub("", shown)) == []


def test_a_terminal_shows_how_long_the_model_has_taken(pit, server):
    server.script(say("At last.", delay=2.5))
    waiting, _, after = on_terminal(pit, "run", "why?").partition("At last.")
    assert re.search(r"… waiting for the model, \d+ s", waiting)
    assert "waiting" not in after


def test_a_pipe_hears_of_a_long_wait_for_the_model(pit, monkeypatch, capfd):
    monkeypatch.setattr(screen, "PIPED_PROGRESS_SECONDS", 1)
    with contextlib.closing(screen.Screen(sys.stdout)) as piped:
        pit.work(say("At last.", delay=2.5), show=piped.show)
    assert re.match(r"  waiting for the model, \d+ s\n", capfd.readouterr().err)


def test_a_reader_that_goes_away_does_not_end_the_run(pit, server):
    server.script(say("Thinking aloud.", calls=FIX.calls), DONE)
    with pit.start("run", "fix it") as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert (process.returncode, pit.read("calc.py")) == (0, FIXED)


def test_a_run_needs_none_of_its_streams(pit, server):
    server.script(FIX, DONE)
    command = ["sh", "-c", '"$0" -m hames run "fix it" <&- >&- 2>&-', sys.executable]
    assert subprocess.run(command, cwd=pit.root).returncode == 0
    assert pit.events()[-1]["outcome"]["state"] == "success"
