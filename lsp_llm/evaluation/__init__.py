"""Replaying typing in real code, for `lsp-llm evaluate` and for the benchmarks."""
