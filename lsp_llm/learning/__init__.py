"""The history of accepted suggestions, and training on it."""
