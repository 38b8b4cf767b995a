"""What a person is asked, and what they can answer."""

from collections.abc import Callable

from msgspec import Struct


class Question(Struct, frozen=True):
    text: str
    detail: str = ""  # such as the whole of a shell line
    always: str = ""  # the flag that "always" would keep for this project; without one, it is not on offer
    lasts: bool = False  # a plain yes holds for the rest of the session, as a grant does
    id: str = ""  # with one, the console may answer it too


class Answer(Struct, frozen=True):
    granted: bool
    always: bool = False
    reason: str = ""  # for a no; the model is told


Approver = Callable[[Question], Answer]
