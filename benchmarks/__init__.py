"""Measurements of lsp-llm beside llama-server. Run them from the root of the repository."""
