"""What `list`, doctor and status say of a job that is due to fail, and the advice that a job gives."""

import pytest

from hames.cli.status.layout import lines
from hames.upkeep.schedules.advice import for_a_job
from hames.upkeep.status.observing import observe
from tests.upkeep.footprint import untouched
from tests.upkeep.schedules.support import later
from tests.upkeep.schedules.test_upkeep import examined

AGAIN = " To change a job's options, add it again with --replace."
FAULTS = {
    "is not yours alone": lambda planner: planner.write_env(b"LAB_KEY=dummy", 0o644),
    "Line 2 of": lambda planner: planner.write_env(b"LAB_KEY=dummy\ndummy"),
    "put the line LAB_KEY=... in": lambda planner: planner.write_env(b""),
    "add the job again from there": lambda planner: planner.pit.root.rename(planner.pit.root.with_name("moved")),
    "There is no seat 'lab'": lambda planner: planner.pit.configure(),
    "progress.json is damaged": lambda planner: (planner.store.folder / "job/progress.json").write_text("{"),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_fault_is_told_before_the_job_fires_and_nothing_is_written(planner, pit, scratch_home, monkeypatch, said):
    pit.configure('seats.lab = { model = "ollama/m", api_key_env = "LAB_KEY" }')
    monkeypatch.setenv("LAB_KEY", "dummy")
    planner.write_env(b"LAB_KEY=dummy")
    planner.add("job", "--seat", "lab", cron="@yearly")
    planner.tick(later())
    monkeypatch.chdir(scratch_home)
    assert examined(pit).detail == "1 job can fire."

    FAULTS[said](planner)

    (problem,) = examined(pit).problems
    with untouched(scratch_home, pit.home, pit.root):
        listing = planner.text("list")
        screen = " ".join(line.text for line in lines(observe(scratch_home, pit.home, later()), everything=False))
    told = f"{problem.text} {problem.fix}"
    assert [(said in text, "dummy" in text) for text in (told, listing, screen)] == [(True, False)] * 3


def test_doctor_says_when_only_recent_calls_vouch_for_the_scheduler(planner, pit, stand_ins):
    planner.add_upkeep(cron="@yearly")
    planner.tick(later())
    (stand_ins.folder / "active").unlink(missing_ok=True)
    stand_ins.table.unlink(missing_ok=True)
    assert "No entry is installed" in examined(pit).detail


@pytest.mark.parametrize(
    ("of_a_run", "of_a_job"),
    [
        ("Review them with `hames trust`, or pass --trust-project.", "Review them with `hames trust`."),
        ("Trust, or pass --trust-project, --check or --no-check.", f"Trust, or give --check or --no-check.{AGAIN}"),
        ("To allow it: hames run --continue --allow 'git push'", f"To allow it, give --allow 'git push'.{AGAIN}"),
        ("No turns. Go on with --continue, or raise --max-turns.", f"No turns. Raise --max-turns.{AGAIN}"),
        ("It is down. Try later with --continue.", "It is down."),
        ("Wait, or run: hames breaker --reset", "Wait, or run: hames breaker --reset"),
    ],
)
def test_advice_is_put_in_a_jobs_terms(of_a_run, of_a_job):
    assert for_a_job(of_a_run) == of_a_job
