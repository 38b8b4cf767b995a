"""Weighs a claim of done. Only the tree and the checks count, never what the worker said."""

import os

from hames.core.brief import Brief, Check
from hames.core.events import CheckFinished
from hames.core.outcome import Ending
from hames.core.text import count, listed, one_line
from hames.workspace.changes import Changes
from hames.workspace.checks import CheckRunner, cannot_start, complaint_of

NOT_IMPORTED = "No module named"


class Verifier:
    def __init__(self, brief: Brief, changes: Changes, runner: CheckRunner) -> None:
        self._brief = brief
        self._changes = changes
        self._runner = runner
        self._results_by_tree: dict[str, list[CheckFinished]] = {}
        self._passed_at_start: set[Check] = set()

    @property
    def evidence(self) -> list[CheckFinished]:
        """The last checks that ran on the tree as it now is."""
        return self._results_by_tree.get(self._changes.tree, [])

    def failures(self) -> list[CheckFinished]:
        """Snapshots the tree and runs the checks that are due on it."""
        self._changes.update("claim")
        due = [check for check in self._brief.checks if check.goal or self._changes.paths]
        due = list(filter(self._runner.applies, due))
        failed, tree_moved = self._run(due)
        if tree_moved and not failed:  # a formatter, or a background job: the pass was for another tree
            failed, _ = self._run(due)
        for check, finished in failed.items():
            self._refuse_to_retry(check, finished)
        return list(failed.values())

    def accept(self) -> Ending:
        """The ending of a claim that no check refuted."""
        if not self._changes.paths:
            ignored = self._changes.ignored_changes(self._changes.snapshots.latest_state())
            reason = f"Only files that git ignores changed: {listed(ignored)}." if ignored else "Nothing changed."
            return Ending("no_changes", reason + (" Every check passed." if self.evidence else ""))
        changed = f"{count(len(self._changes.paths), 'file')} changed"
        if self.evidence:
            return Ending("checks_passed", f"{changed}, and every check passed.")
        if self._brief.require_verified:
            return Ending("verification_required", f"{changed}, and no check verifies it. Give one with --check.")
        return Ending("unverified", f"{changed}, and no check ran. Prove it with --check.")

    def reject(self, failures: list[CheckFinished], claims: int) -> Ending:
        result = failures[0].result
        how = f"times out (check_timeout is {self._runner.timeout:g} s)" if result.exit_code is None else "fails"
        return Ending("checks_failed", f"{_quoted(result.command)} still {how} after {count(claims, 'attempt')}.")

    def _run(self, due: list[Check]) -> tuple[dict[Check, CheckFinished], bool]:
        self._results_by_tree.pop(self._changes.tree, None)
        if not due:
            return {}, False
        finished = {check: self._runner.run(check, self._changes.tree) for check in due}
        tree_moved = self._changes.absorb_checks()
        self._results_by_tree[self._changes.tree] = list(finished.values())
        return {check: run for check, run in finished.items() if not run.result.passed}, tree_moved

    def _refuse_to_retry(self, check: Check, finished: CheckFinished) -> None:
        """Ends the run where the failure is not the worker's to mend."""
        command = _quoted(check.command)
        complaint = complaint_of(finished)
        from_edited_script = os.path.normpath(f"{check.folder}/{complaint.partition(':')[0]}") in self._changes.paths
        if cannot_start(finished) and not from_edited_script:
            cause = one_line(complaint, 200) or f"exit {finished.result.exit_code}"
            raise Ending("check_cannot_start", f"{command} can't start ({cause}). Fix the command, or install it.")
        if check.goal or check in self._passed_at_start or not self._changes.can_rebuild_start():
            return
        if not self._runner.run_on_starting_tree(check, self._changes).result.passed:
            fix = "Make it the goal with --check, or skip it with --no-check."
            raise Ending("check_already_failing", f"{command} fails, and it failed on the starting tree too. {fix}")
        # A copy is first on PYTHONPATH, and the project may not be on it at all.
        if NOT_IMPORTED in finished.output and self._runner.run_on_a_copy(check, self._changes.tree).result.passed:
            fix = "Install the project, or put its folder on PYTHONPATH in the check, as in PYTHONPATH=src."
            raise Ending("check_already_failing", f"{command} can't import the project, whatever the run did. {fix}")
        self._passed_at_start.add(check)


def _quoted(command: str) -> str:
    return f"`{one_line(command, 100)}`"
