"""The real `hames` on a real pseudo-terminal, read through a terminal emulator."""

import contextlib
import sys
import time
from pathlib import Path

import pexpect
import pyte
import pytest

PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, folder, *arguments):
        self.screen = pyte.HistoryScreen(80, 24, history=10_000)
        self.raw = ""
        self._stream = pyte.Stream(self.screen)
        program = str(Path(sys.executable).with_name("hames"))
        self.process = pexpect.spawn(program, [*arguments], cwd=folder, dimensions=(24, 80), encoding="utf-8")
        self.process.delaybeforesend = None

    @property
    def lines(self):
        """The scrollback, and then the screen."""
        screen = self.screen
        rows = [*screen.history.top, *(screen.buffer[number] for number in range(screen.lines))]
        columns = range(screen.columns)
        return "\n".join("".join(row[x].data for x in columns).rstrip() for row in rows).rstrip().split("\n")

    @property
    def text(self):
        """With no regard to where lines wrap."""
        return " ".join(" ".join(self.lines).split())

    @property
    def status(self):
        return self.lines[-1]

    def colour_of(self, words):
        for number, line in enumerate(self.screen.display):
            if words in line:
                return self.screen.buffer[number][line.index(words)].fg
        raise AssertionError(f"{words!r} is not on the screen")

    def until(self, condition):
        end = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < end, "\n".join(["Waited in vain, at:", *self.lines])
            assert self._read() or condition(), "\n".join(["It ended, at:", *self.lines])

    def see(self, words, times=1):
        self.until(lambda: self.text.count(words) >= times)

    def see_input(self, *lines):
        wanted = [f"{' ' if number else '>'} {line}".rstrip() for number, line in enumerate(lines)]
        self.until(lambda: self.lines[-1 - len(lines) : -1] == wanted and " · " in self.status)

    def rest(self):
        """Until nothing is under way."""
        self.until(
            lambda: " · " in self.status and "(Esc interrupts)" not in self.text and " stopping" not in self.text
        )

    def press(self, keys):
        self.process.send(keys)

    def paste(self, text):
        self.press(f"\x1b[200~{text}\x1b[201~")

    def enter(self, line, expecting):
        times = self.text.count(expecting) + 1
        self.press(f"{line}\r")
        self.see(expecting, times)
        self.rest()

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self.process.setwinsize(rows, columns)

    def exit_code(self):
        end = time.monotonic() + PATIENCE_SECONDS
        while self._read():
            assert time.monotonic() < end, "\n".join(["It did not end, at:", *self.lines])
        return self.process.wait()

    def _read(self):
        try:
            with contextlib.suppress(pexpect.TIMEOUT):
                chunk = self.process.read_nonblocking(2**16, 0.05)
                self.raw += chunk
                self._stream.feed(chunk)
        except pexpect.EOF:
            return False
        return True


@pytest.fixture
def chat(pit, server, monkeypatch):
    """Starts `hames` with these arguments, and waits for its status line unless it is not to be `ready`."""
    monkeypatch.setenv("TERM", "xterm-256color")
    started = []

    def start(*arguments, ready=True):
        started.append(terminal := Terminal(pit.root, *arguments))
        if ready:
            terminal.rest()
        return terminal

    yield start
    for terminal in started:
        terminal.process.close(force=True)
        assert "Traceback" not in terminal.raw
    assert server.refusals == []
