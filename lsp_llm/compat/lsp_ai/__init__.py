"""lsp-ai's options, translated into our settings, and its requests, served by `feature.py`."""
