"""/trust: shows the project's untrusted config and drifted policy files, and asks whether to accept them."""

from hames.cli.chat import diffs
from hames.cli.chat.desk import Desk
from hames.config.layers import GUARD_LISTS
from hames.config.trust import Drift
from hames.core.asking import Question
from hames.core.text import listed
from hames.runner.policy import Policy


def review(desk: Desk) -> str:
    dialogue, view = desk.dialogue, desk.view
    policy = Policy(dialogue.policy.project, dialogue.state)  # as the files are now
    once_trusted = Policy(policy.project, dialogue.state, trust_project=True)
    untrusted, files = policy.untrusted(), once_trusted.current_files(policy.baseline, everywhere=True)
    changes = [Drift(name, None, text) for name, text in untrusted.items()]
    changes += [drift for drift in policy.baseline.drift(files) if drift.path not in untrusted]
    if not changes:
        return "There is nothing new to trust."
    for drift in changes:
        view.say(f"{drift.path} ({'not trusted' if drift.path in untrusted else drift.change})", bold=True)
        view.add(diffs.whole(drift.patch()))
    for path, keys in policy.layers.held.items():
        view.say(f"Trusting {policy.name(path)} puts these into effect: {listed(keys)}", fg="yellow")
    for key in sorted(GUARD_LISTS):
        if dropped := [entry for entry in policy.layers.values[key] if entry not in once_trusted.layers.values[key]]:
            view.say(f"It replaces {'.'.join(key)}, which drops: {listed(dropped)}", fg="yellow")
    if not desk.ask(Question("Trust all of this")).granted:
        return "Nothing was recorded."
    policy.baseline.accept(files)
    policy.trust()
    dialogue.policy.baseline = policy.baseline  # or the next run would report the same drift
    return "Trusted." + " The config takes effect at /clear." * bool(untrusted)
