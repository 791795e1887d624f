"""One protocol for models, and its implementations."""
