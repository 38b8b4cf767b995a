"""/trust: shows the project's untrusted config and drifted policy files, and asks whether to accept them."""

from hames.cli.chat import diffs
from hames.cli.chat.desk import Desk
from hames.core.asking import Question
from hames.runner.trusting import Proposal


def review(desk: Desk) -> str:
    dialogue, view = desk.dialogue, desk.view
    proposal = Proposal(dialogue.policy.project, dialogue.state)
    if not proposal.changes:
        return "There is nothing new to trust."
    for drift in proposal.changes:
        view.say(proposal.heading(drift), bold=True)
        view.add(diffs.whole(drift.patch()))
    for warning in proposal.warnings:
        view.say(warning, fg="yellow")
    if not desk.ask(Question("Trust all of this")).granted:
        return "Nothing was recorded."
    proposal.accept()
    dialogue.policy.baseline = proposal.policy.baseline  # or the next run would report the same drift
    return "Trusted. The config takes effect at /clear." if proposal.untrusted else "Trusted."
