"""`hames config show`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from hames.cli.output import json_option, print_json, write_line
from hames.cli.run_flags import trust_option
from hames.config.load import WHOLE_ENTRIES, Key
from hames.config.masking import masked
from hames.config.paths import state_folder
from hames.config.tuned import is_pinned
from hames.core.project import Project
from hames.core.text import clean
from hames.runner.policy import Policy


@click.command()
@trust_option
@json_option
def show(trust_project: bool, as_json: bool) -> int:
    """List every effective value, with the layer that set it and whether it is pinned.

    \b
      hames config show
      hames config show --trust-project
    """
    policy = Policy(Project.around(Path()), state_folder(), trust_project)
    layers = policy.layers
    values = {}
    for key, value in (setting for entry in layers.values.items() for setting in _settings(*entry)):
        files = layers.files_of(key)
        values[".".join(key)] = {
            "value": masked(key, value),
            "layer": "+".join(dict.fromkeys(map(layers.layer_of, files))) or "default",
            "files": [clean(str(path)) for path in files],
            "pinned": is_pinned(key, layers.config.pins),
        }
    held = {clean(str(path)): keys for path, keys in layers.held.items()}
    if as_json:
        print_json({"values": values, "untrusted": held})
        return 0
    for name, row in values.items():
        setting = f"{name} = {shown(row['value'])}"
        source = f"{row['layer']}: {', '.join(row['files'])}".replace("plugin: plugin", "plugin:").rstrip(": ")
        remark = f"pinned; {source}" if row["pinned"] else source
        write_line(sys.stdout, f"{setting:48}  # {remark}", dim=not row["files"] or None)
    policy.report_held_keys(lambda text: write_line(sys.stdout, text, fg="yellow"))
    return 0


def shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _settings(key: Key, value: Any) -> list[tuple[Key, Any]]:
    """A seat or a server, setting by setting."""
    return [((*key, name), one) for name, one in value.items()] if key[0] in WHOLE_ENTRIES else [(key, value)]
