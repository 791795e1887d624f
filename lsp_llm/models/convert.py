"""Safetensors to an unquantized GGUF file, for the Llama, Qwen2 and Granite architectures."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from lsp_llm.errors import ModelError
from lsp_llm.models import granite
from lsp_llm.models.checkpoint import Json, Tensor, read_json, read_tensors
from lsp_llm.models.vocabulary import add_vocabulary

ARCHITECTURES = {
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "Qwen2ForCausalLM": gguf.MODEL_ARCH.QWEN2,
    granite.HYBRID: gguf.MODEL_ARCH.GRANITE,
}
_YARN = {"beta_fast": 32, "beta_slow": 1, "attention_factor": None, "mscale": None}
_USE_GGUF = "Use a GGUF file of this model instead."


def architecture(config: Json) -> gguf.MODEL_ARCH:
    name = str((config.get("architectures") or [config.get("model_type", "unnamed")])[0])
    if name not in ARCHITECTURES:
        raise ModelError(
            f"The {name} architecture cannot be converted from safetensors; "
            f"only Llama, Qwen2 and Granite 4 can. {_USE_GGUF}"
        )
    if name == granite.HYBRID and (part := granite.unsupported_part(config)):
        raise ModelError(
            f"This Granite model has {part}, so it cannot be converted from safetensors. "
            f"{_USE_GGUF}"
        )
    if config.get("quantization_config"):
        raise ModelError(f"These safetensors are already quantized. {_USE_GGUF}")
    return ARCHITECTURES[name]


def convert(folder: Path, output: Path, name: str, advance: Callable[[float], None]) -> None:
    """Writes one tensor at a time, so memory use does not grow with the model."""
    config = read_json(folder / "config.json")
    arch = architecture(config)
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[arch])
    try:
        tensors = read_tensors(folder)
        if arch == gguf.MODEL_ARCH.GRANITE:
            tensors = granite.with_llama_names(tensors)
            granite.add_scales(writer, config)
        tensors = _renamed(tensors, arch, config)
        writer.add_name(name)
        _add_shape(writer, config)
        rope_factors = _add_rope(writer, config)
        add_vocabulary(writer, folder, tensors["token_embd.weight"].shape[0])
        for key, tensor in tensors.items():
            dtype = "F32" if len(tensor.shape) == 1 else tensor.dtype
            kind = gguf.GGMLQuantizationType[dtype]
            size = math.prod(tensor.shape) * gguf.GGML_QUANT_SIZES[kind][1]
            writer.add_tensor_info(key, tensor.shape, np.dtype(np.float32), size, kind)
        if rope_factors is not None:
            shape, size = rope_factors.shape, rope_factors.nbytes
            writer.add_tensor_info("rope_freqs.weight", shape, rope_factors.dtype, size)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (key, tensor) in enumerate(tensors.items()):
            advance(done / len(tensors))
            writer.write_tensor_data(_values(key, tensor, arch, config))
        if rope_factors is not None:
            writer.write_tensor_data(rope_factors)
    except (KeyError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"Cannot convert {folder}: {problem}. {_USE_GGUF}") from error
    finally:
        writer.close()


def _renamed(tensors: dict[str, Tensor], arch: gguf.MODEL_ARCH, config: Json) -> dict[str, Tensor]:
    names = gguf.get_tensor_name_map(arch, config["num_hidden_layers"])
    renamed = {}
    for name, tensor in tensors.items():
        if name.endswith("rotary_emb.inv_freq"):
            continue
        if not (key := names.get_name(name, try_suffixes=(".weight", ".bias"))):
            raise ValueError(f"the tensor {name} is unknown")
        renamed[key] = tensor
    if config.get("tie_word_embeddings"):
        renamed.pop("output.weight", None)  # llama.cpp then reuses the embeddings.
    return renamed


def _key_value_heads(config: Json) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(int(config["num_hidden_layers"]))
    writer.add_context_length(int(config["max_position_embeddings"]))
    writer.add_embedding_length(int(config["hidden_size"]))
    width = config.get("shared_intermediate_size") or config["intermediate_size"]
    writer.add_feed_forward_length(int(width))
    writer.add_head_count(int(config["num_attention_heads"]))
    writer.add_head_count_kv(_key_value_heads(config))
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(float(config.get("rms_norm_eps", 1e-6)))


def _add_rope(writer: gguf.GGUFWriter, config: Json) -> NDArray[np.float32] | None:
    """Writes the position encoding. Llama 3's scaling is a tensor, which is returned."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = float(rope.get("rope_theta") or config.get("rope_theta") or 10_000)
    writer.add_rope_freq_base(base)
    writer.add_rope_dimension_count(_head_size(config))
    kind = rope.get("rope_type") or rope.get("type") or "default"
    trained = int(rope.get("original_max_position_embeddings") or config["max_position_embeddings"])
    if kind in ("linear", "yarn"):
        if tuned := [key for key, usual in _YARN.items() if rope.get(key) not in (None, usual)]:
            raise ValueError(f"rope scaling with its own {tuned[0]} is not supported")
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(float(rope["factor"]))
        writer.add_rope_scaling_orig_ctx_len(trained)
    elif kind == "llama3":
        size = _head_size(config)
        turns = trained * base ** -(np.arange(0, size, 2) / size) / (2 * np.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        unscaled = np.clip((turns - low) / (high - low), 0, 1)
        return np.asarray(1 / ((1 - unscaled) / rope["factor"] + unscaled), np.float32)
    elif kind not in ("default", "dynamic"):  # Dynamic scaling starts beyond the trained length.
        raise ValueError(f"the rope scaling {kind} is not supported")
    return None


def _values(key: str, tensor: Tensor, arch: gguf.MODEL_ARCH, config: Json) -> NDArray[Any]:
    values = tensor.as_float32() if len(tensor.shape) == 1 else tensor.raw()
    heads = {"attn_q": config["num_attention_heads"], "attn_k": _key_value_heads(config)}
    count = heads.get(key.split(".")[-2])
    if arch == gguf.MODEL_ARCH.QWEN2 or not count:
        return values
    # Transformers rotates each head's two halves; here llama.cpp rotates neighbouring rows.
    return values.reshape(count, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
