"""llama.cpp's C API, as the few operations that the engine needs."""

import ctypes
import mmap
import os
import re
from collections import deque
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

from lsp_llm.daemon.flag import IS_SET, Flag
from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.errors import GpuError, ModelError

MAX_BATCH = 512
MAX_OUTPUTS = 64
SLOTS = 2
"""Sequences held in the KV cache at once: where the user types, and one thing beside it."""

# The package's annotations disagree with its own ctypes signatures in many places.
_c: Any = llama_cpp
_ABORTED = 2
_LOG_ERROR = 4
_FAILED_ON_METAL = re.compile(rb"command buffer \d+ failed")
_NO_ABORT = _c.ggml_abort_callback()
_ABORT_IF_SET = ctypes.cast(IS_SET, _c.ggml_abort_callback)
_recent_errors: deque[str] = deque(maxlen=8)
_metal_failures = 0
"""A batch that fails on Metal reports success, and only the log tells."""


def _remember_errors(level: int, text: bytes, _user_data: object) -> None:
    global _metal_failures
    if level == _LOG_ERROR:
        _metal_failures += bool(_FAILED_ON_METAL.search(text))
        _recent_errors.append(text.decode(errors="replace").strip())


_log_callback = _c.llama_log_callback(_remember_errors)
_c.llama_log_set(_log_callback, None)
_c.llama_backend_init()


def _failure(what: str, remedy: str, kind: type[ModelError] = ModelError) -> ModelError:
    cause = " ".join(_recent_errors[0].split()) if _recent_errors else "no reason given"
    _recent_errors.clear()
    return kind(f"llama.cpp could not {what} ({cause}). {remedy}")


def build_features() -> str:
    return str(_c.llama_print_system_info().decode())


def can_offload() -> bool:
    return bool(_c.llama_supports_gpu_offload())


class Weights:
    """A loaded GGUF file, and its tokenizer."""

    def __init__(self, path: Path, n_gpu_layers: int) -> None:
        params = _c.llama_model_default_params()
        params.n_gpu_layers = n_gpu_layers
        if n_gpu_layers == 0:
            # An empty list keeps llama.cpp from touching a GPU at all.
            no_devices = (ctypes.c_void_p * 1)()
            params.devices = ctypes.cast(no_devices, ctypes.c_void_p)
            # The CPU reorders the weights into a copy, so a mapped file would be resident twice.
            params.load_mode = _c.LLAMA_LOAD_MODE_NONE
        _recent_errors.clear()
        self.handle = _c.llama_model_load_from_file(os.fsencode(path), params)
        if not self.handle:
            raise _failure(f"load {path}", "Check that the file is whole and fits in memory.")
        self._vocab = _c.llama_model_get_vocab(self.handle)
        self.n_vocab: int = _c.llama_vocab_n_tokens(self._vocab)
        self.bos: int = _c.llama_vocab_bos(self._vocab)
        self.eos: int = _c.llama_vocab_eos(self._vocab)
        self.adds_bos: bool = _c.llama_vocab_get_add_bos(self._vocab)
        self.size: int = _c.llama_model_size(self.handle)
        self.window: int = _c.llama_model_n_swa(self.handle)
        """How many tokens its sliding-window layers see; 0 if it has none."""
        self.trained_tokens: int = _c.llama_model_n_ctx_train(self.handle)
        self.on_cpu = n_gpu_layers == 0
        self.can_drop_tail = not (
            _c.llama_model_is_recurrent(self.handle) or _c.llama_model_is_hybrid(self.handle)
        )

    def fim_tokens(self) -> tuple[int, int, int]:
        """Prefix, suffix and middle, each -1 if llama.cpp finds none."""
        return (
            _c.llama_vocab_fim_pre(self._vocab),
            _c.llama_vocab_fim_suf(self._vocab),
            _c.llama_vocab_fim_mid(self._vocab),
        )

    def tokenize(self, text: bytes, controls: bool = False) -> Tokens:
        """Control tokens are parsed out of the text only on request. No BOS is added."""
        size = len(text) + 8
        buffer = (_c.llama_token * size)()
        count = _c.llama_tokenize(self._vocab, text, len(text), buffer, size, False, controls)
        if count < 0:
            buffer = (_c.llama_token * -count)()
            count = _c.llama_tokenize(self._vocab, text, len(text), buffer, -count, False, controls)
        return tuple(buffer[:count])

    def pieces(self) -> list[bytes]:
        """Each token's text; empty for a control token."""
        buffer, pieces = ctypes.create_string_buffer(256), []
        spell, vocab = _c.llama_token_to_piece, self._vocab
        for token in range(self.n_vocab):
            while (length := spell(vocab, token, buffer, len(buffer), 0, False)) < 0:
                buffer = ctypes.create_string_buffer(-length)
            pieces.append(buffer.raw[:length])
        return pieces

    def spelling(self, token: int) -> str:
        return str(_c.llama_vocab_get_text(self._vocab, token).decode(errors="replace"))

    def specials(self) -> dict[str, bool]:
        """The spellings that are matched whole, and whether each is a control token."""
        control = _c.LLAMA_TOKEN_ATTR_CONTROL | _c.LLAMA_TOKEN_ATTR_UNKNOWN
        kinds = (_c.llama_vocab_get_attr(self._vocab, token) for token in range(self.n_vocab))
        return {
            self.spelling(token): bool(kind & control)
            for token, kind in enumerate(kinds)
            if kind & (control | _c.LLAMA_TOKEN_ATTR_USER_DEFINED)
        }

    def chat_template(self) -> str | None:
        source = _c.llama_model_chat_template(self.handle, None)
        return source.decode(errors="replace") if source else None

    def ends_generation(self, token: int) -> bool:
        return bool(_c.llama_vocab_is_eog(self._vocab, token))

    def close(self) -> None:
        _c.llama_model_free(self.handle)


class Context:
    """The KV cache, as `SLOTS` independent sequences of up to `n_ctx` tokens each.

    All of a cache is resident from the start, and few prompts need half of it. So on a CPU it has
    half the size until one does.
    """

    def __init__(self, weights: Weights, n_ctx: int, *, flash_attention: bool = True) -> None:
        self._weights = weights
        self._n_ctx = n_ctx
        self._attention = (
            _c.LLAMA_FLASH_ATTN_TYPE_AUTO if flash_attention else _c.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        can_move = weights.on_cpu and weights.can_drop_tail and not weights.window
        self._room = _padded(n_ctx // 2 if can_move else n_ctx)
        self._handle = self._allocate(self._room)
        self._tokens, self._positions = np.zeros((2, MAX_BATCH), np.int32)
        self._wants_logits, self._slot = np.zeros(MAX_BATCH, np.int8), ctypes.c_int32()
        # Each token belongs to one sequence, and all to the same.
        slots = (ctypes.POINTER(ctypes.c_int32) * MAX_BATCH)(
            *[ctypes.pointer(self._slot)] * MAX_BATCH
        )
        self._batch = _c.llama_batch(
            token=np.ctypeslib.as_ctypes(self._tokens),
            pos=np.ctypeslib.as_ctypes(self._positions),
            n_seq_id=(ctypes.c_int32 * MAX_BATCH)(*[1] * MAX_BATCH),
            seq_id=slots,
            logits=np.ctypeslib.as_ctypes(self._wants_logits),
        )

    def use_threads(self, count: int) -> None:
        _c.llama_set_n_threads(self._handle, count, count)

    def decode(
        self,
        slot: int,
        tokens: Tokens,
        position: int,
        outputs: int,
        abort: Flag | None = None,
    ) -> list[Scores] | None:
        """The logits after each of the last `outputs` tokens, or None if it was aborted."""
        batch, count = self._batch, len(tokens)
        if position + count > self._room:
            self._grow()
        batch.n_tokens = count
        self._tokens[:count] = tokens
        self._positions[:count] = np.arange(position, position + count)
        self._wants_logits[: count - outputs] = False
        self._wants_logits[count - outputs : count] = True
        self._slot.value = slot
        if abort is not None:
            _c.llama_set_abort_callback(self._handle, _ABORT_IF_SET, abort.text)
        failures = _metal_failures
        status = _c.llama_decode(self._handle, batch)
        _c.llama_synchronize(self._handle)
        _c.llama_set_abort_callback(self._handle, _NO_ABORT, None)
        if status == _ABORTED:
            return None
        on_gpu = not self._weights.on_cpu
        if status or (on_gpu and _metal_failures != failures):
            remedy = "Lower n_ctx or use a smaller model."
            raise _failure("evaluate the prompt", remedy, GpuError if on_gpu else ModelError)
        rows = (_c.llama_get_logits_ith(self._handle, i) for i in range(count - outputs, count))
        return [np.ctypeslib.as_array(row, (self._weights.n_vocab,)).copy() for row in rows]

    def truncate(self, slot: int, length: int) -> bool:
        """Truncating to nothing always works."""
        if length and (window := self._weights.window):
            # A saved sequence holds only its last window, so a restored one cannot go back.
            oldest = _c.llama_memory_seq_pos_min(self._memory, slot)
            if oldest > max(length - window + 1, 0):
                return False
        return bool(_c.llama_memory_seq_rm(self._memory, slot, length or -1, -1))

    def save(self, slot: int) -> np.ndarray:
        size = _c.llama_state_seq_get_size(self._handle, slot)
        # On the heap, states of many sizes leave holes, and the process grows all day.
        state = np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype=np.uint8)
        _c.llama_state_seq_get_data(self._handle, _address(state), len(state), slot)
        return state

    def restore(self, slot: int, state: np.ndarray) -> bool:
        return bool(_c.llama_state_seq_set_data(self._handle, _address(state), len(state), slot))

    def close(self) -> None:
        _c.llama_free(self._handle)

    @property
    def _memory(self) -> Any:
        return _c.llama_get_memory(self._handle)

    def _allocate(self, room: int) -> Any:
        params = _c.llama_context_default_params()
        params.n_ctx = SLOTS * _padded(room)
        params.n_seq_max = SLOTS
        params.kv_unified = False
        params.n_batch = params.n_ubatch = MAX_BATCH
        params.n_outputs_max = MAX_OUTPUTS
        params.flash_attn_type = self._attention
        # Otherwise a sliding-window model forgets what a dropped tail would bring back into view.
        params.swa_full = True
        if not (handle := _c.llama_init_from_model(self._weights.handle, params)):
            remedy = "Lower n_ctx or use a smaller model."
            raise _failure(f"make room for {self._n_ctx} tokens", remedy)
        return handle

    def _grow(self) -> None:
        """Moves the sequences into a cache of the full size. If that fails, they stay."""
        states = [self.save(slot) for slot in range(SLOTS)]
        small, self._handle = self._handle, self._allocate(self._n_ctx)
        if not all(self.restore(slot, state) for slot, state in enumerate(states)):
            large, self._handle = self._handle, small
            _c.llama_free(large)
            raise _failure("enlarge its cache", "Lower n_ctx or use a smaller model.")
        self.use_threads(_c.llama_n_threads(small))
        self._room = _padded(self._n_ctx)
        _c.llama_free(small)


def _padded(tokens: int) -> int:
    return -(-tokens // 256) * 256


def _address(state: np.ndarray) -> object:
    return state.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
