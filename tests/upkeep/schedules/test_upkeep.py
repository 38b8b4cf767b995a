from contextlib import ExitStack

from hames.upkeep.doctor import schedules
from hames.upkeep.doctor.checks import result_of
from hames.upkeep.doctor.subject import Subject
from tests.support import DONE
from tests.upkeep.schedules.support import later


def examined(pit):
    with ExitStack() as stack:
        return result_of("schedules", schedules.check, Subject(pit.root, stack))


def test_the_standard_upkeep_imports_reports_and_tunes(pit, planner):
    pit.work(DONE)
    planner("upkeep")

    planner.tick(later(minutes=15))

    last = planner.ended("upkeep")
    assert last.state == "success"
    assert "seats.test.context stays" in (pit.home / last.report).read_text()
    assert "hames" in (pit.home / "cost-report.txt").read_text()


def test_doctor_fails_when_a_job_cannot_fire(pit, planner, stand_ins):
    planner.add_upkeep(cron="@yearly")
    planner.tick(later())
    assert examined(pit).status == "passed"

    planner.store.heartbeat.unlink()
    stand_ins.table.unlink()
    (planner.store.folder / "job/job.json").write_text("{")

    damaged, uncalled = examined(pit).problems
    assert "job.json is damaged" in damaged.text
    assert damaged.fix.startswith("Add the job again")
    assert ("no job will fire" in uncalled.text, uncalled.fix) == (True, "Mend that with: hames schedule install")
