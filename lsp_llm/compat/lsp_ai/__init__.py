"""lsp-ai's configuration, translated into ours."""
