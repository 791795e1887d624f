"""Converting each safetensors model once, however many editors ask for it."""

import shutil
from pathlib import Path

from lsp_llm.errors import ModelError
from lsp_llm.models import gguf_file, store
from lsp_llm.models.disk import exclusively, require_space
from lsp_llm.models.progress import Progress, Report

VERSION = 1
"""Part of each converted file's name. Raise it when the converter's output changes."""
QUANTS = ("Q4_0", "Q4_K_S", "Q4_K_M", "Q5_0", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")


def target(name: str, identity: str, quant: str) -> Path:
    """Where the conversion belongs. `identity` changes whenever the weights may have."""
    if quant not in QUANTS:
        raise ModelError(f"Cannot convert {name} to {quant}. Choose one of {', '.join(QUANTS)}.")
    return store.folder() / f"{name[:80]}-{quant}-{store.digest(VERSION, identity)}.gguf"


def label(stem: str) -> str:
    """The model's name and quantization, which a converted file's name keeps when it changes."""
    return stem.rpartition("-")[0]


def build(folder: Path, output: Path, name: str, quant: str, report: Report) -> None:
    """Makes `output`, which appears whole or not at all."""
    from lsp_llm.models.checkpoint import read_tensors
    from lsp_llm.models.convert import convert
    from lsp_llm.models.quantize import quantize

    message = f"Converting {name} to {quant}"
    waiting = Progress("converting", f"Waiting for another conversion to finish before {name}")
    # One conversion at a time: they would share the cores, and one scratch folder means that
    # whatever a killed process left there is cleared by the next.
    scratch = store.folder() / "scratch"
    with exclusively(scratch.with_suffix(".lock"), report, waiting):
        if store.is_whole(output):
            return
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            weights = sum(tensor.raw().nbytes for tensor in read_tensors(folder).values())
            require_space(scratch, 2 * weights, "XDG_CACHE_HOME")
            plain, quantized = scratch / "plain.gguf", scratch / "quantized.gguf"
            convert(folder, plain, name, lambda done: report(Progress("converting", message, done)))
            report(Progress("converting", f"Quantizing {name} to {quant}"))
            quantize(plain, quantized, quant)
            gguf_file.require_whole(quantized).replace(output)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
