import json
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import llama_cpp
import numpy as np
import pytest

from lsp_llm.errors import ModelError
from lsp_llm.models import store
from lsp_llm.models.conversions import QUANTS
from tests.models.checkpoints import (
    GRANITE,
    QWEN_SPLIT,
    TEMPLATE,
    byte_tokenizer,
    reference_logits,
    write_checkpoint,
    write_json,
)

TOKENS = list(b"def area(width, height): return width")
QWEN = {"architectures": ["Qwen2ForCausalLM"]}
STRETCHED = {"factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1, "high_freq_factor": 4} | STRETCHED


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my modèle"


def load(path):
    threads = {"n_threads": 1, "n_threads_batch": 1}
    return llama_cpp.Llama(str(path), n_ctx=64, logits_all=True, verbose=False, **threads)


def logits(path):
    model = load(path)
    model.eval(TOKENS)
    return model.scores[: len(TOKENS)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dtype": "F16", "shards": 3},
        {"dtype": "F32", "tie_word_embeddings": True},
        {"attention_bias": True},
        {"rope_scaling": {"type": "linear", "factor": 4.0}},
        {"rope_scaling": LLAMA3},
        {"rope_parameters": {"rope_type": "default", "rope_theta": 50.0}},
        QWEN,
        QWEN | {"tie_word_embeddings": True, "shards": 2},
        QWEN | {"rope_scaling": {"type": "yarn"} | STRETCHED},
        GRANITE,
        GRANITE | {"tie_word_embeddings": True, "dtype": "F32", "shards": 2},
    ],
    ids=str,
)
def test_llama_cpp_computes_the_checkpoints_own_logits(get, folder, settings):
    expected = reference_logits(*write_checkpoint(folder, **settings), TOKENS)
    np.testing.assert_allclose(logits(get(folder, quant="f16")), expected, atol=0.05)


@pytest.mark.parametrize("quant", QUANTS)
def test_every_quantization_stays_close(get, folder, quant):
    expected = reference_logits(*write_checkpoint(folder), TOKENS)
    assert np.corrcoef(logits(get(f"{folder}:{quant}")).ravel(), expected.ravel())[0, 1] > 0.85


def test_byte_level_tokenizer_keeps_merges_markers_and_template(get, folder):
    write_checkpoint(folder, **QWEN)
    model = load(get(folder))
    assert model.tokenize(b"ab12<tool_call>") == [256, *b"12", 260]
    assert model.tokenize(b"<|fim_prefix|><end>", special=True) == [259, 258]
    assert model.tokenize(b"<|fim_prefix|>") == list(b"<|fim_prefix|>")
    assert model.token_eos() == 258
    assert model.metadata["tokenizer.chat_template"] == TEMPLATE


@pytest.mark.parametrize(("inverted", "name"), [(False, "llama-bpe"), (True, "dbrx")])
def test_granites_tokenizer_is_told_from_llamas(get, folder, inverted, name):
    write_checkpoint(folder, **GRANITE)
    tokenizer = byte_tokenizer()
    pattern = {"Regex": QWEN_SPLIT.replace(r"|\p{N}|", r"|\p{N}{1,3}|")}
    tokenizer["pre_tokenizer"]["pretokenizers"][0] |= {"pattern": pattern, "invert": inverted}
    write_json(folder / "tokenizer.json", tokenizer)
    model = load(get(folder))
    assert model.metadata["tokenizer.ggml.pre"] == name
    assert model.tokenize(b"ab12", add_bos=False) == [256, 257]


# "bc" has the later id but the better score, so "abc" must split as "a", "bc".
PIECES = [("<unk>", 2, 0), ("<s>", 3, 0), ("</s>", 3, 0)]
PIECES += [(f"<0x{byte:02X}>", 6, 0) for byte in range(256)]
PIECES += [(text, 1, -9) for text in "▁abc"] + [("ab", 1, -2), ("bc", 1, -1)]
IDS = {text: index for index, (text, _, _) in enumerate(PIECES)}
MARKER = {"content": "<PRE>", "special": True}


def write_pieces_as_json(folder):
    model = {"vocab": IDS, "merges": ["b c", "a b"], "byte_fallback": True, "unk_token": "<unk>"}
    added = [{"id": n, "content": PIECES[n][0], "special": True} for n in range(3)]
    tokenizer = {"model": model, "added_tokens": [*added, {"id": 270} | MARKER]}
    write_json(folder / "tokenizer.json", tokenizer | {"normalizer": {"type": "Prepend"}})


def write_pieces_as_protobuf(folder):
    def sized(content):
        return bytes([0x0A, len(content)]) + content

    pieces = (
        sized(sized(text.encode()) + struct.pack("<BfBB", 0x15, score, 0x18, kind))
        for text, kind, score in PIECES
    )
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer.model").write_bytes(b"".join(pieces))


@pytest.mark.parametrize("write", [write_pieces_as_json, write_pieces_as_protobuf])
def test_sentencepiece_tokenizer(get, folder, write):
    write_checkpoint(folder, bos_token_id=1, eos_token_id=2)
    settings = {"add_bos_token": True, "added_tokens_decoder": {"270": MARKER}}
    write_json(folder / "tokenizer_config.json", settings)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    write(folder)
    model = load(get(folder))
    expected = ["<s>", "▁", "a", "bc", "<0xC3>", "<0xA9>"]
    assert model.tokenize("abcé".encode()) == [IDS[text] for text in expected]
    assert model.tokenize(b"<PRE>", add_bos=False, special=True) == [270]
    assert model.metadata["tokenizer.chat_template"] == TEMPLATE


def test_a_folder_is_converted_once_and_again_when_it_changes(get, folder, events):
    write_checkpoint(folder)
    first = get(folder)
    events.clear()
    assert (get(folder), events) == (first, [])
    write_checkpoint(folder, **QWEN)
    assert list(store.folder().glob("*.gguf")) == [first]
    assert [get(folder)] == list(store.folder().glob("*.gguf")) != [first]


def test_two_editors_share_one_conversion(get, folder, events):
    write_checkpoint(folder)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(get, [folder, folder])
    assert first == second
    assert sum(event.message.startswith("Quantizing") for event in events) == 1


def test_a_damaged_conversion_and_a_killed_ones_leftovers_are_replaced(get, folder):
    write_checkpoint(folder)
    path = get(folder)
    whole = path.read_bytes()
    path.write_bytes(whole[:-500])
    (store.folder() / "scratch").mkdir()
    (store.folder() / "scratch" / "plain.gguf").write_bytes(whole[:100])
    assert get(folder).read_bytes() == whole
    assert not (store.folder() / "scratch").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architectures": ["GPT2LMHeadModel"]}, "GPT2LMHeadModel architecture"),
        ({"quantization_config": {"quant_method": "awq"}}, "already quantized"),
        ({"rope_scaling": {"type": "longrope"}}, "longrope is not supported"),
        ({"rope_scaling": {"type": "yarn", "beta_fast": 8} | STRETCHED}, "beta_fast"),
        ({"num_hidden_layers": 1}, "model.layers.1.* is unknown"),
        (GRANITE | {"layer_types": ["attention", "mamba"]}, "has Mamba layers"),
        (GRANITE | {"layer_types": None}, "has Mamba layers"),
        (GRANITE | {"num_local_experts": 8}, "has experts"),
        (GRANITE | {"position_embedding_type": "nope"}, "has no rotary positions"),
        ({"hidden_size": None}, "Cannot convert"),
        ({"dtype": "I32"}, "I32 weights"),
    ],
)
def test_what_cannot_be_converted_is_named(get, folder, settings, message):
    write_checkpoint(folder, **settings)
    with pytest.raises(ModelError, match=message):
        get(folder)
    assert list(store.folder().rglob("*.gguf")) == []


SHARD = "model-00002-of-00002.safetensors"
ODD_SPLIT = json.dumps(byte_tokenizer() | {"pre_tokenizer": {"type": "Whitespace"}}).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (SHARD, None, f"{SHARD} is missing"),
        (SHARD, lambda content: content[:-1], f"{SHARD} is cut short"),
        (SHARD, lambda _: b"version https://git-lfs", "Git LFS pointer"),
        ("config.json", None, "config.json is missing"),
        ("config.json", lambda content: content[:-1], "config.json is not valid JSON"),
        ("tokenizer.json", None, "tokenizer.json is missing"),
        ("tokenizer.json", lambda _: ODD_SPLIT, "splits text in a way"),
    ],
)
def test_a_damaged_file_is_named(get, folder, name, damage, message):
    write_checkpoint(folder, shards=2)
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises(ModelError, match=message):
        get(folder)


def test_an_unknown_quantization_lists_the_choices(get, folder):
    write_checkpoint(folder)
    with pytest.raises(ModelError, match=r"to Q9. Choose one of Q4_0"):
        get(folder, quant="q9")


def test_a_full_disk_is_met_before_converting(get, folder, monkeypatch):
    write_checkpoint(folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2000))
    with pytest.raises(ModelError, match=r"2 kB is free.*XDG_CACHE_HOME"):
        get(folder)
