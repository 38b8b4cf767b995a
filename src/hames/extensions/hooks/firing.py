"""A session's hooks: which of them an event reaches, and what they decide together."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from hames.config.schema import GUARDED_EVENTS, Hook, HookGroup
from hames.core.deadline import Deadline
from hames.core.events import HookRan, Json, Loaded
from hames.core.globs import FILES, changed_under, with_files
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.text import clean, one_line
from hames.extensions.hooks.matchers import matches
from hames.sessions.session import Session

SLOW_SECONDS = 3


class Ruling(Struct):
    """Empty text means that there is none."""

    block: str = ""
    broken: str = ""  # what is wrong with a guard, which blocks too
    halt: str = ""  # the reason to end the run
    context: str = ""
    decision: str = ""  # allow or ask
    updated: Json | None = None


class Hooks:
    def __init__(
        self,
        groups: Mapping[str, list[HookGroup]],
        project: Project,
        session: Session,
        environment: Mapping[str, str],
        read_only: bool,
        objection: Callable[[str], str | None],
    ) -> None:
        self._objection = objection  # to running a command now
        self.groups = groups
        self.project = project
        self.session = session
        self.environment = environment
        self._read_only = read_only
        self._told: set[str] = set()

    @property
    def variables_file(self) -> Path:
        """A SessionStart hook can write `export` lines to it, for the model's commands."""
        return self.session.outputs / "hook-variables.sh"

    def for_child(self, session: Session, read_only: bool) -> "Hooks":
        return Hooks(self.groups, self.project, session, self.environment, read_only, self._objection)

    def start_session(self, source: str, deadline: Deadline) -> str:
        """What the hooks add, which compaction then carries."""
        ruling = self.fire("SessionStart", {"source": source}, deadline, [source])
        if ruling.broken:
            raise Ending("hook_broken", ruling.broken)
        if ruling.context:
            self.session.record(Loaded("instructions", "a SessionStart hook's text", ruling.context))
        return ruling.context

    def fire(
        self,
        event: str,
        fields: Json,
        deadline: Deadline,
        subjects: Sequence[str] = (),
        changed: Callable[[], list[str]] = list,
    ) -> Ruling:
        """A matcher is held against `subjects`. `changed` is called only if a hook is scoped to files."""
        if not (due := self._due(event, subjects, changed)):
            return Ruling()
        from hames.extensions.hooks.answers import read_answer
        from hames.extensions.hooks.processes import run_together

        root, together = str(self.project.root), Ruling()
        for hook, names in list(due):
            if problem := self._objection(hook.command):
                due.remove((hook, names))
                self._report(event, hook, refusal := Ruling(broken=problem), "", 0)
                _merge(refusal, together)
        jobs = [
            (with_files(hook.command, names), self._input(event, fields, names), hook.timeout) for hook, names in due
        ]
        environment = {**self.environment, "CLAUDE_PROJECT_DIR": root, "HAMES_PROJECT_DIR": root}
        if event == "SessionStart":
            environment["CLAUDE_ENV_FILE"] = str(self.variables_file)
        for (hook, _), ended in zip(due, run_together(jobs, root, environment, deadline), strict=True):
            ruling, message = read_answer(event, ended, _is_guard(event, hook))
            self._report(event, hook, ruling, message, ended.seconds)
            _merge(ruling, together)
        if together.halt:
            raise Ending("hook_blocked", f"A {event} hook ended the run: {together.halt}")
        return together

    def _due(
        self, event: str, subjects: Sequence[str], changed: Callable[[], list[str]]
    ) -> list[tuple[Hook, list[str]]]:
        """Each hook once, with its files."""
        groups = (group for group in self.groups.get(event, ()) if matches(group.matcher, subjects))
        listed = [hook for group in groups for hook in group.hooks]
        hooks = [hook for position, hook in enumerate(listed) if hook not in listed[:position]]
        paths = changed() if any(map(_is_scoped, hooks)) else []
        if event != "PreToolUse":
            paths = [path for path in paths if os.path.lexists(self.project.root / path)]
        with_names = ((hook, changed_under(".", hook.files, paths)) for hook in hooks)
        return [(hook, names) for hook, names in with_names if names or not _is_scoped(hook)]

    def _input(self, event: str, fields: Json, files: list[str]) -> Json:
        return {
            "session_id": self.session.id,
            "transcript_path": clean(str(self.session.path)),
            "cwd": clean(str(self.project.start)),
            "hook_event_name": event,
            "permission_mode": "plan" if self._read_only else "default",
            **fields,
            **({"files": list(map(clean, files))} if files else {}),
        }

    def _report(self, event: str, hook: Hook, ruling: Ruling, message: str, seconds: float) -> None:
        command, is_guard = hook.command, _is_guard(event, hook)
        session, name = self.session, f"The {event} hook `{one_line(command, 100)}`"
        if ruling.broken:
            session.record(HookRan(event, command, "broken", seconds))
            problem = f"{name} is broken: {ruling.broken}."
            ruling.broken = f'{problem} A broken guard blocks. Mend it, or give it "guard": false.' if is_guard else ""
            self._tell_once(problem, ruling.broken or problem)
        else:
            session.record(HookRan(event, command, "blocked" if ruling.block or ruling.halt else "passed", seconds))
        if message:
            session.notice(f"{name}: {message}")
        if seconds > SLOW_SECONDS:
            self._tell_once(
                command, f'{name} is slow: it took {seconds:.1f} s. Narrow its matcher, or give it "files".'
            )

    def _tell_once(self, about: str, text: str) -> None:
        if about not in self._told:
            self._told.add(about)
            self.session.notice(text)


def _is_scoped(hook: Hook) -> bool:
    return bool(hook.files) or FILES in hook.command


def _is_guard(event: str, hook: Hook) -> bool:
    return event in GUARDED_EVENTS if hook.guard is None else hook.guard


def _merge(one: Ruling, into: Ruling) -> None:
    for name in ("block", "broken", "halt", "context"):
        setattr(into, name, "\n".join(filter(None, [getattr(into, name), getattr(one, name)])))
    into.decision = "ask" if "ask" in (into.decision, one.decision) else into.decision or one.decision
    if one.updated is not None:
        into.updated = (into.updated or {}) | one.updated
