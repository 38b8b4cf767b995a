"""Where the `hames` command starts."""

import gc


def main() -> None:
    gc.set_threshold(100_000)  # the imports make many objects and no garbage
    from hames.cli import main as command

    command.main()


if __name__ == "__main__":
    main()
