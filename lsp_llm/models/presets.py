"""Models known by a short name, and which of them suits a machine."""

from dataclasses import dataclass

from lsp_llm.config.settings import Role
from lsp_llm.models.speed import GpuSpeed, Rates

MB = 1_000_000
WORKING_MEMORY = 500 * MB
"""What the engine needs beside the weights: the KV cache and its buffers."""


@dataclass(frozen=True)
class Preset:
    """A model that can be asked for by a short name."""

    name: str
    source: str
    use: str
    download_size: int
    """Approximate; the hub gives the exact size when the download starts."""
    licence: str = "apache-2.0"

    @property
    def memory_needed(self) -> int:
        return self.download_size + WORKING_MEMORY


def _base(size: str, megabytes: int, licence: str = "apache-2.0") -> Preset:
    source = f"ggml-org/Qwen2.5-Coder-{size}-Q8_0-GGUF:Q8_0"
    return Preset(f"qwen2.5-coder-{size.lower()}", source, "completion", megabytes * MB, licence)


def _instruct(size: str, quant: str, megabytes: int) -> Preset:
    source = f"Qwen/Qwen2.5-Coder-{size}-Instruct-GGUF:{quant}"
    return Preset(f"qwen2.5-coder-{size.lower()}-instruct", source, "chat", megabytes * MB)


def _smol(size: str, quant: str, megabytes: int) -> Preset:
    source = f"HuggingFaceTB/SmolLM2-{size}-Instruct:{quant}"
    return Preset(f"smollm2-{size.lower()}", source, "both", megabytes * MB)


def _editing(name: str, source: str, megabytes: int) -> Preset:
    return Preset(name, source, "next edit", megabytes * MB)


def _sweep(size: str, file: str, megabytes: int) -> Preset:
    name = f"sweep-next-edit-{size.lower()}"
    return _editing(name, f"sweepai/sweep-next-edit-{size}:{name}.{file}", megabytes)


PRESETS = {
    preset.name: preset
    for preset in (
        _base("0.5B", 530),
        _base("1.5B", 1650),
        _base("3B", 3300, "qwen-research (non-commercial)"),
        _base("7B", 8100),
        _base("14B", 15700),
        _instruct("0.5B", "Q8_0", 680),
        _instruct("1.5B", "Q4_K_M", 1100),
        _instruct("7B", "Q4_K_M", 4700),
        Preset("granite-4.0-350m", "ibm-granite/granite-4.0-350m:Q5_K_M", "both", 710 * MB),
        _smol("135M", "Q8_0", 270),
        _smol("360M", "Q4_0", 730),
        _smol("1.7B", "Q4_0", 3400),
        _sweep("0.5B", "q8_0.gguf", 530),
        _sweep("1.5B", "q8_0.v2.gguf", 1540),
        _editing("sweep-next-edit-7b", "henrik3/sweep-next-edit-v2-7B-GGUF:Q4_K_M", 4700),
        _editing("zeta-2", "bartowski/zed-industries_zeta-2-GGUF:Q4_K_M", 5100),
        _editing("zeta-2.1", "mradermacher/zeta-2.1-GGUF:Q4_K_M", 5100),
    )
}
FALLBACK = PRESETS["granite-4.0-350m"]
FORMER_SOURCES = {FALLBACK.source: "ibm-granite/granite-4.0-350m:Q4_0"}
"""What a preset was converted to before. Users may have that on disk, with an adapter."""

# Largest first, each with the billions of parameters in its layers.
_LADDERS: dict[Role, list[tuple[str, float]]] = {
    "completion": [
        ("qwen2.5-coder-7b", 6.5),
        ("qwen2.5-coder-1.5b", 1.3),
        ("qwen2.5-coder-0.5b", 0.36),
    ],
    "chat": [
        ("qwen2.5-coder-7b-instruct", 6.5),
        ("qwen2.5-coder-1.5b-instruct", 1.3),
        ("qwen2.5-coder-0.5b-instruct", 0.36),
    ],
}
_TOKENS_A_SECOND: dict[Role, tuple[int, int]] = {"completion": (240, 24), "chat": (60, 8)}
"""Read and written. A suggestion is wanted within a keystroke, and a chat at reading speed."""


def choose(role: Role, *, speed: Rates, memory: int, gpu: GpuSpeed | None) -> Preset:
    """The largest model that is quick on a device, and leaves half its memory to other things."""
    devices = [(speed, memory)]
    if gpu and gpu.outruns(speed):
        devices.append((gpu, gpu.free_memory))
    reads, writes = _TOKENS_A_SECOND[role]
    for name, billions in _LADDERS[role]:
        preset = PRESETS[name]
        if any(
            rates.reading >= reads * billions * 1e9
            and rates.writing >= writes * preset.download_size
            and room >= 2 * preset.memory_needed
            for rates, room in devices
        ):
            return preset
    return PRESETS[_LADDERS[role][-1][0]]
