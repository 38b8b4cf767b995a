"""Convert the catalogue's bf16 safetensors to a quantised GGUF, one tensor at a time and without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

# The model type in config.json, and llama.cpp's names for its architecture and pre-tokenizer.
ARCHITECTURES = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe")}
ROWS_AT_ONCE = 4096


def convert(source: Path, target: Path, quantisation: str) -> None:
    config = json.loads((source / "config.json").read_bytes())
    architecture, pre_tokenizer = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_model(writer, config)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    _describe_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()), pre_tokenizer)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = dict(_tensors(source))
    for name, tensor in tensors.items():
        kind = _kind(name, tensor, quantisation)
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        gguf_name = names[name.removesuffix(".weight")] + ".weight"
        writer.add_tensor_info(gguf_name, tensor.shape, np.dtype("float32"), tensor.size // block * block_bytes, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in tqdm(tensors.items(), desc="converting", unit="tensor", mininterval=1):
        writer.write_tensor_data(_encode(_in_rope_order(name, tensor, config), _kind(name, tensor, quantisation)))
    writer.close()


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], pre: str) -> None:
    tokens = {number: (f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(config["vocab_size"])}
    tokens |= {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED,
        )
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in tokens.values()])
    writer.add_token_types([kind for _, kind in tokens.values()])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(source: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """Each tensor's raw bf16 bits, mapped from disk. numpy has no bf16, so the safetensors package can't load them."""
    for path in sorted(source.glob("*.safetensors")):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            data_start = file.tell()
        header.pop("__metadata__", None)
        for name, info in header.items():
            if info["dtype"] != "BF16":
                raise ValueError(f"{name} in {path.name} is {info['dtype']}, and only BF16 can be converted")
            yield name, np.memmap(path, np.uint16, "r", data_start + info["data_offsets"][0], tuple(info["shape"]))


def _in_rope_order(name: str, tensor: NDArray[np.uint16], config: dict[str, Any]) -> NDArray[np.uint16]:
    """llama.cpp rotates neighbouring rows of a head, where the hub's layout pairs its two halves."""
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}.get(name.split(".")[-2])
    if not heads:
        return tensor
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _kind(name: str, tensor: NDArray[np.uint16], quantisation: str) -> gguf.GGMLQuantizationType:
    """The embeddings, keys and values are small and sensitive, so they keep eight bits."""
    sensitive = name.split(".")[-2] in ("embed_tokens", "k_proj", "v_proj")
    return gguf.GGMLQuantizationType["F32" if tensor.ndim == 1 else "Q8_0" if sensitive else quantisation]


def _encode(tensor: NDArray[np.uint16], kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    if tensor.ndim == 1:
        return _widen(tensor)
    starts = range(0, len(tensor), ROWS_AT_ONCE)
    return np.concatenate([gguf.quantize(_widen(tensor[row : row + ROWS_AT_ONCE]), kind) for row in starts])


def _widen(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    return (np.asarray(bits, np.uint32) << 16).view(np.float32)
