import os

IN_RUN = "HAMES_IN_RUN"  # set for whatever a run starts


class HamesError(Exception):
    """A request that hames refuses. `code` is stable; the message names the cause and the fix."""

    exit_code = 1

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class UsageError(HamesError):
    """Bad usage or bad config."""

    exit_code = 2


def refuse_newer(what: str, found: int, supported: int) -> None:
    if found > supported:
        message = f"{what} has format version {found}, and this hames reads up to {supported}. Upgrade hames."
        raise UsageError("newer_format", message)


def refuse_in_run(action: str) -> None:
    """For a clear message. It is the sandbox that keeps a run from hames's own files."""
    if os.environ.get(IN_RUN):
        raise HamesError("refused_in_run", f"You can't {action} from inside a run. Ask the user to do it.")


def system_error(error: OSError) -> HamesError:
    return HamesError("system_error", f"Can't use {error.filename or 'a file'}: {error.strerror or error}.")


def cannot_listen(code: str, port: int, error: OSError) -> HamesError:
    cause = os.strerror(error.errno) if error.errno else error  # Python adds the address to `strerror`
    return HamesError(code, f"Can't listen on port {port}: {cause}. Choose another with --port, or leave that out.")


def our_fault(error: Exception) -> str:
    return f"A fault in hames: {error!r}. Set HAMES_DEBUG=1 for the traceback, and report it."
