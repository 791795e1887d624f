"""llama.cpp's quantizer."""

import ctypes
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import llama_cpp

from lsp_llm.errors import ModelError
from lsp_llm.models.hardware import physical_cores

_log: deque[bytes] = deque(maxlen=1)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _keep_last_line(level: int, text: bytes, user_data: object) -> None:
    _log.append(text)


def quantize(source: Path, output: Path, quant: str) -> None:
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quant}")
    parameters.nthread = physical_cores()
    llama_cpp.llama_log_set(_keep_last_line, ctypes.c_void_p())
    with _name_for_writing(output) as name:
        failed = llama_cpp.llama_model_quantize(bytes(source), name, ctypes.byref(parameters))
    if failed:
        reason = " ".join(b"".join(_log).decode(errors="replace").split())
        raise ModelError(
            f"Cannot quantize the model to {quant} ({reason}). Check the free space in "
            f"{output.parent.parent}, or use a GGUF file of the model."
        )


@contextmanager
def _name_for_writing(output: Path) -> Iterator[bytes]:
    """On Windows, llama.cpp can write only to an ASCII path, and a user's name may have accents."""
    if sys.platform == "win32":
        with chdir(output.parent):
            yield output.name.encode()
    else:
        yield bytes(output)
