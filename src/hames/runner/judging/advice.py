"""The judgments that hames asks for itself. They only advise, so whatever goes wrong costs one notice."""

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from hames.config.schema import Config
from hames.core.deadline import Deadline
from hames.core.errors import HamesError
from hames.core.project import Project
from hames.core.text import clip, one_line
from hames.judgments.answers import Answer
from hames.judgments.items import Item
from hames.judgments.questionnaire import Questionnaire, load
from hames.notebook.tasks.entry import Entry, Overclaim
from hames.notebook.tasks.telling import quoted, verdict_of
from hames.runner.judging.court import Court, Terms
from hames.runner.judging.judging import Judging
from hames.runner.judging.seats import judging_seat

QUESTIONS = Path(__file__).with_suffix(".toml")
SECONDS, LOCAL_SECONDS = 15, 60
LIKELY = 0.5
SUMMARY_CHARACTERS, OUTPUT_CHARACTERS, EVIDENCE_CHARACTERS = 2000, 400, 2000

Answers = dict[object, dict[str, Answer]]  # by item, then by question


class Adviser:
    """For one job, on the seat that `judge.seat` names."""

    def __init__(self, config: Config, project: Project, notice: Callable[[str], None]) -> None:
        assert config.judge.seat
        self.seat = config.judge.seat
        self._config, self._notice = config, notice
        self._court = Court(config, project, Terms(advisory=True), lambda text: None)
        self.job = self._court.id  # its session in the ledger

    def overclaim(self, entry: Entry) -> Overclaim | None:
        """Of a handoff that has been redacted. Where no command passed, it needs no seat to say that none shows it."""
        questions = ["claimed", "shown"] if any(one.exit_code == 0 for one in entry.evidence) else ["claimed"]
        item = Item(0, handoff_state(entry), "the handoff")
        if not (answers := self.answers(questions, [item], "The summary was not compared with its evidence").get(0)):
            return None
        shown = answers["shown"]["probabilities"]["same"] if "shown" in answers else 0
        probability = round(answers["claimed"]["noul"] * (1 - shown), 2)
        return Overclaim(probability, self.seat) if probability > LIKELY else None

    def answers(self, questions: list[str], items: Iterable[Item], lack: str) -> Answers:
        """Those that came in time. `lack` opens the notice, if there is to be one.

        A call can't be cut off, so the whole job has a thread that can be left. It then starts no other call.
        """
        found: Answers = {}
        try:
            seconds = self._seconds()
            problem = Deadline().wait_for(lambda: self._ask(questions, items, found), seconds=seconds)
        except TimeoutError:
            problem = f"Seat '{self.seat}' took over {seconds:g} s."
        except KeyboardInterrupt:
            problem = "Interrupted."
        except HamesError as error:
            problem = error.message
        except Exception as error:  # not even a fault of ours may cost a handoff
            problem = repr(error)
        self._court.deadline.stop.request()
        if problem:
            self._notice(f"{lack}. {one_line(problem, 240)}")
        return dict(found)

    def _seconds(self) -> float:
        seat = judging_seat(self._config, self.seat, needs_key=False)
        return LOCAL_SECONDS if seat.provider == "local" else SECONDS

    def _ask(self, questions: list[str], items: Iterable[Item], found: Answers) -> str | None:
        """Why an item got no answer, if one did not."""
        known = load(QUESTIONS).questions
        asked, problem = Questionnaire({name: known[name] for name in questions}), None
        with self._court as court, closing(Judging(court, asked, self.seat).verdicts(items)) as verdicts:
            for verdict in verdicts:
                if verdict["answers"]:
                    found[verdict["item"]] = verdict["answers"]
                else:
                    problem = problem or f"For {verdict['error']['message']}"
        return problem


def handoff_state(entry: Entry) -> str:
    lines = []
    for one in entry.evidence:
        lines += [verdict_of(one), quoted("\n".join(one.output)[-OUTPUT_CHARACTERS:], OUTPUT_CHARACTERS)]
    evidence = clip("\n".join(filter(None, lines)), EVIDENCE_CHARACTERS) or "None. No test or check was run."
    return f"Evidence:\n{evidence}\n\nSummary:\n{quoted(entry.text, SUMMARY_CHARACTERS)}"
