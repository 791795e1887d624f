"""Times llama.cpp on the device that it is given, "CPU" or "GPU", and prints the speed.

No model need be on disk: the weights are all zero, which takes as long as any other number.
"""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import gguf
import numpy as np

from lsp_llm.daemon.llama import gpus
from lsp_llm.daemon.llama.native import Context, Weights
from lsp_llm.daemon.llama.pace import ATTENTION_TILE
from lsp_llm.daemon.llama.timing import REPEATS, BatchSeconds, seconds_for, warm_up
from lsp_llm.models import hardware
from lsp_llm.models.speed import GpuSpeed, Speed


@dataclass(frozen=True)
class BlankSize:
    """The size of a blank model."""

    layers: int
    width: int
    heads: int
    key_heads: int
    feed_forward: int


CPU_SHAPE = BlankSize(layers=8, width=1024, heads=16, key_heads=4, feed_forward=2048)
"""Large enough that the weights do not fit most processors' caches."""
GPU_SHAPE = BlankSize(layers=4, width=4096, heads=32, key_heads=8, feed_forward=11_008)
"""A 7B model's layers, since small ones time only how fast a GPU is handed its work."""
VOCABULARY_PER_LAYER = 3072
"""So that the output projection has its usual share of a small model."""
PROMPT, PROMPT_BATCH = 896, 128
SINGLES, FOURS = 150, 50
"""The batches that it takes to type a few lines after a prompt."""
AS_GOOD = 1.05
"""Fewer threads are preferred while they take at most this much longer."""
HALVED_FROM = 8


@dataclass(frozen=True)
class Blank:
    """A loaded model whose weights are all zero."""

    weights: Weights
    layer_parameters: int
    size: int


def measure() -> Speed:
    with _blank(CPU_SHAPE) as model, closing(Context(model.weights, 2 * ATTENTION_TILE)) as context:
        tried = {count: _batch_seconds(context, count) for count in _thread_counts()}
        typing = {count: seconds.single + seconds.narrow for count, seconds in tried.items()}
        least = min(typing.values())
        threads = min(count for count, each in typing.items() if each <= AS_GOOD * least)
        context.use_threads(threads)
        reading = ATTENTION_TILE / seconds_for(context, 0, ATTENTION_TILE, outputs=1)
        with _blank(replace(CPU_SHAPE, layers=1)) as layer:
            on, off = (_typing_seconds(layer, threads, flash_attention=f) for f in (True, False))
        # Once more, since a short burst of another program can spoil every repeat of one moment.
        best = BatchSeconds(*map(min, tried[threads], _batch_seconds(context, threads)))
    return Speed(
        threads=threads,
        flash_attention=on < off,
        further_row=best.costs.further_row,
        further_wide_row=best.costs.further_wide_row,
        reading=model.layer_parameters * reading,
        writing=model.size / best.single,
    )


def measure_gpu(devices: list[gpus.Device]) -> GpuSpeed:
    memory = sum(device.memory for device in devices)
    free = sum(device.free_memory for device in devices)
    if sys.platform == "darwin" or devices[0].is_integrated:  # The memory is the system's own.
        free = min(free, hardware.available_memory())
    with (
        _blank(GPU_SHAPE, n_gpu_layers=-1) as model,
        closing(Context(model.weights, 2 * ATTENTION_TILE)) as context,
    ):
        single = warm_up(context, ATTENTION_TILE).single
        reading = ATTENTION_TILE / seconds_for(context, 0, ATTENTION_TILE, outputs=1)
    return GpuSpeed(
        name=gpus.name_of(devices),
        memory=memory,
        free_memory=free,
        reading=model.layer_parameters * reading,
        writing=model.size / single,
    )


def _thread_counts() -> set[int]:
    """Efficiency cores may hold the others up, and many cores may only wait for memory."""
    fast = hardware.performance_cores()
    return {fast, hardware.physical_cores(), fast // 2 if fast >= HALVED_FROM else fast}


def _batch_seconds(context: Context, threads: int) -> BatchSeconds:
    context.use_threads(threads)
    return BatchSeconds.measure(context)


def _typing_seconds(model: Blank, threads: int, *, flash_attention: bool) -> float:
    with closing(Context(model.weights, 4 * PROMPT, flash_attention=flash_attention)) as context:
        context.use_threads(threads)
        total = sum(
            seconds_for(context, start, PROMPT_BATCH, outputs=1, repeats=2)
            for start in range(0, PROMPT, PROMPT_BATCH)
        )
        for size, times in ((1, SINGLES), (4, FOURS)):
            total += times * seconds_for(context, PROMPT, size, outputs=size, repeats=3 * REPEATS)
        return total


@contextmanager
def _blank(shape: BlankSize, n_gpu_layers: int = 0) -> Iterator[Blank]:
    with tempfile.TemporaryDirectory(prefix="lsp-llm-") as folder:
        path = Path(folder, "blank.gguf")
        parameters = _write_blank(path, shape)
        with closing(Weights(path, n_gpu_layers)) as weights:
            yield Blank(weights, parameters, path.stat().st_size)


def _write_blank(path: Path, shape: BlankSize) -> int:
    """Writes a model that is quantized as Q4_0 files are, and gives its layers' parameters."""
    layers, width, feed_forward = shape.layers, shape.width, shape.feed_forward
    vocabulary, keys = layers * VOCABULARY_PER_LAYER, width * shape.key_heads // shape.heads
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(4 * PROMPT)
    writer.add_embedding_length(width)
    writer.add_block_count(layers)
    writer.add_feed_forward_length(feed_forward)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.key_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(vocabulary)

    def add(name: str, kind: gguf.GGMLQuantizationType, *sides: int) -> None:
        size = int(np.prod(gguf.quant_shape_to_byte_shape(sides, kind)))
        writer.add_tensor_info(f"{name}.weight", sides, np.dtype(np.float32), size, kind)

    kinds = gguf.GGMLQuantizationType
    matrices = {
        "attn_q": (width, width),
        "attn_k": (keys, width),
        "attn_v": (keys, width),
        "attn_output": (width, width),
        "ffn_gate": (feed_forward, width),
        "ffn_up": (feed_forward, width),
        "ffn_down": (width, feed_forward),
    }
    add("token_embd", kinds.Q6_K, vocabulary, width)
    add("output_norm", kinds.F32, width)
    for layer, name in itertools.product(range(layers), ("attn_norm", "ffn_norm")):
        add(f"blk.{layer}.{name}", kinds.F32, width)
    for layer, name in itertools.product(range(layers), matrices):
        add(f"blk.{layer}.{name}", kinds.Q4_0, *matrices[name])
    size = sum(tensor.nbytes for tensor in writer.tensors[0].values())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + writer.data_alignment + size)
    return layers * sum(rows * columns for rows, columns in matrices.values())


def main(device: str) -> None:
    speed: Speed | GpuSpeed
    if device == "GPU":
        if not (devices := gpus.usable()):
            sys.exit("The engine finds no GPU.")
        speed = measure_gpu(devices)
    else:
        load = hardware.OtherLoad()
        speed = measure()
        if not load.is_quiet():
            sys.exit("Other programs were busy.")
    sys.stdout.buffer.write(speed.model_dump_json().encode())


if __name__ == "__main__":
    main(sys.argv[1])
