from datetime import UTC, datetime

from hames.core.text import count
from hames.upkeep.doctor.subject import Findings, Problem, Subject
from hames.upkeep.schedules.overview import CANNOT_START, overview


def check(subject: Subject) -> Findings:
    """How a job ended is for `hames status` to say."""
    found = overview(subject.state, datetime.now(UTC))
    for job in found.jobs:
        if job.problem:
            yield _problem(f"The job '{job.name}' can't fire.", job.problem)
        for warning in job.warnings:
            yield _problem(f"The job '{job.name}' is not in order.", warning.removeprefix(CANNOT_START))
    if found.scheduler and found.scheduler.problem:
        cause, stop, fix = found.scheduler.problem.rpartition(". ")
        yield Problem(f"Nothing is calling hames schedule run-due. {cause}{stop}".rstrip(), fix)
    yield f"{count(len(found.jobs), 'job')} can fire." if found.jobs else "No job is scheduled."
    if found.scheduler and not found.scheduler.installed:
        yield "No entry is installed, but run-due was called in the last three minutes."


def _problem(lead: str, message: str) -> Problem:
    """A message's first sentence is the cause, and the rest is the fix."""
    cause, stop, fix = message.partition(". ")
    return Problem(f"{lead} {cause}{stop}".rstrip(), fix or "Put that right, and then see: hames schedule list")
