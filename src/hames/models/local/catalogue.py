"""The embedded models that hames knows by a short name."""

from msgspec import Struct


class Entry(Struct, frozen=True):
    weights: str  # the hub repository with the safetensors
    gguf: tuple[str, str] | None  # the repository and file of a published GGUF
    gguf_bytes: int  # when converted
    template_options: dict[str, bool]
    quantisation: str = "Q8_0"  # four bits are twice as fast, but ruin a very small model


CATALOGUE = {
    "smollm3-3b": Entry(
        "HuggingFaceTB/SmolLM3-3B",
        ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf"),
        1_910_000_000,
        {"skip_thinking": True},
        "Q4_0",
    ),
    "smollm2-1.7b": Entry("HuggingFaceTB/SmolLM2-1.7B-Instruct", None, 1_820_000_000, {}),
    "smollm2-360m": Entry("HuggingFaceTB/SmolLM2-360M-Instruct", None, 390_000_000, {}),
    "smollm2-135m": Entry("HuggingFaceTB/SmolLM2-135M-Instruct", None, 145_000_000, {}),
}


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def memory_needed(gguf_bytes: int) -> str:
    """The weights, a repacked copy of most of them, and the context."""
    return gigabytes(gguf_bytes * 1.9 + 400e6)
