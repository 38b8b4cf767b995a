"""`hames init`: the plan for a project, and the trust that follows from approving it."""

from pathlib import Path

from hames.config.load import as_loaded
from hames.config.policy_files import PROJECT_CONFIG
from hames.core.errors import HamesError
from hames.core.project import Project
from hames.notebook.setup.checks import add_checks, remove_checks, settings_in
from hames.notebook.setup.hazards import hazards
from hames.notebook.setup.instructions import add_instructions, remove_instructions
from hames.notebook.setup.plan import Plan
from hames.notebook.setup.skill import add_skill, remove_skill
from hames.notebook.setup.writing import carry_out
from hames.notebook.tasks.store import Notebook
from hames.runner.policy import Policy

ADDING = (add_instructions, add_skill, add_checks)
REMOVING = (remove_instructions, remove_skill, remove_checks)


class Setup:
    def __init__(self, project: Project, state: Path, removing: bool) -> None:
        self._state = state
        self._policy = policy = Policy(project, state)  # which refuses a config that can't be read
        self.plan = plan = Plan(project, removing, policy.layers.config.sandbox.secrets)
        for step in REMOVING if removing else ADDING:
            step(plan)
        self._config = plan.root / PROJECT_CONFIG
        self._config_change = change = plan.changes.get(self._config.resolve())
        # Our own lines may be trusted with what was trusted already, or with nothing but comments.
        self._trusts = change is not None and (
            not settings_in(change.before) or policy.baseline.is_trusted(self._config, as_loaded(change.before or ""))
        )
        if removing:
            return
        plan.warnings += hazards(plan)
        are_checks_held = not self._trusts if change else "checks" in policy.layers.held.get(self._config, ())
        if are_checks_held:
            problem = f"{PROJECT_CONFIG} holds settings that you have not trusted here, so its checks can't run yet."
            plan.warnings.append(f"{problem} Review them with: hames trust")

    def apply(self) -> None:
        """Exactly what was previewed."""
        project = self.plan.project
        with Notebook(project).locked():
            now = Setup(project, self._state, self.plan.removing)
            if now.plan.changes != self.plan.changes:
                raise HamesError("stale_preview", "Files have changed since the preview. Run the command again.")
            now._write()

    def _write(self) -> None:
        policy, baseline = self._policy, self._policy.baseline
        before = policy.current_files(baseline, everywhere=False)
        carry_out(self.plan)
        if baseline.exists:
            baseline.follow(before, policy.current_files(baseline, everywhere=False))
        else:  # as the first run would
            baseline.accept(policy.current_files(baseline, everywhere=True))
        if self._trusts and self._config_change:
            baseline.trust([(self._config, as_loaded(self._config_change.after or ""))])
