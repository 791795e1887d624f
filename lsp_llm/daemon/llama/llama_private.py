"""All that uses private members of llama-cpp-python. Check it whenever that pin moves."""

from typing import Any, Literal

from llama_cpp._ctypes_extensions import load_shared_library
from llama_cpp.llama_cpp import _base_path


def ggml_function(library: Literal["ggml", "ggml-base"], name: str, result: type | None) -> Any:
    """A C function of ggml, which the package ships and does not bind."""
    function = getattr(load_shared_library(library, _base_path), name)
    function.restype = result
    return function
