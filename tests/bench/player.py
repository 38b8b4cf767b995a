"""A scripted model that knows the solutions. The model `skill-N` applies about N sixths of them, and errs otherwise."""

import base64
import shlex
import zlib

from tests.scripted import Call, Turn
from tests.scripted.exchange import text_of

MOST_SKILL = 6


class Player:
    def __init__(self, scenarios):
        self._turns = [(one, number) for one in scenarios for number in range(len(one.script.turns))]

    def __call__(self, request):
        for place, message in reversed(list(enumerate(request.messages))):
            said = text_of(message.get("content")) if message["role"] == "user" else ""
            for scenario, number in self._turns:
                if scenario.script.turns[number].say.strip() in said:
                    is_right = solves(request.body["model"], scenario.name)
                    return _play(scenario, number, is_right, has_acted=place < len(request.messages) - 1)
        return Turn("ready")


def solves(model, scenario):
    return zlib.crc32(scenario.encode()) % MOST_SKILL < int(model.rpartition("-")[2])


def _play(scenario, number, is_right, has_acted):
    turn = scenario.script.turns[number]
    errs = not is_right and (turn.wrong or scenario.wrong[number])
    act, files = (turn.wrong, scenario.wrong[number]) if errs else (turn.solution, scenario.solution[number])
    commands = [*(_writing(path, file) for path, file in files.items()), *([act.run] if act and act.run else [])]
    if commands and not has_acted:
        return Turn(calls=[Call("bash", {"command": " && ".join(commands)})])
    return Turn((act or turn.solution).answer or "Done.")


def _writing(path, file):
    folder = shlex.quote(path.rpartition("/")[0] or ".")
    return f"mkdir -p {folder} && echo {base64.b64encode(file.data).decode()} | base64 -d > {shlex.quote(path)}"
