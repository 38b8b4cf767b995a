import signal
from collections.abc import Callable


def catch(handler: Callable[[], object], *numbers: signal.Signals) -> None:
    """A signal that is ignored, as under nohup, stays so."""
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: handler())
