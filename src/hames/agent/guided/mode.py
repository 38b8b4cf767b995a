"""Guided mode: the harness does the looking and the checking, and a small model makes one choice per turn.

A small model rarely learns from a failed fix, but a second try often differs. So a fix that doesn't help is taken
back, and the conversation is rewound to the question. That also keeps the prompt in the server's cache.
"""

import contextlib
import os
import re

from msgspec.structs import replace

from hames.agent.guided import failure, relevance, turn
from hames.agent.guided.definitions import merge, splice, words
from hames.agent.guided.offers import Offers
from hames.agent.guided.relevance import View
from hames.agent.guided.turn import Offer, Turn
from hames.agent.prompt import describe_failure, prompt
from hames.core.brief import Brief
from hames.core.events import CheckFinished, Reply, Rewound, Shape, ToolCall, ToolResult, UserMessage
from hames.core.files import read_real, real_folder, write_atomically
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.seat import Seat
from hames.sessions.session import Session
from hames.workspace.changes import Changes
from hames.workspace.gate import Gate

MAX_SHOWN_CHARACTERS = 16_000
FIRST_TEMPERATURE, RETRY_TEMPERATURE = 0.2, 0.7
REMOVAL = re.compile(r"\b(remove|delete|drop|rename|replace)\b", re.I)


class GuidedMode:
    claims_allowed = 10
    checks_first = True

    def __init__(
        self, project: Project, seat: Seat, session: Session, changes: Changes, gate: Gate, brief: Brief
    ) -> None:
        self._gate = gate
        self._project = project
        self._session = session
        self._changes = changes
        self._brief = brief
        self._task = brief.task
        self._by_grammar = seat.is_llama_cpp
        self._budget = min(MAX_SHOWN_CHARACTERS, seat.context or MAX_SHOWN_CHARACTERS)
        self._view = View({}, {}, [], 0)
        self._offer = Offer("", {})
        self._turn: Turn | None = None
        self._failure = ""  # the output that the model is asked to mend, if any
        self._question_at = 0  # where in the conversation the current question stands
        self._turn_at = 0  # and where the last turn began
        self._tried: list[str] = []
        self._read: list[str] = []
        self._undo: tuple[str, bytes | None] | None = None
        self._ends_at_pass = False

    def opening(self, failures: list[CheckFinished]) -> UserMessage:
        self._ends_at_pass = bool(failures)
        self._question_at = len(self._session.conversation.messages)
        return UserMessage(self._ask(failures), "user", words=self._task)

    def shape(self) -> Shape:
        retrying = self._turn_at == len(self._session.conversation.messages)
        self._turn_at = len(self._session.conversation.messages)
        offers = self._offers()
        if self._failure:
            self._offer = offers.for_repair(self._failure, self._tried)
        else:
            self._offer = offers.for_task(self._tried, self._read, retrying, has_answered=self._question_at > 0)
        if not self._by_grammar:
            return Shape(schema=turn.schema(self._offer))
        return Shape(turn.grammar(self._offer), temperature=RETRY_TEMPERATURE if retrying else FIRST_TEMPERATURE)

    def interpret(self, reply: Reply) -> Reply:
        self._turn = chosen = turn.parse(reply.text, self._offer) if reply.stop == "end" else None
        if chosen and chosen.action == "answer":
            return replace(reply, calls=[])
        if chosen and chosen.action == "read":
            self._read.append(chosen.target)
            call = ToolCall(f"call_{os.urandom(8).hex()}", "read", {"path": self._from_start(chosen.target)})
        else:
            self._tried.append(chosen.target if chosen else "")
            call = ToolCall(f"call_{os.urandom(8).hex()}", "write", self._write_arguments(chosen) if chosen else None)
        # A repair that ran into the output cap is just one more failed try.
        return replace(reply, calls=[call], stop="end" if self._failure and reply.stop == "length" else reply.stop)

    def is_claim(self, results: list[ToolResult]) -> bool:
        wrote = self._turn is not None and self._turn.action == "write" and not results[0].failed
        return wrote or bool(self._failure)

    def after_checks(self, failures: list[CheckFinished]) -> UserMessage | None:
        if not failures:
            # Checks that passed before the change say nothing about whether the task is finished.
            if self._ends_at_pass or self._failure or not self._turn or self._turn.action == "answer":
                return None
            self._undo = None
            self._look("")
            return UserMessage(prompt("guided_next"), "harness")
        broke_the_checks = not self._failure and self._undo
        if broke_the_checks or (self._failure and not failure.is_progress(self._failure, _outputs(failures))):
            self._take_back()
            self._session.record(Rewound(self._turn_at))
            if broke_the_checks:
                self._tried.pop()
            return None
        self._session.record(Rewound(self._question_at))
        return UserMessage(self._ask(failures), "harness")

    def objection(self, text: str) -> UserMessage:
        self._brief = replace(self._brief, task=f"Change the code. {self._task}\n\n{text}")
        self._ends_at_pass = False
        self._session.record(Rewound(self._question_at))
        return UserMessage(self._ask([]), "harness")

    def answer(self, reply: Reply) -> str:
        return self._turn.text.removesuffix(":") if self._turn else ""

    def _ask(self, failures: list[CheckFinished]) -> str:
        root = self._project.root
        report = "\n\n".join(describe_failure(one, failure.digest(one.output, root)) for one in failures[:2])
        self._failure, self._tried, self._undo, self._turn_at = _outputs(failures), [], None, 0
        self._look(" ".join([*(one.result.command for one in failures), self._failure.replace(f"{root}/", "")]).strip())
        files = "".join(f"{path}\n```\n{text}```\n\n" for path, text in self._view.shown.items())
        if failures:
            question = prompt("guided_repair", files=files, failure=report, task=self._brief.task)
        else:
            if others := ", ".join(self._offers().unseen()):
                files += f"Other files: {others}\n\n"
            question = prompt("guided_task", files=files, task=self._brief.task)
        return question if self._by_grammar else f"{question}\n\n{prompt('guided_json')}"

    def _look(self, clues: str) -> None:
        paths = self._changes.snapshots.files(self._changes.tree or self._changes.starting_tree())
        paths = self._gate.without_secrets(paths)
        self._view = relevance.survey(self._project.root, paths, self._brief.task, clues, self._budget)

    def _offers(self) -> Offers:
        root = self._project.root
        return Offers(root, self._brief, self._view, lambda path: self._gate.allows(root / path, write=True))

    def _write_arguments(self, chosen: Turn) -> dict[str, str] | None:
        target = self._offer.targets.get(chosen.target)
        path = target.path if target else chosen.target
        if chosen.target not in self._offer.targets and os.path.lexists(self._project.root / path):
            return None
        seen = self._view.files.get(path)
        if seen is not None and seen != relevance.read_texts(self._project.root, [path]).get(path):
            raise Ending("agent_blocked", f"{path} was changed by someone else meanwhile. Go on with --continue.")
        before, code = seen or "", chosen.code.strip("\n") + "\n"
        if target:
            content = splice(before, target, code)
        elif relevance.CODE.search(path):
            content = merge(
                before, code, words(f"{self._brief.task} {chosen.text}"), bool(REMOVAL.search(self._brief.task))
            )
        else:
            content = code
        file = self._project.root / path
        if file.resolve() != file:
            return None
        self._undo = path, read_real(file) if file.exists() else None
        return {"path": self._from_start(path), "content": content}

    def _take_back(self) -> None:
        if self._undo:
            path, before = self._undo
            self._undo = None
            self._session.notice(f"That did not help, so the change to {path} is taken back.")
            file = self._project.root / path
            if before is None:
                with contextlib.suppress(FileNotFoundError), real_folder(file.parent) as folder:
                    os.unlink(file.name, dir_fd=folder)
            elif read_real(file) != before:
                write_atomically(file, before)

    def _from_start(self, path: str) -> str:
        return os.path.relpath(self._project.root / path, self._project.start)


def _outputs(failures: list[CheckFinished]) -> str:
    return "\n".join(one.output or "(no output)" for one in failures)
