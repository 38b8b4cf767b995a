import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from hames.guests.recipe import read_recipe, recipe_files
from tests.upkeep.footprint import untouched

CONFINES_NOTHING = """#!/bin/sh
until [ "$1" = /bin/sh ] || [ "$2" = -I ]; do shift; done
exec "$@"
"""
RECIPE = """
program = "mender"
install = "get mender"
least_version = "1.4"
tested_version = "1.6.2"
start = ["{task}"]
[login]
"""


def test_each_backend_starts_and_confines(doctor, pit, sandbox):
    pit.configure(f'sandbox.backend = "{sandbox}"')
    assert doctor.passes("sandbox").startswith(f"{sandbox} starts and confines.")


def test_a_sandbox_that_is_off_or_does_not_start(doctor, pit, programs, put):
    pit.configure('sandbox.backend = "none"')
    doctor.fails("sandbox", "turned off")
    pit.configure('sandbox.backend = "bubblewrap"')
    put(programs / "bwrap", "#!/bin/sh\necho no namespaces >&2", 0o755)
    doctor.fails("sandbox", "no namespaces")
    put(programs / "bwrap", '#!/bin/sh\ncase "$*" in *confined*) echo confined;; *) echo no mounts >&2;; esac', 0o755)
    doctor.fails("sandbox", "no mounts")
    (programs / "git").unlink()
    doctor.fails("sandbox", "git is not on PATH")


@pytest.mark.skipif(sys.platform != "linux", reason="it stands in for bubblewrap")
def test_a_sandbox_that_starts_and_confines_nothing(doctor, programs, put):
    put(programs / "bwrap", CONFINES_NOTHING, 0o755)
    escapes = "write outside the project; read outside the project; read a secret file; change a policy file; connect"
    doctor.fails("sandbox", escapes)


def test_a_sandbox_in_which_nothing_runs_does_not_pass_for_confining(doctor, programs, put):
    put(programs / "bash", "#!/bin/sh\nexit 0", 0o755)
    doctor.fails("sandbox", "can't work in its project")


def test_the_projects_own_programs_are_never_run(doctor, pit, put, monkeypatch):
    for name in ("bwrap", "git", "bash", "claude"):
        put(pit.root / "bin" / name, f"#!/bin/sh\necho >{pit.root}/ran", 0o755)
    monkeypatch.setenv("PATH", path := f"{pit.root}/bin:{os.environ['PATH']}")
    with untouched(pit.root):
        doctor.passes("sandbox")
        assert doctor.passes("guests") == "None is installed."
    assert os.environ["PATH"] == path


@pytest.fixture
def mender(pit, programs, put):
    def mender(script, top=""):
        put(pit.home / "guests/mender.toml", top + RECIPE)
        put(programs / "mender", f"#!/bin/sh\n{script}\n", 0o755)

    return mender


@pytest.mark.parametrize("version", ["1.4", "1.6.2", "1.10.0"])
def test_a_guest_that_its_recipe_can_drive(doctor, mender, version):
    mender(f"echo mender v{version}")
    assert doctor.passes("guests") == f"mender {version}{' (tested with 1.6.2)' * (version != '1.6.2')}."


@pytest.mark.parametrize(
    ("script", "problem", "fix"),
    [
        ("echo 1.3.9", "is version 1.3.9, and hames needs 1.4", "get mender"),
        ("echo 2.0.1", "is version 2.0.1, and its recipe was tested with 1.6.2", 'tested_version = "2.0.1"'),
        ("echo nightly", "version of mender is unknown", "version_arguments"),
        ("echo needs node 24.1 >&2; exit 3", "exited 3. needs node 24.1", "get mender"),
        (
            "echo SyntaxError: no export; " + "echo '    at run (job:2:1)'; " * 30 + "echo Node.js v20.20.2; exit 1",
            "exited 1. SyntaxError: no export Node.js v20.20.2",
            "a newer Node than v20.20.2",
        ),
    ],
)
def test_a_guest_that_it_cannot(doctor, mender, script, problem, fix):
    mender(script)
    assert fix in doctor.fails("guests", problem)[0]


def test_a_guest_that_hangs(doctor, mender):
    mender("sleep 600", top="idle_timeout = 0.1")
    doctor.fails("guests", "hung")


def test_a_guest_is_asked_with_no_key_and_no_way_to_write_even_with_the_sandbox_off(
    doctor, pit, mender, monkeypatch, scratch_home
):
    pit.configure('sandbox.backend = "none"', api_key_env="LAB")
    monkeypatch.setenv("LAB", "dummy-0123456789")
    mender(f'echo >{scratch_home}/log; mkdir "$HOME/.mender" && [ -z "$LAB" ] && echo 1.5')
    with untouched(scratch_home):
        assert doctor.passes("guests").startswith("mender 1.5")


def test_a_shim_finds_its_program_through_the_real_home(doctor, mender, scratch_home, put):
    put(scratch_home / ".asdf/mender", "#!/bin/sh\necho 1.5", 0o755)
    mender('exec "$HOME/.asdf/mender"')
    assert doctor.passes("guests").startswith("mender 1.5")


def test_with_no_sandbox_no_guest_is_started(doctor, pit, mender, programs, put):
    pit.configure('sandbox.backend = "bubblewrap"')
    put(programs / "bwrap", "#!/bin/sh\nexit 1", 0o755)
    mender(f"echo >{pit.root}/ran; echo 1.5")
    assert doctor.result("guests").status == "not_run"
    assert not (pit.root / "ran").exists()


def test_a_guest_that_the_config_names_must_be_there_and_a_recipe_must_parse(doctor, pit, put):
    assert not shutil.which("codex")
    pit.configure('agent = "clod"\nroles.review.agent = "Codex"\nroles.plan.agent = "hames"')
    put(pit.home / "guests/pi.toml", 'tested_version = "new"')
    doctor.fails("guests", "There is no agent 'clod'", "codex is not installed", "'tested_version' takes numbers")


def test_each_recipe_names_the_version_that_the_real_guests_tests_install():
    pins = (Path(__file__).parents[2] / "guests/real/pins.txt").read_text()
    pinned = dict(re.findall(r"(?m)^(?!node)(\w+) .*[@=]([\d.]+)", pins))
    assert {name: read_recipe(files).tested_version for name, files in recipe_files().items()} == pinned
