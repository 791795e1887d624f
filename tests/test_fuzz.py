"""The parsers that we wrote, on damaged and random input: a result or a `UserError`, no crash."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.tiny_models import tiny_gguf
from lsp_llm.chat import document
from lsp_llm.compat.lsp_ai.translation import translate
from lsp_llm.config.layers import merge
from lsp_llm.config.sources import Layer, user_layer
from lsp_llm.edit import blocks, comments
from lsp_llm.edit.answers import longest_code
from lsp_llm.edit.target import Target
from lsp_llm.errors import UserError
from lsp_llm.learning.adapter_file import read_adapter
from lsp_llm.learning.examples import read_examples
from lsp_llm.models import gguf_file
from lsp_llm.models.checkpoint import read_json, read_tensors
from lsp_llm.models.sentencepiece import read_pieces
from lsp_llm.secrets.gitignore import compile_patterns
from lsp_llm.text.encoding import decode_text
from lsp_llm.text.snapshot import Snapshot

TESTS = Path(__file__).parent
DEEP = b"[" * 100_000
thorough = settings(max_examples=300)

damages = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8) | st.just(b"\xff" * 8)),
    min_size=1,
    max_size=4,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)
FRAGMENTS = (
    *("\n", "\r\n", "\r", "\f", "\u2028", "    ", "\t", " ", "x", "😀", "@", "\\", "..."),
    *("def f(", "class A", ")", ":", "{", "}", '"', '"""', "#", "//", "/*", "*/", "TODO "),
    *("```", "~~~", "## User", "## Assistant", "<think>", "</think>", "<!-- lsp-llm chat 1 -->"),
)
code_like = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.safetensors"


def damaged(data, damage, within=None):
    for place, removed, inserted in damage:
        at = int(place * (within or len(data)))
        data = data[:at] + inserted + data[at + removed :]
    return data


def with_one_value_replaced(tree, draw):
    if isinstance(tree, dict | list) and tree and draw(st.integers(0, 5)):
        key = draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
        tree = tree.copy()
        tree[key] = with_one_value_replaced(tree[key], draw)
        return tree
    return draw(json_values)


@cache
def gguf_bytes():
    with tempfile.TemporaryDirectory() as folder:
        return tiny_gguf(Path(folder) / "tiny.gguf").read_bytes()


@thorough
@given(damages, st.sampled_from([100, 1000, 6000]))
def test_gguf_headers(file, damage, within):
    file.write_bytes(damaged(gguf_bytes(), damage, within))
    with suppress(UserError):
        assert gguf_file.require_whole(file) == file


@thorough
@given(st.data())
def test_a_safetensors_header_that_is_accepted_can_be_read(file, data):
    header = {"a": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
    odd = st.sampled_from([[-2, -3], [2.0, 3], [True, 6], [0], [-200, -176], [0.0, 24.0], [4, 4]])
    header["a"] |= data.draw(st.dictionaries(st.sampled_from(["shape", "data_offsets"]), odd))
    if data.draw(st.booleans()):
        header = with_one_value_replaced(header, data.draw)
    encoded = json.dumps(header).encode()
    file.write_bytes(len(encoded).to_bytes(8, "little") + encoded + bytes(24))
    with suppress(UserError):
        for tensor in read_tensors(file.parent).values():
            assert tensor.as_float32().shape == tensor.shape


def test_deep_nesting_in_a_models_files_is_named(file):
    file.write_bytes(len(DEEP).to_bytes(8, "little") + DEEP)
    with pytest.raises(UserError, match="damaged"):
        read_tensors(file.parent)
    file.write_bytes(DEEP)
    with pytest.raises(UserError, match="not valid JSON"):
        read_json(file)


@thorough
@given(damages)
def test_sentencepiece_models(file, damage):
    piece = b"\x0a\x0c\x0a\x03abc\x15\x00\x00\x80\xbf\x18\x01"
    file.write_bytes(damaged(piece * 3, damage))
    try:
        assert all(isinstance(text, str) for text, _, _ in read_pieces(file))
    except ValueError as error:
        assert str(error) == f"{file.name} is damaged"


@thorough
@given(damages)
@example([(0, 0, DEEP)])
def test_adapters(file, damage):
    stored = {"vocab": 2, "bias": [0.5, -1], "created_at": 1, "phrases": [[[0], [1, 0]]]}
    file.write_bytes(damaged(json.dumps(stored).encode(), damage))
    with suppress(UserError):
        assert len(read_adapter(file, [b"a", b"b"]).bias) == 2


@thorough
@given(damages)
@example([(0, 0, DEEP)])
def test_files_of_examples(file, damage):
    lines = b'{"prefix": "a", "completion": "b"}\n{"user": "\\ud83d", "assistant": "d"}\n'
    file.write_bytes(damaged(lines, damage))
    with suppress(UserError):
        assert all(each.answer.encode() for each in read_examples(file))


@thorough
@given(damages)
@example([(0, 0, b"a = " + DEEP)])
def test_settings_files(file, damage):
    sample = (TESTS / "config" / "formats" / "settings-1.toml").read_bytes()
    file.write_bytes(damaged(sample, damage))
    _, problems = merge([user_layer(file)])
    assert all("\n" not in str(problem) for problem in problems)


@thorough
@given(st.data())
def test_lsp_ai_options(data):
    parameters = {
        "max_tokens": 8,
        "max_context": 64,
        "fim": {"start": "<a>", "middle": "<b>", "end": "<c>"},
        "messages": [{"role": "user", "content": "{CODE}"}],
        "options": {"num_predict": 8},
    }
    use = {"model": "b", "parameters": parameters}
    options = {
        "memory": {"vector_store": {"crawl": {"max_file_size": 1}}},
        "models": {
            "a": {"type": "llama_cpp", "repository": "a/b", "name": "c.gguf", "n_ctx": 2048},
            "b": {"type": "open_ai", "model": "c", "chat_endpoint": "http://127.0.0.1:1/v1"},
        },
        "completion": use | {"model": "a", "post_process": {"extractor": "(.*)"}},
        "chat": [use | {"trigger": "!C", "action_display_name": "Chat"}],
        "actions": [use | {"action_display_name": "Act"}],
    }
    name = data.draw(st.sampled_from(list(options)))
    fuzzed = options | {name: with_one_value_replaced(options[name], data.draw)}
    translation = translate(Layer("file"), Layer("editor", fuzzed))
    _, problems = merge([translation.layer])
    assert all("\n" not in str(problem) for problem in problems)


@thorough
@given(st.binary(max_size=40), st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]))
def test_any_bytes_become_text_that_can_be_sent(data, mark):
    text = decode_text(mark + data)
    assert text.encode().decode() == text


@thorough
@given(st.lists(st.text("*/![]\\^-a. #", max_size=8), max_size=3))
def test_a_bad_ignore_pattern_does_not_disable_the_next(lines):
    assert compile_patterns([*lines, "secret.txt"]).match_file("folder/secret.txt")


@thorough
@given(code_like)
def test_chat_documents(text):
    turns = document.turns(text)
    places = [place for turn in turns for place in (turn.start, turn.end)]
    assert places == sorted(places)
    assert all(turn.end <= len(text) for turn in turns)


@thorough
@given(code_like, code_like, st.floats(0, 1), st.sampled_from(["python", "c", "html", ""]))
def test_code_and_answers_in_an_action(source, answer, place, language):
    snapshot = Snapshot("untitled:a", source, language=language)
    block = blocks.enclosing_block(snapshot, int(place * len(source)))
    assert 0 <= block.start <= block.end <= len(source)
    assert "\n" not in comments.instruction(snapshot, block)
    assert "\r" not in longest_code(answer, Target(snapshot, block, "a"))
    if prose := comments.description(answer):
        offset, lines = comments.documented(snapshot, block, prose)
        assert 0 <= offset <= len(source)
        assert lines.endswith("\n")
