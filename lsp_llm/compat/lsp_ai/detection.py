"""Tells lsp-ai's options from our own settings, without loading their translation."""

from lsp_llm.config.sources import Layer

LSP_AI_KEY = "initializationOptions"
"""What the JSON file of lsp-ai's `--config` holds."""


def is_lsp_ai(layer: Layer) -> bool:
    return "memory" in layer.values or LSP_AI_KEY in layer.values
