"""The four things that `hames judge` does."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from hames.cli.judge import view
from hames.cli.output import is_terminal, print_json
from hames.cli.progress import Progress
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.text import count, one_line, suggestion
from hames.judgments.in_order import with_pauses
from hames.judgments.inputs.reading import Source, read_items
from hames.judgments.labelled import labelled
from hames.judgments.questionnaire import load
from hames.runner.judging.court import Court, Terms
from hames.runner.judging.judging import Judging
from hames.runner.judging.seats import default_judge
from hames.runner.policy import Policy
from hames.runner.wording import run_cost, spend

MOST_TOLD = 5
COUNTED_BYTES = 5 * 2**20  # a larger file would keep the first call waiting


class Asking:
    def __init__(self, flags: dict[str, Any], progress: Progress) -> None:
        self._flags, self._progress = flags, progress
        self._asked = load(flags["questions"])
        self._question, truth = self._truth(flags["truth"]) if flags["truth"] is not None else ("", None)
        path = None if flags["input"] in (None, Path("-")) else flags["input"]
        self._source = Source(path, flags["format"], flags["columns"], flags["id"], truth)
        self._terms = Terms(**{name: flags[name] for name in ("max_usd", "concurrency", "rotations", "fresh")})
        self._policy = Policy(Project.around(Path()), state_folder())
        self._policy.report_held_keys(progress.tell)
        self._config = self._policy.layers.config

    def judge(self) -> int:
        flags, path, progress = self._flags, self._source.path, self._progress
        is_file = path is not None and path.is_file()
        is_small = path is not None and is_file and path.stat().st_size <= COUNTED_BYTES
        of_all = f" of {sum(1 for _ in read_items(self._source)):,}" if is_small else ""
        items = read_items(self._source) if is_file else with_pauses(read_items(self._source))
        put = view.CsvWriter(self._asked).put if flags["as_csv"] else print_json
        done, failed, started, shares_screen = 0, 0, time.monotonic(), is_terminal(sys.stdout)
        with self._court() as court:
            judging = Judging(court, self._asked, self._seats()[0], flags["cascade"], flags["unsure"])
            with closing(judging.verdicts(items)) as verdicts:
                for verdict in verdicts:
                    if shares_screen:
                        progress.close()
                    if not put(verdict):
                        return 0
                    done, failed = done + 1, failed + ("error" in verdict)
                    if "error" in verdict and failed <= MOST_TOLD:
                        progress.tell(one_line(verdict["error"]["message"], 500))
                    if progress.is_due:
                        rate, cost = done / (time.monotonic() - started), run_cost(court.totals.cost_usd)
                        progress.show(f"Judged {done:,}{of_all}, {rate:,.1f} a second, {cost}")
            notes = [f"Judged {count(done - failed, 'item')}"]
            if failed:
                notes.append(f"{failed:,} got no answer")
            if flags["cascade"]:
                notes.append(f"{judging.cascaded:,} cascaded")
            progress.tell("; ".join(notes) + ".")
        return int(bool(failed))

    def estimate(self) -> int:
        from hames.runner.judging.estimate import estimate

        flags, config = self._flags, self._config
        seats = flags["seats"] or [*filter(None, [config.judge.seat]), *config.seats] or [default_judge(config)]
        names = list(dict.fromkeys([*seats, *filter(None, [flags["cascade"]])]))
        questions = {name: one for name, one in self._asked.questions.items() if self._question in ("", name)}
        rows = islice(read_items(self._source), flags["sample"])
        found = estimate(config, names, questions, rows, flags["rotations"])
        if flags["as_json"]:
            print_json(found)
        else:
            view.show_estimate(found)
        return 0

    def measure(self) -> int:
        from hames.runner.judging.trial import try_seats

        def show(seat: str, done: int, rows: int) -> None:
            self._progress.show(f"Measuring {seat}: {done:,} of {rows:,}")

        flags, name, question = self._flags, self._question, self._asked.questions[self._question]
        rows = labelled(read_items(self._source), question, self._progress.tell)
        with self._court() as court:
            quality = try_seats(court, self._seats(), name, question, rows, flags["sample"], flags["target"], show)
        if flags["as_json"]:
            print_json(quality)
        else:
            view.show_quality(quality)
        return int(quality.target is not None and quality.cheapest is None)

    def train(self) -> int:
        from hames.runner.judging.training import train

        flags, question = self._flags, self._asked.questions[self._question]
        rows = labelled(read_items(self._source), question, self._progress.tell)
        trained = train(question, rows, flags["train"], flags["hold_out"], self._progress.tell)
        if flags["as_json"]:
            print_json(trained)
        else:
            view.show_trained(trained)
        return 0

    @contextmanager
    def _court(self) -> Iterator[Court]:
        """It says what was spent however the job ends."""
        court, can_resume = Court(self._config, self._policy.project, self._terms, self._progress.tell), False
        try:
            with court:
                try:
                    yield court
                except (Ending, KeyboardInterrupt):
                    can_resume = any(line.last_reply or line.reused for line, _ in court.lines)
                    raise
        finally:
            for line, totals in court.lines:
                if totals.requests or line.reused:
                    reused = f"; {line.reused:,} more had been paid for before" if line.reused else ""
                    self._progress.tell(f"Seat {line.seat.name}: {spend(totals.final())}{reused}")
            if can_resume:
                how = "without --fresh" if self._terms.fresh else "as it was"
                self._progress.tell(f"To resume, run the command again {how}. What has been paid for is kept.")

    def _seats(self) -> list[str]:
        return list(dict.fromkeys(self._flags["seats"])) or [default_judge(self._config)]

    def _truth(self, typed: str) -> tuple[str, str]:
        """The question, and the column."""
        names, (name, has_name, column) = list(self._asked.questions), typed.partition("=")
        if has_name and name.strip() in names:
            return name.strip(), column
        if len(names) == 1 or typed in names:
            return typed if typed in names else names[0], typed
        hint = suggestion(name, names) if has_name else ""
        raise UsageError("bad_usage", f"Say which question the labels answer: --truth {names[0]}=COLUMN.{hint}")
