"""What a claim must get past besides its checks: hooks, lanes, the scope, the original tests and the reviewer."""

from typing import TYPE_CHECKING

from hames.agent.prompt import prompt
from hames.core.events import CheckFinished, Diff
from hames.core.globs import as_typed, matching
from hames.core.outcome import Ending, Review
from hames.core.seat import Seat
from hames.core.text import count, listed, one_line
from hames.runner.assignment import Assignment
from hames.runner.workshop import Tab, Workshop
from hames.workspace.changes import Changes
from hames.workspace.checks import CheckRunner

if TYPE_CHECKING:
    from hames.runner.guests.hiring import Hired

SCOPE_CLAIMS_ALLOWED = 3
REFUSED_CLAIMS_ALLOWED = 4


class Scrutiny:
    def __init__(self, shop: Workshop, tab: Tab, job: Assignment, changes: Changes, runner: CheckRunner) -> None:
        self._shop = shop
        self._tab = tab
        self._job = job
        self._brief = job.started.brief
        self._changes = changes
        self._runner = runner
        self._reviewer = job.reviewer
        self._reviews: dict[str, Review] = {}
        self._approved_tests = ""
        self._out_of_scope = self._failed_reviews = self._refused_claims = 0

    @property
    def review(self) -> Review | None:
        """Of the tree as it now is."""
        return self._reviews.get(self._changes.tree)

    def start_afresh(self, reviewer: "Seat | Hired") -> None:
        """For another seat. A tree that has been reviewed keeps its verdict."""
        self._reviewer = reviewer
        self._out_of_scope = self._failed_reviews = self._refused_claims = 0

    def fence(self, path: str) -> str | None:
        """Why a lane keeps this path from being changed, if one does."""
        if not self._shop.config.lanes:
            return None
        lanes = self._shop.supplies.lanes
        if not (lane := lanes.waiting_on(path)):
            return None
        self._tab.holds.append(lanes.hold(lane))
        return f"waits until a person has picked a direction in the lane '{lane}'. {lanes.next_step(lane)}"

    def before_checks(self, answer: str) -> str | None:
        """Stop hooks come before the checks, since one may change files, as a formatter does."""

        def changed() -> list[str]:
            self._changes.update("claim")
            return self._changes.paths

        job = self._job
        event, subjects = ("SubagentStop", [job.role.name]) if job.parent else ("Stop", [])
        fields = {"stop_hook_active": bool(self._refused_claims), "last_assistant_message": answer}
        self._changes.starting_tree()
        ruling = self._shop.hooks.fire(event, fields, self._tab.deadline, subjects, changed)
        if ruling.broken:
            raise Ending("hook_broken", ruling.broken)
        if not (objection := ruling.block or (job.lane.objection() if job.lane else None)):
            return None
        self._refused_claims += 1
        if self._refused_claims == REFUSED_CLAIMS_ALLOWED:
            raise Ending("claim_refused", f"{REFUSED_CLAIMS_ALLOWED} claims were refused: {one_line(objection, 500)}")
        how = "Handed back by a hook" if ruling.block else "Handed back"
        self._shop.session.notice(f"{how}: {one_line(objection, 300)}")
        return objection

    def objection(self, checks: list[CheckFinished]) -> str | None:
        """What goes back to the worker, if anything. Where that is no use, the run ends here."""
        if not self._changes.since_start() and not checks:
            return None
        is_child = bool(self._job.parent)  # whose changes are scoped and reviewed with its parent's claim
        if not is_child and (objection := self._scope() or self._waiting_paths()):
            return objection
        if checks and not self._brief.allow_test_changes:
            self._original_tests()
        return None if is_child else self._review(checks)

    def with_holds(self, ending: Ending) -> Ending:
        """No ending may hide that a person is needed."""
        refused, got_nowhere = self._shop.grants.approvals.refused, ending.state in ("no-op", "stalled")
        for hold in self._tab.holds:
            if got_nowhere or (ending.state == "success" and hold.cause == "pick_needed"):
                return hold
        if not refused or not got_nowhere:
            return ending
        flags = " ".join(dict.fromkeys(one.allow_with for one in refused))
        fix = f"To allow it: hames run --continue {flags}"
        return Ending("permission_refused", f"{ending.reason} An ask was refused. {fix}")

    def _waiting_paths(self) -> str | None:
        """The shell gets past the fence, so this is where its changes are found."""
        if not self._shop.config.lanes or not (early := list(filter(self.fence, self._changes.paths))):
            return None
        self._out_of_scope += 1
        if self._out_of_scope >= SCOPE_CLAIMS_ALLOWED:
            raise Ending("pick_needed", f"Changed before a direction was picked: {listed(early)}. See hames undo.")
        self._shop.session.notice(f"Changed before a direction was picked, and handed back: {listed(early)}")
        return prompt("lane_waiting", lane=self._shop.supplies.lanes.waiting_on(early[0]), paths=listed(early))

    def _scope(self) -> str | None:
        if not (scope := self._brief.scope):
            return None
        changes = self._changes
        changed = [
            path for path in changes.since_start() if path in changes.paths or path not in changes.made_by_checks
        ]
        if not (strays := sorted(set(changed).difference(matching(scope, changed)))):
            return None
        self._out_of_scope += 1
        if self._out_of_scope >= SCOPE_CLAIMS_ALLOWED:
            raise Ending("out_of_scope", f"Changed outside --scope: {listed(strays)}. Widen it, or run hames undo.")
        self._shop.session.notice(f"Changed outside --scope, and handed back: {listed(strays)}")
        return prompt("out_of_scope", patterns=", ".join(as_typed(scope)), paths=listed(strays))

    def _original_tests(self) -> None:
        from hames.runner.weakened import ChangedTests

        session, tests = self._shop.session, ChangedTests(self._brief, self._changes)
        if not tests.paths or (patch := tests.patch()) == self._approved_tests:
            return
        due = filter(self._runner.applies, self._brief.checks)
        failing = next((one for one in due if not tests.passes_without_them(one, self._runner)), None)
        if not failing:
            session.notice(f"The checks also pass with these as they were: {listed(tests.paths)}")
            return
        problem = f"`{one_line(failing.command, 100)}` passes only with the run's changes to {listed(tests.paths)}"
        session.show(Diff(session.secrets.redact(patch), title="Changes to tests and their runner"))
        if not self._shop.grants.approvals.ask(f"Accept that {problem}", "--allow-test-changes"):
            fix = "If they are right, go on with: hames run --continue --allow-test-changes"
            raise Ending("tests_weakened", f"{problem}. {fix}")
        self._approved_tests = patch

    def _review(self, checks: list[CheckFinished]) -> str | None:
        changes, settings = self._changes, self._shop.config.review
        if not changes.paths or not (self._brief.review or matching(settings.critical, changes.since_start())):
            return None
        if not self.review:  # asking again about the same tree would only be fishing for a pass
            from hames.runner.review import review

            tree = changes.tree
            self._reviews[tree] = review(self._shop, self._tab, self._reviewer, tree, changes.patch(), checks)
            if not self._reviews[tree].has_verdict:
                raise Ending("review_failed", one_line(self._reviews[tree].findings, 500))
            changes.update("checked")
            if changes.tree != tree:
                return self._hand_back("The tree changed during the review. Stop your background jobs.")
        assert self.review
        if self.review.passed:
            return None
        return self._hand_back(self.review.findings)

    def _hand_back(self, findings: str) -> str:
        self._failed_reviews += 1
        if self._failed_reviews == self._shop.config.review.rounds:
            rounds = count(self._failed_reviews, "round")
            raise Ending("review_failed", f"The review still fails after {rounds}: {one_line(findings, 500)}")
        return prompt("review_failed", findings=findings)
