"""A run words its advice for the command line. This says the same of a job."""

import re

from hames.upkeep.schedules.environment import env_file

REWORDINGS = {
    r"or pass --trust-project, ": "or give ",
    r", or pass --trust-project": "",
    r"(?::|, go on with:) hames run --continue (.+)": r", give \1.",
    r"Go on with --continue, or raise": "Raise",
    r"(?: Try later with| Go on with) --continue\.": "",
    r", and use --continue": "",
}
RUN_OPTION = re.compile(r" --(?!reset|revoke|resume)[a-z]")


def for_a_job(reason: str) -> str:
    for pattern, replacement in REWORDINGS.items():
        reason = re.sub(pattern, replacement, reason)
    if RUN_OPTION.search(reason):
        reason += " To change a job's options, add it again with --replace."
    return re.sub(r"Set it with: export (\w+=\.\.\.)", lambda found: where_keys_go(found[1]), reason)


def where_keys_go(line: str) -> str:
    return f"A job doesn't get your shell's variables: put the line {line} in {env_file()}, and chmod 600 that file."
