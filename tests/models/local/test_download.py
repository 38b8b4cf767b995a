import json
import random
import shutil
import struct

import pytest
from msgspec.structs import replace

from hames import HamesError
from hames.config.paths import models_folder
from hames.models.local.catalogue import CATALOGUE
from hames.models.local.server import model_file
from tests.models.local.hub import Hub, handler_for
from tests.models.support import listening, work
from tests.support import need, wait_until

NAME = "maker/tiny-GGUF/tiny.gguf"
MODEL = random.Random(0).randbytes(2_000_000)
SIZES = {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 32, "vocab_size": 3}
SETTINGS = {
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e4,
    "bos_token_id": 1,
    "eos_token_id": 1,
}


@pytest.fixture
def hub(monkeypatch):
    need(module="huggingface_hub")
    need(module="xllamacpp")
    from huggingface_hub import constants

    fake = Hub()
    fake.files[NAME] = MODEL
    entry = replace(CATALOGUE["smollm2-135m"], weights="maker/tiny", gguf=("maker/tiny-GGUF", "tiny.gguf"))
    monkeypatch.setitem(CATALOGUE, "tiny", entry)
    with listening(handler_for(fake)) as address:
        url = f"http://{address}"
        monkeypatch.setenv("HF_ENDPOINT", url)
        # In this process the client has read the variable already.
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        yield fake


def weights():
    """The files of a model with one matrix, whose row N is filled with N."""
    rows = b"".join(struct.pack("<f", row)[2:] * 32 for row in range(8))
    tensor = {"dtype": "BF16", "shape": [8, 32], "data_offsets": [0, len(rows)]}
    header = json.dumps({"__metadata__": {}, "model.layers.0.self_attn.q_proj.weight": tensor}).encode()
    config = {"model_type": "llama", "num_attention_heads": 2, "num_key_value_heads": 2} | SIZES | SETTINGS
    end = {"id": 1, "content": "<end>", "special": True}
    tokenizer = {"model": {"vocab": {"a": 0}, "merges": [["a", "a"]]}, "added_tokens": [end]}
    return {
        "maker/tiny/config.json": json.dumps(config).encode(),
        "maker/tiny/tokenizer.json": json.dumps(tokenizer).encode(),
        "maker/tiny/model.safetensors": struct.pack("<Q", len(header)) + header + rows,
    }


def cached():
    return sorted(path.name for path in models_folder().iterdir() if path.suffix != ".lock")


def obtain(name=NAME):
    return model_file(name, lambda text: None)


def refusal(name=NAME):
    with pytest.raises(HamesError) as raised:
        obtain(name)
    return raised.value


def test_the_publishers_gguf_is_announced_and_downloaded_once(hub):
    hub.files |= weights()
    told = []

    for _ in range(2):
        path = model_file("tiny", lambda text: told.append((text, len(hub.ranges))))

    [(announcement, downloads_before)] = told
    assert announcement.startswith("Downloading 2 MB from maker/tiny-GGUF. The model needs about ")
    assert (downloads_before, path.read_bytes(), cached()) == (0, MODEL, ["tiny.gguf"])
    assert all(asked.startswith("/maker/tiny-GGUF/resolve/") for asked in hub.paths)


def test_without_one_the_safetensors_are_converted(hub):
    import gguf

    hub.files = weights()

    converted = gguf.GGUFReader(obtain("tiny"))

    [tensor] = converted.tensors
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()
    assert (tensor.name, rows) == ("blk.0.attn_q.weight", [0, 2, 1, 3, 4, 6, 5, 7])
    assert converted.fields["tokenizer.ggml.tokens"].contents() == ["a", "<end>", "[PAD2]"]
    assert cached() == ["tiny.gguf"]


@pytest.mark.parametrize("ignores_ranges", [False, True])
def test_a_cut_download_goes_on_where_it_stopped(hub, ignores_ranges):
    hub.cuts, hub.ignores_ranges = [500_000, 0], ignores_ranges

    assert obtain().read_bytes() == MODEL
    assert hub.ranges[:2] == [None, "bytes=500000-"]


@pytest.mark.parametrize("cuts", [[1000] + [0] * 20, [1000, 10] * 10], ids=["stuck", "going round"])
def test_a_download_that_gets_nowhere_gives_up(hub, cuts):
    hub.cuts, hub.ignores_ranges = list(cuts), True

    assert refusal().message.endswith("Run the command again to resume.")
    assert len(hub.ranges) == 4


def test_a_killed_download_is_resumed(hub, pit):
    hub.cuts, hub.hangs = [1_000_000], True
    process = pit.start("run", "--seat", f"local/{NAME}", "Say hello")
    try:
        wait_until(lambda: any(path.stat().st_size > 900_000 for path in models_folder().glob("*.partial")), 60)
        assert refusal().code == "download_busy"
    finally:
        process.kill()
        process.communicate()
    hub.hangs, told = False, []

    assert model_file(NAME, told.append).read_bytes() == MODEL
    assert told[0].startswith("Downloading the last 1 MB of 2 MB")
    assert int(hub.ranges[1].removeprefix("bytes=").rstrip("-")) > 900_000
    assert all("/resolve/" in asked for asked in hub.paths)


def test_the_part_of_a_file_since_replaced_is_dropped(hub):
    hub.cuts = [1000, 0, 0, 0]
    refusal()
    hub.files[NAME] = b"newer" * 1000

    assert (obtain().read_bytes(), len(cached())) == (b"newer" * 1000, 1)


@pytest.mark.parametrize(("fault", "words"), [("damages", "arrived damaged"), ("hides_sizes", "it gave no size")])
def test_a_file_that_cannot_be_vouched_for_is_not_kept(hub, fault, words):
    setattr(hub, fault, True)

    assert words in refusal().message
    assert cached() == []


def test_too_little_disk_is_said_before_the_download(hub, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    assert "has 1 MB free, and the model needs 2 MB" in refusal().message
    assert hub.ranges == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("smollm2-153m", "Did you mean 'smollm2-135m'?"),
        ("missing.gguf", "is not a file"),
        ("maker/../../escape.gguf", "is not a file"),
        ("maker/other/model.gguf", "The hub does not serve maker/other/model.gguf"),
    ],
)
def test_an_unknown_name_is_bad_usage(hub, name, words):
    refused = refusal(name)

    assert (refused.code, refused.exit_code) == ("model_not_found", 2)
    assert words in refused.message


def test_a_file_is_used_where_it_is(hub, scratch_home):
    (path := scratch_home / "mine.gguf").write_bytes(b"GGUF")

    assert obtain(str(path)) == obtain("~/mine.gguf") == path.resolve()
    assert hub.paths == []


@pytest.mark.parametrize(("content", "words"), [("hello", "is not a GGUF file"), ("GGUF, cut", "Is it a whole GGUF")])
def test_a_file_that_cannot_be_loaded_gets_one_line(hub, pit, content, words):
    path = pit.write("model.gguf", content)

    with pytest.raises(HamesError, match=words) as raised:
        work(pit, seat=f"local/{path}")
    assert "\n" not in raised.value.message
