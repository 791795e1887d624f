"""The GPUs that the engine's build can use."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

from lsp_llm.daemon.llama import native
from lsp_llm.daemon.llama.llama_private import ggml_function

_DISCRETE_GPU, _INTEGRATED_GPU = 1, 2


@dataclass(frozen=True)
class Device:
    """A GPU as ggml describes it, with its memory in bytes."""

    name: str
    is_integrated: bool
    memory: int
    free_memory: int


def usable() -> list[Device]:
    """Those that llama.cpp would put a model on: integrated ones only if there is no other."""
    if not native.can_offload():
        return []
    count = ggml_function("ggml", "ggml_backend_dev_count", ctypes.c_size_t)
    get = ggml_function("ggml", "ggml_backend_dev_get", ctypes.c_void_p)
    kind = ggml_function("ggml-base", "ggml_backend_dev_type", ctypes.c_int)
    handles = [ctypes.c_void_p(get(ctypes.c_size_t(index))) for index in range(count())]
    discrete = [_device(each, False) for each in handles if kind(each) == _DISCRETE_GPU]
    return discrete or [_device(each, True) for each in handles if kind(each) == _INTEGRATED_GPU]


def name_of(devices: Sequence[Device]) -> str:
    return ", ".join(device.name for device in devices)


def _device(handle: ctypes.c_void_p, is_integrated: bool) -> Device:
    description = ggml_function("ggml-base", "ggml_backend_dev_description", ctypes.c_char_p)
    read_memory = ggml_function("ggml-base", "ggml_backend_dev_memory", None)
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    read_memory(handle, ctypes.byref(free), ctypes.byref(total))
    name = description(handle).decode(errors="replace")
    return Device(name, is_integrated, total.value, free.value)
