"""Puts a question to the person at the editor."""

from acp import RequestError, schema

from hames.acp.cards import finished, started, text_content
from hames.acp.outbox import Outbox
from hames.acp.view import View
from hames.core.asking import Answer, Question
from hames.core.deadline import Deadline
from hames.core.text import printable

YES, ALWAYS, NO = "yes", "always", "no"


def ask(question: Question, view: View, outbox: Outbox, deadline: Deadline) -> Answer:
    """A question about the diff that was just shown goes on that diff's card. Any other has a card of its own."""
    if not (card := view.take_diff_card()):
        card = started(question.text, "other", "pending", [text_content(question.detail)] if question.detail else None)
        outbox.send(card)
    title, chosen = printable(f"{question.text}?"), NO
    call = schema.ToolCallUpdate(
        tool_call_id=card.tool_call_id, title=title, kind=card.kind, status="pending", content=card.content
    )
    request = outbox.ask(call, _options(question))
    try:
        outcome = deadline.wait_for(request.result).outcome
        if isinstance(outcome, schema.AllowedOutcome):
            chosen = outcome.option_id
        else:  # the editor says so once its user has cancelled the prompt
            deadline.stop.request()
            deadline.enforce()
    except ConnectionError:  # the editor has gone, so the model must not get another turn
        deadline.stop.request()
    except (RequestError, ValueError) as error:
        view.notice(f"The editor could not ask you, which counts as a no: {error}")
    finally:
        request.cancel()
        always = chosen == ALWAYS and bool(question.always)
        granted = chosen == YES or always
        outbox.send(finished(card.tool_call_id, granted))
    return Answer(granted, always)


def _options(question: Question) -> list[schema.PermissionOption]:
    yes = "Yes, for this session" if question.lasts and question.always else "Yes"
    options = [schema.PermissionOption(option_id=YES, name=yes, kind="allow_once")]
    if question.always:
        always = printable(f"Always in this project ({question.always})")
        options.append(schema.PermissionOption(option_id=ALWAYS, name=always, kind="allow_always"))
    return [*options, schema.PermissionOption(option_id=NO, name="No", kind="reject_once")]
