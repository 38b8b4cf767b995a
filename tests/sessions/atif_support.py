"""Exports a session with the real command, and has Harbor's own validator judge the file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import unavailable

HARBOR = Path(__file__).parents[2] / ".venv/harbor"


def validate(path):
    if not (HARBOR / "installed").exists():
        unavailable("Harbor's validator is not installed. Run: make .venv/harbor/installed")
    command = [sys.executable, "-m", "harbor.utils.trajectory_validator", path]
    environment = os.environ | {"PYTHONPATH": str(HARBOR), "HARBOR_TELEMETRY": "0"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def export(pit, session=None):
    path = pit.root.parent / "trajectory.json"
    done = pit.hames("sessions", "export", session or pit.log_path().stem, "--output", path)
    assert done.returncode == 0, done.stderr
    judged = validate(path)
    assert judged.returncode == 0, judged.stderr
    trajectory = json.loads(path.read_text())
    check_references(trajectory)
    return trajectory


def check_references(trajectory):
    """The validator doesn't look whether a reference leads anywhere."""
    embedded = trajectory.get("subagent_trajectories", [])
    found = [name for step in trajectory["steps"] for name in references(step)]
    assert sorted(found) == sorted(one["trajectory_id"] for one in embedded)
    for one in embedded:
        check_references(one)


def references(step):
    return [one["trajectory_id"] for result in results(step) for one in result.get("subagent_trajectory_ref", [])]


def results(step):
    return step.get("observation", {}).get("results", [])


def steps_of(trajectory, kind):
    return [one for one in trajectory["steps"] if one["extra"]["type"] == kind and not one.get("is_copied_context")]


def context_before(trajectory, step):
    """The texts that a reader who follows ATIF's rule takes the model to have been sent."""
    texts = []
    for one in trajectory["steps"][: step["step_id"] - 1]:
        observed = [result.get("content") for result in results(one)]
        if one["extra"].get("context_management", {}).get("boundary") == "replace":
            texts = observed
        elif not one["extra"].get("aside"):
            texts += [one["message"], *observed]
    return [text for text in texts if text]


def sent(request):
    return [message["content"] for message in request.body["messages"] if message["content"]]


def assert_totals_are_the_ledgers(pit, trajectory):
    rows = [row for row in pit.ledger() if row["session"] == trajectory["session_id"]]

    def total(*columns):
        return sum(row[column] or 0 for row in rows for column in columns)

    totals = trajectory["final_metrics"]
    assert totals["total_prompt_tokens"] == total("input", "cache_read", "cache_write") > 0
    assert (totals["total_completion_tokens"], totals["total_cached_tokens"]) == (total("output"), total("cache_read"))
    assert totals["total_cost_usd"] == pytest.approx(total("cost_usd"))
    assert totals["extra"]["requests"] == len(rows)
    assert totals["extra"]["unpriced_requests"] == sum(row["cost_usd"] is None for row in rows)
