"""A script that has the engine in the folder that it is given evaluate a tiny model.

Loading proves little: code for a newer processor or another GPU fails only once it runs.
"""

import importlib
import math
import os
import struct
import sys
from pathlib import Path
from typing import Any

FOUND_A_GPU = "The engine found a GPU."
WIDTH, HEADS, TOKENS = 256, 4, 32
ALIGNMENT = 32
# ggml's number for each type, and the bytes that 32 weights take in it.
F32, Q4_0, Q8_0 = (0, 128), (2, 18), (8, 34)
UINT32, FLOAT32, STRING = 4, 6, 8

METADATA: dict[str, str | int | float] = {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "none",
    "llama.vocab_size": WIDTH,
    "llama.context_length": 256,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": WIDTH,
    "llama.block_count": 1,
    "llama.attention.head_count": HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
}
TENSORS = {
    "token_embd": Q8_0,
    **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), F32),
    **{f"blk.0.attn_{name}": Q8_0 for name in ("q", "k", "v", "output")},
    **{f"blk.0.ffn_{name}": Q4_0 for name in ("gate", "up", "down")},
}


def blank_model() -> bytes:
    """A GGUF file whose weights are all zero. The `gguf` package is not installed yet."""
    header = b"GGUF" + struct.pack("<IQQ", 3, len(TENSORS), len(METADATA))
    for key, value in METADATA.items():
        header += _string(key) + _value(value)
    size = 0
    for name, kind in TENSORS.items():
        (number, block), shape = kind, [WIDTH] * (1 if kind == F32 else 2)
        header += _string(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, number, size)
        size += math.prod(shape) // 32 * block
    return header + bytes(-len(header) % ALIGNMENT + size)


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def _value(value: str | int | float) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", STRING) + _string(value)
    if isinstance(value, int):
        return struct.pack("<II", UINT32, value)
    return struct.pack("<If", FLOAT32, value)


def evaluate(llama: Any, path: Path, gpu_layers: int) -> None:
    """A prompt and then single tokens, which have kernels of their own."""
    options = llama.llama_model_default_params()
    options.n_gpu_layers = gpu_layers
    if not (model := llama.llama_model_load_from_file(os.fsencode(path), options)):
        sys.exit("It cannot load a model.")
    if not (context := llama.llama_init_from_model(model, llama.llama_context_default_params())):
        sys.exit("It cannot make a context.")
    tokens = (llama.llama_token * TOKENS)()
    for count in (TOKENS, 1, 1):  # Metal reports a failure only at the batch after it.
        if status := llama.llama_decode(context, llama.llama_batch_get_one(tokens, count)):
            sys.exit(f"It cannot evaluate a batch (status {status}).")
        llama.llama_synchronize(context)
    llama.llama_free(context)
    llama.llama_model_free(model)


def main(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    llama = importlib.import_module("llama_cpp")
    llama.llama_backend_init()
    (path := folder / "blank.gguf").write_bytes(blank_model())
    evaluate(llama, path, gpu_layers=0)
    if llama.llama_supports_gpu_offload():
        evaluate(llama, path, gpu_layers=-1)
        print(FOUND_A_GPU)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
