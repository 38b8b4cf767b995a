import msgspec
import pytest

from hames.config.load import parse_config, read_config
from hames.config.schema import Config, SeatConfig
from hames.core.errors import UsageError
from hames.core.seat import Price

SEAT = '[seats.lab]\nmodel = "m"\n'


def load_config(path):
    return msgspec.convert(parse_config(read_config(path), path), Config)


@pytest.mark.parametrize("saved_as", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_config_is_read(tmp_path, saved_as):
    text = f'seat = "lab"\nchecks = ["pytest -q"]\n{SEAT}price = {{ input = 0.14, output = 1 }}\n'
    (tmp_path / "config.toml").write_bytes(saved_as(text))
    seats = {"lab": SeatConfig("m", price=Price(0.14, 1))}
    assert load_config(tmp_path / "config.toml") == Config(seat="lab", checks=["pytest -q"], seats=seats)


def test_no_file_is_no_config_but_a_broken_link_is_an_error(tmp_path):
    assert load_config(tmp_path / "config.toml") == Config()
    (tmp_path / "config.toml").symlink_to("moved.toml")
    with pytest.raises(UsageError, match="links to a file that is missing"):
        load_config(tmp_path / "config.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('check = ["x"]', "unknown key 'check'. Did you mean 'checks'?"),
        (SEAT + 'base-url = "x"', "unknown key 'seats.lab.base-url'. Did you mean 'base_url'?"),
        (SEAT + "price = { input = 1, ouput = 2 }", "'seats.lab.price.ouput'. Did you mean 'output'?"),
        (SEAT + 'checks = ["x"]', "Move 'checks' above the first [table]"),
        ('model = "x"', "Move 'model' under a [seats.NAME] table"),
        ('[seats]\nmodel = "x"', "bad value for 'seats.model': expected a table"),
        ('[seat.lab]\nmodel = "x"', "[seats.NAME]"),
        ('[seats.glm-5.3]\nmodel = "x"', '[seats."glm-5.3"]'),
        ("[seats.lab]", "'seats.lab': missing required field 'model'"),
        ('checks = "pytest"', "bad value for 'checks': expected 'array', got 'str'"),
        ('checks = [" "]', "empty command"),
        ('[plugins.x]\nenabled = "false"', "true or false, with no quotes"),
        ('[mcp.db]\nargs = ["x"]', "'db' needs either a command or a url"),
        ('[mcp.db]\ncomand = "x"', "unknown key 'mcp.db.comand'. Did you mean 'command'?"),
        ('[[hooks.pretooluse]]\nhooks = [{ command = "x" }]', "Did you mean 'PreToolUse'?"),
        ('[[hooks.Stop]]\nmatcher = "("\nhooks = []', "not a regular expression"),
        ('checks = [{ command = "x", file = ["*.py"] }]', "Did you mean 'files'?"),
        (SEAT + 'context = "8k"', "'seats.lab.context': expected 'int', got 'str'"),
        (SEAT + "price = { input = nan, output = 1 }", "'seats.lab.price.input'"),
        ("check_timeout = 0", "'check_timeout'"),
        ("\nseat = lab", "line 2, column 8). Text goes in straight quotes"),
        ("seat = \u201clab\u201d", "straight quotes"),
        ('seat =\xa0"lab"', "U+00A0, no-break space"),
        ('# \u2028\n\u200bseat = "lab"', "U+200B, zero width space"),
        ('seat = "lab"\n\x1a', "U+001A, control character"),
        ('```toml\nseat = "lab"\n```', "code fence"),
        ('<<<<<<< HEAD\nseat = "lab"', "merge conflict"),
        ('// mine\nseat = "lab"', "starts with #"),
        ("{\\rtf1\\ansi seat}", "plain text"),
        ("seat: lab", "not by a colon"),
        (SEAT + "images = True", "in lower case"),
        (SEAT + "context = 128k", "no unit"),
        ("[budget]\nday_usd = 12,5 # a day", "no unit, comma"),
        (SEAT + SEAT, "only once"),
        ('seat = "a"\nseat = "b"\n', "only once"),
        ('checks = ["grep \\d x"]', "single quotes"),
        ('checks = ["a",\n', "missing quote, bracket or comma"),
        ('seat = "lab\n', "missing quote"),
        pytest.param("check_timeout = " + "1" * 5000, "too many digits", id="long number"),
        pytest.param("checks = " + "[" * 5000, "nested too deep", id="deep list"),
        ("version = 2\nnew_key = 1", "format version 2"),
        ('seat = "x"'.encode("utf-16"), "Save it as UTF-8"),
        ("[prices.gpt-5.4]\ninput = 1\noutput = 2", 'A model name with a dot goes in quotes: [prices."gpt-5.4"]'),
        ("[prices.m]\ninput = 1", "missing required field 'output'"),
        ('[seats.a]\nmodel = "m"\nwatts = 200', "needs both watts and tokens_per_second"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, said):
    path = tmp_path / "config.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(UsageError) as refused:
        load_config(path)
    assert str(path) in refused.value.message
    assert said in refused.value.message
