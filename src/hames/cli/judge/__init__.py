import math
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hames.cli.flags import csv_option, max_usd_option, require_one_format
from hames.cli.output import json_option
from hames.cli.progress import Progress
from hames.core.errors import UsageError

OF_ANY_CALL = ("seats", "rotations", "max_usd", "concurrency", "fresh")
OPTIONS_BY_MODE = {  # besides those that say how to read the input
    "--train": ("train", "truth", "hold_out"),
    "--estimate": ("estimate", "truth", "target", "sample", "cascade", "unsure", "as_csv", *OF_ANY_CALL),
    "--truth": ("truth", "target", "sample", *OF_ANY_CALL),
    "plain judging": ("cascade", "unsure", "as_csv", *OF_ANY_CALL),
}


class Share(click.FloatRange):
    def __init__(self) -> None:
        super().__init__(0, 1)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        share: float = super().convert(value, param, ctx)
        if math.isnan(share):  # which is neither below nor above a range
            self.fail("It must be a number from 0 to 1.", param, ctx)
        return share


@click.command()
@click.argument("questions", type=click.Path(path_type=Path), metavar="QUESTIONS.toml")
@click.argument("input", type=click.Path(path_type=Path), required=False)
@click.option(
    "--seat",
    "seats",
    metavar="NAME",
    multiple=True,
    help="A seat from your config, a provider, or provider/model. Can be repeated with --estimate and --truth.",
)
@click.option("--column", "columns", metavar="NAME", multiple=True, help="Judge this column. Can be repeated.")
@click.option("--id", metavar="COLUMN", help="Name each item by this column.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "lines"], False),
    help="How to read INPUT.  [default: by its name or start]",
)
@click.option("--cascade", metavar="SEAT", help="Ask this seat again where the first is unsure.")
@click.option(
    "--unsure", metavar="X", type=Share(), default=0.5, show_default=True, help="Cascade under this confidence."
)
@click.option("--rotations", metavar="N", type=int, default=1, help="Average N orders, against label-order bias.")
@max_usd_option("the job")
@click.option("--concurrency", metavar="N", type=int, help="Calls at once, at most.  [default: 8]")
@click.option("--fresh", is_flag=True, help="Ask again what has been paid for already.")
@click.option("--estimate", is_flag=True, help="Price the job on each seat, and make no call.")
@click.option("--truth", metavar="[QUESTION=]COLUMN", help="Measure each seat against these true labels.")
@click.option("--target", metavar="X", type=Share(), help="Name the cheapest seat with this accuracy, such as 0.9.")
@click.option("--sample", metavar="N", type=click.IntRange(1, 100_000), help="Measure on this many rows.")
@click.option("--train", metavar="FILE.npz", type=click.Path(path_type=Path), help="Train a classifier on --truth.")
@click.option(
    "--hold-out", metavar="X", type=Share(), default=0.3, show_default=True, help="The share kept back from --train."
)
@csv_option
@json_option
@click.pass_context
def judge(context: click.Context, /, **flags: Any) -> int:
    """Answer typed questions about each item, with a probability for every option.

    INPUT is JSONL, CSV, lines or a folder; with none, or -, it is stdin. It prints one JSON line for each
    item. Run a job again to resume it.

    \b
      hames judge triage.toml bugs.csv --column text --id id
      hames judge triage.toml bugs.csv --column text --estimate
      hames judge triage.toml labelled.csv --truth severity --train triage.npz
      hames judge triage.toml labelled.csv --truth severity --seat triage.npz --seat local --target 0.9
    """
    from hames.cli.judge.modes import Asking

    mode = _mode(flags)
    _require_sense(context, mode)
    require_one_format(flags["as_csv"], flags["as_json"])
    with closing(Progress()) as progress:
        asking = Asking(flags, progress)
        acts = {"--train": asking.train, "--estimate": asking.estimate, "--truth": asking.measure}
        return acts.get(mode, asking.judge)()


def _mode(flags: dict[str, Any]) -> str:
    if flags["train"] is not None:
        return "--train"
    if flags["estimate"]:
        return "--estimate"
    return "plain judging" if flags["truth"] is None else "--truth"


def _require_sense(context: click.Context, mode: str) -> None:
    flags, particular = context.params, {name for names in OPTIONS_BY_MODE.values() for name in names}
    given = [
        one for one in context.command.params if context.get_parameter_source(one.name or "") != ParameterSource.DEFAULT
    ]
    names = {one.name for one in given}
    for option in given:
        if option.name in particular and option.name not in OPTIONS_BY_MODE[mode]:
            home = next(name for name in reversed(OPTIONS_BY_MODE) if option.name in OPTIONS_BY_MODE[name])
            raise UsageError("bad_usage", f"{option.opts[0]} goes with {home}, and not with {mode}.")
    is_swapped = (
        flags["input"] is not None and flags["input"].suffix == ".toml" and flags["questions"].suffix != ".toml"
    )
    problems = {
        "--train needs --truth, the column of true labels.": mode == "--train" and "truth" not in names,
        "The questions come first: hames judge QUESTIONS.toml INPUT": is_swapped,
        "--unsure goes with --cascade.": "unsure" in names and "cascade" not in names,
        "One seat judges. For a second, use --cascade.": mode == "plain judging" and len(flags["seats"]) > 1,
        "Name an input after the questions, or pipe one in.": flags["input"] is None and sys.stdin.isatty(),
    }
    for problem, applies in problems.items():
        if applies:
            raise UsageError("bad_usage", problem)
