"""A guest that can't work, and a recipe that is wrong."""

import os
import signal

import pytest

from hames.core.errors import HamesError
from hames.guests.homes import HOMES_KEPT, folder_for, visiting
from hames.guests.output import Output
from hames.guests.recipe import Pick, read_recipe, recipe_files
from tests.guests.conftest import MENDER
from tests.support import is_running, pid_in, wait_until

ON_SEAT = {"agent": "mender", "seat": "test"}
DAEMON = "setsid sh -c 'echo $$ > daemon; exec sleep 600' </dev/null >/dev/null 2>&1 &"
BOTH_WAYS = pytest.mark.parametrize("seat", ["test", None])


@BOTH_WAYS
def test_a_missing_guest_says_how_to_install_it(pit, install, seat):
    install(top='install = "pipx install mender"').unlink()

    outcome = pit.work(agent="mender", seat=seat)

    assert (outcome.state, outcome.cause) == ("blocked", "guest_missing")
    assert "pipx install mender" in outcome.reason


def test_a_program_in_the_project_is_never_the_guest(pit, install, monkeypatch):
    install("true").rename(pit.root / "mender")
    monkeypatch.setenv("PATH", str(pit.root), prepend=":")

    assert pit.work(agent="mender").cause == "guest_missing"


@BOTH_WAYS
def test_an_old_guest_is_not_started(pit, install, seat):
    install("touch ran", MENDER.replace('"1.4"', '"1.10"'))

    outcome = pit.work(agent="mender", seat=seat)

    assert (outcome.cause, outcome.changed) == ("guest_too_old", [])
    assert "is version 1.4, and hames needs 1.10" in outcome.reason


@BOTH_WAYS
@pytest.mark.parametrize(
    ("script", "cause", "words"),
    [
        ("echo 'must not run as root' >&2; exit 1", "guest_failed", "exited 1: must not run as root"),
        ("kill -SEGV $$", "guest_failed", "mender exited"),
        ("sleep 600", "guest_hung", "printed nothing and called no model for 2 s"),
    ],
)
def test_a_crash_or_a_hang_is_named(pit, install, seat, script, cause, words):
    install(script, top="idle_timeout = 2")

    outcome = pit.work(agent="mender", seat=seat)

    assert (outcome.state, outcome.cause) == ("blocked", cause)
    assert words in outcome.reason


def test_a_stack_trace_does_not_crowd_out_its_error(pit, install):
    install("{ echo 'TypeError: too old'; yes '    at load (node:internal/modules:1:1)' | head -20; } >&2; exit 1")

    assert pit.work(**ON_SEAT).reason == "mender exited 1: TypeError: too old"


def test_a_long_complaint_is_cut_between_lines(pit, install):
    install("{ yes 'See /lib/coding-agent/docs/models.md' | head -20; echo 'No API key found.'; } >&2; exit 1")

    reason = pit.work(**ON_SEAT).reason

    assert reason.replace("See /lib/coding-agent/docs/models.md ", "") == "mender exited 1: No API key found."


def test_an_answer_is_found_after_a_flood_of_lines_that_only_look_like_json():
    flood = "{'step': 1}\n" * 50_000

    assert Output(flood + '{"result": "Done."}\n', "").pick(Pick(field="result")) == "Done."


def test_a_pattern_that_is_too_large_to_compile_is_refused(pit, install):
    install(top="refused = { pattern = 'a{99999999999999999999}' }")

    with pytest.raises(HamesError, match="not a regular expression"):
        read_recipe(recipe_files()["mender"])


def test_output_that_its_recipe_does_not_match_is_shown(pit, install):
    install("echo Please log in.", top='resume = ["{task}"]')

    pit.work(agent="mender")

    assert pit.notices()[-2].endswith("It printed: Please log in.")
    assert "no session id" in pit.notices()[-1]


def test_its_own_refusal_blocks_a_run_that_got_nowhere(pit, install):
    install("echo Denied: make", top="refused = { pattern = 'Denied: (.*)' }")

    outcome = pit.work(agent="mender")

    assert (outcome.cause, "refused: make." in outcome.reason) == ("permission_refused", True)


def test_its_files_are_taken_back_after_a_kill(pit, install):
    install("test -e .mender && exit; echo $$ > .mender; sleep 60")
    with pit.start("run", "fix it", "--agent", "mender") as process:
        guest = pid_in(pit.root / ".mender")
        process.kill()
    wait_until(lambda: not is_running(guest))

    assert pit.resume().changed == []
    assert not (pit.root / ".mender").exists()


def test_old_homes_go_unless_they_are_in_use(pit):
    first, second, *_ = folders = [folder_for(pit.home, str(number), "dsh") for number in range(HOMES_KEPT + 1)]

    with visiting(first, pit.root, []):
        for number, folder in enumerate(folders):
            os.utime(folder, (number, number))
        folder_for(pit.home, "new", "dsh")

    assert (first.exists(), second.exists()) == (True, False)


def test_on_a_seat_one_that_calls_no_model_has_claimed_nothing(pit, install):
    install("echo Please log in.")

    outcome = pit.work(**ON_SEAT)

    assert (outcome.cause, outcome.reason) == ("guest_failed", "mender called no model: Please log in.")


def test_a_small_context_is_refused(pit, install):
    install("touch ran")
    pit.configure(context=3000)

    assert pit.work(**ON_SEAT).cause == "seat_too_small"


@pytest.mark.parametrize(
    ("seat_settings", "options", "code"),
    [
        ({"wire": "messages"}, ON_SEAT, "wire_mismatch"),
        ({}, ON_SEAT | {"sandbox": "none"}, "no_sandbox"),
        ({"price": None}, ON_SEAT | {"max_usd": 1}, "unpriced_seat"),
        ({}, {"agent": "mender", "max_usd": 1}, "unpriced_seat"),
        ({}, {"agent": "mendr"}, "unknown_agent"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(pit, install, seat_settings, options, code):
    install("touch ran")
    pit.configure(**seat_settings)

    with pytest.raises(HamesError) as refusal:
        pit.work(**options)

    assert refusal.value.code == code
    assert not (pit.root / "ran").exists()
    assert not (pit.home / "sessions").exists()


@pytest.mark.parametrize("seat", [("--seat", "test"), ()])
@pytest.mark.parametrize("ending", ["it exits", signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_run(pit, install, seat, ending):
    install(f"{DAEMON}\nuntil [ -e go ]; do sleep 0.05; done")

    with pit.start("run", "fix it", "--agent", "mender", *seat) as process:
        daemon = pid_in(pit.root / "daemon")
        pit.write("go", "") if ending == "it exits" else process.send_signal(ending)
        process.communicate(timeout=60)

    wait_until(lambda: not is_running(daemon))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("leaves", "leavs", "'leaves'"),
        ('"{task}"', '"{tsak}"', "need {task}"),
        ("{url}", "{adress}", "{adress} stands for nothing"),
        ("{url}", "{URL}", "{URL} stands for nothing"),
        ('"1.4"', '"v1.4"', "numbers and dots"),
        ("[login]", '[login]\nimporter = "claud"', "Did you mean 'claude'"),
        ('"--json"', '"{token}"', "only under [seat]"),
        ('".mender"', '"../up"', "stays inside its folder"),
        ('field = "text"', 'pattern = "("', "not a regular expression"),
        ("chat =", "grpc =", "grpc"),
        ("program =", "version = 99\nprogram =", "Upgrade hames"),
        ("[seat]", "[seat", "line"),
    ],
)
def test_a_wrong_recipe_names_its_file_and_its_fault(pit, install, old, new, words):
    install("true", MENDER.replace(old, new))

    with pytest.raises(HamesError) as refusal:
        pit.work(agent="mender")

    assert "mender.toml" in refusal.value.message
    assert words in refusal.value.message


def test_a_users_file_changes_only_its_own_keys_of_a_built_in_recipe(pit, install):
    install("true", 'program = "nightly"\n[seat]\nleast_context = 5', name="Codex")

    recipes = {name: read_recipe(files) for name, files in recipe_files().items()}

    assert set(recipes) == {"claude", "codex", "dsh", "grok", "pi", "opencode", "hermes", "openclaw", "mini"}
    codex = recipes["codex"]
    assert (codex.program, codex.seat.least_context, list(codex.seat.wires)) == ("nightly", 5, ["responses"])
