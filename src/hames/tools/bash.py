from typing import Annotated

from msgspec import Meta

from hames.core.text import clean
from hames.tools.base import Arguments, Context, Output, Tool, spec
from hames.workspace.capture import MAX_FILE_BYTES

DEFAULT_TIMEOUT = 120
MAX_TIMEOUT = 3600
BACKGROUND_GLANCE_SECONDS = 0.3  # long enough to report a job that fails at once


class BashArguments(Arguments, frozen=True):
    command: str
    timeout: Annotated[float, Meta(gt=0)] | None = None
    background: bool | None = None


def bash(arguments: BashArguments, context: Context) -> Output:
    context.gate.command(arguments.command, context.folder)
    timeout = min(arguments.timeout or DEFAULT_TIMEOUT, MAX_TIMEOUT)
    allowed = context.deadline.cap(BACKGROUND_GLANCE_SECONDS if arguments.background else timeout)
    with context.shell.start(arguments.command, context.folder, context.output_limit) as job:
        job.wait(allowed, context.session.show, context.deadline.stop, MAX_FILE_BYTES)
        output = job.capture.text().rstrip()
        if job.exit_code is None and arguments.background:
            job.detach()
            status = f"Running as process {job.pid} until the session ends. Its output goes to {job.capture.path}"
            return Output(_with_status(output, clean(status)))
    notes, _ = context.gate.grants.after(arguments.command, output, job.exit_code != 0, context.folder)
    for note in notes:
        output = _with_status(output, note)
    if job.exit_code == 0:
        return Output(output or "(no output)")
    if job.exit_code is not None:
        status = f"exit {job.exit_code}"
    elif job.capture.size > MAX_FILE_BYTES:
        status = f"Killed after {MAX_FILE_BYTES // 2**20} MiB of output. Print less, or redirect it to a file."
    elif context.deadline.stop.requested.is_set():  # the run ends at its next step
        status = "Interrupted by the user, and killed"
    else:
        context.deadline.enforce()
        status = f"Killed after {allowed:.3g} s. Give a longer timeout, or use background."
    return Output(_with_status(output, status), failed=True)


def _with_status(output: str, status: str) -> str:
    return f"{output}\n[{status}]" if output else f"[{status}]"


BASH = Tool(
    spec(
        "bash",
        "Run a command in a new shell, with no stdin. timeout is in seconds (default 120). "
        "background keeps it running, for servers.",
        {"command": "string"},
        {"timeout": "number", "background": "boolean"},
    ),
    BashArguments,
    bash,
)
