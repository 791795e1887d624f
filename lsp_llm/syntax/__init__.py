"""The only code that knows a language: tree-sitter where there is a grammar, else Pygments."""
