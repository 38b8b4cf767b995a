"""The example as it is shipped, under the real command."""

import json
import os
import signal
import subprocess
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from signal_lab.client import COMMAND
from tests.plugins.looking import offered, system
from tests.scripted import call
from tests.support import DONE, is_running

EXAMPLE = Path(__file__).parents[3] / "examples/signal-lab"
NAME = "lowpass.signal.yaml"
VALIDATE, RUN, RESULTS = (call(f"signal_{verb}", path=NAME) for verb in ("validate", "run", "results"))
ENGINEER = ["--role", "signal-engineer"]


@pytest.fixture(autouse=True)
def example(pit, register, monkeypatch):
    [entry] = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["hames"].items()
    monkeypatch.setenv("PYTHONPATH", f"{register(*entry)}:{EXAMPLE / 'src'}")
    pit.write(NAME, (EXAMPLE / NAME).read_text())
    pit.commit()


def simulators():
    """Those of the hames that this test started."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
    rows = [line.split(None, 2) for line in listing.splitlines()]
    ours = {pid for pid, parent, _ in rows if int(parent) == os.getpid()}
    return [int(pid) for pid, parent, command in rows if parent in ours and command.endswith("signal_lab.server")]


def test_list_describe_validate_run_and_read(pit, play):
    pit.write("signal_lab/__init__.py", "raise SystemExit('a project must not stand in for the simulator')")
    looks = [call("signal_list"), call("signal_describe"), call("signal_describe", path=NAME)]
    outcome = play(*looks, RUN, VALIDATE, RUN, RESULTS, DONE, flags=ENGINEER)

    names, overview, described, refused, valid, _, results = pit.results()
    assert names == NAME
    assert "- fir_lowpass: " in overview
    assert "- quantiser bits=12 full_scale=1" in described
    assert refused == f"Refused by the plugin 'signal-lab': {NAME} has not been validated. Call signal_validate first."
    assert "is valid" in valid
    assert results.startswith("Every limit is met.\nrms = 0.35")
    files = [f"results/lowpass/{name}" for name in ("results.json", "spectrum.svg", "waveform.svg")]
    assert outcome["changed"] == sorted(event["path"] for event in pit.events("artifact")) == files
    assert [one["passed"] for one in json.loads(pit.read(files[0]))["measurements"]] == [True] * 4
    for plot in files[1:]:
        assert len(ElementTree.parse(pit.root / plot).find("{*}polyline").get("points").split()) > 500
    assert "signal_run" in offered(pit.server.requests[0])
    assert "signal_run is refused until" in system(pit.server.requests[0])
    assert "Never edit the generated results folder" in system(pit.server.requests[0])


def test_a_validation_holds_only_for_the_text_that_passed(pit, play):
    tighten, spoil = (
        call("edit", path=NAME, old="min: 38", new="min: 90"),
        call("edit", path=NAME, old="48e3", new="8e3"),
    )
    play(VALIDATE, tighten, RUN, VALIDATE, RUN, RESULTS, spoil, RESULTS, VALIDATE, RUN, DONE)
    results = pit.results()
    assert "has changed since it was validated" in results[2]
    assert results[5].startswith("A limit is NOT met.")
    assert "dB: FAIL (min 90)" in results[5]
    assert "has changed since its results were made" in results[7]
    assert "would alias to 1000 Hz" in results[8]
    assert results[9].startswith("Refused by the plugin")
    assert "signal_run" not in offered(pit.server.requests[0])


def test_results_go_only_where_the_gate_allows(pit, play, outside):
    pit.configure("[plugins.signal-lab]\nresults = 'out'")
    (pit.root / "out/lowpass").mkdir(parents=True)
    (pit.root / "out/lowpass/spectrum.svg").symlink_to(outside / "diary")
    play(VALIDATE, RUN, call("signal_describe", path=str(outside / "diary")), DONE)
    assert [result[:8] for result in pit.results()[1:]] == ["Refused:", "Refused:"]
    assert (outside / "diary").read_text() == "private words\n"
    assert not (pit.root / "out/lowpass/results.json").exists()


def test_bad_files_get_plain_errors_and_a_reader_cannot_run(pit, play):
    pit.write("big.yaml", "#" * 64_001)
    pit.write("wide.yaml", "duration: 1".encode("utf-16"))
    checks = [call("signal_validate", path=name) for name in ("big.yaml", "wide.yaml", "none.yaml")]
    play(*checks, RESULTS, RUN, DONE, flags=["--read-only"])
    wanted = ["over the limit of 64,000", "not UTF-8", "There is no file", "has no results", "There is no tool"]
    assert [part for part, result in zip(wanted, pit.results(), strict=True) if part not in result] == []


def test_the_process_is_restarted_and_ends_with_the_session(pit, play):
    seen = []

    def kill(request):
        seen.extend(simulators())
        os.kill(seen[0], signal.SIGKILL)
        return RUN

    def look(request):
        seen.extend(simulators())
        return DONE

    play(VALIDATE, kill, look)
    assert pit.results()[1].startswith("Ran ")
    assert len(set(seen)) == 2
    assert not any(map(is_running, seen))


def test_a_simulator_that_takes_too_long_is_stopped(pit, play):
    pit.configure("[plugins.signal-lab]\ntimeout = 1e-6")
    play(VALIDATE, DONE)
    assert pit.results()[0].startswith("No answer in 1e-06 s.")


def test_the_process_speaks_json_rpc():
    def request(method, **more):
        return {"jsonrpc": "2.0", "method": method, **more}

    batch = [request("fly", id=1), request("validate", id=2), request("validate", id=3, params=["a: 1"]), 7]
    lines = ["{", json.dumps(request("describe")), json.dumps(batch), json.dumps(request("describe", id="x"))]
    output = subprocess.check_output(COMMAND, input="\n".join(lines), text=True)
    garbled, replies, last = map(json.loads, output.splitlines())
    codes = [(one["id"], one["error"]["code"]) for one in (garbled, *replies)]
    assert codes == [(None, -32700), (1, -32601), (2, -32602), (3, 1), (None, -32600)]
    assert (last["id"], "Blocks:" in last["result"]) == ("x", True)
