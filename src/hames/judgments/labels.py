"""A chat seat: the options get letters, one token is asked for, and the letters' probabilities are read off."""

import math
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import msgspec

from hames.core.errors import HamesError
from hames.core.events import Json, Prefix, UserMessage
from hames.core.seat import Seat
from hames.core.text import BYTES_PER_TOKEN
from hames.judgments.answers import Reading, UnansweredError, likeliest, normalised
from hames.judgments.backend import Call, Heard, Send
from hames.judgments.items import State
from hames.judgments.questions import Question, as_text
from hames.models.client import extra_fields
from hames.models.request import TOKENS_AROUND_MESSAGE, Request
from hames.models.wires import base, chat

LETTERS = string.ascii_uppercase
AROUND_A_LETTER = string.whitespace + string.punctuation + "\u2581\u0120"  # those two are some tokenizers' spaces
NEARLY_ALL = 0.99
PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()

Weigh = Callable[[Sequence[str]], list[float]]  # the probability of each of these options, as a call finds it


class Labels:
    path = chat.PATH

    def __init__(self, seat: Seat, rotations: int = 1) -> None:
        self._seat, self._rotations = seat, rotations
        self._most_at_once = min(len(LETTERS), seat.top_logprobs)

    def ask(self, state: State, questions: Mapping[str, Question], send: Send) -> dict[str, Reading]:
        return {name: self._reading(as_text(state), name, question, send) for name, question in questions.items()}

    def calls(self, state: State, questions: Mapping[str, Question]) -> Iterator[Call]:
        made: list[Call] = []

        def note(call: Call) -> dict[str, float]:
            made.append(call)
            return {LETTERS[0]: 1}

        self.ask(state, questions, note)
        return iter(made)

    def read(self, reply: Json) -> Heard:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        counted = base.openai_usage(usage, "prompt", "completion")
        return Heard(_by_letter(choice), counted, base.reported_cost(self._seat, usage), base.tier(reply))

    def _reading(self, text: str, name: str, question: Question, send: Send) -> Reading:
        on_labels: list[float] = []

        def weigh(options: Sequence[str]) -> list[float]:
            """Each order counts by how much of it fell on the labels."""
            weights, turns = dict.fromkeys(options, 0.0), min(self._rotations, len(options))
            for start in (turn * len(options) // turns for turn in range(turns)):
                order = [*options[start:], *options[:start]]
                by_letter = send(self._call(text, question, order))
                on_labels.append(sum(by_letter.get(letter, 0) for letter in LETTERS[: len(order)]))
                for letter, option in zip(LETTERS, order, strict=False):
                    weights[option] += by_letter.get(letter, 0)
            return list(weights.values())

        weights = self._weights(list(question.menu), weigh)
        outside = max(0.0, 1 - fmean(on_labels))
        if not any(weights) or outside > NEARLY_ALL:
            problem = f"Seat '{self._seat.name}' did not start its answer to '{name}' with an option's letter."
            raise UnansweredError("no_label", f"{problem} A model that thinks first needs its thinking off.")
        return Reading(normalised(weights), outside)

    def _weights(self, options: list[str], weigh: Weigh) -> list[float]:
        """Too many are asked in groups, and then the groups' winners together. An option keeps its ratio to its own."""
        if len(options) <= self._most_at_once:
            return weigh(options) if len(options) > 1 else [1.0]
        count = math.ceil(len(options) / self._most_at_once)
        groups = [options[part * len(options) // count : (part + 1) * len(options) // count] for part in range(count)]
        rounds = [(group, weights) for group in groups if any(weights := self._weights(group, weigh))]
        finals = self._weights([group[likeliest(weights)] for group, weights in rounds], weigh) if rounds else []
        found = dict.fromkeys(options, 0.0)
        for (group, weights), final in zip(rounds, finals, strict=True):
            found |= {option: final * weight / max(weights) for option, weight in zip(group, weights, strict=True)}
        return list(found.values())

    def _call(self, text: str, question: Question, order: Sequence[str]) -> Call:
        """The question comes first, since every item shares it and so it can be cached."""
        lines = (f"{letter}. {_worded(question, option)}" for letter, option in zip(LETTERS, order, strict=False))
        system = PROMPT.format(question=as_text(question.instructions) or "Which applies?", options="\n".join(lines))
        request = Request(Prefix(system, []), [UserMessage(text, "user")], max_output=1)
        fields = {name: value for name, value in chat.body(self._seat, request).items() if "stream" not in name}
        fields |= {"logprobs": True, "top_logprobs": self._seat.top_logprobs} | extra_fields(self._seat, request)
        likely_tokens = len((system + text).encode()) // BYTES_PER_TOKEN + TOKENS_AROUND_MESSAGE
        return Call(msgspec.json.encode(fields), 1, likely_tokens)


def no_logprobs(seat: Seat, what_happened: str) -> HamesError:
    problem = f"A judgment needs log-probabilities, and seat '{seat.name}' {what_happened}."
    return HamesError("no_logprobs", f"{problem} Choose one that has them, such as local, or a systemone seat.")


def _by_letter(choice: Json) -> dict[str, float] | None:
    """None if the server gives no probabilities, or only the likeliest token's, which would pass for certainty."""
    listed = ((choice.get("logprobs") or {}).get("content") or [{}])[0].get("top_logprobs") or ()
    tokens = [(one["token"], math.exp(min(0, one["logprob"]))) for one in listed if one["logprob"] is not None]
    if not tokens or (len(tokens) == 1 and tokens[0][1] < NEARLY_ALL):
        return {} if choice.get("finish_reason") == "content_filter" else None
    found: dict[str, float] = {}
    for token, probability in tokens:
        if len(letter := token.strip(AROUND_A_LETTER)) == 1 and letter in LETTERS:
            found[letter] = found.get(letter, 0) + probability
    return found


def _worded(question: Question, option: str) -> str:
    name = {"choice": option, "score": "", "noul": "Yes" if option == "true" else "No"}[question.type]
    return " ".join(": ".join(filter(None, [name, as_text(question.menu[option])])).split())
