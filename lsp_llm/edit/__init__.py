"""Edits by instruction: the actions, reading a model's answer, placing it, and doubts about it."""
