"""The rules see every command that bash runs. bash itself is the referee."""

import shlex
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hames.config.schema import PermissionsConfig
from hames.guard.commands import UNKNOWN
from hames.guard.parsing import UnparsedError, parse
from hames.guard.rules import Rules
from tests.fuzz.damage import fuzz

RULES = Rules(PermissionsConfig(deny=["mark"]), [])
SPELLINGS = ["mark", "mark x", "'mark'", '"ma"rk', "m\\ark", "./mark", "A=1 mark", "2>/dev/null mark", "$'mark'"]
SPELLINGS += ["m=mark; $m", "m=ark; m$m", "ma${none}rk", "mar\\\n" + "k", "{mark,}", "./mar?", "$(echo mark)"]
AROUND = [
    *("cat <<E\n  $( @ )\nE\ntrue", 'cat <<E | grep "a"\n`@`\nE\ntrue', "echo ${none:-<( @ )}"),
    *("true && @", "false || @", "true; @", "@ | cat", "true\n@", "( @ )", "{ @\n}", "! @", "@ &\nwait", "time @"),
    *("echo $( @ )", 'echo "$( @ )"', "cat <( @ )", "x=$( @ )", "echo ${none:-$( @ )}", "[[ -n $( @ ) ]]"),
    *("if @\nthen :; fi", "for i in 1; do @\ndone", "case a in a) @\n;; esac", "f() { @\n}; f"),
    *("until @\ntrue; do :; done", "cat <<E\n$( @ )\nE\ntrue", "cat <<< $( @ )", "echo $(( $( @ ) + 1 ))"),
    *("export y=$( @ )", "a=( $( @ ) )", 'echo "${none:-"$( @ )"}"', "echo `@`", 'echo "`@`"', "echo ${none:-`@`}"),
]
QUOTED = ["bash -c @", "sh -ec @", "eval @", "bash <<< @", "trap @ EXIT", "env A=1 bash -c @", "echo @ | bash"]
QUOTED += ["timeout 9 sh -c @", "echo | xargs sh -c @", "nice -n 1 sh -c @", "find mark -exec sh -c @ \\;"]
PIECES = [*" \n;&|()<>{}$`'\"\\=#!*", "$(", "${", "<<E", "for", "in", "do", "done", "if", "env", "cd", "git", "find"]
PIECES += ["-exec", "-c", "bash", "eval", "export", "a", "é", "\0", "\udcff", "-C", "xargs", "trap"]


def nested(inner):
    around = st.builds(lambda form, line: form.replace("@", line), st.sampled_from(AROUND), inner)
    return around | st.builds(lambda form, line: form.replace("@", shlex.quote(line)), st.sampled_from(QUOTED), inner)


def is_stopped(line):
    """A line that can't be parsed is asked about."""
    with suppress(UnparsedError):
        return any(RULES.denying(command) or RULES.asking(command) for command in parse(line))
    return True


@fuzz(300)
@given(line=st.recursive(st.sampled_from(SPELLINGS), nested, max_leaves=3))
def test_a_denied_program_is_never_run_unseen(tmp_path, line):
    program, trace = tmp_path / "mark", tmp_path / "ran"
    program.write_text("#!/bin/sh\n: > ran\n")
    program.chmod(0o755)
    trace.unlink(missing_ok=True)
    if not is_stopped(line):
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=30)
    assert not trace.exists()


@pytest.mark.parametrize("form", [*AROUND, "echo `echo \\`@\\``", "x=a; echo ${x#`@`}", "x=a; echo ${x/a/`@`}"])
def test_each_form_is_seen_through(form):
    assert is_stopped(form.replace("@", "mark"))


@pytest.mark.parametrize("keyword", ["! !", "time", "time -p !", "coproc"])
def test_a_keyword_hides_no_form(keyword):
    assert [form for form in AROUND if not is_stopped(f"{keyword} {form.replace('@', 'mark')}")] == []


def test_backticks_that_bash_pairs_its_own_way():
    line = "echo `echo ${none:-`echo `mark``}`"
    assert is_stopped(line)


@pytest.mark.parametrize("line", ["echo \\`mark\\`", "echo '`mark`'", "echo `date`", "cat <<E\n\\`mark\\`\nE"])
def test_backticks_that_run_nothing_denied_are_let_be(line):
    assert not is_stopped(line)


def test_a_short_line_cannot_grow_without_bound():
    with pytest.raises(UnparsedError):
        parse("find . -exec " * 40 + "true")
    doubling = "v0=ab; " + "".join(f"v{number + 1}=$v{number}$v{number}; " for number in range(60))
    assert set(parse(f"{doubling}echo $v60")[-1].words[1]) == {UNKNOWN}


@fuzz(600)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=14), gap=st.sampled_from(["", " "]))
def test_any_line_is_judged_or_called_unparsed(pieces, gap):
    assert is_stopped(f"mark; {gap.join(pieces)}")
