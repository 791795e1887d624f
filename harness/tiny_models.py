"""Tiny seeded models with random weights, which llama.cpp loads like any other."""

from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np
from gguf import TokenType
from gguf.vocab import bytes_to_unicode

WIDTH, HEADS, LAYERS = 64, 2, 2
BOS, EOS, UNKNOWN = 256, 257, 258


def tiny_gguf(
    path: Path,
    *,
    control_tokens: Sequence[str] = (),
    user_tokens: Sequence[str] = (),
    add_bos: bool = False,
    tokenizer: str = "bpe",
    architecture: str = "llama",
    chat_template: str | None = None,
    context_length: int = 4096,
    token_ids: dict[str, str] | None = None,
    parts: int = 1,
    seed: int = 0,
) -> Path:
    """Writes a model and gives its path, or the first one's if it is split into `parts`.

    Token n below 256 is the byte n. Then come `<s>`, `</s>` and `<unk>`; 259 is two spaces
    ("bpe") or one ("spm"); `control_tokens` start at 260, followed by `user_tokens`.
    `token_ids` declares roles in the metadata, as in `{"fim_pre": "<my_prefix>"}`.
    """
    shapes = {"llama": _llama, "mamba": _mamba, "gemma3": _sliding_window}[architecture]
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_name("tiny")
    writer.add_context_length(context_length)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_layer_norm_rms_eps(1e-5)
    tokens = _vocabulary(writer, tokenizer, control_tokens, user_tokens)
    writer.add_add_bos_token(add_bos)
    for role, text in (token_ids or {}).items():
        writer.add_uint32(f"tokenizer.ggml.{role}_token_id", tokens.index(text))
    if chat_template:
        writer.add_chat_template(chat_template)

    layer = shapes(writer)
    tensors = {
        "token_embd.weight": (len(tokens), WIDTH),
        "output_norm.weight": (WIDTH,),
        "output.weight": (len(tokens), WIDTH),
    } | {f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()}
    writer.split_max_tensors = -(-len(tensors) // parts) if parts > 1 else 0
    random = np.random.default_rng(seed)
    for name, shape in tensors.items():
        values = random.normal(0, 0.2, shape)
        if "norm" in name:
            values = np.ones(shape)
        elif name.endswith("ssm_a"):
            values = -np.abs(values)  # The state must decay.
        elif name == "output.weight":
            values[256:] = 0  # So greedy decoding writes bytes, and never ends early.
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]


def _vocabulary(writer, tokenizer, control_tokens, user_tokens):
    if tokenizer == "bpe":
        spelled = bytes_to_unicode()
        rows, space = [(spelled[byte], TokenType.NORMAL) for byte in range(256)], "ĠĠ"
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        writer.add_token_merges(["Ġ Ġ"])
    else:
        rows, space = [(f"<0x{byte:02X}>", TokenType.BYTE) for byte in range(256)], "▁"
        writer.add_tokenizer_model("llama")
    rows += [("<s>", TokenType.CONTROL), ("</s>", TokenType.CONTROL), ("<unk>", TokenType.UNKNOWN)]
    rows += [(space, TokenType.NORMAL)]
    rows += [(text, TokenType.CONTROL) for text in control_tokens]
    rows += [(text, TokenType.USER_DEFINED) for text in user_tokens]
    tokens = [text for text, _ in rows]
    writer.add_token_list(tokens)
    writer.add_token_types([kind for _, kind in rows])
    writer.add_bos_token_id(BOS)
    writer.add_eos_token_id(EOS)
    writer.add_unk_token_id(UNKNOWN)
    return tokens


def _llama(writer):
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    norms = {"attn_norm.weight": (WIDTH,), "ffn_norm.weight": (WIDTH,)}
    return norms | {f"{name}.weight": (WIDTH, WIDTH) for name in matrices}


def _sliding_window(writer):
    writer.add_sliding_window(32)
    norms = {f"{name}_norm.weight": (WIDTH,) for name in ("post_attention", "post_ffw")}
    norms |= {f"attn_{name}_norm.weight": (WIDTH // HEADS,) for name in "qk"}
    return _llama(writer) | norms


def _mamba(writer):
    inner, kernel, state, rank = 2 * WIDTH, 4, 16, 4
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_ssm_conv_kernel(kernel)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    return {
        "attn_norm.weight": (WIDTH,),
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_conv1d.weight": (inner, kernel),
        "ssm_conv1d.bias": (inner,),
        "ssm_x.weight": (rank + 2 * state, inner),
        "ssm_dt.weight": (inner, rank),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, state),
        "ssm_d": (inner,),
        "ssm_out.weight": (WIDTH, inner),
    }
