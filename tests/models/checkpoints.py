"""Tiny Transformers checkpoints, and the logits that Transformers defines for them."""

import json
import struct

import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH, HEADS, KV_HEADS, HEAD, LAYERS, VOCABULARY = 64, 4, 2, 16, 2, 288
TEMPLATE = "{% for m in messages %}{{ m.content }}{% endfor %}"
QWEN_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
GRANITE = {
    "architectures": ["GraniteMoeHybridForCausalLM"],
    "layer_types": ["attention"] * LAYERS,
    "num_local_experts": 0,
    "position_embedding_type": "rope",
    "intermediate_size": 32,
    "shared_intermediate_size": 96,
    "attention_multiplier": 0.1,
    "embedding_multiplier": 3,
    "residual_multiplier": 0.4,
    "logits_scaling": 2,
}


def write_checkpoint(folder, *, shards=1, dtype="BF16", **settings):
    """Gives the configuration and the weights."""
    config = {
        "architectures": ["LlamaForCausalLM"],
        "hidden_size": WIDTH,
        "intermediate_size": 96,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "num_hidden_layers": LAYERS,
        "max_position_embeddings": 256,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1000.0,
        "vocab_size": VOCABULARY,
    } | settings
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", config)
    write_json(folder / "tokenizer.json", byte_tokenizer())
    write_json(folder / "tokenizer_config.json", {"eos_token": "<end>", "chat_template": TEMPLATE})
    weights = _weights(config)
    files = [f"model-{n + 1:05}-of-{shards:05}.safetensors" for n in range(shards)]
    places = {name: files[n % shards] for n, name in enumerate(weights)}
    if shards == 1:
        _write_safetensors(folder / "model.safetensors", weights, dtype)
    else:
        write_json(folder / "model.safetensors.index.json", {"weight_map": places})
        for file in files:
            held = {name: values for name, values in weights.items() if places[name] == file}
            _write_safetensors(folder / file, held, dtype)
    return config, weights


def write_json(path, content):
    path.write_text(json.dumps(content))


def byte_tokenizer():
    vocabulary = {text: byte for byte, text in bytes_to_unicode().items()} | {"ab": 256, "12": 257}
    splits = [
        {"type": "Split", "pattern": {"Regex": QWEN_SPLIT}},
        {"type": "ByteLevel", "use_regex": False},
    ]
    return {
        "model": {"type": "BPE", "vocab": vocabulary, "merges": [["a", "b"], ["1", "2"]]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits},
        "added_tokens": [
            {"id": 258, "content": "<end>", "special": True},
            {"id": 259, "content": "<|fim_prefix|>", "special": False},
            {"id": 260, "content": "<tool_call>", "special": False},
        ],
    }


def _weights(config):
    shapes = {"model.embed_tokens.weight": (VOCABULARY, WIDTH), "model.norm.weight": (WIDTH,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (VOCABULARY, WIDTH)
    biased = config.get("attention_bias") or "Qwen2ForCausalLM" in config["architectures"]
    feed_forward = (
        {"shared_mlp.input_linear": (2 * 96, WIDTH), "shared_mlp.output_linear": (WIDTH, 96)}
        if "shared_intermediate_size" in config
        else {
            "mlp.gate_proj": (96, WIDTH),
            "mlp.up_proj": (96, WIDTH),
            "mlp.down_proj": (WIDTH, 96),
        }
    )
    for layer in (f"model.layers.{n}." for n in range(LAYERS)):
        for name, rows in (("q", WIDTH), ("k", KV_HEADS * HEAD), ("v", KV_HEADS * HEAD)):
            shapes[f"{layer}self_attn.{name}_proj.weight"] = (rows, WIDTH)
            if biased:
                shapes[f"{layer}self_attn.{name}_proj.bias"] = (rows,)
        shapes |= {
            f"{layer}self_attn.o_proj.weight": (WIDTH, WIDTH),
            **{f"{layer}{name}.weight": shape for name, shape in feed_forward.items()},
            f"{layer}input_layernorm.weight": (WIDTH,),
            f"{layer}post_attention_layernorm.weight": (WIDTH,),
        }
    random = np.random.default_rng(0)
    # Multiples of 1/64 are exact in every stored type.
    return {
        name: random.integers(-20, 21, shape) / 64 + ("norm" in name)
        for name, shape in shapes.items()
    }


def _write_safetensors(path, weights, dtype):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, values in weights.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        data = (stored.view("<u2")[..., 1::2] if dtype == "BF16" else stored).tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        body += data
    encoded = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(encoded)) + encoded + body)


def reference_logits(config, weights, tokens):
    """A plain forward pass over the original weights."""
    frequencies, gain = _rope(config)
    angles = np.tile(np.outer(np.arange(len(tokens)), frequencies), 2)
    future = np.triu(np.full((len(tokens), len(tokens)), -np.inf), 1)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(x, name):
        split = linear(x, name).reshape(len(tokens), -1, HEAD).swapaxes(0, 1)
        return split.repeat(HEADS // len(split), axis=0)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return gain * (x * np.cos(angles) + np.concatenate([-second, first], -1) * np.sin(angles))

    def feed_forward(x, layer):
        if "shared_intermediate_size" in config:
            gate, up = np.split(linear(x, f"{layer}shared_mlp.input_linear"), 2, axis=-1)
            down = "shared_mlp.output_linear"
        else:
            gate, up = linear(x, f"{layer}mlp.gate_proj"), linear(x, f"{layer}mlp.up_proj")
            down = "mlp.down_proj"
        return linear(gate / (1 + np.exp(-gate)) * up, f"{layer}{down}")

    sharpness = config.get("attention_multiplier", HEAD**-0.5)
    residual = config.get("residual_multiplier", 1)
    x = weights["model.embed_tokens.weight"][tokens] * config.get("embedding_multiplier", 1)
    for layer in (f"model.layers.{n}." for n in range(LAYERS)):
        h = norm(x, f"{layer}input_layernorm")
        q, k, v = (heads(h, f"{layer}self_attn.{name}_proj") for name in "qkv")
        attention = np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) * sharpness + future)
        mixed = (attention / attention.sum(-1, keepdims=True)) @ v
        x = x + residual * linear(mixed.swapaxes(0, 1).reshape(x.shape), f"{layer}self_attn.o_proj")
        x = x + residual * feed_forward(norm(x, f"{layer}post_attention_layernorm"), layer)
    head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return linear(norm(x, "model.norm"), head) / config.get("logits_scaling", 1)


def _rope(config):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta", config["rope_theta"])
    plain = base ** -(np.arange(0, HEAD, 2) / HEAD)
    scaled = plain / rope.get("factor", 1)
    trained = rope.get("original_max_position_embeddings")
    match rope.get("rope_type") or rope.get("type"):
        case "llama3":
            low, high = rope["low_freq_factor"], rope["high_freq_factor"]
            wavelengths = 2 * np.pi / plain
            smooth = (trained / wavelengths - low) / (high - low)
            between = (1 - smooth) * scaled + smooth * plain
            bands = [wavelengths < trained / high, wavelengths > trained / low]
            return np.select(bands, [plain, scaled], between), 1
        case "yarn":
            fast, slow = HEAD * np.log(trained / (np.array([32, 1]) * 2 * np.pi)) / np.log(base**2)
            low, high = max(np.floor(fast), 0), np.ceil(slow)
            ramp = np.clip((np.arange(HEAD // 2) - low) / (high - low), 0, 1)
            return ramp * scaled + (1 - ramp) * plain, 1 + 0.1 * np.log(rope["factor"])
    return scaled, 1
