"""The process: its two pipes, its signals and its end."""

import asyncio
import os
import signal
import stat
import sys
from typing import cast

from acp import Agent
from acp.agent.connection import AgentSideConnection
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES
from acp.stdio import stdio_streams

from hames.acp.agent import EditorAgent
from hames.core.errors import UsageError
from hames.runner.options import Options

CLOSING_SECONDS = 20


def serve(options: Options) -> None:
    modes = [os.fstat(stream.fileno()).st_mode for stream in (sys.stdin, sys.stdout)]
    if not all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes):
        fix = "Name it in your editor's settings, as docs/editors.md shows."
        raise UsageError("bad_usage", f"hames acp needs pipes as its stdin and stdout. {fix}")
    asyncio.run(_serve(options))


async def _serve(options: Options) -> None:
    over = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, over.set)
    agent, (reader, writer) = EditorAgent(options), await _take_streams()
    # The package answers "method not found" for the parts of `Agent` that we leave out.
    connection = AgentSideConnection(cast(Agent, agent), writer, reader, listening=False, observers=[agent.observe])
    listening = asyncio.create_task(connection.listen())
    listening.add_done_callback(lambda _: over.set())
    await over.wait()
    _, stuck = await asyncio.wait([asyncio.create_task(agent.close())], timeout=CLOSING_SECONDS)
    if stuck:  # such as in a model's download. The sandboxes and servers end with this process.
        print(f"hames: A session did not close within {CLOSING_SECONDS} s.", file=sys.stderr, flush=True)
        os._exit(1)
    await connection.close()


async def _take_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Moves the protocol to descriptors of its own, so that no plugin or child can print into it or read from it."""
    stdin = sys.stdin
    sys.stdin, sys.stdout = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    try:
        return await stdio_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    finally:
        sys.stdin, sys.stdout = stdin, sys.stderr
