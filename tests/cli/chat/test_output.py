"""What the chat shows of a run."""

import re

from tests.scripted import Raw, Usage, call, say
from tests.support import CHECK, DONE, FIX, bash, side_by_side, use

HOSTILE = "\x1b]0;title\x07\x1b[2J\x1b[5mX\x9b2J\x1b]8;;http://x\x1b\\ &#27;[5m [blink]y[/blink] [z](http://z)"


def unfinished(text, then):
    return Raw({"choices": [{"index": 0, "delta": {"content": text}}]}, then=then)


def test_a_run_shows_markdown_diffs_its_state_and_its_cost(pit, server, chat):
    pit.configure(context=10_000)
    answer = "# Result\n\nIt is **fixed**: `add` takes a List<T>.\n\n- one\n- two"
    server.script(FIX, bash("echo made > note.txt"), say(answer, usage=Usage(input=100, cache_read=900)))
    terminal = chat("chat", "fix it", "--check", CHECK, ready=False)
    terminal.see("success (verified): 2 files changed")
    terminal.rest()
    assert {"Result", "It is fixed: add takes a List<T>.", "• one", "  changed note.txt"} <= set(terminal.lines)
    assert terminal.text.count("return a + b") == 1
    assert terminal.colour_of("+made") == "green"
    assert re.search(r"\x1b\[31m +2 -    return a - b", terminal.raw)
    assert f"check passed: {CHECK}" in terminal.text
    assert terminal.status == "test · implement · context 10% of 10k · cache 75% · $0.0013"
    terminal.enter("/diff", "+++ b/note.txt")
    assert terminal.text.count("return a + b") == 2


def test_text_is_seen_as_it_streams_and_reaches_the_scrollback_once(server, chat):
    code = [f"value_{number} = {number}" for number in range(60)]
    server.script(unfinished("\n".join(["```python", *code, "```", "half a sent"]), "hang"))
    terminal = chat()
    terminal.press("go\r")
    terminal.see("half a sent")
    terminal.press("\x1b")
    terminal.see("blocked: Interrupted.")
    assert [line for line in terminal.lines if line.startswith("value_")] == code
    assert terminal.text.count("half a sent") == 1
    assert terminal.lines[0].startswith("hames ")
    assert "\x1b[?1049h" not in terminal.raw


def test_a_failed_attempt_is_marked(server, chat):
    server.script(unfinished("A wrong start", "close"), say("The real thing."))
    terminal = chat()
    terminal.enter("go", "no-op")
    assert re.search(r"A wrong start \(.*discarded.\) Retrying .* The real thing", terminal.text)


def test_hostile_text_is_inert_and_no_color_holds(server, chat, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    steps = call("write", path=f"name{HOSTILE[:12]}", content=HOSTILE), bash("cat name*; false")
    server.script(*steps, say(f"{HOSTILE}\n```python\nimport os\n{HOSTILE}\n```\n|a|\n|-|\n|{HOSTILE}|"))
    terminal = chat()
    terminal.enter("go", "success")
    terminal.enter("!cat name*", "[blink]")
    terminal.enter("/diff", "+++")
    assert "[blink]y[/blink] z (http://z)" in terminal.text
    assert not re.search("[\x07\x9b]|\x1b]|\x1b\\[(2J|5m)", terminal.raw)
    assert not re.search(r"\x1b\[(\d+;)*(3|4|9)\d[;m]", terminal.raw)


def test_text_wraps_to_a_new_size(server, chat):
    server.script(say("word " * 30))
    terminal = chat()
    terminal.resize(24, 40)
    terminal.enter("go", "no-op")
    assert terminal.lines.count(" ".join(["word"] * 8)) == 3


def test_advice_is_in_the_chats_terms_and_works(server, chat):
    server.script(FIX, DONE)
    terminal = chat("--max-turns", "1")
    terminal.enter("fix it", "Go on with /continue")
    terminal.enter("/continue", "success (unverified)")
    assert terminal.text.count("return a + b") == 1


def test_a_guided_reply_shows_only_its_words(pit, server, chat):
    pit.configure(guided=True)
    server.script(say('{"action": "answer", "target": "", "text": "It subtracts.", "code": ""}'))
    terminal = chat()
    terminal.enter("what does add do?", "no-op")
    assert "It subtracts." in terminal.lines
    assert "action" not in terminal.raw


def test_a_plain_answer_ends_in_one_line_and_reasoning_can_be_shown(server, chat):
    server.script(say("One.", reasoning="Unseen.\n"), say("Two.", reasoning="First this.\nThen that."))
    terminal = chat()
    terminal.enter("go", "One. no-op; $")
    terminal.enter("/thinking", "now shown")
    terminal.enter("more", "First this. Then that. Two. no-op; $")
    assert "Unseen" not in terminal.text


def test_a_long_deletion_leaves_room_for_other_files(pit, server, chat):
    pit.write("a.txt", "old\n" * 60)
    server.script(bash("rm a.txt; echo '# new' >> calc.py; seq 100 130"), DONE)
    terminal = chat()
    terminal.enter("go", "success")
    assert {"  changed a.txt", "  changed calc.py", "  +# new"} <= set(terminal.lines)
    assert "115" not in terminal.lines
    terminal.enter("/output", "114 115 116")


def test_childrens_diffs_and_findings_carry_their_labels(server, chat):
    tasks = [{"task": "ONE", "scope": ["calc.py"], "role": "implement"}, {"task": "TWO", "scope": ["."]}]
    findings = say("\n".join(f"Finding {number}." for number in range(9)))
    server.script(use("delegate", tasks=tasks), *side_by_side(ONE=[FIX, say("Mended.")], TWO=[findings]), DONE)
    terminal = chat()
    terminal.enter("go", "1 file changed")
    terminal.see("[implement 1] changed calc.py 1 def add")
    terminal.see("Mended. [explore 2] no-op Finding 0. Finding 1. Finding 2. … 6 more lines")
