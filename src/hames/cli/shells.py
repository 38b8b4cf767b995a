"""Click's completion for three shells, mended where it fails: on `--flag=value`, and in a zsh with no compinit."""

from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

START_COMPLETION = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }"


class Bash(BashComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        """bash makes three words of --flag=value."""
        words, typed = super().get_completion_args()
        return [word for word in words if word != "="], typed


class WholeWords(ShellComplete):
    """For a shell that replaces the whole of --flag=value with what is offered."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        offered = super().get_completions(args, incomplete)
        flag, equals, _ = incomplete.partition("=")
        if not (equals and flag.startswith("--")):
            return offered
        return [CompletionItem(f"{flag}={one.value}") for one in offered if one.type == "plain"]


class Zsh(WholeWords, ZshComplete):
    source_template = ZshComplete.source_template.replace("\n", f"\n{START_COMPLETION}\n", 1)  # #compdef stays first


class Fish(WholeWords, FishComplete):
    pass


def mend_completion() -> None:
    for shell in (Bash, Zsh, Fish):
        add_completion_class(shell)
