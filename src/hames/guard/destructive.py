"""Commands that discard work. Whether it is work that undo could bring back is for the workspace to say."""

from msgspec import Struct, field

from hames.guard.commands import Command
from hames.guard.rules import begins, catches, rule_for

ALWAYS_ASK = {
    "discards uncommitted work and git's index": ("git reset --hard", "git checkout -f", "git checkout --force"),
    "discards uncommitted work": ("git switch -f", "git switch --force", "git switch --discard-changes"),
    "deletes untracked and ignored files": ("git clean",),
    "drops stashed work": ("git stash drop", "git stash clear"),
    "can delete commits that are on no other branch": ("git branch -D", "git branch -df", "git update-ref -d"),
    "rewrites or deletes a remote's history": (
        "git push -f",
        "git push --force*",
        "git push --mirror",
        "git push --delete",
        "git push -d",
        "git push +*",
        "git push :*",
    ),
    "rewrites the repository's history": ("git filter-branch", "git filter-repo"),
    "drops git's own means of recovery": ("git reflog expire", "git reflog delete", "git prune", "git gc --prune"),
    "deletes a worktree with its uncommitted work": ("git worktree remove -f", "git worktree remove --force"),
}
DRY_RUNS = ("git clean -n", "git push -n", "git prune -n", "git --dry-run", "git --help", "git clean -h")


class Loss(Struct, frozen=True):
    """The operands whose content a command would remove."""

    paths: list[str]
    names: list[str] = field(default_factory=list)  # only files with such a name, as with find
    overwrites: bool = False  # only a file that is there; a folder is left alone
    back_to_git: bool = False  # only what git does not have


def always_asks(command: Command) -> tuple[str, str] | None:
    """Why, and the rule that would allow it."""
    if command.program != "git" or any(catches(rule, command) for rule in DRY_RUNS):
        return None
    for why, rules in ALWAYS_ASK.items():
        if caught := [rule for rule in rules if catches(rule, command)]:
            # A rule catches its options anywhere, but allows only a command that begins with it.
            return why, next((rule for rule in caught if begins(rule, command)), rule_for(command, len(command.words)))
    return None


def loss_by(command: Command) -> Loss | None:
    words = command.words
    operands = [word for word in words[1:] if not word.startswith("-")]
    match command.program:
        case "rm" | "unlink" | "shred" | "truncate":
            return Loss(operands)
        case ">" if len(words) == 2:
            return Loss(operands, overwrites=True)
        case "mv" | "cp" if "-n" not in words:
            return Loss(operands[-1:], overwrites=True)
        case "tee" if "-a" not in words:
            return Loss(operands, overwrites=True)
        case "find" if "-delete" in words or ("rm" in words and "-exec" in words):
            end = next(at for at, word in enumerate(words) if at and word.startswith(("-", "(", "!")))
            names = [words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-name", "-iname")]
            return None if "-empty" in words else Loss(words[1:end] or ["."], names)
        case "git" if catches("git restore", command) or catches("git checkout", command):
            only_index = (catches("git --staged", command) or catches("git -S", command)) and "--worktree" not in words
            return None if only_index or catches("git -b", command) else Loss(operands[1:], back_to_git=True)
    return None
