"""The engine words its advice for the command line. This says the same in the chat's terms."""

import re

REWORDINGS = {
    r"To allow it: hames run --continue .*": "To be asked again, use /continue.",
    r"go on with: hames run --continue --allow-test-changes": "use /continue, and accept them.",
    r"Go on with: hames run --resume \w+": "Go on with /continue.",
    r"Run without --continue\.": "Start one with a message.",
    r"Use --continue for this project's latest one\.": "/resume lists them.",
    r"(?<=with )--continue|(?<=use )--continue": "/continue",
    r"choose another --seat": "choose another /seat",
    r"Prove it with --check\.": "Set `checks` in the config to prove it.",
    r"Give one with --check\.": "Set `checks` in the config.",
    r"Make it the goal with --check, or skip it with --no-check\.": "Ask for it to be fixed, or carry on.",
    r"Raise it with (--max-\w+)": r"Use /continue, or start hames with a higher \1",
    r"or raise --max-turns": "or start hames with a higher --max-turns",
    r"or pass --trust-project": "or start hames with --trust-project",
    r"or run hames undo": "or use /undo",
    r"--force undoes it anyway, and --redo": "/undo --force undoes it anyway, and /redo",
    r"See --dry-run, then use --force": "See `hames undo --dry-run`, then use /undo --force",
    r"--redo takes that back": "/redo takes that back",
    r" See hames undo --list\. A --worktree run is undone in its own folder\.": "",
    r"Start a new session, or use a seat": "Use /compact or /clear, or a /seat",
    r"(?<=: )hames trust$|`hames trust`": "/trust",
    r"Give it a (?:--)?seat(?:: --seat NAME|\.)": "Give it a seat: /agent NAME SEAT",
    r"pass --agent (\w+)": r"use /agent \1",
    r"hames lane pick": "/pick",
    r"see hames prefix": "see /prefix",
}


def for_chat(text: str) -> str:
    for pattern, replacement in REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text
