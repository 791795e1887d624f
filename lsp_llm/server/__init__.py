"""The only code that knows pygls and LSP types."""
